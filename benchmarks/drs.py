"""The quality of DrsLdaModel beside its peers: on 20 Newsgroups, unless a table says otherwise.

python -m benchmarks.drs [quality] [unquoted] [triplets] [labels] [lee] [corpora]
"""

import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.feature_selection import chi2

from gensim_drs.cli.lee import Lee
from guided_topics.core.corpus import pack_corpus
from guided_topics.evaluation.cooccurrence import distinct_share, npmi
from guided_topics.kernels.arrays import top_words

from . import datasets
from . import drs_peers as peers
from .datasets import Split, topic_accuracy
from .tables import Rows, run_tables, spread

SEEDS = range(3)
HEADING = ["Model", "Accuracy", "NPMI", "Distinct"]
CLASSIFIERS = {"tf-idf, linear SVM": peers.linear_svm, "tf-idf, naive Bayes": peers.naive_bayes}

Model = Callable[[Split, int], peers.Fitted]

newsgroups = cache(datasets.newsgroups)


def ours(num_triplets: int = 0, **settings: Any) -> Model:
    return partial(peers.drs, num_triplets=num_triplets, **settings)


def coherence(data: Split, fitted: peers.Fitted) -> list[float]:
    if fitted.word_scores is None:
        return []
    words = top_words(fitted.word_scores)
    return [npmi(words, data.train + data.test), distinct_share(words)]


def measures(data: Split, fitted: peers.Fitted) -> list[float]:
    return [topic_accuracy(data, fitted.features), *coherence(data, fitted)]


def cells(runs: Sequence[Sequence[float]]) -> list[str]:
    """Accuracy, NPMI and distinct words over the runs, as far as the model has them."""
    columns = [spread(values, n) for values, n in zip(np.transpose(runs), (3, 3, 2), strict=False)]
    return [*columns, "", ""][:3]


def over_seeds(data: Split, model: Model) -> list[str]:
    return cells([measures(data, model(data, seed)) for seed in SEEDS])


def correct(data: Split, predictions: np.ndarray) -> float:
    return float(np.mean(predictions == np.array(data.test_labels)))


def seed_words(data: Split) -> peers.SeedWords:
    """The five words that best mark each class, by χ², stand for a person's choice."""
    counts = pack_corpus(data.train, len(data.dictionary)).matrix()
    presence, labels = (counts > 0).astype(float), np.array(data.train_labels)
    best = {name: np.argsort(-chi2(presence, labels == name)[0])[:5] for name in np.unique(labels)}
    return {name: [data.dictionary[word] for word in words] for name, words in best.items()}


def compared(data: Split, models: dict[str, Model], slow_peers: dict[str, Model]) -> Rows:
    yield HEADING
    for name, model in {**models, "NMF on tf-idf": peers.nmf, "LSA on tf-idf": peers.lsa}.items():
        yield [name, *over_seeds(data, model)]
    for name, peer in slow_peers.items():
        fitted = peer(data, 0)
        yield [name, *cells([measures(data, fitted)])]
        reranked = coherence(data, peers.by_relevance(data, fitted))
        yield ["the same, words ranked by relevance", None, reranked[0], f"{reranked[1]:.2f}"]
    for name, classifier in CLASSIFIERS.items():
        yield [name, correct(data, classifier(data, 0)), None, None]


def quality() -> Rows:
    data = newsgroups()
    words = seed_words(data)
    models = {
        "DRS, no triplets": ours(),
        "DRS, 10k triplets": ours(10_000),
        "DRS, 100k triplets": ours(100_000),
        "DRS, 100k triplets in the start alone": ours(100_000, constraint_weight=0),
        "DRS, 100k triplets, Euclidean": ours(100_000, distance="euclidean"),
        "DRS, 5 seed words a class": ours(seed_words=words),
    }
    slow_peers = {
        "gensim `LdaModel`, 10 passes": peers.gensim_lda,
        "tomotopy LDA": peers.tomotopy_lda,
        "tomotopy LDA, 5 seed words a class": partial(peers.tomotopy_seeded_lda, seed_words=words),
        "tomotopy labelled LDA": peers.tomotopy_plda,
    }
    yield from compared(data, models, slow_peers)


def unquoted() -> Rows:
    models = {"DRS, no triplets": ours(), "DRS, 100k triplets": ours(100_000)}
    yield from compared(newsgroups(quotes=False), models, {"tomotopy LDA": peers.tomotopy_lda})


def triplets() -> Rows:
    """Few and wrong triplets. Each change is between fits of the same seeds."""
    data = newsgroups()

    @cache
    def accuracies(count: int, reversed_share: float = 0) -> np.ndarray:
        fits = (peers.drs(data, seed, count, reversed_share) for seed in SEEDS)
        return np.array([topic_accuracy(data, fitted.features) for fitted in fits])

    yield ["Triplets", "Accuracy", "Change"]
    for count in (0, 10, 30, 100, 300, 1000, 10_000):
        change = np.mean(accuracies(count) - accuracies(0))
        yield [f"{count:,}", spread(accuracies(count)), f"{change:+.3f} from none"]
    for share in (0.1, 0.2, 0.4):
        noisy = accuracies(10_000, share)
        change = np.mean(noisy - accuracies(10_000))
        yield [f"10,000, {share:.0%} reversed", spread(noisy), f"{change:+.3f} from 10,000"]


def labels() -> Rows:
    """A few labels a class serve both for the triplets and for the classifier."""
    counts, seeds = (5, 20), range(5)
    splits = [[newsgroups().with_few_labels(count, seed) for seed in seeds] for count in counts]
    yield ["Model", *(f"{count} labels a class" for count in counts)]

    def row(accuracy: Callable[[Split, int], float]) -> list[str]:
        return [spread(list(map(accuracy, draws, seeds))) for draws in splits]

    for name, model in {"DRS, 10k triplets": ours(10_000), "DRS, no triplets": ours()}.items():
        yield [name, *row(lambda data, seed, m=model: topic_accuracy(data, m(data, seed).features))]
    for name, peer in {"LSA, then naive Bayes EM": peers.naive_bayes_em, **CLASSIFIERS}.items():
        yield [name, *row(lambda data, seed, peer=peer: correct(data, peer(data, seed)))]


def lee() -> Rows:
    ratings = Lee.load()
    without, guided = np.transpose([ratings.agreement(seed) for seed in range(5)])
    yield ["Triplets", "Agreement with held-out ratings"]
    for name, values in {"None": without, "People's": guided, "Gain": guided - without}.items():
        yield [name, spread(values)]


def corpora() -> Rows:
    yield ["Corpus", *HEADING]
    for name, load, num_topics in [
        ("TDT2", datasets.tdt2, 30),
        ("IMDB", datasets.imdb, 20),
        ("ISEAR", datasets.isear, 20),
        ("Spanish sayings", datasets.spanish, 10),
        ("Russian sayings", datasets.russian, 100),
    ]:
        data = load()
        title = f"{name}, {len(set(data.train_labels))} classes, K = {num_topics}"
        for count, guidance in {0: "no", 20_000: "20k"}.items():
            model = ours(count, num_topics=num_topics)
            yield [None if count else title, f"DRS, {guidance} triplets", *over_seeds(data, model)]
        for peer_name, peer in {"tomotopy LDA": peers.tomotopy_lda, "NMF": peers.nmf}.items():
            yield [None, peer_name, *cells([measures(data, peer(data, 0, num_topics=num_topics))])]
        yield [None, "tf-idf, linear SVM", correct(data, peers.linear_svm(data, 0)), None, None]


if __name__ == "__main__":
    run_tables([quality, unquoted, triplets, labels, lee, corpora], sys.argv[1:], __doc__)
