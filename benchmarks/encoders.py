"""DrsLdaModel with sentence vectors, beside BERTopic on the same vectors. Times leave encoding out.

python -m benchmarks.encoders [clusters] [sizes] [novelty] [misled] [foreign]
"""

import sys
from functools import partial
from typing import Any

import numpy as np

from guided_topics.text.preparation import Preparation, TextOptions

from .datasets import read_records
from .labelled import NAMES, Collection, collection, texts_of
from .sentences import encode_cached
from .short_texts import DRAWN, SEEDS, SHORT, clustered, drs, fit, k_means, novelty_auc, size_errors
from .tables import Rows, run_tables, spread

ENCODED = [name for name in DRAWN if name in SHORT]


def with_vectors(data: Collection, seed: int, num_triplets: int = 0, **settings: Any) -> np.ndarray:
    model = fit(data, seed, num_triplets, embeddings=data.vectors, **settings)
    return model.transform(data.counts, data.vectors)


def vectors_alone(data: Collection, seed: int) -> np.ndarray:
    return k_means(data.vectors, data.num_classes, seed)


def bertopic(data: Collection, seed: int, way: str) -> np.ndarray:
    """Its outliers go to their nearest topics, which raises its scores."""
    from bertopic import BERTopic
    from sklearn.cluster import KMeans

    settings = {
        "defaults": {},
        "`nr_topics`": {"nr_topics": data.num_classes + 1},  # one is for the outliers
        "k-means": {"hdbscan_model": KMeans(data.num_classes, random_state=seed)},
    }
    model, texts = BERTopic(**settings[way]), [texts_of(data.name)[row] for row in data.rows]
    model.umap_model.random_state = seed
    topics = model.fit_transform(texts, data.vectors)[0]
    if -1 in topics:
        topics = model.reduce_outliers(
            texts, topics, strategy="embeddings", embeddings=data.vectors
        )
    return np.eye(max(*topics, data.num_classes - 1) + 1)[topics]


def clusters() -> Rows:
    yield ["Accuracy / NMI, time", *map(NAMES.get, SHORT)]
    for title, method in {
        "DRS": with_vectors,
        "DRS, 1,024 triplets": partial(with_vectors, num_triplets=1024),
        'DRS, `num_topics="auto"`': partial(with_vectors, num_topics="auto"),
        "k-means": vectors_alone,
    }.items():
        yield [title, *(clustered(collection(name), method) for name in SHORT)]
    first = clustered(collection(SHORT[0]), partial(bertopic, way="defaults"), range(1))
    yield ["BERTopic, defaults, while UMAP compiles", first, *[None] * (len(SHORT) - 1)]
    for way in "defaults", "`nr_topics`", "k-means":
        peer = partial(bertopic, way=way)
        yield [f"BERTopic, {way}", *(clustered(collection(n), peer, range(1)) for n in SHORT)]


def sizes() -> Rows:
    yield ["Size error", *map(NAMES.get, ENCODED), "Mean"]
    yield ["DRS", *size_errors(ENCODED, with_vectors)]
    yield ["k-means", *size_errors(ENCODED, vectors_alone)]


def novelty() -> Rows:
    yield ["Classes left out of", "AUC of `novelty`"]
    for name in ENCODED:
        yield [NAMES[name], spread([novelty_auc(collection(name), seed, True) for seed in SEEDS])]


def misled() -> Rows:
    """An encoder that is lost in some of the texts: those get another text's vector."""

    def shuffled(data: Collection, seed: int, share: float) -> np.ndarray:
        random, vectors = np.random.default_rng(seed), data.vectors.copy()
        rows = np.flatnonzero(random.random(len(vectors)) < share)
        vectors[rows] = vectors[random.permutation(rows)]
        return fit(data, seed, embeddings=vectors).transform(data.counts, vectors)

    yield ["Accuracy / NMI, time", *map(NAMES.get, ENCODED)]
    wrong = {
        f"{share:.0%} of vectors wrong": partial(shuffled, share=share) for share in (0.2, 0.5)
    }
    for title, method in ({"Words alone": drs} | wrong).items():
        yield [title, *(clustered(collection(name), method) for name in ENCODED)]


def foreign() -> Rows:
    """Every third of the Chinese reviews, with the vectors of an encoder that knows English."""
    records = read_records("shopping_chinese")[::3]
    texts, labels = ([record[name] for record in records] for name in ("text", "label"))
    preparation, counts = Preparation.learn(texts, TextOptions("zh"), progress=False)
    words, vectors = np.array(preparation.vocabulary), encode_cached(texts)
    data = Collection("reviews", np.arange(len(texts)), counts, np.array(labels), words)

    def with_both(data: Collection, seed: int) -> np.ndarray:
        return fit(data, seed, embeddings=vectors).transform(counts, vectors)

    yield ["Chinese reviews", "Accuracy / NMI, time"]
    for title, method in {
        "DRS, words alone": drs,
        "DRS, with the vectors": with_both,
        "k-means on the vectors": lambda data, seed: k_means(vectors, data.num_classes, seed),
    }.items():
        yield [title, clustered(data, method)]


if __name__ == "__main__":
    run_tables([clusters, sizes, novelty, misled, foreign], sys.argv[1:], __doc__)
