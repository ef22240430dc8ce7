"""The forms in which people say what they know about a document.

A document's annotation is None or NaN (unlabelled), a label or number, a collection of labels,
or a mapping such as spaCy's ``doc.cats``.
"""

import reprlib
from collections.abc import Mapping, Sequence
from functools import cache, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from guided_topics.core.checks import is_missing

Label = str | int | float | bool

# The label of numbers that were given bare, not under a name in a mapping.
UNNAMED = "value"


class Annotation(NamedTuple):
    """One annotation. If it is `complete`, the labels that it leaves out are known to be absent."""

    values: dict[Label, float]
    complete: bool


def with_text_labels(annotations: Sequence[Any], task: str, subject: str) -> list[Any]:
    """The same annotations with strings for labels, as ``doc.cats`` needs."""
    if task == "regression":
        return list(annotations)
    converted: list[Any] = []
    for reading in read_all(annotations, task, subject):
        if reading is None:
            converted.append(None)
            continue
        values = {label_text(label): value for label, value in reading.values.items()}
        if reading.complete:
            converted.append(list(values) if task == "multilabel" else next(iter(values)))
        else:
            converted.append(values)
    return converted


def label_text(label: Any) -> str:
    # A column of whole numbers turns to floats wherever it has gaps, and must name the same labels.
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def read_all(annotations: Sequence[Any], task: str, subject: str) -> list[Annotation | None]:
    # Most labels are a few strings, over and over.
    read_text = cache(partial(_read, task=task))
    readings = []
    for row, annotation in enumerate(annotations):
        try:
            is_text = type(annotation) is str
            readings.append(read_text(annotation) if is_text else _read(annotation, task))
        except ValueError as fault:
            raise ValueError(
                f"{subject} {row} is labelled {reprlib.repr(annotation)}, but {fault}"
            ) from None
    return readings


def _read(annotation: Any, task: str) -> Annotation | None:
    if not np.iterable(annotation) and is_missing(annotation):
        return None
    if isinstance(annotation, Mapping):
        return _read_mapping(annotation, task)
    if task == "regression":
        return Annotation({UNNAMED: _finite(annotation)}, True)
    if isinstance(annotation, str | bytes) or not np.iterable(annotation):
        return Annotation({_label(annotation): 1}, True)
    if task == "classification":
        raise ValueError("classification takes one label each. For several, set task='multilabel'.")
    return Annotation({_label(label): 1 for label in annotation if not is_missing(label)}, True)


def _read_mapping(cats: Mapping[Any, Any], task: str) -> Annotation | None:
    for label, value in cats.items():
        if isinstance(value, str):
            raise ValueError(
                f"the value of {label!r} is the string {reprlib.repr(value)}. Give each label a "
                "number: 1 if it applies, and 0 if not."
            )
    values = {_label(label): _finite(v) for label, v in cats.items() if not is_missing(v)}
    if task != "regression" and any(value not in (0, 1) for value in values.values()):
        raise ValueError(f"{task} needs values of 0 or 1. For numbers, set task='regression'.")
    if task == "classification" and sum(values.values()) > 1:
        raise ValueError("classification takes one label each. For several, set task='multilabel'.")
    return Annotation(values, False) if values else None


def _label(label: Any) -> Label:
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, Label):
        raise ValueError("a label must be a string or a whole number, and a missing one None.")
    if isinstance(label, float) and not _finite(label).is_integer():
        raise ValueError("a class cannot be a fraction. For numbers, set task='regression'.")
    return label


def _finite(value: Any) -> float:
    if not isinstance(value, Real | np.bool_):
        raise ValueError("a number is needed there. For named classes, set task='classification'.")
    if not abs(value if isinstance(value, int) else float(value)) < 1e300:
        raise ValueError("infinity cannot be learned. Mark an unlabelled document None.")
    return float(value)
