"""The forms of `id2word`: a Dictionary, a plain dict, or gensim's stand-in for a missing one."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from guided_topics.core.checks import whole_number
from guided_topics.core.corpus import MAX_TERMS, WordIdError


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
    for word_id in ids:
        if not (isinstance(word_id, (int, Integral)) and 0 <= int(word_id) < MAX_TERMS):
            raise ValueError(
                f"id2word must map ids from 0 to {MAX_TERMS - 1:,} to words, "
                f"but has the key {word_id!r}."
            )
    return int(max(ids)) + 1


def word_ids(id2word: Any, num_terms: int | None = None) -> Mapping[Any, int]:
    if hasattr(id2word, "token2id"):
        return id2word.token2id
    if isinstance(id2word, Mapping):
        return {word: word_id for word_id, word in id2word.items()}
    return {id2word[word_id]: word_id for word_id in range(num_terms or len(id2word))}


def find_word(word: int | str, id2word: Any, num_terms: int) -> int:
    """The id of a word that is given as text or as an id."""
    word_id = word_ids(id2word, num_terms).get(word) if isinstance(word, str) else word
    if word_id is None or not 0 <= word_id < num_terms:
        raise WordIdError(f"{word!r} is not among the model's {num_terms} words.")
    return whole_number("A word id", word_id, 0)
