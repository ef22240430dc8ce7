"""Our tables, after a person has had them open in a spreadsheet."""

import re
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from guided_topics.core.messages import warn
from guided_topics.files.table import key
from guided_topics.files.writer import as_text
from guided_topics.text.repeats import fingerprint

_NUMBER = re.compile(r"([-+]?)0*(\d+?)(?:[.,](\d*?)0*)?")


def as_saved(name: str) -> str:
    """What is left of an id or a label that Excel took for a number, or we for a formula."""
    number = _NUMBER.fullmatch(name := key(name).removeprefix("'"))
    return f"{number[1].strip('+')}{number[2]}.{number[3] or ''}" if number else name


class Names:
    """Finds ids or labels as they were written, or else as a spreadsheet saved them."""

    def __init__(self, names: Any) -> None:
        self._exact = {as_text(name): name for name in names} | {name: name for name in names}
        self._alike: dict[str, list[str]] = {}
        for name in names:
            self._alike.setdefault(as_saved(name), []).append(name)

    def find(self, cell: str) -> str | None:
        alike = self._alike.get(as_saved(cell), [])
        return self._exact.get(cell, alike[0] if len(alike) == 1 else None)


def plain(cell: str) -> str:
    """Equal for a cell as it was given, and as our tables have it."""
    return fingerprint(as_text(cell).removeprefix("'"))


def keep_copies(tables: Iterable[Path]) -> None:
    for table in tables:
        copies = (table.with_stem(f"{table.stem}-edited-{number}") for number in count(1))
        shutil.copyfile(table, copy := next(path for path in copies if not path.exists()))
        warn(f"{table.name} was edited, and is now written anew. Yours is kept as {copy}.")
