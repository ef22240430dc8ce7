"""What people have told a folder since its fit."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any
from warnings import catch_warnings

from guided_topics.core.checks import is_missing
from guided_topics.core.messages import InputError, quoted, warn
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.loading import expected_columns
from guided_topics.files.reader import Data, open_table
from guided_topics.files.table import Table
from guided_topics.folder.base import Folder
from guided_topics.folder.rows.more_rows import MoreRows
from guided_topics.folder.rows.tables import check_order, is_copy_of, returned_documents
from guided_topics.folder.targets import distinct_labels

from .entries import Reader, check_new_labels, entries_of, spell, with_entries
from .pending import Pending, read_pending
from .sheet import is_sheet, read_sheet, warn_of_outdated
from .tables import TypedLabels, read_labels, revision_of
from .updates import Update, model_labels

_LIKE_A_TYPO = 0.85


class Corrections:
    """Gathers answers and new rows from any number of sources, and changes nothing."""

    def __init__(
        self, folder: Folder, labels: Collection[str], updates: Sequence[Update], given: Reading
    ) -> None:
        self._folder, self._labels = folder, labels
        self._old = self._grown = folder.documents
        self._given, self.reader = given, Reader(self._old, labels, given.decimal, given.dates)
        self._read_before = {stamp for update in updates for stamp in update.read}
        self._earlier: dict[int, set[str]] = defaultdict(set)
        for update in updates:
            for row, before, _ in update.answers:
                self._earlier[row].add(before)
        self._entries: dict[int, Any] = {}
        self._judged_before = model_labels(updates)
        self._judged: dict[int, tuple[Any, str]] = {}
        """A language model's answers with its name, which any other answer overrules."""
        self._read: list[str] = []
        self.stamps: list[str] = []
        """Of the typed cells that have been read."""
        self.tables: list[MoreRows] = []
        """The tables of documents that have been read."""

    def __bool__(self) -> bool:
        return bool(self._entries or self._judged)

    @property
    def checked(self) -> set[int]:
        """The rows whose labels a person has looked at again."""
        return {row for row, labels in self._earlier.items() if any(labels)}

    @property
    def documents(self) -> Documents:
        """With any new rows, and as yet without the answers."""
        return self._grown

    def has_unread_answers(self, file: Path) -> bool:
        """A sheet that we cannot make sense of may hold some too. Another kind of file does not."""
        try:
            table = self._open(file)
        except InputError:
            return bool(file.stat().st_size)
        try:
            with catch_warnings(action="ignore"):
                return is_sheet(table, self._old) and bool(self._sheet(table)[0])
        except InputError:
            return True

    def read(self, data: Data) -> None:
        """Take in a sheet, a copy of documents.csv, or any other table of documents."""
        table, folder, present = self._open(data), self._folder, revision_of(self._folder)
        if is_sheet(table, self._old, self._given.text_column):
            entries, stamps, judged = self._sheet(table)
            self._take(self._with_repeats(entries), str(table.path))
            self._judged |= self._with_repeats(judged)
            self.stamps += stamps
        elif not self._given.target_column and is_copy_of(folder, table, present):
            returned, typed = returned_documents(folder, table, present), TypedLabels({})
            check_order(returned, self._old)
            read_labels(folder, returned, self.reader, typed)
            self.take_up(typed)
        else:
            self._merge(table)

    def take_up(self, typed: TypedLabels) -> None:
        """Add what was typed into documents.csv. What has been taken in already overrules it."""
        self._entries, self.stamps = typed.entries | self._entries, self.stamps + typed.stamps
        if typed.new_rows is not None:
            self._merge(typed.new_rows)

    def _sheet(self, table: Table) -> tuple[dict[int, Any], list[str], dict[int, tuple[Any, str]]]:
        """Read a person's new answers, their stamps, and a language model's answers."""
        folder = self._folder
        entries, stamps, judges = read_sheet(
            table, folder, self.reader, folder.stamps, self._earlier
        )
        judged = {row: (entries.pop(row), name) for row, name in judges.items()}
        return self._news(entries), stamps, judged

    def _with_repeats(self, answers: dict[int, Any], corrects: bool = False) -> dict[int, Any]:
        """A text is offered once, so its answer goes to its unlabelled repeats too.

        With `corrects`, a corrected label also goes to the repeats that had the same one.
        """
        if not answers:
            return answers
        texts, cells = self._folder.fingerprints, list(map(spell, entries_of(self._old)))
        shared = {(texts[r], cells[r]): a for r, a in answers.items() if corrects or not cells[r]}
        repeats = enumerate(zip(texts, cells, strict=True))
        return {row: shared[pair] for row, pair in repeats if pair in shared} | answers

    def _merge(self, table: Table) -> None:
        more = MoreRows.read(self._folder, table, self._given, self._grown)
        present, entries, outdated = entries_of(self._grown), {}, 0
        fresh = dict(zip(more.added, count(len(self._grown)), strict=False))
        for at, (row, entry) in enumerate(zip(more.rows, entries_of(more.documents), strict=True)):
            entry = self.reader.adopted(entry, f"row {at + 1:,} of {more.source}")
            if at in fresh:
                entries[fresh[at]] = entry
            elif row is not None and entry is not None and spell(entry) != spell(present[row]):
                if spell(entry) in self._earlier.get(row, ()):
                    outdated += 1
                else:
                    entries[row] = entry
        if outdated:
            warn_of_outdated(outdated, more.source)
        self._grown = more.appended_to(self._grown)
        self.tables.append(more)
        self._take(entries, more.source)

    def label(self, labels: Mapping[Any, Any]) -> None:
        self._take(self._news(self.checked_labels(labels)), "labels")

    def checked_labels(self, labels: Mapping[Any, Any]) -> dict[int, Any]:
        """From ids and Python's values to rows and entries."""
        if not hasattr(labels, "items"):
            raise ValueError("labels must map documents' ids to labels, as in {'17': 'billing'}.")
        rows, entries = {name: row for row, name in enumerate(self._grown.ids)}, {}
        for name, entry in labels.items():
            if str(name) not in rows:
                raise InputError(f"No document has the id {quoted(str(name))}.")
            place = f"the entry for {quoted(str(name))}"
            entries[rows[str(name)]] = self.reader.adopted(self._plain(entry, place), place)
        check_new_labels(self._grown, entries.values())
        return entries

    def pending(self, log: Path) -> Pending:
        entries, stamps, reverted = read_pending(log, self._old, self._read_before, self._earlier)
        entries |= {row: self.reader.typed(cell, str(log)) for row, cell in reverted.items()}
        adopted = {row: self.reader.adopted(entry, str(log)) for row, entry in entries.items()}
        return Pending(self._news(adopted), stamps, reverted)

    def read_log(self, log: Path) -> None:
        """What has been taken in already overrules it."""
        entries, stamps, _ = self.pending(log)
        entries = self._with_repeats(entries, corrects=not self._old.reading.value_column)
        self._entries, self._read = entries | self._entries, self._read + stamps

    def outcome(self) -> tuple[Documents, Update]:
        """The documents as they now stand, and the record, which is yet without scores."""
        judged = {row: said for row, said in self._judged.items() if row not in self._entries}
        entries = {row: entry for row, (entry, _) in judged.items()} | self._entries
        documents, old = with_entries(self._grown, entries), entries_of(self._old)
        known = sorted(self._labels)
        new_labels = sorted(distinct_labels(documents).difference(known))
        for label in new_labels:
            for close in difflib.get_close_matches(label, known, 1, _LIKE_A_TYPO):
                warn(
                    f"Took {quoted(label)} as a new label. If {quoted(close)} was meant, correct "
                    "it and update again."
                )
        answers = [
            (row, spell(old[row]), spell(entry))
            for row, entry in sorted(entries.items())
            if row < len(old)
        ]
        added, labelled = len(documents) - len(old), len(old) - old.count(None)
        judges = [(row, name) for row, (_, name) in sorted(judged.items())]
        return documents, Update(answers, added, new_labels, labelled, self._read, {}, {}, judges)

    def _open(self, data: Data) -> Table:
        names = [*expected_columns(self._old.reading), *expected_columns(self._given)]
        return open_table(data, [*names, "id", "new_label"], self._given.encoding)

    def _news(self, entries: dict[int, Any]) -> dict[int, Any]:
        """An answer that changes nothing still confirms a label, the first time."""
        present = entries_of(self._grown)
        return {
            row: entry
            for row, entry in entries.items()
            if spell(entry) != spell(present[row])
            or (entry is not None and (row not in self._earlier or row in self._judged_before))
        }

    def _take(self, entries: dict[int, Any], source: str) -> None:
        for row, entry in entries.items():
            if (other := self._entries.get(row)) is not None and spell(other) != spell(entry):
                raise InputError(
                    f"The document {quoted(self._grown.ids[row])} has two answers: "
                    f"{quoted(spell(other))}, and {quoted(spell(entry))} in {source}. Keep one."
                )
            self._entries[row] = entry

    def _plain(self, entry: Any, place: str) -> Any:
        """A Python value, in the type that a file's would have."""
        reading = self._old.reading
        if isinstance(entry, str):
            is_cell = reading.value_column or reading.multilabel or not entry.strip()
            return self.reader.typed(entry, place) if is_cell else entry
        if isinstance(entry, Collection):
            return [label for label in map(str, entry) if label.strip()]
        if is_missing(entry):
            return None
        if isinstance(entry, date):
            return datetime.fromisoformat(entry.isoformat()).replace(tzinfo=None)
        is_number = reading.value_column and isinstance(entry, Real)
        return self.reader.typed(f"{float(entry):.17e}", place) if is_number else str(entry)
