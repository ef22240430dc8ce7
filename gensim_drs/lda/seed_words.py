"""Topics that a person names and seeds with words."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from .vocabulary import word_ids


def check_seed_words(
    seed_words: Any, id2word: Any, num_topics: int, num_terms: int
) -> dict[str, list[int]]:
    """Return each seeded topic's name, with the ids of those of its words that are known."""
    if seed_words is None:
        return {}
    example = 'such as {"billing": ["invoice", "refund"]}'
    if not isinstance(seed_words, Mapping):
        raise TypeError(f"seed_words must map topics' names to lists of words, {example}.")
    if len(seed_words) > num_topics:
        raise ValueError(
            f"seed_words names {len(seed_words)} topics, but num_topics is {num_topics}."
        )
    known = word_ids(id2word, num_terms)
    seeds = {}
    for name, given in seed_words.items():
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        words = list(given) if is_list else []
        if not (isinstance(name, str) and is_list and all(isinstance(w, str) for w in words)):
            raise TypeError(
                f"seed_words has {name!r}: {given!r}, but needs a name and a list of words, "
                f"{example}."
            )
        seeds[name] = sorted({known[word] for word in words if word in known})
        unknown = [word for word in words if word not in known]
        if not seeds[name]:
            raise ValueError(
                f"None of the seed words for {name!r} is in the dictionary: {unknown}. "
                "Prepare them as you prepared the texts (case, stems)."
            )
        if unknown:
            message = f"Seed words for {name!r} that are not in the dictionary: {unknown}."
            warnings.warn(message, stacklevel=3)
    return seeds
