"""Clusters of points on the unit sphere. Call these with BLAS held to one thread."""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from guided_topics import kernels
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

from .settings import StartSettings
from .triplet_pairs import MustLinks, TripletPairs

# k-means is fitted on a sample, with this many points for each cluster but no fewer in all.
_SAMPLED_PER_CLUSTER, _LEAST_SAMPLE = 64, 3000
_LEAST_FINE_SIZE = 8
_SEEDING_BATCHES = 6
_POINTS_PER_TASK = 1024


def clusters(
    points: Floats,
    weights: Floats,
    count: int,
    random: np.random.Generator,
    runner: Runner,
    settings: StartSettings,
    pairs: TripletPairs | None = None,
) -> Longs:
    """Labels of at most `count` clusters, whose sizes may be very unequal.

    k-means alone would split large subjects and join small ones. So it finds fine clusters, the
    closest of those are merged, and the weakest of the rest are dissolved.
    """
    many = min(count + settings.fine_clusters, max(len(points) // _LEAST_FINE_SIZE, 2 * count))
    # The closer pairs know best which clusters belong together, and they have a say in merges.
    left = count if pairs else count + math.ceil(settings.surplus * count)

    def once(points: Floats, pairs: TripletPairs | None) -> Longs:
        fine = fine_clusters(points, weights, many, random, runner)
        must_links = MustLinks(pairs, fine, settings.must_link_weight) if pairs else None
        merged = merge(cluster_sums(points, weights, fine), left, must_links)[fine]
        sums = cluster_sums(points, weights, merged)
        sums = _dissolve(points, weights, sums, count, settings, runner)
        return nearest(points, refine(points, weights, sums, 1, runner), runner)

    if settings.consensus == 1:
        return once(points, pairs)
    # Documents that most clusterings put together get nearly the same mean of their centres.
    runs = (once(points, pairs) for _ in range(settings.consensus))
    centres = (unit_rows(cluster_sums(points, weights, labels))[labels] for labels in runs)
    return once(unit_rows(reduce(np.add, centres)), None)


def fine_clusters(
    points: Floats,
    weights: Floats,
    count: int,
    random: np.random.Generator,
    runner: Runner,
    steps: int = 2,
) -> Longs:
    """Labels by k-means, fitted on a sample of the points that have any weight."""
    rows = random.permutation(np.flatnonzero(weights) if weights.any() else len(points))
    sample = points[rows[: max(_SAMPLED_PER_CLUSTER * count, _LEAST_SAMPLE)]]
    centres = _spread_out(sample, min(count, len(sample)), random, runner)
    centres = refine(sample, np.ones(len(sample), np.float32), centres, steps, runner)
    return nearest(points, centres, runner)


def _dissolve(
    points: Floats,
    weights: Floats,
    sums: Floats,
    count: int,
    settings: StartSettings,
    runner: Runner,
) -> Floats:
    """Remove the clusters whose points lose least by moving, each to its own second choice.

    A merge cannot undo a cluster such as "best way to…", whose texts belong to many others.
    """
    labels = nearest(points, sums, runner)
    while True:
        sums = cluster_sums(points, weights, labels)
        sums = sums[sums.any(axis=1)] if sums.any() else sums[:1]
        if len(sums) <= count:
            return sums
        centres, seconds = unit_rows(sums), np.empty(len(points), np.float32)
        labels, highest = _best(points, centres, runner, seconds)
        margins = highest - seconds
        sizes = np.bincount(labels, weights, len(sums))
        means = np.bincount(labels, weights * margins, len(sums)) / np.maximum(sizes, 1e-9)
        # Among clusters of uneven sizes, a small and distinct one is a subject. Among many of even
        # sizes it is more often an odd wording, and its size should decide.
        unevenness = 2 * sizes.var() / sizes.mean() ** 2 + (settings.few_clusters / len(sizes)) ** 2
        power = min(unevenness, settings.most_margin_power)
        losses = sizes * means**power
        closest = (centres @ centres.T - 3 * np.eye(len(sums))).argmax(axis=1)
        gone: list[int] = []
        for cluster in np.argsort(losses, kind="stable")[: (len(sums) - count + 1) // 2]:
            # Two halves of a subject each lose little, but only while the other stays.
            if closest[cluster] not in gone and cluster not in closest[gone]:
                gone.append(cluster)
        stays = ~np.isin(np.arange(len(sums)), gone)
        moved, labels = ~stays[labels], (np.cumsum(stays) - 1)[labels]
        labels[moved] = nearest(points[moved], sums[stays], runner)


def fill_empty(labels: Longs, wanted: Longs, points: Floats) -> Longs:
    """Give each empty one of the `wanted` clusters a side of the largest, across its main axis."""
    labels, is_placed = labels.copy(), points.any(axis=1)
    if len(wanted) > is_placed.sum():
        return labels  # a topic for each document would say nothing of which are alike
    for cluster in np.setdiff1d(wanted, labels[is_placed]):
        sizes = np.bincount(labels, is_placed, wanted.max() + 1)[wanted]
        rows = np.flatnonzero(is_placed & (labels == wanted[sizes.argmax()]))
        offsets = points[rows] - points[rows].sum(axis=0) / max(len(rows), 1)
        is_moved = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 1e-3
        if not is_moved.any():
            break
        labels[rows[is_moved]] = cluster
    return labels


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
    distances, batches = np.einsum("ij,ij->i", points, points), []
    for places in np.array_split(range(count), min(_SEEDING_BATCHES, count)):
        waits = random.exponential(size=len(points)) / np.maximum(distances, 1e-9)
        soonest = np.argpartition(waits, len(places) - 1)[: len(places)]
        batches.append(points[soonest[np.argsort(waits[soonest])]])
        distances = np.minimum(distances, 1 - _best(points, batches[-1], runner)[1])
    return np.vstack(batches)


def cluster_sums(points: Floats, weights: Floats, labels: Longs) -> Floats:
    return csr_array((weights, labels, np.arange(len(labels) + 1))).T @ points


def nearest(points: Floats, sums: Floats, runner: Runner) -> Longs:
    return _best(points, unit_rows(sums), runner)[0]


def _best(
    points: Floats, centres: Floats, runner: Runner, seconds: Floats | None = None
) -> tuple[Longs, Floats]:
    """Each point's nearest centre, and their cosine. `seconds` gets the next highest cosines."""
    labels, highest = np.empty(len(points), np.int64), np.empty(len(points), np.float32)

    def search(start: int, stop: int) -> None:
        rows = slice(start, stop)
        cosines = np.asarray(points[rows] @ centres.T, np.float32)
        kernels.active.pick_nearest(
            cosines, labels[rows], highest[rows], None if seconds is None else seconds[rows]
        )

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


def merge(sums: Floats, count: int, must_links: MustLinks | None = None) -> Longs:
    """Each cluster's label after `joins`, when at most `count` are left."""
    owners = np.arange(len(sums))
    for kept, gone in islice(joins(sums, must_links), max(len(sums) - count, 0)):
        owners[owners == gone] = kept
    return np.unique(owners, return_inverse=True)[1]


def joins(sums: Floats, must_links: MustLinks | None = None) -> Iterator[tuple[int, int]]:
    """Join clusters until one is left, each time the pair that loses the least `similarity`."""
    products = sums.astype(np.float64) @ sums.T
    lengths, no_penalties = np.sqrt(products.diagonal()), np.zeros(len(sums))
    losses, bounds = np.empty_like(products), np.full(len(sums), np.inf)

    def note_losses(cluster: int, first: int) -> None:
        penalties = must_links.losses(cluster) if must_links else no_penalties
        kernels.active.note_join_losses(
            products, lengths, penalties, cluster, first, losses, bounds
        )

    for cluster in range(len(sums)):
        note_losses(cluster, cluster + 1)
    for _ in range(len(sums) - 1):
        kept, gone = kernels.active.join_cheapest(products, lengths, losses, bounds)
        yield kept, gone
        if must_links:
            must_links.join(kept, gone)
        note_losses(kept, 0)
