"""Where a fit begins: from clusters, at random, or from the topics that a model already has.

A large corpus starts from a sample, and its other documents from the sample's topics.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from gensim_drs.core.counts import Counts, pseudo_counts
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.priors import LogitPrior
from gensim_drs.core.settings import Settings
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.gibbs import WordPrior
from guided_topics.kernels.arrays import Floats, Ids, Longs, padded_table
from guided_topics.sharding.shards import Shards

from .spectral import spectral_memberships

# The rounds refine these topics, so inference may stop early.
_ROUGH_TOLERANCE = 0.05


class Start(NamedTuple):
    logits: np.ndarray
    """λ, of shape (sample's documents, K)."""
    guess: np.ndarray
    """What the start takes each document's topics to be, before it leaves them room to move."""
    word_weights: Floats
    """p(word | topic) for the words in use, with the background last: (V, K + 1), padded."""

    @classmethod
    def spectral(
        cls,
        sample: PackedCorpus,
        word_ids: Longs,
        num_topics: int,
        triplets: Ids,
        embeddings: Floats | None,
        eta: np.ndarray,
        seed: int,
        workers: int,
    ) -> "Start":
        corpus, eta = sample.over(word_ids), eta[..., word_ids]
        memberships = spectral_memberships(
            corpus, num_topics, triplets, embeddings, eta, seed, workers
        )
        counts = corpus.matrix().T @ memberships
        counts = np.column_stack([counts + np.atleast_2d(eta).T, counts.sum(axis=1) + 1e-9])
        lead = max(4, 1 + np.log(num_topics))  # a document's own cluster gets about 3/4 of θ
        return cls(np.float32(lead) * memberships, memberships, _word_weights(counts))

    @classmethod
    def random(cls, sample: PackedCorpus, prior: WordPrior, seed: int) -> "Start":
        shape = (len(sample), prior.num_columns - 1)
        logits = np.random.default_rng(seed).standard_normal(shape, np.float32) / 2
        word_weights = _word_weights(prior.table[:, : prior.num_columns])
        return cls(logits, softmax(logits, axis=1), word_weights)

    @classmethod
    def from_state(
        cls,
        sample: PackedCorpus,
        word_ids: Longs,
        state: Counts,
        settings: Settings,
        workers: int,
    ) -> "Start":
        inferrer = Inferrer.of(state, settings.prior_scale)
        topics = inferrer.topics(sample, settings.gamma_threshold, workers)
        table = pseudo_counts(state)
        word_weights = table[:, word_ids].T / table.sum(axis=1)
        return cls(np.log(topics), topics, padded_table(np.maximum(word_weights, 1e-20)))

    def inferred_logits(
        self, corpus: PackedCorpus, prior: LogitPrior, background_share: float, workers: int
    ) -> Floats:
        """λ for documents beyond the sample."""
        table = self.word_weights * np.float32(1 - background_share)
        table[:, prior.num_topics] = self.word_weights[:, prior.num_topics] * background_share
        table /= table.max(axis=1, keepdims=True)
        return np.log(Inferrer(table, prior).topics(corpus, _ROUGH_TOLERANCE, workers))


def _word_weights(counts: np.ndarray) -> Floats:
    return padded_table(np.maximum(counts / counts.sum(axis=0), 1e-20))


class Sample(NamedTuple):
    rows: Longs
    """Rising row numbers of the corpus."""
    triplets: Ids
    """Those that lie wholly in the sample, by its own row numbers."""

    @classmethod
    def draw(cls, corpus: Shards, triplets: Ids, num_topics: int, seed: int) -> "Sample":
        """About a shard's worth. Up to half of it is drawn by whole triplets."""
        total, wanted = corpus.size.documents, corpus.sample_size(num_topics)
        if wanted == total:
            return cls(np.arange(total), triplets)
        random = np.random.default_rng(seed)
        guided = np.unique(triplets)
        if len(guided) > wanted // 2:
            guided = np.unique(triplets[random.choice(len(triplets), wanted // 6, replace=False)])
        rows = corpus.sample(guided, wanted, random)
        inside = triplets[np.isin(triplets, rows).all(axis=1)]
        return cls(rows, np.searchsorted(rows, inside).astype(np.int32))
