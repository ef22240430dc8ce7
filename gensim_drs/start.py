"""Where a fit begins: from clusters, at random, or from the topics that a model already has."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from guided_topics.arrays import Floats, Ids, Longs
from guided_topics.corpus import PackedCorpus
from guided_topics.gibbs import WordPrior

from .inference import Inferrer
from .settings import Settings
from .spectral import spectral_memberships
from .state import DrsState, pseudo_counts


class Start(NamedTuple):
    logits: np.ndarray
    """λ, of shape (D, K)."""
    guess: np.ndarray
    """What the start takes each document's topics to be, before it leaves them room to move."""
    word_weights: np.ndarray
    """p(word | topic) for the tokens' first draw, with the background last: (V, K + 1)."""

    @classmethod
    def spectral(
        cls,
        corpus: PackedCorpus,
        num_topics: int,
        triplets: Ids,
        embeddings: Floats | None,
        eta: np.ndarray,
        seed: int,
    ) -> "Start":
        memberships = spectral_memberships(corpus, num_topics, triplets, embeddings, eta, seed)
        counts = corpus.matrix().T @ memberships
        counts = np.column_stack([counts + np.atleast_2d(eta).T, counts.sum(axis=1) + 1e-9])
        lead = max(4, 1 + np.log(num_topics))  # a document's own cluster gets about 3/4 of θ
        return cls(np.float32(lead) * memberships, memberships, counts / counts.sum(axis=0))

    @classmethod
    def random(cls, num_documents: int, prior: WordPrior, seed: int) -> "Start":
        shape = (num_documents, prior.num_columns - 1)
        logits = np.random.default_rng(seed).standard_normal(shape, np.float32) / 2
        word_weights = (prior.table / prior.totals)[:, : prior.num_columns]
        return cls(logits, softmax(logits, axis=1), word_weights)

    @classmethod
    def from_state(
        cls,
        state: DrsState,
        corpus: PackedCorpus,
        word_ids: Longs,
        settings: Settings,
        workers: int,
    ) -> "Start":
        inferrer = Inferrer.of(state, settings.prior_scale)
        topics = inferrer.topics(corpus, settings.gamma_threshold, workers)
        table = pseudo_counts(state)
        return cls(np.log(topics), topics, table[:, word_ids].T / table.sum(axis=1))
