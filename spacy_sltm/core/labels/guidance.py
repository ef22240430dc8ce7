"""Labels as the topic stage sees them."""

from typing import NamedTuple

import numpy as np

from guided_topics.kernels.arrays import Floats, row_shares

from .scheme import LabelScheme, Targets

_VALUE_LEVELS = 5
_LABEL_STEPS = 4


class LabelGuidance(NamedTuple):
    """Each document's target for W3 · θ, and its weight in the loss: 0 if it is unlabelled."""

    targets: Floats
    weights: Floats
    real_valued: bool

    @classmethod
    def of(cls, targets: Targets, scheme: LabelScheme) -> "LabelGuidance":
        values, importance = targets
        if scheme.task == "regression":
            return cls(values, np.sign(importance[:, 0]), True)
        if scheme.exclusive:
            return cls(values, importance[:, 0], False)
        # W3 · θ is a distribution, so a document spreads over its labels, or has the label "none".
        none = importance.any(axis=1) & ~values.any(axis=1)
        weighted = np.column_stack([values * importance, none]).astype(np.float32)
        counts = np.maximum(values.sum(axis=1), 1)
        return cls(row_shares(weighted), (weighted.sum(axis=1) / counts).astype(np.float32), False)

    def loss(self, predicted: np.ndarray) -> float:
        """The mean cross-entropy, or absolute error."""
        if self.real_valued:
            losses = np.abs(predicted - self.targets)
        else:
            losses = -self.targets * np.log(np.maximum(predicted, 1e-12))
        return float(np.average(losses.sum(axis=1), weights=self.weights))

    def groups(self) -> Floats:
        """Each document's shares of the groups that own topics: labels, or levels of the value."""
        if not self.real_valued:
            return self.targets
        values, labelled = self.targets[:, 0], self.weights > 0
        levels = np.unique(np.quantile(values[labelled], np.linspace(0.02, 0.98, _VALUE_LEVELS)))
        if len(levels) == 1:
            levels = np.unique([values[labelled].min(), values[labelled].max()])
        shares = [np.interp(values, levels, peak) * labelled for peak in np.eye(len(levels))]
        return np.column_stack(shares).astype(np.float32)

    def label_topics(self, groups: Floats, mixtures: Floats) -> np.ndarray:
        """The W3 that best gives the documents' `groups` from their topics, by a few EM steps."""
        weighted = groups * np.where(self.weights > 0, self.weights, 1)[:, None]
        table = np.ones((groups.shape[1], mixtures.shape[1]), np.float32)
        for _ in range(_LABEL_STEPS):
            table *= (weighted / (mixtures @ table.T)).T @ mixtures
            table = np.maximum(table / table.sum(axis=0), 1e-9)
        if not self.real_valued:
            return table
        levels = groups[self.weights > 0]
        values = self.targets[self.weights > 0].T @ levels / np.maximum(levels.sum(axis=0), 1e-9)
        return values @ table
