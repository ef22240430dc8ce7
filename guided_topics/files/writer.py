"""Our tables: UTF-8 with commas, which Excel opens rightly and never runs."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.messages import counted, distinct_names, warn
from guided_topics.core.terminal import printable
from guided_topics.storage.staging import staged_file

_EXCEL_CELL, _EXCEL_ROWS, _EXCEL_COLUMNS = 32_767, 1_048_576, 16_384
_CELLS_AT_ONCE, _MOST_ROWS_AT_ONCE = 100_000, 2000
_STEPS = 10_000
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
        return np.where(self.is_shown[:, None], self._steps() / _STEPS, np.nan)

    def joined(self) -> list[bytes]:
        """Spell each row's cells, with commas between them."""
        letters = _spelled_steps().take(self._steps(), axis=0).reshape(len(self), -1)
        letters[:, -1] = 0  # NumPy ends a string there, so the last comma goes
        lines = letters.view(f"S{letters.shape[1]}")[:, 0]
        lines[~self.is_shown] = b"," * (self.values.shape[1] - 1)
        return lines.tolist()

    def _steps(self) -> np.ndarray:
        return np.rint(np.multiply(self.values, _STEPS, dtype=np.float64)).astype(np.intp)


@dataclass(frozen=True)
class Spelled:
    """Columns that are written again and again, and so are spelled only once."""

    lines: list[bytes]
    longest: np.ndarray
    """The length of each row's longest cell."""

    @classmethod
    def of(cls, columns: Sequence[Sequence[str]]) -> "Spelled":
        lines = [line for part in _parts(columns, len(columns)) for line in _lines(part)]
        return cls(lines, _longest(columns))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Spelled":
        return Spelled(self.lines[rows], self.longest[rows])

    def joined(self) -> list[bytes]:
        return self.lines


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
    count, too_long = 0, 0
    with staged_file(path) as stage, stage.open("wb") as file:
        # Without the byte-order mark, Excel would read the machine's own encoding.
        file.write(BOM_UTF8 + _ended(_lines([[name] for name in distinct_names(columns)])))
        for part in (part for block in blocks for part in _parts(block, len(columns))):
            file.write(_ended(lines := _lines(part)))
            count += len(lines)
            if max(map(len, lines)) > _EXCEL_CELL:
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
    step = min(_CELLS_AT_ONCE // width + 1, _MOST_ROWS_AT_ONCE)
    for start in range(0, len(block[0]), step):
        yield [column[start : start + step] for column in block]


def _longest(block: Block) -> np.ndarray:
    texts = (own for own in block if not isinstance(own, Shares))
    lengths = [own.longest if isinstance(own, Spelled) else [*map(len, own)] for own in texts]
    return np.array(lengths).max(axis=0)


def _lines(block: Block) -> list[bytes]:
    fields = [own.joined() if isinstance(own, Shares | Spelled) else _fields(own) for own in block]
    return list(map(b",".join, zip(*fields, strict=True)))


def _ended(lines: list[bytes]) -> bytes:
    """A lone empty cell is quoted, or its row would read as no row."""
    return b"\r\n".join([*(lines if all(lines) else (line or b'""' for line in lines)), b""])


def _fields(cells: Sequence[str]) -> list[bytes]:
    """Spell a column's cells as the file does. One look at most columns shows that they stay."""
    whole = "," + ",".join(cells)
    is_plain = whole.count(",") == len(cells) and '"' not in whole and whole.isprintable()
    if is_plain and not _FORMULA_AFTER_COMMA.search(whole):
        return whole.encode().split(b",")[1:]
    fields = {cell: _field(cell) for cell in set(cells)}
    return list(map(fields.__getitem__, cells))


def _field(cell: str) -> bytes:
    text = as_text(cell)
    if "," in text or '"' in text or "\n" in text:
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()


@cache
def _spelled_steps() -> np.ndarray:
    """Each share has six letters and a comma. Looking them up is far faster than formatting."""
    spelled = "".join(f"{step / _STEPS:.4f}," for step in range(_STEPS + 1))
    return np.frombuffer(spelled.encode(), np.uint8).reshape(-1, 7)
