"""How triplets reshape the start's points and clusters, and whether they may.

Triplets that are noisy, or finer than topics can be, part documents that belong together. So they
must predict held-out triplets first. Those that fail still pull on their documents in the rounds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gensim_drs.core.space import DocumentSpace
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Ids, Longs, unit_rows

from . import clustering
from .settings import StartSettings
from .triplet_pairs import TripletPairs

# Triplets need no hold-out evaluation if the texts alone satisfy this share of them.
_SATISFIED = 0.87
_FOLDS, _MOST_TRIPLETS = 3, 30_000
# The held-out triplets must gain this many standard errors.
_LEAST_GAIN = 2


@dataclass(frozen=True)
class Guidance:
    pairs: TripletPairs
    space: DocumentSpace
    """With many triplets and an encoder, its neighbours are by the triplets' metric."""
    points: Floats
    """The smoothed points, as the triplets have them."""

    @classmethod
    def of(
        cls, triplets: Ids, space: DocumentSpace, runner: Runner, settings: StartSettings
    ) -> Self | None:
        if not len(triplets) or not _are_trusted(triplets, space, settings):
            return None
        pairs = TripletPairs(triplets, len(space.points))
        stretched = pairs.stretch(space.points, settings.metric_stretch)
        if pairs.are_many and space.encoder_share:
            space = space.with_points(stretched, runner, settings)
        return cls(pairs, space, _guided_points(stretched, space, pairs, settings))

    def clusters(
        self,
        count: int,
        weights: Floats,
        cluster: Callable[..., Longs],
        runner: Runner,
        settings: StartSettings,
    ) -> Longs:
        """`cluster` takes points, weights, a count and any pairs."""
        space, pairs, groups = self.space, self.pairs, self.pairs.groups()
        are_examples = np.mean(groups >= 0) < settings.example_share
        if are_examples and count / 2 <= groups.max() < count and pairs.set_apart(groups):
            # Smoothed alone, the few known documents would pass for their commonest subject.
            points = np.hstack([space.smoothed, space.points])
            unguided = cluster(space.smoothed, weights, count)
            return clustering.anchored(points, weights, unguided, groups, runner)

        heavier = weights * pairs.weights()
        if pairs.are_many:
            return cluster(self.points, heavier, count, pairs=pairs)
        # Many clusterings fit about equally well. So that a few triplets nudge the topics and
        # do not reshuffle them, the unguided clusters stay unless the new ones fit clearly better.
        unguided = cluster(space.smoothed, weights, count)
        guided = cluster(self.points, heavier, count, pairs=pairs)
        old, new = (clustering.similarity(self.points, heavier, x) for x in (unguided, guided))
        return guided if new > old * (1 + 0.01 * (1 - pairs.trust) ** 2) else unguided


def _guided_points(
    stretched: Floats, space: DocumentSpace, pairs: TripletPairs, settings: StartSettings
) -> Floats:
    """Sparse triplets reach the other documents through the graph.

    Dense ones place each document themselves. It then keeps more of its own point, so that a class
    can split into topics.
    """
    runner = space.graph.runner
    own, coverage = pairs.gather(stretched, runner), pairs.coverage()
    links = pairs.closer_links() * (settings.closer_link_weight * (1 - coverage))
    smoothed = space.graph.joined(links).smooth(own, settings.smoothing_steps)
    return pairs.gather(unit_rows(smoothed + coverage * own), runner)


def _are_trusted(triplets: Ids, space: DocumentSpace, settings: StartSettings) -> bool:
    triplets = triplets[:: len(triplets) // _MOST_TRIPLETS + 1]
    unguided = _hold(triplets, space.smoothed)
    if max(unguided.mean(), _hold(triplets, space.points).mean()) >= _SATISFIED:
        return True
    # One anchor's triplets share their luck, so they are held out and counted together.
    anchors = np.unique(triplets[:, 0], return_inverse=True)[1]
    gains = -unguided
    for fold in range(_FOLDS):
        is_held_out = anchors % _FOLDS == fold
        if is_held_out.any() and not is_held_out.all():
            pairs = TripletPairs(triplets[~is_held_out], len(space.points))
            stretched = pairs.stretch(space.points, settings.metric_stretch)
            points = _guided_points(stretched, space, pairs, settings)
            gains[is_held_out] += _hold(triplets[is_held_out], points)
    sums = np.bincount(anchors, gains)
    return bool(sums.sum() > _LEAST_GAIN * np.linalg.norm(sums))


def _hold(triplets: Ids, points: Floats) -> Floats:
    """1 for a triplet that holds among the points, and a half for a tie."""
    anchor, closer, farther = (points[rows] for rows in triplets.T)
    return (np.sign(np.einsum("ij,ij->i", anchor, closer - farther)) + 1) / 2
