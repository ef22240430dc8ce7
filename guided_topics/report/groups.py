"""How often each topic is mentioned by group, over time or along a number, with intervals."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from .charts import Axis, Chart
from .leanings import membership
from .page import View, percent
from .results import Results, TopicSummary

_MOST_GROUPS, _MOST_TABLED_GROUPS, _MOST_PERIODS = 32, 200, 36
_MOST_NUMBERS, _RANGES = 20, 8
_GROUPS_ABREAST = 9
_ENOUGH_DOCUMENTS = 30
_UNITS: dict[Literal["h", "D", "W", "M", "Y"], str] = {
    "h": "hour", "D": "day", "W": "week", "M": "month", "Y": "year",
}  # fmt: skip
# NumPy's weeks start on a Thursday, as 1970 did.
_TO_THURSDAY = np.timedelta64(3, "D")
_COLUMNS = ["by", "group", "group_size", "topic", "topic_name", "documents", "share", "low", "high"]


class Group(NamedTuple):
    name: str
    rows: np.ndarray
    place: float = 0
    """Along the axis of time."""


class Tally(NamedTuple):
    """Each is groups × topics."""

    counts: np.ndarray
    shares: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


def tally(groups: Sequence[Group], members: np.ndarray) -> Tally:
    """With Wilson's 95% intervals, which hold for small groups and rare topics too."""
    counts = np.array([members[group.rows].sum(axis=0) for group in groups], int)
    counts = counts.reshape(len(groups), members.shape[1])
    sizes, z = np.array([len(group.rows) for group in groups])[:, None], ndtri(0.975)
    centres = (counts + z**2 / 2) / (sizes + z**2)
    reaches = z * np.sqrt(counts * (sizes - counts) / sizes + z**2 / 4) / (sizes + z**2)
    return Tally(counts, counts / sizes, *np.clip([centres - reaches, centres + reaches], 0, 1))


def groups_of(
    values: Sequence[Any], counted: np.ndarray, most: int = _MOST_GROUPS
) -> tuple[str | None, list[Group]]:
    """The period, if these are dates, and the groups of the documents that are `counted`."""
    rows = np.flatnonzero(counted & [value is not None for value in values])
    present = [values[row] for row in rows.tolist()]
    if not present or isinstance(present[0], str):
        return None, _by_label(values, counted, most)
    if isinstance(present[0], datetime):
        return by_period(np.array(present, "datetime64[s]"), rows)
    return None, _by_range(np.array(present), rows)


def group_rows(
    groupings: Mapping[str, Sequence[Any]], topics: Sequence[TopicSummary], results: Results
) -> tuple[list[str], Iterator[list[str]]]:
    """The table of topics by group: a row for each topic in each group of each column."""

    def rows() -> Iterator[list[str]]:
        for column, values in groupings.items():
            _, groups = groups_of(values, results.answered, _MOST_TABLED_GROUPS)
            tables = (table.tolist() for table in tally(groups, results.members))
            for group, *figures in zip(groups, *tables, strict=True):
                start = [column, group.name, str(len(group.rows))]
                for topic, count, *shares in zip(topics, *figures, strict=True):
                    spelled = [f"{share:.4f}" for share in shares]
                    yield [*start, str(topic.id), topic.name, str(count), *spelled]

    return _COLUMNS, rows()


def groups_view(
    column: str,
    values: Sequence[Any],
    topics: Sequence[TopicSummary],
    colours: Sequence[str],
    results: Results,
) -> View:
    """Of any of the topics, in their order. `colours` has one for each column of `results`."""
    period, groups = groups_of(values, results.answered)
    columns = [results.topic_ids.index(topic.id) for topic in topics]
    members, thin = results.members[:, columns], _are_thin(groups)
    heads = [(topic, colours[at]) for topic, at in zip(topics, columns, strict=True)]
    grouped = sum(len(group.rows) for group in groups)
    content: dict[str, Any] = {"period": period, "trends": [], "bars": [], "tables": []}
    if period and np.count_nonzero(~thin) > 2:
        content["thin"] = [group for group, is_thin in zip(groups, thin, strict=True) if is_thin]
        groups = [group for group, is_thin in zip(groups, thin, strict=True) if not is_thin]
        figures = np.array(tally(groups, members)).transpose(2, 0, 1)
        content["trends"] = [(h, _trend(groups, *f)) for h, f in zip(heads, figures, strict=True)]
    elif len(topics) == 1 and groups:
        content["bars"] = [(heads[0], _bars(groups, *np.array(tally(groups, members))[..., 0]))]
    elif groups:
        content["tables"] = _tables(heads, groups, members)
    return View.of(
        "groups", f"By {column}", **content, has_mentions=results.mentions is not None,
        left_out=int(results.answered.sum()) - grouped,
    )  # fmt: skip


def by_period(dates: np.ndarray, rows: np.ndarray) -> tuple[str, list[Group]]:
    """The shortest period that leaves few enough groups, with some documents in each.

    The earliest and latest few dates have no say, or one mistyped year would decide.
    """
    most = np.clip(len(dates) // _ENOUGH_DOCUMENTS, 4, _MOST_PERIODS)
    has_times, stray = (dates != dates.astype("datetime64[D]")).any(), len(dates) // 50
    for unit in list(_UNITS)[0 if has_times else 1 :]:
        shift = _TO_THURSDAY * (unit == "W")
        periods = (dates + shift).astype(f"datetime64[{unit}]")
        usual = np.sort(periods)[stray : len(dates) - stray]
        if len(np.unique(usual)) <= most and np.ptp(usual).astype(int) < 3 * _MOST_PERIODS:
            break
    order = np.argsort(periods, kind="stable")
    distinct, starts = np.unique(periods[order], return_index=True)
    return _UNITS[unit], [
        Group(_period_name(period, unit), own, float(period.astype(int)))
        for period, own in zip(distinct, np.split(rows[order], starts[1:]), strict=True)
    ]


def _period_name(period: np.datetime64, unit: str) -> str:
    if unit == "h":
        return f"{period}:00".replace("T", " ")
    return str(period - _TO_THURSDAY if unit == "W" else period)


def _by_label(labels: Sequence[Any], counted: np.ndarray, most: int) -> list[Group]:
    names, members = membership(labels, counted)
    rows = np.split(members.indices, members.indptr[1:-1])
    groups = [Group(name, own) for name, own in zip(names, rows, strict=False)]
    others = []
    if len(groups) > most:
        groups, rare = groups[: most - 1], groups[most - 1 :]
        others = [Group(f"({len(rare):,} others)", np.concatenate([group.rows for group in rare]))]
    return sorted(groups, key=lambda group: group.name.casefold()) + others


def _by_range(numbers: np.ndarray, rows: np.ndarray) -> list[Group]:
    """Each number apart if there are few, and otherwise ranges of about equally many documents."""
    starts = np.unique(numbers)
    if len(starts) > _MOST_NUMBERS:
        starts = np.unique(np.quantile(numbers, np.arange(_RANGES) / _RANGES, method="lower"))
    groups = []
    for start, stop in pairwise([*starts, np.inf]):
        inside = (start <= numbers) & (numbers < stop)
        ends = dict.fromkeys(f"{end:.10g}" for end in (start, numbers[inside].max()))
        groups.append(Group(" to ".join(ends), rows[inside]))
    return groups


def _are_thin(groups: Sequence[Group]) -> np.ndarray:
    """Far smaller than the group that a typical document is in."""
    sizes = np.array([len(group.rows) for group in groups], int)
    typical = np.median(np.repeat(sizes, sizes)) if groups else 0
    return sizes < max(min(_ENOUGH_DOCUMENTS, typical / 3), typical / 30)


def _tables(heads: list[Any], groups: list[Group], members: np.ndarray) -> list[Any]:
    """Topics × groups, in as many tables as it takes for whole names to fit across a page."""
    counts, shares, lows, highs = tally(groups, members)
    overall = counts.sum(axis=0) / sum(len(group.rows) for group in groups)
    # The shade follows the end of the interval, so a small group earns one less easily.
    above, below = np.maximum(lows - overall, 0), np.maximum(overall - highs, 0)
    shades = np.where(above > 0, 1, -1) * np.sqrt((above + below) / ((above + below).max() or 1))
    cells = np.stack([counts, shares, lows, highs, shades], axis=2).transpose(1, 0, 2)
    parts = np.array_split(np.arange(len(groups)), -(-len(groups) // _GROUPS_ABREAST))
    return [
        (
            [groups[at] for at in part],
            list(zip(heads, overall.tolist(), cells[:, part].tolist(), strict=True)),
        )
        for part in parts
    ]


def _tips(groups: list[Group], counts: np.ndarray) -> list[str]:
    return [
        f"{group.name}: {count:,.0f} of {len(group.rows):,} ({percent(count / len(group.rows))})"
        for group, count in zip(groups, counts.tolist(), strict=True)
    ]


def _bars(groups: list[Group], counts: np.ndarray, *shares: np.ndarray) -> list[Any]:
    axis = Axis.of_shares([0, *shares[0], *shares[2][~_are_thin(groups)]])
    places = np.minimum(axis.place(shares), 100).T.tolist()
    return list(zip(groups, shares[0], _tips(groups, counts), places, strict=True))


def _trend(groups: list[Group], counts: np.ndarray, *figures: np.ndarray) -> Chart:
    (shares, lows, highs), places = figures, [group.place for group in groups]
    time = Axis(places[0], places[-1], [(0, groups[0].name), (100, groups[-1].name)])
    axis = Axis.of_shares([0, *highs], most=3)
    chart = Chart("Share over time", time, axis).band(places, lows, highs).line(places, shares)
    return chart.scatter(places, shares, _tips(groups, counts))
