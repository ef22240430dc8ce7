"""Fits from disk and on Dask.

python -m benchmarks.scale [disk] [sltm] [agreement] [workers] [driver]
"""

import logging
import multiprocessing
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any
from unittest import mock

import dask.bag
import numpy as np
import psutil
from distributed import Client, LocalCluster
from gensim.utils import FakeDict
from sklearn.feature_extraction.text import CountVectorizer

from gensim_drs import DrsLdaModel, triplets_from_labels
from guided_topics.core.corpus import PackedCorpus, pack_corpus
from guided_topics.evaluation.cooccurrence import npmi, top_words
from guided_topics.sharding import shards
from spacy_sltm import SltmModel

from .datasets import newsgroups, read_records, topic_accuracy, words_of
from .tables import Rows, run_tables, timed

NUM_TOPICS = 100
PARTITIONS = 20
SCRATCH = tempfile.TemporaryDirectory()


@cache
def reviews() -> Path:
    """All 100,000 IMDB reviews as counts in a file, with the stars of those that have them."""
    records = read_records("imdb")
    records = [records[row] for row in np.random.default_rng(0).permutation(len(records))]
    vectorizer = CountVectorizer(analyzer=words_of, min_df=5)
    packed = pack_corpus(vectorizer.fit_transform(record["text"] for record in records))
    folder = Path(SCRATCH.name)
    for name in ("offsets", "words", "counts"):
        np.save(folder / name, getattr(packed, name))
    np.save(folder / "stars", [record.get("value") or np.nan for record in records])
    return folder


def open_reviews(folder: Path) -> PackedCorpus:
    offsets, words, counts = (
        np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
        for name in ("offsets", "words", "counts")
    )
    return PackedCorpus(offsets, words, counts, int(words.max()) + 1)


def star_triplets(folder: Path, copies: int, count: int) -> np.ndarray:
    stars = np.tile(np.load(folder / "stars.npy"), copies)
    return triplets_from_labels(stars, count, random_state=0)


def partition(number: int, folder: Path) -> list[Any]:
    packed = open_reviews(folder)
    size = len(packed) // PARTITIONS
    return list(packed.rows(number % PARTITIONS * size, (number % PARTITIONS + 1) * size))


def bag_of(folder: Path, copies: int) -> dask.bag.Bag:
    """Workers read the partitions themselves."""
    parts = (dask.delayed(partition)(number, folder) for number in range(PARTITIONS * copies))
    return dask.bag.from_delayed(list(parts))


@contextmanager
def cluster(workers: int) -> Iterator[Client]:
    """The scheduler runs in this process, so the driver's memory includes it."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **options) as local, Client(local) as client:
        client.run(_import_the_model)
        yield client


def _import_the_model() -> None:
    __import__("gensim_drs")


def private_bytes() -> int:
    """Resident memory that no file backs."""
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


@contextmanager
def peak_memory() -> Iterator[list[int]]:
    readings, done = [private_bytes()], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(private_bytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()


def in_a_new_process(job: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def round_seconds(model: DrsLdaModel) -> float:
    """The median of the rounds that follow the warm-up."""
    return float(np.median([entry["seconds"] for entry in model.history[5:]]))


def streamed_fit(folder: Path, copies: int, max_memory: str) -> list[Any]:
    packed, triplets = open_reviews(folder), star_triplets(folder, copies, copies * 100_000)
    stream = chain.from_iterable([packed] * copies)
    settings = {"triplets": triplets, "max_memory": max_memory, "random_state": 0, "iterations": 12}
    with peak_memory() as readings:
        model, seconds = timed(
            DrsLdaModel, stream, NUM_TOPICS, FakeDict(packed.num_terms), **settings
        )
    tokens = copies * packed.lengths().sum()
    return [
        f"{tokens / 1e6:.0f}M", max_memory, f"{max(readings) / 1e9:.2f}", len(model.history),
        f"{seconds:.0f}", f"{round_seconds(model) / tokens * 1e9:.1f}",
        f"{model.history[-1]['objective']:.9f}",
    ]  # fmt: skip


def disk() -> Rows:
    """IMDB streamed ten times, K = 100, a triplet for each document, 12 rounds"""
    yield ["Tokens", "max_memory", "Private GB", "Rounds", "Fit, s", "ns/token/round", "Objective"]
    for copies, max_memory in ((10, "20GB"), (10, "2GB")):
        yield in_a_new_process(streamed_fit, reviews(), copies, max_memory)


def streamed_sltm(folder: Path, copies: int) -> list[Any]:
    packed, stars = open_reviews(folder), np.load(folder / "stars.npy").tolist()
    labels = [None if np.isnan(value) else value > 5 for value in stars] * copies
    with peak_memory() as readings:
        SltmModel(chain.from_iterable([packed] * copies), labels, max_memory="700MB")
    return [f"{copies * packed.lengths().sum() / 1e6:.0f}M", f"{max(readings) / 1e9:.2f}"]


def sltm() -> Rows:
    """SltmModel on streamed IMDB, K = 20, in 700 MB"""
    yield ["Tokens", "Private GB"]
    yield in_a_new_process(streamed_sltm, reviews(), 4)


def agreement() -> Rows:
    """One machine against Dask on 20 Newsgroups, K = 20, mean of three seeds"""
    yield ["Triplets", "Where", "Accuracy", "NPMI"]
    data = newsgroups()

    def scores(count: int, seed: int, client: Client | None) -> list[float]:
        triplets = (
            triplets_from_labels(data.train_labels, count, random_state=seed) if count else ()
        )
        model = DrsLdaModel(
            data.train, 20, data.dictionary, triplets=triplets, random_state=seed, client=client
        )
        return [
            topic_accuracy(data, lambda bags: np.sqrt(model.transform(bags))),
            npmi(top_words(model.get_topics()), data.train + data.test),
        ]

    def row(count: int, name: str, client: Client | None = None) -> list[Any]:
        means = np.mean([scores(count, seed, client) for seed in range(3)], axis=0)
        return [f"{count:,}", name, *means.tolist()]

    with cluster(2) as client:
        for count in (0, 100_000):
            yield row(count, "one machine")
            yield row(count, "Dask", client)
            with mock.patch.object(shards, "SHARD_LOAD", shards.SHARD_LOAD // 8):
                yield row(count, "one machine, shards and sample an eighth of their size")


def loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


class TrafficByRound(logging.Handler):
    """Notes the bytes sent on loopback so far, whenever a round is logged."""

    def __init__(self) -> None:
        super().__init__()
        self.readings: list[int] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg.startswith("round"):
            self.readings.append(loopback_bytes())


def workers() -> Rows:
    """One-thread workers on a bag of IMDB, K = 100, 100,000 triplets, 20 rounds"""
    yield ["Workers", "Fit, s", "Round, s", "MB moved a round"]
    folder = reviews()
    words, triplets = FakeDict(open_reviews(folder).num_terms), star_triplets(folder, 1, 100_000)
    settings = {"triplets": triplets, "random_state": 0, "iterations": 20, "tolerance": 0}
    logger = logging.getLogger("gensim_drs")
    logger.setLevel(logging.INFO)
    for count in (1, 2):
        logger.handlers = [traffic := TrafficByRound()]
        with cluster(count):
            model, seconds = timed(
                DrsLdaModel, bag_of(folder, 1), NUM_TOPICS, words, eval_every=1, **settings
            )
        moved = np.diff(traffic.readings).mean()
        yield [count, f"{seconds:.1f}", round_seconds(model), f"{moved / 1e6:.1f}"]


def driver_fit(folder: Path, copies: int) -> list[Any]:
    packed = open_reviews(folder)
    with cluster(2), peak_memory() as readings:
        DrsLdaModel(bag_of(folder, copies), 20, FakeDict(packed.num_terms), iterations=8)
    return [f"{copies * packed.lengths().sum() / 1e6:.0f}M", f"{max(readings) / 1e6:.0f}"]


def driver() -> Rows:
    """The driver's peak private memory with a bag of IMDB, K = 20, 8 rounds"""
    yield ["Tokens", "Driver and scheduler, MB"]
    for copies in (1, 5):
        yield in_a_new_process(driver_fit, reviews(), copies)


if __name__ == "__main__":
    run_tables([disk, sltm, agreement, workers, driver], sys.argv[1:], __doc__)
