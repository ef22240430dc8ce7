"""Everything that the report, the tables and the workbench say about one state of a fit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.text.preparation import Preparation

from .associations import Associations, associations_of
from .groups import Group, Grouping, as_dates
from .quotes import Quoter
from .results import Results, TopicSummary
from .statistics.effects import Comparison, Outcomes, others_than
from .statistics.ratings import Rating, TopicRatings, topic_ratings
from .statistics.regression import Estimates, holm_threshold

_SHORT_TEXT = 400


@dataclass(frozen=True, eq=False)
class Analysis:
    """Topics go by their columns in the results. Each figure is computed when it is first used."""

    documents: Documents
    topics: Sequence[TopicSummary]
    results: Results
    preparation: Preparation
    quotes: str = "masked"
    struck: Collection[int] = ()
    """The rows whose texts are never quoted."""
    rating: Rating | None = None
    is_new: np.ndarray | None = None
    """Whether the last update added each row."""

    @property
    def clusters(self) -> np.ndarray | None:
        """The same number for the questions or passages of one row, if rows have several."""
        return self.documents.once(_clusters_of)

    @property
    def sizes(self) -> list[int]:
        """Each topic's headline count: the texts that mention it, or else those that it leads."""
        return self.results.sizes

    @cached_property
    def total(self) -> int:
        """What every percentage is of: the texts, without the non-answers."""
        return int(self.results.answered.sum())

    @cached_property
    def by_size(self) -> list[int]:
        return sorted(range(len(self.topics)), key=lambda column: -self.sizes[column])

    @cached_property
    def noun(self) -> str:
        """What to call a text. Short ones whose mentions are counted are answers."""
        is_short = np.median(self.documents.lengths) < _SHORT_TEXT
        return "answer" if is_short and self.results.mentions is not None else "document"

    @cached_property
    def associations(self) -> Associations:
        return associations_of(self.documents, self.results)

    @cached_property
    def quoter(self) -> Quoter:
        return Quoter(self.documents, self.preparation, self.quotes, self.struck, self.rating)

    @cached_property
    def shown_topics(self) -> list[TopicSummary]:
        """The topics, without those of their top words that a quote would mask."""
        return [
            topic._replace(words=[pair for pair in topic.words if self.quoter.shows(pair[0])])
            for topic in self.topics
        ]

    @cached_property
    def outcomes(self) -> Outcomes:
        return self._outcomes_by(self.groupings)

    def _outcomes_by(self, groupings: Sequence[Grouping]) -> Outcomes:
        return Outcomes.of(self.results.members, self.results.answered, self.clusters, groupings)

    @property
    def dates(self) -> dict[str, np.ndarray]:
        """Each column of dates that the texts are grouped by, as an array."""
        return self.documents.once(_dates_of)

    @cached_property
    def groupings(self) -> list[Grouping]:
        if not self.results.unanswered:
            return self.whole_groupings
        return self.documents.once(_groupings_of, self.results.answered.tobytes())

    @property
    def whole_groupings(self) -> list[Grouping]:
        """The groupings with the non-answers in them."""
        return self.documents.once(_whole_groupings_of)

    @cached_property
    def effects(self) -> list[Estimates]:
        """For each grouping, its groups against the first, adjusted for the other groupings."""
        return [
            self.outcomes.against_first(grouping, others_than(grouping, self.groupings))
            for grouping in self.groupings
        ]

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """For each grouping, its groups against the rest, adjusted likewise."""
        return {
            each.column: self.outcomes.against_rest(each, others_than(each, self.groupings))
            for each in self.groupings
        }

    @cached_property
    def trends(self) -> dict[str, Comparison]:
        return {
            each.column: self.outcomes.trend(each, self.groupings)
            for each in self.groupings
            if each.period and len(each.without_thin_groups().groups) > 1
        }

    @cached_property
    def change(self) -> Comparison | None:
        """The rows before the last update, and the rows that it added."""
        if self.is_new is None:
            return None
        answered = self.results.answered
        sides = {"Earlier": answered & ~self.is_new, "New": answered & self.is_new}
        rows = Grouping(
            "", None, [Group(name, np.flatnonzero(is_in)) for name, is_in in sides.items()]
        )
        if not rows.sizes.all():
            return None
        # New rows are mostly later ones, so adjusting for time would remove what is looked for.
        others = [each for each in self.groupings if not each.period]
        return self._outcomes_by([rows, *others]).against_rest(rows, others)

    @cached_property
    def ratings(self) -> TopicRatings | None:
        if self.rating is None:
            return None
        results = self.results
        return topic_ratings(self.rating.values, results.members, results.answered, self.clusters)

    @cached_property
    def p_values(self) -> np.ndarray:
        """Those of every comparison from which a finding could come."""
        tests = [trend.estimates.p_values for trend in self.trends.values()]
        for each in filter(None, [*self.comparisons.values(), self.change]):
            # Two groups make one comparison, whichever way it is put.
            first = 1 if len(each.grouping.groups) == 2 else 0
            tests.append(each.estimates.p_values[first:])
        if self.ratings:
            tests.append(self.ratings.estimates.p_values)
        every = np.concatenate([np.empty(0), *(own.ravel() for own in tests)])
        return every[~np.isnan(every)]

    def are_clear(self, estimates: Estimates) -> np.ndarray:
        """Which estimates survive one correction for all the comparisons in the report."""
        return estimates.p_values < self._threshold

    @cached_property
    def _threshold(self) -> float:
        return holm_threshold(self.p_values)


def _clusters_of(documents: Documents) -> np.ndarray | None:
    numbers: dict[str, int] = {}
    clusters = [numbers.setdefault(row, len(numbers)) for row in documents.row_ids]
    return np.array(clusters) if len(numbers) < len(clusters) else None


def _dates_of(documents: Documents) -> dict[str, np.ndarray]:
    return {
        name: as_dates(values)
        for name, values in documents.groupings.items()
        if isinstance(next((each for each in values if each is not None), None), datetime)
    }


def _groupings_of(documents: Documents, counted: bytes) -> list[Grouping]:
    """The marks of the rows that are `counted` come as bytes, which compare as a whole."""
    marks = np.frombuffer(counted, bool)
    return [Grouping.of(name, values, marks) for name, values in documents.groupings.items()]


def _whole_groupings_of(documents: Documents) -> list[Grouping]:
    return _groupings_of(documents, np.ones(len(documents), bool).tobytes())
