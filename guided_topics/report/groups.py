"""Texts sorted into groups by a column, and how often each group mentions each topic."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from .arrays import sum_of_marks
from .results import Results, TopicSummary
from .statistics.periods import ENOUGH_TEXTS, periods_of

_MOST_GROUPS, _MOST_NUMBERS, _RANGES = 200, 20, 8
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_YEARS = range(1900, 2100)
_MONTHS_AND_DAYS = """january february march april may june july august september october november
    december monday tuesday wednesday thursday friday saturday sunday"""
_CALENDAR = {
    spelling: f" {at}"
    for at, name in enumerate(_MONTHS_AND_DAYS.split())
    for spelling in (name, name[:3], name[:4])
}
_QUARTER_FIRST = re.compile(r"^([qh]\d)\W(\d{4}.*)")
_COLUMNS = ["by", "group", "group_size", "topic", "topic_name", "documents", "share", "low", "high"]


class Group(NamedTuple):
    name: str
    rows: np.ndarray
    time: int = 0
    """The number of its period. Periods that follow each other differ by one."""


class Grouping(NamedTuple):
    column: str
    period: str | None
    """Such as "month", if the column holds dates or years."""
    groups: list[Group]
    """In natural order. A text that ticks several boxes is in several of them."""

    @classmethod
    def of(cls, column: str, values: Sequence[Any], counted: np.ndarray) -> "Grouping":
        return cls(column, *groups_of(values, counted))

    @property
    def sizes(self) -> np.ndarray:
        return np.array([len(group.rows) for group in self.groups], int)

    def without_thin_groups(self) -> "Grouping":
        """Leave out those that are far smaller than the group that a typical text is in."""
        typical = np.median(np.repeat(self.sizes, self.sizes)) if self.groups else 0
        least = max(min(ENOUGH_TEXTS, typical / 3), typical / 30)
        return self._replace(groups=[group for group in self.groups if len(group.rows) >= least])

    def largest(self, count: int) -> list[int]:
        """The numbers of the largest groups, in the groups' order."""
        return sorted(np.argsort(-self.sizes, kind="stable")[:count].tolist())


class Tally(NamedTuple):
    """Each array is groups × topics."""

    counts: np.ndarray
    shares: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


def tally(groups: Sequence[Group], members: np.ndarray) -> Tally:
    """The intervals are Wilson's, at 95%, which hold for small groups and rare topics too."""
    counts = np.array([sum_of_marks(members.take(group.rows, axis=0)) for group in groups], int)
    counts = counts.reshape(len(groups), members.shape[1])
    sizes, z = np.array([len(group.rows) for group in groups])[:, None], ndtri(0.975)
    centres = (counts + z**2 / 2) / (sizes + z**2)
    margins = z * np.sqrt(counts * (sizes - counts) / sizes + z**2 / 4) / (sizes + z**2)
    return Tally(counts, counts / sizes, *np.clip([centres - margins, centres + margins], 0, 1))


def groups_of(values: Sequence[Any], counted: np.ndarray) -> tuple[str | None, list[Group]]:
    """The period, if these are dates or years, and the groups of the texts that are `counted`."""
    rows = np.flatnonzero(counted & np.array([value is not None for value in values], bool))
    present = [values[row] for row in rows.tolist()]
    if not present or isinstance(present[0], str | list | tuple):
        return None, _by_label(values, counted)
    if isinstance(present[0], datetime):
        return by_period(as_dates(present), rows)
    if all(number == int(number) and int(number) in _YEARS for number in set(present)):
        return "year", _split(np.array(present, int), rows, str)
    return None, _by_range(np.array(present), rows)


def as_dates(dates: Sequence[datetime | None]) -> np.ndarray:
    """Convert by way of seconds, since NumPy is slow to read a datetime. None becomes 1970."""
    seconds = [(date - _EPOCH) // _SECOND if date else 0 for date in dates]
    return np.array(seconds, np.int64).view("datetime64[s]")


def by_period(dates: np.ndarray, rows: np.ndarray, lines: int = 1) -> tuple[str, list[Group]]:
    """The periods are longer if they are to be shared among several `lines` of a chart."""
    period, times = periods_of(dates, lines)
    return period.name, _split(times, rows, period.spell)


def membership(labels: Sequence[Any], known: np.ndarray) -> tuple[list[str], csr_array]:
    """The labels, commonest first, and which known texts have each: labels × documents."""
    pairs = [
        (label, row)
        for row in np.flatnonzero(known).tolist()
        for label in ([labels[row]] if isinstance(labels[row], str) else labels[row] or ())
    ]
    sizes = Counter(label for label, _ in pairs)
    names = sorted(sizes, key=lambda label: (-sizes[label], label))
    numbers = {label: number for number, label in enumerate(names)}
    cells = [numbers[label] for label, _ in pairs], [row for _, row in pairs]
    return names, csr_array((np.ones(len(pairs)), cells), (len(names), len(labels)))


def natural_order(name: str) -> list[Any]:
    """A sort key that puts "Ward 3" before "Ward 10", 3.9 before 3.10, and March before April."""
    name = _QUARTER_FIRST.sub(r"\2 \1", name.casefold())
    parts = re.split(r"0*([0-9]+)", _CALENDAR.get(name, name))
    return [(len(part), part) if at % 2 else part for at, part in enumerate(parts)]


def group_rows(
    groupings: Sequence[Grouping], topics: Sequence[TopicSummary], results: Results
) -> tuple[list[str], Iterator[list[str]]]:
    """The table of topics by group: a row for each topic in each group of each column."""

    def rows() -> Iterator[list[str]]:
        for column, _, groups in groupings:
            tables = (table.tolist() for table in tally(groups, results.members))
            for group, *figures in zip(groups, *tables, strict=True):
                start = [column, group.name, str(len(group.rows))]
                for topic, count, *shares in zip(topics, *figures, strict=True):
                    spelled = [f"{share:.4f}" for share in shares]
                    yield [*start, str(topic.id), topic.name, str(count), *spelled]

    return _COLUMNS, rows()


def _split(times: np.ndarray, rows: np.ndarray, spell: Any) -> list[Group]:
    order = np.argsort(times, kind="stable")
    distinct, starts = np.unique(times[order], return_index=True)
    parts = np.split(rows[order], starts[1:])
    return [Group(spell(t), own, t) for t, own in zip(distinct.tolist(), parts, strict=True)]


def _by_label(labels: Sequence[Any], counted: np.ndarray) -> list[Group]:
    names, members = membership(labels, counted)
    rows = np.split(members.indices, members.indptr[1:-1])
    groups = [Group(name, own) for name, own in zip(names, rows, strict=False)]
    others = []
    if len(groups) > _MOST_GROUPS:
        groups, rare = groups[: _MOST_GROUPS - 1], groups[_MOST_GROUPS - 1 :]
        rest = np.unique(np.concatenate([group.rows for group in rare]))
        others = [Group(f"({len(rare):,} others)", rest)]
    return sorted(groups, key=lambda group: natural_order(group.name)) + others


def _by_range(numbers: np.ndarray, rows: np.ndarray) -> list[Group]:
    """Each number is a group if there are few. Otherwise, ranges hold about equally many texts."""
    starts = np.unique(numbers)
    if len(starts) > _MOST_NUMBERS:
        starts = np.unique(np.quantile(numbers, np.arange(_RANGES) / _RANGES, method="lower"))
    groups = []
    for start, stop in pairwise([*starts, np.inf]):
        inside = (start <= numbers) & (numbers < stop)
        ends = dict.fromkeys(f"{end:.15g}" for end in (start, numbers[inside].max()))
        groups.append(Group(" to ".join(ends), rows[inside]))
    return groups
