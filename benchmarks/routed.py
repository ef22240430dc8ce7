"""Tickets to route and answers to code, cut into a training and a test part."""

from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from .datasets import read_records
from .survey import coded_answers


class Task(NamedTuple):
    texts: list[str]
    labels: list[Any]
    """A list for each text if it can have several, and None if it is unlabelled."""
    test: list[str]
    answers: list[Any]
    outside: list[str]
    """Test texts that none of the labels fits."""

    @property
    def is_multilabel(self) -> bool:
        return isinstance(self.answers[0], list)

    def labelled(self) -> Self:
        rows = [row for row, label in enumerate(self.labels) if label is not None]
        return self._replace(
            texts=[self.texts[row] for row in rows], labels=[self.labels[row] for row in rows]
        )

    def with_few_labels(self, per_class: int, seed: int, missing: float = 0) -> Self:
        """The rest is unlabelled text, and so is all of a `missing` share of the classes."""
        random, labels = np.random.default_rng(seed), np.array(self.labels)
        names = random.permutation(np.unique(labels))
        names, order = names[round(missing * len(names)) :], random.permutation(len(labels))
        kept = {row for name in names for row in order[labels[order] == name][:per_class]}
        tested = np.flatnonzero(np.isin(self.answers, names))
        return self._replace(
            labels=[label if row in kept else None for row, label in enumerate(self.labels)],
            test=[self.test[row] for row in tested],
            answers=[self.answers[row] for row in tested],
        )

    def held_out(self, seed: int = 0) -> Self:
        """A random fifth of the training part becomes the test part."""
        order = np.random.default_rng(seed).permutation(len(self.texts))
        columns = (
            [column[row] for row in rows]
            for rows in np.split(order, [len(order) * 4 // 5])
            for column in self[:2]
        )
        return type(self)(*columns, [])


@cache
def task(name: str, tested: str = "test") -> Task:
    """The published split. The survey has none, so a random fifth of it is the test part."""
    if name == "nhs_survey":
        return Task(*coded_answers(), [], [], []).held_out()
    records = read_records(name)
    records = [records[row] for row in np.random.default_rng(0).permutation(len(records))]
    field = "labels" if "labels" in records[0] else "label"

    def column(split: str, name: str) -> list[Any]:
        return [record[name] for record in records if record["split"] == split]

    parts = (column(split, name) for split in ("train", tested) for name in ("text", field))
    return Task(*parts, column(f"oos_{tested}", "text"))
