"""JSON Lines, or one JSON value in a shape that pandas or a web service gives a table."""

import json
from collections.abc import Collection
from functools import partial
from itertools import islice, zip_longest
from typing import Any

from guided_topics.core.messages import InputError
from guided_topics.files.decoding import TextFile
from guided_topics.files.table import Table, key, likewise

from .records import Records, field_of, table_of_records

# Numbers stay as they were typed, as in every other format.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_FORM = 'JSON Lines has one whole object on each line, such as {"text": "..."}.'


def read_json(file: TextFile, expected: Collection[str]) -> Table:
    first, *second = islice(filter(None, map(str.strip, file.lines())), 2)
    if second and first.startswith("{") and not first.endswith(("[", "{", ",")):
        return table_of_records(file.path, partial(_lines, file), expected, "line")
    return _read_whole(file, expected)


def _lines(file: TextFile) -> Records:
    faults, first = [], ""
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        record, fault = _decoded(line.rstrip(), file, number)
        if isinstance(record, dict):
            yield number, record
        else:
            faults.append(number)
            first = first or fault or _no_objects(file, number)
    if faults:
        raise InputError(f"{first}.{likewise(faults[1:], 'line')} {_FORM}")


def _read_whole(file: TextFile, expected: Collection[str]) -> Table:
    """One value cannot be streamed, so it is held to the limit on a line."""
    value, fault = _decoded(file.whole(), file, 1)
    records = _rows_of(value, expected) if isinstance(value, dict) else value
    if fault or not (isinstance(records, list) and _are(dict, records)):
        raise InputError(f"{fault or _no_objects(file, 1)}. {_FORM}")
    return table_of_records(file.path, partial(enumerate, records, 1), expected, "record")


def _rows_of(whole: dict[str, Any], expected: Collection[str]) -> list[Any]:
    values = list(whole.values())
    if not values or any(isinstance(field_of(whole, name), str) for name in expected):
        return [whole]
    names, rows = whole.get("columns", 0), whole.get("data", 0)
    if _are(list, [names, rows]) and _are(str, names) and _are(list, rows):
        return [dict(zip(names, row, strict=False)) for row in rows]
    inner = [value for value in values if isinstance(value, list) and value and _are(dict, value)]
    if inner and not any(isinstance(field_of(whole, name), list) for name in expected):
        return max(inner, key=len)
    if _are(list, values):
        return [dict(zip(whole, row, strict=True)) for row in zip_longest(*values)]
    if not _are(dict, values):
        return [whole]
    is_named = not set(map(key, expected)).isdisjoint(map(key, values[0]))
    if is_named or (all(map(str.isdigit, whole)) and not all(map(str.isdigit, values[0]))):
        return values
    index = dict.fromkeys(row for column in values for row in column)
    if len(index) > 2 * min(map(len, values)):  # no table, but objects that share few keys
        return values
    return [{name: column.get(row) for name, column in whole.items()} for row in index]


def _are(kind: type, values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _decoded(text: str, file: TextFile, line: int) -> tuple[Any, str]:
    """The value, or else what is wrong."""
    try:
        return _DECODER.decode(text), ""
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        problem = f"is not valid JSON ({error.msg}: character {error.colno:,})"
    except RecursionError:
        problem = "is nested too deeply"
    return None, f"Line {line:,} of {file.path} {problem}"


def _no_objects(file: TextFile, line: int) -> str:
    return f"Line {line:,} of {file.path} holds something other than objects"
