"""Chooses the periods, from hours to years, into which a column of dates is cut."""

from typing import Literal, NamedTuple

import numpy as np

from guided_topics.kernels.arrays import sorted_distinct

ENOUGH_TEXTS = 30
_MOST_PERIODS = 36


class Period(NamedTuple):
    name: str
    unit: Literal["h", "D", "M", "Y"]
    length: int = 1
    shift: int = 0

    def numbers(self, dates: np.ndarray) -> np.ndarray:
        """Each date's period, counted from 1970."""
        return (dates.astype(f"datetime64[{self.unit}]").astype(int) + self.shift) // self.length

    def spell(self, number: int) -> str:
        if self.name == "quarter":
            return f"{1970 + number // 4} Q{number % 4 + 1}"
        start = str(np.datetime64(number * self.length - self.shift, self.unit))
        return f"{start}:00".replace("T", " ") if self.unit == "h" else start


_PERIODS = (
    Period("hour", "h"),
    Period("day", "D"),
    Period("week", "D", 7, shift=3),  # 1970 began on a Thursday, and weeks begin on Monday.
    Period("month", "M"),
    Period("quarter", "M", 3),
    Period("year", "Y"),
)


def periods_of(dates: np.ndarray, lines: int = 1) -> tuple[Period, np.ndarray]:
    """The shortest period that leaves enough texts in each, and the number of each date's period.

    The earliest and latest few dates have no say, or one mistyped year would decide.
    """
    usual = np.sort(dates.view(np.int64))[len(dates) // 50 : len(dates) - len(dates) // 50]
    usual = usual.view(dates.dtype)
    has_times = (usual != usual.astype("datetime64[D]")).any()
    periods = _PERIODS if has_times else _PERIODS[1:]
    hours = sorted_distinct(_PERIODS[0].numbers(usual)).astype("datetime64[h]")
    used = [sorted_distinct(period.numbers(hours)) for period in periods]
    counts, spans = [len(own) for own in used], [np.ptp(own) + 1 for own in used]
    most = np.clip(len(dates) // (ENOUGH_TEXTS * lines), 4, _MOST_PERIODS)
    at, last = 0, len(periods) - 1
    while at < last and (counts[at] > most or spans[at] > 3 * _MOST_PERIODS):
        at += 1
    # Monthly dates are months, and not weeks with gaps between them.
    while at < last and counts[at + 1] == counts[at] < spans[at]:
        at += 1
    # Periods with few texts still show more than one or two full ones do.
    if at and counts[at] < 3 and counts[at] < counts[at - 1] <= 24 // counts[at]:
        at -= 1
    return periods[at], periods[at].numbers(dates)
