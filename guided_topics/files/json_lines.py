"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator
from typing import Any

from .decoding import TextFile
from .limits import MAX_COLUMNS
from .messages import InputError
from .table import Row, Table, clean

# Numbers stay as they were typed, as in every other format.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)


def read_json_lines(file: TextFile) -> Table:
    names: dict[str, None] = {}
    for _, record in _records(file):
        names.update(dict.fromkeys(record))
        if len(names) > MAX_COLUMNS:
            break
    if not names:
        raise InputError(f"{file.path} is empty.")

    def read() -> Iterator[Row]:
        for number, record in _records(file):
            yield Row(number, [_cell(record.get(name)) for name in names])

    return Table(file.path, list(map(clean, names)), read)


def _records(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            record = _DECODER.decode(line)
        except json.JSONDecodeError as error:
            problem = f"is not valid JSON ({error.msg}: character {error.pos + 1:,})"
        except RecursionError:
            problem = "is nested too deeply"
        else:
            if isinstance(record, dict):
                yield number, record
                continue
            problem = "is not an object"
        raise InputError(
            f"Line {number:,} of {file.path} {problem}. JSON Lines has one whole object on each "
            'line, such as {"text": "..."}.'
        )


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
