"""Clusters of points on the unit sphere. Call these with BLAS held to one thread."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

from .triplet_pairs import MustLinks, TripletPairs

_ALLOWANCE = 0.2
# This much of an excused loss remains, to rank the pairs that the allowance excuses whole.
_UNEXCUSED = 0.01
_SAMPLE = 20_000
_STEPS = 3
_SEEDING_BATCHES = 6
_POINTS_PER_TASK = 1024


def fine_clusters(
    points: Floats,
    weights: Floats,
    count: int,
    random: np.random.Generator,
    runner: Runner,
    steps: int = 2,
    sample_size: int = _SAMPLE,
) -> Longs:
    """Labels by k-means, fitted on a sample of the points that have any weight."""
    rows = random.permutation(np.flatnonzero(weights) if weights.any() else len(points))
    sample = points[rows[: max(sample_size, 10 * count)]]
    centres = _spread_out(sample, min(count, len(sample)), random, runner)
    centres = refine(sample, np.ones(len(sample), np.float32), centres, steps, runner)
    return nearest(points, centres, runner)


def uneven_clusters(
    points: Floats,
    distant: Floats,
    weights: Floats,
    fine: Longs,
    count: int,
    surplus: int,
    power: float,
    pairs: TripletPairs | None,
    runner: Runner,
) -> Longs:
    """Labels of at most `count` clusters, whose sizes may be very unequal.

    k-means splits a large subject and joins small ones. So it finds `surplus` more clusters than
    are wanted, and those that lie closest in `distant` are then joined, large ones too.
    """

    def joined(labels: Longs, places: Floats, left: int, **how: float) -> Longs:
        must_links = MustLinks(pairs, labels) if pairs else None
        return merge(cluster_sums(places, weights, labels), left, must_links, **how)[labels]

    def refined(labels: Longs, steps: int) -> Longs:
        sums = cluster_sums(points, weights, labels)
        return nearest(points, refine(points, weights, sums, steps - 1, runner), runner)

    labels = refined(joined(refined(fine, 1), points, count + surplus, power=power), _STEPS)
    return joined(labels, distant, count, allowance=_ALLOWANCE)


def anchored(
    points: Floats, weights: Floats, labels: Longs, groups: Longs, runner: Runner
) -> Longs:
    """Each of the known `groups` takes the place of the cluster that is most like it."""
    known = groups >= 0
    anchors = cluster_sums(points[known], np.ones(known.sum(), np.float32), groups[known])
    sums = cluster_sums(points, weights, labels)
    matched = linear_sum_assignment(unit_rows(anchors) @ unit_rows(sums).T, maximize=True)[1]
    return nearest(points, np.vstack([anchors, np.delete(sums, matched, axis=0)]), runner)


def _spread_out(points: Floats, count: int, random: np.random.Generator, runner: Runner) -> Floats:
    """k-means++, in a few batches, so that each is one matrix product."""
    distances, batches = np.square(points).sum(axis=1), []
    for places in np.array_split(range(count), min(_SEEDING_BATCHES, count)):
        waits = random.exponential(size=len(points)) / np.maximum(distances, 1e-9)
        batches.append(points[np.argsort(waits)[: len(places)]])
        distances = np.minimum(distances, 1 - _best(points, batches[-1], runner)[1])
    return np.vstack(batches)


def cluster_sums(points: Floats, weights: Floats, labels: Longs) -> Floats:
    return csr_array((weights, labels, np.arange(len(labels) + 1))).T @ points


def nearest(points: Floats, sums: Floats, runner: Runner) -> Longs:
    return _best(points, unit_rows(sums), runner)[0]


def _best(points: Floats, centres: Floats, runner: Runner) -> tuple[Longs, Floats]:
    """Each point's nearest centre, and their cosine."""
    labels, highest = np.empty(len(points), np.int64), np.empty(len(points), np.float32)

    def search(start: int, stop: int) -> None:
        cosines = points[start:stop] @ centres.T
        labels[start:stop] = cosines.argmax(axis=1)
        highest[start:stop] = cosines[np.arange(stop - start), labels[start:stop]]

    runner.ranges(search, len(points), _POINTS_PER_TASK)
    return labels, highest


def similarity(points: Floats, weights: Floats, labels: Longs) -> float:
    """The summed cosines of points to their clusters' centres, which clustering maximises."""
    return float(np.linalg.norm(cluster_sums(points, weights, labels), axis=1).sum())


def refine(points: Floats, weights: Floats, sums: Floats, steps: int, runner: Runner) -> Floats:
    """Steps of spherical k-means, from and to each cluster's weighted sum of points."""
    for _ in range(steps):
        sums = cluster_sums(points, weights, nearest(points, sums, runner))
    return sums


def merge(sums: Floats, count: int, must_links: MustLinks | None = None, **how: float) -> Longs:
    """Each cluster's label after `joins`, when at most `count` are left."""
    owners = np.arange(len(sums))
    for kept, gone in islice(joins(sums, must_links, **how), max(len(sums) - count, 0)):
        owners[owners == gone] = kept
    return np.unique(owners, return_inverse=True)[1]


def joins(
    sums: Floats, must_links: MustLinks | None = None, allowance: float = 0, power: float = 1
) -> Iterator[tuple[int, int]]:
    """Join clusters until one is left, each time the pair that loses the least similarity.

    Even the halves of one subject differ. Clusters whose cosine is within the `allowance` of 1
    are taken for such halves, and lose nothing whatever their sizes. With a `power` below 1 the
    loss grows more slowly with the distance, so that an odd wording does not keep a topic.
    """
    products = sums.astype(np.float64) @ sums.T
    squares = products.diagonal()  # a view, which follows the joins
    every, is_gone = np.arange(len(sums)), np.zeros(len(sums), bool)

    def losses(cluster: int | Longs) -> np.ndarray:
        lengths, shared = np.sqrt(squares), products[np.squeeze(cluster)]
        apart = lengths + lengths[cluster]
        row = apart - np.sqrt(np.maximum(squares + squares[cluster] + 2 * shared, 0))
        weights = lengths * lengths[cluster] / np.maximum(apart, 1e-20)
        row = weights ** (1 - power) * np.maximum(row, 0) ** power
        row = np.maximum(row - allowance * weights, _UNEXCUSED * row)
        row += must_links.losses(cluster) if must_links else 0
        return np.where(is_gone | (every == cluster), np.inf, row)

    table = losses(every[:, None])
    for _ in range(len(sums) - 1):
        kept, gone = divmod(int(table.argmin()), len(sums))
        yield kept, gone
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        products[kept, kept] = max(squares[kept], 0)  # opposite sums can round to less
        is_gone[gone] = True
        if must_links:
            must_links.join(kept, gone)
        table[gone] = table[:, gone] = np.inf
        table[kept] = table[:, kept] = losses(kept)
