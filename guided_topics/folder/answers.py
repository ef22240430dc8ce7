"""A person's answers: a log that only ever grows, one line of JSON each.

A line knows its documents by their texts' fingerprints, so it outlives a new fit of a file whose
rows were added to, removed or sorted.
"""

import json
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import counted, warn
from guided_topics.files.documents import Documents
from guided_topics.storage.staging import sync
from guided_topics.text.repeats import fingerprint


class Answer(NamedTuple):
    """Rows, counted from 0. A `skipped` question was asked, and teaches nothing."""

    anchor: int
    closer: int
    farther: int
    skipped: bool = False


def append_answer(path: Path, documents: Documents, answer: Answer) -> None:
    rows = [whole_number("An answer's row", row, 0, len(documents) - 1) for row in answer[:3]]
    if len(set(rows)) < 3:
        raise ValueError(f"An answer needs three different documents, not the rows {rows}.")
    entry = {
        "ids": [documents.ids[row] for row in rows],
        "texts": [fingerprint(documents.texts[row]) for row in rows],
        "skipped": bool(answer.skipped),
    }
    append_line(path, entry)


def append_line(path: Path, entry: dict[str, Any]) -> None:
    """It is on the disk when this returns."""
    with path.open("a+b") as log:
        # A crash can leave a line unfinished, and this answer must not join it.
        log.seek(max(log.tell() - 1, 0))
        start = b"" if log.read(1) in (b"", b"\n") else b"\n"
        log.write(start + json.dumps(entry).encode() + b"\n")
        log.flush()
        os.fsync(log.fileno())
    sync(path.parent)


def read_answers(path: Path, documents: Documents) -> list[Answer]:
    if not path.exists():
        return []
    by_id = {name: row for row, name in enumerate(documents.ids)}

    @cache
    def by_text() -> dict[str, int]:
        return {fingerprint(text): row for row, text in enumerate(documents.texts)}

    def row_of(name: str, text: str) -> int | None:
        row = by_id.get(name)
        unmoved = row is not None and fingerprint(documents.texts[row]) == text
        return row if unmoved else by_text().get(text)

    answers, damaged, absent = [], [], 0
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            entry = json.loads(line)
            rows: Sequence[Any] = list(map(row_of, entry["ids"], entry["texts"]))
            answer = Answer(rows[0], rows[1], rows[2], bool(entry["skipped"]))
        except (ValueError, TypeError, LookupError):
            damaged += [number] * bool(line.strip())
            continue
        if None in rows or len(set(rows)) < 3:
            absent += 1
        else:
            answers.append(answer)
    if damaged:
        warn(f"Skipped {counted(len(damaged), 'damaged line')} of {path}, from line {damaged[0]}.")
    if absent:
        warn(
            f"Left out {counted(absent, 'answer')} about texts that are not among these "
            f"documents. They stay in {path}."
        )
    return answers
