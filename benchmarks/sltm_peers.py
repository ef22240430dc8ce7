"""What SLTM is measured against. Each peer is tuned on the development part, as SLTM is."""

import itertools
import random
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import spacy
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from spacy.language import Language
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

BAG_OF_WORDS = {
    "@architectures": "spacy.TextCatBOW.v3",
    "exclusive_classes": True,
    "ngram_size": 1,
    "no_output_layer": False,
}


class Part(NamedTuple):
    texts: list[str]
    labels: list[Any]


class Parts(NamedTuple):
    train: Part
    dev: Part
    test: Part
    task: str
    seed: int


class Outcome(NamedTuple):
    """Predictions for the test part, and the time from raw text to a trained model."""

    predictions: list[Any]
    seconds: float
    nlp: Language | None = None


def tokenized(parts: Parts) -> list[list[list[str]]]:
    nlp = spacy.blank("en")
    return [[[token.lower_ for token in doc] for doc in nlp.pipe(p.texts)] for p in parts[:3]]


def tfidf(parts: Parts, extra_features: bool = False) -> Outcome:
    """Logistic or ridge regression on single words, or on the very features that SLTM uses."""

    def features(words: list[str]) -> list[str]:
        stems = [f"{word[:4]}…" for word in words if len(word) >= 4]
        return words + stems + [f"{a} {b}" for a, b in itertools.pairwise(words)]

    started = time.perf_counter()
    train, dev, test = tokenized(parts)
    vectorizer = TfidfVectorizer(analyzer=features if extra_features else list, sublinear_tf=True)
    train, dev = vectorizer.fit_transform(train), vectorizer.transform(dev)
    models = [
        Ridge(1 / strength) if parts.task == "regression" else LogisticRegression(C=strength)
        for strength in (0.25, 0.5, 1, 2, 4, 8, 16, 64)
    ]
    for model in models:
        model.set_params(max_iter=1000).fit(train, parts.train.labels)
    best = max(models, key=lambda model: model.score(dev, parts.dev.labels))
    seconds = time.perf_counter() - started
    return Outcome(list(best.predict(vectorizer.transform(test))), seconds)


def svm(train: Any, labels: np.ndarray, test: Any) -> np.ndarray:
    """A linear SVM at its default strength, on packed corpora. A label of None is left out."""
    weigh = TfidfTransformer(sublinear_tf=True).fit(train.matrix()).transform
    known = np.flatnonzero([label is not None for label in labels])
    model = LinearSVC(random_state=0).fit(weigh(train.matrix())[known], labels[known])
    return model.predict(weigh(test.matrix()))


def textcat(parts: Parts) -> Outcome:
    """spaCy's bag of words, until three epochs pass without a better development accuracy."""
    fix_random_seed(parts.seed)
    nlp = spacy.blank("en")
    pipe = nlp.add_pipe("textcat", config={"model": BAG_OF_WORDS})
    started = time.perf_counter()
    names = sorted(set(parts.train.labels))
    examples = [
        Example.from_dict(nlp.make_doc(text), {"cats": {name: name == label for name in names}})
        for text, label in zip(*parts.train, strict=True)
    ]
    dev = [nlp.make_doc(text) for text in parts.dev.texts]

    def predict(docs: Any) -> list[str]:
        return [max(doc.cats, key=doc.cats.get) for doc in pipe.pipe(docs)]

    optimizer = nlp.initialize(lambda: examples)
    best_accuracy, best_epoch, best_weights = 0.0, 0, b""
    for epoch in range(100):
        random.shuffle(examples)
        for batch in minibatch(examples, 32):
            nlp.update(batch, sgd=optimizer)
        accuracy = np.mean(np.array(predict(dev)) == parts.dev.labels)
        if accuracy > best_accuracy:
            best_accuracy, best_epoch, best_weights = accuracy, epoch, pipe.model.to_bytes()
        elif epoch - best_epoch >= 3:
            break
    pipe.model.from_bytes(best_weights)
    seconds = time.perf_counter() - started
    return Outcome(predict(map(nlp.make_doc, parts.test.texts)), seconds, nlp)


def fasttext(parts: Parts) -> Outcome:
    """The best of twelve settings. The time is that of the whole search."""
    from fasttext import train_supervised

    started = time.perf_counter()
    train, dev, test = (
        [" ".join(" ".join(words).split()) for words in part] for part in tokenized(parts)
    )

    def predict(model: Any, lines: list[str]) -> list[str]:
        return [labels[0].removeprefix("__label__") for labels in model.predict(lines)[0]]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "train.txt"
        rows = zip(parts.train.labels, train, strict=True)
        path.write_text("".join(f"__label__{label} {line}\n" for label, line in rows), "utf-8")
        fixed = {"dim": 50, "bucket": 200_000, "thread": 1, "seed": parts.seed, "verbose": 0}
        models = (
            train_supervised(str(path), lr=rate, epoch=epochs, wordNgrams=length, **fixed)
            for rate, epochs, length in itertools.product((0.1, 0.5), (5, 15, 30), (1, 2))
        )
        best = max(models, key=lambda m: np.mean(np.array(predict(m, dev)) == parts.dev.labels))
    seconds = time.perf_counter() - started
    return Outcome(predict(best, test), seconds)


def lda_topics(counts: Any, num_topics: int, seed: int) -> np.ndarray:
    """tomotopy's (topics, words) table after 1,000 sweeps over a sparse matrix of counts."""
    from tomotopy import LDAModel

    model = LDAModel(k=num_topics, seed=seed)
    for row in counts:
        model.add_doc([str(word) for word in np.repeat(row.indices, row.data)])
    model.train(1000, workers=1)
    topics = np.zeros((num_topics, counts.shape[1]))
    words = [int(word) for word in model.used_vocabs]
    topics[:, words] = [model.get_topic_word_dist(topic) for topic in range(num_topics)]
    return topics
