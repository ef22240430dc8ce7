"""A table of documents, of which some may be the folder's own and the others are new."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Self

from guided_topics.core.messages import InputError, counted, listed, quoted, warn
from guided_topics.files.choosing import find_text_column
from guided_topics.files.columns import Column
from guided_topics.files.dates import serial_date
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.loading import expected_columns, read_documents
from guided_topics.files.reader import Data, open_table
from guided_topics.files.table import Row, Table, as_cell, clean, key
from guided_topics.folder.base import Folder
from guided_topics.folder.embeddings import check_one_source, given_embeddings
from guided_topics.folder.targets import label_columns
from guided_topics.kernels.arrays import Floats
from guided_topics.text.vectors import EncoderLike, fitted_encoder

from .erasure import find_removed
from .matching import is_distinctive, match_rows
from .spreadsheets import Names
from .tables import is_result_column, removal


@dataclass(frozen=True)
class MoreRows:
    documents: Documents
    """All of the table's, with the columns named as the folder's."""
    rows: list[int | None]
    """For each, the folder's row that it is, or None."""
    added: list[int]
    """Those that are new."""
    source: str

    @classmethod
    def read(cls, folder: Folder, data: Data, given: Reading, own: Documents | None = None) -> Self:
        """Read by the fitted columns' names, unless `given` names others.

        `own` has the folder's documents, if another table has already added to them.
        """
        own = own or folder.documents
        names = [*expected_columns(own.reading), *expected_columns(given)]
        table = open_table(data, names, given.encoding)
        other, source = read_as_fitted(table, own, given), str(table.path)
        _check_columns(folder, other, source)
        rows, altered = match_rows(own, other.columns, label_columns(own))
        # A row whose other questions or passages stay makes its erased ones look altered.
        unknown = [at for at, row in enumerate(rows) if row is None]
        removed = _removed(folder, own, other, sorted([*unknown, *altered]))
        altered = [at for at in altered if at not in removed]
        rows = [None if at in removed else row for at, row in enumerate(rows)]
        if ids := list(dict.fromkeys(own.row_ids[rows[at] or 0] for at in altered)):
            problem = f"{source} has another text than the folder for the id {listed(ids)}."
            advice = f"To replace a text, run {removal(folder, ids)} and update again."
            if own.reading.id_column in other.columns:
                raise InputError(f"{problem} {advice} A new text needs an id of its own.")
            warn(f"{problem} The folder keeps its own. {advice}")
        if removed:
            warn(f"Left out {counted(len(removed), 'row')} of {source} that had been removed.")
        added = [at for at in unknown if at not in removed]
        if own.reading.id_column in other.columns:
            _check_ids(own, other.take(added), source)
        return cls(other, rows, added, source)

    def appended_to(self, own: Documents) -> Documents:
        """Add the new rows, as yet without labels. Known rows gain the columns that they lack."""
        new, id_column = self.documents.take(self.added), own.reading.id_column
        ignored = label_columns(new)
        columns = {
            name: cells
            for name, cells in new.columns.items()
            if name not in ignored and (name in own.columns or not is_result_column(name))
        }
        extra = [name for name in columns if name not in own.columns]
        if own.reading.label_columns and extra:
            advice = "To do so, pass --label-columns."
            warn(f"Did not read {listed(extra)} in {self.source} as labels. {advice}")
        if id_column and id_column not in columns:
            taken = set(own.row_ids)
            unused = (name for number in count(1) if (name := f"added-{number}") not in taken)
            ids = dict(zip(dict.fromkeys(new.row_ids), unused, strict=False))
            columns[id_column] = [ids[name] for name in new.row_ids]
        new = replace(new, columns=columns, labels=None, values=None)
        groups = {name: self._groups(new, name, known) for name, known in own.groupings.items()}
        grown = own.appended(new.grouped_by(groups))
        for name in extra:
            for row, cell in zip(self.rows, self.documents.columns[name], strict=True):
                if row is not None:
                    grown.columns[name][row] = cell
        return grown

    def vectors(
        self, folder: Folder, encoder: EncoderLike | None, embeddings: Any
    ) -> Floats | None:
        """Return the new rows' vectors, from those given for all rows or else from an encoder."""
        check_one_source(encoder, embeddings)
        if embeddings is not None:
            return given_embeddings(embeddings, len(self.documents), folder._width())[self.added]
        own = None if encoder is None else fitted_encoder(folder.settings, encoder)
        return folder._vectors_for([self.documents.texts[at] for at in self.added], None, own)

    def _groups(self, new: Documents, name: str, known: list[Any]) -> list[Any]:
        """Read a column of groups as the kind that the folder has in it."""
        cells, reading = new.columns.get(name, [""] * len(new)), new.reading
        column = Column(name, cells, lambda at: f"row {self.added[at] + 1:,} of {self.source}")
        groups = column.groups(reading.decimal, reading.dates, known)
        return as_known(groups, known) if any(isinstance(g, list) for g in groups) else groups


def read_as_fitted(table: Table, own: Documents, given: Reading) -> Documents:
    """Read a table as the folder's was read, and name and spell its columns as the folder does."""
    fitted = own.reading

    def has(*names: str | None) -> bool:
        return all(name and table.find(name) is not None for name in names)

    if fitted.target_column and not given.target_column:
        if has(*(fitted.label_columns or [fitted.target_column])):
            roles = ("label_column", "label_columns", "value_column")
            given = replace(given, **{name: getattr(fitted, name) for name in roles})
        else:
            warn(
                f"{table.path} has no column {quoted(str(fitted.target_column))}, so its rows are "
                f"taken as unlabelled. Its columns are {listed(table.columns)}."
            )
    if given.questions and {*map(table.require, given.questions)} != {
        *map(table.find, fitted.questions)
    }:
        texts = listed(fitted.questions or [fitted.text_column])
        raise InputError(f"The folder's texts come from {texts}. Leave out --text-column.")
    usual = fitted.text_column
    if not (fitted.questions or given.text_column):
        usual = table.columns[find_text_column(table, None, fitted.text_column)]
    reading = replace(
        fitted,
        text_column=given.text_column or usual,
        id_column=fitted.id_column if has(fitted.id_column) else None,
        label_column=given.label_column,
        label_columns=given.label_columns,
        value_column=given.value_column,
        by=None,
        multilabel=fitted.multilabel and bool(given.label_column),
        encoding=given.encoding,
        decimal=given.decimal or fitted.decimal,
        dates=given.dates or fitted.dates,
    )
    other = read_documents(_respelled(table, own, reading), reading, checks_ids=False)

    names = {key(name): name for name in own.columns}
    names[key(other.reading.text_column)] = fitted.text_column
    columns = {names.get(key(name), name): cells for name, cells in other.columns.items()}
    columns[fitted.text_column] = other.texts
    renamed: dict[str, Any] = {
        role: names.get(key(name), name)
        for role in ("label_column", "value_column")
        if (name := getattr(other.reading, role))
    }
    if ends := other.reading.label_columns:
        renamed["label_columns"] = [names.get(key(name), name) for name in ends]
    ids = reading.id_column
    reading = replace(other.reading, text_column=fitted.text_column, id_column=ids, **renamed)
    labels = other.labels and as_known(other.labels, own.labels or [])
    return replace(other, columns=columns, reading=reading, labels=labels)


def with_breakdowns(documents: Documents, by: str | Iterable[str], given: Reading) -> Documents:
    """Group the documents by more of their columns."""
    fitted, names = documents.reading, [by] if isinstance(by, str) else by
    if not (names := [name for name in names if name not in documents.groupings]):
        return documents
    spelling: Any = {
        "decimal": given.decimal or fitted.decimal,
        "dates": given.dates or fitted.dates,
    }
    reading = Reading(fitted.text_column, by=names)
    table = replace(open_table(documents.columns), path=Path("the folder"))
    found = read_documents(table, replace(reading, split="none", **spelling), checks_ids=False)
    new = {name: own for name, own in found.groupings.items() if name not in documents.groupings}
    return documents.grouped_by(new) if new else documents


def as_known(entries: list[Any], known: Iterable[Any]) -> list[Any]:
    """Spell labels, or lists of them, as those that the folder knows."""
    lists = (each if isinstance(each, list) else [each] for each in known)
    names = Names(name for each in lists for name in each if isinstance(name, str))
    spell = cache(lambda name: names.find(name) or name)
    return [
        [*dict.fromkeys(map(spell, entry))] if isinstance(entry, list) else entry and spell(entry)
        for entry in entries
    ]


def require_one_kind(entries: Iterable[Any], column: str, source: str) -> None:
    if len({type(entry) for entry in entries if entry is not None}) > 1:
        raise InputError(
            f"The column {quoted(column)} has dates in one of {source} and the folder, and "
            "numbers in the other. Format it alike in both."
        )


def _respelled(table: Table, own: Documents, reading: Reading) -> Table:
    """Undo what a spreadsheet or another typist did to known labels, groups and dates."""
    known = own.groupings | {reading.label_column or reading.value_column: own.labels or own.values}
    spellers = {
        at: cache(_speller(entries))
        for name, entries in known.items()
        if name and entries and not (reading.multilabel and name == reading.label_column)
        if (at := table.find(name)) is not None
    }

    def read() -> Iterator[Row]:
        for number, cells in table.read():
            own = [spellers[at](cell) if at in spellers else cell for at, cell in enumerate(cells)]
            yield Row(number, own)

    return replace(table, read=read)


def _speller(known: list[Any]) -> Callable[[str], str]:
    if any(isinstance(entry, datetime) for entry in known):
        return lambda cell: as_cell(serial_date(cell) or cell)
    names = Names(entry for entry in known if isinstance(entry, str))
    return lambda cell: names.find(clean(cell)) or cell


def _check_columns(folder: Folder, other: Documents, source: str) -> None:
    """Without its id or its groups, a row could be doubled or missed, and nobody would see it."""
    own = folder.documents
    needed = filter(None, [own.reading.id_column, *own.groupings, folder.settings.get("rating")])
    if not (missing := [name for name in needed if name not in other.columns]):
        return
    read = [*own.columns, *label_columns(other)]
    unknown = [name for name in other.columns if name not in read and not is_result_column(name)]
    if unknown:
        raise InputError(
            f"{source} has no column {listed(missing)}, which the folder was fitted with. If that "
            f"is now one of {listed(unknown)}, give it its old name; otherwise add it."
        )
    outcome = "ids of their own" if own.reading.id_column in missing else "empty cells there"
    warn(f"{source} has no column {listed(missing)}, so its new rows get {outcome}.")


def _check_ids(own: Documents, new: Documents, source: str) -> None:
    cells = [row and name for row, name in zip(new.row_ids, new.ids, strict=True)]
    Column(
        str(own.reading.id_column), cells, lambda at: f"new row {at + 1:,} of {source}"
    ).check_ids()


def _removed(folder: Folder, own: Documents, other: Documents, unknown: list[int]) -> set[int]:
    """Find, among the `unknown` rows, those that were erased and that an export brings back."""
    has_ids = bool(own.reading.id_column and other.reading.id_column)
    found = find_removed(folder.settings.get("removed", ()), other.take(unknown), has_ids)
    removed, ids = {unknown[at] for at in found}, other.row_ids
    if has_ids:
        # A row that comes back with a changed question or passage replaces the whole erased one.
        replaced = {ids[at] for at in unknown if at not in removed}.difference(own.row_ids)
        return {at for at in removed if ids[at] not in replaced}
    is_mostly_known = 2 * len(unknown) <= len(other)
    return {at for at in removed if is_mostly_known or is_distinctive(other.texts[at])}
