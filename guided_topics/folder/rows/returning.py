"""Our tables, when they come back from a spreadsheet. Both commands read edits here alone.

Each row ends in a key that names the row and the revision of the table that it was written in. An
edit is what differs from that revision, so a table that was open during a step undoes nothing.
"""

import gzip
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from guided_topics.core.messages import InputError, counted, distinct_names, quoted, warn
from guided_topics.files.table import Row, Table
from guided_topics.files.writer import Coded
from guided_topics.folder import history, storage

from .spreadsheets import may_be, plain, untexted

T = TypeVar("T")
KEY = "key"
_ROWS_AT_ONCE = 200  # more would outlive the garbage collector's first pass
KEY_CELL = re.compile(r"(k[0-9a-f]+)-([0-9a-f]+)")
_KEY_HEADER = re.compile(rf"{KEY}( \(\d+\))?", re.IGNORECASE)


def digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


@dataclass(frozen=True)
class Revision:
    """The cells that a person may edit in one of our tables, as we wrote them."""

    table: str
    steps: int
    """How many the folder had, which tells equal cells apart when a step is taken back by hand."""
    tags: list[str]
    """What identifies each row."""
    cells: dict[str, Any]
    """A sequence of cells under the name of each column."""

    @cached_property
    def name(self) -> str:
        return blake2b(self._json, digest_size=4).hexdigest()

    @cached_property
    def rows(self) -> dict[str, int]:
        return {tag: row for row, tag in enumerate(self.tags)}

    @property
    def ending(self) -> str:
        """With this, a row's tag is its key."""
        return f"-{self.name}"

    def keys(self) -> list[str]:
        ending = self.ending
        return [tag + ending for tag in self.tags]

    def keep(self, folder: Path, name: str | None = None) -> None:
        """Store it for as long as a spreadsheet may still have it open."""
        history.write_packed(folder, f"{self.table}-{name or self.name}.gz", self._json)

    def without(self, tags: Collection[str]) -> Self:
        rows = [row for row, tag in enumerate(self.tags) if tag not in tags]
        cells = {name: [own[row] for row in rows] for name, own in self.cells.items()}
        return replace(self, tags=[self.tags[row] for row in rows], cells=cells)

    @classmethod
    def kept(cls, folder: Path, table: str, name: str = "*") -> dict[str, Self]:
        """Read the stored revisions of a table, by their names."""
        found = {}
        for path in sorted((folder / storage.HISTORY).glob(f"{table}-{name}.gz")):
            with storage.checked(path, gzip.BadGzipFile):
                saved = json.loads(gzip.decompress(path.read_bytes()))
                found[path.stem.rpartition("-")[2]] = cls(**saved)
        return found

    @cached_property
    def _json(self) -> bytes:
        """As `json.dumps` spells the fields. The names in saved tables depend on every letter."""
        head = json.dumps({"table": self.table, "steps": self.steps, "tags": self.tags})
        cells = (f"{json.dumps(name)}: {_as_json(own)}" for name, own in self.cells.items())
        return f'{head[:-1]}, "cells": {{{", ".join(cells)}}}}}'.encode()


def _as_json(cells: Sequence[str]) -> str:
    if isinstance(cells, Coded):
        return f"[{', '.join(Coded(list(map(json.dumps, cells.cells)), cells.codes))}]"
    return json.dumps(cells)


class Edit(NamedTuple):
    row: int
    """In the folder as it now is."""
    cell: str
    place: str
    """Where it was typed, for a message."""
    stamp: str
    """Digests of the cell's key and of what was typed. It is empty if the row had no key."""
    is_dated: bool
    """Whether it differs from a known revision, and not merely from the folder as it now is."""


class ReturnedTable:
    """A table's cells, with the folder's row and the revision that each of its rows came from.

    `match` finds the rows that have no key, given the table's cells by column.
    """

    def __init__(
        self,
        table: Table,
        present: Revision,
        folder: Path,
        match: Callable[["ReturnedTable"], Sequence[int | None]],
    ) -> None:
        self.table, self._present, self._folder = table, present, folder
        self.lines: list[int] = []
        """The number of each line, as a person would look for it."""
        self.columns: dict[str, list[str]] = {name: [] for name in distinct_names(table.columns)}
        rows = iter(table)
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            numbers, cells = zip(*batch, strict=True)
            self.lines += numbers
            for column, own in zip(self.columns.values(), zip(*cells, strict=True), strict=True):
                column += own
        self.keys = self._find_keys()
        """A tag and the name of a revision for each line, or None."""
        self.revisions = {present.name: present}
        for name in {key[1] for key in self.keys if key} - {present.name}:
            self.revisions |= Revision.kept(folder, present.table, name)
        self.rows = [key and present.rows.get(key[0]) for key in self.keys]
        """The folder's row for each line, or None."""
        if None in self.keys:
            claimed = set(self.rows)
            for at, row in enumerate(match(self)):
                if self.keys[at] is None and row not in claimed:
                    self.rows[at] = row

    def place(self, at: int) -> str:
        return self.table.place(self.lines[at])

    def line(self, at: int) -> Row:
        return Row(self.lines[at], [column[at] for column in self.columns.values()])

    def cells(self, name: str | None) -> list[str] | None:
        """Return the column of this name, in any case, if the table has it."""
        if name in self.columns:
            return self.columns[name]
        at = self.table.find(name) if name else None
        return None if at is None else list(self.columns.values())[at]

    @property
    def has_new_lines(self) -> bool:
        """Whether a person has added lines that are none of the folder's rows."""
        return any(not key and row is None for key, row in zip(self.keys, self.rows, strict=True))

    def is_present(self, at: int) -> bool:
        """Whether a line is from the revision that the folder now has."""
        return (key := self.keys[at]) is not None and key[1] == self._present.name

    def missing_rows(self) -> list[int]:
        """List the folder's rows that the table had when we wrote it, and now lacks."""
        names = {key[1] for key in self.keys if key}
        had = [self.revisions[name] for name in names if name in self.revisions]
        tags = {tag for revision in (had if names else [self._present]) for tag in revision.tags}
        rows = {self._present.rows.get(tag) for tag in tags}.difference(self.rows)
        return sorted(row for row in rows if row is not None)

    def written(self, at: int, column: str) -> str | None:
        """Return a cell as it was in its line's own revision, or None if that is not known."""
        key = self.keys[at]
        if key is None or (revision := self.revisions.get(key[1])) is None:
            return None
        row, cells = revision.rows.get(key[0]), revision.cells.get(column)
        return None if row is None or cells is None else cells[row]

    def edits(
        self, column: str, cells: Sequence[str] | None, taken: Collection[str]
    ) -> Iterator[Edit]:
        """Yield the `cells` that differ from what we wrote, but for those `taken` before.

        `taken` has the stamps of earlier edits, oldest first.
        """
        latest, set_back = dict(stamp.partition("-")[::2] for stamp in taken), []
        now = list(self._present.cells[column]) if cells else []
        for at, (cell, row, key) in enumerate(zip(cells or (), self.rows, self.keys, strict=False)):
            if key and key[1] == self._present.name and row is not None and cell == now[row]:
                continue
            written = self.written(at, column)
            if written is None and key and key[1] in self.revisions:
                continue  # the row has been erased
            present = "" if row is None else now[row]
            if cell == present == written:
                continue
            where, what = digest(f"{key} {column}", 6), digest(plain(cell), 4)
            stamp = f"{where}-{what}" if key else ""
            if stamp in taken or may_be(present if written is None else written, cell):
                if cell and latest.get(where, what) != what and not may_be(present, cell):
                    set_back.append(at)
            elif row is None:
                raise InputError(
                    f"The folder has no row like {self.place(at)}, which holds {quoted(cell)}. "
                    + _why_missing(key, written)
                )
            else:
                yield Edit(row, untexted(cell), self.place(at), stamp, written is not None)
        if set_back:
            warn(
                f"Did not take {counted(len(set_back), 'cell')}, as in {self.place(set_back[0])}, "
                "that went back to an earlier value, since this may be an older copy of the table. "
                "If you meant it, type it into the table as the folder last wrote it."
            )

    def sure_edits(
        self, column: str, cells: Sequence[str] | None, taken: Collection[str]
    ) -> list[Edit]:
        """As `edits`, but refuse a table whose differences may only be its age."""
        edits = list(self.edits(column, cells, taken))
        undated = [edit for edit in edits if not edit.is_dated]
        if any(edit.stamp for edit in undated):
            raise InputError(
                f"{self.table.path} is from another fit, or from before rows were removed, so "
                "your edits cannot be told from what has changed since."
            )
        earlier = Revision.kept(self._folder, self._present.table) if undated else {}
        for revision in earlier.values():
            rows = [revision.rows.get(self._present.tags[edit.row]) for edit in undated]
            old = [None if row is None else revision.cells[column][row] for row in rows]
            same = [a is not None and may_be(a, b.cell) for a, b in zip(old, undated, strict=True)]
            if 2 * sum(same) > len(same):
                raise InputError(
                    f"{self.table.path} has no column {KEY}, and holds cells from before a later "
                    f"step, as in {undated[same.index(True)].place}. So your edits cannot be told "
                    "from what has changed since."
                )
        return edits

    def _find_keys(self) -> list[tuple[str, str] | None]:
        """The input may have a column of this name too, but ours comes later."""
        for name, cells in reversed(self.columns.items()):
            found = map(KEY_CELL.fullmatch, cells if _KEY_HEADER.fullmatch(name) else ())
            if any(keys := [key and (key[1], key[2]) for key in found]):
                return keys
        return [None] * len(self.lines)


def _why_missing(key: tuple[str, str] | None, written: str | None) -> str:
    if key is None:
        return "Correct the row, or delete it."
    if written is None:
        return "The table is from another fit, or from before rows were removed."
    return "A later step has merged, dropped or undone it. Delete that row."


def one_for_each_row(
    edits: Sequence[Edit], values: Iterable[T], ids: Sequence[str]
) -> dict[int, T]:
    """Map rows to the values of their edits, and refuse two that disagree."""
    firsts: dict[int, tuple[Edit, T]] = {}
    for edit, value in zip(edits, values, strict=True):
        first, other = firsts.setdefault(edit.row, (edit, value))
        if other != value:
            raise InputError(
                f"The id {quoted(ids[edit.row])} has two answers: {quoted(first.cell)} in "
                f"{first.place}, and {quoted(edit.cell)} in {edit.place}. Keep one."
            )
    return {row: value for row, (_, value) in firsts.items()}
