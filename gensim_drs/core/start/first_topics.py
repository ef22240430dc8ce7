"""Where a fit begins: from clusters, at random, or from the topics that a model already has.

A large corpus starts from a sample, and its other documents from the sample's topics.
"""

import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from gensim_drs.core.centroids import Centroids
from gensim_drs.core.counts import Counts, pseudo_counts
from gensim_drs.core.duplicates import representatives
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.settings import FitSettings
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.gibbs import WordPrior
from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Ids, Longs, padded_table
from guided_topics.sharding.shards import Shards

from .blend import encoder_trust, word_share
from .seeding import SeedPrior
from .spectral import spectral_memberships

# The rounds refine these topics, so inference may stop early.
_ROUGH_TOLERANCE = 0.05


class Start(NamedTuple):
    logits: Floats
    """Of the topics that the start takes the sample's documents to have."""
    state: Counts
    """From which the other documents' topics are inferred."""
    word_weights: Floats
    """p(word | topic) for the words in use, with the background last: (V, K + 1), padded."""
    encoder_trust: float = 1

    @classmethod
    def spectral(
        cls,
        sample: PackedCorpus,
        word_ids: Longs,
        base: Counts,
        embeddings: Floats | None,
        triplets: Ids,
        seeds: SeedPrior | None,
        seed: int,
        is_whole: bool,
        workers: int,
    ) -> Self:
        """A sample that `is_whole` leaves no other documents to infer topics for."""
        share = word_share(sample, embeddings)
        rows = representatives(sample, embeddings if share < 1 else None)
        rows[triplets] = triplets
        kept, rows = np.unique(rows, return_inverse=True)
        corpus = (sample if len(kept) == len(sample) else sample.take(kept)).over(word_ids)
        embeddings = None if embeddings is None else embeddings[kept]
        seeds = seeds and seeds._replace(claims=seeds.claims[word_ids])
        triplets = rows[triplets].astype(np.int32)
        memberships = spectral_memberships(
            corpus, len(base.alpha), triplets, embeddings, share, seeds, seed, workers
        )

        state, trust = copy.copy(base), encoder_trust(share)
        with Runner(workers) as runner:
            counts = SparseProducts.of(corpus.matrix(), runner).T @ memberships
            if embeddings is not None and not is_whole:
                main = memberships.argmax(axis=1)
                centroids = Centroids.of(embeddings, main, len(base.alpha), runner)
                state.meanings = centroids.trusted(trust, embeddings, main, runner)
        state.sstats, state.background_share = np.zeros(base.sstats.shape), 0
        state.sstats[:, word_ids] = counts.T
        eta = np.atleast_2d(base.eta[..., word_ids]).T
        counts = np.column_stack([counts + eta, counts.sum(axis=1) + 1e-9])
        return cls(np.log(memberships)[rows], state, _word_weights(counts), trust)

    @classmethod
    def random(cls, sample: PackedCorpus, base: Counts, prior: WordPrior, seed: int) -> Self:
        shape = (len(sample), len(base.alpha))
        logits = np.random.default_rng(seed).standard_normal(shape, np.float32) / np.float32(2)
        word_weights = _word_weights(prior.table[:, : prior.num_columns])
        return cls(logits, base, word_weights)

    @classmethod
    def from_state(
        cls,
        sample: PackedCorpus,
        word_ids: Longs,
        base: Counts,
        embeddings: Floats | None,
        settings: FitSettings,
        workers: int,
    ) -> Self:
        inferrer = Inferrer.of(base, settings.prior_scale)
        topics = inferrer.topics(sample, settings.gamma_threshold, workers, embeddings)
        table = pseudo_counts(base)
        word_weights = table[:, word_ids].T / table.sum(axis=1)
        return cls(np.log(topics), base, padded_table(np.maximum(word_weights, 1e-20)))

    def topics(self) -> Floats:
        return softmax(self.logits, axis=1)

    def beyond_sample(
        self, corpus: PackedCorpus, embeddings: Floats | None, scale: float | None, workers: int
    ) -> Floats:
        inferrer = Inferrer.of(self.state, scale)
        return np.log(inferrer.topics(corpus, _ROUGH_TOLERANCE, workers, embeddings))


def _word_weights(counts: np.ndarray) -> Floats:
    return padded_table(np.maximum(counts / counts.sum(axis=0), 1e-20))


class StartSample(NamedTuple):
    rows: Longs
    """Rising row numbers of the corpus."""
    triplets: Ids
    """Those that lie wholly in the sample, by its own row numbers."""

    @classmethod
    def draw(cls, corpus: Shards, triplets: Ids, num_topics: int, seed: int) -> "StartSample":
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
