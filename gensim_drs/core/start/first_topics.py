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
from gensim_drs.core.counts import LEAST_SIZE, Counts, pseudo_counts, word_prior
from gensim_drs.core.duplicates import representatives
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.settings import FitSettings
from gensim_drs.core.space import DocumentSpace
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats, Ids, Longs, padded_table, sorted_distinct
from guided_topics.sharding.executors import Executor, Future
from guided_topics.sharding.shards import Shards

from .encoder_trust import judge_encoder
from .seeding import SeedPrior
from .settings import StartSettings
from .spectral import spectral_memberships


class Start(NamedTuple):
    logits: Floats
    """Of the topics that the start takes the sample's documents to have."""
    state: Counts
    """From which the other documents' topics are inferred."""
    word_weights: Floats
    """p(word | topic) for the words in use, with the background last: (V, K + 1), padded."""
    sizes: Doubles
    """How many tokens each topic has."""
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
        runner: Runner,
    ) -> Self:
        """A sample that `is_whole` leaves no other documents to infer topics for."""
        corpus, embeddings, triplets, rows, trust, links = sample
        state, count, corpus = copy.copy(base), len(base.alpha), corpus.over(word_ids)
        seeds = seeds and seeds._replace(claims=seeds.claims[word_ids])
        space = DocumentSpace.of(corpus, embeddings, trust, count, runner, settings, links)
        memberships = spectral_memberships(
            space, count, seed, runner, settings, triplets, seeds, embeddings
        )
        counts = SparseProducts.of(corpus.matrix(), runner).T @ memberships
        if embeddings is not None and not is_whole:
            topics = memberships.argmax(axis=1)
            state.meanings = Centroids.fitted(embeddings, topics, count, trust, runner)
        if not is_whole:
            # Words are its rows in memory, so that filling it copies whole rows.
            state.sstats, state.background_share = np.zeros(base.sstats.shape, order="F"), 0
            state.sstats.T[word_ids] = counts
        eta = np.broadcast_to(np.atleast_2d(base.eta[..., word_ids]).T, counts.shape)
        weights, logits, sizes = runner.results(
            partial(_first_word_weights, counts, eta, bool(base.background_share), runner),
            lambda: np.log(memberships)[rows],
            lambda: counts.sum(axis=0, dtype=np.float64) + LEAST_SIZE,
        )
        return cls(logits, state, weights, sizes, trust)

    @classmethod
    def random(
        cls, sample: PackedCorpus, word_ids: Longs, base: Counts, seed: int, runner: Runner
    ) -> Self:
        shape = (len(sample), len(base.alpha))
        logits = np.random.default_rng(seed).standard_normal(shape, np.float32) / np.float32(2)
        prior = word_prior(base, word_ids, runner)
        return cls(
            logits, base, _word_weights(prior.table[:, : prior.num_columns], runner), base.sizes()
        )

    @classmethod
    def from_state(
        cls,
        sample: PackedCorpus,
        word_ids: Longs,
        base: Counts,
        embeddings: Floats | None,
        settings: FitSettings,
        runner: Runner,
    ) -> Self:
        inferrer = Inferrer.of(base, settings.prior_scale)
        topics = inferrer.topics_on(runner, sample, settings.gamma_threshold, embeddings)
        table = pseudo_counts(base)
        word_weights = table[:, word_ids].T / table.sum(axis=1)
        return cls(
            np.log(topics), base, padded_table(np.maximum(word_weights, 1e-20)), base.sizes()
        )

    def topics(self) -> Floats:
        return softmax(self.logits, axis=1)

    def inferrer(self, prior_scale: float | None) -> Inferrer:
        """For the documents beyond the sample."""
        return Inferrer.of(self.state, prior_scale)


def _first_word_weights(
    counts: Floats, eta: np.ndarray, has_background: bool, runner: Runner
) -> Floats:
    """The background begins with the words that the topics share evenly, which spares rounds."""
    totals = counts.sum(axis=0) + 1e-9

    def with_background(rows: Floats, eta: np.ndarray) -> np.ndarray:
        common = _evenness(rows / totals) ** 2 if has_background else np.zeros(1, np.float32)
        background = common * rows.sum(axis=1) + 1e-9
        return np.column_stack([rows * (1 - common[:, None]) + eta, background])

    return _word_weights(runner.by_rows(with_background, counts, eta), runner)


def _evenness(rates: Floats) -> Floats:
    """For each word, 1 if all topics use it equally often, and 1 / K if only one uses it."""
    squares = rates.shape[1] * np.einsum("wk,wk->w", rates, rates)
    return np.minimum(rates.sum(axis=1) ** 2 / (squares + 1e-30), 1)


def _word_weights(counts: np.ndarray, runner: Runner) -> Floats:
    totals = counts.sum(axis=0)
    return runner.by_rows(lambda rows: padded_table(np.maximum(rows / totals, 1e-20)), counts)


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
        guided = sorted_distinct(triplets)
        if len(guided) > wanted // 2:
            guided = sorted_distinct(
                triplets[random.choice(len(triplets), wanted // 6, replace=False)]
            )
        rows = corpus.sample(guided, wanted, random)
        places = np.searchsorted(rows, triplets).astype(np.int32)
        return cls(rows, places[(rows.take(places, mode="clip") == triplets).all(axis=1)])

    def distinct(
        self, executor: Executor, documents: Future[PackedCorpus], embeddings: Floats | None
    ) -> Future[DistinctDocuments]:
        """`documents` are the sample's, and `embeddings` the whole corpus's."""
        if self.known is not None:
            return self.known
        vectors = None if embeddings is None else embeddings[self.rows]
        select = partial(DistinctDocuments.of, embeddings=vectors, triplets=self.triplets)
        return executor.run(operator.call, executor.share(select), documents)
