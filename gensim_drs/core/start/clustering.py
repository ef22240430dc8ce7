"""Clusters of points on the unit sphere. Call these with BLAS held to one thread."""

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

_SAMPLE = 20_000
_SEEDING_BATCHES = 6
_POINTS_PER_TASK = 1024


def fine_clusters(points: Floats, count: int, random: np.random.Generator, runner: Runner) -> Longs:
    """Labels by k-means, fitted on a sample. Some of the `count` clusters may be empty."""
    sample = points[random.permutation(len(points))[: max(_SAMPLE, 10 * count)]]
    centres = _spread_out(sample, min(count, len(sample)), random, runner)
    return nearest(
        points, refine(sample, np.ones(len(sample), np.float32), centres, 2, runner), runner
    )


def _spread_out(points: Floats, count: int, random: np.random.Generator, runner: Runner) -> Floats:
    """k-means++, in a few batches, so that each is one matrix product."""
    distances, batches = np.square(points).sum(axis=1), []
    for places in np.array_split(range(count), min(_SEEDING_BATCHES, count)):
        waits = random.exponential(size=len(points)) / np.maximum(distances, 1e-9)
        batches.append(points[np.argsort(waits)[: len(places)]])
        distances = np.minimum(distances, 1 - _best(points, batches[-1], runner)[1])
    return np.vstack(batches)


def cluster_sums(points: Floats, weights: Floats, labels: Longs, count: int) -> Floats:
    members = csr_array((weights, labels, np.arange(len(labels) + 1)), (len(labels), count))
    return members.T @ points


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


def similarity(sums: Floats) -> float:
    """The summed cosines of points to their clusters' centres, which clustering maximises."""
    return float(np.linalg.norm(sums, axis=1).sum())


def refine(points: Floats, weights: Floats, sums: Floats, steps: int, runner: Runner) -> Floats:
    """Steps of spherical k-means, from and to each cluster's weighted sum of points."""
    for _ in range(steps):
        sums = cluster_sums(points, weights, nearest(points, sums, runner), len(sums))
    return sums


def merge(sums: Floats, count: int) -> Floats:
    """Join clusters until `count` are left, each time the pair that loses the least similarity.

    Plain k-means often splits one large subject and joins two small ones. Merging many small
    clusters rarely does.
    """
    products = sums.astype(np.float64) @ sums.T
    squares = products.diagonal()  # a view, which follows the joins
    owners = np.arange(len(sums))

    def losses(cluster: int) -> np.ndarray:
        joined = np.sqrt(np.maximum(squares + squares[cluster] + 2 * products[cluster], 0))
        row = np.sqrt(squares) + np.sqrt(squares[cluster]) - joined
        row[owners != np.arange(len(sums))] = row[cluster] = np.inf
        return row

    table = np.array([losses(cluster) for cluster in range(len(sums))])
    for _ in range(len(sums) - count):
        kept, gone = divmod(int(table.argmin()), len(sums))
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        products[kept, kept] = max(squares[kept], 0)  # opposite sums can round to less
        owners[owners == gone] = kept
        table[gone] = table[:, gone] = np.inf
        table[kept] = table[:, kept] = losses(kept)
    labels = np.unique(owners, return_inverse=True)[1]
    return cluster_sums(sums, np.ones(len(sums), np.float32), labels, count)
