"""What the start learns from triplets, seen as pairs that are closer and pairs that are farther."""

import numpy as np
from scipy.sparse import csr_array

from guided_topics.arrays import Floats, Ids

from .clustering import unit_rows

# With this many triplets, what they say and what the words say count equally.
_EVEN_TRUST = 300
# A document's pairs are not independent, so together they count as at most this many.
_MAX_WITNESSES = 5


class Pairs:
    def __init__(self, triplets: Ids, num_documents: int) -> None:
        def both_ways(other: int) -> csr_array:
            ends = (triplets[:, 0], triplets[:, other])
            pairs = csr_array((np.ones(len(triplets), np.float32), ends), (num_documents,) * 2)
            return pairs + pairs.T

        self.trust = len(triplets) / (len(triplets) + _EVEN_TRUST)
        self.closer, self.farther = both_ways(1), both_ways(2)
        # With graded similarities most pairs are closer in some triplets and farther in others.
        # Only a pair that is nearly always closer says that two documents belong together.
        lead = (self.closer - self.farther).maximum(0)
        self.affinity = lead.multiply((self.closer + self.farther).power(-1)).power(3).tocsr()
        self.degrees = self.affinity.sum(axis=1)

    def weights(self) -> Floats:
        """Documents that a person placed count for more in the clustering."""
        return 1 + np.minimum(self.degrees, 4)

    def reshape(self, points: Floats) -> Floats:
        """Bring closer pairs together: by a metric for all documents, then pair by pair."""
        points = unit_rows(points @ self._metric(points))
        smooth = points
        for _ in range(10):
            smooth = (points / 2 + self.affinity @ smooth) / (0.5 + self.degrees)[:, None]
        # Some of each document's own place remains, or a class could not split into topics.
        return unit_rows(unit_rows(smooth) + points / 3)

    def _metric(self, points: Floats) -> Floats:
        """Shrink the directions in which closer documents differ."""
        degrees = self.closer.sum(axis=1)[:, None]
        scatter = (points.T @ (degrees * points - self.closer @ points)).astype(np.float64)
        variances, axes = np.linalg.eigh(scatter)
        variances = np.maximum(variances, 0) / max(variances.mean(), 1e-12)
        variances = self.trust * variances + 1 - self.trust
        return (axes / np.sqrt(variances) @ axes.T).astype(np.float32)

    def evidence(self, memberships: Floats) -> Floats:
        """Log evidence for each document's cluster, from the clusters of its partners.

        It rests on how often a pair from two given clusters is a closer one, so it also serves
        when a class spans several clusters, and fades when the triplets are noisy.
        """
        near, far = self.closer @ memberships, self.farther @ memberships
        same = np.eye(memberships.shape[1], dtype=np.float32)
        closer = memberships.T @ near + 0.1 + 5 * same
        farther = memberships.T @ far + 0.1 + 5 * (1 - same) / len(same)
        both = closer + farther
        witnesses = (near + far).sum(axis=1, keepdims=True)
        evidence = near @ np.log(closer / both) + far @ np.log(farther / both)
        return evidence / np.maximum(witnesses / _MAX_WITNESSES, 1)
