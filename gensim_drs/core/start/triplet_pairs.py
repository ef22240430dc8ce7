"""What the start learns from triplets, seen as pairs that are closer and pairs that are farther."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from guided_topics.kernels.arrays import Doubles, Floats, Ids, Longs, unit_rows

# With this many lessons, what the triplets say and what the words say count equally.
_EVEN_TRUST = 300
# A document's pairs are not independent, so together they count as at most this many.
_MAX_WITNESSES = 5
_STRETCH = 3


class Pairs:
    def __init__(self, triplets: Ids, num_documents: int) -> None:
        def both_ways(other: int) -> csr_array:
            ends = (triplets[:, 0], triplets[:, other])
            pairs = csr_array((np.ones(len(triplets), np.float32), ends), (num_documents,) * 2)
            return pairs + pairs.T

        # Any number of triplets among a few documents teach no more than those documents can.
        lessons = min(len(triplets), int(np.count_nonzero(np.bincount(triplets.ravel()))))
        self.trust = lessons / (lessons + _EVEN_TRUST)
        self.closer, self.farther = both_ways(1), both_ways(2)
        # With graded similarities most pairs are closer in some triplets and farther in others.
        # Only a pair that is nearly always closer says that two documents belong together.
        lead = (self.closer - self.farther).maximum(0)
        self.affinity = lead.multiply((self.closer + self.farther).power(-1)).power(3).tocsr()
        self.degrees = self.affinity.sum(axis=1)
        self._witnesses = self.closer.sum(axis=1) + self.farther.sum(axis=1)

    def weights(self) -> Floats:
        """Documents that a person placed count for more in the clustering."""
        return 1 + np.minimum(self.degrees, 4)

    def groups(self) -> Longs:
        """A label for each set of documents that closer pairs join, and -1 for the other ones."""
        labels = connected_components(self.affinity > 0.5, directed=False)[1]
        is_joined = np.bincount(labels) > 1
        return np.where(is_joined, np.cumsum(is_joined) - 1, -1)[labels]

    def gather(self, points: Floats, own_place: float) -> Floats:
        """Bring closer pairs together. With no `own_place`, a class could not split into topics."""
        smooth = points
        for _ in range(10):
            smooth = (points / 2 + self.affinity @ smooth) / (0.5 + self.degrees)[:, None]
        return unit_rows(unit_rows(smooth) + own_place * points)

    def stretch(self, points: Floats) -> Floats:
        """Stretch the directions in which farther documents differ more than closer ones do.

        Other directions keep their scale, so that subjects within a class stay apart.
        """

        def scatter(pairs: csr_array) -> Doubles:
            differences = pairs.sum(axis=1)[:, None] * points - pairs @ points
            return (points.T @ differences).astype(np.float64)

        near, far, identity = scatter(self.closer), scatter(self.farther), np.eye(points.shape[1])
        # The floor keeps rounding from deciding the metric where closer documents are equal.
        scale = max(near.trace() / len(near), 1e-3 * far.trace() / len(far), 1e-3)
        near, far = (self.trust * s / scale + (1.01 - self.trust) * identity for s in (near, far))
        ratios, directions = eigh(far, near)
        stretches = directions * np.maximum(ratios - 1, 0) @ directions.T
        return unit_rows(points @ np.float32(np.linalg.cholesky(identity + _STRETCH * stretches)))

    def evidence(self, memberships: Floats) -> Floats:
        """Log evidence for each document's cluster, from the clusters of its partners.

        It rests on how much more often than by chance two clusters are paired, so it also serves
        when a class spans several clusters. Where some answers are reversed, it finds that even
        a farther partner is often from the document's own cluster.
        """
        same = np.eye(memberships.shape[1], dtype=np.float32)

        def log_lifts(pairs: csr_array, expected: Floats) -> Floats:
            counts = memberships.T @ (pairs @ memberships) + 0.1 + 5 * expected
            ends = counts.sum(axis=0)
            lifts = memberships @ (counts * ends.sum() / np.outer(ends, ends))
            return pairs @ np.log(np.where(lifts > 0, lifts, 1))

        evidence = log_lifts(self.closer, same) + log_lifts(self.farther, 1 - same)
        return evidence / np.maximum(self._witnesses / _MAX_WITNESSES, 1)[:, None]
