"""Excel workbooks, with each cell as the text that Excel shows for it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from guided_topics.core.messages import InputError, counted, listed, quoted, warn
from guided_topics.files.limits import MAX_LINE, too_long
from guided_topics.files.table import Row, Table, key

from .headers import head_of, named_header, table_under_header
from .sheets import OLD_MAGIC, ZIP_MAGIC, Merge, open_book


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (ZIP_MAGIC, OLD_MAGIC)


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The first visible sheet that has the expected columns, or else the first with any cell."""
    with open_book(path) as book:
        heads = {name: head for name in book.names() if (head := head_of(book.rows(name)))}
        if not heads:
            raise InputError(f"{path} is empty.")
        name = max(heads, key=lambda title: named_header(heads[title], expected) is not None)
        merges, uncalculated = book.layout(name)
    if others := [title for title in heads if title != name]:
        warn(
            f"Read the sheet {quoted(name)} of {path}, and not {listed(others)}. "
            "To read another, move it to the front."
        )
    table = table_under_header(path, partial(_read, path, name), expected, "row")
    _check_formulas(table, uncalculated, expected)
    return replace(table, read=lambda: _filled_down(table.read(), merges))


def _read(path: Path, name: str) -> Iterator[Row]:
    with open_book(path) as book:
        for row in book.rows(name):
            if any(len(cell) > MAX_LINE for cell in row.cells):
                raise too_long(f"A cell in row {row.number:,} of {path}")
            yield row


def _filled_down(rows: Iterable[Row], merges: Iterable[Merge]) -> Iterator[Row]:
    """A cell that is merged downwards belongs to each of its rows that holds anything else."""
    starting = defaultdict(list)
    for merge in merges:
        starting[merge.top].append(merge)
    open_cells: dict[int, tuple[int, str]] = {}
    for number, cells in rows:
        open_cells = {at: cell for at, cell in open_cells.items() if number <= cell[0]}
        for at, (_, text) in open_cells.items() if any(cells) else ():
            cells += [""] * (at + 1 - len(cells))
            cells[at] = text
        for merge in starting.get(number, ()):
            if text := "".join(cells[merge.column : merge.column + 1]):
                open_cells[merge.column] = merge.bottom, text
        yield Row(number, cells)


def _check_formulas(table: Table, cells: list[tuple[int, int]], expected: Collection[str]) -> None:
    """Programs that write workbooks seldom calculate them, and such cells would read as empty."""
    if not cells:
        return
    from openpyxl.utils import get_column_letter

    names = [f"{get_column_letter(column + 1)}{row}" for row, column in cells]
    message = (
        f"{table.path} has {counted(len(cells), 'formula')} with no saved result, in "
        f"{listed(names, 3)}. Open it in Excel or LibreOffice, and save it again."
    )
    wanted = set(map(key, expected))
    chosen = {at for at, name in enumerate(table.columns) if key(name) in wanted}
    if len(chosen) < max(len(wanted), 1) or any(column in chosen for _, column in cells):
        raise InputError(message)
    warn(f"{message} Until then, those cells are empty.")
