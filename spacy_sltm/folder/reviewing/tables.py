"""What a person typed under the labels in documents.csv."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any
from warnings import catch_warnings

from guided_topics.core.messages import InputError
from guided_topics.files.columns import Column, ticked_labels
from guided_topics.files.documents import Documents
from guided_topics.files.reader import open_table
from guided_topics.files.table import Table
from guided_topics.folder import storage
from guided_topics.folder.base import Folder
from guided_topics.folder.editable import TableEdits
from guided_topics.folder.rows.returning import ReturnedTable, Revision, one_for_each_row
from guided_topics.folder.rows.spreadsheets import may_be
from guided_topics.folder.rows.tables import (
    advising,
    check_documents,
    has_notes,
    open_documents,
    returned_documents,
)
from guided_topics.folder.stored import StoredFolder
from guided_topics.folder.targets import label_columns

from .entries import Reader, entries_of, spell


@dataclass
class TypedLabels(TableEdits):
    entries: dict[int, Any] = field(default_factory=dict)
    """By the documents' rows."""
    new_rows: Table | None = None
    """Those that were typed below the folder's."""

    def __bool__(self) -> bool:
        return bool(self.entries) or self.new_rows is not None


def revision_of(folder: Folder) -> Revision:
    documents = folder.documents
    column = documents.reading.label_column or documents.reading.value_column
    cells = documents.columns[column] if column else list(map(spell, entries_of(documents)))
    return Revision("documents", len(folder.steps), folder.tags, {"label": cells})


def read_tables(folder: StoredFolder, reader: Reader, erasing: Collection[int]) -> TypedLabels:
    typed = TypedLabels(storage.touched_tables(folder.path))
    if storage.TOPICS in typed.seen and _has_other_topics(folder):
        typed.with_notes.append(folder.path / storage.TOPICS)
    if storage.DOCUMENTS in typed.seen:
        with advising(path := folder.path / storage.DOCUMENTS):
            returned = returned_documents(folder, open_documents(folder, path), revision_of(folder))
            check_documents(folder, returned, erasing)
            read_labels(folder, returned, reader, typed)
        if has_notes(folder, returned, label_columns(folder.documents)):
            typed.with_notes.append(path)
    return typed


def read_labels(
    folder: Folder, returned: ReturnedTable, reader: Reader, typed: TypedLabels
) -> None:
    documents, lines = folder.documents, zip(returned.keys, returned.rows, strict=True)
    is_new = [key is None and row is None for key, row in lines]
    cells = _label_cells(documents, returned)
    known = cells and ["" if new else cell for cell, new in zip(cells, is_new, strict=True)]
    edits, present = returned.sure_edits("label", known, folder.stamps), entries_of(documents)
    entries = [reader.typed(edit.cell, edit.place) for edit in edits]
    one_for_each_row(edits, map(spell, entries), documents.ids)
    for edit, entry in zip(edits, entries, strict=True):
        if spell(entry) != spell(present[edit.row]):
            typed.entries[edit.row] = entry
    typed.stamps += [edit.stamp for edit in edits if edit.stamp]
    # A line without a text is a note, such as a row of totals.
    texts = enumerate(returned.cells(documents.reading.text_column) or ())
    if added := [returned.line(at) for at, text in compress(texts, is_new) if text.strip()]:
        typed.new_rows = replace(returned.table, read=lambda: added)


def _label_cells(documents: Documents, returned: ReturnedTable) -> list[str] | None:
    """A run of 0/1 columns is spelled as one cell, and may have gained a column."""
    table, reading = returned.table, documents.reading
    if not reading.label_columns:
        return returned.cells(reading.target_column)
    first, last = sorted(map(table.require, reading.label_columns))
    run = list(returned.columns.items())[first : last + 1]
    with catch_warnings(action="ignore"):  # the fit has said how it reads blank rows
        return list(map(spell, ticked_labels([Column(*each, returned.place) for each in run])))


def _has_other_topics(folder: StoredFolder) -> bool:
    """Topics are fitted anew at each update, so nothing that is typed here can be taken up."""
    header, rows = folder._topic_rows()
    written = [header, *rows]
    try:
        table = open_table(folder.path / storage.TOPICS, header)
        lines = [table.columns, *(line.cells for line in table)]
    except InputError:
        return True
    pairs = (zip(*pair, strict=False) for pair in zip(written, lines, strict=False))
    is_same = all(may_be(written, cell) for cells in pairs for written, cell in cells)
    return not is_same or len(lines) != len(written) or len(lines[0]) > len(header)
