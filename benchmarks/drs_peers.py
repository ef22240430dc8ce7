"""Each model behind one interface, so that one protocol scores them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tomotopy
from gensim.models import LdaModel
from scipy.sparse import csr_array
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from gensim_drs import DrsLdaModel, triplets_from_labels
from guided_topics.core.corpus import pack_corpus

from .datasets import Bags, Split
from .tables import cpu_timed

NUM_TOPICS = 20
_BAYES_SMOOTHING = 0.03

SeedWords = dict[str, list[str]]


@dataclass
class Fitted:
    seconds: float
    word_scores: np.ndarray | None
    """By which each topic's words are ranked: (K, V). None for a model without topics."""
    transform: Callable[[Bags], np.ndarray]

    def features(self, bags: Bags) -> np.ndarray:
        """For a linear classifier, which does better on the roots of topics' shares."""
        values = self.transform(bags)
        return values if self.word_scores is None else np.sqrt(normalize(values, "l1"))


def drs(
    data: Split,
    seed: int,
    num_triplets: int = 0,
    reversed_share: float = 0,
    num_topics: int = NUM_TOPICS,
    **settings: Any,
) -> Fitted:
    triplets = triplets_from_labels(data.train_labels, num_triplets, random_state=seed)
    wrong = round(reversed_share * num_triplets)
    triplets[:wrong] = triplets[:wrong, [0, 2, 1]]
    model, seconds = cpu_timed(
        DrsLdaModel, data.train, num_topics, data.dictionary,
        random_state=seed, triplets=triplets, workers=1, **settings,
    )  # fmt: skip
    return Fitted(seconds, model.get_topics(), model.transform)


def gensim_model(data: Split, seed: int) -> LdaModel:
    # eval_every=None spares gensim the perplexities that it would compute only to log them.
    return LdaModel(
        data.train, NUM_TOPICS, data.dictionary, passes=10, eval_every=None, random_state=seed
    )


def gensim_lda(data: Split, seed: int) -> Fitted:
    model, seconds = cpu_timed(gensim_model, data, seed)
    return Fitted(seconds, model.get_topics(), lambda bags: model.inference(bags)[0])


def tomotopy_model(data: Split, num_topics: int, seed: int, **settings: Any) -> tomotopy.LDAModel:
    model = tomotopy.LDAModel(k=num_topics, seed=seed, **settings)
    for bag in data.train:
        model.add_doc(_tokens(bag))
    return model


def tomotopy_lda(
    data: Split, seed: int, sweeps: int = 200, num_topics: int = NUM_TOPICS, **settings: Any
) -> Fitted:
    return _trained(data, tomotopy_model(data, num_topics, seed, **settings), sweeps)


def tomotopy_seeded_lda(data: Split, seed: int, seed_words: SeedWords) -> Fitted:
    """A seed word's prior in its topic is as large as its count in the corpus."""
    model, frequencies = tomotopy_model(data, NUM_TOPICS, seed), _counts(data).sum(axis=0)
    for topic, words in enumerate(seed_words.values()):
        for word in data.dictionary.doc2idx(words):
            prior = np.full(NUM_TOPICS, model.eta)
            prior[topic] += frequencies[word]
            model.set_word_prior(str(word), prior)
    return _trained(data, model, 200)


def tomotopy_slda(data: Split, seed: int, sweeps: int = 200, **settings: Any) -> Fitted:
    """With a binary response for each class, which is unknown for an unlabelled document."""
    classes = sorted(set(data.labelled()[1]))
    model = tomotopy.SLDAModel(k=NUM_TOPICS, vars="b" * len(classes), seed=seed, **settings)
    for bag, label in zip(data.train, data.train_labels, strict=True):
        responses = [np.nan if label is None else float(label == name) for name in classes]
        model.add_doc(_tokens(bag), responses)
    return _trained(data, model, sweeps)


def tomotopy_plda(data: Split, seed: int) -> Fitted:
    """Labelled LDA: one topic for each class."""
    model = tomotopy.PLDAModel(seed=seed)
    for bag, label in zip(data.train, data.train_labels, strict=True):
        model.add_doc(_tokens(bag), [label])
    return _trained(data, model, 200)


def _trained(data: Split, model: Any, sweeps: int) -> Fitted:
    _, seconds = cpu_timed(model.train, sweeps, workers=1)
    topics = np.zeros((model.k, len(data.dictionary)))
    topics[:, list(map(int, model.used_vocabs))] = [
        model.get_topic_word_dist(topic) for topic in range(model.k)
    ]

    def transform(bags: Bags) -> np.ndarray:
        return np.array(model.infer([model.make_doc(_tokens(bag)) for bag in bags], workers=1)[0])

    return Fitted(seconds, topics, transform)


def by_relevance(data: Split, fitted: Fitted) -> Fitted:
    """Rank words with common ones discounted, as our background in effect does (λ = 0.6)."""
    return replace(fitted, word_scores=fitted.word_scores / _counts(data).sum(axis=0) ** 0.4)


def nmf(data: Split, seed: int, num_topics: int = NUM_TOPICS) -> Fitted:
    tfidf, model = _tfidf(data), NMF(num_topics, max_iter=500, random_state=seed)
    _, seconds = cpu_timed(model.fit, tfidf(data.train))
    return Fitted(seconds, model.components_, lambda bags: model.transform(tfidf(bags)))


def lsa(data: Split, seed: int, num_topics: int = NUM_TOPICS) -> Fitted:
    tfidf, model = _tfidf(data), TruncatedSVD(num_topics, random_state=seed)
    _, seconds = cpu_timed(model.fit, tfidf(data.train))
    return Fitted(seconds, None, lambda bags: normalize(model.transform(tfidf(bags))))


def linear_svm(data: Split, seed: int) -> np.ndarray:
    """The classifiers return their predictions for the test part."""
    return _predictions(data, LinearSVC(random_state=seed))


def naive_bayes(data: Split, seed: int) -> np.ndarray:
    return _predictions(data, MultinomialNB(alpha=_BAYES_SMOOTHING))


def naive_bayes_em(data: Split, seed: int) -> np.ndarray:
    """Logistic regression on 100 LSA dimensions labels all text; ten rounds of EM follow."""
    (rows, labels), tfidf = data.labelled(), _tfidf(data)
    points, train = lsa(data, seed, 100).transform(data.train), tfidf(data.train)
    first = LogisticRegression(C=10, max_iter=2000).fit(points[rows], labels)
    memberships = first.predict_proba(points)
    for _ in range(10):
        memberships[rows] = np.array(labels)[:, None] == first.classes_
        # Each class's summed rows stand for its documents, so one row a class is enough.
        bayes = MultinomialNB(alpha=_BAYES_SMOOTHING).fit(memberships.T @ train, first.classes_)
        memberships = bayes.predict_proba(train)
    return bayes.predict(tfidf(data.test))


def _predictions(data: Split, classifier: Any) -> np.ndarray:
    (rows, labels), tfidf = data.labelled(), _tfidf(data)
    return classifier.fit(tfidf(data.train)[rows], labels).predict(tfidf(data.test))


def _counts(data: Split, bags: Bags | None = None) -> csr_array:
    return pack_corpus(data.train if bags is None else bags, len(data.dictionary)).matrix()


def _tfidf(data: Split) -> Callable[[Bags], csr_array]:
    weights = TfidfTransformer(sublinear_tf=True).fit(_counts(data))
    return lambda bags: weights.transform(_counts(data, bags))


def _tokens(bag: list[tuple[int, int]]) -> list[str]:
    return [str(word) for word, count in bag for _ in range(count)]
