"""The probability from which a label is given, where labels do not exclude one another."""

import numpy as np

from guided_topics.kernels.arrays import Doubles
from spacy_sltm.core.labels.scheme import Targets

_CANDIDATES = np.arange(1, 96) / 100
# A label with this many held-out documents goes half way from the common threshold to its own.
_PRIOR_DOCUMENTS = 100
# A label learned from this many documents gets about half the probability that it deserves.
_SCANT_DOCUMENTS = 150


def best_thresholds(probabilities: Doubles, targets: Targets, sizes: np.ndarray) -> Doubles:
    """Each label's best by F1, shrunk towards the best for all labels together.

    That one is lowered for rare labels, by their `sizes` among the training documents.
    """
    is_known, is_present = targets.importance > 0, targets.values > 0
    present = is_present.sum(axis=0)

    def tallies(scales: Doubles | float) -> tuple[Doubles, Doubles]:
        """For each candidate and label, the halves of F1: right answers, and all that count."""
        right, given = np.zeros((2, len(_CANDIDATES), probabilities.shape[1]))
        for row, candidate in enumerate(_CANDIDATES):
            is_given = is_known & (probabilities >= candidate * scales)
            right[row], given[row] = (is_given & is_present).sum(axis=0), is_given.sum(axis=0)
        return right, given + present + 1

    scales = (sizes + 1) / (sizes + 1 + _SCANT_DOCUMENTS)
    right, counted = tallies(scales := scales / scales.max())
    common = scales * _CANDIDATES[np.argmax(right.sum(axis=1) / counted.sum(axis=1))]
    own = _CANDIDATES[np.argmax(np.divide(*tallies(1)), axis=0)]
    return common + (own - common) * present / (present + _PRIOR_DOCUMENTS)
