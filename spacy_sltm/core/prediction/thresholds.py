"""The probability from which a label is given, where labels do not exclude one another."""

import numpy as np

from guided_topics.kernels.arrays import Doubles
from spacy_sltm.core.labels.scheme import Targets

_CANDIDATES = np.arange(2, 96) / 100
# A label with this many held-out documents goes half way from the common threshold to its own.
_PRIOR_DOCUMENTS = 20


def best_thresholds(probabilities: Doubles, targets: Targets) -> Doubles:
    """Each label's best by F1, shrunk towards the best for all labels together."""
    is_known, is_present = targets.importance > 0, targets.values > 0
    given, right = np.zeros((2, len(_CANDIDATES), probabilities.shape[1]))
    for row, candidate in enumerate(_CANDIDATES):
        is_given = is_known & (probabilities >= candidate)
        given[row], right[row] = is_given.sum(axis=0), (is_given & is_present).sum(axis=0)
    present = is_present.sum(axis=0)
    common = _CANDIDATES[np.argmax(right.sum(axis=1) / (given.sum(axis=1) + present.sum() + 1))]
    own = _CANDIDATES[np.argmax(right / (given + present + 1), axis=0)]
    return common + (own - common) * present / (present + _PRIOR_DOCUMENTS)
