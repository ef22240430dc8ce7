"""What fits have learned, as plain arrays."""

import numpy as np

from guided_topics.core.gibbs import LEAST_PRIOR
from guided_topics.kernels.arrays import Doubles

from .meanings import Meanings
from .priors import shared_eta


class Counts:
    """Words' counts in the topics and the background, and the priors. `DrsState` describes each."""

    # A state of format 1 has neither attribute.
    is_adaptive = False
    meanings: Meanings | None = None

    def __init__(self, eta: np.ndarray, alpha: np.ndarray, dtype: np.dtype) -> None:
        self.eta = eta
        self.alpha = alpha
        self.dtype = dtype
        self.sstats: Doubles = np.zeros((len(alpha), eta.shape[-1]))
        self.background_counts: Doubles = np.zeros(eta.shape[-1])
        self.background_share = 0.0
        self.numdocs = 0

    def sizes(self) -> Doubles:
        """How many tokens each topic has, and never quite 0: shape (K,)."""
        return np.maximum(self.sstats.sum(axis=1), 0) + 1e-3

    def get_lambda(self, topics: int | slice = slice(None)) -> Doubles:
        """The Dirichlet parameters, counts plus prior, of all topics or of some.

        Parameters
        ----------
        topics : int or slice
            One topic gives shape (V,), and a slice gives (topics, V).
        """
        eta = np.broadcast_to(self.eta, self.sstats.shape)[topics]
        # EnsembleLda assigns counts that can cancel the prior, and rounding can then overshoot.
        return np.maximum(np.add(self.sstats[topics], eta, dtype=np.float64), LEAST_PRIOR)


def pseudo_counts(state: Counts) -> Doubles:
    """Counts plus prior, of shape (K + 1, V); the last row is the background's."""
    return np.vstack([state.get_lambda(), state.background_counts + shared_eta(state.eta)])


def column_shares(state: Counts) -> Doubles:
    """What multiplies each topic's θ, and then the background's 1, in a document's mixture."""
    share = state.background_share
    return np.append(np.full(len(state.sstats), 1 - share), share)
