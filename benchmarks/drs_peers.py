"""Each model behind one interface, so that one protocol scores them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tomotopy
from gensim.models import LdaModel
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

from gensim_drs import DrsLdaModel, triplets_from_labels
from guided_topics.corpus import pack_corpus

from .datasets import Bags, Split
from .tables import timed

NUM_TOPICS = 20


@dataclass
class Fitted:
    seconds: float
    word_scores: np.ndarray | None
    """By which each topic's words are ranked: (K, V)."""
    features: Callable[[Bags], np.ndarray]


def drs(data: Split, seed: int, num_triplets: int = 0, **settings: Any) -> Fitted:
    triplets = triplets_from_labels(data.train_labels, num_triplets, random_state=seed)
    model, seconds = timed(
        DrsLdaModel, data.train, NUM_TOPICS, data.dictionary,
        random_state=seed, triplets=triplets, workers=1, **settings,
    )  # fmt: skip
    return Fitted(seconds, model.get_topics(), lambda bags: np.sqrt(model.transform(bags)))


def gensim_model(data: Split, seed: int) -> LdaModel:
    # eval_every=None spares gensim the perplexities that it would compute only to log them.
    return LdaModel(
        data.train, NUM_TOPICS, data.dictionary, passes=10, eval_every=None, random_state=seed
    )


def gensim_lda(data: Split, seed: int) -> Fitted:
    model, seconds = timed(gensim_model, data, seed)
    return Fitted(seconds, model.get_topics(), lambda bags: _root_shares(model.inference(bags)[0]))


def tomotopy_model(data: Split, num_topics: int, seed: int) -> tomotopy.LDAModel:
    model = tomotopy.LDAModel(k=num_topics, seed=seed)
    for bag in data.train:
        model.add_doc(_tokens(bag))
    return model


def tomotopy_lda(data: Split, seed: int) -> Fitted:
    model = tomotopy_model(data, NUM_TOPICS, seed)
    _, seconds = timed(model.train, 200, workers=1)
    topics = np.zeros((NUM_TOPICS, len(data.dictionary)))
    topics[:, list(map(int, model.used_vocabs))] = [
        model.get_topic_word_dist(topic) for topic in range(NUM_TOPICS)
    ]

    def features(bags: Bags) -> np.ndarray:
        documents = [model.make_doc(_tokens(bag)) for bag in bags]
        return np.sqrt(model.infer(documents, workers=1)[0])

    return Fitted(seconds, topics, features)


def by_relevance(data: Split, fitted: Fitted) -> Fitted:
    """Rank words with common ones discounted, as our background in effect does (λ = 0.6)."""
    frequencies = pack_corpus(data.train).matrix().sum(axis=0)
    return replace(fitted, word_scores=fitted.word_scores / frequencies**0.4)


def nmf(data: Split, seed: int) -> Fitted:
    fitted = _on_tfidf(data, NMF(NUM_TOPICS, max_iter=500, random_state=seed))
    return replace(fitted, features=lambda bags: _root_shares(fitted.features(bags)))


def lsa(data: Split, seed: int) -> Fitted:
    fitted = _on_tfidf(data, TruncatedSVD(NUM_TOPICS, random_state=seed))

    def features(bags: Bags) -> np.ndarray:
        points = fitted.features(bags)
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    return Fitted(fitted.seconds, None, features)


def _on_tfidf(data: Split, model: Any) -> Fitted:
    def counts(bags: Bags) -> Any:
        return pack_corpus(bags, len(data.dictionary)).matrix()

    tfidf = TfidfTransformer(sublinear_tf=True)
    _, seconds = timed(lambda: model.fit(tfidf.fit_transform(counts(data.train))))
    return Fitted(
        seconds, model.components_, lambda bags: model.transform(tfidf.transform(counts(bags)))
    )


def _root_shares(weights: np.ndarray) -> np.ndarray:
    return np.sqrt(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12))


def _tokens(bag: list[tuple[int, int]]) -> list[str]:
    return [str(word) for word, count in bag for _ in range(count)]
