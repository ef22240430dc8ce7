"""The public data sets, read from the folder that GUIDED_TOPICS_DATA names."""

import json
import lzma
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gensim.corpora import Dictionary
from gensim.parsing.preprocessing import STOPWORDS
from sklearn.linear_model import LogisticRegression

Bags = list[list[tuple[int, int]]]


def data_file(name: str) -> Path:
    """Raise FileNotFoundError, with the reason, where the data set is absent."""
    folder = os.environ.get("GUIDED_TOPICS_DATA")
    if not folder or not (Path(folder) / name).is_file():
        raise FileNotFoundError(f"Set GUIDED_TOPICS_DATA to a folder that holds {name}.")
    return Path(folder) / name


def read_records(name: str) -> list[dict[str, Any]]:
    with lzma.open(data_file(f"{name}.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def words_of(text: str) -> list[str]:
    return [word for word in re.findall("[a-z]{2,}", text.lower()) if word not in STOPWORDS]


@dataclass
class Split:
    dictionary: Dictionary
    train: Bags
    train_labels: list[str]
    test: Bags
    test_labels: list[str]


def topic_accuracy(data: Split, features: Callable[[Bags], np.ndarray]) -> float:
    """The test accuracy of a linear classifier that sees only `features`."""
    classifier = LogisticRegression(C=10, max_iter=2000).fit(
        features(data.train), data.train_labels
    )
    return float(classifier.score(features(data.test), data.test_labels))


def newsgroups() -> Split:
    """20 Newsgroups by date, without headers, over the words of five or more training posts."""
    records = read_records("20newsgroups")
    # The file is sorted by class, which would cripple gensim's online updates.
    records = [records[row] for row in np.random.default_rng(0).permutation(len(records))]
    for record in records:
        record["words"] = words_of(record["text"].partition("\n\n")[2])
    dictionary = Dictionary(record["words"] for record in records if record["split"] == "train")
    dictionary.filter_extremes(no_below=5, no_above=1.0, keep_n=None)

    def part(split: str) -> tuple[Bags, list[str]]:
        rows = [
            (dictionary.doc2bow(r["words"]), r["label"]) for r in records if r["split"] == split
        ]
        return [bag for bag, _ in rows if bag], [label for bag, label in rows if bag]

    return Split(dictionary, *part("train"), *part("test"))
