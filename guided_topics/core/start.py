"""Where both models begin: tf-idf, its main axes, and naive Bayes to refine a guess at groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from guided_topics.kernels.arrays import Floats, unit_rows

from .corpus import PackedCorpus
from .products import SparseProducts

_POWER_STEPS = 4


def tfidf(corpus: PackedCorpus, rarity_power: float) -> PackedCorpus:
    """Rows of length 1, with each word's idf raised to the power."""
    frequencies = np.bincount(corpus.words, minlength=corpus.num_terms)
    idf = np.log((len(corpus) + 1) / (frequencies + 0.5)).astype(np.float32)
    values = np.log1p(corpus.counts)
    values *= (idf**rarity_power)[corpus.words]
    lengths = np.sqrt(corpus.matrix(np.square(values)).sum(axis=1))
    values /= np.repeat(np.maximum(lengths, 1e-20), np.diff(corpus.offsets))
    return replace(corpus, counts=values)


def principal_points(matrix: Any, dimensions: int, random: np.random.Generator) -> Floats:
    """Rows in the leading singular directions, found by subspace iteration."""
    shape = (matrix.shape[0], min(dimensions, *matrix.shape))
    basis = random.standard_normal(shape, np.float32)
    for _ in range(_POWER_STEPS):
        image = matrix @ (matrix.T @ basis)
        powers, axes = np.linalg.eigh((image.T @ image).astype(np.float64))
        # Directions that rounding alone made stay small.
        powers = np.maximum(powers, 1e-6 * powers[-1] + 1e-30)
        basis = image @ (axes / np.sqrt(powers)).astype(np.float32)
    return unit_rows(basis * powers**0.25)  # `powers` are the singular values to the fourth


def centred(points: Floats) -> Floats:
    """What all documents share says nothing of their clusters. Empty ones stay at the origin."""
    is_filled = points.any(axis=1, keepdims=True)
    mean = points.sum(axis=0) / max(int(is_filled.sum()), 1)
    return unit_rows(points - is_filled * mean, least=1e-3)


def word_evidence(weighted: SparseProducts, groups: Floats, prior: float | Floats) -> Floats:
    """Each document's log likelihood in each group, less its own vote to first order.

    With that vote, a document's rare words would hold it in whichever group it started.
    """
    counts = weighted.T @ groups + prior
    votes, own_votes = weighted.runner.results(
        lambda: weighted @ np.log(counts / counts.sum(axis=0)),
        lambda: (weighted.squared @ (1 / counts)) * groups,
    )
    return votes - own_votes


def closeness(points: Floats, groups: Floats) -> Floats:
    """Each point's cosine to each group's centre, in standard deviations."""
    return standardised(points @ unit_rows(groups.T @ points).T)


def standardised(scores: Floats) -> Floats:
    return scores / max(float(scores.std()), 1e-6)


def floored_softmax(evidence: Floats) -> Floats:
    """The floor keeps out denormal numbers, which are slow."""
    odds = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -25))
    return odds / odds.sum(axis=1, keepdims=True)
