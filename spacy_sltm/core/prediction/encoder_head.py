"""Logistic regression on sentence vectors.

It is fitted apart from the words, and only held-out documents say how far to trust each. Fitted
together, whichever learns the training labels faster would leave the other nothing to learn.
"""

import numpy as np

from guided_topics.kernels.arrays import Doubles, Floats, unit_rows
from spacy_sltm.core.labels.scheme import LabelScheme, Targets
from spacy_sltm.core.pooling import Labelled
from spacy_sltm.core.vector_head import VectorHead, directions

from .calibration import activate, best_factors, cross_entropy

# On the squared weights, against the summed loss. The first that is no better ends the search.
_PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
USUAL_PENALTY = 0.1
_MOST_STEPS = 30
# In log odds, for one standard deviation of closeness to the centre of a label's documents.
_CENTRE_PULL, _GUESSING_ROUNDS = 3, 3
# Of all the guessed labels together, against all the given ones.
_GUESSES_WEIGHT = 3


class Regression:
    """Each fit starts from the one before."""

    def __init__(self, vectors: Floats, targets: Targets, scheme: LabelScheme) -> None:
        points = directions(vectors)
        self._mean = points.mean(axis=0)
        points = points[targets.labelled] - self._mean
        self._targets, self._scheme = targets.take(targets.labelled), scheme
        powers, axes = np.linalg.eigh((points.T @ points).astype(np.float64))
        # The penalties then suit encoders whose vectors all lie close together too.
        spread = np.sqrt(max(powers.sum() / len(points), 1e-6))
        self._axes = axes / spread
        self._points = np.float32(np.column_stack([points @ self._axes, np.ones(len(points))]))
        self._powers = np.append(np.maximum(powers, 0) / spread**2, len(points))
        self._weights = np.zeros((len(self._powers), len(scheme.labels)))
        self._weights[-1] = scheme.prior_logits(self._targets)

    def fit(self, penalty: float) -> VectorHead:
        from scipy.optimize import minimize

        values, importance = self._targets
        penalties = np.append(np.full(len(self._powers) - 1, penalty), 1e-3)[:, None]
        # Steps are taken in units of each weight's rough curvature, which saves most of them.
        chances = (values * importance).mean(axis=0) / 4
        scales = (self._powers[:, None] * chances + penalties) ** -0.5

        def loss_and_slopes(flat: Doubles) -> tuple[float, Doubles]:
            weights = flat.reshape(scales.shape) * scales
            logits = self._points @ weights.astype(np.float32)
            loss, errors = cross_entropy(logits, self._targets, self._scheme.exclusive)
            slopes = self._points.T @ errors + penalties * weights
            return loss + float((penalties * weights**2).sum()) / 2, (slopes * scales).ravel()

        first, options = (self._weights / scales).ravel(), {"maxiter": _MOST_STEPS, "ftol": 1e-4}
        found = minimize(loss_and_slopes, first, jac=True, method="L-BFGS-B", options=options)
        self._weights = found.x.reshape(scales.shape) * scales
        return VectorHead.of(self._mean, (self._axes @ self._weights[:-1]).T, self._weights[-1])

    def best_on(self, dev: Labelled) -> tuple[VectorHead, float]:
        """The fit, and its penalty, with the least loss once it is calibrated."""
        fits: list[tuple[float, VectorHead, float]] = []
        for penalty in _PENALTIES:
            head = self.fit(penalty)
            logits = head.logits(dev.vectors)
            [factor] = best_factors([logits], [1], dev.targets, self._scheme)
            loss = cross_entropy(factor * logits, dev.targets, self._scheme.exclusive)[0]
            if fits and loss >= fits[-1][0]:
                break
            fits.append((loss, head, penalty))
        return fits[-1][1:]


def pseudo_labels_from_vectors(head: VectorHead, vectors: Floats, targets: Targets) -> Targets:
    """Labels for the unlabelled documents too, which follow their vectors' clusters."""
    is_labelled, logits = targets.importance.any(axis=1, keepdims=True), head.logits(vectors)
    points = unit_rows(directions(vectors) - head.mean)
    values = np.where(is_labelled, targets.values, activate(logits, exclusive=True))
    for _ in range(_GUESSING_ROUNDS):
        closeness = points @ unit_rows(values.T @ points).T
        pulled = logits + _CENTRE_PULL * closeness / max(closeness.std(), 1e-3)
        values = np.where(is_labelled, targets.values, activate(pulled, exclusive=True))
    importance = np.where(is_labelled, targets.importance, _GUESSES_WEIGHT * is_labelled.mean())
    return Targets(values.astype(np.float32), importance.astype(np.float32))
