"""Short pieces of documents, as text with some parts marked."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.text.words import Splitter

from .charts import Scale

SEARCHED = 2000
_ENGLISH = Splitter()


class Excerpt(NamedTuple):
    source: str
    """The document's id, and its label or value."""
    parts: list[str]
    """Plain and marked text in turn."""


def excerpt(
    documents: Documents,
    row: int,
    words: Collection[str] = (),
    size: int = 240,
    splitter: Splitter = _ENGLISH,
) -> Excerpt:
    """A part of a text as it was written. Reports use `Quoter`, which masks it."""
    name = (
        documents.ids[row] if documents.reading.id_column else f"row {row_number(documents, row)}"
    )
    parts = marked_part(documents.texts[row], words, size, splitter)
    return Excerpt(source_of(documents, row, name), parts)


def marked_part(text: str, words: Collection[str], size: int, splitter: Splitter) -> list[str]:
    """The start of a text, or a later part if that has more of `words`, which are marked."""
    text = " ".join(text[: size + SEARCHED].split())
    marks = splitter.marks(text, words) if words else []
    start, stop = 0, len(text)
    if len(text) > size:
        found = [first for first, _ in marks]
        sentences = (match.end() for match in re.finditer(r"[.!?؟।] |[。！？]", text))
        starts = np.array([0, *(start for start in sentences if start < len(text) - size // 2)])
        counts = np.searchsorted(found, starts + size) - np.searchsorted(found, starts)
        start = int(starts[counts.argmax()])
    if start + size < len(text):
        # Some scripts have no space near enough to cut at.
        space = text.rfind(" ", start + size * 3 // 4, start + size)
        stop = space if space > 0 else start + size
    cuts = [start, *(end for mark in marks if start <= mark[0] and mark[1] <= stop for end in mark)]
    parts = [text[first:last] for first, last in pairwise([*cuts, stop])]
    if start:
        parts[0] = "… " + parts[0]
    if stop < len(text):
        parts[-1] += " …"
    return parts


def row_number(documents: Documents, row: int) -> str:
    """Without a column of ids, row numbers are the ids, so `remove` must find this text by it."""
    name = str(row + 1) if documents.reading.id_column else documents.ids[row]
    return f"{int(name):,}" if name.isdecimal() else name


def source_of(documents: Documents, row: int, name: str) -> str:
    """The document's `name`, followed by its label or value."""
    if documents.labels and (label := documents.labels[row]):
        return f"{name} · {label if isinstance(label, str) else '; '.join(label)}"
    if documents.values and (value := documents.values[row]) is not None:
        scale = Scale.of([value])
        return f"{name} · {scale.spell(scale.numbers([value])[0])}"
    return name
