"""DrsLdaModel on short and uneven texts, from words alone.

python -m benchmarks.short_texts [clusters] [sizes] [mixtures] [novelty] [auto] [repeatability]
                                 [seeds]
"""

import sys
import warnings
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score, f1_score, roc_auc_score
from sklearn.preprocessing import normalize

from gensim_drs import DrsLdaModel, fit_texts, triplets_from_labels

from .labelled import NAMES, Collection, collection
from .survey import SEEDS as SEED_WORDS
from .survey import coded_answers, survey
from .tables import Rows, cpu_timed, run_tables, spread

SEEDS = range(3)
SHORT = ["banking77", "clinc150", "searchsnippets", "stackoverflow", "tweets"]
# Sizes and novelty are measured on these.
DRAWN = ["banking77", "clinc150", "searchsnippets", "20newsgroups"]

Method = Callable[[Collection, int], np.ndarray]
"""From documents and a seed to each document's shares of as many topics as there are classes."""


def fit(data: Collection, seed: int, num_triplets: int = 0, **settings: Any) -> DrsLdaModel:
    usual = {"num_topics": data.num_classes, "id2word": dict(enumerate(data.words))}
    if num_triplets:
        usual["triplets"] = triplets_from_labels(data.labels, num_triplets, random_state=seed)
    return DrsLdaModel(data.counts, random_state=seed, workers=1, **usual | settings)


def drs(data: Collection, seed: int, num_triplets: int = 0) -> np.ndarray:
    return fit(data, seed, num_triplets).transform(data.counts)


def gensim_lda(data: Collection, seed: int) -> np.ndarray:
    bags, words = list(Sparse2Corpus(data.counts.T)), dict(enumerate(data.words))
    model = LdaModel(bags, data.num_classes, words, passes=10, eval_every=None, random_state=seed)
    return normalize(model.inference(bags)[0], "l1")


def nmf(data: Collection, seed: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        weights = NMF(data.num_classes, random_state=seed).fit_transform(_tfidf(data))
    return normalize(weights + 1e-9, "l1")


def k_means(points: np.ndarray, count: int, seed: int, n_init: int = 1) -> np.ndarray:
    model = KMeans(count, n_init=n_init, random_state=seed)
    return np.eye(count)[model.fit_predict(normalize(points))]


def lsa_k_means(data: Collection, seed: int) -> np.ndarray:
    dimensions = round(1.25 * data.num_classes)
    points = TruncatedSVD(dimensions, random_state=seed).fit_transform(_tfidf(data))
    return k_means(points, data.num_classes, seed, n_init=10)


def _tfidf(data: Collection) -> Any:
    return TfidfTransformer(sublinear_tf=True).fit_transform(data.counts)


PEERS: dict[str, Method] = {
    "gensim `LdaModel`, 10 passes": gensim_lda,
    "NMF on tf-idf": nmf,
    "k-means on LSA": lsa_k_means,
}


def clustered(data: Collection, method: Method, seeds: range = SEEDS) -> str:
    """Accuracy, NMI and CPU seconds."""
    runs = [cpu_timed(method, data, seed) for seed in seeds]
    accuracy, nmi = np.mean([data.agreement(shares.argmax(axis=1)) for shares, _ in runs], axis=0)
    return f"{accuracy:.3f} / {nmi:.3f}, {np.median([seconds for _, seconds in runs]):.1f} s"


def size_errors(names: list[str], method: Method) -> list[float]:
    """For each set, and then their mean."""
    draws = [[collection(name).uneven(seed) for seed in SEEDS] for name in names]
    errors = [np.mean([d.size_error(method(d, s)) for s, d in enumerate(each)]) for each in draws]
    return [*errors, np.mean(errors)]


def clusters() -> Rows:
    yield ["Accuracy / NMI, time", *map(NAMES.get, SHORT)]
    yield ["DRS", *(clustered(collection(name), drs) for name in SHORT)]
    for title, peer in PEERS.items():
        yield [title, *(clustered(collection(name), peer, range(1)) for name in SHORT)]


def sizes() -> Rows:
    yield ["Size error", *map(NAMES.get, DRAWN), "Mean"]
    guided = {"DRS, ten triplets a text": lambda data, seed: drs(data, seed, 10 * len(data.rows))}
    for title, method in ({"DRS": drs} | guided | PEERS).items():
        yield [title, *size_errors(DRAWN, method)]


def both_shown(data: Collection, model: DrsLdaModel, seed: int = 0) -> float:
    lengths = data.counts.sum(axis=1)
    main = model.transform(data.counts).argmax(axis=1)
    pairs = np.random.default_rng(seed).integers(len(main), size=(10_000, 2))
    shorter, longer = np.sort(lengths[pairs], axis=1).T
    pairs = pairs[(np.ptp(main[pairs], axis=1) > 0) & (shorter >= 4) & (longer <= 2 * shorter)]
    shares = model.transform(data.counts[pairs[:, 0]] + data.counts[pairs[:, 1]])
    return np.mean(np.take_along_axis(shares, main[pairs], axis=1).min(axis=1) >= 0.15)


def mixtures() -> Rows:
    yield ["Two texts joined", "Both topics get 0.15"]
    for name in "20newsgroups", "searchsnippets":
        data = collection(name)
        yield [NAMES[name], spread([both_shown(data, fit(data, seed), seed) for seed in SEEDS])]


def novelty_auc(data: Collection, seed: int, with_vectors: bool = False) -> float:
    random = np.random.default_rng(seed)
    left_out = random.permutation(np.unique(data.labels))[: round(data.num_classes / 5)]
    is_novel = np.isin(data.labels, left_out)
    is_fitted = ~is_novel & (random.random(len(is_novel)) < 0.7)
    fitted = data.take(np.flatnonzero(is_fitted), least_documents=0)
    own, others = (fitted.vectors, data.vectors[~is_fitted]) if with_vectors else (None, None)
    scores = fit(fitted, seed, embeddings=own).novelty(data.counts[~is_fitted], others)
    return roc_auc_score(is_novel[~is_fitted], scores)


def novelty() -> Rows:
    yield ["Classes left out of", "AUC of `novelty`"]
    for name in DRAWN:
        yield [NAMES[name], spread([novelty_auc(collection(name), seed) for seed in SEEDS])]


def auto() -> Rows:
    yield ["Set", "Classes", "Topics chosen", "NMI", "NMI at the true number", "Cost, in fits"]
    for name, title in NAMES.items():
        data = collection(name)
        (chosen, slow), (true, quick) = (
            cpu_timed(fit, data, 0, num_topics=count) for count in ("auto", data.num_classes)
        )
        nmis = [data.agreement(m.transform(data.counts).argmax(axis=1))[1] for m in (chosen, true)]
        yield [title, data.num_classes, chosen.num_topics, *nmis, f"{slow / quick:.1f}"]


def repeatability() -> Rows:
    """The adjusted Rand index between fits of the command, on the survey's distinct answers."""
    texts = np.array(list(dict.fromkeys(coded_answers()[0])), object)

    def topics(seed: int, is_shuffled: bool) -> np.ndarray:
        rows = np.arange(len(texts))
        rows = np.random.default_rng(seed).permutation(rows) if is_shuffled else rows
        with warnings.catch_warnings(action="ignore"):
            folder = fit_texts(texts[rows].tolist(), topics=30, seed=seed, progress=False)
        return folder.record.assignments[np.argsort(rows)]

    yield ["Between fits with", "Adjusted Rand index"]
    for title, is_shuffled in {"Other seeds": False, "Other seeds and row orders": True}.items():
        fits = [topics(seed, is_shuffled) for seed in range(4)]
        has_topic = np.min(fits, axis=0) >= 0
        pairs = combinations(np.array(fits)[:, has_topic], 2)
        yield [title, spread([adjusted_rand_score(*pair) for pair in pairs])]


def seeds() -> Rows:
    data = survey()

    def scores(seed: int) -> np.ndarray:
        words = dict(enumerate(data.words))
        with warnings.catch_warnings(action="ignore"):  # some seeds are rare
            model = DrsLdaModel(data.counts, 25, words, seed_words=SEED_WORDS, random_state=seed)
        return f1_score(data.codes, model.mentions(data.counts)[:, : len(SEED_WORDS)], average=None)

    ours = np.mean(list(map(scores, SEEDS)), axis=0)
    search = f1_score(data.codes, data.search(), average=None)
    yield ["Code", "Answers", "F1 of `mentions`", "F1 of a word search"]
    yield from map(list, zip(SEED_WORDS, data.codes.sum(axis=0), ours, search, strict=True))
    yield ["Mean", None, ours.mean(), search.mean()]


if __name__ == "__main__":
    run_tables(
        [clusters, sizes, mixtures, novelty, auto, repeatability, seeds], sys.argv[1:], __doc__
    )
