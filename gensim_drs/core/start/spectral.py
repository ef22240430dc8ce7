"""The spectral start: cluster the documents, guided by triplets, seeds and embeddings.

From a random start the topics settle before the triplets can move them, so this matters more
than anything that follows it.
"""

import numpy as np

from gensim_drs.core.meanings import Meanings
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.start import word_evidence
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Ids, Longs

from . import clustering
from .seeding import Seeding, Seeds
from .space import Space
from .triplet_pairs import Pairs
from .trust import are_trusted

_FURTHER_SMOOTHING = 4
# Clusters beyond those wanted, for articles, and for texts of a few words and no embeddings.
_LONG_SURPLUS, _SHORT_SURPLUS = 1, 6
_LEAST_CLUSTER_SIZE = 10
_BAYES_ROUNDS = 5
_BAYES_SMOOTHING = 0.05
# In log odds, when all of a document's neighbours agree.
_NEIGHBOUR_EVIDENCE = 4
_SIZE_EVIDENCE = 0.5
# Neighbours have already passed on much of what the embeddings say.
_MEANING_EVIDENCE = 0.25
# Groups that hold less than this share of the documents are examples of their classes.
_FEW = 0.1


def spectral_memberships(
    corpus: PackedCorpus,
    num_topics: int,
    triplets: Ids,
    embeddings: Floats | None,
    seeds: Seeds | None,
    seed: int,
    workers: int = 1,
) -> Floats:
    """Each document's probability of belonging to each topic's cluster: shape (D, K)."""
    random = np.random.default_rng(seed)
    with single_threaded_libraries(), Runner(workers) as runner:
        space = Space.of(corpus, embeddings, num_topics, random, runner)
        pairs = Pairs(triplets, len(corpus)) if are_trusted(triplets, space) else None
        space = space.measured_by(pairs) if pairs else space
        cluster = _Clusterer(space, pairs, random, runner)
        weights = space.weights()
        labels = cluster(num_topics, weights)
        seeding = Seeding.of(seeds, space.tfidf, embeddings) if seeds else None
        if seeding:
            labels = seeding.claim(labels, cluster.points, cluster)
        memberships = (labels[:, None] == range(num_topics)).astype(np.float32)
        for _ in range(_BAYES_ROUNDS):
            memberships *= weights[:, None]
            evidence = _evidence(memberships, space, pairs, embeddings, seeding)
            memberships = runner.by_rows(_softmax, evidence)
        return memberships


class _Clusterer:
    def __init__(
        self,
        space: Space,
        pairs: Pairs | None,
        random: np.random.Generator,
        runner: Runner,
    ) -> None:
        self._pairs, self._random, self._runner = pairs, random, runner
        sparseness = space.brevity * space.word_share
        self._surplus = round(_LONG_SURPLUS + sparseness * (_SHORT_SURPLUS - _LONG_SURPLUS))
        self.points, self._own_points = space.points, space.own_points
        # A longer walk ends alike within a subject.
        self._distant = space.neighbours.smooth(self.points, _FURTHER_SMOOTHING)
        if pairs:
            self._guided = space.guided(pairs)
            self._gathered = pairs.gather(self._guided, own_place=0)

    def __call__(self, count: int, weights: Floats) -> Longs:
        points, pairs, runner = self.points, self._pairs, self._runner
        many = count + min(12 * count, 250)
        fine = clustering.fine_clusters(points, weights, many, self._random, runner)
        room = int(np.count_nonzero(weights)) // _LEAST_CLUSTER_SIZE - count
        surplus = max(min(count // 2, self._surplus, room), 0)
        labels = clustering.uneven_clusters(
            points, self._distant, weights, fine, count, surplus, runner
        )
        if not pairs:
            return labels

        groups = pairs.groups()
        if count / 2 <= groups.max() < count and np.mean(groups >= 0) < _FEW:
            # Smoothed alone, the few known documents would pass for their commonest subject.
            points = np.hstack([points, self._own_points])
            return clustering.anchored(points, weights, labels, groups, runner)

        points, weights = self._guided, weights * pairs.weights()
        afresh = clustering.uneven_clusters(
            points, self._gathered, weights, fine, count, surplus, runner
        )
        if pairs.trust > 0.5:
            return afresh
        # Many clusterings fit about equally well. So that a few triplets nudge the topics and
        # do not reshuffle them, the unguided clusters stay unless new ones fit clearly better.
        fits = [clustering.similarity(points, weights, each) for each in (labels, afresh)]
        return afresh if fits[1] > fits[0] * (1 + 0.01 * (1 - pairs.trust) ** 2) else labels


def _evidence(
    memberships: Floats,
    space: Space,
    pairs: Pairs | None,
    embeddings: Floats | None,
    seeding: Seeding | None,
) -> Floats:
    """A step of naive Bayes EM over all words, which recovers the detail that the axes left out."""
    sizes = memberships.sum(axis=0) + np.float32(1e-3)
    # In proportion, or a small cluster would draw every text that has a rare word.
    evidence = word_evidence(space.tfidf, memberships, _BAYES_SMOOTHING * sizes / sizes.mean())
    if space.brevity:  # an article's own words are evidence enough
        evidence += space.brevity * _SIZE_EVIDENCE * np.log(sizes)
        evidence += space.brevity * _NEIGHBOUR_EVIDENCE * space.neighbours.mean(memberships)
    if embeddings is not None and space.meanings is not None:
        evidence += _MEANING_EVIDENCE * Meanings.of(embeddings, memberships).evidence(embeddings)
    if pairs:
        evidence += pairs.evidence(memberships)
    if seeding:
        evidence += seeding.evidence(memberships)
    return evidence


def _softmax(evidence: Floats) -> Floats:
    """With a floor, since denormal numbers are slow."""
    odds = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -25))
    return odds / odds.sum(axis=1, keepdims=True)
