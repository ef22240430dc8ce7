"""Everything that a model has learned."""

from dataclasses import asdict
from typing import Any

import numpy as np
from gensim.models.ldamodel import LdaState
from scipy.special import digamma

from gensim_drs.core.centroids import Centroids
from gensim_drs.core.counts import Counts
from guided_topics.core.checks import number
from guided_topics.core.gibbs import LEAST_PRIOR
from guided_topics.core.threads import Runner

_CELLS_PER_TASK = 2**16


class DrsState(Counts, LdaState):
    """gensim's `LdaState`, with the document prior and the background added.

    Call the model's ``sync_state()`` after changing it.

    Parameters
    ----------
    eta : numpy.ndarray of shape (V,) or (K, V)
    alpha : numpy.ndarray of shape (K,)
    dtype : numpy.dtype
        Of the model's outputs.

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
    is_adaptive : bool
        Whether a document's prior follows the topics' sizes and its own words. A first fit from
        the spectral start sets it.
    meanings
        The embedding centroids: sums of the fitted documents' embeddings by topic, or None.
    companions : numpy.ndarray or None
        The seed expansion, of shape (K, V): whether a word usually occurs with a topic's seeds.
    """

    __module__ = "gensim_drs"  # pickles name the public path, so that this file can move

    # For the same reason, a pickle holds the centroids as plain values.
    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"meanings": self.meanings and asdict(self.meanings)}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        if isinstance(centroids := attributes.get("meanings"), dict):
            self.meanings = Centroids(**centroids)

    def reset(self) -> None:
        """Forget all counts, so that the next update starts afresh."""
        self.sstats = np.zeros(self.sstats.shape)
        self.background_counts = np.zeros(len(self.background_counts))
        self.background_share = 0.0
        self.numdocs = 0
        self.is_adaptive, self.meanings, self.companions = False, None, None

    def merge(self, other: LdaState) -> None:
        """Add another state's counts to these.

        Parameters
        ----------
        other : DrsState or LdaState
            Of the same topics and words.
        """
        self.sstats = self.sstats + other.sstats
        self.background_counts = self.background_counts + getattr(other, "background_counts", 0)
        self.numdocs += other.numdocs
        if centroids := getattr(other, "meanings", None):
            self.meanings = centroids + self.meanings if self.meanings else centroids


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
    if state.companions is not None:
        shapes["companions"] = shapes["sstats"]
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
    if state.meanings and len(state.meanings.sums) != num_topics:
        raise ValueError(f"state.meanings has {len(state.meanings.sums)} topics, not {num_topics}.")
    number("state.background_share", state.background_share, 0, 0.99)
    return state


def geometric_means(state: DrsState, dtype: np.dtype, workers: int | None) -> np.ndarray:
    """gensim's exp(E log β), with a digamma and an exponential for only the cells with counts."""
    logs = digamma(np.maximum(state.eta, LEAST_PRIOR, dtype=np.float64))
    peaks = logs.max(axis=-1, keepdims=True)  # or a tiny prior would give 0 / 0
    unseen = np.broadcast_to(np.exp(logs - peaks), state.sstats.shape)
    peaks = np.broadcast_to(peaks, (len(unseen), 1))
    means = np.empty(unseen.shape, dtype)

    def fill(start: int, stop: int) -> None:
        topics = slice(start, stop)
        parameters, seen = state.get_lambda(topics), state.sstats[topics] != 0
        totals = digamma(parameters.sum(axis=1, keepdims=True))
        scales = np.exp(np.minimum(peaks[topics] - totals, 0))
        np.multiply(unseen[topics], scales, out=means[topics])
        cells = np.flatnonzero(seen)
        logs = digamma(parameters.take(cells)) - totals.take(cells // seen.shape[1])
        means[topics].put(cells, np.exp(logs))

    with Runner(workers) as runner:
        runner.ranges(fill, len(means), _CELLS_PER_TASK // max(means.shape[1], 1) + 1)
    return means
