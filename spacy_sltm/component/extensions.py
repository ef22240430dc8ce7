"""The attributes that the component sets on Docs."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from spacy.tokens import Doc
from spacy.tokens.underscore import Underscore

from guided_topics import kernels

from .doc_model import Predictions

_SUFFIXES = ("label", "value", "topics", "top_topics", "embedding", "novelty", "vector")


def register_extensions(prefix: str = "sltm") -> None:
    """Make ``doc._.sltm_label`` and its kin readable, as on Docs loaded without the pipeline.

    prefix: The component's `prefix`, which begins the attributes' names.
    """
    for suffix in _SUFFIXES:
        if not Doc.has_extension(f"{checked_prefix(prefix)}_{suffix}"):
            Doc.set_extension(f"{prefix}_{suffix}", default=None)


def checked_prefix(prefix: object) -> str:
    if not (isinstance(prefix, str) and prefix.isidentifier()):
        raise ValueError(
            f"prefix begins the attributes' names, so it must be a name such as 'mood', "
            f"not {prefix!r}."
        )
    return prefix


def annotate(
    docs: Iterable[Doc], predictions: Predictions, cats: dict[str, None], prefix: str
) -> None:
    """`cats` names the outputs. Without any, the answers are numbers."""
    if not Underscore.doc_extensions.keys() >= _names(prefix):  # as in a process that was spawned
        register_extensions(prefix)
    kernels.active.set_values(docs, cats, _keys(prefix, not cats), *predictions[:5])


@cache
def _names(prefix: str) -> frozenset[str]:
    return frozenset(f"{prefix}_{suffix}" for suffix in _SUFFIXES)


@cache
def _keys(prefix: str, is_number: bool) -> tuple[Any, ...]:
    """spaCy's keys in `user_data`. Going through ``doc._`` would double the time."""
    suffixes = "value" if is_number else "label", "topics", "top_topics", "embedding", "novelty"
    return tuple(("._.", f"{prefix}_{suffix}", None, None) for suffix in suffixes)
