"""Topics for documents, from their words and any embeddings."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import MAX_COUNT, PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats, padded_table

from .centroids import Centroids
from .counts import Counts, column_shares, pseudo_counts
from .priors import LogitPrior

MAX_STEPS = 100
_DOCUMENTS_PER_TASK = 256
# A mean that follows the document's words needs less room around it.
_NARROWING = 0.9
_PRIOR_SHIFT = 1.6
# In tokens. Smaller topics know too little to be sure of a text.
_SURE_SIZE = 100
# At full weight, the topics' sizes would draw texts of few words to the large ones.
_SIZE_POWER = 0.7


@dataclass(frozen=True)
class Inferrer:
    """A state, arranged for the inference kernel. It is never changed, so threads can share it."""

    word_topics: Floats
    prior: LogitPrior
    prior_shift: float = 0
    centroids: Centroids | None = None

    @classmethod
    def of(cls, state: Counts, prior_scale: float | None) -> Self:
        table, prior = pseudo_counts(state), LogitPrior.of(state.alpha, prior_scale)
        totals, prior_shift = table.sum(axis=1), 0.0
        if state.is_adaptive:
            sizes = state.sizes()
            # As if all topics were equally large, or the prior would make a small one the
            # likeliest source of every rare word.
            table[:-1] += state.sstats * (sizes.mean() / sizes - 1)[:, None]
            totals = table.sum(axis=1)
            totals[:-1] = np.maximum(totals[:-1], sizes.mean())
        if state.is_adaptive and prior_scale is None:
            scale = _NARROWING * prior.precision**-0.5
            prior = LogitPrior.of(state.alpha, scale, sizes**_SIZE_POWER)
            prior_shift = _PRIOR_SHIFT * min(scale**2, 1) * min(sizes.mean() / _SURE_SIZE, 1)
        table *= (column_shares(state) / totals)[:, None]
        # Only ratios within a word matter, and these cannot underflow in single precision.
        table /= table.max(axis=0)
        np.maximum(table[:-1], 1e-20, out=table[:-1])
        return cls(padded_table(table.T), prior, prior_shift, state.meanings)

    def topics(
        self,
        corpus: PackedCorpus,
        tolerance: float,
        workers: int | None,
        embeddings: Floats | None = None,
        shifts: Floats | None = None,
    ) -> Floats:
        """The θ at which each document's λ is most probable.

        `shifts`, of shape (D, K), are log odds that add to each document's prior mean.
        """
        with Runner(workers) as runner:
            return self.topics_on(runner, corpus, tolerance, embeddings, shifts)

    def topics_on(
        self,
        runner: Runner,
        corpus: PackedCorpus,
        tolerance: float,
        embeddings: Floats | None = None,
        shifts: Floats | None = None,
    ) -> Floats:
        """`topics`, on threads that are already running."""
        topics = np.empty((len(corpus), self.prior.num_topics), np.float32)
        if shifts is not None and shifts.shape != topics.shape:
            raise ValueError(f"The shifts have shape {shifts.shape}, not {topics.shape}.")
        if embeddings is not None and self.centroids:
            evidence = self.centroids.all_evidence(embeddings, runner)
            shifts = evidence if shifts is None else evidence + shifts
        if shifts is not None:
            shifts = np.ascontiguousarray(shifts - shifts.max(axis=1, keepdims=True), np.float32)
        infer = partial(
            kernels.active.infer_topics,
            corpus.offsets, corpus.words, corpus.counts, self.word_topics,
            self.prior.mean, self.prior.mask, self.prior.precision, self.prior_shift, shifts,
            tolerance, MAX_STEPS, topics,
        )  # fmt: skip
        runner.ranges(infer, len(corpus), _DOCUMENTS_PER_TASK)
        return topics

    @cached_property
    def one_by_one(self) -> Any:
        """The kernel for one plain bag of words, which needs no checking and packing first."""
        prior = self.prior
        return kernels.active.BagInferrer(
            self.word_topics, prior.mean, prior.mask, prior.precision, self.prior_shift,
            MAX_STEPS, MAX_COUNT,
        )  # fmt: skip

    def entry_counts(self, corpus: PackedCorpus, topics: Floats) -> Doubles:
        """Share each entry's whole count among the topics, as gensim does: (entries, K)."""
        shares = np.repeat(topics.astype(np.float64), np.diff(corpus.offsets), axis=0)
        shares *= self.word_topics[corpus.words, : self.prior.num_topics]
        return shares * (corpus.counts / shares.sum(axis=1))[:, None]

    def word_counts(self, corpus: PackedCorpus, topics: Floats, dtype: Any = float) -> np.ndarray:
        """`entry_counts`, summed by word: (K, V)."""
        table = self.word_topics[:, : self.prior.num_topics]
        counts = np.zeros(table.shape)
        kernels.active.add_word_ratios(
            corpus.offsets, corpus.words, corpus.counts, self.word_topics,
            np.ascontiguousarray(topics, np.float32), counts,
        )  # fmt: skip
        counts *= table
        return np.ascontiguousarray(counts.T, dtype)
