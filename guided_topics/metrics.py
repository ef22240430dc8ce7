"""Measures of topic quality."""

from typing import Any

import numpy as np

from .arrays import Longs
from .corpus import pack_corpus


def top_words(topics: np.ndarray, count: int = 10) -> Longs:
    """The ids of each topic's likeliest words, from a (topics, words) table."""
    return np.argsort(-topics, axis=1, kind="stable")[:, :count]


def distinct_share(words: Longs) -> float:
    """The share of different words among all topics' top words."""
    return len(np.unique(words)) / words.size


def npmi(words: Longs, corpus: Any) -> float:
    """Mean normalised pointwise mutual information over the pairs of each topic's top words.

    Words co-occur when they share a document of `corpus`. A pair that never does scores -1,
    and a pair that is in every document scores 1.
    """
    packed = pack_corpus(corpus)
    presence = packed.matrix(np.ones(len(packed.words))).tocsc()
    presence.resize(len(packed), max(packed.num_terms, int(words.max()) + 1))
    first, second = np.triu_indices(words.shape[1], 1)
    scores = []
    for topic in words:
        together = (presence[:, topic].T @ presence[:, topic]).toarray() / len(packed)
        joint, alone = together[first, second], together.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            score = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
        scores.append(np.select([joint == 0, joint == 1], [-1, 1], score).mean())
    return float(np.mean(scores))
