"""Fits on Dask, and the memory of SltmModel on a stream.

python -m benchmarks.scale [sltm] [agreement] [workers] [driver]
"""

import logging
import multiprocessing
import sys
import tempfile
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

from gensim_drs import DrsLdaModel, triplets_from_labels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.evaluation.cooccurrence import npmi
from guided_topics.kernels.arrays import top_words
from guided_topics.sharding import shards
from spacy_sltm import SltmModel

from .datasets import newsgroups, topic_accuracy
from .scale_billion import imdb_counts, peak_memory
from .tables import Rows, run_tables, timed

NUM_TOPICS = 100
PARTITIONS = 20
SCRATCH = tempfile.TemporaryDirectory()


@cache
def reviews() -> Path:
    """All 100,000 IMDB reviews as counts in a file, with the stars of those that have them."""
    packed, records = imdb_counts()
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


def in_a_new_process(job: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def round_seconds(model: DrsLdaModel) -> float:
    """The median of the rounds that follow the warm-up."""
    return float(np.median([entry["seconds"] for entry in model.history[5:]]))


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
    yield ["One-thread workers", "Whole fit, s", "A round, s", "MB sent on loopback in a round"]
    folder = reviews()
    words = FakeDict(open_reviews(folder).num_terms)
    triplets = triplets_from_labels(np.load(folder / "stars.npy"), 100_000, random_state=0)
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
    run_tables([sltm, agreement, workers, driver], sys.argv[1:], __doc__)
