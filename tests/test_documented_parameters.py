"""Every public callable says what each of its parameters is."""

import inspect
import re
from importlib import import_module

import pytest

from gensim_drs.folder.drs_folder import DrsFolder
from spacy_sltm.folder.sltm_folder import SltmFolder
from tests.test_public_api import MODULES, OURS

_NAMES = r"\*{0,2}\w+(?:, \*{0,2}\w+)*"


def documented_names(docstring):
    """Those that head an entry of NumPy's Parameters section, or of spaCy's plain list."""
    text = inspect.cleandoc(docstring or "")
    if section := re.search(r"^Parameters\n-+\n(.*?)(?=^\w+\n-+$|\Z)", text, re.M | re.S):
        heads = re.findall(rf"^({_NAMES})(?: :.*|,)?$", section[1], re.M)
    else:
        heads = re.findall(rf"\n({_NAMES}): ", text)
    return set(re.findall(r"\w+", " ".join(heads)))


def methods_of(kind):
    for name, member in inspect.getmembers(
        kind, lambda m: inspect.isfunction(m) or inspect.ismethod(m)
    ):
        # do_estep and its kin only refuse, and scikit-learn generates set_fit_request.
        is_public = not name.startswith("_") and not member.__name__.startswith("_")
        if is_public and member.__module__.startswith(OURS):
            yield f"{kind.__name__}.{name}", member


def public_callables():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value
            if inspect.isclass(value):
                yield from methods_of(value)
    yield from methods_of(DrsFolder)
    yield from methods_of(SltmFolder)


CALLABLES = dict(public_callables())


@pytest.mark.parametrize("name", CALLABLES)
def test_every_parameter_is_documented(name):
    parameters = inspect.signature(CALLABLES[name]).parameters.keys() - {"self"}
    assert not parameters - documented_names(inspect.getdoc(CALLABLES[name]))


def test_a_mention_in_prose_or_in_another_section_does_not_count():
    docstring = """Fit `corpus`.

    Parameters
    ----------
    alpha, **more : float
        Unlike
        eta

    Returns
    -------
    topics : array
    """
    assert documented_names(docstring) == {"alpha", "more"}
