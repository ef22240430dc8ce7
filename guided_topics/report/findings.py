"""The few plain sentences that open a report. Each difference in them is statistically clear."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from guided_topics.core.messages import counted

from .analysis import Analysis
from .groups import Group, tally
from .page import percent
from .results import TopicSummary
from .statistics.effects import Comparison
from .statistics.ratings import Rating, TopicRatings, spell_rating
from .statistics.regression import Estimates

Words = list[str | TopicSummary]
"""Text, with topics in it that a page can link to."""

_MOST_TOPICS, _MOST_DIFFERENCES, _MOST_PEAKS = 3, 4, 2
# Plain shares are given only if the adjusted difference is within this part of theirs.
_AGREEMENT = 0.25


class Finding(NamedTuple):
    heading: str
    sentences: list[Words]
    caveat: str = ""

    def __str__(self) -> str:
        words = _joined([*self.sentences, [self.caveat]], " ")
        return "".join(
            each if isinstance(each, str) else f"“{each.name}”" for each in words
        ).strip()


def findings_of(analysis: Analysis) -> list[Finding]:
    found = [_largest(analysis)]
    if analysis.change:
        found.append(_new_rows(analysis, analysis.change))
    if analysis.rating and analysis.ratings:
        found.append(_ratings(analysis, analysis.rating, analysis.ratings))
    for column, comparison in analysis.comparisons.items():
        if column in analysis.trends:
            found.append(_over_time(analysis, analysis.trends[column], comparison))
        elif len(comparison.grouping.groups) > 1:
            found.append(_between_groups(analysis, comparison))
    return found


def points(difference: float) -> str:
    """The size of a difference between shares, in percentage points."""
    size = 100 * abs(difference)
    return f"{size:.0f} points" if size >= 9.95 else f"{size:.1f} points"


def trends_in_words(analysis: Analysis, trend: Comparison) -> list[str]:
    """For each topic, how it clearly changed, such as "rose by 4.0 points", or else nothing."""
    effects, are_clear = trend.estimates.effects[0], analysis.are_clear(trend.estimates)[0]
    words = [""] * len(effects)
    exceptions = analysis.outcomes.exceptions(trend, analysis.groupings) if are_clear.any() else []
    for at in np.flatnonzero(are_clear).tolist():
        words[at] = "rose" if effects[at] > 0 else "fell"
        if exceptions[at]:
            words[at] += f" (but not in {quoted_series(exceptions[at][:_MOST_TOPICS])})"
        else:
            words[at] += f" by {points(effects[at])}"
    return words


def quoted_series(columns: Sequence[str]) -> str:
    return "".join(map(str, _series([f"“{column}”"] for column in columns)))


def _largest(analysis: Analysis) -> Finding:
    sizes, total = analysis.sizes, analysis.total
    topics: list[Words] = [
        [analysis.topics[at], f" ({sizes[at]:,}, or {percent(sizes[at] / total)})"]
        for at in analysis.by_size[:_MOST_TOPICS]
    ]
    start = f"Among the {counted(total, analysis.noun)}, the commonest "
    start += "topics are " if len(topics) > 1 else "topic is "
    return Finding("Largest topics", [[start, *_series(topics), "."]])


def _new_rows(analysis: Analysis, change: Comparison) -> Finding:
    earlier, new = change.grouping.sizes.tolist()
    sentences: list[Words] = [
        [f"The last update added {counted(new, analysis.noun)} to the earlier {earlier:,}."]
    ]
    for way, columns in _clear_topics(analysis, change.estimates, 1, "More", "Less"):
        topics: list[Words] = [
            [analysis.topics[at], _evidence(analysis, change, 1, at)] for at in columns
        ]
        sentences.append([f"{way} common in the new ones: ", *_series(topics), "."])
    if len(sentences) == 1:
        sentences.append(["They show no clear difference."])
    return Finding("New rows", sentences, _adjustment(change))


def _ratings(analysis: Analysis, rating: Rating, ratings: TopicRatings) -> Finding:
    if not ratings.counts.any():
        return Finding("Ratings", [["No text with a topic has a rating."]])
    estimates = Estimates(*(figures.T for figures in ratings.estimates))
    sentences: list[Words] = [
        [f"The mean of {rating.description} is {spell_rating(ratings.overall)}."]
    ]
    for way, columns in reversed(_clear_topics(analysis, estimates, 0, "Higher", "Lower")):
        topics: list[Words] = [
            [analysis.topics[at], f" ({spell_rating(estimates.effects[0, at], '+')})"]
            for at in columns
        ]
        sentences.append([f"{way} ratings go with ", *_series(topics), "."])
    if len(sentences) == 1:
        return Finding("Ratings", [*sentences, ["No topic clearly differs from it."]])
    return Finding("Ratings", sentences, "In brackets is each topic's effect, beside the others.")


def _over_time(analysis: Analysis, trend: Comparison, by_period: Comparison) -> Finding:
    periods, changes = trend.grouping.groups, trends_in_words(analysis, trend)
    span = f"From {periods[0].name} to {periods[-1].name}, "
    sentences: list[Words] = []
    for _, columns in _clear_topics(analysis, trend.estimates, 0, "rose", "fell"):
        topics: list[Words] = [[analysis.topics[at], f" {changes[at]}"] for at in columns]
        sentences.append([span, *_series(topics), "."])
    if not sentences:
        sentences.append([span, "there is no clear trend."])
    # A topic that rises steadily is also highest at the end, which is no news.
    are_peaks = analysis.are_clear(by_period.estimates) & (by_period.estimates.effects > 0)
    are_peaks &= ~analysis.are_clear(trend.estimates)
    for group, at in _largest_cells(by_period, are_peaks)[:_MOST_PEAKS]:
        period, evidence = (
            by_period.grouping.groups[group],
            _evidence(analysis, by_period, group, at),
        )
        sentences.append([analysis.topics[at], f" stood out in {period.name}{evidence}."])
    caveat = _adjustment(trend) or "This does not allow for any change in who wrote."
    return Finding(f"By {trend.grouping.column}", sentences, caveat)


def _between_groups(analysis: Analysis, comparison: Comparison) -> Finding:
    groups, effects = comparison.grouping.groups, comparison.estimates.effects
    are_clear = analysis.are_clear(comparison.estimates)
    if len(groups) == 2:
        are_clear &= effects > 0
    sides: dict[tuple[int, str], list[Words]] = {}
    for group, at in _largest_cells(comparison, are_clear)[:_MOST_DIFFERENCES]:
        side = sides.setdefault((group, "More" if effects[group, at] > 0 else "Less"), [])
        side.append([analysis.topics[at], _evidence(analysis, comparison, group, at)])
    sentences: list[Words] = []
    for (group, way), topics in sides.items():
        rest = _called(comparison, groups[1 - group]) if len(groups) == 2 else "the rest"
        start = f"{way} common in {_called(comparison, groups[group])} than in {rest}: "
        sentences.append([start, *_series(topics), "."])
    sentences = sentences or [["There is no clear difference between the groups."]]
    return Finding(f"By {comparison.grouping.column}", sentences, _adjustment(comparison))


def _called(comparison: Comparison, group: Group) -> str:
    """A group that is only a number means nothing without its column."""
    is_number = not any(map(str.isalpha, group.name.replace(" to ", "")))
    return f"“{comparison.grouping.column} {group.name}”" if is_number else f"“{group.name}”"


def _evidence(analysis: Analysis, comparison: Comparison, group: int, column: int) -> str:
    groups, effect = comparison.grouping.groups, comparison.estimates.effects[group, column]
    is_other = np.zeros(len(analysis.documents), bool)
    is_other[np.concatenate([each.rows for each in groups])] = True
    is_other[groups[group].rows] = False
    if len(rest := np.flatnonzero(is_other)):
        sides = tally([groups[group], Group("", rest)], analysis.results.members[:, [column]])
        own, other = sides.shares[:, 0].tolist()
        if abs(own - other - effect) <= _AGREEMENT * abs(effect):
            return f" ({percent(own)} against {percent(other)})"
    return f" (by {points(effect)})"


def _adjustment(comparison: Comparison) -> str:
    sentences = []
    if columns := comparison.adjusted_for:
        sentences.append(f"This allows for {quoted_series(columns)}.")
    if columns := comparison.confounded_with:
        sentences.append(f"It cannot be told apart from an effect of {quoted_series(columns)}.")
    return " ".join(sentences)


def _clear_topics(
    analysis: Analysis, estimates: Estimates, row: int, up: str, down: str
) -> list[tuple[str, list[int]]]:
    """The topics with the largest clear effects each way, under the word for that way."""
    effects, are_clear = estimates.effects[row], analysis.are_clear(estimates)[row]
    ways = [(up, _strongest(effects, are_clear)), (down, _strongest(-effects, are_clear))]
    return [(way, columns[:_MOST_TOPICS]) for way, columns in ways if columns]


def _strongest(effects: np.ndarray, are_clear: np.ndarray) -> list[int]:
    """The topics whose effects are clear and positive, the largest effect first."""
    chosen = np.flatnonzero(are_clear & (effects > 0))
    return chosen[np.argsort(-effects[chosen], kind="stable")].tolist()


def _largest_cells(comparison: Comparison, chosen: np.ndarray) -> list[tuple[int, int]]:
    """A group for each topic that has a chosen one. Surer and larger differences come first."""
    estimates = comparison.estimates
    least = np.where(chosen, np.minimum(abs(estimates.lows), abs(estimates.highs)), -1)
    groups = least.argmax(axis=0).tolist()
    return [(groups[at], at) for at in _strongest(least.max(axis=0), least.max(axis=0) > 0)]


def _series(items: Iterable[Words]) -> Words:
    """As in "a, b and c"."""
    *firsts, last = items
    return [*_joined(firsts, ", "), " and ", *last] if firsts else last


def _joined(items: Sequence[Words], between: str) -> Words:
    return [part for item in items for part in [between, *item]][1:]
