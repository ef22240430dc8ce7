"""A table of text cells under named columns, whatever file it came from."""

import difflib
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

from guided_topics import kernels
from guided_topics.core.messages import InputError, counted, quoted, warn

from .limits import MAX_COLUMNS

HEAD_ROWS = 100
_MOST_SHOWN, _LONG_NAME = 40, 30
# How a workbook stores a line break. It outlives conversions to other formats.
_CODED_BREAK = re.compile("_x000[dD]_\n?|_x000[aA]_")
_EMPTY_DIGEST = blake2b(digest_size=8)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    number: int
    """Where a person would look for it: its line, or its row in a sheet."""
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Iterating streams the rows from the file, each as wide as `columns`."""

    path: Path
    """The file, or what messages call data that is in memory."""
    columns: list[str]
    read: Callable[[], Iterable[Row]]
    unit: str = "line"
    aliases: Sequence[str] = ()
    """Second names for the columns, such as the questions under a survey's codes."""
    nested: Sequence[str] = ()
    """The dotted names of inner fields, each of which can be asked for."""
    keeps_empty_rows: bool = False

    def __post_init__(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.path} has more than {MAX_COLUMNS:,} columns. Remove some.")

    def __iter__(self) -> Iterator[Row]:
        gaps = unconfirmed = first_gap = 0
        for row in self._cleaned():
            if self.keeps_empty_rows or any(row.cells):
                gaps, unconfirmed = gaps + unconfirmed, 0
                yield row
            else:  # only worth a word if more rows follow
                unconfirmed, first_gap = unconfirmed + 1, first_gap or row.number
        if gaps:
            warn(
                f"Skipped {counted(gaps, 'empty row')}, the first at {self.place(first_gap)}. "
                "Row numbers do not count them."
            )

    def head(self) -> list[Row]:
        return list(islice((row for row in self._cleaned() if any(row.cells)), HEAD_ROWS))

    def place(self, number: int) -> str:
        return f"{self.unit} {number:,} of {self.path}"

    def find(self, name: str) -> int | None:
        """The column of this name, in any case and with any padding."""
        return self._only(self._named(name), name)

    def require(self, name: str) -> int:
        """The column of this name, or the one whose long name begins so."""
        return cast(int, self._only(self.require_all(name), name))

    def require_all(self, name: str) -> list[int]:
        """Likewise, where several columns may share the name."""
        if found := self._named(name) or self._beginning(name):
            return found
        close = difflib.get_close_matches(key(name), list(map(key, self.choices)), 1)
        hint = f" Did you mean {in_full(close)}?" if close else ""
        raise InputError(
            f"{self.path} has no column {quoted(name)}. "
            f"Its columns are {in_full(self.choices)}.{hint}"
        )

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.nested]))

    def _names(self) -> list[tuple[int, str]]:
        return [*enumerate(self.columns), *enumerate(self.aliases[: len(self.columns)])]

    def _named(self, name: str) -> list[int]:
        def matching(form: Callable[[str], str]) -> list[tuple[int, str]]:
            return [(at, own) for at, own in self._names() if form(own) == form(name)]

        alike = matching(key) or matching(lambda text: key(text.replace("_", " ")))
        exact = {at for at, own in alike if own == clean(name) == self.columns[at]}
        return sorted(exact or {at for at, _ in alike})

    def _beginning(self, name: str) -> list[int]:
        """A short beginning must end with a word, so that "Q1" never stands for "Q10"."""
        start = key(name.removesuffix("...").removesuffix("…"))
        pattern = re.compile(re.escape(start) + (r"\b" if len(start) < 10 else ""))
        long = [(at, own) for at, own in self._names() if start and len(own) > _LONG_NAME]
        found = {at: own for at, own in long if pattern.match(key(own))}
        if len(names := list(dict.fromkeys(found.values()))) > 1:
            raise InputError(
                f"In {self.path}, {quoted(name)} begins the names of {len(names)} columns: "
                f"{in_full(names)}. Give more of it."
            )
        return sorted(found)

    def _only(self, found: list[int], name: str) -> int | None:
        if len(found) > 1:
            raise InputError(
                f"{self.path} has {len(found)} columns named {quoted(name)}. Rename all but one, "
                "or pass --multilabel if they all hold labels."
            )
        return found[0] if found else None

    def _cleaned(self) -> Iterator[Row]:
        width, rows = len(self.columns), iter(self.read())
        for row in rows:
            number, raw = row
            # Nearly every row needs only its padding stripped, which one look at it can tell.
            whole = "".join(raw)
            is_plain = whole.isascii() and not ("\r" in whole or "\0" in whole or "_x0" in whole)
            cells = list(map(str.strip if is_plain else clean, raw))
            if len(cells) == width:
                yield row if cells == raw else Row(number, cells)
                continue
            if any(cells[width:]):
                others = [later for later, own in rows if any(map(clean, own[width:]))]
                raise InputError(
                    f"There are more cells in {self.place(number)} than the {width} that the "
                    f"header names.{likewise(others, self.unit)} Name every column, and put "
                    "quotes around any text that holds the separator."
                )
            yield Row(number, cells[:width] + [""] * (width - len(cells)))


def likewise(numbers: Sequence[int], unit: str) -> str:
    """Write a sentence about the other lines or rows that have a fault, if there are any."""
    if not numbers:
        return ""
    first = ", ".join(map(str, numbers[:5])) + (", …" if len(numbers) > 5 else "")
    return f" The same holds for {counted(len(numbers), f'more {unit}')} ({first})."


def clean(cell: str) -> str:
    """One spelling of what looks the same: accents composed, plain line ends, no padding."""
    if "_x000" in cell:
        cell = _CODED_BREAK.sub("\n", cell)
    if "\r" in cell:
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", cell))
    return cell.strip().strip("\0").strip()


def key(text: str) -> str:
    """What is left when case and spacing do not count."""
    return " ".join(clean(text).casefold().split())


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in case and spacing."""
    digest = _EMPTY_DIGEST.copy()  # quicker than making one
    digest.update(kernels.active.single_spaced(text.casefold()).encode("utf-8", "replace"))
    return digest.hexdigest()


def as_cell(value: Any) -> str:
    """A typed value, as a spreadsheet would write it in a CSV."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case bytes():
            return value.decode(errors="replace")
        case datetime() if value.time() == time() and not value.tzinfo:
            return value.date().isoformat()
        case float() if value % 1 == 0 and abs(value) < 1e21:
            return str(int(value))
        case float():
            return "" if math.isnan(value) else f"{value:.15g}"
    return str(value)


def in_full(names: Sequence[str]) -> str:
    """Columns' names for a message, long enough to be copied from it."""
    shown = [repr(name if len(name) <= 400 else f"{name[:400]}...") for name in names[:_MOST_SHOWN]]
    more = f" and {len(names) - _MOST_SHOWN:,} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(shown) + more
