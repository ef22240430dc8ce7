"""What answers are about: the groups, their affinities, and the texts placed by hand."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from gensim_drs.core.space import DocumentSpace
from gensim_drs.core.start.clustering import cluster_sums
from gensim_drs.core.start.settings import DEFAULT_START
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

from .groups import Groups

# No judgment moves more than this share of the texts.
_MOST_MOVED = 0.02
# The space is that of a fit with this many topics, so it stays as their number changes.
_SPACE_TOPICS = 64
# Groups are far smaller than topics, and shared words would join different requests in one.
_SPACE = replace(DEFAULT_START, word_share=0.06, neighbours=8)
# The logarithm of an affinity is this many times a cosine's difference, if the groups are pure.
# Where they are not, distance says less about subjects, so their mean purity scales it.
_SHARPNESS, _SHARPNESS_PURITY_POWER = 13.5, 4
# Local scaling: a cosine is compared with those of both groups' nearest, since subjects lie closer
# in a crowded region. An affinity reaches its limit of 1 where it exceeds them by this much.
_SCALE_NEIGHBOURS, _FULL_LEAD = 8, 0.25
# The fit counts too: affinities across its topics are scaled, and those within them are raised.
_ACROSS_TOPICS, _WITHIN_TOPICS = 0.22, 0.02
# No topic is ruled out, however far away it is.
_LEAST_AFFINITY = 1e-5
# A person moves the texts that are wrong, which are often odd ones. So such a text has a smaller
# vote than a group whose topic is sure, and it reaches only the nearest groups, if they are pure.
_PLACED_VOTE, _PLACED_SHARPNESS, _PLACED_PURITY_POWER = 0.5, 40, 3
_NEIGHBOURS = 24
_ROWS_AT_ONCE, _ROWS_IN_CACHE = 4096, 128


class Points(NamedTuple):
    """Where the texts lie. Rows have length 1, or are zero."""

    own: Floats
    """Smoothed a little, so that the texts of a group still differ."""
    smoothed: Floats

    @classmethod
    def of(cls, corpus: PackedCorpus, embeddings: Floats | None, encoder_trust: float) -> Self:
        with Runner(None) as runner:
            space = DocumentSpace.of(
                corpus, embeddings, encoder_trust, _SPACE_TOPICS, runner, _SPACE
            )
            own = unit_rows(space.points + 2 * space.graph.smooth(space.points, 1))
        return cls(own, space.smoothed)


@dataclass(frozen=True)
class Layout:
    groups: Groups
    assignments: Longs
    """Each text's topic before the answers, or -1."""
    topics: Longs
    """Each group's topic before the answers."""
    affinity: Floats
    neighbours: Longs
    """The groups with which each has the most affinity."""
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
        placed: np.ndarray,
        kept: Collection[int] = (),
    ) -> Self:
        """`firsts` has the first row of each row's text.

        `placed` says whether a person put each text in its topic. Such a text will not move.
        """
        most = max(int(_MOST_MOVED * len(assignments)), 1)
        is_placed = placed[firsts]
        has_point = np.asarray(points.smoothed.any(axis=1))[firsts]
        rows = np.unique(firsts[is_placed & (assignments >= 0)])
        with single_threaded_libraries():
            free = np.where(has_point & ~is_placed, assignments, -1)
            groups = Groups.of(*points, free, firsts, most)
            topics = assignments[[own[0] for own in groups.members]]
            affinity = _affinity(groups, topics)
        votes = _votes(groups, points.smoothed[rows], assignments[rows], num_topics)
        is_kept = np.isin(np.arange(num_topics), [*kept, *assignments[rows]])
        neighbours = _largest(affinity, _NEIGHBOURS)
        return cls(groups, assignments, topics, affinity, neighbours, rows, votes, is_kept, most)


def _affinity(groups: Groups, topics: Longs) -> Floats:
    cosines = groups.centres @ groups.centres.T
    np.fill_diagonal(cosines, -1)
    nearest = np.take_along_axis(cosines, _largest(cosines, _SCALE_NEIGHBOURS), axis=1)
    usual = nearest.sum(axis=1) / max(nearest.shape[1], 1)
    purity = float(groups.purity @ groups.sizes / max(groups.sizes.sum(), 1))
    leads = np.minimum(cosines - (usual[:, None] + usual) / 2 - _FULL_LEAD, 0)
    affinity = np.exp(_SHARPNESS * purity**_SHARPNESS_PURITY_POWER * leads)
    is_within = topics[:, None] == topics
    affinity = np.where(is_within, affinity + _WITHIN_TOPICS, affinity * _ACROSS_TOPICS)
    affinity += _LEAST_AFFINITY
    np.fill_diagonal(affinity, 0)
    return affinity


def _largest(square: Floats, count: int) -> Longs:
    """The columns of each row's `count` largest cells, in no order, and never all of them."""
    count = min(count, max(len(square) - 1, 0))

    def of_rows(rows: Floats) -> Longs:
        return np.argpartition(-rows, count, axis=1)[:, :count].copy()

    with Runner(None) as runner:
        parts = np.array_split(square, len(square) // _ROWS_IN_CACHE + 1)
        return np.vstack(runner.results(*(partial(of_rows, part) for part in parts)))


def _votes(groups: Groups, points: Floats, topics: Longs, count: int) -> Floats:
    """Sum the votes of texts that were placed in `topics`: (groups, `count` topics)."""
    votes = np.zeros((count, len(groups)), np.float32)
    for part in (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(points), _ROWS_AT_ONCE)):
        with single_threaded_libraries():
            affinity = np.exp(_PLACED_SHARPNESS * (points[part] @ groups.centres.T - 1))
        sums = cluster_sums(affinity, np.ones(len(affinity), np.float32), topics[part])
        votes[: len(sums)] += sums
    return (_PLACED_VOTE * groups.purity**_PLACED_PURITY_POWER * votes).T
