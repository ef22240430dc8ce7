"""Measures of topic quality."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from guided_topics.core.corpus import pack_corpus
from guided_topics.kernels.arrays import Doubles, Longs


def top_words(topics: np.ndarray, count: int = 10) -> Longs:
    """The ids of each topic's likeliest words, from a (topics, words) table."""
    return np.argsort(-topics, axis=1, kind="stable")[:, :count]


def distinct_share(words: Longs) -> float:
    """The share of different words among all topics' top words."""
    return len(np.unique(words)) / words.size


def npmi(words: Longs, corpus: Any) -> float:
    """The mean of `npmi_by_topic`."""
    return float(npmi_by_topic(words, corpus).mean())


def npmi_by_topic(words: Iterable[Longs], corpus: Any) -> Doubles:
    """Mean normalised pointwise mutual information over the pairs of each topic's top words.

    Words meet when they share a document of `corpus`. A pair that never does scores -1,
    and a pair that is in every document scores 1.
    """
    scores = []
    for joint, by_chance in _pair_shares(words, corpus):
        with np.errstate(divide="ignore", invalid="ignore"):
            score = np.log(joint / by_chance) / -np.log(joint)
        scores.append(np.select([joint == 0, joint == 1], [-1, 1], score).mean())
    return np.array(scores)


def pmi_by_topic(words: Iterable[Longs], corpus: Any) -> Doubles:
    """DRS, Equation 13. As in gensim, a pair that never meets does so with probability 1e-12."""
    shares = _pair_shares(words, corpus)
    return np.array([np.log((joint + 1e-12) / by_chance).mean() for joint, by_chance in shares])


def _pair_shares(words: Iterable[Longs], corpus: Any) -> Iterator[tuple[Doubles, Doubles]]:
    """For each topic, the share of documents that has each pair, and the share by chance."""
    packed = pack_corpus(corpus)
    presence = packed.matrix(np.ones(len(packed.words))).tocsc()
    for topic in words:
        presence.resize(len(packed), max(presence.shape[1], topic.max() + 1))
        together = (presence[:, topic].T @ presence[:, topic]).toarray() / len(packed)
        first, second = np.triu_indices(len(topic), 1)
        yield together[first, second], together.diagonal()[first] * together.diagonal()[second]
