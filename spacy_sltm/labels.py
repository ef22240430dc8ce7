"""What people know about documents, turned into the arrays that training reads.

A document's annotation is None (unlabelled), a label or number, a collection of labels,
or a mapping such as spaCy's ``doc.cats``.
"""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from guided_topics.arrays import Doubles, Floats
from guided_topics.checks import require_memory

from .settings import ClassWeight

Label = str | int | float | bool

# The label of numbers that were given bare, not under a name in a mapping.
UNNAMED = "value"

# Numbers are scaled to the paper's range, which a sigmoid reaches without saturating.
_LOW, _HIGH = 0.1, 0.9
# The standard deviation of an even two-class target, to which numbers' gradients are matched.
_CLASS_SPREAD = 0.5


class Targets(NamedTuple):
    """Two (documents, labels) tables. An unknown value has no importance."""

    values: Floats
    importance: Floats

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.importance.any(axis=1))

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.values[rows], self.importance[rows])

    def hiding(self, rows: np.ndarray) -> "Targets":
        values, importance = self.values.copy(), self.importance.copy()
        values[rows] = importance[rows] = 0
        return Targets(values, importance)


class _Reading(NamedTuple):
    """One annotation. If it is `complete`, the labels that it leaves out are known to be absent."""

    values: dict[Label, float]
    complete: bool


@dataclass(frozen=True)
class LabelScheme:
    task: str
    labels: tuple[Label, ...]
    weights: tuple[float, ...]
    """The importance of a document that has each label; for numbers, of every document."""
    span: tuple[float, float] = (0.0, 1.0)
    """The least and greatest training targets, under regression."""
    absent_is_zero: bool = False
    """Whether the training mappings held no zeros, and so can only have meant them by omission."""

    @property
    def exclusive(self) -> bool:
        """Whether a softmax chooses among the labels, or each has a sigmoid of its own."""
        return self.task == "classification" and len(self.labels) > 1

    @property
    def logit_scale(self) -> float:
        """How far logits must move. Outliers squeeze the other numbers into a narrow band."""
        return self.weights[0] ** -0.5 if self.task == "regression" else 1.0

    @classmethod
    def learn(
        cls,
        annotations: Sequence[Any],
        task: str,
        class_weight: ClassWeight = None,
        declared: Iterable[Label] = (),
        subject: str = "Document",
    ) -> Self:
        """Find the labels or the range of numbers, and refuse what nothing can be learned from."""
        readings = [reading for reading in _read_all(annotations, task, subject) if reading]
        if not readings:
            raise ValueError(
                f"None of the {len(annotations):,} documents has a label, and SLTM learns from "
                "labels. Give some of them one (in spaCy examples, as doc.cats)."
            )
        found = {label for reading in readings for label in reading.values} | set(declared)
        labels = tuple(sorted(found, key=lambda label: (isinstance(label, str), label)))
        values = [value for reading in readings for value in reading.values.values()]
        if task == "regression":
            return cls._for_numbers(_one_name(labels), values)

        by_omission = all(values) and not all(reading.complete for reading in readings)
        scheme = cls(task, labels, (1.0,) * len(labels), absent_is_zero=by_omission)
        targets = scheme._encode(readings, subject)
        known = targets.importance > 0
        positives, negatives = targets.values.sum(axis=0), (known & (targets.values == 0)).sum(0)
        if not ((positives > 0) & (negatives > 0)).any():
            present = [label for label, count in zip(labels, positives, strict=True) if count]
            raise ValueError(
                f"The labelled documents form only one class, {reprlib.repr(present)}, so there "
                "is nothing to tell apart. Add documents of at least one other class."
            )
        return replace(scheme, weights=scheme._weights(class_weight, positives, negatives))

    @classmethod
    def _for_numbers(cls, name: tuple[Label, ...], values: list[float]) -> Self:
        if min(values) == max(values):
            raise ValueError(
                f"Every labelled document has the value {values[0]}, so there is nothing to learn. "
                "Add documents with other values."
            )
        scheme = cls("regression", name, (1.0,), (min(values), max(values)))
        spread = float(np.std([scheme.scaled(value) for value in values]))
        return replace(scheme, weights=((_CLASS_SPREAD / spread) ** 2,))

    def _weights(
        self, class_weight: ClassWeight, positives: np.ndarray, negatives: np.ndarray
    ) -> tuple[float, ...]:
        if class_weight is None:
            return self.weights
        if isinstance(class_weight, str):
            others = positives.sum() / np.count_nonzero(positives) if self.exclusive else negatives
            weights = np.maximum(others, 1) / np.maximum(positives, 1)
        else:
            if unknown := [label for label in class_weight if label not in self.labels]:
                raise ValueError(
                    f"class_weight names {reprlib.repr(unknown)}, but the labels are "
                    f"{reprlib.repr(list(self.labels))}. Use those as its keys."
                )
            weights = np.array([class_weight.get(label, 1.0) for label in self.labels], float)
        if self.exclusive:
            # Only ratios matter, and a mean of 1 keeps the size of the steps.
            weights = weights / np.average(weights, weights=positives)
        return tuple(weights.tolist())

    def encode(self, annotations: Sequence[Any], subject: str = "Document") -> Targets:
        return self._encode(_read_all(annotations, self.task, subject), subject)

    def _encode(self, readings: Sequence[_Reading | None], subject: str) -> Targets:
        shape = len(readings), len(self.labels)
        require_memory(
            32 * math.prod(shape),
            f"{shape[0]:,} documents with {shape[1]:,} different labels",
            "Check that the labels are classes; for numbers, set task='regression'.",
        )
        values, importance = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        columns = {label: column for column, label in enumerate(self.labels)}
        exclusive = self.exclusive
        for row, reading in enumerate(readings):
            if reading is None:
                continue
            if self.task == "regression":
                [name] = _one_name(tuple(reading.values))
                values[row], importance[row] = self.scaled(reading.values[name]), self.weights[0]
                continue
            if not exclusive and (reading.complete or self.absent_is_zero):
                importance[row] = 1
            for label, value in reading.values.items():
                if label in columns:
                    values[row, columns[label]] = value
                    if not exclusive:
                        importance[row, columns[label]] = 1
                elif value:
                    raise ValueError(
                        f"{subject} {row} has the label {label!r}, which no training document "
                        "has. Move an example of it to the training data, or mark this one None."
                    )
        weighted = values * np.array(self.weights, np.float32)
        if self.exclusive:
            importance[:] = weighted.sum(axis=1, keepdims=True)
        elif self.task != "regression":
            importance *= np.where(values > 0, weighted, 1)
        return Targets(values, importance)

    def scaled(self, value: float) -> float:
        low, high = self.span
        return min(max(_LOW + (_HIGH - _LOW) * ((value - low) / (high - low)), 0), 1)

    def in_own_units(self, scaled: np.ndarray) -> Doubles:
        low, high = self.span
        return low + (scaled.astype(np.float64) - _LOW) / (_HIGH - _LOW) * (high - low)

    def decide(self, outputs: np.ndarray) -> list[Any]:
        """Each document's label, list of labels or number, from the output layer's values."""
        if self.task == "regression":
            return self.in_own_units(outputs[:, 0]).tolist()
        if self.exclusive:
            return [self.labels[column] for column in outputs.argmax(axis=1).tolist()]
        chosen = [
            [label for label, present in zip(self.labels, row, strict=True) if present]
            for row in (outputs >= 0.5).tolist()
        ]
        return chosen if self.task == "multilabel" else [next(iter(c), None) for c in chosen]


def listed(name: str, items: Any, owner: str = "document") -> list[Any]:
    require_sequence(name, items, owner)
    return list(items)


def require_sequence(name: str, items: Any, owner: str = "document") -> None:
    """Refuse the things that iterate, but not over one item for each document."""
    if isinstance(items, str | bytes | Mapping | set | frozenset) or not np.iterable(items):
        raise TypeError(
            f"{name} must be a list with an item for each {owner}, not {reprlib.repr(items)}."
        )
    if (ndim := getattr(items, "ndim", 1)) != 1:
        raise ValueError(
            f"{name} has {ndim} dimensions, but needs one item for each {owner}. Pass a single "
            "column; several labels of one document go in a list, such as ['a', 'b']."
        )


def split_dev(dev: Any) -> tuple[Any, list[Any]]:
    if not (isinstance(dev, tuple | list) and len(dev) == 2):
        raise TypeError(f"dev must be a pair of (documents, labels), not {reprlib.repr(dev)}.")
    return dev[0], listed("The labels in dev", dev[1])


def require_one_each(num_documents: int, annotations: Sequence[Any], name: str = "") -> None:
    if num_documents != len(annotations):
        raise ValueError(
            f"There are {num_documents:,} {name}documents but {len(annotations):,} {name}labels. "
            "Give each document one, with None for those that are unlabelled."
        )


def with_text_labels(annotations: Sequence[Any], task: str, subject: str) -> list[Any]:
    """The same annotations with strings for labels, as ``doc.cats`` needs."""
    if task == "regression":
        return list(annotations)
    converted: list[Any] = []
    for reading in _read_all(annotations, task, subject):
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


def _read_all(annotations: Sequence[Any], task: str, subject: str) -> list[_Reading | None]:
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


def _read(annotation: Any, task: str) -> _Reading | None:
    if annotation is None:
        return None
    if isinstance(annotation, Mapping):
        return _read_mapping(annotation, task)
    if task == "regression":
        return _Reading({UNNAMED: _finite(annotation)}, True)
    if isinstance(annotation, str | bytes) or not np.iterable(annotation):
        return _Reading({_label(annotation): 1}, True)
    if task == "classification":
        raise ValueError("classification takes one label each. For several, set task='multilabel'.")
    return _Reading({_label(label): 1 for label in annotation}, True)


def _read_mapping(cats: Mapping[Any, Any], task: str) -> _Reading | None:
    values = {_label(label): _finite(value) for label, value in cats.items() if value is not None}
    if task != "regression" and any(value not in (0, 1) for value in values.values()):
        raise ValueError(f"{task} needs values of 0 or 1. For numbers, set task='regression'.")
    if task == "classification" and sum(values.values()) > 1:
        raise ValueError("classification takes one label each. For several, set task='multilabel'.")
    return _Reading(values, False) if values else None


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
        raise ValueError("NaN and infinity cannot be learned. Mark an unlabelled document None.")
    return float(value)


def _one_name(names: tuple[Label, ...]) -> tuple[Label, ...]:
    if len(names) > 1:
        raise ValueError(
            f"Regression learns one number, but the documents name {reprlib.repr(list(names))}. "
            "Keep one, or in spaCy choose it with the `labels` argument of `initialize`."
        )
    return names
