"""Selections from a packed corpus, and weighted sums over its documents."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus, concatenate
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, zero_table

from .arguments import require_one_each
from .labels.scheme import LabelScheme, Targets

DOCUMENTS_PER_TASK = 2048

# A feature is taken to be in this many average documents too, and is never ignored altogether.
_PRIOR_DOCUMENTS, _LEAST_ATTENTION = 4, 0.3


class Labelled(NamedTuple):
    corpus: PackedCorpus
    targets: Targets
    vectors: Any = None
    """The documents' sentence vectors, if the model reads such."""

    def take(self, rows: np.ndarray) -> "Labelled":
        vectors = None if self.vectors is None else self.vectors[rows]
        return Labelled(self.corpus.take(rows), self.targets.take(rows), vectors)


def development_set(
    corpus: PackedCorpus, annotations: list[Any], scheme: LabelScheme, vectors: Floats | None
) -> Labelled:
    """The labelled documents, which are all that can judge a model."""
    require_one_each(len(corpus), annotations, "development ")
    targets = scheme.encode(annotations, "Development document")
    if not len(targets.labelled):
        raise ValueError("No development document has a label. Label some, or leave dev out.")
    return Labelled(corpus, targets, vectors).take(targets.labelled)


def keep_words(corpus: PackedCorpus, is_kept: np.ndarray) -> PackedCorpus:
    """Drop the words that `is_kept` rules out or does not reach. The others keep their ids."""

    def kept_of(part: PackedCorpus) -> PackedCorpus:
        entries = np.flatnonzero(verdicts.take(part.words, mode="clip"))
        offsets = np.searchsorted(entries, part.offsets)
        return PackedCorpus(offsets, part.words[entries], part.counts[entries], len(is_kept))

    if corpus.num_terms == len(is_kept) and is_kept.all():
        return corpus
    verdicts = np.append(is_kept, False)  # the last is for every id beyond
    parts = [kept_of(part) for _, part in corpus.chunks(DOCUMENTS_PER_TASK)]
    return concatenate(parts or [kept_of(corpus)])


def document_frequencies(corpus: PackedCorpus) -> np.ndarray:
    frequencies = np.zeros(corpus.num_terms, np.int64)
    np.add.at(frequencies, corpus.words, 1)  # bincount would make a 64-bit copy of the ids
    return frequencies


@dataclass(frozen=True)
class Pooling:
    """How much of each feature's embedding goes into a document's."""

    feature_weights: Floats
    is_tfidf: bool

    @classmethod
    def tfidf(cls, corpus: PackedCorpus, is_known: np.ndarray | None = None) -> Self:
        """Unless it `is_known` otherwise, a feature that no document has is ignored."""
        frequencies = document_frequencies(corpus)
        inverse = 1 + np.log((1 + len(corpus)) / (1 + frequencies))
        is_known = frequencies > 0 if is_known is None else is_known
        return cls(np.where(is_known, inverse, 0).astype(np.float32), True)

    def attending_to(self, groups: Floats, corpus: PackedCorpus) -> Self:
        """Weigh up the features whose documents' groups stray from the corpus's as a whole."""
        presence = corpus.matrix(np.ones(len(corpus.words), np.float32))
        strays = presence.T @ ((groups - groups.mean(axis=0)) / (groups.std(axis=0) + 1e-6))
        frequencies = document_frequencies(corpus)
        telling = np.linalg.norm(strays, axis=1) / (frequencies + _PRIOR_DOCUMENTS)
        attention = np.sqrt(telling + _LEAST_ATTENTION * telling[frequencies > 0].mean() + 1e-6)
        return replace(self, feature_weights=(self.feature_weights * attention).astype(np.float32))

    @cached_property
    def is_known(self) -> np.ndarray:
        return self.feature_weights > 0

    def weigh(self, corpus: PackedCorpus) -> PackedCorpus:
        """The corpus with weights in place of its counts."""
        weights, arrays = (
            np.empty_like(corpus.counts),
            (corpus.offsets, corpus.words, corpus.counts),
        )
        kernels.active.weigh_rows(*arrays, self.feature_weights, self.is_tfidf, weights)
        return replace(corpus, counts=weights)

    def pooled(self, corpus: PackedCorpus, table: Floats, runner: Runner) -> Floats:
        """`weigh` and `pool` in one step, without the features that it does not know."""
        pooled = np.empty((len(corpus), table.shape[1]), np.float32)
        arguments = self.feature_weights, self.is_tfidf, table, pooled
        by_documents(kernels.active.pool_rows, corpus, arguments, runner)
        return pooled


def by_documents(
    kernel: Callable[..., None], corpus: PackedCorpus, arguments: tuple[Any, ...], runner: Runner
) -> None:
    """Run a kernel over a corpus. Sharing out one document would take longer than the work."""
    arguments, size = (corpus.offsets, corpus.words, corpus.counts, *arguments), len(corpus)
    if size <= DOCUMENTS_PER_TASK:
        kernel(*arguments, 0, size)
    else:
        runner.ranges(partial(kernel, *arguments), size, DOCUMENTS_PER_TASK)


def pool(weighted: PackedCorpus, table: Floats, runner: Runner) -> Floats:
    pooled = zero_table(len(weighted), table.shape[1])
    by_documents(kernels.active.multiply_sparse, weighted, (table, pooled), runner)
    return pooled
