"""What answers leave as it is: the groups, their affinities, and the texts placed by hand."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gensim_drs.core.space import DocumentSpace
from gensim_drs.core.start.clustering import cluster_sums
from gensim_drs.core.start.settings import DEFAULT_START
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

from .groups import Groups

# No judgment moves more than this share of the texts.
_MOST_MOVED = 0.02
# The space is that of a fit with this many topics, so it stays as their number changes.
_SPACE_TOPICS = 64
# Groups are far smaller than topics, and shared words would join different requests in one.
_SPACE = replace(DEFAULT_START, word_share=0.06, neighbours=8)
# An affinity is the exponential of this many times the cosine less 1.
_SHARPNESS = 7.5
# The fit counts too: affinities across its topics are scaled, and those within them are raised.
_ACROSS_TOPICS, _WITHIN_TOPICS = 0.12, 0.02
# No topic is ruled out, however far away it is.
_LEAST_AFFINITY = 1e-5
# A person moves the texts that are wrong, which are often odd ones. So such a text has a smaller
# vote than a group whose topic is sure, and it reaches only the nearest groups, if they are pure.
_PLACED_VOTE, _PLACED_SHARPNESS, _PLACED_PURITY_POWER = 0.5, 40, 3
_NEIGHBOURS = 24
_ROWS_AT_ONCE = 4096


class Points(NamedTuple):
    """Where the texts lie. Rows have length 1, or are zero."""

    own: Floats
    """Smoothed a little, so that the texts of a group still differ."""
    smoothed: Floats

    @classmethod
    def of(cls, corpus: PackedCorpus, embeddings: Floats | None, encoder_trust: float) -> Self:
        space = DocumentSpace.of(corpus, embeddings, encoder_trust, _SPACE_TOPICS, None, _SPACE)
        return cls(
            unit_rows(space.points + 2 * space.graph.smooth(space.points, 1)), space.smoothed
        )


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
        placed: Floats,
        kept: Collection[int] = (),
    ) -> Self:
        """`firsts` has the first row of each row's text.

        `placed` says how surely a person put each text in its topic. Any above 0 will not move.
        """
        most = max(int(_MOST_MOVED * len(assignments)), 1)
        is_placed = placed[firsts] > 0
        has_point = np.asarray(points.smoothed.any(axis=1))[firsts]
        rows = np.unique(firsts[is_placed & (assignments >= 0)])
        with single_threaded_libraries():
            free = np.where(has_point & ~is_placed, assignments, -1)
            groups = Groups.of(*points, free, firsts, most)
            affinity = np.exp(_SHARPNESS * (groups.centres @ groups.centres.T - 1))
        topics = assignments[[own[0] for own in groups.members]]
        is_within = topics[:, None] == topics
        affinity = np.where(is_within, affinity + _WITHIN_TOPICS, affinity * _ACROSS_TOPICS)
        affinity += _LEAST_AFFINITY
        np.fill_diagonal(affinity, 0)
        votes = votes_of(groups, points.smoothed[rows], placed[rows], assignments[rows], num_topics)
        is_kept = np.isin(np.arange(num_topics), [*kept, *assignments[rows]])
        return cls(groups, assignments, topics, affinity, rows, votes, is_kept, most)

    @cached_property
    def neighbours(self) -> Longs:
        """The groups with which each has the most affinity."""
        return np.argsort(-self.affinity, axis=1, kind="stable")[:, :_NEIGHBOURS]


def votes_of(groups: Groups, points: Floats, weights: Floats, topics: Longs, count: int) -> Floats:
    """Sum the votes of texts that were placed in `topics`: (groups, `count` topics)."""
    votes = np.zeros((count, len(groups)), np.float32)
    for part in (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(points), _ROWS_AT_ONCE)):
        with single_threaded_libraries():
            affinity = np.exp(_PLACED_SHARPNESS * (points[part] @ groups.centres.T - 1))
        sums = cluster_sums(affinity, weights[part], topics[part])
        votes[: len(sums)] += sums
    return (_PLACED_VOTE * groups.purity**_PLACED_PURITY_POWER * votes).T
