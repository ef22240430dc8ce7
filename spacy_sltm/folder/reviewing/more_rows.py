"""The labels in a table of documents, which may be the folder's own or new."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any, NamedTuple

from guided_topics.core.messages import counted, warn
from guided_topics.files.documents import Documents
from guided_topics.folder.more_rows import known_rows, with_rows

from .entries import Reader, entries_of, spell


class Merged(NamedTuple):
    documents: Documents
    """The folder's, and then the new ones, which are as yet unlabelled."""
    entries: dict[int, Any]
    """The table's labels or values that `documents` lack, by their rows."""
    added: list[int]
    """The table's rows that are new."""


def merge(
    own: Documents,
    other: Documents,
    reader: Reader,
    earlier: Mapping[int, Collection[str]],
    results: Collection[str],
    source: str,
) -> Merged:
    """`earlier` has the labels that rows once had; `results`, the columns that a fit writes."""
    rows = known_rows(own, other, source)
    added = [at for at, row in enumerate(rows) if row is None]
    present, fresh, entries, outdated = entries_of(own), count(len(own)), {}, 0
    for at, (row, entry) in enumerate(zip(rows, entries_of(other), strict=True)):
        entry = reader.adopted(entry, f"row {at + 1:,} of {source}")
        if row is None:
            entries[next(fresh)] = entry
        elif entry is not None and spell(entry) != spell(present[row]):
            if spell(entry) in earlier.get(row, ()):
                outdated += 1
            else:
                entries[row] = entry
    if outdated:
        warn(
            f"Kept the earlier corrections of {counted(outdated, 'row')} for which {source} still "
            "has the old label. To go back on one, pass a table of just its id and label."
        )
    return Merged(with_rows(own, other, added, results, source) if added else own, entries, added)
