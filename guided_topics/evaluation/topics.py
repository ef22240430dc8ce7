"""How coherent, distinct and stable a model's topics are."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from guided_topics.core.checks import one_of, whole_number
from guided_topics.core.messages import counted, listed, warn
from guided_topics.kernels.arrays import Doubles, top_words

from . import cooccurrence
from .measures import WINDOW_SIZES, segment_scores
from .pairs import PairCounts

MEASURES = tuple(WINDOW_SIZES)


def coherence(
    model: Any,
    texts: Iterable[Sequence[str]],
    measures: str | Iterable[str] = MEASURES,
    topn: int = 10,
) -> dict[str, Doubles]:
    """Each topic's coherence, by each of `measures`. Higher is better in all.

    "npmi" and "pmi" count two words as meeting when they share a text, as the SLTM and DRS papers
    do. The others are those of gensim's `CoherenceModel`.

    A top word that is in no text makes gensim return NaN. Here it is left out, with a warning that
    names it; only a topic with fewer than two words left scores NaN.

    Parameters
    ----------
    model : topic model
        Anything with ``get_topics()`` and ``id2word``.
    texts : iterable of list of str
        Lists of words, prepared as the model's were.
    measures : str or list of str
        Any of "npmi", "pmi", "c_v", "c_npmi", "c_uci" and "u_mass".
    topn : int
        How many of each topic's words to judge.
    """
    chosen = [measures] if isinstance(measures, str) else list(measures)
    scores = {one_of("A measure", name, MEASURES): np.empty(0) for name in chosen}
    texts = check_texts(texts)
    topics = topic_words(model, whole_number("topn", topn, 2))
    counts = cache(partial(PairCounts, topics, texts))
    if absent := set(counts(None).absent_words()):
        warn(
            f"Coherence leaves out {counted(len(absent), 'top word')} that no text has: "
            f"{listed(sorted(absent))}. Larger texts, prepared as the model's were, give a fairer "
            "score."
        )
    known = [[word for word in topic if word not in absent] for topic in topics]
    for name in scores:
        score = partial(segment_scores, name, counts(WINDOW_SIZES[name]))
        scores[name] = np.array([score(words).mean() if words[1:] else np.nan for words in known])
    return scores


def distinct_words(model: Any, topn: int = 10) -> float:
    """The share of different words among all topics' top words.

    Read it beside coherence, which a model could raise by repeating its best topic.

    Parameters
    ----------
    model : topic model
        Anything with ``get_topics()`` and ``id2word``.
    topn : int
        How many of each topic's words to judge.
    """
    return cooccurrence.distinct_share(np.concatenate(topic_words(model, topn)))


def stability(model: Any, others: Iterable[Any], topn: int = 10) -> Doubles:
    """For each topic, the mean share of its top words that its match in each of `others` has.

    Topics are matched one to one. One that scores near 1 is in the texts, and one near 0 is an
    accident of the seed.

    Parameters
    ----------
    model : topic model
        Anything with ``get_topics()`` and ``id2word``.
    others : iterable of topic models
        Fits of the same texts with other seeds.
    topn : int
        How many of each topic's words to judge.
    """
    from scipy.optimize import linear_sum_assignment

    topics, scores = list(map(set, topic_words(model, topn))), []
    for other in others:
        theirs = topic_words(other, topn)
        shared = np.array([[len(a.intersection(b)) / len(a) for b in theirs] for a in topics])
        rows, columns = linear_sum_assignment(shared, maximize=True)
        scores.append(np.bincount(rows, shared[rows, columns], len(topics)))
    if not scores:
        raise ValueError("stability needs at least one other model.")
    return np.mean(scores, axis=0)


def topic_words(model: Any, topn: int) -> list[list[str]]:
    if not hasattr(model, "get_topics") or getattr(model, "id2word", None) is None:
        raise TypeError(
            f"A topic model needs get_topics() and id2word, and this {type(model).__name__} "
            "lacks one."
        )
    weights = np.abs(model.get_topics())  # LSI's are signed
    return [
        [model.id2word[at] for at in ids.tolist() if row[at] > 0 and at in model.id2word]
        for row, ids in zip(weights, top_words(weights, whole_number("topn", topn, 1)), strict=True)
    ]


def check_texts(texts: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    texts = list(texts)
    for row, text in enumerate(texts):
        if isinstance(text, str) or not all(isinstance(word, str) for word in text[:1]):
            raise TypeError(
                f"Text {row} must be a list of words, not a string or (id, count) pairs."
            )
    if not texts:
        raise ValueError("There are no texts to measure coherence on.")
    return texts
