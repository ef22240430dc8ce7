"""What SLTM is measured against. Each peer is tuned on the development part, as SLTM is."""

import itertools
import random
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import spacy
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVR, LinearSVC
from spacy.language import Language
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from .sltm_data import Parts, whole

BAG_OF_WORDS = {
    "@architectures": "spacy.TextCatBOW.v3",
    "exclusive_classes": True,
    "ngram_size": 1,
    "no_output_layer": False,
}


class Outcome(NamedTuple):
    """Predictions for the test part, and the time from raw text to a trained model."""

    predictions: list[Any]
    seconds: float
    nlp: Language | None = None


def tokenized(parts: Parts) -> list[list[list[str]]]:
    nlp = spacy.blank("en")
    return [[[token.lower_ for token in doc] for doc in nlp.pipe(p.texts)] for p in parts[:3]]


def best_on_dev(models: list[Any], features: list[Any], parts: Parts, started: float) -> Outcome:
    train, dev, test = features
    fitted = (model.fit(train, parts.train.labels) for model in models)
    best = max(fitted, key=lambda model: model.score(dev, parts.dev.labels))
    return Outcome(list(best.predict(test)), time.perf_counter() - started)


def vectorized(vectorizer: Any, parts: Parts) -> list[Any]:
    train, *others = tokenized(parts)
    return [vectorizer.fit_transform(train), *map(vectorizer.transform, others)]


def linear_models(task: str) -> list[Any]:
    strengths = (0.25, 0.5, 1, 2, 4, 8, 16, 64)
    if task == "regression":
        return [Ridge(1 / strength) for strength in strengths]
    return [LogisticRegression(C=strength, max_iter=1000) for strength in strengths]


def words_stems_and_pairs(words: list[str]) -> list[str]:
    stems = [f"{word[:4]}…" for word in words if len(word) >= 4]
    return words + stems + [f"{first} {second}" for first, second in itertools.pairwise(words)]


def tfidf(parts: Parts, extra_features: bool = False) -> Outcome:
    """Logistic or ridge regression on single words, or on the kinds of feature that SLTM uses."""
    started, analyzer = time.perf_counter(), words_stems_and_pairs if extra_features else list
    features = vectorized(TfidfVectorizer(analyzer=analyzer, sublinear_tf=True), parts)
    return best_on_dev(linear_models(parts.task), features, parts, started)


def svm(parts: Parts) -> Outcome:
    started, strengths = time.perf_counter(), (0.003, 0.01, 0.03, 0.1, 0.3)
    models = [
        SVR(kernel="linear", C=c) if parts.task == "regression" else LinearSVC(C=c, random_state=0)
        for c in strengths
    ]
    return best_on_dev(models, vectorized(CountVectorizer(analyzer=list), parts), parts, started)


def naive_bayes(parts: Parts) -> Outcome:
    started, models = time.perf_counter(), [MultinomialNB(alpha=a) for a in (0.03, 0.1, 0.3, 1)]
    features = vectorized(TfidfVectorizer(analyzer=list, sublinear_tf=True), parts)
    return best_on_dev(models, features, parts, started)


def minilm(parts: Parts) -> Outcome:
    """A linear model on frozen sentence embeddings. The time leaves their encoding out."""
    from .sentences import encode_cached

    texts = whole(parts.name).texts
    by_text = dict(zip(texts, encode_cached(texts), strict=True))
    features = [np.array([by_text[text] for text in part.texts]) for part in parts[:3]]
    return best_on_dev(linear_models(parts.task), features, parts, time.perf_counter())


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
