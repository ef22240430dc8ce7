"""A folder's tables that a person has changed, which an update must not lose."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from guided_topics.files.table import distinct_names
from guided_topics.files.writer import as_text
from guided_topics.folder import storage
from guided_topics.folder.base import Folder
from guided_topics.report.results import topic_rows


def edited_tables(folder: Folder) -> list[Path]:
    documents, results = folder.documents, folder.results
    rows = results.rows(documents.rows(), folder.topics)
    written = {
        folder.path / storage.DOCUMENTS: ([*documents.columns, *results.columns()], rows),
        folder.path / storage.TOPICS: topic_rows(folder.topics, results),
    }
    return [path for path, table in written.items() if path.is_file() and _differs(path, *table)]


def _differs(path: Path, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> bool:
    """The first release's tables lack the last columns."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        pairs = zip_longest(csv.reader(file), chain([distinct_names(columns)], rows), fillvalue=())
        try:
            return any(found != [*map(as_text, own[: len(found)])] for found, own in pairs)
        except csv.Error:
            return True
