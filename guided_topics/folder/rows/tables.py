"""A folder's documents.csv and tables like it, read back: their rows, and what is amiss."""

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count, starmap
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError, counted, distinct_names, listed, warn
from guided_topics.files.documents import Documents
from guided_topics.files.loading import expected_columns
from guided_topics.files.reader import open_table
from guided_topics.files.table import Table
from guided_topics.folder import storage
from guided_topics.folder.base import Folder
from guided_topics.folder.targets import label_columns

from .matching import match_rows
from .returning import KEY, KEY_CELL, ReturnedTable, Revision
from .spreadsheets import Names, may_be, plain

_MOST_IDS_IN_ADVICE = 50
_RESULT = re.compile(
    r"(predicted|confidence|p_.+|topic(_name|_share|_\d+)?|no_known_words|mentions|novelty"
    rf"|non_answer|document_id|{KEY})( \(\d+\))?"
)
# People type over these results. Each has its index in `Results.cells`, and where to type instead.
_TEMPTING_RESULTS = {"predicted": (0, None), "mentions": (-3, "topic"), "non_answer": (-1, "topic")}
# Excel keeps this many characters of a cell.
_LONGEST_CELL = 32_000


def is_result_column(name: str) -> bool:
    """Whether some revision of some folder's documents.csv may have added this column."""
    return bool(_RESULT.fullmatch(name))


def open_documents(folder: Folder, path: Path, encoding: str | None = None) -> Table:
    reading = folder.documents.reading
    return open_table(path, [reading.text_column, *expected_columns(reading), KEY], encoding)


def revisions_in(table: Table) -> set[str]:
    """The names of the revisions in a table's first keys, if it has any."""
    cells = (cell for row in table.head() for cell in row.cells)
    return {key[2] for key in map(KEY_CELL.fullmatch, cells) if key}


def is_copy_of(folder: Folder, table: Table, present: Revision) -> bool:
    """Whether a table is a copy of some revision of the one whose `present` is given."""
    cells = revisions_in(table)
    kept = (folder.path / storage.HISTORY).glob(f"{present.table}-*.gz")
    return not cells.isdisjoint([present.name, *(path.stem.rpartition("-")[2] for path in kept)])


def returned_documents(
    folder: Folder, table: Table, present: Revision, shown: Documents | None = None
) -> ReturnedTable:
    """Find the folder's rows in a table. `shown` has them as that table does, if it differs."""
    documents = shown or folder.documents

    def match(returned: ReturnedTable) -> list[int | None]:
        cells = {name: found for name in documents.columns if (found := returned.cells(name))}
        rows = match_rows(documents, cells, label_columns(documents)).rows if cells else None
        return rows or [None] * len(returned.lines)

    return ReturnedTable(table, present, folder.path, match)


def check_order(returned: ReturnedTable, documents: Documents) -> list[int]:
    """Refuse rows whose cells belong to several documents; return those with an unknown text."""
    reading, own_ids = documents.reading, documents.row_ids
    texts, ids = (returned.cells(name) or [] for name in (reading.text_column, reading.id_column))
    found = [(at, row) for at, row in enumerate(returned.rows) if row is not None]
    altered = [at for at, row in found if texts and not _is_text(documents.texts[row], texts[at])]
    renamed = [at for at, row in found if ids and not may_be(own_ids[row], ids[at])]
    # A text may be redacted with a word that is another's whole text.
    other_texts = {plain(each) for each in documents.texts if " " in each} if altered else set()
    other_ids = Names(own_ids if renamed else ())
    mixed = [at for at in altered if plain(texts[at]) in other_texts]
    if mixed := mixed or [at for at in renamed if other_ids.find(ids[at])]:
        raise InputError(
            f"The cells in {returned.place(mixed[0])} belong to different documents, as if only "
            "some columns were sorted. Undo that, and sort whole rows."
        )
    return altered


def check_documents(folder: Folder, returned: ReturnedTable, erasing: Collection[int]) -> None:
    """Refuse to write back a text that a person has deleted or redacted, unless it is `erasing`.

    A table with fewer than half of its rows was filtered, and only gets a warning.
    """
    documents, path = folder.documents, returned.table.path
    altered = check_order(returned, documents)
    changed = [row for at in altered if (row := returned.rows[at]) is not None]
    uses = Counter(returned.rows)
    if copied := [at for at in altered if uses[returned.rows[at]] > 1]:
        raise InputError(
            f"In {returned.place(copied[0])}, the {KEY} is another row's. Clear it in a new row."
        )
    gone = [row for row in returned.missing_rows() if row not in erasing]
    if len(gone) > len(returned.lines):
        warn(
            f"{path} lacks {counted(len(gone), 'row')}, which the folder keeps. To erase rows, "
            f"use `{folder.command} remove`."
        )
        gone = []
    if ids := [documents.ids[row] for row in sorted({*changed, *gone}.difference(erasing))]:
        raise InputError(
            f"In {path}, the text of the id {listed(ids)} was deleted or changed, but the folder "
            f"still has it. To erase it everywhere, run {removal(folder, ids)}. If you only "
            "filtered the table, give it another name and pass it to update."
        )


def _has_typed_results(folder: Folder, returned: ReturnedTable) -> bool:
    """Warn of results that were typed over. An older revision's may differ by their age alone."""
    documents, names = folder.documents, folder.results.columns()
    headers = distinct_names([*documents.columns, *names])[-len(names) :]
    written: Any = folder.results.cells(folder._topic_names)
    for name, (column, instead) in _TEMPTING_RESULTS.items():
        cells = returned.cells(headers[names.index(name)]) if name in names else None
        for at, (row, cell) in enumerate(zip(returned.rows, cells or (), strict=False)):
            if row is None or not returned.is_present(at) or may_be(written[column][row], cell):
                continue
            warn(
                f"What was typed under {name}, as in {returned.place(at)}, is not read. Type it "
                f"under {instead or documents.reading.target_column}."
            )
            return True
    return False


def has_notes(folder: Folder, returned: ReturnedTable, read: Collection[str] = ()) -> bool:
    """Whether a table has changes that mean nothing to the model, outside the columns `read`."""
    if _has_typed_results(folder, returned):
        return True
    found = [(at, row) for at, row in enumerate(returned.rows) if row is not None]
    for name, cells in returned.columns.items():
        if name in read:
            continue
        if (own := folder.documents.columns.get(name)) is not None:
            if not all(starmap(_is_text, {(own[row], cells[at]) for at, row in found})):
                return True
        elif any(cells) and not is_result_column(name):
            return True
    return returned.has_new_lines or bool(returned.missing_rows())


@contextmanager
def advising(path: Path) -> Iterator[None]:
    """A table of the folder's own must not block every step for good."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} To discard the edits instead, delete {path}.") from None


def keep_copies(tables: Iterable[Path]) -> None:
    for table in tables:
        copies = (table.with_stem(f"{table.stem}-edited-{number}") for number in count(1))
        shutil.copy(table, copy := next(path for path in copies if not path.exists()))
        warn(f"{table.name} was edited, and is now written anew. Yours is kept as {copy}.")


def removal(folder: Folder, ids: Collection[str]) -> str:
    """Spell the command that erases these documents."""
    shown = list(ids)[:_MOST_IDS_IN_ADVICE]
    ending = ["--"] if any(name.startswith("-") for name in shown) else []
    command = shlex.join([folder.command, "remove", str(folder.path), *ending, *shown])
    return f"`{command} …`" if len(ids) > len(shown) else f"`{command}`"


def _is_text(written: str, cell: str) -> bool:
    return may_be(written[:_LONGEST_CELL], cell[:_LONGEST_CELL]) or may_be(written, cell)
