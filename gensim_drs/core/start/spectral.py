"""The spectral start: cluster the documents, guided by triplets, seed words and embeddings.

From a random start the topics settle before the triplets can move them, so this matters more
than anything that follows it.
"""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from gensim_drs.core.seeds import claims
from guided_topics.core import start
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import closeness, word_evidence
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Ids, unit_rows

from .clustering import cluster_sums, fine_clusters, merge, nearest, refine, similarity
from .triplet_pairs import Pairs

# Rare words say more of what a text is about than their idf allows.
_RARITY_POWER = 1.5
_BAYES_ROUNDS = 6
_BAYES_SMOOTHING = 0.05
# In log odds, for one standard deviation of closeness to the clusters' centres.
_CENTRE_PULL = 0.6
# What a cosine of 1 to a cluster's mean embedding is worth, in log odds.
_EMBEDDING_EVIDENCE = 10


def check_embeddings(embeddings: Any, num_documents: int) -> Floats | None:
    if embeddings is None:
        return None
    table = np.asarray(embeddings)
    if table.dtype.kind not in "biuf" or table.ndim != 2 or not table.shape[1]:
        raise ValueError(
            "embeddings must be a dense matrix of numbers with a row for each document, "
            f"not shape {table.shape} of {table.dtype}."
        )
    if len(table) != num_documents:
        raise ValueError(
            f"embeddings has {len(table)} rows, but the corpus has {num_documents} documents."
        )
    finite = np.isfinite(table).all(axis=1)
    if not finite.all():
        raise ValueError(f"Row {finite.argmin()} of the embeddings holds NaN or infinity.")
    largest = max(float(table.max(initial=0)), -float(table.min(initial=0)))
    return (table / (largest or 1)).astype(np.float32, copy=False)


def spectral_memberships(
    corpus: PackedCorpus,
    num_topics: int,
    triplets: Ids,
    embeddings: Floats | None,
    eta: np.ndarray,
    seed: int,
    workers: int = 1,
) -> Floats:
    """Each document's probability of belonging to each topic's cluster: shape (D, K)."""
    random = np.random.default_rng(seed)
    pairs = Pairs(triplets, len(corpus)) if len(triplets) else None
    claimed = claims(eta)
    dimensions = min(max(3 * num_topics, 64), 160)

    with single_threaded_libraries(), Runner(workers) as runner:
        tfidf = SparseProducts.of(start.tfidf(corpus, _RARITY_POWER).matrix(), runner)
        points = start.centred(start.principal_points(tfidf, dimensions, random))
        if embeddings is not None:
            embeddings = start.principal_points(
                embeddings - embeddings.mean(axis=0), dimensions, random
            )
            points = unit_rows(np.hstack([points, embeddings]))

        guided, sums = _cluster(points, num_topics, pairs, random, runner)
        if claimed is not None:
            sums = _follow_seeds(sums, guided, tfidf @ claimed, claimed)

        memberships = _softmax(guided @ unit_rows(sums).T * float(4 + 2 * np.log(num_topics)))
        return _naive_bayes(tfidf, points, memberships, pairs, embeddings, claimed)


def _cluster(
    points: Floats,
    num_topics: int,
    pairs: Pairs | None,
    random: np.random.Generator,
    runner: Runner,
) -> tuple[Floats, Floats]:
    """Return the points as the triplets reshape them, and each cluster's sum of them."""
    count = num_topics + min(12 * num_topics, 250)
    fine = fine_clusters(points, count, random, runner)

    def merged(points: Floats, weights: Floats) -> Floats:
        sums = refine(points, weights, cluster_sums(points, weights, fine, count), 1, runner)
        return refine(points, weights, merge(sums, num_topics), 8, runner)

    sums = merged(points, np.ones(len(points), np.float32))
    if not pairs:
        return points, sums

    # Many clusterings fit about equally well. So that a few triplets nudge the topics and
    # do not reshuffle them, the unguided clusters stay unless new ones fit clearly better.
    labels = nearest(points, sums, runner)
    points, weights = pairs.reshape(points), pairs.weights(num_topics)
    nudged = refine(points, weights, cluster_sums(points, weights, labels, num_topics), 3, runner)
    afresh = merged(points, weights)
    clear_gain = 1 + 0.01 * (1 - pairs.trust) ** 2
    return points, afresh if similarity(afresh) > clear_gain * similarity(nudged) else nudged


def _follow_seeds(sums: Floats, points: Floats, scores: Floats, claimed: Floats) -> Floats:
    """Give each seeded topic the centre of its seed words' documents, in place of the nearest."""
    seeded = np.flatnonzero(claimed.max(axis=0) > 0.1)
    centres = unit_rows(scores[:, seeded].T @ points)
    _, replaced = linear_sum_assignment(centres @ unit_rows(sums).T, maximize=True)
    ordered = np.empty_like(sums)
    ordered[seeded] = centres
    ordered[np.delete(np.arange(len(sums)), seeded)] = np.delete(sums, replaced, axis=0)
    return ordered


def _naive_bayes(
    tfidf: SparseProducts,
    points: Floats,
    memberships: Floats,
    pairs: Pairs | None,
    embeddings: Floats | None,
    claimed: Floats | None,
) -> Floats:
    """EM over all words, which recovers the detail that the SVD left out."""
    prior: Any = _BAYES_SMOOTHING
    if claimed is not None:
        prior += claimed * (tfidf.T @ np.ones((len(memberships), 1), np.float32))
    for _ in range(_BAYES_ROUNDS):
        evidence = word_evidence(tfidf, memberships, prior)
        evidence += _CENTRE_PULL * closeness(points, memberships)
        if pairs:
            evidence += pairs.evidence(memberships)
        if embeddings is not None:
            evidence += _EMBEDDING_EVIDENCE * embeddings @ unit_rows(memberships.T @ embeddings).T
        memberships = _softmax(evidence)
    return memberships


def _softmax(evidence: Floats) -> Floats:
    """With a floor, since denormal numbers are slow."""
    odds = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -25))
    return odds / odds.sum(axis=1, keepdims=True)
