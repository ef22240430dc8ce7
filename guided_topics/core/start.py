"""Where both models begin: tf-idf, its main axes, and naive Bayes to refine a guess at groups."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from guided_topics.kernels.arrays import Floats, unit_rows

from .corpus import PackedCorpus
from .products import SparseProducts

_POWER_STEPS = 4


def tfidf(corpus: PackedCorpus, idf_power: float, weights: ArrayLike = 1) -> PackedCorpus:
    """Rows of length 1. Each word's idf is raised to the power, and multiplied by its weight."""
    frequencies = np.bincount(corpus.words, minlength=corpus.num_terms)
    idf = np.log((len(corpus) + 1) / (frequencies + 0.5)).astype(np.float32)
    values = np.log1p(corpus.counts)
    values *= (idf**idf_power * np.asarray(weights, np.float32))[corpus.words]
    lengths = np.sqrt(corpus.matrix(np.square(values)).sum(axis=1))
    values /= np.repeat(np.maximum(lengths, 1e-20), np.diff(corpus.offsets))
    return replace(corpus, counts=values)


def principal_points(
    matrix: SparseProducts, dimensions: int, random: np.random.Generator
) -> Floats:
    """Rows in the leading singular directions, found by subspace iteration."""
    runner, size = matrix.runner, min(dimensions, *matrix.shape)
    # Signs start as well as Gaussian numbers do, and are drawn far sooner.
    basis = random.integers(2, size=(matrix.shape[0], size), dtype=np.int8) - np.float32(0.5)
    for step in range(1, _POWER_STEPS + 1):
        image = matrix @ (matrix.T @ basis)
        powers, axes = np.linalg.eigh(runner.total(lambda rows: rows.T @ rows, image))
        # Directions that rounding alone made stay small.
        powers = np.maximum(powers, 1e-6 * powers[-1] + 1e-30)
        # `powers` are the singular values to the fourth.
        scaled = (axes * powers ** (-0.25 if step == _POWER_STEPS else -0.5)).astype(np.float32)
        basis = runner.by_rows(scaled.__rmatmul__, image)
    return runner.by_rows(unit_rows, basis)


def centred(points: Floats) -> Floats:
    """What all documents share says nothing of their clusters. Empty ones stay at the origin."""
    is_filled = points.any(axis=1, keepdims=True)
    mean = points.sum(axis=0) / max(int(is_filled.sum()), 1)
    return unit_rows(points - is_filled * mean, least=1e-3)


def word_evidence(weighted: SparseProducts, groups: Floats, prior: float | Floats) -> Floats:
    """Each document's log likelihood in each group, less its own vote to first order.

    With that vote, a document's rare words would hold it in whichever group it started.
    """
    counts, by_rows = weighted.T @ groups, weighted.runner.by_rows
    totals = weighted.runner.total(partial(np.sum, axis=0), counts) + len(counts) * prior
    totals = totals.astype(np.float32)
    votes = weighted @ by_rows(lambda rows: np.log((rows + prior) / totals), counts)
    own_votes = weighted.squared @ by_rows(lambda rows: 1 / (rows + prior), counts)
    return by_rows(lambda every, own, group: every - own * group, votes, own_votes, groups)


def closeness(points: Floats, groups: Floats) -> Floats:
    """Each point's cosine to each group's centre, in standard deviations."""
    return standardised(points @ unit_rows(groups.T @ points).T)


def standardised(scores: Floats) -> Floats:
    return scores / max(float(scores.std()), 1e-6)


def floored_softmax(evidence: Floats) -> Floats:
    """The floor keeps out denormal numbers, which are slow."""
    odds = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -25))
    return odds / odds.sum(axis=1, keepdims=True)
