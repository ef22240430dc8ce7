"""Records, whose keys are the columns, as JSON and Parquet hold them."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.messages import InputError
from guided_topics.files.limits import MAX_COLUMNS, MAX_LINE, check_size, too_long
from guided_topics.files.table import HEAD_ROWS, Row, Table, as_cell, clean, key

Records = Iterator[tuple[int, Mapping[str, Any]]]
"""Each with the number of its line or its place."""

_DEEPEST = 8


def table_of_records(
    path: Path, records: Callable[[], Records], expected: Collection[str], unit: str
) -> Table:
    """An expected name with dots, such as "fields.body", adds a column for that inner field."""
    names: dict[str, None] = {}
    inner: set[str] = set()
    dotted = {name for name in expected if "." in name}
    for _, record in records():
        names.update(dict.fromkeys(record))
        inner.update(name for name in dotted if field_of(record, name) is not None)
        if len(names) > MAX_COLUMNS:
            break
    if not names:
        raise InputError(f"{path} is empty.")
    added = sorted(name for name in inner if key(name) not in map(key, names))

    def read() -> Iterator[Row]:
        for number, record in records():
            values = [*map(record.get, names), *(field_of(record, name) for name in added)]
            yield Row(number, list(map(cell_of, values)))

    head = (record for _, record in islice(records(), HEAD_ROWS))
    nested = dict.fromkeys(name for record in head for name in _inner_names(record))
    return Table(path, list(map(clean, [*names, *added])), read, unit, nested=list(nested))


def field_of(value: Any, name: str, depth: int = 0) -> Any:
    """What a dotted name leads to, or None. Through a list, it leads to a list."""
    if isinstance(value, list) and depth < _DEEPEST:
        found = [field_of(item, name, depth + 1) for item in value]
        return [item for item in found if item is not None] or None
    wanted = name.casefold()
    for own, item in value.items() if isinstance(value, dict) and depth < _DEEPEST else ():
        if wanted == own.casefold():
            return item
        leads_in = wanted.startswith(f"{own.casefold()}.")
        if leads_in and (found := field_of(item, name[len(own) + 1 :], depth + 1)) is not None:
            return found
    return None


def read_parquet(path: Path, expected: Collection[str]) -> Table:
    try:
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(f"{path} is a Parquet file. To read it: pip install pyarrow") from None

    def records() -> Records:
        size = 0
        try:
            with ParquetFile(path) as file:
                batches = file.iter_batches(batch_size=256, use_threads=False)
                rows = (record for batch in batches for record in _plain_rows(batch))
                for number, record in enumerate(rows, 1):
                    sizes = [len(value) for value in record.values() if isinstance(value, str)]
                    if max(sizes, default=0) > MAX_LINE:
                        raise too_long(f"A cell in row {number:,} of {path}")
                    check_size(path, size := size + sum(sizes) + len(record))
                    yield number, record
        except (ArrowException, OSError, OverflowError):
            raise InputError(f"{path} is cut short or damaged. Copy or save it again.") from None

    return table_of_records(path, records, expected, "row")


def _plain_rows(batch: Any) -> list[dict[str, Any]]:
    """Python has no nanoseconds, and would show the rounding error of a 32-bit number."""
    import pyarrow as pa

    def plain(kind: Any, is_spelled: bool) -> Any:
        """Numbers go by way of their shortest decimal spelling."""
        if pa.types.is_float32(kind):
            return pa.string() if is_spelled else pa.float64()
        if pa.types.is_struct(kind):
            return pa.struct([own.with_type(plain(own.type, is_spelled)) for own in kind])
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return pa.list_(plain(kind.value_type, is_spelled))
        if getattr(kind, "unit", "") != "ns":
            return kind
        if pa.types.is_timestamp(kind):
            return pa.timestamp("us", kind.tz)
        return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")

    columns = [
        column.cast(plain(column.type, True), safe=False).cast(plain(column.type, False))
        for column in batch.columns
    ]
    return list(pa.RecordBatch.from_arrays(columns, batch.schema.names).to_pylist())


def _inner_names(record: Mapping[str, Any], start: str = "") -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and start.count(".") < _DEEPEST:
            yield from _inner_names(value, f"{start}{name}.")
        elif start:
            yield start + name


def cell_of(value: Any) -> str:
    """Spell a typed value as a cell. Lists and objects become JSON."""
    if isinstance(value, str):
        return str(value)  # NumPy's strings are a subclass, which the kernels refuse.
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))  # the shortest decimal that has these bits
    elif isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=as_cell)
    return as_cell(value)
