"""A folder's labels, numbers or dates, as they are written in cells and typed by people."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from guided_topics.core.messages import InputError, quoted
from guided_topics.files.columns import Column
from guided_topics.files.documents import Documents
from guided_topics.files.table import key
from guided_topics.folder.rows.spreadsheets import Names
from guided_topics.folder.targets import distinct_labels, label_columns

_MARKS = ("x", "y", "n", "ok", "yes", "no", "?", "✓", "✔")


def entries_of(documents: Documents) -> list[Any]:
    """For each document a label, a list of labels, a number, a date or None."""
    return documents.labels or documents.values or [None] * len(documents)


def offered_labels(documents: Documents) -> set[str]:
    """The labels in use, and those of 0/1 columns that nobody has ticked yet."""
    columns = label_columns(documents) if documents.reading.label_columns else []
    return distinct_labels(documents) | {" ".join(name.split()) for name in columns}


def check_new_labels(documents: Documents, entries: Iterable[Any]) -> None:
    """Where labels are 0/1 columns, a new one needs a column of its own."""
    if documents.reading.label_columns:
        taken = {key(name) for name in documents.columns.keys() - label_columns(documents)}
        for label in (label for entry in entries for label in entry or () if key(label) in taken):
            raise InputError(f"The new label {quoted(label)} is a column's name. Choose another.")


def spell(entry: Any) -> str:
    """Equal for equal entries. None is an empty cell, and a list of no labels is "[]"."""
    if isinstance(entry, list):
        is_plain = entry and not re.search(r"[;|]|^\[", "".join(entry))
        return (
            "; ".join(sorted(entry)) if is_plain else json.dumps(sorted(entry), ensure_ascii=False)
        )
    if isinstance(entry, datetime):
        return str(entry).removesuffix(" 00:00:00")
    return f"{entry:.12g}" if isinstance(entry, float) else entry or ""


class Reader:
    """Reads typed cells as entries of the documents' kind, spelled as the known labels are."""

    def __init__(
        self,
        documents: Documents,
        labels: Iterable[str],
        decimal: str | None = None,
        dates: str | None = None,
    ) -> None:
        self._reading, self._known = documents.reading, Names(labels)
        self._spelling = decimal or self._reading.decimal, dates or self._reading.dates
        usual = [] if self._reading.multilabel else ""  # a fit from codes may have no label yet
        self._kind = type(next((e for e in entries_of(documents) if e is not None), usual))
        self._new: dict[str, str] = {}

    def typed(self, cell: str, place: str) -> Any:
        if not cell.strip():
            return None
        if self._kind in (float, datetime):
            column = Column(str(self._reading.value_column), [cell], lambda _: place)
            return self.adopted(column.values(*self._spelling)[0], place)
        if key(cell) in _MARKS and not self._known.find(cell):
            raise InputError(
                f"In {place}, {quoted(cell)} looks like a tick. Type the label itself, or copy "
                "the suggestion."
            )
        return self.adopted(self._split(cell) if self._kind is list else cell, place)

    def adopted(self, entry: Any, place: str) -> Any:
        if entry is None:
            return None
        if type(entry) is not self._kind:
            kinds = {str: "one label", list: "labels", float: "a number", datetime: "a date"}
            raise InputError(
                f"In {place}, {quoted(str(entry))} is not {kinds[self._kind]}, as the others are."
            )
        if isinstance(entry, list):
            return list(dict.fromkeys(map(self._label, entry)))
        return self._label(entry) if isinstance(entry, str) else entry

    def _label(self, name: str) -> str:
        name = " ".join(name.split())
        return self._known.find(name) or self._new.setdefault(key(name), name)

    def _split(self, cell: str) -> list[str]:
        """Labels may hold commas, so those part only labels that are known."""
        if self._known.find(cell):
            return [cell]
        if Column("", [cell], str).has_lists():
            return Column("", [cell], str).label_lists()[0] or []
        labels = []
        for part in filter(None, map(str.strip, re.split("[;|]", cell))):
            pieces = list(filter(None, map(str.strip, part.split(","))))
            is_several = not self._known.find(part) and any(map(self._known.find, pieces))
            labels += pieces if is_several else [part]
        return labels


def with_entries(documents: Documents, changed: Mapping[int, Any]) -> Documents:
    """The documents with other entries in these rows, and in the cells that they came from."""
    reading, entries = documents.reading, list(entries_of(documents))
    columns = {name: list(cells) for name, cells in documents.columns.items()}
    for row, entry in changed.items():
        entries[row] = entry
    check_new_labels(documents, changed.values())
    if reading.label_columns:
        columns = _with_ticks(columns, reading.label_columns, entries, changed)
    else:
        for row, entry in changed.items():
            columns[str(reading.target_column)][row] = spell(entry)
        if reading.multilabel:
            _unify_lists(columns[str(reading.target_column)], entries)
    kind: dict[str, Any] = {"values" if reading.value_column else "labels": entries}
    return replace(documents, columns=columns, **kind)


def _unify_lists(cells: list[str], entries: list[Any]) -> None:
    """A column can have only one separator, so others give way to ours."""
    for row, entry in enumerate(entries):
        if entry and len(entry) > 1 and ";" not in cells[row] and not cells[row].startswith("["):
            cells[row] = spell(entry)


def _with_ticks(
    columns: dict[str, list[str]], ends: Any, entries: list[Any], changed: Mapping[int, Any]
) -> dict[str, list[str]]:
    """A new label's column goes before the last, so that it lies within the run."""
    names = list(columns)
    first, last = map(names.index, ends)
    run = {" ".join(name.split()): name for name in names[first : last + 1]}
    for label in sorted({label for entry in changed.values() for label in entry or ()} - set(run)):
        names.insert(names.index(ends[1]), label)
        run[label], columns[label] = label, [""] * len(entries)
    for row, entry in changed.items():
        for label, name in run.items():
            columns[name][row] = "" if entry is None else str(int(label in entry))
    return {name: columns[name] for name in names}
