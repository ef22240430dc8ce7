"""DrsLdaModel beside its peers on 20 Newsgroups and the Lee ratings.

python -m benchmarks.drs [quality] [few] [lee] [sweep] [speed] [memory]
"""

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gensim_drs import DrsLdaModel, triplets_from_labels
from gensim_drs.lee import Lee
from guided_topics.metrics import distinct_share, npmi, top_words

from . import drs_peers as peers
from .datasets import Bags, Split, newsgroups, topic_accuracy
from .tables import print_machine, print_table, timed

Rows = Iterator[list[Any]]

SEEDS = range(3)
REPEATS = 4


def accuracy(data: Split, fitted: peers.Fitted) -> float:
    return topic_accuracy(data, fitted.features)


def coherence(data: Split, fitted: peers.Fitted) -> list[Any]:
    if fitted.word_scores is None:
        return [None, None]
    words = top_words(fitted.word_scores)
    return [npmi(words, data.train + data.test), distinct_share(words)]


def count_tokens(bags: Bags) -> int:
    return sum(count for bag in bags for _, count in bag)


def quality(data: Split) -> Rows:
    ours = {
        "no triplets": {},
        "10k triplets": {"num_triplets": 10_000},
        "100k triplets": {"num_triplets": 100_000},
        "100k triplets, in the start alone": {"num_triplets": 100_000, "constraint_weight": 0},
        "no triplets, no background": {"background": 0},
    }
    for name, settings in ours.items():
        fits = [peers.drs(data, seed, **settings) for seed in SEEDS]
        scores = [[accuracy(data, fit), *coherence(data, fit), fit.seconds] for fit in fits]
        *means, seconds = np.mean(scores, axis=0).tolist()
        yield [f"DrsLdaModel, {name}", *means, f"{seconds:.1f}"]

    others = {
        "gensim LdaModel, 10 passes": peers.gensim_lda,
        "tomotopy LDA, 200 sweeps": peers.tomotopy_lda,
        "scikit-learn NMF on tf-idf": peers.nmf,
        "LSA on tf-idf (not topics)": peers.lsa,
    }
    for name, peer in others.items():
        fit = peer(data, 0)
        yield [name, accuracy(data, fit), *coherence(data, fit), f"{fit.seconds:.1f}"]
        if peer in (peers.gensim_lda, peers.tomotopy_lda):
            reranked = coherence(data, peers.by_relevance(data, fit))
            yield ["the same, words ranked by relevance", None, *reranked, None]


def few(data: Split) -> Rows:
    counts = [0, 10, 30, 100, 300, 1000]
    means = (np.mean([accuracy(data, peers.drs(data, s, n)) for s in SEEDS]) for n in counts)
    none = next(means)
    yield [0, none, None]
    for count, mean in zip(counts[1:], means, strict=True):
        yield [f"{count:,}", mean, f"{mean - none:+.3f}"]


def lee(_: Split) -> Rows:
    ratings = Lee.load()
    without, guided = np.transpose([ratings.agreement(seed) for seed in range(5)])
    for name, values in {"none": without, "people's": guided, "gain": guided - without}.items():
        yield [name, values.mean(), values.std(ddof=1)]


def sweep(data: Split) -> Rows:
    """The extra time of 40 more sweeps from a random start, after the first ten."""

    def ours(num_topics: int, iterations: int, gibbs_sweeps: int) -> float:
        return timed(
            DrsLdaModel, data.train, num_topics, data.dictionary, random_state=0, init="random",
            iterations=iterations, gibbs_sweeps=gibbs_sweeps, tolerance=0, workers=1,
        )[1]  # fmt: skip

    def theirs(num_topics: int) -> float:
        model = peers.tomotopy_model(data, num_topics, 0)
        model.optim_interval = 0  # sweeps alone, without its updates of alpha
        model.train(10, workers=1)
        return timed(model.train, 40, workers=1)[1]

    for k in (20, 100):
        runs = [
            [theirs(k), ours(k, 10, 1), ours(k, 50, 1), ours(k, 40, 1), ours(k, 40, 2)]
            for _ in range(REPEATS)
        ]
        tomotopy, short, long, single, double = np.min(runs, axis=0) / 40 / count_tokens(data.train)
        row = [k, f"{tomotopy * 1e9:.1f}"]
        for cost in (double - single, long - short):
            row += [f"{cost * 1e9:.1f}", f"{tomotopy / cost:.1f}×"]
        yield row


def speed(data: Split) -> Rows:
    def best(job: Callable[[], Any]) -> float:
        return min(timed(job)[1] for _ in range(REPEATS))

    lda, lda_seconds = timed(peers.gensim_model, data, 0)
    fit = partial(DrsLdaModel, data.train, 20, data.dictionary, random_state=0)
    triplets = triplets_from_labels(data.train_labels, 100_000, random_state=0)
    for name, job in {
        "Fit, s": partial(fit, workers=1),
        "Fit with 100k triplets, s": partial(fit, workers=1, triplets=triplets),
        "Fit, ours on two threads, s": partial(fit, workers=2),
    }.items():
        seconds = best(job)
        yield [name, f"{lda_seconds:.1f}", f"{seconds:.2f}", f"{lda_seconds / seconds:.0f}×"]

    models = (lda, fit(workers=1))
    for name, infer in {
        "`inference(corpus)`": lambda model: model.inference(data.test),
        "`model[corpus]`": lambda model: list(model[data.test]),
        "`model[bow]`": lambda model: [model[bag] for bag in data.test],
    }.items():
        theirs, ours = (len(data.test) / best(partial(infer, model)) for model in models)
        yield [f"{name}, documents/s", f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.0f}×"]


def memory(data: Split) -> Rows:
    """Peak bytes allocated by a fit. Pairing documents up adds tokens, and no row to any table."""

    def peak(bags: Bags, init: str) -> int:
        tracemalloc.start()
        DrsLdaModel(bags, 20, data.dictionary, iterations=8, init=init, workers=1)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    def joined(count: int) -> Bags:
        corpus = [dict(bag) for bag in data.train]
        for row, bag in enumerate(corpus):
            for step in range(1, count):
                for word, times in data.train[row - step]:
                    bag[word] = bag.get(word, 0) + times
        return [sorted(bag.items()) for bag in corpus]

    long, longer = joined(4), joined(8)
    for init in ("spectral", "random"):
        growth = (peak(longer, init) - peak(long, init)) / (4 * count_tokens(data.train))
        yield [init, f"{peak(data.train, init) / 1e6:.0f}", f"{growth:.1f}"]


TABLES = {
    quality: ["Model", "Accuracy", "NPMI", "Distinct", "Fit, s"],
    few: ["Triplets", "Accuracy", "Against none"],
    lee: ["Triplets", "Agreement", "Standard deviation"],
    sweep: ["K", "tomotopy, ns/token", "Our sweep", "Speed", "Our whole round", "Speed"],
    speed: ["", "LdaModel(passes=10)", "DrsLdaModel", "Speed"],
    memory: ["Start", "Peak, MB", "Bytes per added token"],
}


def main(names: list[str]) -> None:
    if set(names) - {table.__name__ for table in TABLES}:
        sys.exit(__doc__)
    print_machine("gensim", "tomotopy", "scikit-learn")
    data = newsgroups()
    with threadpool_limits(1):
        for table, columns in TABLES.items():
            if not names or table.__name__ in names:
                print_table(table.__name__, columns, table(data))


if __name__ == "__main__":
    main(sys.argv[1:])
