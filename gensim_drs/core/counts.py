"""What fits have learned, as plain arrays."""

import copy
from typing import TypeVar

import numpy as np

from guided_topics import kernels
from guided_topics.core.gibbs import LEAST_PRIOR, WordPrior
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Longs

from .centroids import Centroids
from .priors import shared_eta

LEAST_SIZE = 1e-3
# A word with no more uses than this is rare.
_RARE_USES = 20
# These fill a cache line of each word's row.
_TOPICS_PER_TASK = 16


class Counts:
    """Words' counts in the topics and the background, and the priors. `DrsState` describes each."""

    # A state of format 1 has none of these.
    is_adaptive = False
    meanings: Centroids | None = None
    companions: np.ndarray | None = None

    def __init__(self, eta: np.ndarray, alpha: np.ndarray, dtype: np.dtype) -> None:
        self.eta = eta
        self.alpha = alpha
        self.dtype = dtype
        self.sstats: Doubles = np.zeros((len(alpha), eta.shape[-1]))
        self.background_counts: Doubles = np.zeros(eta.shape[-1])
        self.background_share = 0.0
        self.numdocs = 0

    @property
    def encoder_trust(self) -> float:
        """How far the fit followed the embeddings, from 0 (not at all, or it had none) to 1."""
        return self.meanings.trust if self.meanings else 0.0

    def sizes(self) -> Doubles:
        """How many tokens each topic has, and never quite 0: shape (K,)."""
        return np.maximum(self.sstats.sum(axis=1), 0) + LEAST_SIZE

    def get_lambda(self, topics: int | slice = slice(None)) -> Doubles:
        """The Dirichlet parameters, counts plus prior, of all topics or of some.

        Parameters
        ----------
        topics : int or slice
            One topic gives shape (V,), and a slice gives (topics, V).
        """
        eta = np.broadcast_to(self.eta, self.sstats.shape)[topics]
        # EnsembleLda assigns counts that can cancel the prior, and rounding can then overshoot.
        parameters = np.add(self.sstats[topics], eta, dtype=np.float64)
        return np.maximum(parameters, LEAST_PRIOR, out=parameters)


State = TypeVar("State", bound=Counts)


def with_words(state: State, count: int) -> State:
    """Room for `count` more words, which no topic has used yet."""

    def longer(values: np.ndarray, filling: float) -> np.ndarray:
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, count)], constant_values=filling)

    new = copy.copy(state)
    new.sstats, new.background_counts = longer(state.sstats, 0), longer(state.background_counts, 0)
    new.eta = longer(state.eta, state.eta.min())
    if state.companions is not None:
        new.companions = longer(state.companions, False)
    return new


def spread_rare_words(counts: Doubles, topic_sums: np.ndarray, one_use: float) -> Doubles:
    """Share out a rare word's (V, K) counts as the topics of its documents are, by `topic_sums`.

    The sampler tends to put all uses of a rare word in one topic, by chance. In a short text, two
    such words would then outvote the one that names its subject.
    """
    spread, sums = counts.copy(), np.ascontiguousarray(topic_sums, np.float64)
    kernels.active.spread_rare_words(spread, sums, _RARE_USES * one_use)
    return spread


def word_probabilities(state: Counts, dtype: np.dtype, topic: int | None = None) -> np.ndarray:
    """p(word | topic), of shape (K, V), or (1, V) for one topic."""
    counts, eta = _counts_and_prior(state, topic)
    table = np.empty(counts.shape, dtype if dtype == np.float32 else np.float64)
    kernels.active.word_probabilities(counts, eta, LEAST_PRIOR, table)
    return table.astype(dtype, copy=False)


def few_top_words(state: Counts, topic: int, count: int) -> tuple[Longs, Doubles]:
    """A few of a topic's likeliest words, and their probabilities. It has at least that many."""
    (counts,), (eta,) = _counts_and_prior(state, topic)
    words, probabilities = np.zeros(count, np.int64), np.zeros(count)
    kernels.active.top_words(counts, eta, LEAST_PRIOR, words, probabilities)
    return words, probabilities


def _counts_and_prior(state: Counts, topic: int | None) -> tuple[Doubles, Doubles]:
    """Tables for the kernels, of all topics or of one."""
    counts, eta = np.asarray(state.sstats), np.asarray(state.eta)
    if eta.shape not in (counts.shape, counts.shape[1:]) or counts.ndim != 2:
        raise ValueError(f"state.sstats has shape {counts.shape}, and state.eta {eta.shape}.")
    if topic is not None:
        counts, eta = counts[topic][None], eta[topic] if eta.ndim == 2 else eta
    if eta.ndim == 1:
        # Reading a prior for each cell takes as long as reading the counts.
        eta = eta[None, :1] if (eta == eta[:1]).all() else eta[None]
    return np.ascontiguousarray(counts, np.float64), np.ascontiguousarray(eta, np.float64)


def pseudo_counts(state: Counts) -> Doubles:
    """Counts plus prior, of shape (K + 1, V); the last row is the background's."""
    return np.vstack([state.get_lambda(), state.background_counts + shared_eta(state.eta)])


def word_prior(state: Counts, columns: Longs | slice, runner: Runner) -> WordPrior:
    """`pseudo_counts` of some words, as the sampler reads them."""
    background = state.background_counts + shared_eta(state.eta)
    table = np.empty((len(background[columns]), len(state.sstats) + 1), np.float32)
    table[:, -1], totals = background[columns], np.full(table.shape[1], background.sum())

    def fill(start: int, stop: int) -> None:
        rows = state.get_lambda(slice(start, stop))
        table[:, start:stop], totals[start:stop] = rows[:, columns].T, rows.sum(axis=1)

    runner.ranges(fill, len(state.sstats), _TOPICS_PER_TASK)
    return WordPrior.of(table, totals)


def column_shares(state: Counts) -> Doubles:
    """What multiplies each topic's θ, and then the background's 1, in a document's mixture."""
    share = state.background_share
    return np.append(np.full(len(state.sstats), 1 - share), share)
