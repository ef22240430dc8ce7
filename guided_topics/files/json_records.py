"""JSON Lines, or one JSON array: an object for each row, whose keys are the columns."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from guided_topics.core.messages import InputError

from .decoding import TextFile
from .limits import MAX_COLUMNS
from .table import Row, Table, clean

# Numbers stay as they were typed, as in every other format.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)


def read_json(file: TextFile, is_array: bool) -> Table:
    records: Any = partial(enumerate, _array(file), 1) if is_array else partial(_lines, file)
    names: dict[str, None] = {}
    for _, record in records():
        names.update(dict.fromkeys(record))
        if len(names) > MAX_COLUMNS:
            break
    if not names:
        raise InputError(f"{file.path} is empty.")

    def read() -> Iterator[Row]:
        for number, record in records():
            yield Row(number, [_cell(record.get(name)) for name in names])

    return Table(file.path, list(map(clean, names)), read, "record" if is_array else "line")


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield number, _objects(line.rstrip(), file, number)[0]


def _array(file: TextFile) -> list[Any]:
    """An array cannot be streamed, so it is held to the limit on a line."""
    return _objects(file.whole(), file, 1, is_array=True)


def _objects(text: str, file: TextFile, line: int, is_array: bool = False) -> list[Any]:
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        problem = f"is not valid JSON ({error.msg}: character {error.colno:,})"
    except RecursionError:
        problem = "is nested too deeply"
    else:
        objects = value if is_array else [value]
        if all(isinstance(item, dict) for item in objects):
            return objects
        problem = "holds something other than objects"
    raise InputError(
        f"Line {line:,} of {file.path} {problem}. JSON Lines has one whole object on each line, "
        'such as {"text": "..."}.'
    )


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
