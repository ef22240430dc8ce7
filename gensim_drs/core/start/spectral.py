"""The spectral start: cluster the documents, guided by triplets, seeds and embeddings.

From a random start the topics settle before the triplets can move them, so this matters more
than anything that follows it.
"""

from functools import cached_property

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.start import floored_softmax, word_evidence
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Ids, Longs

from . import clustering
from .seeding import Seeding, SeedPrior
from .space import Space
from .triplet_pairs import TripletPairs
from .trust import are_trusted

_FURTHER_SMOOTHING = 4
# Groups that hold less than this share of the documents are examples of their classes.
_FEW = 0.1
# Clusters beyond those wanted, for articles, and for texts of a few words and no embeddings.
_LONG_SURPLUS, _SHORT_SURPLUS = 1, 6
_LEAST_CLUSTER_SIZE = 10
_BAYES_SMOOTHING = 0.05
_SIZE_EVIDENCE = 0.5

# These pairs of settings are for words alone, and for a trusted encoder.
_BAYES_ROUNDS = 5, 2
_JOINING_POWER = 1, 0.55
# In log odds, when all of a document's neighbours agree.
_NEIGHBOUR_EVIDENCE = 4, 12
# In log odds, for a unit of cosine to a cluster's centre.
_ENCODER_EVIDENCE = 0, 16


def spectral_memberships(
    corpus: PackedCorpus,
    num_topics: int,
    triplets: Ids,
    embeddings: Floats | None,
    word_share: float,
    seeds: SeedPrior | None,
    seed: int,
    workers: int = 1,
) -> Floats:
    """Each document's probability of belonging to each topic's cluster: shape (D, K)."""
    random = np.random.default_rng(seed)
    with single_threaded_libraries(), Runner(workers) as runner:
        space = Space.of(corpus, embeddings, word_share, num_topics, random, runner)
        pairs = TripletPairs(triplets, len(corpus)) if are_trusted(triplets, space) else None
        vectors = None if space.vectors is None else space.searched_vectors
        space = space.measured_by(pairs) if pairs and pairs.are_many else space
        cluster = _Clusterer(space, pairs, random)
        weights = space.weights()
        labels = cluster(num_topics, weights)
        seeding = Seeding.of(seeds, space.tfidf, embeddings) if seeds else None
        if seeding:
            labels = seeding.claim(labels, space.points, cluster)
        memberships = (labels[:, None] == range(num_topics)).astype(np.float32)
        # Seeded topics must grow from their matches, as they do by words alone.
        for _ in range(_BAYES_ROUNDS[0] if seeding else round(space.by_trust(*_BAYES_ROUNDS))):
            memberships *= weights[:, None]
            evidence = _evidence(memberships, space, pairs, vectors, seeding)
            memberships = runner.by_rows(floored_softmax, evidence)
        return memberships


class _Clusterer:
    def __init__(
        self, space: Space, pairs: TripletPairs | None, random: np.random.Generator
    ) -> None:
        self._space, self._pairs, self._random = space, pairs, random
        sparseness = space.brevity * space.word_share
        self._surplus = round(_LONG_SURPLUS + sparseness * (_SHORT_SURPLUS - _LONG_SURPLUS))
        if pairs:
            self._guided = space.guided(pairs)
            self._gathered = pairs.gather(self._guided, own_place=0)

    def __call__(self, count: int, weights: Floats) -> Longs:
        space, pairs, runner = self._space, self._pairs, self._space.runner
        many = count + min(12 * count, 250)
        fine = clustering.fine_clusters(space.points, weights, many, self._random, runner)
        room = int(np.count_nonzero(weights)) // _LEAST_CLUSTER_SIZE - count
        surplus = max(min(count // 2, self._surplus, room), 0)
        plan = fine, count, surplus, space.by_trust(*_JOINING_POWER)

        def unguided() -> Longs:
            return clustering.uneven_clusters(
                space.points, self._distant, weights, *plan, None, runner
            )

        if not pairs:
            return unguided()
        groups = pairs.groups()
        is_few = count / 2 <= groups.max() < count and np.mean(groups >= 0) < _FEW
        if is_few and pairs.set_apart(groups):
            # Smoothed alone, the few known documents would pass for their commonest subject.
            points = np.hstack([space.points, space.own_points])
            return clustering.anchored(points, weights, unguided(), groups, runner)

        points, heavier = self._guided, weights * pairs.weights()
        afresh = clustering.uneven_clusters(points, self._gathered, heavier, *plan, pairs, runner)
        if pairs.are_many:
            return afresh
        # Many clusterings fit about equally well. So that a few triplets nudge the topics and
        # do not reshuffle them, the unguided clusters stay unless new ones fit clearly better.
        labels = unguided()
        fits = [clustering.similarity(points, heavier, each) for each in (labels, afresh)]
        return afresh if fits[1] > fits[0] * (1 + 0.01 * (1 - pairs.trust) ** 2) else labels

    @cached_property
    def _distant(self) -> Floats:
        """A longer walk ends alike within a subject."""
        return self._space.neighbours.smooth(self._space.points, _FURTHER_SMOOTHING)


def _evidence(
    memberships: Floats,
    space: Space,
    pairs: TripletPairs | None,
    vectors: Floats | None,
    seeding: Seeding | None,
) -> Floats:
    """A step of naive Bayes EM over all words, which recovers the detail that the axes left out."""
    sizes = memberships.sum(axis=0) + np.float32(1e-3)
    # In proportion, or a small cluster would draw every text that has a rare word.
    evidence = word_evidence(space.tfidf, memberships, _BAYES_SMOOTHING * sizes / sizes.mean())
    if space.brevity:  # an article's own words are evidence enough
        evidence += space.brevity * _SIZE_EVIDENCE * np.log(sizes)
        agreement = _NEIGHBOUR_EVIDENCE[0] if seeding else space.by_trust(*_NEIGHBOUR_EVIDENCE)
        evidence += space.brevity * agreement * space.neighbours.mean(memberships)
    if vectors is not None:
        evidence += space.by_trust(*_ENCODER_EVIDENCE) * _nearness(vectors, memberships, sizes)
    if pairs:
        evidence += pairs.evidence(memberships)
    if seeding:
        evidence += seeding.evidence(memberships)
    return evidence


def _nearness(points: Floats, memberships: Floats, sizes: Floats) -> Floats:
    """Minus half the squared distance to each cluster's centre, but for a constant."""
    centres = memberships.T @ points / sizes[:, None]
    return points @ centres.T - points.any(1, keepdims=True) * (np.square(centres).sum(axis=1) / 2)
