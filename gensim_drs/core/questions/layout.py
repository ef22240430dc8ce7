"""What answers leave as it is: the groups, their affinities, and the texts placed by hand."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gensim_drs.core.space import DocumentSpace
from gensim_drs.core.start.clustering import cluster_sums
from guided_topics.core.threads import single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

from .groups import Groups

# No judgment moves more than this share of the texts.
_MOST_MOVED = 0.02
_SMOOTHING_STEPS = 7
# An affinity is the exponential of this many times the cosine less 1.
_SHARPNESS = 7.5
# The fit's opinion counts too: affinities across its topics are scaled, and those within are raised.
_ACROSS_TOPICS, _WITHIN_TOPICS = 0.12, 0.02
# No topic is ruled out, however far away it is.
_LEAST_AFFINITY = 1e-5
# The vote of a text that was placed by hand, where that of a group whose topic is sure is 1.
_PLACED_VOTE = 0.3
_NEIGHBOURS = 24


class Points(NamedTuple):
    """Where the texts lie. Rows have length 1, or are zero."""

    own: Floats
    """Smoothed a little, so that the texts of a group still differ."""
    smoothed: Floats

    @classmethod
    def of(cls, space: DocumentSpace) -> Self:
        once = space.graph.smooth(space.points, 1)
        return cls(unit_rows(space.points + 2 * once), space.graph.smooth(once, _SMOOTHING_STEPS))


@dataclass(frozen=True)
class Layout:
    groups: Groups
    assignments: Longs
    """Each text's topic before the answers, or -1."""
    topics: Longs
    """Each group's topic before the answers."""
    affinity: Floats
    placed: Longs
    """The rows of the distinct texts that were placed in a topic by hand."""
    placed_votes: Floats
    """Of those texts, for each group and topic."""
    is_kept: np.ndarray
    """Whether each topic must stay, and so cannot be joined to another."""
    most_moved: int

    @classmethod
    def of(
        cls,
        points: Points,
        assignments: Longs,
        num_topics: int,
        firsts: Longs,
        placed: Collection[int] = (),
        kept: Collection[int] = (),
    ) -> Self:
        """`firsts` has the first row of each row's text. The `placed` rows will never move."""
        most = max(int(_MOST_MOVED * len(assignments)), 1)
        is_placed = np.isin(firsts, firsts[list(placed)])
        has_point = points.smoothed.any(axis=1)[firsts]
        rows = np.unique(firsts[is_placed & (assignments >= 0)])
        with single_threaded_libraries():
            free = np.where(has_point & ~is_placed, assignments, -1)
            groups = Groups.of(*points, free, firsts, most)
            affinity = _affinity(groups.centres, groups.centres)
        topics = assignments[[own[0] for own in groups.members]]
        is_within = topics[:, None] == topics
        affinity = np.where(is_within, affinity + _WITHIN_TOPICS, affinity * _ACROSS_TOPICS)
        affinity += _LEAST_AFFINITY
        np.fill_diagonal(affinity, 0)
        votes = _PLACED_VOTE * votes_of(groups, points, rows, assignments, num_topics)
        is_kept = np.isin(np.arange(num_topics), [*kept, *assignments[rows]])
        return cls(groups, assignments, topics, affinity, rows, votes, is_kept, most)

    @cached_property
    def neighbours(self) -> Longs:
        """The groups with which each has the most affinity."""
        return np.argsort(-self.affinity, axis=1, kind="stable")[:, :_NEIGHBOURS]


def votes_of(groups: Groups, points: Points, rows: Longs, topics: Longs, num_topics: int) -> Floats:
    """Sum the affinities of these `rows` to each group, by the rows' `topics`."""
    votes = np.zeros((num_topics, len(groups)), np.float32)
    for part in np.array_split(rows, len(rows) // 4096 + 1) if len(rows) else ():
        with single_threaded_libraries():
            affinity = _affinity(points.smoothed[part], groups.centres)
        sums = cluster_sums(affinity, np.ones(len(part), np.float32), topics[part])
        votes[: len(sums)] += sums
    return votes.T


def _affinity(points: Floats, others: Floats) -> Floats:
    return np.exp(_SHARPNESS * (points @ others.T - 1))
