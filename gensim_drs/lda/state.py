"""Everything that a model has learned."""

import numpy as np
from gensim.models.ldamodel import LdaState
from scipy.special import digamma

from gensim_drs.core.priors import shared_eta
from guided_topics.core.checks import number
from guided_topics.core.gibbs import LEAST_PRIOR
from guided_topics.kernels.arrays import Doubles


class DrsState(LdaState):
    """gensim's `LdaState`, with the document prior and the background added.

    Call the model's ``sync_state()`` after changing it.

    Attributes
    ----------
    sstats : numpy.ndarray
        Tokens of each word in each topic, of shape (K, V). Double precision, whatever the
        model's `dtype`, so that large counts stay exact.
    eta, alpha : numpy.ndarray
        The priors on topics' words and on documents' topics.
    background_counts : numpy.ndarray
        Tokens of each word in the background. With `sstats`, they sum to all that was fitted.
    background_share : float
        The share of every document that is left to the background.
    numdocs : int
        How many documents were fitted.
    """

    __module__ = "gensim_drs"  # pickles name the public path, so that this file can move

    def __init__(self, eta: np.ndarray, alpha: np.ndarray, dtype: np.dtype) -> None:
        self.eta = eta
        self.alpha = alpha
        self.dtype = dtype
        self.sstats: Doubles = np.zeros((len(alpha), eta.shape[-1]))
        self.background_counts: Doubles = np.zeros(eta.shape[-1])
        self.background_share = 0.0
        self.numdocs = 0

    def reset(self) -> None:
        """Forget all counts, so that the next update starts afresh."""
        self.sstats = np.zeros(self.sstats.shape)
        self.background_counts = np.zeros(len(self.background_counts))
        self.background_share = 0.0
        self.numdocs = 0

    def merge(self, other: LdaState) -> None:
        """Add another state's counts to these."""
        self.sstats = self.sstats + other.sstats
        self.background_counts = self.background_counts + getattr(other, "background_counts", 0)
        self.numdocs += other.numdocs

    def get_lambda(self, topics: int | slice = slice(None)) -> Doubles:
        """The Dirichlet parameters, counts plus prior, of all topics or of some."""
        eta = np.broadcast_to(self.eta, self.sstats.shape)[topics]
        # EnsembleLda assigns counts that can cancel the prior, and rounding can then overshoot.
        return np.maximum(np.add(self.sstats[topics], eta, dtype=np.float64), LEAST_PRIOR)


def check_state(state: DrsState, num_topics: int, num_terms: int) -> DrsState:
    """Anyone may assign to a state, and the kernels trust its shapes."""
    if not isinstance(state, DrsState):
        raise TypeError(
            f"The model's state is a {type(state).__name__}, not a DrsState. "
            "To continue from an LdaModel, use DrsLdaModel.from_lda."
        )
    shapes: dict[str, list[tuple[int, ...]]] = {
        "sstats": [(num_topics, num_terms)],
        "eta": [(num_terms,), (num_topics, num_terms)],
        "alpha": [(num_topics,)],
        "background_counts": [(num_terms,)],
    }
    for name, allowed in shapes.items():
        values = getattr(state, name)
        if np.shape(values) not in allowed:
            raise ValueError(f"state.{name} has shape {np.shape(values)}, not {allowed[0]}.")
        if not np.isfinite(values).all():
            raise ValueError(f"state.{name} holds NaN or infinity.")
    for name in ("alpha", "eta"):
        if np.min(getattr(state, name)) <= 0:
            raise ValueError(f"state.{name} must be above 0 everywhere.")
    if np.min(state.background_counts) < 0:
        raise ValueError("state.background_counts must not be negative.")
    number("state.background_share", state.background_share, 0, 0.99)
    return state


def pseudo_counts(state: DrsState) -> Doubles:
    """Counts plus prior, of shape (K + 1, V); the last row is the background's."""
    return np.vstack([state.get_lambda(), state.background_counts + shared_eta(state.eta)])


def geometric_means(state: DrsState, dtype: np.dtype) -> np.ndarray:
    """gensim's exp(E log β), with a digamma for only the cells that have counts."""
    priors = np.maximum(state.eta, LEAST_PRIOR, dtype=np.float64)
    unseen = np.broadcast_to(digamma(priors), state.sstats.shape)
    means = np.empty(state.sstats.shape, dtype)
    for topic, counts in enumerate(state.sstats):
        parameters, row, seen = state.get_lambda(topic), unseen[topic].copy(), counts != 0
        row[seen] = digamma(parameters[seen])
        means[topic] = np.exp(row - digamma(parameters.sum()))
    return means


def column_shares(state: DrsState) -> Doubles:
    """What multiplies each topic's θ, and then the background's 1, in a document's mixture."""
    share = state.background_share
    return np.append(np.full(len(state.sstats), 1 - share), share)
