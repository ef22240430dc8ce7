"""Data that is already in memory: a list of texts or of records, a Series, or a data frame."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError
from guided_topics.files.table import Row, Table, clean

from .records import cell_of, table_of_records

_NAME = Path("the data")


def read_frame(data: Any, expected: Collection[str]) -> Table:
    """Empty rows are kept, so that the results line up with the data."""
    if hasattr(data, "columns") and hasattr(data, "items"):  # pandas, whose names may repeat
        named = list(data.items())
    elif hasattr(data, "get_columns"):  # Polars
        named = [(series.name, series) for series in data.get_columns()]
    elif isinstance(data, Mapping):
        named = list(data.items())
    elif (items := _values(data)) and all(isinstance(item, Mapping) for item in items):
        records = [{str(name): value for name, value in item.items()} for item in items]
        table = table_of_records(_NAME, partial(enumerate, records, 1), expected, "row")
        return replace(table, keeps_empty_rows=True)
    elif any(isinstance(item, list | tuple) for item in items):
        raise InputError("Pass each text as one string, and not as a list of words or of cells.")
    else:
        name = getattr(data, "name", None)
        named = [(name if name in expected else "text", items)]

    columns = [list(map(cell_of, _values(values))) for _, values in named]
    if len(set(map(len, columns))) > 1:
        raise InputError("The columns of the data differ in length.")
    if not any(columns):
        raise InputError("The data has no rows.")
    rows = [Row(number, list(cells)) for number, cells in enumerate(zip(*columns, strict=True), 1)]
    names = [clean(str(name)) for name, _ in named]
    return Table(_NAME, names, lambda: rows, "row", keeps_empty_rows=True)


def _values(column: Any) -> list[Any]:
    """Return a column's items, with None for each of pandas's kinds of missing value."""
    if isinstance(column, str | bytes) or not isinstance(column, Iterable):
        raise InputError(
            "Expected a path, a list of texts, a Series or a data frame, "
            f"and found {type(column).__name__}."
        )
    if hasattr(column, "isna"):
        own: Any = column
        # Arrow's strings are slow to take out one at a time.
        items = own.to_numpy(object) if str(own.dtype) in ("str", "string") else own
        gaps = own.isna().tolist()
        return [None if gap else item for item, gap in zip(items, gaps, strict=True)]
    return list(column)
