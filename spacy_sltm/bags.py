"""Selections from a packed corpus, and weighted sums over its documents."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from guided_topics import kernels
from guided_topics.arrays import Floats, Ids, zero_table
from guided_topics.corpus import PackedCorpus
from guided_topics.threads import Runner

from .labels import Targets

DOCUMENTS_PER_TASK = 2048


class Labelled(NamedTuple):
    corpus: PackedCorpus
    targets: Targets

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(take_documents(self.corpus, rows), self.targets.take(rows))

    def for_development(self) -> "Labelled":
        """The labelled documents, which are all that can judge a model."""
        if not len(self.targets.labelled):
            raise ValueError("No development document has a label. Label some, or leave dev out.")
        return self.take(self.targets.labelled)


def entry_documents(corpus: PackedCorpus) -> Ids:
    """The document of each entry."""
    return np.repeat(np.arange(len(corpus), dtype=np.int32), np.diff(corpus.offsets))


def take_documents(corpus: PackedCorpus, rows: np.ndarray) -> PackedCorpus:
    sizes = np.diff(corpus.offsets)[rows]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    entries = np.arange(offsets[-1]) + np.repeat(corpus.offsets[rows] - offsets[:-1], sizes)
    return PackedCorpus(offsets, corpus.words[entries], corpus.counts[entries], corpus.num_terms)


def keep_words(corpus: PackedCorpus, is_kept: np.ndarray) -> PackedCorpus:
    """Drop the words that `is_kept` rules out or does not reach. The others keep their ids."""
    entries = np.flatnonzero(corpus.words < len(is_kept))
    entries = entries[is_kept[corpus.words[entries]]]
    offsets = np.searchsorted(entries, corpus.offsets)
    return PackedCorpus(offsets, corpus.words[entries], corpus.counts[entries], len(is_kept))


def document_frequencies(corpus: PackedCorpus) -> np.ndarray:
    return np.bincount(corpus.words, minlength=corpus.num_terms)


@dataclass(frozen=True)
class Pooling:
    """How much of each feature's embedding goes into a document's."""

    feature_weights: Floats
    is_tfidf: bool

    @classmethod
    def tfidf(cls, corpus: PackedCorpus) -> Self:
        frequencies = document_frequencies(corpus)
        inverse = 1 + np.log((1 + len(corpus)) / (1 + frequencies))
        return cls(np.where(frequencies > 0, inverse, 0).astype(np.float32), True)

    @cached_property
    def is_known(self) -> np.ndarray:
        return self.feature_weights > 0

    def weigh(self, corpus: PackedCorpus) -> PackedCorpus:
        """The corpus with weights in place of its counts."""
        counts, weights = corpus.counts, self.feature_weights[corpus.words]
        if not self.is_tfidf:
            return replace(corpus, counts=weights * counts)
        weights *= np.minimum(counts, 1) + np.log(np.maximum(counts, 1))
        documents = entry_documents(corpus)
        norms = np.sqrt(np.bincount(documents, weights * weights, len(corpus)))
        weights /= np.maximum(norms, 1e-15).astype(np.float32)[documents]
        return replace(corpus, counts=weights)


def pool(weighted: PackedCorpus, table: Floats, runner: Runner) -> Floats:
    pooled = zero_table(len(weighted), table.shape[1])
    arrays = weighted.offsets, weighted.words, weighted.counts, table, pooled
    runner.ranges(partial(kernels.active.pool_rows, *arrays), len(weighted), DOCUMENTS_PER_TASK)
    return pooled
