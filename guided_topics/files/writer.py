"""Our tables: UTF-8 with commas, which Excel opens rightly and never runs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from guided_topics.core.messages import counted, distinct_names, warn
from guided_topics.core.terminal import printable
from guided_topics.storage.staging import staged_file

_EXCEL_CELL, _EXCEL_ROWS, _EXCEL_COLUMNS = 32_767, 1_048_576, 16_384
_SHORT_CELL, _MOST_REMEMBERED = 40, 100_000
_NEEDS_QUOTES = re.compile(r'[,"\n]')
_NUMBER = re.compile(r"[-+][\d.,]+(?:[eE][-+]?\d+)?%?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Numbers(NamedTuple):
    """Several cells of a row, already joined by commas, which is far faster for a wide table."""

    joined: str


def cells_of(row: Sequence[Any]) -> list[str]:
    """List a row's cells one by one."""
    parts = (cell.joined.split(",") if type(cell) is Numbers else [cell] for cell in row)
    return [cell for part in parts for cell in part]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
    """Stream `rows` to a file that appears only when it is whole, and return how many they were."""
    count, too_long, fields = 0, 0, _Fields()
    # Without the byte-order mark, Excel would read the machine's own encoding.
    with staged_file(path) as stage, stage.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(_line(distinct_names(columns), fields))
        for row in rows:
            file.write(line := _line(row, fields))
            count += 1
            too_long += len(line) > _EXCEL_CELL and max(map(len, row)) > _EXCEL_CELL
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
    if not cell.replace("\n", "").replace("\t", "").isprintable():
        cell = _CONTROL.sub(lambda code: printable(code[0]), cell)
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
    return "'" + cell if is_formula else cell


class _Fields(dict[str, str]):
    """Cells as the file spells them. Most are short and recur, so each is worked out once."""

    def __missing__(self, cell: Any) -> str:
        if type(cell) is Numbers:
            return cell.joined
        field = as_text(cell)
        if _NEEDS_QUOTES.search(field):
            field = '"' + field.replace('"', '""') + '"'
        if len(cell) <= _SHORT_CELL and len(self) < _MOST_REMEMBERED:
            self[cell] = field
        return field


def _line(cells: Sequence[str], fields: _Fields) -> str:
    """A lone empty cell is quoted, or its row would read as no row."""
    return (",".join(map(fields.__getitem__, cells)) or '""') + "\r\n"
