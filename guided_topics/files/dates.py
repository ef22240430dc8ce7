"""Dates in their common spellings, with day and month never guessed."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from dateutil import parser

from guided_topics.core.messages import InputError, listed, quoted, warn

_YEAR_FIRST = re.compile(r"\d{4}([-/.]\d\d?){1,2}(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_AS_IN_SHEETS = re.compile(
    r"([12]\d{3})-(0?[1-9]|1[0-2])-(\d\d?)"
    r"(?: (0?[1-9]|1[0-2]|\d\d?(?!.*M)):(\d\d)(?::(\d\d))?(?: ([AP]M))?)?",
    re.ASCII,
)
_MONTH_NAME = re.compile(r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"CET": 1, "CEST": 2, "BST": 1, "UTC": 0, "UT": 0, "GMT": 0}
# dateutil reads "GMT-4" as POSIX does, four hours ahead. JavaScript adds the zone's name in words.
_NAMED_OFFSET = re.compile(r"\s*[A-Z]{2,5} ?([+-]\d[\d:]{0,4})(?: \([^()]*\))?$")
_ZONE_NAME = re.compile(r"\d:\d\d[\d:.,]* ?(?:[AaPp][Mm] )?(?![AP]M\b)([A-Z]{2,5})\b")
_EXCEL_DAYS = 10_000, 73_051  # the years 1927 to 2099
_SERIAL = re.compile(r"\d{5}([.,]\d+)?")
_UNIX_SECONDS = 946_684_800, 2**31  # the years 2000 to 2037


class _Calendar(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As Excel does. dateutil would go by today's date."""
        return year if century_specified or year > 99 else year + (2000 if year < 50 else 1900)


_CALENDAR = _Calendar()


def to_date(cell: str, order: str) -> datetime | None:
    """The date that `cell` spells "day-first" or "month-first". Times with a zone become UTC."""
    if len(cell) > 100:
        return None
    if ":" in cell and ("+" in cell or "-" in cell) and cell != cell.lower():
        cell = _NAMED_OFFSET.sub(r" \1", cell)
    if parts := _YEAR_LAST.match(cell):
        day, month = (parts[1], parts[3]) if order == "day-first" else (parts[3], parts[1])
        if int(month) > 12:
            return None
        cell = f"{_CALENDAR.convertyear(int(parts[4])):04}-{month}-{day}{cell[parts.end() :]}"
    elif not (_YEAR_FIRST.match(cell) or _MONTH_NAME.search(cell)):
        return None
    try:
        date = _parse(cell)
        return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, OverflowError):
        return None


def to_dates(cell: str) -> tuple[datetime | None, datetime | None]:
    """Read a cell day first, and month first."""
    date = to_date(cell, "day-first")
    return date, to_date(cell, "month-first") if _YEAR_LAST.match(cell) else date


def from_number(number: float | None) -> datetime | None:
    """Read Excel's days, a Unix time in seconds or any finer unit, or digits such as 20240131."""
    if number is None:
        return None
    if _EXCEL_DAYS[0] <= number < _EXCEL_DAYS[1]:
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
    if 19_700_101 <= number <= 20_991_231 and number % 1 == 0:
        digits = str(int(number))
        return (
            to_date(f"{digits[:4]}-{digits[4:6]}-{digits[6:]}", "day-first")
            if digits[4:6] <= "12"
            else None
        )
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= number / per_second < _UNIX_SECONDS[1]:
            return datetime(1970, 1, 1) + timedelta(seconds=number / per_second)
    return None


def serial_date(cell: str) -> datetime | None:
    """Read a date that a spreadsheet shows as its number of days."""
    is_serial = _SERIAL.fullmatch(cell := cell.strip())
    return from_number(float(cell.replace(",", "."))) if is_serial else None


def _parse(cell: str) -> datetime:
    try:
        return datetime.fromisoformat(cell)
    except ValueError:
        if parts := _AS_IN_SHEETS.fullmatch(cell):  # dateutil takes twenty times as long
            year, month, day, hour, minute, second = (int(n or 0) for n in parts.groups()[:6])
            hour = hour % 12 + 12 * (parts[7] == "PM") if parts[7] else hour
            return datetime(year, month, day, hour, minute, second)
        date = parser.parse(cell, _CALENDAR, default=datetime(1, 1, 1), tzinfos=_offset)
    if date.year == 1:
        raise ValueError("no year")
    return date


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name is not None:
        return _ZONES.get(name, 0) * 3600
    return seconds


def warn_of_zones(cells: Iterable[str], column: str) -> None:
    """A name such as IST stands for several zones, so none is guessed."""
    named = filter(None, (_ZONE_NAME.search(cell) for cell in cells if cell != cell.lower()))
    zones = {match[1] for match in named if not _NAMED_OFFSET.search(match.string)}
    if unknown := sorted(zones - _ZONES.keys()):
        warn(
            f"In {column}, times in the unknown zones {listed(unknown)} were read as UTC. "
            "Write offsets such as +05:30 instead."
        )


def read_dates(cells: Sequence[str], order: str | None, column: str) -> list[datetime | None]:
    """Read a column in the one order that suits most of it; None marks a cell that does not fit."""
    if order or not any(map(_YEAR_LAST.match, cells)):
        return [to_date(cell, order or "day-first") for cell in cells]
    days, months = ([to_date(cell, way) for cell in cells] for way in ("day-first", "month-first"))
    if days.count(None) != months.count(None):
        return min(days, months, key=lambda dates: dates.count(None))
    for cell, one, other in zip(cells, days, months, strict=True):
        if one and other and one != other:
            raise InputError(
                f"In {column}, {quoted(cell)} could be {one.day} {one:%B} or {other.day} "
                f"{other:%B}. Pass --dates day-first or --dates month-first."
            )
    return days
