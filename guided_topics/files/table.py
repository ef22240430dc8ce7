"""A table of text cells under named columns, whatever file it came from."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from guided_topics.core.messages import InputError, counted, listed, quoted, warn

from .limits import MAX_COLUMNS

HEAD_ROWS = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    number: int
    """Where a person would look for it: its line, or its row in a sheet."""
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Iterating streams the rows from the file, each as wide as `columns`."""

    path: Path
    columns: list[str]
    read: Callable[[], Iterable[Row]]
    unit: str = "line"

    def __post_init__(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.path} has more than {MAX_COLUMNS:,} columns. Remove some.")

    def __iter__(self) -> Iterator[Row]:
        gaps = unconfirmed = first_gap = 0
        for row in self._cleaned():
            if any(row.cells):
                gaps, unconfirmed = gaps + unconfirmed, 0
                yield row
            else:  # only worth a word if more rows follow
                unconfirmed, first_gap = unconfirmed + 1, first_gap or row.number
        if gaps:
            warn(
                f"Skipped {counted(gaps, 'empty row')}, the first at {self.place(first_gap)}. "
                "Row numbers do not count them."
            )

    def head(self) -> list[Row]:
        return list(islice((row for row in self._cleaned() if any(row.cells)), HEAD_ROWS))

    def place(self, number: int) -> str:
        return f"{self.unit} {number:,} of {self.path}"

    def find(self, name: str) -> int | None:
        """The column of this name, in any case and with any padding."""
        alike = [at for at, column in enumerate(self.columns) if key(column) == key(name)]
        exact = [at for at in alike if self.columns[at] == clean(name)]
        if len(found := exact or alike) > 1:
            raise InputError(
                f"{self.path} has {len(found)} columns named {quoted(name)}. Rename all but one."
            )
        return found[0] if found else None

    def require(self, name: str) -> int:
        if (found := self.find(name)) is None:
            close = difflib.get_close_matches(key(name), list(map(key, self.columns)), 1)
            hint = f" Did you mean {quoted(close[0])}?" if close else ""
            raise InputError(
                f"{self.path} has no column {quoted(name)}. "
                f"Its columns are {listed(self.columns)}.{hint}"
            )
        return found

    def _cleaned(self) -> Iterator[Row]:
        width = len(self.columns)
        for number, raw in self.read():
            cells = list(map(clean, raw))
            if any(cells[width:]):
                raise InputError(
                    f"There are more cells in {self.place(number)} than the {width} that the "
                    "header names. Name every column, and put quotes around any text that holds "
                    "the separator."
                )
            yield Row(number, cells[:width] + [""] * (width - len(cells)))


def clean(cell: str) -> str:
    """One spelling of what looks the same: accents composed, plain line ends, no padding."""
    if "\r" in cell:
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", cell))
    return cell.strip().strip("\0").strip()


def key(text: str) -> str:
    """What is left when case and spacing do not count."""
    return " ".join(clean(text).casefold().split())


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats, as in "topic (2)"."""
    taken: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for name in names:
        free = name
        while free in taken:
            uses[name] += 1
            free = f"{name} ({uses[name] + 1})"
        taken[free] = name
    return list(taken)


def head_of(rows: Iterable[Row]) -> list[Row]:
    return list(islice((row for row in rows if any(map(clean, row.cells))), HEAD_ROWS))


def named_header(head: Sequence[Row], expected: Collection[str]) -> int | None:
    """The first row that holds expected names, unless it looks like data that mentions one."""
    names, fullest = set(map(key, expected)), 0
    for at, row in enumerate(head):
        cells = [key(cell) for cell in row.cells if clean(cell)]
        matches = len(names.intersection(cells))
        if matches > 1 or (matches and len(cells) > fullest):
            return at
        fullest = max(fullest, len(cells))
    return None


def likely_header(head: Sequence[Row]) -> int:
    """The first row that is as full as most. Titles are emptier, and an index has no name."""
    filled = [sum(map(bool, map(clean, row.cells[1:]))) for row in head]
    usual = median_low(filled[len(filled) // 2 :])
    return next(at for at, count in enumerate(filled) if count >= usual)


def table_under_header(
    path: Path, read: Callable[[], Iterable[Row]], expected: Collection[str], unit: str = "line"
) -> Table:
    """Find the header among a grid's first rows, and return what lies below it."""
    if not (head := head_of(read())):
        raise InputError(f"{path} is empty.")
    at = named_header(head, expected)
    at = likely_header(head) if at is None else at
    header = head[at]
    if at:
        warn(
            f"The header is {unit} {header.number} of {path}. Skipped {counted(at, 'row')} above "
            f"it, starting with {quoted(clean(' '.join(head[0].cells)))}."
        )
    names = list(map(clean, header.cells))
    used = [n for row in head[at:] for n, cell in enumerate(row.cells, 1) if clean(cell)]
    # A sheet's rows end where their cells do, so there a column may lie beyond the last name.
    width = max(used) if unit == "row" else min(max(used), len(names))
    names = (names + [""] * width)[:width]
    columns = [name or f"column {number}" for number, name in enumerate(names, 1)]
    return Table(path, columns, lambda: (row for row in read() if row.number > header.number), unit)
