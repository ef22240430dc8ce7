"""What the topic stage learns, and what follows from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, padded_table, row_shares, zero_table
from spacy_sltm.core.pooling import by_documents, keep_words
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

    @cached_property
    def inference(self) -> "TopicInference":
        return TopicInference(self.word_topics, self.shares)

    def infer(self, corpus: PackedCorpus, vectors: Floats | None, runner: Runner) -> Floats:
        return self.blended(self.inference.mixtures(corpus, runner), corpus, vectors)

    def blended(self, mixtures: Floats, corpus: PackedCorpus, vectors: Floats | None) -> Floats:
        """Add what the sentence vectors say to the mixtures that the words gave."""
        if self.vector_head is None or vectors is None:
            return mixtures
        lengths = keep_words(corpus, self.is_topic_word).lengths()
        from_vectors = _VECTOR_TOKENS * activate(self.vector_head.logits(vectors), exclusive=True)
        return row_shares(from_vectors + (lengths + _MIXTURE_PRIOR)[:, None] * mixtures)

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


class TopicInference:
    """Documents' topics from their words alone. One without words gets `shares`."""

    def __init__(self, word_topics: Floats, shares: Floats) -> None:
        priors = padded_table(np.array([_INFERENCE_PRIOR * shares, _MIXTURE_PRIOR * shares]))
        self.tables = word_topics, word_topics.max(axis=1), priors, _INFERENCE_STEPS
        self._num_topics = len(shares)

    def mixtures(self, corpus: PackedCorpus, runner: Runner) -> Floats:
        mixtures = np.empty((len(corpus), self._num_topics), np.float32)
        by_documents(kernels.active.estimate_mixtures, corpus, (*self.tables, mixtures), runner)
        return mixtures


def normalised(table: np.ndarray, axis: int) -> Floats:
    """A padded copy whose rows (axis 1) or columns (axis 0) sum to 1."""
    return padded_table(table / table.sum(axis=axis, keepdims=True, dtype=np.float64))
