"""Guessed labels for the unlabelled documents.

Without them, where labels are few, the rest of the text pulls the topics away from the labels.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.randomness import generator_for
from guided_topics.core.start import closeness, standardised, word_evidence
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, unit_rows
from spacy_sltm.core.pooling import Pooling
from spacy_sltm.core.prediction.calibration import activate
from spacy_sltm.core.purposes import Purpose

_ROUNDS = 10
_SMOOTHING, _SHARPNESS = 0.07, 2
_LABELLED_WEIGHT = 3
_DIMENSIONS = 100
_MOST_DOCUMENTS_FOR_AXES = 20_000
# In log odds, for one standard deviation: of the labelled documents' linear model in the first
# guess and in later ones, and of closeness to the guessed groups' centres.
_FIRST_PULL, _LINEAR_PULL, _CENTRE_PULL = 0.4, 0.2, 0.3


def are_few(groups: Floats) -> bool:
    """Whether under a fifth of the documents are labelled."""
    return 5 * int(groups.any(axis=1).sum()) < len(groups)


def with_pseudo_labels(groups: Floats, corpus: PackedCorpus, seed: int, runner: Runner) -> Floats:
    """Fill in the rows of zeros by naive Bayes; where labels are few, by EM from a latent space."""
    is_labelled = groups.max(axis=1) > 0
    if is_labelled.all():
        return groups
    weighted = _weighting(corpus).weigh(corpus)
    matrix, ruled_out = SparseProducts.of(weighted.matrix(), runner), _ruled_out(groups)

    def filled(logits: np.ndarray) -> Floats:
        guesses = activate(logits + ruled_out, exclusive=True)
        return np.where(is_labelled[:, None], groups, guesses).astype(np.float32)

    if not are_few(groups):
        return filled(_SHARPNESS * word_evidence(matrix, groups, _SMOOTHING))

    points = _latent_points(weighted, seed)
    linear = standardised(points @ _ridge(points[is_labelled], groups[is_labelled]))
    trust = np.where(is_labelled, _LABELLED_WEIGHT, 1).astype(np.float32)[:, None]
    guessed = filled(_FIRST_PULL * linear)
    for _ in range(_ROUNDS):
        evidence = word_evidence(matrix, trust * guessed, _SMOOTHING)
        # The labelled documents keep a say, or the groups would drift to the corpus's own clusters.
        guessed = filled(
            evidence + _LINEAR_PULL * linear + _CENTRE_PULL * closeness(points, guessed)
        )
    return guessed


class PseudoLabeller(NamedTuple):
    """Naive Bayes on a sample's groups, for the unlabelled documents beyond it."""

    weighting: Pooling
    log_words: Floats
    ruled_out: Floats

    @classmethod
    def of(cls, groups: Floats, corpus: PackedCorpus) -> Self:
        weighting = _weighting(corpus)
        counts = weighting.weigh(corpus).matrix().T @ groups + np.float32(_SMOOTHING)
        return cls(weighting, np.log(counts / counts.sum(axis=0)), _ruled_out(groups))

    def filled(self, groups: Floats, corpus: PackedCorpus) -> Floats:
        evidence = self.weighting.weigh(corpus).matrix() @ self.log_words
        guesses = activate(_SHARPNESS * evidence + self.ruled_out, exclusive=True)
        return np.where(groups.any(axis=1, keepdims=True), groups, guesses).astype(np.float32)


def _weighting(corpus: PackedCorpus) -> Pooling:
    """Rare words say most about what a text is about, so their weights count twice."""
    tfidf = Pooling.tfidf(corpus)
    return replace(tfidf, feature_weights=tfidf.feature_weights**2)


def _ruled_out(groups: Floats) -> Floats:
    return np.where(groups.any(axis=0), 0, -np.inf).astype(np.float32)


def _latent_points(weighted: PackedCorpus, seed: int) -> Floats:
    """Each document's direction from the mean, along the main axes of a sample."""
    from sklearn.utils.extmath import randomized_svd

    generator = generator_for(seed, Purpose.LATENT_AXES)
    rows = np.sort(generator.permutation(len(weighted))[:_MOST_DOCUMENTS_FOR_AXES])
    sample = weighted.take(rows).matrix()
    size, svd_seed = min(_DIMENSIONS, *sample.shape), generator.integers(2**32)
    axes = randomized_svd(sample, size, n_iter=3, transpose=False, random_state=svd_seed)[2]
    points = unit_rows(weighted.matrix() @ axes.T)
    return unit_rows(points - points[rows].mean(axis=0), least=1e-3)


def _ridge(points: Floats, groups: Floats) -> Floats:
    gram = points.T @ points + np.eye(points.shape[1], dtype=np.float32)
    return np.linalg.solve(gram, points.T @ (groups - groups.mean(axis=0)))
