"""Programs written against one release must work in every later one.

To record an addition, run ``python -m tests.test_public_api``.
"""

import inspect
from importlib import import_module
from pathlib import Path

from typer.main import get_command

import gensim_drs.cli
import spacy_sltm.cli
from gensim_drs.folder.drs_folder import DrsFolder
from spacy_sltm.component.config import ComponentConfig
from spacy_sltm.folder.sltm_folder import SltmFolder

PINNED = Path(__file__).with_name("public_api.txt")
OURS = ("gensim_drs", "guided_topics", "spacy_sltm")
MODULES = [*OURS, "gensim_drs.sklearn", "spacy_sltm.sklearn", "guided_topics.evaluation"]


def signature_of(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def describe(name, value):
    yield f"{name}{signature_of(value)}" if callable(value) else name
    if inspect.isclass(value):
        yield from members_of(name, value)


def members_of(name, kind):
    """What gensim, spaCy and scikit-learn hand down is theirs to keep."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith(OURS)]
    names = {member for base in ours for member in vars(base) if not member.startswith("_")}
    for member in sorted(names):
        found = inspect.getattr_static(kind, member)
        if inspect.isfunction(found) or isinstance(found, classmethod):
            yield f"{name}.{member}{signature_of(getattr(kind, member))}"
        elif not (member.startswith("set_") and member.endswith("_request")):
            yield f"{name}.{member}"


def public_api():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    yield from members_of("gensim_drs.open_folder()", DrsFolder)
    yield from members_of("spacy_sltm.open_folder()", SltmFolder)
    yield f'add_pipe("sltm") config{signature_of(ComponentConfig)}'
    for program, app in {
        "gensim-drs": gensim_drs.cli.app,
        "spacy-sltm": spacy_sltm.cli.app,
    }.items():
        for name, command in get_command(app).commands.items():
            yield " ".join([program, name, *(option.opts[0] for option in command.params)])


def test_the_public_names_and_signatures_are_as_pinned():
    assert list(public_api()) == PINNED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in public_api()), "utf-8")
