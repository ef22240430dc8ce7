"""Tables 1 to 4 of the DRS paper, on its samples of 20 Newsgroups and TDT2.

python -m benchmarks.drs_paper [coherence] [accuracy] [time] [topics] [alternatives] [--full]

The first four are the paper's tables, in order, and share their fits. Without --full, the slow
models run on fewer folds or with fewer sweeps, as their rows say.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from gensim_drs import PAPER_SETTINGS
from guided_topics.evaluation.cooccurrence import distinct_share, npmi, pmi_by_topic
from guided_topics.kernels.arrays import top_words

from . import datasets, sentences
from . import drs_peers as peers
from .datasets import Split
from .tables import Rows, run_tables, spread

FULL = "--full" in sys.argv
FOLDS = 5
NEWSGROUPS, TDT2 = SAMPLES = ("20 Newsgroups", "TDT2")
DISTANCES = {"kl": "KL", "euclidean": "Euclidean"}


class Method(NamedTuple):
    fit: Callable[[Split, int], peers.Fitted]
    folds: int = FOLDS


class Scores(NamedTuple):
    accuracy: float
    pmi: float
    npmi: float
    distinct: float
    seconds: float
    words: np.ndarray


def methods() -> Iterator[tuple[str, Method]]:
    slow_folds = FOLDS if FULL else 1
    published = {**PAPER_SETTINGS, "gibbs_sweeps": 100 if FULL else 2}
    for name, settings in {"As published": published, "Defaults": {}}.items():
        for count in (100, 50, 10):
            for distance, title in DISTANCES.items():
                fit = partial(peers.drs, num_triplets=count * 1000, distance=distance, **settings)
                yield f"{name}, {count}k, {title}", Method(fit)
    yield "Defaults, no triplets", Method(peers.drs)
    start_alone = partial(peers.drs, num_triplets=100_000, constraint_weight=0)
    yield "Defaults, 100k in the start alone", Method(start_alone)
    whole = partial(peers.drs, num_triplets=100_000, **PAPER_SETTINGS)
    yield "As published, 100k, KL, 200 × 100 sweeps", Method(whole, slow_folds)
    yield "tomotopy LDA, 500 sweeps", Method(partial(peers.tomotopy_lda, sweeps=500, eta=0.1))
    yield "tomotopy sLDA, 200 sweeps", Method(partial(peers.tomotopy_slda, eta=0.1), slow_folds)


METHODS = dict(methods())


@cache
def sample(name: str) -> Split:
    if name == TDT2:
        return datasets.paper_sample(datasets.tdt2())
    data = datasets.newsgroups()
    return datasets.paper_sample(data, len(data.train))


def folds(data: Split) -> list[tuple[np.ndarray, np.ndarray]]:
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    return list(splitter.split(data.train, data.train_labels))


def fold_accuracy(data: Split, fold: int, features: np.ndarray, classifier: Any) -> float:
    (train, test), labels = folds(data)[fold], np.array(data.train_labels)
    classifier.fit(features[train], labels[train])
    return classifier.score(features[test], labels[test])


def score(data: Split, fit: Callable[[Split, int], peers.Fitted], fold: int) -> Scores:
    """Fit on all texts, with the labels of the training folds alone."""
    fitted = fit(data.with_labels_of(folds(data)[fold][0]), fold)
    words, reference = top_words(fitted.word_scores), data.train + data.test
    return Scores(
        fold_accuracy(data, fold, fitted.transform(data.train), SVC()),
        float(pmi_by_topic(words, reference).mean()),
        npmi(words, reference),
        distinct_share(words),
        fitted.seconds,
        words,
    )


@cache
def scores(name: str, method: str) -> list[Scores]:
    fit, count = METHODS[method]
    return [score(sample(name), fit, fold) for fold in range(count)]


def _by_method(cells: Callable[[Scores], list[str]]) -> Rows:
    """`cells` gets each measure as a tuple over the folds."""
    for method in METHODS:
        measures = (Scores(*zip(*scores(name, method), strict=True)) for name in SAMPLES)
        yield [method, *(cell for measure in measures for cell in cells(measure))]


def coherence() -> Rows:
    yield ["Model", *(f"{n}: {m}" for n in SAMPLES for m in ("PMI", "NPMI", "distinct"))]
    yield from _by_method(
        lambda s: [spread(s.pmi, 2), f"{np.mean(s.npmi):.2f}", f"{np.mean(s.distinct):.2f}"]
    )


def accuracy() -> Rows:
    yield ["Model", *(f"{n}: {m}" for n in SAMPLES for m in ("all folds run", "first fold"))]
    yield from _by_method(lambda s: [spread(s.accuracy), f"{s.accuracy[0]:.3f}"])


def time() -> Rows:
    yield ["Model", *(f"{name}: CPU seconds" for name in SAMPLES)]
    yield from _by_method(lambda s: [f"{np.mean(s.seconds):.1f}"])


def topics() -> Rows:
    """The topics that share the most words with the paper's four. TDT2 has no vocabulary."""
    dictionary = sample(NEWSGROUPS).dictionary
    yield ["Model", "Top words"]
    for clues in ("gun guns crime", "god jesus bible", "privacy encryption", "drive disk mb"):
        for method in ("As published, 100k, KL, 200 × 100 sweeps", "Defaults, 100k, KL"):
            words = scores(NEWSGROUPS, method)[0].words
            best = np.isin(words, dictionary.doc2idx(clues.split())).sum(axis=1).argmax()
            yield [method, " ".join(dictionary[word] for word in words[best])]


def alternatives() -> Rows:
    """Sentence embeddings and linear models on the sample of 20 Newsgroups."""
    data = sample(NEWSGROUPS)
    embeddings = sentences.encode_cached(data.train_texts)

    def svm(fold: int) -> float:
        train, test = folds(data)[fold]
        held_out = replace(data.with_labels_of(train), test=[data.train[row] for row in test])
        return np.mean(peers.linear_svm(held_out, fold) == np.array(data.train_labels)[test])

    def distances(fold: int) -> float:
        features = KMeans(peers.NUM_TOPICS, n_init=10, random_state=fold).fit_transform(embeddings)
        return fold_accuracy(data, fold, features, SVC())

    def ours(fold: int, count: int) -> float:
        fit = partial(peers.drs, num_triplets=count, embeddings=embeddings)
        return score(data, fit, fold).accuracy

    yield ["Model", "Accuracy"]
    for name, run in {
        "MiniLM, distances to 20 k-means centres": distances,
        "Defaults with MiniLM as `embeddings`, no triplets": partial(ours, count=0),
        "Defaults with MiniLM as `embeddings`, 100k": partial(ours, count=100_000),
        "MiniLM, logistic regression": lambda fold: fold_accuracy(
            data, fold, embeddings, LogisticRegression(C=10, max_iter=2000)
        ),
        "tf-idf, linear SVM": svm,
    }.items():
        yield [name, spread([run(fold) for fold in range(FOLDS)])]


if __name__ == "__main__":
    names = [name for name in sys.argv[1:] if name != "--full"]
    run_tables([coherence, accuracy, time, topics, alternatives], names, __doc__)
