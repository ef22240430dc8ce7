"""The answers on disk: a log with one line of JSON for each.

A line knows its documents by their texts' fingerprints, so it outlives a new fit of a file whose
rows were added to, removed or sorted.
"""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gensim_drs.core.questions.answers import MOST_CANDIDATES, Answer, Choice, Triplet, question_of
from guided_topics.core.checks import whole_number
from guided_topics.core.messages import counted, warn
from guided_topics.folder.logs import append_line
from guided_topics.kernels.arrays import Ids


class Entry(NamedTuple):
    answer: Answer
    key: str
    """A digest of the line, by which a folder remembers the answers that it has learned."""
    is_trusted: bool
    """False if a model gave the answer before it had shown that it can judge."""
    start: int = 0
    """Where the line begins in the file."""
    is_learned: bool = False
    replaced: tuple["Entry", ...] = ()
    """The earlier answers to the same question."""


def triplets_in(entries: list[Entry]) -> Ids:
    triplets = [each for entry in entries if entry.is_trusted for each in entry.answer.triplets()]
    return np.array(triplets, np.int32).reshape(-1, 3)


class AnswerLog:
    """It reads the file afresh each time, but parses a line only once."""

    def __init__(self, ids: Sequence[str], fingerprints: Sequence[str]) -> None:
        self._ids, self._fingerprints = ids, fingerprints
        self._parsed: dict[bytes, Entry | None] = {}

    def read(self, path: Path, warns: bool = True) -> list[Entry]:
        """Return the entries that count, in order."""
        entries: dict[Any, Entry] = {}
        damaged, absent, start = [], 0, 0
        for number, line in enumerate(path.read_bytes().split(b"\n") if path.exists() else (), 1):
            try:
                if line not in self._parsed:
                    self._parsed[line] = self._parse(line)
            except (ValueError, TypeError, LookupError):
                if line.strip():
                    damaged.append(number)
            else:
                if entry := self._parsed[line]:
                    last = entries.pop(question := question_of(entry.answer) or number, None)
                    replaced = (*last.replaced, last) if last else ()
                    entries[question] = entry._replace(start=start, replaced=replaced)
                else:
                    absent += 1
            start += len(line) + 1
        if damaged and warns:
            lines = counted(len(damaged), "damaged line")
            warn(f"Skipped {lines} of {path}, from line {damaged[0]}.")
        if absent and warns:
            warn(
                f"Left out {counted(absent, 'answer')} about texts that are not among these "
                f"documents. They stay in {path}."
            )
        return list(entries.values())

    def checked(self, answer: Answer) -> Answer:
        """Return the answer with plain numbers, or say what is wrong with it."""
        given, last = (answer.row, *answer.candidates), len(self._ids) - 1
        row, *candidates = rows = [whole_number("An answer's row", at, 0, last) for at in given]
        if len(set(rows)) < len(rows) or not 1 <= len(candidates) <= MOST_CANDIDATES:
            raise ValueError(f"An answer needs different documents, not the rows {rows}.")
        if isinstance(answer, Triplet):
            return Triplet(row, candidates[0], candidates[1], bool(answer.skipped))
        choice, judge = answer.choice, answer.judge
        if choice is not None:
            choice = whole_number("The choice, unless None,", choice, 0, len(candidates) - 1)
        if judge is not None and not (isinstance(judge, str) and judge):
            raise ValueError(f"A judge is a model's name, or None for a person, not {judge!r}.")
        return Choice(row, tuple(candidates), choice, bool(answer.skipped), judge)

    def append(self, path: Path, answer: Answer, is_trusted: bool = True) -> None:
        """The answer is on the disk when this returns."""
        answer = self.checked(answer)
        rows = answer.row, *answer.candidates
        line: dict[str, Any] = {
            "ids": [self._ids[row] for row in rows],
            "texts": [self._fingerprints[row] for row in rows],
            "skipped": answer.skipped,
        }
        if isinstance(answer, Choice):
            line["choice"] = answer.choice
        if answer.judge:
            line |= {"judge": answer.judge, "trusted": is_trusted}
        append_line(path, line)

    @staticmethod
    def remove(path: Path, entries: list[Entry]) -> None:
        """Take some of the last entries out. Any lines among them that do not count stay."""
        starts = [entry.start for entry in entries]
        with path.open("r+b") as log:
            log.seek(starts[0])
            lines = log.readlines()
            offsets = accumulate(map(len, lines), initial=starts[0])
            pairs = zip(offsets, lines, strict=False)
            others = b"".join(line for offset, line in pairs if offset not in starts)
            log.seek(starts[0])
            log.write(others)
            log.truncate()
            os.fsync(log.fileno())

    def _parse(self, line: bytes) -> Entry | None:
        """Return None for a line about texts that the folder lacks."""
        saved = json.loads(line)
        row, *others = rows = list(map(self._row_of, saved["ids"], saved["texts"]))
        if None in rows or len(set(rows)) < len(rows):
            return None
        answer: Answer
        if "choice" in saved:
            answer = Choice(row, (*others,), saved["choice"], saved["skipped"], saved.get("judge"))
        else:
            answer = Triplet(row, others[0], others[1], saved["skipped"])
        key = blake2b(line.strip(), digest_size=6).hexdigest()
        return Entry(self.checked(answer), key, bool(saved.get("trusted", True)))

    def _row_of(self, id: str, fingerprint: str) -> Any:
        row = self._by_id.get(id)
        is_unmoved = row is not None and self._fingerprints[row] == fingerprint
        return row if is_unmoved else self._by_text.get(fingerprint)

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self._ids)}

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {fingerprint: row for row, fingerprint in enumerate(self._fingerprints)}
