"""From logits to probabilities, and the factors that make those right."""

from collections.abc import Sequence

import numpy as np

from guided_topics import kernels
from guided_topics.kernels.arrays import Doubles
from spacy_sltm.core.labels.scheme import LabelScheme, Targets

_LEAST_FACTOR, _MOST_FACTOR = 0.05, 20.0


def activate(logits: np.ndarray, exclusive: bool) -> Doubles:
    """A softmax over exclusive labels, or a sigmoid for each."""
    outputs = np.empty(logits.shape)
    kernels.active.activate_rows(np.ascontiguousarray(logits, np.float64), exclusive, outputs)
    return outputs


def cross_entropy(logits: np.ndarray, targets: Targets, exclusive: bool) -> tuple[float, Doubles]:
    """The summed loss, and its gradient."""
    if exclusive:
        logits = logits - logits.max(axis=1, keepdims=True)
        totals = (powers := np.exp(logits)).sum(axis=1, keepdims=True)
        losses = targets.values * (np.log(totals) - logits)
    else:
        totals = 1 + (powers := np.exp(logits := np.clip(logits, -50, 50)))
        losses = np.log(totals) - targets.values * logits
    loss = float((losses * targets.importance).sum(dtype=np.float64))
    return loss, targets.importance * (powers / totals - targets.values)


def entropy(logits: np.ndarray, exclusive: bool) -> float:
    """The loss that these logits expect of themselves. It is never quite 0."""
    chances = activate(logits, exclusive).astype(np.float32)
    return cross_entropy(logits, Targets(chances, np.ones_like(chances)), exclusive)[0] + 1e-6


def best_factors(
    experts: Sequence[Doubles], first: Sequence[float], targets: Targets, scheme: LabelScheme
) -> list[float]:
    """The factors on each expert's logits whose sum gives the least cross-entropy.

    As in Platt scaling, n documents count as evidence of at most n + 1 right in n + 2.
    Otherwise a small set without errors would call for certainty.
    """
    from scipy.optimize import minimize  # here, since spaCy imports this module in every process

    size, num_labels = targets.values.shape
    doubt = 0 if scheme.task == "regression" else 2 / (size + 2)
    values = targets.values * (1 - doubt) + doubt / (num_labels if scheme.exclusive else 2)
    doubted = Targets(values, targets.importance)

    def loss_and_slopes(factors: Doubles) -> tuple[float, Doubles]:
        logits = np.einsum("e,edl->dl", factors.astype(np.float32), stacked)
        loss, errors = cross_entropy(logits, doubted, scheme.exclusive)
        return loss / size, (errors * stacked).sum(axis=(1, 2), dtype=np.float64) / size

    stacked, bounds = np.array(experts, np.float32), [(_LEAST_FACTOR, _MOST_FACTOR)] * len(experts)
    return minimize(loss_and_slopes, first, jac=True, bounds=bounds, tol=1e-6).x.tolist()
