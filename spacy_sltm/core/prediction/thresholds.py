"""Where labels do not exclude one another: each one's calibration, and when it is given."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from guided_topics.kernels.arrays import Doubles, padded_table
from spacy_sltm.core.labels.scheme import Targets

from .calibration import cross_entropy
from .predictor import Predictor

_LOWEST, _USUAL, _HIGHEST = 0.12, 0.25, 0.35
# A label with this many documents needs half the correction of one with none.
_SCANT_DOCUMENTS = 50
# On the squared coefficients, which keeps a small development set from changing much.
_PENALTY = 0.1
_LEAST_SLOPE = 0.2


class LabelCalibration(NamedTuple):
    """Each label's logit becomes slope × logit + shift.

    A label with few documents is learned timidly: its logits stay near its prior, too low for its
    own texts and too high for all the others. Few labels have enough held-out documents for a
    calibration of their own, so one is fitted for all, as a function of their sizes.
    """

    slopes: Doubles
    shifts: Doubles

    @classmethod
    def fit(cls, logits: Doubles, held_out: Targets, training: Targets) -> Self:
        from scipy.optimize import minimize

        importance = np.minimum(training.importance, 1)
        sizes = (training.values * importance).sum(axis=0, dtype=np.float64)
        priors = np.log((sizes + 0.5) / (importance.sum(axis=0) - sizes + 0.5))
        scarcity = _SCANT_DOCUMENTS / (sizes + _SCANT_DOCUMENTS)
        ones, zeros = np.ones_like(sizes), np.zeros_like(sizes)
        # What one unit of each coefficient adds. The logits are stretched about their priors.
        slopes = np.array([ones, scarcity, zeros, zeros])
        shifts = np.array([-priors, -priors * scarcity, ones, scarcity])

        def loss_and_slopes(coefficients: Doubles) -> tuple[float, Doubles]:
            changed = logits * (1 + coefficients @ slopes) + coefficients @ shifts
            loss, errors = cross_entropy(changed, held_out, exclusive=False)
            gradient = slopes @ (errors * logits).sum(axis=0) + shifts @ errors.sum(axis=0)
            penalties = _PENALTY * coefficients
            return loss + float(penalties @ coefficients) / 2, gradient + penalties

        bounds = [(_LEAST_SLOPE - 1, None), (0, None), (None, None), (None, None)]
        found = minimize(loss_and_slopes, np.zeros(4), jac=True, bounds=bounds, tol=1e-6).x
        return cls(1 + found @ slopes, found @ shifts)

    def applied(self, predictor: Predictor) -> Predictor:
        """It is folded into the weights, so that explanations still sum to the logits."""
        slopes, head = self.slopes[:, None], predictor.vector_head
        bias = self.slopes * predictor.bias[0, : len(slopes)] + self.shifts / predictor.sharpness
        return replace(
            predictor,
            label_weights=padded_table(slopes * predictor.label_weights),
            bias=padded_table(bias[None]),
            vector_head=head and head.of(head.mean, slopes * head.weights, self.slopes * head.bias),
        )


def count_matching_thresholds(probabilities: Doubles) -> Doubles:
    """Give each label to as many of these unseen texts as its probabilities sum to, within limits.

    Without the lower limit, a label that was hardly learned would go to texts at random.
    """
    if not len(probabilities):
        return np.full(probabilities.shape[1], _USUAL)
    ranks = np.arange(len(probabilities)) + 0.5
    cuts = [np.interp(column.sum(), ranks, np.sort(column)[::-1]) for column in probabilities.T]
    # A label that half of the texts have needs no help to be found.
    return np.clip(cuts, _LOWEST, np.clip(probabilities.mean(axis=0), _HIGHEST, 0.5))
