"""Where both models begin: tf-idf, its main axes, and naive Bayes to refine a guess at groups."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from guided_topics import kernels
from guided_topics.kernels.arrays import Floats, empty_table, unit_rows

from .corpus import PackedCorpus
from .products import SparseProducts
from .threads import Runner

_POWER_STEPS = 4
_ROWS_IN_CACHE = 2048


def tfidf(corpus: PackedCorpus, idf_power: float, weights: ArrayLike = 1) -> PackedCorpus:
    """Rows of length 1. Each word's idf is raised to the power, and multiplied by its weight."""
    frequencies = corpus.frequencies(in_documents=True)
    idf = np.log((len(corpus) + 1) / (frequencies + 0.5)).astype(np.float32)
    word_weights = idf**idf_power * np.asarray(weights, np.float32)
    values, squares = np.empty_like(corpus.counts), np.empty(len(corpus), np.float32)
    kernels.active.weigh_log_counts(corpus.words, corpus.counts, word_weights, values)
    for rows, part in replace(corpus, counts=values).chunks(_ROWS_IN_CACHE):
        filled = np.flatnonzero(np.diff(part.offsets))
        squares[rows] = 1
        squares[rows][filled] = np.add.reduceat(np.square(part.counts), part.offsets[filled])
    kernels.active.divide_rows(corpus.offsets, np.maximum(np.sqrt(squares), 1e-20), values)
    return replace(corpus, counts=values)


def principal_points(
    matrix: SparseProducts, dimensions: int, random: np.random.Generator
) -> Floats:
    """Rows in the leading singular directions, found by subspace iteration."""
    runner, size = matrix.runner, min(dimensions, *matrix.shape)
    # Signs start as well as Gaussian numbers do, and are drawn far sooner.
    basis = random.integers(2, size=(matrix.shape[0], size), dtype=np.int8) - np.float32(0.5)
    for step in range(1, _POWER_STEPS + 1):
        image = matrix.by_strips(lambda strip, _: matrix.times(matrix.T.times(strip)), basis)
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
    squared = weighted.squared

    def evidence(members: Floats, columns: slice) -> Floats:
        counts, smoothing = weighted.T.times(members), prior
        if isinstance(prior, np.ndarray):
            smoothing = np.resize(prior[columns], members.shape[1])
        totals = Runner(1).total(partial(np.sum, axis=0), counts) + len(counts) * smoothing
        counts += smoothing
        own_votes = squared.times(np.reciprocal(counts, out=empty_table(*counts.shape)))
        own_votes *= members
        counts /= totals.astype(np.float32)
        return weighted.times(np.log(counts, out=counts)) - own_votes

    return weighted.by_strips(evidence, groups)


def closeness(points: Floats, groups: Floats) -> Floats:
    """Each point's cosine to each group's centre, in standard deviations."""
    return standardised(points @ unit_rows(groups.T @ points).T)


def standardised(scores: Floats) -> Floats:
    return scores / max(float(scores.std()), 1e-6)


def floored_softmax(evidence: Floats) -> Floats:
    """The floor keeps out denormal numbers, which are slow."""
    odds = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -25))
    return odds / odds.sum(axis=1, keepdims=True)
