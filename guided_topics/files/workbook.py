"""Excel workbooks, with each cell as the text that Excel shows for it."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import partial
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError, listed, quoted, warn

from .limits import MAX_LINE, check_size, too_long
from .table import Row, Table, head_of, named_header, table_under_header

_ZERO_PADDED = re.compile("0{2,}")
_LAST_ROW = 2**20


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The first visible sheet that has the expected columns, or else the first with any cell."""
    with _opened(path) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        heads = {sheet.title: head for sheet in visible if (head := head_of(_rows(sheet)))}
    if not heads:
        raise InputError(f"{path} is empty.")
    name = max(heads, key=lambda title: named_header(heads[title], expected) is not None)
    if others := [title for title in heads if title != name]:
        warn(
            f"Read the sheet {quoted(name)} of {path}, and not {listed(others)}. "
            "To read another, move it to the front."
        )
    return table_under_header(path, partial(_read, path, name), expected, "row")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):  # of styles and extensions
                book = load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield book
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets its zip and XML parsers' errors through
        raise InputError(
            f"{path} is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from error


def _read(path: Path, name: str) -> Iterator[Row]:
    with _opened(path) as book:
        for row in _rows(book[name]):
            if any(len(cell) > MAX_LINE for cell in row.cells):
                raise too_long(f"A cell in row {row.number:,} of {path}")
            yield row


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW:
            raise InputError(f"The sheet {quoted(sheet.title)} has more rows than Excel allows.")
        yield Row(number, list(map(_shown, cells)))


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return re.sub("_x00([01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value)
        case bool():
            return str(value).upper()
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
        case int() | float() if value % 1 == 0 and abs(value) < 1e21:
            padded = _ZERO_PADDED.fullmatch(cell.number_format or "")
            return str(int(value)).zfill(len(padded[0]) if padded else 0)
        case float():
            return f"{value:.15g}"
    return str(value)
