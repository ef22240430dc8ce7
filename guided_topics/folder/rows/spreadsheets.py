"""What a spreadsheet does to cells that nobody edits, and how to see through that.

It takes "001" for 1 and "1-2" for a date, rounds long numbers, writes dates in its country's way,
and saves "?" for the letters that its encoding lacks.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime, timedelta
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from guided_topics import kernels
from guided_topics.files.dates import serial_date, to_dates
from guided_topics.files.numbers import to_number
from guided_topics.files.table import clean
from guided_topics.files.writer import as_text

_LONGEST_VALUE = 40
_LONG_INTEGER = re.compile(r"-?\d{12,}")
# A spreadsheet takes such zeros away, and never adds them. So version 3.10 is not 3.1.
_PADDED = re.compile(r"0\d+|\d+\.\d*[1-9]0+")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::00)?")
_DAY_AND_TIME = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})[ T]0?(1?\d|2[0-3]):([0-5]\d)(?::[0-5]\d)?", re.ASCII
)
_TWO_PARTS = re.compile(r"(\d{1,4}|[^\W\d]{3,9})[-/. ]*(\d{1,4}|[^\W\d]{3,9})\.?")
# The months' first letters, in the languages of western Europe.
_MONTHS = (
    "jan ene gen", "feb fév", "mar mär mrz mrt", "apr avr abr", "may mai mei mag", "jun juin giu",
    "jul juil lug", "aug aoû ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic",
)  # fmt: skip
_TRUTHS = {
    "true": "TRUE WAHR VRAI VERDADERO VERDADEIRO VERO WAAR SANT PRAWDA",
    "false": "FALSE FALSCH FAUX FALSO ONWAAR FALSKT FAŁSZ",
}
_TRUTH_WORDS = frozenset(" ".join(_TRUTHS.values()).split())


def may_be(written: str, cell: str) -> bool:
    """Whether a spreadsheet could have saved the text that we wrote as this cell."""
    if written == cell or _is_same_moment(written, cell):
        return True
    if (one := _spaced(written)) == (other := _spaced(cell)):
        return True
    # A spreadsheet respells whole columns of dates, so those are tried before all else.
    if max(len(one), len(other)) <= _LONGEST_VALUE and not _dates(one).isdisjoint(_dates(other)):
        return True
    return not set(_forms(written)).isdisjoint(_readings(cell))


def _is_same_moment(written: str, cell: str) -> bool:
    """A quick yes for a column of times, which has far fewer days than cells."""
    one, other = _DAY_AND_TIME.fullmatch(written), _DAY_AND_TIME.fullmatch(cell)
    return bool(
        one and other and one.group(2, 3) == other.group(2, 3) and _is_same_day(one[1], other[1])
    )


@lru_cache(maxsize=2**14)
def _is_same_day(written: str, cell: str) -> bool:
    return not _dates(written).isdisjoint(_dates(cell))


def plain(cell: str) -> str:
    """A spelling that is the same for a cell as it was given, and as our tables have it."""
    return _spaced(cell).casefold()


def is_fragile(cell: str, spelling: str) -> bool:
    """Whether a cell with this `plain` spelling may be respelled, or be another one respelled."""
    return len(spelling) <= _LONGEST_VALUE or "?" in cell or not cell.isascii()


def lasting(cell: str) -> str:
    """Keep only as much of a cell as outlasts a spreadsheet, for a hash that must still match."""
    text = plain(cell)
    if len(text) <= _LONGEST_VALUE and (numbers := _numbers(text, ("point", "comma"))):
        number = max(numbers)
        return str(Context(3 if number >= 10**11 else 15, ROUND_HALF_UP).normalize(number))
    in_ascii = re.sub(r"[^!-~]|\?", "", text)
    return in_ascii if 2 * len(in_ascii) >= len(text) else text


def untexted(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return cell[1:] if cell[:1] == "'" and as_text(cell[1:]) == cell else cell


class Names:
    """Finds ids, labels or names as they were written, in another case, or as they were saved."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._by_case: dict[str, list[str]] = defaultdict(list)
        self._by_form: dict[Hashable, list[str]] = defaultdict(list)
        for name in self._names:
            self._by_case[plain(name)].append(name)

    def find(self, cell: str) -> str | None:
        """Return the one name that the cell stands for, or None if there are none or several."""
        found = self.find_all(cell)
        return found[0] if len(found) == 1 else None

    def find_all(self, cell: str) -> list[str]:
        if (text := untexted(cell)) in self._names:
            return [text]
        return self._by_case.get(plain(cell)) or self.respelled_as(cell)

    def respelled_as(self, cell: str) -> list[str]:
        """Return the names of which a spreadsheet could have made this cell."""
        if not (readings := list(_readings(cell))):
            return []
        if not self._by_form:  # reading dates is slow, and most tables need none of it
            for name in self._names:
                for form in _forms(name):
                    self._by_form[form].append(name)
        return list(
            dict.fromkeys(name for each in readings for name in self._by_form.get(each, ()))
        )


def _spaced(cell: str) -> str:
    # Most cells have nothing that reading or writing would change.
    if not (cell.isascii() and cell[:1].isalnum() and cell.isprintable() and "_" not in cell):
        cell = as_text(clean(cell)).removeprefix("'")
    return kernels.active.single_spaced(cell)


def _forms(written: str) -> Iterator[Hashable]:
    """Yield the values that a spreadsheet may take a cell of ours for."""
    text = _spaced(written)
    if not text.isascii():
        for encoding in ("cp1252", "ascii"):
            # Windows counts an emoji as two letters.
            for letters in (text, re.sub("[\U00010000-\U0010ffff]", "??", text)):
                yield letters.encode(encoding, "replace").decode(encoding).casefold()
    yield from _TRUTHS.get(text.lower(), "").lower().split()
    if len(text) > _LONGEST_VALUE or not re.search(r"\d", text):
        return
    for number in _numbers(text, ("point", "comma") if "," in text else ("point",)):
        yield number
        yield Context(15, ROUND_DOWN).plus(number)
        if _LONG_INTEGER.fullmatch(text):
            yield from (Context(digits, ROUND_HALF_UP).plus(number) for digits in range(3, 7))
        elif number != number.to_integral_value():
            yield from (Context(digits, ROUND_HALF_UP).plus(number) for digits in (9, 10))
    yield from _dates(text)
    if parts := _two_parts(text):
        yield parts


def _readings(cell: str) -> Iterator[Hashable]:
    """Yield the values that a saved cell may spell."""
    text = _spaced(cell)
    if "?" in text or text.upper() in _TRUTH_WORDS:
        yield text.casefold()
    if len(text) > _LONGEST_VALUE or not re.search(r"\d", text):
        return
    if not _PADDED.fullmatch(text):
        yield from _numbers(text, ("point", "comma"))
    if day := serial_date(text):
        yield _to_minute(day)
    for date in _dates(text):
        yield date
        if isinstance(date, datetime) and date.hour == date.minute == 0:
            yield frozenset([date.day, date.month])
            if date.day == 1:
                yield frozenset([date.month, date.year % 100])
    if re.search(r"[^\W\d]", text) and (parts := _two_parts(text)):
        yield parts


def _numbers(text: str, decimals: Iterable[str]) -> set[Decimal]:
    if _LONG_INTEGER.fullmatch(text):
        return {Decimal(text)}  # a float would round it
    numbers = (to_number(text, decimal) for decimal in decimals)
    return {Decimal(repr(number)) for number in numbers if number is not None}


def _dates(text: str) -> set[Hashable]:
    if clock := _CLOCK.fullmatch(text):
        return {timedelta(hours=int(clock[1]), minutes=int(clock[2]))}
    return {_to_minute(date) for date in to_dates(text) if date}


def _to_minute(date: datetime) -> datetime:
    return datetime(date.year, date.month, date.day, date.hour, date.minute)


def _two_parts(text: str) -> frozenset[int] | None:
    """The numbers in what may be a day and a month, or a month and a year, in either order."""
    if text.isdecimal() or not (parts := _TWO_PARTS.fullmatch(text.lower())):
        return None
    numbers = [int(part) % 100 if part.isdecimal() else _month(part) for part in parts.groups()]
    return frozenset(numbers) if any(0 < n <= 12 for n in numbers) and -1 not in numbers else None


def _month(name: str) -> int:
    return next((at for at, own in enumerate(_MONTHS, 1) if name.startswith((*own.split(),))), -1)
