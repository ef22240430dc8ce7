"""Short pieces of documents, as text with some parts marked."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from guided_topics.files.documents import Documents

from .charts import Scale

_SEARCHED = 20_000


class Excerpt(NamedTuple):
    source: str
    """The document's id, and its label or value."""
    parts: list[str]
    """Plain and marked text in turn."""


def excerpt(
    documents: Documents, row: int, words: Collection[str] = (), size: int = 240
) -> Excerpt:
    """The start of a text, or a later part if that has more of `words`, which are marked."""
    text = " ".join(documents.texts[row][:_SEARCHED].split())
    alternatives = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"\b({alternatives})\b", re.IGNORECASE)
    found = np.array([match.start() for match in pattern.finditer(text)])
    sentences = (match.end() for match in re.finditer(r"[.!?] ", text))
    starts = np.array([0, *(start for start in sentences if start < len(text) - size // 2)])
    start = starts[
        np.argmax(np.searchsorted(found, starts + size) - np.searchsorted(found, starts))
    ]
    piece = text[start : start + size]
    if start + size < len(text):
        piece = (piece.rpartition(" ")[0] or piece) + " …"
    return Excerpt(source_of(documents, row), pattern.split("… " * bool(start) + piece))


def source_of(documents: Documents, row: int) -> str:
    name = documents.ids[row] if documents.reading.id_column else f"row {row + 1:,}"
    if documents.labels and (label := documents.labels[row]):
        return f"{name} · {label if isinstance(label, str) else '; '.join(label)}"
    if documents.values and (value := documents.values[row]) is not None:
        scale = Scale.of([value])
        return f"{name} · {scale.spell(scale.numbers([value])[0])}"
    return name
