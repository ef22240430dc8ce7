"""What the start learns from triplets, seen as pairs that are closer and pairs that are farther."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats, Ids, Longs, unit_rows

# With this many triplets, what they say and what the words say count equally.
_EVEN_TRUST = 300
# A document's pairs are not independent, so together they count as at most this many.
_MOST_PAIRS = 4
# A gathered document keeps this much of its own point, so that a class can split into topics.
_OWN_SHARE = 0.4
# A fragment has less than this share of the clusters' mean size.
_FRAGMENT_SIZE = 0.25
# The odds that a closer document is from the anchor's own cluster.
_CLOSER_ODDS = 9
# The log odds that two clusters differ, before any pair is seen.
_ODDS_APART = 6


class TripletPairs:
    def __init__(self, triplets: Ids, num_documents: int) -> None:
        def both_ways(other: int) -> csr_array:
            ends = (triplets[:, 0], triplets[:, other])
            pairs = csr_array((np.ones(len(triplets), np.float32), ends), (num_documents,) * 2)
            return pairs + pairs.T

        # Any number of triplets among a few documents teach no more than those documents can.
        effective = min(len(triplets), int(np.count_nonzero(np.bincount(triplets.ravel()))))
        self.trust = effective / (effective + _EVEN_TRUST)
        self.are_many = effective > _EVEN_TRUST
        self.closer, self.farther = both_ways(1), both_ways(2)
        # With graded similarities most pairs are closer in some triplets and farther in others.
        # Only a pair that is nearly always closer says that two documents belong together.
        lead = (self.closer - self.farther).maximum(0)
        self.affinity = lead.multiply((self.closer + self.farther).power(-1)).power(3).tocsr()
        self.degrees = self.affinity.sum(axis=1)
        self._num_pairs = self.closer.sum(axis=1) + self.farther.sum(axis=1)

    def weights(self) -> Floats:
        """Documents that a person placed count for more in the clustering."""
        return 1 + np.minimum(self.degrees, _MOST_PAIRS)

    def coverage(self) -> float:
        """From nearly 0, for a few triplets, to 1 when each document has several closer pairs."""
        return float(np.minimum(self.degrees / _MOST_PAIRS, 1).mean())

    def closer_links(self) -> csr_array:
        """`affinity`, with rows that sum to at most 1."""
        return self.affinity * (1 / np.maximum(self.degrees, 1))[:, None]

    def groups(self) -> Longs:
        """A label for each set of documents that closer pairs join, and -1 for the other ones."""
        labels = connected_components(self.affinity > 0.5, directed=False)[1]
        is_joined = np.bincount(labels) > 1
        return np.where(is_joined, np.cumsum(is_joined) - 1, -1)[labels]

    def set_apart(self, groups: Longs) -> bool:
        """Whether farther pairs part most of the groups. Otherwise two may be of one subject."""
        anchors, others = (groups[rows] for rows in self.farther.nonzero())
        count, are_known = groups.max() + 1, (anchors >= 0) & (others >= 0)
        return len(np.unique((anchors * count + others)[are_known])) > count * (count - 1) / 2

    def are_fragments(self, memberships: Floats) -> np.ndarray:
        """Whether each cluster is small, and its documents' closer pairs mostly lead out of it.

        With more topics than classes, a spare one would otherwise keep a few stray documents.
        """
        sizes, ends = memberships.sum(axis=0), self.degrees @ memberships
        inside = np.einsum("dk,dk->k", memberships, self.affinity @ memberships)
        return (sizes < _FRAGMENT_SIZE * sizes.mean()) & (2 * inside + 1 < ends)

    def gather(self, points: Floats, runner: Runner) -> Floats:
        """Bring closer pairs together."""
        rows = np.flatnonzero(self.degrees)
        links = SparseProducts.of(self.affinity[rows][:, rows], runner)
        own, divisors = points[rows], 0.5 + self.degrees[rows, None]

        def average(smooth: Floats, _: slice) -> Floats:
            half = smooth / 2
            for _step in range(10):
                smooth = links.times(smooth)
                smooth += half
                smooth /= divisors
            return smooth

        smooth = links.by_strips(average, own)
        gathered = points.copy()
        gathered[rows] = unit_rows(unit_rows(smooth) + _OWN_SHARE * own)
        return gathered

    def stretch(self, points: Floats, strength: float) -> Floats:
        """Stretch the directions in which farther documents differ more than closer ones do.

        Other directions keep their scale, so that subjects within a class stay apart.
        """

        def scatter(pairs: csr_array) -> Doubles:
            rows = np.flatnonzero(np.diff(pairs.indptr))
            pairs, own = pairs[rows], points[rows]
            return (own.T @ (pairs.sum(axis=1)[:, None] * own - pairs @ points)).astype(np.float64)

        near, far, identity = scatter(self.closer), scatter(self.farther), np.eye(points.shape[1])
        # The floor keeps rounding from deciding the metric where closer documents are equal.
        scale = max(near.trace() / len(near), 1e-3 * far.trace() / len(far), 1e-3)
        near, far = (self.trust * s / scale + (1.01 - self.trust) * identity for s in (near, far))
        ratios, directions = eigh(far, near)
        stretches = directions * np.maximum(ratios - 1, 0) @ directions.T
        return unit_rows(points @ np.float32(np.linalg.cholesky(identity + strength * stretches)))

    def evidence(self, memberships: Floats) -> Floats:
        """Log evidence for each document's cluster, from the clusters of those paired with it.

        It rests on how much more often than by chance two clusters are paired, so it also serves
        when a class spans several clusters. Where some answers are reversed, it finds that even
        a farther document is often from the anchor's own cluster.
        """
        same, rows = np.eye(memberships.shape[1], dtype=np.float32), np.flatnonzero(self._num_pairs)
        named = memberships[rows]

        def log_lifts(pairs: csr_array, expected: Floats) -> Floats:
            pairs = pairs[rows][:, rows]
            counts = named.T @ (pairs @ named) + 0.1 + 5 * expected
            ends = counts.sum(axis=0)
            lifts = named @ (counts * ends.sum() / np.outer(ends, ends))
            return pairs @ np.log(np.where(lifts > 0, lifts, 1))

        evidence = np.zeros_like(memberships)
        evidence[rows] = log_lifts(self.closer, same) + log_lifts(self.farther, 1 - same)
        evidence[rows] /= np.maximum(self._num_pairs[rows, None] / _MOST_PAIRS, 1)
        return evidence


class MustLinks:
    """How closer pairs fall within and between clusters, as the clusters are joined.

    A closer document is taken for a random member of the anchor's own cluster, or now and then
    of the corpus. So two clusters that each keep their many pairs to themselves are different.
    """

    def __init__(self, pairs: TripletPairs, labels: Longs, weight: float) -> None:
        members = csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
        self._between = (members.T @ pairs.affinity @ members).toarray()
        self._shares = members.sum(axis=0) / len(labels) + 1e-9
        # Dense triplets have placed the points already, and a class must be free to split.
        self._weight = weight * (1 - pairs.coverage()) ** 2

    def losses(self, cluster: int) -> Doubles:
        """What it costs to join each cluster to this one."""
        within, shares = self._between.diagonal() / 2, self._shares
        apart = within * np.log1p(_CLOSER_ODDS / shares)
        together = within + within[cluster] + self._between[cluster]
        together *= np.log1p(_CLOSER_ODDS / (shares + shares[cluster]))
        return self._weight * np.logaddexp(0, _ODDS_APART + apart + apart[cluster] - together)

    def join(self, kept: int, gone: int) -> None:
        self._between[kept] += self._between[gone]
        self._between[:, kept] += self._between[:, gone]
        self._shares[kept] += self._shares[gone]
