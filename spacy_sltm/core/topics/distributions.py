"""What the topic stage learns, and what follows from it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, padded_table, row_shares, zero_table
from spacy_sltm.core.pooling import DOCUMENTS_PER_TASK, keep_words
from spacy_sltm.core.prediction.calibration import activate
from spacy_sltm.core.vector_head import VectorHead

_INFERENCE_STEPS = 8
# In tokens. A strong prior while words are shared out keeps a short text from settling on one
# topic by chance; a weak one afterwards lets its few words show.
_INFERENCE_PRIOR, _MIXTURE_PRIOR = 20.0, 0.5
# A sentence vector says as much of the topics as this many tokens.
_VECTOR_TOKENS = 6.0
_EMBEDDING_SMOOTHING = 0.1


class Distributions(NamedTuple):
    """The paper's three matrices while they are fitted. Columns beyond the topics are padding."""

    document_topics: Floats
    """W1, transposed: rows sum to 1."""
    word_topics: Floats
    """W2: columns sum to 1."""
    label_topics: Floats
    """W3: columns sum to 1, unless its one row holds each topic's scaled value."""
    num_topics: int

    def shares(self) -> Floats:
        means = self.document_topics[:, : self.num_topics].mean(axis=0, dtype=np.float64)
        return means.astype(np.float32)


@dataclass(frozen=True)
class Topics:
    word_topics: Floats
    """W2, padded. A word that takes no part in the topics has a row of zeros."""
    label_topics: Floats
    shares: Floats
    """Each topic's mean share of a training document."""
    coordinates: Floats
    """Points as far apart as the rows of W1, which is too large to keep."""
    vector_head: VectorHead | None = None
    """The topics' logits, from a sentence vector."""

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def is_topic_word(self) -> np.ndarray:
        return self.word_topics.max(axis=1) > 0

    def infer(self, corpus: PackedCorpus, vectors: Floats | None, runner: Runner) -> Floats:
        corpus = keep_words(corpus, self.is_topic_word)
        mixtures = infer_mixtures(corpus, self.word_topics, self.shares, runner)
        if self.vector_head is None or vectors is None:
            return mixtures
        from_vectors = _VECTOR_TOKENS * activate(self.vector_head.logits(vectors), exclusive=True)
        return row_shares(from_vectors + (corpus.lengths() + _MIXTURE_PRIOR)[:, None] * mixtures)

    def word_embeddings(self, method: str) -> Floats:
        """A padded row for each word. The paper's are those of W2 (Equation 9)."""
        return self.word_topics if method == "paper" else self.scaled_embeddings

    @cached_property
    def scaled_embeddings(self) -> Floats:
        """Centred logarithms of W2's rows. Raw, they are tiny and mostly tell frequency."""
        rows = self.word_topics[self.is_topic_word, : len(self)]
        logarithms = np.log(rows * len(rows) + _EMBEDDING_SMOOTHING)
        table = zero_table(*self.word_topics.shape)
        table[self.is_topic_word, : len(self)] = logarithms - logarithms.mean(1, keepdims=True)
        return table


def infer_mixtures(
    corpus: PackedCorpus, word_topics: Floats, shares: Floats, runner: Runner
) -> Floats:
    """Each document's topics from its words alone. One without words gets `shares`."""
    expected = zero_table(len(corpus), word_topics.shape[1])
    expect = partial(
        kernels.active.expect_topic_counts,
        corpus.offsets, corpus.words, corpus.counts,
        word_topics, padded_table(_INFERENCE_PRIOR * shares[None])[0], _INFERENCE_STEPS, expected,
    )  # fmt: skip
    runner.ranges(expect, len(corpus), DOCUMENTS_PER_TASK)
    mixtures = expected[:, : len(shares)] + np.float32(_MIXTURE_PRIOR) * shares
    return row_shares(mixtures)


def normalised(table: np.ndarray, axis: int) -> Floats:
    """A padded copy whose rows (axis 1) or columns (axis 0) sum to 1."""
    return padded_table(table / table.sum(axis=axis, keepdims=True, dtype=np.float64))
