"""Topics that a person names and seeds with words."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from gensim_drs.core.centroids import directions
from gensim_drs.core.seeds import RARE_SHARE
from guided_topics.core.embeddings import check_embeddings
from guided_topics.core.messages import counted
from guided_topics.kernels.arrays import Doubles, Floats

from .vocabulary import word_ids


def check_seed_words(
    seed_words: Any, id2word: Any, num_terms: int, described: Collection[str]
) -> dict[str, list[int]]:
    """Return each seeded topic's name, with the ids of those of its words that are known."""
    seed_words = {} if seed_words is None else seed_words
    example = 'such as {"billing": ["invoice", "refund"]}'
    if not isinstance(seed_words, Mapping):
        raise TypeError(f"seed_words must map topics' names to lists of words, {example}.")
    known = word_ids(id2word, num_terms) if seed_words else {}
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
        if unknown or not (words or name in described):
            outcome = "" if seeds[name] or name in described else " Its topic will stay empty."
            warnings.warn(
                f"Seed words for {name!r} that are not in the dictionary: {unknown}.{outcome} "
                "Prepare them as you prepared the texts (case, stems).",
                stacklevel=4,
            )
    return seeds | {name: [] for name in described if name not in seeds}


def warn_of_rare_seeds(
    seeds: Mapping[str, list[int]], described: Collection[int], frequencies: Doubles, documents: int
) -> None:
    for topic, (name, words) in enumerate(seeds.items()):
        uses = round(frequencies[words].sum())
        if words and topic not in described and uses < max(RARE_SHARE * documents, 1):
            warnings.warn(
                f"The seed words for {name!r} occur {counted(uses, 'time')} in "
                f"{counted(documents, 'document')}, so its topic will be small or empty.",
                stacklevel=5,
            )


def check_seed_embeddings(seed_embeddings: Any) -> dict[str, Floats]:
    if seed_embeddings is None:
        return {}
    if not isinstance(seed_embeddings, Mapping):
        raise TypeError("seed_embeddings must map topics' names to their phrases' embeddings.")
    tables = {name: np.atleast_2d(phrases) for name, phrases in seed_embeddings.items()}
    return {
        name: directions(check_embeddings(table, len(table), name=f"seed_embeddings[{name!r}]"))
        for name, table in tables.items()
        if table.size
    }
