"""Where a fit begins: from clusters, at random, or from the topics that a model already has.

A large corpus starts from a sample, and its other documents from the sample's topics.
"""

import copy
import operator
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from gensim_drs.core.centroids import Centroids
from gensim_drs.core.counts import Counts, pseudo_counts
from gensim_drs.core.duplicates import representatives
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.settings import FitSettings
from gensim_drs.core.space import DocumentSpace
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.gibbs import WordPrior
from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Ids, Longs, padded_table
from guided_topics.sharding.executors import Executor, Future
from guided_topics.sharding.shards import Shards

from .encoder_trust import judge_encoder
from .seeding import SeedPrior
from .settings import StartSettings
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
        sample: "DistinctDocuments",
        word_ids: Longs,
        base: Counts,
        seeds: SeedPrior | None,
        seed: int,
        is_whole: bool,
        settings: StartSettings,
        workers: int,
    ) -> Self:
        """A sample that `is_whole` leaves no other documents to infer topics for."""
        corpus, embeddings, triplets, rows, trust, links = sample
        state, count, corpus = copy.copy(base), len(base.alpha), corpus.over(word_ids)
        seeds = seeds and seeds._replace(claims=seeds.claims[word_ids])
        with Runner(workers) as runner:
            space = DocumentSpace.of(corpus, embeddings, trust, count, runner, settings, links)
            memberships = spectral_memberships(
                space, count, seed, runner, settings, triplets, seeds, embeddings
            )
            counts = SparseProducts.of(corpus.matrix(), runner).T @ memberships
            if embeddings is not None and not is_whole:
                topics = memberships.argmax(axis=1)
                state.meanings = Centroids.fitted(embeddings, topics, count, trust, runner)
        # Words are its rows in memory, so that filling it copies whole rows.
        state.sstats, state.background_share = np.zeros(base.sstats.shape, order="F"), 0
        state.sstats.T[word_ids] = counts
        eta = np.atleast_2d(base.eta[..., word_ids]).T
        common = _evenness(counts) ** 2 if base.background_share else np.zeros(1, np.float32)
        # The background begins with the words that the topics share evenly, which spares rounds.
        counts = np.column_stack(
            [counts * (1 - common[:, None]) + eta, common * counts.sum(axis=1) + 1e-9]
        )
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


def _evenness(counts: Floats) -> Floats:
    """For each word, 1 if all topics use it equally often, and 1 / K if only one uses it."""
    rates = counts / (counts.sum(axis=0) + 1e-9)
    squares = counts.shape[1] * np.einsum("wk,wk->w", rates, rates)
    return np.minimum(rates.sum(axis=1) ** 2 / (squares + 1e-30), 1)


def _word_weights(counts: np.ndarray) -> Floats:
    return padded_table(np.maximum(counts / counts.sum(axis=0), 1e-20))


class DistinctDocuments(NamedTuple):
    """A sample without its surplus copies, and what is known of it before the number of topics."""

    corpus: PackedCorpus
    embeddings: Floats | None
    triplets: Ids
    rows: Longs
    """For each document of the sample, the row that represents it here."""
    encoder_trust: float
    links: csr_array | None = None
    """The graph of neighbours, if choosing the number of topics has built it."""

    @classmethod
    def of(cls, sample: PackedCorpus, embeddings: Floats | None, triplets: Ids) -> Self:
        trust = judge_encoder(sample, embeddings)
        rows = representatives(sample, embeddings if trust else None)
        rows[triplets] = triplets
        kept, rows = np.unique(rows, return_inverse=True)
        if len(kept) < len(sample):
            sample, embeddings = sample.take(kept), None if embeddings is None else embeddings[kept]
        return cls(sample, embeddings, rows[triplets].astype(np.int32), rows, trust)


class StartSample(NamedTuple):
    rows: Longs
    """Rising row numbers of the corpus."""
    triplets: Ids
    """Those that lie wholly in the sample, by its own row numbers."""
    known: Future[DistinctDocuments] | None = None
    """Choosing the number of topics leaves its work here."""

    @classmethod
    def draw(cls, corpus: Shards, triplets: Ids, num_topics: int, seed: int) -> Self:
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

    def distinct(
        self, executor: Executor, documents: Future[PackedCorpus], embeddings: Floats | None
    ) -> Future[DistinctDocuments]:
        """`documents` are the sample's, and `embeddings` the whole corpus's."""
        if self.known is not None:
            return self.known
        vectors = None if embeddings is None else embeddings[self.rows]
        select = partial(DistinctDocuments.of, embeddings=vectors, triplets=self.triplets)
        return executor.run(operator.call, executor.share(select), documents)
