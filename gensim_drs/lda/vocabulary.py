"""The forms of `id2word`: a Dictionary, a plain dict, or gensim's stand-in for a missing one."""

import warnings
from array import array
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

import numpy as np
from gensim.matutils import Dense2Corpus, Sparse2Corpus

from guided_topics.core.checks import whole_number
from guided_topics.core.corpus import MAX_TERMS, WordIdError, refuse_transposed
from guided_topics.kernels.arrays import Longs, top_words


def vocabulary_size(id2word: Any) -> int:
    """One more than the largest id."""
    if not hasattr(id2word, "keys"):
        raise TypeError(
            f"id2word must be a Dictionary or a dict from ids to words, not a "
            f"{type(id2word).__name__}. For a list of words, pass dict(enumerate(words))."
        )
    if not len(id2word):
        raise ValueError("The vocabulary is empty. If you filtered it, filter less.")
    ids = id2word.keys()
    with suppress(TypeError, OverflowError):
        if (last := int(np.frombuffer(array("I", ids), np.uintc).max())) < MAX_TERMS:
            return last + 1
    for word_id in ids:
        if not (isinstance(word_id, (int, Integral)) and 0 <= int(word_id) < MAX_TERMS):
            raise ValueError(
                f"id2word must map ids from 0 to {MAX_TERMS - 1:,} to words, "
                f"but has the key {word_id!r}."
            )
    return int(max(ids)) + 1


def added_words(id2word: Any, num_terms: int) -> int:
    """How many ids the dictionary has gained since the model's last fit."""
    added = vocabulary_size(id2word) - num_terms if isinstance(id2word, Mapping) else 0
    if added < 0:
        warnings.warn(
            f"The dictionary has shrunk from {num_terms:,} to {num_terms + added:,} words since "
            "the fit. Filtering renumbers words, so the topics would no longer match them: "
            "fit a new model.",
            stacklevel=3,
        )
    return max(added, 0)


@contextmanager
def naming_growth(id2word: Any, num_terms: int) -> Iterator[None]:
    """Say what to do about an unknown id that comes from a dictionary which has grown."""
    try:
        yield
    except WordIdError as error:
        growth = "If yours has grown since a fit, make it the model's id2word"
        if isinstance(id2word, Mapping) and len(id2word) > num_terms:
            growth = f"That has grown to {len(id2word):,} words since the fit"
        error.args = (f"{error} {growth}; update() then learns the new words.",)
        raise


def check_orientation(corpus: Any, num_terms: int) -> None:
    """gensim's wrappers take columns for documents by default, unlike scikit-learn's matrices."""
    if type(corpus) in (Sparse2Corpus, Dense2Corpus):
        matrix = corpus.sparse.T if type(corpus) is Sparse2Corpus else corpus.dense
        advice = f"Change documents_columns in the call of {type(corpus).__name__}."
        refuse_transposed(matrix.shape, num_terms, advice)


def unwrapped(corpus: Any, num_terms: int) -> Any:
    """A sparse matrix is far quicker to read without its wrapper."""
    check_orientation(corpus, num_terms)
    return corpus.sparse.T if type(corpus) is Sparse2Corpus else corpus


def has_gaps(id2word: Any, num_terms: int) -> bool:
    return isinstance(id2word, Mapping) and len(id2word) < num_terms


def likeliest_words(topic: np.ndarray, count: int | None, id2word: Any) -> Longs:
    """The ids of a topic's top words, with ties in order of id, and no id that has no word."""
    if has_gaps(id2word, len(topic)):
        ids = np.intersect1d(list(id2word.keys()), np.arange(len(topic)))
        return ids[likeliest_words(topic[ids], count, None)]
    return top_words(topic[None], len(topic) if count is None else max(count, 0))[0]


def word_ids(id2word: Any, num_terms: int | None = None) -> Mapping[Any, int]:
    if hasattr(id2word, "token2id"):
        return id2word.token2id
    if isinstance(id2word, Mapping):
        return {word: word_id for word_id, word in id2word.items()}
    return {id2word[word_id]: word_id for word_id in range(num_terms or len(id2word))}


def find_word(word: int | str, id2word: Any, num_terms: int) -> int:
    """The id of a word that is given as text or as an id."""
    if type(word) is int and 0 <= word < num_terms:
        return word
    word_id = word_ids(id2word, num_terms).get(word) if isinstance(word, str) else word
    if word_id is None or not 0 <= word_id < num_terms:
        raise WordIdError(f"{word!r} is not among the model's {num_terms} words.")
    return whole_number("A word id", word_id, 0)
