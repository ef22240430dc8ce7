"""What people have told a folder since its fit."""

import difflib
import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

from guided_topics.core.checks import is_missing
from guided_topics.core.messages import InputError, counted, quoted, warn
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.reader import open_table
from guided_topics.files.table import Table
from guided_topics.folder.more_rows import known_rows, read_as_fitted, with_rows
from guided_topics.folder.targets import distinct_labels

from .entries import Reader, entries_of, spell, with_entries
from .pending import Pending, read_pending
from .sheet import is_sheet, read_sheet
from .updates import Update

_LIKE_A_TYPO = 0.85


class Revision:
    """Gathers answers and new rows from any number of sources, and changes nothing."""

    def __init__(self, documents: Documents, updates: Sequence[Update], given: Reading) -> None:
        self._old = self._grown = documents
        self._given, self.reader = given, Reader(documents, given.decimal, given.dates)
        self._read_before = {stamp for update in updates for stamp in update.read}
        self._earlier: dict[int, set[str]] = defaultdict(set)
        for update in updates:
            for row, before, _ in update.answers:
                self._earlier[row].add(before)
        self._entries: dict[int, Any] = {}
        self._read: list[str] = []
        self.are_new: list[bool] = []
        """For each row of the last table of documents, whether it was new."""

    def __bool__(self) -> bool:
        return bool(self._entries)

    @property
    def checked(self) -> set[int]:
        """The rows whose labels a person has looked at again."""
        return {row for row, labels in self._earlier.items() if any(labels)}

    @property
    def new_texts(self) -> list[str]:
        return self._grown.texts[len(self._old) :]

    def has_read(self, sheet: Path) -> bool:
        return _digest(sheet) in self._read_before

    def has_unread_answers(self, file: Path) -> bool:
        """A sheet that we cannot make sense of may hold some too. Another kind of file does not."""
        try:
            table = self._open(file)
        except InputError:
            return bool(file.stat().st_size)
        if self.has_read(file) or not is_sheet(table, self._old):
            return False
        try:
            answers = read_sheet(table, self._old, self.reader, self._earlier)
        except InputError:
            return True
        return bool(self._news(answers.entries) or answers.doubtful)

    def read(self, file: Path, results: Collection[str]) -> None:
        """Take in a sheet or a table. `results` are the columns that a fit adds to a table."""
        table = self._open(file)
        if is_sheet(table, self._old, self._given.text_column):
            entries, doubtful = read_sheet(table, self._old, self.reader, self._earlier)
            if doubtful:
                warn(
                    f"Did not read {counted(len(doubtful), 'changed cell')} that a spreadsheet may "
                    f"have garbled, such as {doubtful[0]}. Type answers under new_label."
                )
            self._take(self._news(entries), str(file))
            self._read.append(_digest(file))
        else:
            self._merge(read_as_fitted(table, self._old.reading, self._given), results, str(file))

    def _merge(self, other: Documents, results: Collection[str], source: str) -> None:
        own, entries, outdated = self._grown, {}, 0
        rows, present, fresh = known_rows(own, other, source), entries_of(own), count(len(own))
        for at, (row, entry) in enumerate(zip(rows, entries_of(other), strict=True)):
            entry = self.reader.adopted(entry, f"row {at + 1:,} of {source}")
            if row is None:
                entries[next(fresh)] = entry
            elif entry is not None and spell(entry) != spell(present[row]):
                if spell(entry) in self._earlier.get(row, ()):
                    outdated += 1
                else:
                    entries[row] = entry
        if outdated:
            warn(
                f"Kept the earlier corrections of {counted(outdated, 'row')} for which {source} "
                "has the old label. To go back on one, pass a table of just its id and label."
            )
        self.are_new = [row is None for row in rows]
        if added := [at for at, row in enumerate(rows) if row is None]:
            self._grown = with_rows(own, other, added, results, source)
        self._take(entries, source)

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
        return entries

    def pending(self, log: Path) -> Pending:
        entries, stamps = read_pending(log, self._old, self._read_before, self._earlier)
        adopted = {row: self.reader.adopted(entry, str(log)) for row, entry in entries.items()}
        return Pending(self._news(adopted), stamps)

    def read_log(self, log: Path) -> None:
        """What has been taken in already overrules it."""
        entries, stamps = self.pending(log)
        self._entries, self._read = entries | self._entries, self._read + stamps

    def outcome(self) -> tuple[Documents, Update]:
        """The documents as they now stand, and the record, which is yet without scores."""
        documents, old = with_entries(self._grown, self._entries), entries_of(self._old)
        known = sorted(distinct_labels(self._old))
        new_labels = sorted(distinct_labels(documents).difference(known))
        for label in new_labels:
            for close in difflib.get_close_matches(label, known, 1, _LIKE_A_TYPO):
                warn(
                    f"Took {quoted(label)} as a new label. If {quoted(close)} was meant, correct "
                    "it and update again."
                )
        answers = [
            (row, spell(old[row]), spell(entry))
            for row, entry in sorted(self._entries.items())
            if row < len(old)
        ]
        added, labelled = len(documents) - len(old), len(old) - old.count(None)
        return documents, Update(answers, added, new_labels, labelled, self._read, {}, {})

    def _open(self, file: Path) -> Table:
        fitted, given = self._old.reading, self._given
        names = [given.text_column or fitted.text_column, fitted.id_column, "id", "new_label"]
        names += [given.label_column or fitted.target_column, "text"]
        return open_table(file, list(filter(None, names)), given.encoding)

    def _news(self, entries: dict[int, Any]) -> dict[int, Any]:
        """An answer that changes nothing still confirms a label, the first time."""
        present = entries_of(self._grown)
        return {
            row: entry
            for row, entry in entries.items()
            if spell(entry) != spell(present[row])
            or (entry is not None and row not in self._earlier)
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


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
