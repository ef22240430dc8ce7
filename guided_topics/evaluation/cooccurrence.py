"""Measures of topic quality, for word ids and a corpus of bags."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from guided_topics.core.corpus import pack_corpus
from guided_topics.kernels.arrays import Doubles, Longs

from .measures import segment_scores
from .pairs import PairCounts


def distinct_share(words: Longs) -> float:
    """The share of different words among all topics' top words."""
    return len(np.unique(words)) / words.size


def npmi(words: Longs, corpus: Any) -> float:
    """The mean of `npmi_by_topic`."""
    return float(npmi_by_topic(words, corpus).mean())


def npmi_by_topic(words: Iterable[Longs], corpus: Any) -> Doubles:
    """Mean normalised pointwise mutual information over the pairs of each topic's top words."""
    return _by_topic("npmi", list(words), corpus)


def pmi_by_topic(words: Iterable[Longs], corpus: Any) -> Doubles:
    """DRS, Equation 13."""
    return _by_topic("pmi", list(words), corpus)


def _by_topic(measure: str, topics: list[Longs], corpus: Any) -> Doubles:
    bags = pack_corpus(corpus) if hasattr(corpus, "tocsr") else corpus
    counts = PairCounts(topics, bags, are_bags=True)
    return np.array([segment_scores(measure, counts, topic).mean() for topic in topics])
