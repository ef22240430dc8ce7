"""Our tables: UTF-8 with commas, which Excel opens rightly and never runs."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from guided_topics.core.messages import counted, warn
from guided_topics.core.terminal import printable
from guided_topics.storage.staging import staged_file

from .table import distinct_names

_EXCEL_CELL = 32_767
_NUMBER = re.compile(r"[-+][\d.,]+(?:[eE][-+]?\d+)?%?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> int:
    """Stream `rows` to a file that appears only when it is whole, and return how many they were."""
    count = too_long = 0
    # Without the byte-order mark, Excel would read the machine's own encoding.
    with staged_file(path) as stage, stage.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, distinct_names(columns)))
        for row in rows:
            writer.writerow(map(as_text, row))
            count += 1
            too_long += max(map(len, row)) > _EXCEL_CELL
    if too_long:
        warn(
            f"In {path.name}, Excel will break up {counted(too_long, 'row')} with a cell of more "
            f"than {_EXCEL_CELL:,} characters. The file holds every cell whole."
        )
    return count


def as_text(cell: str) -> str:
    """Spell out control codes, and put an apostrophe before what would become a formula."""
    if not cell.isprintable():
        cell = _CONTROL.sub(lambda code: printable(code[0]), cell)
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
    return "'" + cell if is_formula else cell
