"""The review loop, with the data sets' labels standing in for a person, beside a linear SVM.

python -m benchmarks.review [suspects] [label_next]
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import LinearSVC

from guided_topics.files.writer import write_table
from spacy_sltm import fit_file
from spacy_sltm.folder import SltmFolder

from .datasets import read_records
from .tables import Rows, run_tables, spread

DATA, SEEDS = "banking77", (0, 1, 2)
FLIPPED, FIRST_LABELS, BATCHES, BATCH = 0.05, 2, 5, 150


def part(name: str, split: str, seed: int = 0) -> tuple[list[str], np.ndarray]:
    records = [record for record in read_records(name) if record["split"] == split]
    records = [records[row] for row in np.random.default_rng(seed).permutation(len(records))]
    return [each["text"] for each in records], np.array([each["label"] for each in records])


@contextmanager
def fitted(texts: list[str], labels: Any, seed: int) -> Iterator[SltmFolder]:
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        file = Path(scratch, "texts.csv")
        write_table(file, ["text", "label"], zip(texts, map(str, labels), strict=True))
        yield fit_file(file, Path(scratch, "out"), label_column="label", seed=seed)


def tfidf() -> TfidfVectorizer:
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)


def with_flips(truth: np.ndarray, seed: int) -> np.ndarray:
    random, (names, codes) = np.random.default_rng(seed), np.unique(truth, return_inverse=True)
    rows = random.choice(len(truth), round(FLIPPED * len(truth)), replace=False)
    codes[rows] += random.integers(1, len(names), len(rows))
    return names[codes % len(names)]


def svm_doubts(texts: list[str], labels: np.ndarray, seed: int) -> list[np.ndarray]:
    """Out of fold: how far the given label trails the best other, and how low it scores."""
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    scores = cross_val_predict(
        LinearSVC(), tfidf().fit_transform(texts), labels, cv=folds, method="decision_function"
    )
    is_given = labels[:, None] == np.unique(labels)
    return [np.where(is_given, -np.inf, scores).max(axis=1) - scores[is_given], -scores[is_given]]


def suspect_precisions(name: str, seed: int) -> list[float]:
    texts, truth = part(name, "train", seed)
    labels = with_flips(truth, seed)
    count = int((is_wrong := labels != truth).sum())
    with fitted(texts, labels, seed) as folder:
        ours = [int(each.id) - 1 for each in folder.review(suspects=count, next=0)]
    peers = [np.argsort(-doubts)[:count] for doubts in svm_doubts(texts, labels, seed)]
    return [is_wrong[rows].sum() / count for rows in (ours, *peers)]


def first_rows(truth: np.ndarray) -> list[int]:
    return [
        row for name in np.unique(truth) for row in np.flatnonzero(truth == name)[:FIRST_LABELS]
    ]


def random_rows(truth: np.ndarray) -> list[int]:
    """The rows are shuffled already."""
    first = first_rows(truth)
    return first + np.setdiff1d(np.arange(len(truth)), first)[: BATCHES * BATCH].tolist()


def sltm_accuracy(name: str, seed: int, chooses: bool) -> float:
    (texts, truth), (test, answers) = part(name, "train", seed), part(name, "test")
    rows = first_rows(truth) if chooses else random_rows(truth)
    with fitted(texts, np.where(np.isin(range(len(texts)), rows), truth, ""), seed) as folder:
        for _ in range(BATCHES * chooses):
            ids = [each.id for each in folder.review(suspects=0, next=BATCH)]
            folder = folder.update(labels={each: str(truth[int(each) - 1]) for each in ids})
        return float(np.mean(folder.predict(test).answers == answers))


def svm_accuracy(name: str, seed: int, chooses: bool) -> float:
    (texts, truth), (test, answers) = part(name, "train", seed), part(name, "test")
    features = (vectorizer := tfidf()).fit_transform(texts)
    rows = first_rows(truth) if chooses else random_rows(truth)
    for _ in range(BATCHES * chooses):
        scores = np.sort(LinearSVC().fit(features[rows], truth[rows]).decision_function(features))
        margins = scores[:, -1] - scores[:, -2]
        margins[rows] = np.inf
        rows += np.argsort(margins)[:BATCH].tolist()
    return LinearSVC().fit(features[rows], truth[rows]).score(vectorizer.transform(test), answers)


def over_seeds(measure: Callable[[str, int], list[float]]) -> Rows:
    yield [DATA, *map(spread, zip(*(measure(DATA, seed) for seed in SEEDS), strict=True))]


def suspects() -> Rows:
    yield ["Precision", "spacy-sltm", "SVM, by margin", "SVM, by the label's score"]
    yield from over_seeds(suspect_precisions)


def label_next() -> Rows:
    yield ["Accuracy", "spacy-sltm, --next", "at random", "SVM, by margin", "at random"]
    ways = [(own, chooses) for own in (sltm_accuracy, svm_accuracy) for chooses in (True, False)]
    yield from over_seeds(lambda name, seed: [own(name, seed, chooses) for own, chooses in ways])


if __name__ == "__main__":
    run_tables([suspects, label_next], sys.argv[1:], __doc__)
