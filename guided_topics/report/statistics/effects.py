"""How much each group changes the share of texts with a topic, other columns being equal.

Each topic has a linear probability model, with an indicator for every group of every column. An
empty cell is a group of its own, so that one sparse column does not cost the others their rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from guided_topics.report.arrays import pooled_sums, pools_of
from guided_topics.report.groups import Group, Grouping

from .regression import Estimates, estimate

_SMALL_GROUP, _LARGE_GROUP, _MOST_EXCEPTIONS = 10, 100, 6


class Comparison(NamedTuple):
    grouping: Grouping
    estimates: Estimates
    adjusted_for: list[str]
    confounded_with: list[str]
    """The columns that go so closely with this one that no adjustment can separate them."""


@dataclass(frozen=True)
class Outcomes:
    """What is compared between groups. Texts that are in all the same groups form one pool."""

    sums: np.ndarray
    """Pools × topics: how many of the texts have each topic."""
    copies: np.ndarray
    """How many texts each pool has."""
    places: np.ndarray
    """For one text of each pool, that pool's number. The other texts have -1."""
    counted: np.ndarray
    """The pools that take part."""
    clusters: np.ndarray | None
    """The same number for texts that came from one row, and so from one person."""

    @classmethod
    def of(
        cls,
        members: np.ndarray,
        counted: np.ndarray,
        clusters: np.ndarray | None,
        groupings: Sequence[Grouping],
    ) -> Self:
        """`members` is texts × topics. Only the groups of these `groupings` can be compared."""
        if clusters is None:
            prints, random = counted.astype(np.int64), np.random.default_rng(0)
            for group in (group for grouping in groupings for group in grouping.groups):
                prints[group.rows] ^= random.integers(2**62)
            examples, pools = pools_of(prints)
            sums = pooled_sums(pools, members)
        else:
            # Each text is a pool of its own, and booleans take an eighth of the memory of counts.
            examples = pools = np.arange(len(members))
            sums = members
        places = np.full(len(members), -1)
        places[examples] = np.arange(len(examples))
        return cls(sums, np.bincount(pools), places, counted[examples], clusters)

    def against_first(self, grouping: Grouping, others: Sequence[Grouping]) -> Estimates:
        """The effect of each group but the first, which is the reference."""
        identity, sizes = np.eye(len(grouping.groups)), self._sizes(grouping.groups)
        contrasts, smaller = identity[1:] - identity[:1], np.minimum(sizes[1:], sizes[:1])
        return self.estimate(self.indicators(grouping), contrasts, smaller, others)

    def against_rest(self, grouping: Grouping, others: Sequence[Grouping]) -> Comparison:
        """The effect of each group against the column's other texts, which needs no reference."""
        terms, sizes = self.indicators(grouping), self._sizes(grouping.groups)
        contrasts, smaller = rest_contrasts(sizes)

        def with_others(others: Sequence[Grouping]) -> Estimates:
            return self.estimate(terms, contrasts, smaller, others)

        def is_separated(estimates: Estimates) -> bool:
            return not np.isnan(estimates.effects[smaller >= _SMALL_GROUP]).any()

        estimates, confounded = with_others(others), []
        # A difference between periods is never reported without its adjustment.
        if not is_separated(estimates) and not grouping.period:
            confounded = [each.column for each in others if not is_separated(with_others([each]))]
            others = [each for each in others if each.column not in confounded]
            estimates = with_others(others)
        return Comparison(grouping, estimates, [each.column for each in others], confounded)

    def trend(self, periods: Grouping, others: Sequence[Grouping]) -> Comparison:
        """The change from the first period to the last, along a straight line."""
        periods, others = periods.without_thin_groups(), [o for o in others if not o.period]
        times = np.array([group.time for group in periods.groups], float)
        times = (times - times[0]) / (np.ptp(times) or 1)
        # The second term is the level of the texts that have a period.
        terms = self.indicators(periods) @ csr_array(np.c_[times, np.ones(len(times))])
        sizes = self._sizes(periods.groups)
        estimates = self.estimate(terms, np.array([[1.0, 0]]), [sizes.sum() - sizes.max()], others)
        return Comparison(periods, estimates, [each.column for each in others], [])

    def exceptions(self, trend: Comparison, others: Sequence[Grouping]) -> list[list[str]]:
        """For each topic, the large groups whose own change is surely under half of the trend.

        A trend is an average over groups, and may be that of only one.
        """
        effects = trend.estimates.effects[0]
        names: list[list[str]] = [[] for _ in effects]
        for other in (each for each in others if not each.period):
            for group in (other.groups[at] for at in other.largest(_MOST_EXCEPTIONS)):
                if len(group.rows) < _LARGE_GROUP:
                    continue
                counted = np.isin(np.arange(len(self.counted)), self._pools_in(group))
                own = replace(self, counted=counted).trend(trend.grouping, others).estimates
                is_lesser = np.where(
                    effects > 0, own.highs[0] < effects / 2, own.lows[0] > effects / 2
                )
                for topic in np.flatnonzero(is_lesser):
                    names[topic].append(group.name)
        return names

    def estimate(
        self,
        terms: csr_array,
        contrasts: np.ndarray,
        sizes: Sequence[int] | np.ndarray,
        others: Sequence[Grouping] = (),
    ) -> Estimates:
        """Contrasts among `terms`, in a model that also has the groups of the `others`."""
        blocks = [terms, *map(self.indicators, others)]
        blanks = [np.diff(block.indptr) == 0 for block in blocks]
        constants = csr_array(np.column_stack([np.ones(len(self.counted)), *blanks]))
        rows = np.flatnonzero(self.counted)
        design = csr_array(hstack([*blocks, constants], "csr"))[rows]
        contrasts = np.pad(contrasts, [(0, 0), (0, design.shape[1] - terms.shape[1])])
        sums, sizes = self.sums[rows], np.asarray(sizes)
        if self.clusters is None:
            return estimate(design, sums, contrasts, sizes, copies=self.copies[rows])
        return estimate(design, sums, contrasts, sizes, self.clusters[rows])

    def indicators(self, grouping: Grouping) -> csr_array:
        """Pools × groups."""
        pools = list(map(self._pools_in, grouping.groups))
        rows = np.concatenate([np.empty(0, int), *pools])
        columns = np.repeat(np.arange(len(pools)), np.fromiter(map(len, pools), int))
        return csr_array((np.ones(len(rows)), (rows, columns)), (len(self.counted), len(pools)))

    def _pools_in(self, group: Group) -> np.ndarray:
        places = self.places[group.rows]
        return places[places >= 0]

    def _sizes(self, groups: Sequence[Group]) -> np.ndarray:
        """How many independent texts each group has."""
        if self.clusters is None:
            return np.array([len(group.rows) for group in groups], int)
        return np.array([len(np.unique(self.clusters[group.rows])) for group in groups], int)


def rest_contrasts(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group less the mean of the others, and the size of the smaller of the two sides.

    Small groups stay out of that mean, since one that cannot be estimated would spoil it.
    """
    identity = np.eye(len(sizes))
    rests = (1 - identity) * np.where(sizes >= _SMALL_GROUP, sizes, 0)
    totals = rests.sum(axis=1)
    return identity - rests / np.maximum(totals, 1)[:, None], np.minimum(sizes, totals)


def others_than(grouping: Grouping, groupings: Sequence[Grouping]) -> list[Grouping]:
    return [other for other in groupings if other is not grouping]


def decimal(number: float) -> str:
    return "" if math.isnan(number) else f"{number:z.4f}"
