"""The random sample that a person checks.

Every row has a permanent random rank, and a sample is the first rows in that order. So a later draw
extends an earlier one, and sorting, updating or erasing other rows leaves it random.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from itertools import compress, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.folder import storage
from guided_topics.folder.logs import append_line
from guided_topics.folder.rows.returning import digest
from guided_topics.text.repeats import fingerprint

# The texts that people skip are the hard ones, so a sample with many gaps is no longer random.
_LEAST_CHECKED = 0.8


class CheckedSample(NamedTuple):
    """Rows, counted from 0. Those in none of the lists have a person's label."""

    checked: list[int]
    others: list[int]
    """The rest of the rows from which it was drawn."""
    uncovered: list[int]
    """Those without a person's label that came after the draw."""
    skipped: int = 0


class CheckSampler:
    def __init__(
        self, folder: Path, documents: Documents, seed: int, unverified: Collection[int]
    ) -> None:
        """The labels of the rows `unverified` are not a person's."""
        self._log, self._documents, self._seed = folder / storage.CHECKS, documents, seed
        self._is_open = [
            label is None or row in unverified for row, label in enumerate(documents.labels or ())
        ]
        self._draws = _read_draws(self._log)

    def draw(self, count: int | None, decided: Collection[int] = ()) -> list[int]:
        """The next rows to check, one for each text. Without `count`, those drawn already."""
        if count is None and not self._draws:
            return []
        new = []
        texts, last = list(map(fingerprint, self._documents.texts)), self._documents.last_number
        answered, chosen = {texts[row] for row in decided}, dict[str, int]()
        for row in self._ranked(texts):
            if len(chosen) == count or (count is None and texts[row] not in self._draws):
                break
            if self._is_open[row] and texts[row] not in answered:
                chosen.setdefault(texts[row], row)
            if texts[row] not in self._draws:
                self._draws[texts[row]] = last
                new.append({"text": texts[row], "last_row": last})
        if new:
            append_line(self._log, *new)
        return list(chosen.values())

    def sample(self, needs_no_label: Collection[int]) -> CheckedSample:
        """The one that covers the most rows, unless it is far smaller than an earlier one.

        A row that `needs_no_label`, such as "N/A", is not skipped if a person gives it none.
        """
        if not self._draws:
            return CheckedSample([], [], np.flatnonzero(self._is_open).tolist())
        texts = list(map(fingerprint, self._documents.texts))
        ranked = self._ranked(texts)
        samples = [
            self._up_to(last, ranked, texts, needs_no_label)
            for last in sorted({*self._draws.values()})
        ]
        largest = max(len(each.checked) for each in samples)
        return [each for each in samples if 2 * len(each.checked) >= largest][-1]

    def _up_to(
        self, last: int, ranked: list[int], texts: list[str], needs_no_label: Collection[int]
    ) -> CheckedSample:
        """The sample among the rows whose numbers go up to `last`."""
        numbers = self._documents.numbers or range(1, len(texts) + 1)
        covered = [row for row in ranked if numbers[row] <= last]
        drawn = list(takewhile(lambda row: texts[row] in self._draws, covered))
        is_answered = np.array([not self._is_open[row] for row in drawn], bool)
        is_checked = is_answered | np.isin(drawn, list(needs_no_label))
        is_enough = is_checked.cumsum() >= _LEAST_CHECKED * np.arange(1, len(drawn) + 1)
        size = np.flatnonzero(is_enough & is_answered).max(initial=-1) + 1
        checked = list(compress(drawn[:size], is_checked))
        uncovered = [row for row in ranked if numbers[row] > last and self._is_open[row]]
        others = sorted(set(covered).difference(checked))
        return CheckedSample(checked, others, uncovered, int(size) - len(checked))

    def _ranked(self, texts: list[str]) -> list[int]:
        """The rows that can be in a sample. One that a person had labelled needs no estimate."""
        ids = self._documents.ids
        rows = (row for row, text in enumerate(texts) if self._is_open[row] or text in self._draws)
        return sorted(rows, key=lambda row: digest(f"{self._seed} {ids[row]} {texts[row]}", 8))


def _read_draws(log: Path) -> dict[str, int]:
    """For the fingerprint of each text that was drawn, the number of the last row at the time."""
    draws = {}
    for line in log.read_bytes().splitlines() if log.exists() else ():
        with suppress(ValueError, TypeError, LookupError):  # a line that a crash cut short
            entry = json.loads(line)
            draws[str(entry["text"])] = int(entry["last_row"])
    return draws
