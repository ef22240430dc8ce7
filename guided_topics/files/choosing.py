"""What a table leaves to be worked out: which column holds the texts, and which rows are totals."""

import math
import re
import zlib
from collections.abc import Sequence

from guided_topics.core.messages import InputError, listed, quoted, warn

from .numbers import to_number
from .table import Table, in_full, key

_REPLY = re.compile(r"repl(?:y|ies)|(?:developer|owner|agent|company|manager)\W?_?response", re.I)
_TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt|合計|合计)(?: \(.*\))? ?:?"
)
_MEAN = re.compile(r"(?:average|avg|mean)\.? ?:?")
_MOST_SUMMARIES = 4


def find_text_column(table: Table, name: str | None, fitted: str | None = None) -> int:
    """The named column; else the one that was fitted, or "text"; else one that stands out."""
    at = _text_column(table, name, fitted)
    if inner := [field for field in table.nested if field.startswith(f"{table.columns[at]}.")]:
        raise InputError(
            f"The column {quoted(table.columns[at])} of {table.path} holds objects. Pass "
            f"--text-column with one of {in_full(inner)}."
        )
    return at


def _text_column(table: Table, name: str | None, fitted: str | None) -> int:
    if name:
        return table.require(name)
    for usual in filter(None, [fitted, "text"]):
        if (at := table.find(usual)) is not None:
            return at
    if not table.head():
        raise InputError(f"{table.path} has a header, {listed(table.columns)}, and no rows.")
    best = 0 if len(table.columns) == 1 else None if fitted else _standing_out(table)
    if best is None:
        raise InputError(
            f"{table.path} has no column {quoted(fitted or 'text')}. Pass --text-column with one "
            f"of {in_full(table.choices)}."
        )
    warn(
        f"Took the texts from the column headed {quoted(table.columns[best])}. "
        "To choose, pass --text-column."
    )
    return best


def _standing_out(table: Table) -> int | None:
    """Find the column that says far more than any other. Canned replies are long but few."""
    rows = [[cell[:1000] for cell in row.cells] for row in table.head()]
    columns = dict(enumerate(zip(*rows, strict=True)))
    words = {at: sum(len(c.split()) for c in cells) / len(rows) for at, cells in columns.items()}
    said = {
        at: len(zlib.compress(re.sub(r"[\W\d_]+", "", "".join(cells)).encode(), wbits=-15))
        for at, cells in columns.items()
        if words[at] >= 1.5 and not _REPLY.search(table.columns[at])
    }
    best, *rivals = sorted(said, key=said.__getitem__, reverse=True) or [0]
    different = {at: len(set(columns[at])) for at in columns}
    is_clear = all(
        said[best] > 2 * said[at] and 2 * different[best] > different[at] for at in rivals
    )
    return best if best in said and words[best] >= 3 and is_clear else None


def rows_of_data(columns: Sequence[Sequence[str]], texts: Sequence[int], value: int | None) -> int:
    """Count the rows above any last ones that hold totals or means."""
    count = len(columns[0])
    for row in range(max(count - _MOST_SUMMARIES, 2), count):
        if all(_is_summary(columns, last, row, texts, value) for last in range(row, count)):
            return row
    return count


def _is_summary(
    columns: Sequence[Sequence[str]], row: int, above: int, texts: Sequence[int], value: int | None
) -> bool:
    """A row without a text sums up those `above` if it says so, or if its value is their sum."""
    cells = [key(column[row][:100]) for column in columns]
    labels = [at for at, c in enumerate(cells) if _TOTAL.fullmatch(c) or _MEAN.fullmatch(c)]
    numbers = [at for at, cell in enumerate(cells) if _number(cell) is not None]
    if not numbers or any(cells[at] and at not in labels + numbers for at in texts):
        return False
    # "Average" is also a rating, and then other rows have it too.
    if any(
        cells[at] not in map(key, columns[at][:above]) for at in labels if at < 2 or at in texts
    ):
        return len(labels) + len(numbers) == sum(map(bool, cells))
    if value not in numbers or sum(map(bool, cells)) > len(numbers):
        return False
    others = [number for cell in columns[value][:above] if (number := _number(cell))]
    return len(others) > 2 and math.isclose(_number(cells[value]) or 0, sum(others), rel_tol=1e-4)


def _number(cell: str) -> float | None:
    number = to_number(cell, "point")
    return to_number(cell, "comma") if number is None else number
