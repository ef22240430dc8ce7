"""Clusters of points on the unit sphere. Call these with BLAS held to one thread."""

import warnings

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from guided_topics.arrays import Floats, Longs

_SAMPLE = 20_000


def unit_rows(points: np.ndarray) -> Floats:
    """Rows of length 1; a row of zeros stays so."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return (points / np.maximum(lengths, 1e-20)).astype(np.float32, copy=False)


def fine_clusters(points: Floats, count: int, seed: int) -> Longs:
    """Labels by k-means, fitted on a sample. Some of the `count` clusters may be empty."""
    random = np.random.default_rng(seed)
    sample = points[random.permutation(len(points))[: max(_SAMPLE, 10 * count)]]
    k_means = KMeans(min(count, len(sample)), n_init=1, max_iter=10, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal points
        return k_means.fit(sample).predict(points)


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
    sums = sums.astype(np.float64)
    lengths = np.linalg.norm(sums, axis=1)
    alive = np.ones(len(sums), bool)

    def losses(cluster: int) -> np.ndarray:
        joined = np.linalg.norm(sums + sums[cluster], axis=1)
        row = np.where(alive, lengths + lengths[cluster] - joined, np.inf)
        row[cluster] = np.inf
        return row

    table = np.array([losses(cluster) for cluster in range(len(sums))])
    for _ in range(len(sums) - count):
        kept, gone = divmod(int(table.argmin()), len(sums))
        sums[kept] += sums[gone]
        lengths[kept] = np.linalg.norm(sums[kept])
        alive[gone] = False
        table[gone] = table[:, gone] = np.inf
        table[kept] = table[:, kept] = losses(kept)
    return sums[alive].astype(np.float32)
