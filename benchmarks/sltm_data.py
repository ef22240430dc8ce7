"""The SLTM paper's data sets, as its protocols cut them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from .datasets import data_file, read_records

TASKS = {"isear": "classification", "youtube": "regression"}


class Part(NamedTuple):
    texts: list[str]
    labels: list[Any]


class Parts(NamedTuple):
    train: Part
    dev: Part
    test: Part
    name: str
    seed: int

    @property
    def task(self) -> str:
        return TASKS[self.name]


class Counted(NamedTuple):
    counts: Any
    labels: list[Any]
    words: list[str]
    task: str


@cache
def whole(name: str) -> Part:
    records, field = read_records(name), "value" if TASKS[name] == "regression" else "label"
    return Part([record["text"] for record in records], [record[field] for record in records])


def split(name: str, seed: int) -> Parts:
    """60% to train, 20% to tune and 20% to test."""
    texts, labels = whole(name)
    order = np.random.default_rng(seed).permutation(len(texts))
    train, dev, test = (
        Part([texts[row] for row in rows], [labels[row] for row in rows])
        for rows in np.split(order, [int(0.6 * len(order)), int(0.8 * len(order))])
    )
    return Parts(train, dev, test, name, seed)


def word_counter() -> CountVectorizer:
    return CountVectorizer(stop_words="english", min_df=2)


@cache
def counted(name: str) -> Counted:
    """The whole set, on which topics and word embeddings are fitted."""
    counter, (texts, labels) = word_counter(), whole(name)
    counts = counter.fit_transform(texts)
    return Counted(counts, labels, list(counter.get_feature_names_out()), TASKS[name])


@cache
def rated_pairs(name: str) -> list[tuple[str, str, float]]:
    rows = map(str.split, data_file(f"wordsim_{name}.tsv").read_text().splitlines())
    return [(first, second, float(rating)) for first, second, rating in rows]
