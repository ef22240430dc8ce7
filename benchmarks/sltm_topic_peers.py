"""The SLTM paper's topic models and word embeddings that can be installed."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tomotopy
from gensim.models import FastText, KeyedVectors, Word2Vec
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.extmath import randomized_svd

from .sltm_data import Counted, Parts, counted, whole, word_counter
from .sltm_peers import Outcome

_TOPICS, _DIMENSIONS, _WINDOW = 20, 50, 5


class Fitted(NamedTuple):
    topics: np.ndarray
    transform: Callable[[Any], np.ndarray]
    outputs: Callable[[np.ndarray], np.ndarray] | None = None
    """From mixtures of topics to a score for each of the sorted labels, or to the value."""


def plsa(data: Counted, seed: int) -> Fitted:
    """NMF under the Kullback-Leibler loss, which has pLSA's optimum."""
    model = NMF(_TOPICS, init="random", solver="mu", beta_loss=1, max_iter=500, random_state=seed)
    return Fitted(model.fit(data.counts).components_, model.transform)


def lda(data: Counted, seed: int) -> Fitted:
    return _trained(tomotopy.LDAModel(k=_TOPICS, seed=seed), data, [{}] * len(data.labels), 1000)


def slda(data: Counted, seed: int) -> Fitted:
    """A Gaussian response for numbers. tomotopy has no softmax, so each class gets a sigmoid."""
    labels = np.array(data.labels)[:, None]
    if data.task == "regression":
        responses, kinds = (labels - labels.mean()) / labels.std(), "l"
    else:
        responses, kinds = labels == np.unique(labels), "b" * len(np.unique(labels))
    model = tomotopy.SLDAModel(k=_TOPICS, vars=kinds, seed=seed)
    fitted = _trained(model, data, [{"y": y} for y in responses.astype(float).tolist()], 200)
    weights = np.array([model.get_regression_coef(row) for row in range(len(kinds))]).T
    if data.task == "regression":
        weights = weights * labels.std() + labels.mean()
    return fitted._replace(outputs=lambda mixtures: mixtures @ weights)


def labelled_lda(data: Counted, seed: int) -> Fitted:
    """One topic a label, which is PLDA without shared topics."""
    model = tomotopy.PLDAModel(latent_topics=0, topics_per_label=1, seed=seed)
    fitted = _trained(model, data, [{"labels": [label]} for label in data.labels], 20)
    order = np.argsort(list(model.topic_label_dict))
    return fitted._replace(outputs=lambda mixtures: mixtures[:, order])


def _trained(model: Any, data: Counted, extras: list[dict], sweeps: int) -> Fitted:
    def tokens(counts: Any) -> list[list[str]]:
        return [[str(word) for word in np.repeat(row.indices, row.data)] for row in counts]

    def transform(counts: Any) -> np.ndarray:
        documents, mixtures = tokens(counts), np.full((counts.shape[0], model.k), 1 / model.k)
        filled = [model.make_doc(words) for words in documents if words]
        mixtures[list(map(bool, documents))] = model.infer(filled, workers=1)[0]
        return mixtures

    for words, extra in zip(tokens(data.counts), extras, strict=True):
        if words:
            model.add_doc(words, **extra)
    model.train(sweeps, workers=1)
    topics = np.zeros((model.k, data.counts.shape[1]))
    columns = [int(word) for word in model.used_vocabs]
    topics[:, columns] = [model.get_topic_word_dist(topic) for topic in range(model.k)]
    return Fitted(topics, transform)


def predict_by(fit: Callable[[Counted, int], Fitted], parts: Parts) -> Outcome:
    """From the inferred topics: by the model's own head, or else by a linear one."""
    started, counter, labels = time.perf_counter(), word_counter(), parts.train.labels
    counts, is_number = counter.fit_transform(parts.train.texts), parts.task == "regression"
    fitted = fit(Counted(counts, labels, [], parts.task), parts.seed)
    head = LinearRegression() if is_number else LogisticRegression(C=10, max_iter=1000)
    if fitted.outputs is None:
        head.fit(fitted.transform(counts), labels)
    seconds = time.perf_counter() - started
    mixtures = fitted.transform(counter.transform(parts.test.texts))
    if fitted.outputs is None:
        return Outcome(list(head.predict(mixtures)), seconds)
    outputs = fitted.outputs(mixtures)
    return Outcome(
        list(outputs[:, 0] if is_number else np.unique(labels)[outputs.argmax(1)]), seconds
    )


def _sentences(name: str) -> list[list[str]]:
    """The words that the topic models see, in their order."""
    analyze, known = word_counter().build_analyzer(), set(counted(name).words)
    return [[word for word in analyze(text) if word in known] for text in whole(name).texts]


def _keyed(words: list[str], table: np.ndarray) -> KeyedVectors:
    vectors = KeyedVectors(table.shape[1])
    vectors.add_vectors(words, table)
    return vectors


def word2vec(name: str, seed: int, subwords: bool = False, **settings: Any) -> KeyedVectors:
    settings |= {"vector_size": _DIMENSIONS, "window": _WINDOW, "min_count": 1, "workers": 1}
    if subwords:
        return FastText(_sentences(name), seed=seed, bucket=100_000, **settings).wv
    return Word2Vec(_sentences(name), seed=seed, **settings).wv


def ppmi(name: str, seed: int, shift: float = 1) -> KeyedVectors:
    """The SVD of positive PMI within a window, less the logarithm of `shift`."""
    words = counted(name).words
    ids = {word: place for place, word in enumerate(words)}
    pairs = [
        (ids[first], ids[second])
        for sentence in _sentences(name)
        for gap in range(1, _WINDOW + 1)
        for first, second in zip(sentence, sentence[gap:], strict=False)
    ]
    counts = sparse.coo_array((np.ones(len(pairs)), np.array(pairs).T), shape=(len(words),) * 2)
    counts = (counts + counts.T).tocoo()
    totals = counts.sum(axis=0)
    ratios = counts.data * totals.sum() / (totals[counts.row] * totals[counts.col] * shift)
    counts.data = np.maximum(np.log(ratios), 0)
    left, values, _ = randomized_svd(counts.tocsr(), _DIMENSIONS, random_state=seed)
    return _keyed(words, left * np.sqrt(values))
