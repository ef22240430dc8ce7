"""The words behind a corpus's ids, and which of them take part in the topics."""

import reprlib
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from guided_topics.core.checks import require_memory
from guided_topics.core.corpus import MAX_TERMS, PackedCorpus
from guided_topics.kernels.arrays import Floats, Longs
from guided_topics.sharding.shards import Shards

from .arguments import listed
from .pooling import document_frequencies, keep_words

# A word's name, and its rows in the smallest model.
_BYTES_PER_WORD = 256


class Vocabulary(NamedTuple):
    can_be_topical: np.ndarray
    """Whether each of the corpus's first ids may take part in the topics."""
    word_ids: Longs
    """Those that do."""
    is_known: np.ndarray
    """Whether each feature is in some document, or has a vector."""
    word_vectors: Floats | None

    @classmethod
    def of(cls, corpus: Shards, can_be_topical: np.ndarray, word_vectors: Floats | None) -> Self:
        is_known = (
            corpus.executor.fetch(corpus.executor.total(document_frequencies, corpus.parts)) > 0
        )
        word_ids = np.flatnonzero(is_known[: len(can_be_topical)] & can_be_topical)
        if not len(word_ids):
            raise ValueError(
                f"The {corpus.size.documents:,} documents hold no words to make topics of: they "
                "are empty, or have only stop words and punctuation. Check the texts, or shorten "
                "stop_words."
            )
        if word_vectors is not None:
            is_known[: len(word_vectors)] |= word_vectors.any(axis=1)
        return cls(can_be_topical, word_ids, is_known, word_vectors)

    def topical(self, corpus: PackedCorpus) -> PackedCorpus:
        """The corpus over only `word_ids`, numbered by their positions there."""
        return keep_words(corpus, np.bincount(self.word_ids) > 0).over(self.word_ids)


def words_of(id2word: Any) -> list[str]:
    if not isinstance(id2word, Mapping):
        return [str(word) for word in listed("id2word", id2word, "word id")]
    ids = set(id2word.keys())
    if not all(isinstance(word_id, Integral) and 0 <= int(word_id) < MAX_TERMS for word_id in ids):
        raise ValueError(
            f"id2word must map ids to words, but its keys are {reprlib.repr(ids)}. "
            "Swap its keys and values."
        )
    size = _checked_size(int(max(ids, default=-1)) + 1)
    return [str(id2word[word_id] if word_id in ids else word_id) for word_id in range(size)]


def _checked_size(num_terms: int) -> int:
    purpose = f"Word ids up to {num_terms - 1:,}"
    require_memory(_BYTES_PER_WORD * num_terms, purpose, "Number the words from 0, without gaps.")
    return num_terms


def stop_word_mask(stop_words: Any, words: list[str] | None, num_terms: int) -> np.ndarray:
    if isinstance(stop_words, str) or not np.iterable(stop_words):
        raise TypeError(f"stop_words must be a list of words or ids, not {stop_words!r}.")
    stops = set(stop_words)
    if words is None and any(isinstance(stop, str) for stop in stops):
        raise ValueError("stop_words holds words, but the model has only ids. Pass id2word too.")
    mask = np.zeros(_checked_size(num_terms), bool)
    if stops:
        mask[:] = [
            i in stops or (words is not None and words[i] in stops) for i in range(num_terms)
        ]
    return mask
