"""The views of topics by group, over time, and in the rows of the last update."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from guided_topics.report.analysis import Analysis
from guided_topics.report.charts import Axis, Chart
from guided_topics.report.findings import quoted_series, trends_in_words
from guided_topics.report.groups import Group, Grouping, Tally, by_period, tally
from guided_topics.report.page import View, percent
from guided_topics.report.statistics.effects import decimal
from guided_topics.report.statistics.regression import Estimates

_MOST_SHOWN, _GROUPS_ABREAST, _MOST_LINES = 30, 6, 6
_LEAST_DRAWN = 10


class _Cell(NamedTuple):
    size: int
    share: float
    low: float
    high: float
    shade: float
    """From -1 to 1, and 0 unless the group clearly differs from the rest."""
    effect: str


def group_views(analysis: Analysis, columns: Sequence[int]) -> list[View]:
    """A view for each grouping, of the topics in these columns of the results."""
    return [
        replace(_view(analysis, at, columns), name=f"groups_{at + 1}" if at else "groups")
        for at in range(len(analysis.groupings))
    ]


def effect_rows(analysis: Analysis) -> tuple[list[str], Iterator[list[str]]]:
    """The table of effects. A cell is empty where the data cannot tell."""

    def rows() -> Iterator[list[str]]:
        for column, topic in enumerate(analysis.topics):
            for grouping, estimates in zip(analysis.groupings, analysis.effects, strict=True):
                cells = (map(decimal, each[:, column].tolist()) for each in estimates[:3])
                for group, *figures in zip(grouping.groups[1:], *cells, strict=True):
                    yield [str(topic.id), grouping.column, group.name, *figures]

    return ["topic", "by", "group", "effect", "low", "high"], rows()


def change_view(analysis: Analysis) -> View | None:
    if not (change := analysis.change):
        return None
    shares = tally(change.grouping.groups, analysis.results.members).shares.T.tolist()
    effects, are_clear = change.estimates.effects[1], analysis.are_clear(change.estimates)[1]
    rows = [
        (_head(analysis, at), *shares[at], _interval(change.estimates, 1, at), are_clear[at])
        for at in np.argsort(-effects, kind="stable").tolist()
    ]
    return View.of(
        "change", "New rows", rows=rows, sizes=change.grouping.sizes.tolist(),
        adjusted_for=change.adjusted_for and quoted_series(change.adjusted_for),
    )  # fmt: skip


def _view(analysis: Analysis, number: int, columns: Sequence[int]) -> View:
    grouping = analysis.groupings[number]
    others = [each.column for each in analysis.groupings if each is not grouping]
    outcomes = analysis.outcomes
    grouped = outcomes.indicators(grouping).sum(axis=1)
    inside = int(outcomes.copies[grouped > 0].sum())
    content: dict[str, Any] = {
        "grouping": grouping, "has_mentions": analysis.results.mentions is not None,
        "left_out": analysis.total - inside, "overlaps": grouped.max() > 1,
    }  # fmt: skip
    title = f"By {grouping.column}"
    if grouping.period and len(grouping.without_thin_groups().groups) > 2:
        return View.of("trends", title, **content, **_trends(analysis, grouping, columns))
    shown = grouping.largest(_MOST_SHOWN)
    confounded = analysis.comparisons[grouping.column].confounded_with
    cells = _cells(analysis, number, shown, columns)
    groups = [grouping.groups[at] for at in shown]
    if len(columns) == 1 and groups:
        axis = Axis.of_shares([0, *(cell.share for cell in cells[0]), *_sure_highs(cells[0])])
        content |= {"axis": axis, "bars": list(zip(groups, cells[0], strict=True))}
    else:
        overall = outcomes.sums[grouped > 0].sum(axis=0) / max(inside, 1)
        rows = [
            (_head(analysis, at), overall[at], own) for at, own in zip(columns, cells, strict=True)
        ]
        parts = np.array_split(np.arange(len(shown)), -(-len(shown) // _GROUPS_ABREAST) or 1)
        content |= {"groups": groups, "rows": rows, "parts": [p.tolist() for p in parts if len(p)]}
    return View.of(
        "bars" if "bars" in content else "groups", title, **content,
        is_adjusted=others and not np.isnan(analysis.effects[number].effects).all(),
        confounded_with=confounded and quoted_series(confounded),
        unshown=len(grouping.groups) - len(shown),
        adjusted_for=others and len(groups) > 1 and quoted_series(others),
    )  # fmt: skip


def _head(analysis: Analysis, column: int) -> tuple[Any, str]:
    return analysis.topics[column], analysis.associations.colours[column]


def _cells(
    analysis: Analysis, number: int, shown: Sequence[int], columns: Sequence[int]
) -> list[list[_Cell]]:
    """Topics × the groups that are shown."""
    grouping, effects = analysis.groupings[number], analysis.effects[number]
    figures = np.array(tally(grouping.groups, analysis.results.members))
    against_rest = analysis.comparisons[grouping.column].estimates
    clear = np.where(analysis.are_clear(against_rest), against_rest.effects, 0)
    shades = np.sign(clear) * np.sqrt(np.abs(clear) / (np.abs(clear).max(initial=0) or 1))

    def cell(group: int, column: int) -> _Cell:
        count, share, low, high = figures[:, group, column].tolist()
        effect = _interval(effects, group - 1, column) if group else ""
        return _Cell(int(count), share, low, high, float(shades[group, column]), effect)

    return [[cell(group, column) for group in shown] for column in columns]


def _sure_highs(cells: Sequence[_Cell]) -> Iterator[float]:
    """The upper ends that may set a scale. A tiny group's would squeeze every other bar."""
    return (cell.high for cell in cells if cell.high - cell.low < 0.3)


def _interval(estimates: Estimates, row: int, column: int) -> str:
    """An effect with its interval, in percentage points."""
    effect, low, high = (100 * each.item(row, column) for each in estimates[:3])
    if math.isnan(effect):
        return "–"
    interval = "" if math.isnan(low) else f" ({low:z.1f}\xa0to\xa0{high:z.1f})"
    return f"{effect:+z.1f}{interval}".replace("-", "−")


def _trends(analysis: Analysis, periods: Grouping, columns: Sequence[int]) -> dict[str, Any]:
    """A chart for each topic, within the groups of each other column if there are such."""
    trend = analysis.trends[periods.column]
    verdicts = trends_in_words(analysis, trend)
    others = [each for each in analysis.groupings if not each.period and len(each.groups) > 1]
    splits = [(other, *_lines_within(analysis, periods, other)) for other in others]
    # The column whose groups change most over time is the likeliest to feign a trend.
    splits.sort(key=lambda split: -_change_of_mix(analysis, periods, split[0]))
    drawable: list[Any] = [
        split for split in splits if any(len(line) > 1 for line in split[2].values())
    ]
    sets = []
    for other, period, lines in drawable or [(None, periods.period, {"": trend.grouping.groups})]:
        tallies = [tally(line, analysis.results.members) for line in lines.values()]
        charts = [(_head(analysis, at), verdicts[at], _chart(lines, tallies, at)) for at in columns]
        sets.append({"within": other, "period": period, "lines": list(lines), "charts": charts})
    drawn = {group.time for group in trend.grouping.groups}
    return {
        "sets": sets, "thin": [group for group in periods.groups if group.time not in drawn],
        "adjusted_for": trend.adjusted_for and quoted_series(trend.adjusted_for),
        "least": _LEAST_DRAWN,
    }  # fmt: skip


def _lines_within(
    analysis: Analysis, periods: Grouping, other: Grouping
) -> tuple[str | None, dict[str, list[Group]]]:
    """The period, and for each of the largest groups its texts in each period that has enough."""
    groups = [other.groups[at] for at in other.largest(_MOST_LINES)]
    period, times = periods.period, periods.without_thin_groups().groups
    rows = np.concatenate([each.rows for each in times])
    if periods.column in analysis.dates:
        period, times = by_period(analysis.dates[periods.column][rows], rows, len(groups))
    lines = {}
    for group in groups:
        is_in = np.zeros(len(analysis.documents), bool)
        is_in[group.rows] = True
        line = [each._replace(rows=each.rows[is_in[each.rows]]) for each in times]
        if line := [each for each in line if len(each.rows) >= _LEAST_DRAWN]:
            lines[group.name] = Grouping("", period, line).without_thin_groups().groups
    return period, lines


def _change_of_mix(analysis: Analysis, periods: Grouping, other: Grouping) -> float:
    """Cramér's V between the periods and the groups, squared."""
    indicators, copies = analysis.outcomes.indicators, analysis.outcomes.copies[:, None]
    table = (indicators(periods).T @ indicators(other).multiply(copies)).toarray() + 1e-9
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(((table - expected) ** 2 / expected).sum() / table.sum() / (min(table.shape) - 1))


def _chart(lines: dict[str, list[Group]], tallies: Sequence[Tally], column: int) -> Chart:
    """A line breaks off where a period is missing, so that it never suggests unseen texts."""
    every = sorted((group.time, group.name) for line in lines.values() for group in line)
    (start, first), (stop, last) = every[0], every[-1]
    has_bands = len(lines) <= 2
    tops = [(own.highs if has_bands else own.shares)[:, column].max() for own in tallies]
    time = Axis(start, stop, [(0, first), (100, last)])
    chart = Chart("Share over time", time, Axis.of_shares([0, *tops], most=3))
    for number, ((name, groups), own) in enumerate(zip(lines.items(), tallies, strict=True)):
        counts, shares, lows, highs = (figures[:, column] for figures in own)
        times, style = (
            np.array([group.time for group in groups]),
            f"series-{number}" if name else "",
        )
        for run in np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > 1) + 1):
            chart.line(times[run], shares[run], f"line {style}")
            if has_bands:
                chart.band(times[run], lows[run], highs[run], style)
        tips = (
            f"{name} {group.name}: {count:,} of {len(group.rows):,} ({percent(share)})".lstrip()
            for group, count, share in zip(groups, counts.tolist(), shares.tolist(), strict=True)
        )
        chart.scatter(times, shares, tips, style)
    return chart
