"""What people know about documents, turned into the arrays that training reads."""

import math
import reprlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from guided_topics.core.checks import require_memory
from guided_topics.kernels.arrays import Doubles, Floats
from spacy_sltm.core.settings import ClassWeight

from .annotations import Annotation, Label, read_all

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

    @cached_property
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
        codes: Collection[Label] = (),
    ) -> Self:
        """Find the labels or the range of numbers, and refuse what nothing can be learned from."""
        readings = [reading for reading in read_all(annotations, task, subject) if reading]
        if codes and task == "regression":
            raise ValueError("codes name classes, which regression does not have. Leave them out.")
        if not (readings or codes):
            raise ValueError(
                f"None of the {len(annotations):,} documents has a label, and SLTM learns from "
                "labels. Give some of them one (in spaCy examples, as doc.cats), or pass codes."
            )
        found = {label for reading in readings for label in reading.values} | {*declared, *codes}
        labels = tuple(sorted(found, key=lambda label: (isinstance(label, str), label)))
        values = [value for reading in readings for value in reading.values.values()]
        if task == "regression":
            return cls._for_numbers(_one_name(labels), values)

        by_omission = all(values) and not all(reading.complete for reading in readings)
        scheme = cls(task, labels, (1.0,) * len(labels), absent_is_zero=by_omission)
        targets = scheme._encode(readings, subject)
        known = targets.importance > 0
        positives, negatives = targets.values.sum(axis=0), (known & (targets.values == 0)).sum(0)
        if not (codes or ((positives > 0) & (negatives > 0)).any()):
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
        if class_weight is None or (class_weight == "balanced" and not positives.any()):
            return self.weights
        if isinstance(class_weight, str):
            others = positives.sum() / np.count_nonzero(positives) if self.exclusive else negatives
            weights = np.maximum(others, 1) / np.maximum(positives, 1)
            # At the full ratio, a label of one text in 500 would be given at odds of 1 to 500.
            weights = weights if self.exclusive else np.sqrt(weights)
        else:
            if unknown := [label for label in class_weight if label not in self.labels]:
                raise ValueError(
                    f"class_weight names {reprlib.repr(unknown)}, but the labels are "
                    f"{reprlib.repr(list(self.labels))}. Use those as its keys."
                )
            weights = np.array([class_weight.get(label, 1.0) for label in self.labels], float)
        if self.exclusive and positives.any():
            # Only ratios matter, and a mean of 1 keeps the size of the steps.
            weights = weights / np.average(weights, weights=positives)
        return tuple(weights.tolist())

    def encode(self, annotations: Sequence[Any], subject: str = "Document") -> Targets:
        return self._encode(read_all(annotations, self.task, subject), subject)

    def _encode(self, readings: Sequence[Annotation | None], subject: str) -> Targets:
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

    def prior_logits(self, targets: Targets) -> Doubles:
        """The logits that say no more than how common each label is."""
        # Weights on sigmoids are left to tuning, which raises a label only where words suggest it.
        importance = targets.importance if self.exclusive else np.sign(targets.importance)
        present = (targets.values * importance).sum(axis=0, dtype=np.float64) + 0.5
        absent = ((1 - targets.values) * importance).sum(axis=0, dtype=np.float64) + 0.5
        return np.log(present / (present.mean() if self.exclusive else absent))

    def scaled(self, value: float) -> float:
        low, high = self.span
        return min(max(_LOW + (_HIGH - _LOW) * ((value - low) / (high - low)), 0), 1)

    def in_own_units(self, scaled: np.ndarray) -> Doubles:
        low, high = self.span
        return low + (scaled.astype(np.float64) - _LOW) / (_HIGH - _LOW) * (high - low)

    def answers(self, is_given: np.ndarray) -> list[Any]:
        """Each document's label, or list of labels, from a table of which ones it is given."""
        chosen: list[list[Label]] = [[] for _ in range(len(is_given))]
        rows, columns = is_given.nonzero()
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            chosen[row].append(self.labels[column])
        return chosen if self.task == "multilabel" else [next(iter(c), None) for c in chosen]


def _one_name(names: tuple[Label, ...]) -> tuple[Label, ...]:
    if len(names) > 1:
        raise ValueError(
            f"Regression learns one number, but the documents name {reprlib.repr(list(names))}. "
            "Keep one, or in spaCy choose it with the `labels` argument of `initialize`."
        )
    return names
