"""Our tables: UTF-8 with commas, which Excel opens rightly and never runs."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.core.messages import counted, distinct_names, warn
from guided_topics.core.terminal import printable
from guided_topics.kernels.arrays import Longs
from guided_topics.storage.staging import staged_file

_EXCEL_CELL, _EXCEL_ROWS, _EXCEL_COLUMNS = 32_767, 1_048_576, 16_384
_CELLS_AT_ONCE, _MOST_ROWS_AT_ONCE = 100_000, 2000
_STEPS, _GLIMPSE = 10_000, 50
_NUMBER = re.compile(r"[-+][\d.,]+(?:[eE][-+]?\d+)?%?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FORMULA_AFTER_COMMA = re.compile(r", *[-=+@]")


@dataclass(frozen=True)
class Shares:
    """Columns of numbers from 0 to 1, which stay an array since they are most of a table."""

    values: np.ndarray
    """Rows × columns."""
    is_shown: np.ndarray
    """The other rows have empty cells."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> "Shares":
        return Shares(self.values[rows], self.is_shown[rows])

    def rounded(self) -> np.ndarray:
        """Return the numbers that the file shows, with NaN for its empty cells."""
        steps = np.rint(np.multiply(self.values, _STEPS, dtype=np.float64))
        return np.where(self.is_shown[:, None], steps / _STEPS, np.nan)

    def fields(self) -> "_Fields":
        values = np.ascontiguousarray(self.values, np.float64)
        letters, offsets = np.empty(7 * values.size, np.uint8), np.zeros(len(self) + 1, np.int64)
        is_shown = self.is_shown.astype(np.uint8).reshape(len(self))
        if not kernels.active.spell_shares(values, is_shown, letters, offsets[1:]):
            raise ValueError("A share is not a number from 0 to 1.")
        return _Fields.in_order(letters, offsets)


class _Fields(NamedTuple):
    """Cells as the file spells them, each with the comma after it."""

    letters: np.ndarray
    offsets: Longs
    """Where each spelling starts among the letters, and the last one ends."""
    codes: Longs
    """Which spelling each row has."""

    @classmethod
    def in_order(cls, letters: np.ndarray, offsets: Longs) -> "_Fields":
        return cls(letters, offsets, np.arange(len(offsets) - 1, dtype=np.int64))


class Coded(Sequence[str]):
    """A column of few different cells. A code of -1 stands for the last of them."""

    def __init__(self, cells: Sequence[str], codes: np.ndarray) -> None:
        self.cells, self.codes = cells, codes.astype(np.int64, copy=False)

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return iter(np.array(self.cells, object)[self.codes].tolist())

    def __getitem__(self, rows: Any) -> Any:
        codes = self.codes[rows]
        return Coded(self.cells, codes) if isinstance(rows, slice) else self.cells[codes]

    def spelled(self) -> "Spelled":
        return Spelled.of([self.cells])[self.codes]


@dataclass(frozen=True)
class Spelled:
    """Columns that are written again and again, and so are spelled only once."""

    lines: _Fields
    longest: np.ndarray
    """The length of each row's longest cell."""

    @classmethod
    def of(cls, columns: Sequence[Sequence[str]]) -> "Spelled":
        return cls(_joined(map(_fields, columns), b","), _longest(columns))

    def __len__(self) -> int:
        return len(self.longest)

    def __getitem__(self, rows: slice | Longs) -> "Spelled":
        return Spelled(self.lines._replace(codes=self.lines.codes[rows]), self.longest[rows])

    def fields(self) -> _Fields:
        return self.lines

    def followed_by(self, ending: str) -> "Spelled":
        """Add to the last cell of each row, where neither it nor the ending needs quotes."""
        return Spelled(_joined([self.lines], f"{ending},".encode()), self.longest + len(ending))


Block = Sequence[Sequence[str] | Shares | Spelled]
"""Some rows of a table, column by column."""


def blocks_of(rows: Iterable[Sequence[Any]]) -> Iterator[Block]:
    rest = iter(rows)
    while batch := list(islice(rest, _MOST_ROWS_AT_ONCE)):
        yield list(zip(*batch, strict=True))


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
    """Stream `rows` to a file that appears only when it is whole, and return how many they were."""
    return write_blocks(path, columns, blocks_of(rows))


def write_blocks(path: Path, columns: Sequence[str], blocks: Iterable[Block]) -> int:
    """As `write_table`. Whole columns are spelled many times faster than cells are."""
    with staged_file(path) as stage:
        return fill_table(stage, columns, blocks)


def fill_table(path: Path, columns: Sequence[str], blocks: Iterable[Block]) -> int:
    """As `write_blocks`, for a file that is staged already."""
    count, too_long = 0, 0
    with path.open("wb") as file:
        # Without the byte-order mark, Excel would read the machine's own encoding.
        file.write(BOM_UTF8)
        file.write(_lines([[name] for name in distinct_names(columns)]).letters.data)
        for part in (part for block in blocks for part in _parts(block, len(columns))):
            file.write((lines := _lines(part)).letters.data)
            count += len(lines.codes)
            if np.diff(lines.offsets).max() > _EXCEL_CELL:
                too_long += int(np.count_nonzero(_longest(part) > _EXCEL_CELL))
    if too_long:
        warn(
            f"In {path.name}, Excel will break up {counted(too_long, 'row')} with a cell of more "
            f"than {_EXCEL_CELL:,} characters. The file holds every cell whole."
        )
    if count >= _EXCEL_ROWS or len(columns) > _EXCEL_COLUMNS:
        warn(
            f"Excel will show only the first {_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns "
            f"of {path.name}, which has {count + 1:,} and {len(columns):,}. Do not save it from "
            "there."
        )
    return count


def as_text(cell: str) -> str:
    """Spell out control codes, and put an apostrophe before what would become a formula."""
    # The pattern is slow, and most texts that are not printable only have several lines.
    if not (cell.isprintable() or cell.replace("\n", " ").replace("\t", " ").isprintable()):
        cell = _CONTROL.sub(lambda code: printable(code[0]), cell)
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
    return "'" + cell if is_formula else cell


def _parts(block: Block, width: int) -> Iterator[Block]:
    """Cut a block into a few rows at a time, which bounds the memory."""
    block = [own.spelled() if isinstance(own, Coded) else own for own in block]
    step = min(_CELLS_AT_ONCE // width + 1, _MOST_ROWS_AT_ONCE)
    for start in range(0, len(block[0]), step):
        yield [column[start : start + step] for column in block]


def _longest(block: Block) -> np.ndarray:
    texts = (own for own in block if not isinstance(own, Shares))
    lengths = [own.longest if isinstance(own, Spelled) else [*map(len, own)] for own in texts]
    return np.array(lengths).max(axis=0)


def _lines(block: Block) -> _Fields:
    fields = (own.fields() if isinstance(own, Shares | Spelled) else _fields(own) for own in block)
    lines = _joined(fields, b"\r\n")
    # A lone empty cell is quoted, or its row would read as no row.
    if len(empty := lines.offsets[:-1][np.diff(lines.offsets) == 2]):
        letters = np.insert(lines.letters, np.repeat(empty, 2), ord('"'))
        return _Fields(letters, lines.offsets + 2 * empty.searchsorted(lines.offsets), lines.codes)
    return lines


def _joined(columns: Iterable[_Fields], ending: bytes) -> _Fields:
    """Make each row one field, with this ending in place of its last comma."""
    columns = list(columns)
    [count] = {len(column.codes) for column in columns}
    sizes = np.full(count, len(ending) - 1, np.int64)
    for column in columns:
        kernels.active.copy_fields(*column, sizes, None)
    offsets = np.append(0, np.cumsum(sizes))
    letters, cursors = np.empty(offsets[-1], np.uint8), offsets[:-1].copy()
    for column in columns:
        kernels.active.copy_fields(*column, cursors, letters)
    for place, letter in enumerate(ending, -1):
        letters[cursors + place] = letter
    return _Fields.in_order(letters, offsets)


def _fields(cells: Sequence[str]) -> _Fields:
    """Spell a column's cells as the file does. One look at most columns shows that they stay."""
    if _if_plain(cells[:_GLIMPSE]) and (whole := _if_plain(cells)):
        letters = np.frombuffer(whole.encode(), np.uint8)
        return _Fields.in_order(letters, np.flatnonzero(letters == ord(",")) + 1)
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    spellings = [b"", *map(_field, codes), b""]
    offsets = np.cumsum(np.fromiter(map(len, spellings[:-1]), np.int64) + 1)
    letters = np.frombuffer(b",".join(spellings), np.uint8)
    return _Fields(letters, offsets, np.fromiter(map(codes.__getitem__, cells), np.int64))


def _if_plain(cells: Sequence[str]) -> str:
    """Put commas around the cells, or return nothing if one of them may need more than that."""
    whole = ",".join(["", *cells, ""])
    is_plain = whole.count(",") == len(cells) + 1 and '"' not in whole and whole.isprintable()
    return whole if is_plain and not _FORMULA_AFTER_COMMA.search(whole) else ""


def _field(cell: str) -> bytes:
    text = as_text(cell)
    if "," in text or '"' in text or "\n" in text:
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()
