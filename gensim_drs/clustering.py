"""Clusters of points on the unit sphere. Call these with BLAS held to one thread."""

import numpy as np
from scipy.sparse import csr_array

from guided_topics.arrays import Floats, Longs

_SAMPLE = 20_000
_SEEDING_BATCHES = 6


def unit_rows(points: np.ndarray) -> Floats:
    """Rows of length 1; a row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return (points / np.maximum(lengths, 1e-20)).astype(np.float32, copy=False)


def fine_clusters(points: Floats, count: int, random: np.random.Generator) -> Longs:
    """Labels by k-means, fitted on a sample. Some of the `count` clusters may be empty."""
    sample = points[random.permutation(len(points))[: max(_SAMPLE, 10 * count)]]
    centres = _spread_out(sample, min(count, len(sample)), random)
    return nearest(points, refine(sample, np.ones(len(sample), np.float32), centres, 2))


def _spread_out(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """k-means++, in a few batches, so that each is one matrix product."""
    distances, batches = np.square(points).sum(axis=1), []
    for places in np.array_split(range(count), min(_SEEDING_BATCHES, count)):
        waits = random.exponential(size=len(points)) / np.maximum(distances, 1e-9)
        batches.append(points[np.argsort(waits)[: len(places)]])
        distances = np.minimum(distances, 1 - (batches[-1] @ points.T).max(axis=0))
    return np.vstack(batches)


def cluster_sums(points: Floats, weights: Floats, labels: Longs, count: int) -> Floats:
    members = csr_array((weights, labels, np.arange(len(labels) + 1)), (len(labels), count))
    return members.T @ points


def nearest(points: Floats, sums: Floats) -> Longs:
    return (points @ unit_rows(sums).T).argmax(axis=1)


def similarity(sums: Floats) -> float:
    """The summed cosines of points to their clusters' centres, which clustering maximises."""
    return float(np.linalg.norm(sums, axis=1).sum())


def refine(points: Floats, weights: Floats, sums: Floats, steps: int) -> Floats:
    """Steps of spherical k-means, from and to each cluster's weighted sum of points."""
    for _ in range(steps):
        sums = cluster_sums(points, weights, nearest(points, sums), len(sums))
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
