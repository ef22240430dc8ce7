"""Each topic's share by group, over time or along a number, with intervals."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from .charts import Axis, Chart
from .leanings import membership
from .page import View, percent
from .results import Results, TopicSummary

_MOST_GROUPS, _MOST_PERIODS, _RANGES = 20, 36, 8
_UNITS: dict[Literal["h", "D", "W", "M", "Y"], str] = {
    "h": "hour", "D": "day", "W": "week", "M": "month", "Y": "year",
}  # fmt: skip
# NumPy's weeks start on a Thursday, as 1970 did.
_TO_THURSDAY = np.timedelta64(3, "D")


class Group(NamedTuple):
    name: str
    rows: np.ndarray
    place: float = 0
    """Along the axis of time."""


def mean_and_interval(shares: np.ndarray) -> np.ndarray:
    """Rows of each topic's mean share, and the ends of its 95% t interval."""
    count, mean = len(shares), shares.mean(axis=0, dtype=np.float64)
    reach = np.ones_like(mean)
    if count > 1:
        reach = stdtrit(count - 1, 0.975) * shares.std(axis=0, ddof=1) / count**0.5
    return np.clip([mean, mean - reach, mean + reach], 0, 1)


def groups_view(
    column: str,
    values: Sequence[Any],
    topics: Sequence[TopicSummary],
    colours: Sequence[str],
    results: Results,
) -> View:
    rows = np.flatnonzero(results.known & [value is not None for value in values])
    present, period = [values[row] for row in rows.tolist()], None
    if not present or isinstance(present[0], str):
        groups = _by_label(values, results.known)
    elif isinstance(present[0], datetime):
        period, groups = by_period(np.array(present, "datetime64[s]"), rows)
    else:
        groups = _by_range(np.array(present), rows)
    table = np.array([mean_and_interval(results.topics[group.rows]) for group in groups])
    draw = _trend if period and len(groups) > 2 else _bars
    # A group of one or two has an interval so wide that it would set the scale.
    is_large = np.array([len(group.rows) >= 5 for group in groups])
    panels = []
    for topic in topics if groups else ():
        means, lows, highs = table[:, :, topic.id].T
        axis = Axis.of_shares([0, *means, *highs[is_large]], most=3)
        panel = draw(groups, axis, means, lows, np.minimum(highs, axis.high))
        panels.append((topic, colours[topic.id], panel))
    return View.of(
        "groups", f"By {column}", panels=panels, groups=groups, period=period,
        is_trend=draw is _trend, left_out=len(values) - len(rows),
    )  # fmt: skip


def by_period(dates: np.ndarray, rows: np.ndarray) -> tuple[str, list[Group]]:
    """The shortest period that leaves few enough groups, with some documents in each."""
    most = np.clip(len(dates) // 10, 4, _MOST_PERIODS)
    has_times = (dates != dates.astype("datetime64[D]")).any()
    for unit in list(_UNITS)[0 if has_times else 1 :]:
        shift = _TO_THURSDAY * (unit == "W")
        periods = (dates + shift).astype(f"datetime64[{unit}]")
        if len(np.unique(periods)) <= most and np.ptp(periods).astype(int) < 3 * _MOST_PERIODS:
            break
    return _UNITS[unit], [
        Group(_period_name(period, unit), rows[periods == period], float(period.astype(int)))
        for period in np.unique(periods)
    ]


def _period_name(period: np.datetime64, unit: str) -> str:
    if unit == "h":
        return f"{period}:00".replace("T", " ")
    return str(period - _TO_THURSDAY if unit == "W" else period)


def _by_label(labels: Sequence[Any], known: np.ndarray) -> list[Group]:
    names, members = membership(labels, known)
    rows = np.split(members.indices, members.indptr[1:-1])
    groups = [Group(name, own) for name, own in zip(names, rows, strict=False)]
    others = []
    if len(groups) > _MOST_GROUPS:
        groups, rare = groups[: _MOST_GROUPS - 1], groups[_MOST_GROUPS - 1 :]
        others = [Group(f"({len(rare):,} others)", np.concatenate([group.rows for group in rare]))]
    return sorted(groups, key=lambda group: group.name.casefold()) + others


def _by_range(numbers: np.ndarray, rows: np.ndarray) -> list[Group]:
    """Each number apart if there are few, and otherwise ranges of about equally many documents."""
    starts = np.unique(numbers)
    if len(starts) > _MOST_GROUPS:
        starts = np.unique(np.quantile(numbers, np.arange(_RANGES) / _RANGES, method="lower"))
    groups = []
    for start, stop in pairwise([*starts, np.inf]):
        inside = (start <= numbers) & (numbers < stop)
        ends = dict.fromkeys(f"{end:.10g}" for end in (start, numbers[inside].max()))
        groups.append(Group(" to ".join(ends), rows[inside]))
    return groups


def _tips(groups: list[Group], means: np.ndarray) -> list[str]:
    return [
        f"{group.name}: {percent(mean)} (n = {len(group.rows):,})"
        for group, mean in zip(groups, means, strict=True)
    ]


def _bars(groups: list[Group], axis: Axis, *shares: np.ndarray) -> Any:
    places = axis.place(shares).T.tolist()
    return list(zip(groups, shares[0], _tips(groups, shares[0]), places, strict=True))


def _trend(groups: list[Group], axis: Axis, *shares: np.ndarray) -> Any:
    (means, lows, highs), places = shares, [group.place for group in groups]
    time = Axis(places[0], places[-1], [(0, groups[0].name), (100, groups[-1].name)])
    chart = Chart("Share over time", time, axis).band(places, lows, highs).line(places, means)
    return chart.scatter(places, means, _tips(groups, means))
