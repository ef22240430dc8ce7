"""How many texts have each code, by prediction-powered inference (Angelopoulos et al., 2023).

A model's probabilities give a count that may be far off. Its errors on a random sample, which a
person has checked, say how far. The interval is sound however poor the model is, and the better
the model is, the narrower.
"""

from typing import NamedTuple

import numpy as np

from guided_topics.kernels.arrays import Doubles

_TAIL, _Z = 0.025, 1.96
# In squared errors. A sample with few texts of a code cannot show that the model finds the others.
_DOUBT = 2.0


class CountEstimates(NamedTuple):
    """For each code, in texts. The bounds are those of a 95% interval."""

    estimate: Doubles
    low: Doubles
    high: Doubles


def estimate_counts(truth: np.ndarray, sampled: np.ndarray, others: np.ndarray) -> CountEstimates:
    """Counts among the unchecked texts, whose probabilities are `others`.

    `truth` and `sampled` are the checked texts' codes and probabilities. All three are
    (texts, codes), and the probabilities must come from a fit that saw no checked label.
    """
    size, total = len(truth), len(others)
    if not total:
        return CountEstimates(*np.zeros((3, truth.shape[1])))
    shares, means = truth.mean(axis=0), sampled.mean(axis=0, dtype=np.float64)
    deviations, guesses = truth - shares, sampled - means
    # The model counts only as far as it follows the truth, so it cannot do worse than no model.
    slopes = (deviations * guesses).sum(axis=0) / ((guesses**2).sum(axis=0) + _DOUBT / 4)
    slopes = np.clip(slopes, 0, 1)
    estimate = np.clip(shares + slopes * (others.mean(axis=0, dtype=np.float64) - means), 0, 1)

    left = ((deviations - slopes * guesses) ** 2).sum(axis=0) + _DOUBT
    gain = ((deviations**2).sum(axis=0) + _DOUBT) / left
    # The unchecked texts are finite too, and their own count varies by chance.
    effective = gain / (1 / size + 1 / total)
    low, high = _lower_bound(estimate, effective), 1 - _lower_bound(1 - estimate, effective)
    return CountEstimates(np.round(total * estimate), np.floor(total * low), np.ceil(total * high))


def _lower_bound(share: Doubles, size: Doubles) -> Doubles:
    """Wilson's, or Jeffreys' where that is lower, since Wilson's fails after one or two hits."""
    from scipy.special import betaincinv

    spread = _Z * np.sqrt(share * (1 - share) / size + (_Z / (2 * size)) ** 2)
    wilson = (share + _Z**2 / (2 * size) - spread) / (1 + _Z**2 / size)
    jeffreys = betaincinv(share * size + 0.5, (1 - share) * size + 0.5, _TAIL)
    return np.maximum(np.minimum(wilson, jeffreys), 0)
