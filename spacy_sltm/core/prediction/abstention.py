"""When to give no answer."""

import warnings

import numpy as np

from guided_topics.kernels.arrays import Doubles

# Above every score, so that no text is answered.
_NEVER = 2.0


def reliability(
    outputs: Doubles, is_given: np.ndarray, novelty: Doubles, exclusive: bool
) -> Doubles:
    """The probability of exactly the answer given, times how familiar the text is."""
    if exclusive:
        return outputs.max(axis=1) * (1 - novelty)
    return np.where(is_given, outputs, 1 - outputs).prod(axis=1) * (1 - novelty)


def cutoff_for(accuracy: float, scores: Doubles, are_right: np.ndarray) -> float:
    """The lowest score from which held-out answers have that accuracy.

    One more mistake is counted, or a few lucky texts would pass for perfection.
    """
    order = np.argsort(-scores, kind="stable")
    reached = are_right[order].cumsum() >= accuracy * (np.arange(len(order)) + 2)
    # A cut-off cannot fall between two equal scores.
    reached &= np.diff(scores[order], append=-1) < 0
    if not reached.any():
        warnings.warn(
            f"No cut-off gives an accuracy of {accuracy:g} on the {len(scores):,} held-out texts, "
            "so the model abstains on every text. Lower abstain, or label more texts.",
            stacklevel=2,
        )
        return _NEVER
    return float(scores[order[np.flatnonzero(reached)[-1]]])
