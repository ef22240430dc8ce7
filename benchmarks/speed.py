"""The speed and memory of DrsLdaModel beside its peers, on 20 Newsgroups.

python -m benchmarks.speed [sweep] [likelihood] [perplexity] [fit] [inference] [methods]
                           [coherence] [threads] [growth] [memory]
"""

import gc
import sys
import tempfile
import timeit
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
from gensim.models import CoherenceModel as GensimCoherence
from gensim.models import LdaModel, LdaMulticore
from threadpoolctl import threadpool_limits

from gensim_drs import CoherenceModel, DrsLdaModel, triplets_from_labels
from guided_topics.core import gibbs
from guided_topics.core.threads import Runner
from guided_topics.evaluation.cooccurrence import npmi
from guided_topics.kernels.arrays import top_words

from . import speed_peers as peers
from .datasets import Bags, newsgroups, words_of
from .drs_peers import gensim_model, tomotopy_model
from .speed_peers import FIRST_SWEEPS, TIMED_SWEEPS
from .tables import print_machine, print_table, timed

Rows = Iterator[list[Any]]

data = cache(newsgroups)


def ours(num_topics: int = 20, corpus: Bags | None = None, **settings: Any) -> DrsLdaModel:
    settings = {"random_state": 0, "workers": 1, "progress": False} | settings
    return DrsLdaModel(corpus or data().train, num_topics, data().dictionary, **settings)


def triplets(count: int) -> np.ndarray:
    return triplets_from_labels(data().train_labels, count, random_state=0)


def count_tokens(bags: Bags) -> int:
    return sum(count for bag in bags for _, count in bag)


def medians(repeats: int, *jobs: Callable[[], Any]) -> list[float]:
    """Seconds for each job. They take turns, so that a busy spell slows them all."""
    return np.median([[timed(job)[1] for job in jobs] for _ in range(repeats)], axis=0).tolist()


@contextmanager
def calls_timed(owner: Any, name: str) -> Iterator[list[float]]:
    function, seconds = getattr(owner, name), []

    def call(*arguments: Any) -> Any:
        result, taken = timed(function, *arguments)
        seconds.append(taken)
        return result

    with patch.object(owner, name, call):
        yield seconds


def our_sweep(num_topics: int, workers: int = 1) -> tuple[float, float]:
    """Seconds for a sweep with its update of the counts, and for the whole round."""
    rounds = FIRST_SWEEPS + TIMED_SWEEPS
    with calls_timed(gibbs, "sweep") as draws, calls_timed(gibbs.Moves, "add_to") as updates:
        # With a background, long posts would be thinned, and a sweep would visit fewer tokens.
        model = ours(
            num_topics, init="random", iterations=rounds, tolerance=0, background=0, workers=workers
        )
    seconds = [np.add(draws, updates), [entry["seconds"] for entry in model.history]]
    return tuple(np.mean(np.array(seconds)[:, FIRST_SWEEPS:], axis=1))


def sweep() -> Rows:
    per_token = 1e9 / count_tokens(data().train)
    tomotopy, warp = ("tomotopy", peers.tomotopy_sweep, 3), ("topica, warp", peers.warp_sweep, 2)
    for k, (name, peer, repeats) in {20: tomotopy, 100: tomotopy, 400: warp, 1000: warp}.items():
        runs = np.array([[peer(data(), k), *our_sweep(k)] for _ in range(repeats)]) * per_token
        row = [f"{k:,}", name, f"{np.median(runs[:, 0]):.0f}"]
        for costs in runs.T[1:]:
            low, middle, high = np.quantile(runs[:, 0] / costs, [0, 0.5, 1])
            row += [f"{np.median(costs):.1f}", f"{middle:.1f}× ({low:.1f} to {high:.1f})"]
        yield row


def likelihood() -> Rows:
    """Perplexity at K = 400 on test posts, all scored alike from the models' topics."""
    test = data().test[:1500]
    for sweeps in (25, 50, 100, 200):
        topics, seconds = peers.warp_topics(data(), 400, sweeps)
        yield [f"warp, {sweeps} sweeps", f"{seconds:.1f}", f"{peers.perplexity(topics, test):,.0f}"]
    like_warp = {"eta": 0.01, "background": 0}
    for settings in ({}, {"eta": 0.01}, like_warp, like_warp | {"iterations": 10}):
        name = ", ".join(f"`{key}={value}`" for key, value in settings.items()) or "defaults"
        model, seconds = timed(ours, 400, **settings)
        score = peers.perplexity(peers.our_topics(model), test)
        yield [f"ours, {name}", f"{seconds:.1f}", f"{score:,.0f}"]


@cache
def timed_lda() -> tuple[LdaModel, float]:
    return timed(gensim_model, data(), 0)


def perplexity() -> Rows:
    """As in `likelihood`, at K = 20 and beside gensim."""
    test = data().test[:1500]

    def row(name: str, topics: np.ndarray, own: np.ndarray) -> list[Any]:
        coherence = npmi(top_words(own), data().train + data().test)
        return [name, f"{peers.perplexity(topics, test):,.0f}", coherence]

    yield row("`LdaModel`, 10 passes", *[timed_lda()[0].get_topics()] * 2)
    for settings in {}, {"background": 0}, {"background": 0, "init": "random", "passes": 4}:
        name = ", ".join(f"`{key}={value!r}`" for key, value in settings.items()) or "defaults"
        yield row(f"ours, {name}", peers.our_topics(model := ours(**settings)), model.get_topics())


def fit() -> Rows:
    def score(topics: np.ndarray) -> float:
        return npmi(top_words(topics), data().train + data().test)

    def row(name: str, seconds: float, topics: np.ndarray) -> list[Any]:
        return [name, f"{seconds:.2f}", f"{timed_lda()[1] / seconds:.1f}×", score(topics)]

    jobs = {
        "DrsLdaModel": ours,
        "DrsLdaModel, 100k triplets": partial(ours, triplets=triplets(100_000)),
        "DrsLdaModel, two threads": partial(ours, workers=2),
    }
    for (name, job), seconds in zip(jobs.items(), medians(5, *jobs.values()), strict=True):
        yield row(name, seconds, job().get_topics())

    lda, seconds = timed_lda()
    yield row("LdaModel, 10 passes", seconds, lda.get_topics())
    lda, seconds = timed(
        LdaMulticore, data().train, 20, data().dictionary,
        workers=2, passes=10, eval_every=None, random_state=0,
    )  # fmt: skip
    yield row("LdaMulticore, 10 passes, two workers", seconds, lda.get_topics())

    goal = score(ours().get_topics())
    model, seconds = timed(tomotopy_model, data(), 20, 0)
    for _ in range(8):
        seconds += timed(model.train, 50, workers=1)[1]
        topics = peers.tomotopy_topics(data(), model)
        if score(topics) >= goal:
            break
    yield row(f"tomotopy, {model.global_step} sweeps", seconds, topics)


def inference() -> Rows:
    models, test = (timed_lda()[0], ours()), data().test
    cut = {words: [bag[:: len(bag) // words + 1] for bag in test] for words in (5, 20)}
    for name, infer in {
        "`inference(corpus)`": lambda model: model.inference(test),
        "`model[corpus]`": lambda model: list(model[test]),
        "`model[bow]`": lambda model: [model[bag] for bag in test],
        "`model[bow]`, 20 words": lambda model: [model[bag] for bag in cut[20]],
        "`model[bow]`, 5 words": lambda model: [model[bag] for bag in cut[5]],
    }.items():
        theirs, own = medians(3, *(partial(infer, model) for model in models))
        micros = [f"{seconds / len(test) * 1e6:.1f}" for seconds in (theirs, own)]
        yield [name, *micros, f"{theirs / own:.0f}×"]


def methods() -> Rows:
    """LdaModel's other public methods: the best of three spells of repeated calls."""
    models = timed_lda()[0], ours()
    with tempfile.TemporaryDirectory() as folder:
        for name, call in peers.method_calls(data(), folder).items():
            timers = [timeit.Timer(partial(call, model)) for model in models]
            runs = [[np.divide(*timer.autorange()[::-1]) for timer in timers] for _ in range(3)]
            theirs, own = np.min(runs, axis=0) * 1e3
            yield [f"`{name}`", f"{theirs:.3g}", f"{own:.3g}", f"{theirs / own:,.1f}×"]


def coherence() -> Rows:
    """Of one model's 20 topics, by their top 20 words, on the training posts."""
    known = data().dictionary.token2id
    texts = [[word for word in words_of(text) if word in known] for text in data().train_texts]
    given = {"model": ours(), "texts": texts, "corpus": data().train, "processes": 1}

    def score(kind: type, measure: str) -> list[float]:
        return kind(coherence=measure, **given).get_coherence_per_topic()

    for measure in ("c_v", "c_npmi", "c_uci", "u_mass"):
        expected, theirs = timed(score, GensimCoherence, measure)
        (own,) = medians(5, partial(score, CoherenceModel, measure))
        error = np.abs(np.subtract(score(CoherenceModel, measure), expected)).max()
        yield [f"`{measure}`", f"{theirs:.2f}", own, f"{theirs / own:.0f}×", f"{error:.0e}"]


def threads() -> Rows:
    def row(name: str, one: float, two: float) -> list[Any]:
        return [name, f"{one * 1e3:,.1f}", f"{two * 1e3:,.1f}", f"{one / two:.2f}×"]

    for k, repeats in {20: 5, 100: 3, 400: 1}.items():
        runs = np.median([[our_sweep(k, 1), our_sweep(k, 2)] for _ in range(repeats)], axis=0)
        yield row(f"A sweep, K = {k}", *runs[:, 0])
        yield row(f"A round, K = {k}", *runs[:, 1])
    infer = [partial(ours(workers=workers).transform, data().train) for workers in (1, 2)]
    yield row("`transform`", *medians(9, *infer))

    def multiply(workers: int) -> None:
        with Runner(workers) as runner:
            runner.each(lambda _: square @ square, 16)

    square = np.ones((1000, 1000), np.float32)
    control = medians(9, partial(multiply, 1), partial(multiply, 2))
    yield row("For scale: separate matrix products", *control)


def peak_bytes(job: Callable[[], Any]) -> int:
    tracemalloc.start()
    job()
    highest = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return highest


def growth() -> Rows:
    """Fits of 20 rounds, since the round at which a plateau comes would blur the comparison."""
    fixed, train = partial(ours, iterations=20, tolerance=0), data().train
    for name, argument, small, large in [
        ("A tenth of the posts, then all", "corpus", train[: len(train) // 10], train),
        ("All the posts, then ten copies", "corpus", train, train * 10),
        ("100k triplets, then 1M", "triplets", triplets(100_000), triplets(1_000_000)),
    ]:
        jobs = [partial(fixed, **{argument: value}) for value in (small, large)]
        row = [name]
        for first, second in (medians(1, *jobs), [peak_bytes(job) / 1e6 for job in jobs]):
            row += [f"{first:.1f}, {second:.1f}", f"{second / first:.1f}×"]
        yield row


def memory() -> Rows:
    """Joining posts up adds tokens, and no row to any table."""
    train = data().train

    def joined(count: int) -> Bags:
        bags = [Counter(dict(bag)) for bag in train]
        together = (
            sum((bags[row - i] for i in range(count)), Counter()) for row in range(len(bags))
        )
        return [sorted(bag.items()) for bag in together]

    corpora = train, joined(2), joined(4), joined(8)
    for init in ("spectral", "random"):
        peaks = [peak_bytes(partial(ours, 20, bags, iterations=8, init=init)) for bags in corpora]
        added = np.diff(peaks) / np.diff([count_tokens(bags) for bags in corpora])
        yield [init, f"{peaks[0] / 1e6:.0f}", *(f"{size:.1f}" for size in added)]


TABLES = {
    sweep: ["K", "Peer", "Its sweep", "Our sweep", "Speed", "Our whole round", "Speed"],
    likelihood: ["Model", "Seconds", "Perplexity"],
    perplexity: ["Model", "Perplexity", "NPMI"],
    fit: ["Model", "Seconds", "Speed", "NPMI"],
    inference: ["Call", "LdaModel, µs a post", "DrsLdaModel", "Speed"],
    methods: ["Method", "LdaModel, ms", "DrsLdaModel", "Speed"],
    coherence: ["Measure", "gensim, s", "Ours", "Speed", "Largest difference"],
    threads: ["Job", "One thread, ms", "Two", "Speed"],
    growth: ["Ten times the input", "Seconds", "Growth", "Peak, MB", "Growth"],
    memory: ["Start", "Peak, MB", "Bytes per added token, to 2×", "to 4×", "to 8×"],
}


def main(names: list[str]) -> None:
    if set(names) - {table.__name__ for table in TABLES}:
        sys.exit(__doc__)
    print_machine("gensim", "tomotopy", "topica")
    ours(corpus=data().train[:500])  # so that no timing includes an import
    gc.freeze()  # nor a collection that walks the corpus
    with threadpool_limits(1):
        for table, columns in TABLES.items():
            if not names or table.__name__ in names:
                print_table(table.__name__, columns, table())


if __name__ == "__main__":
    main(sys.argv[1:])
