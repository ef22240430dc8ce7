"""Scores of predicted labels and values. Rows whose truth is missing do not count.

They equal scikit-learn's, which takes longer to import than a small file takes to fit.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np

from guided_topics.core.checks import is_missing

_NAMES = {
    "macro_f": "macro F",
    "micro_f": "micro F",
    "mae": "MAE",
    "r2": "R²",
    "npmi": "NPMI",
    "pmi": "PMI",
}


def score_name(key: str) -> str:
    """As people read it. gensim's c_v and its kin keep their names."""
    return _NAMES.get(key, key if key[1:2] == "_" else key.replace("_", " "))


def label_scores(truth: Iterable[Any], predicted: Iterable[Any]) -> dict[str, float]:
    """Accuracy, Cohen's kappa and macro F.

    With a list of labels in each row, accuracy asks for the whole list to be right, and kappa is
    the mean over labels.

    Parameters
    ----------
    truth, predicted : iterable
        A label, or a list of labels, for each row. Rows whose truth is None or NaN do not count.
    """
    rows = _known(truth, predicted)
    several = isinstance(rows[0][0], list | tuple | set | frozenset)
    pairs = [(set(true), set(said)) if several else ({true}, {said}) for true, said in rows]
    true, said, right = _uses(pairs)
    size, accuracy = len(rows), sum(first == second for first, second in pairs) / len(rows)
    if several:
        mistakes, by_chance = true + said - 2 * right, true + said - 2 * true * said / size
    else:
        mistakes, by_chance = np.array([[size - right.sum()], [size - true @ said / size]])
    kappas = 1 - mistakes[by_chance > 0] / by_chance[by_chance > 0]
    return {
        "accuracy": accuracy,
        "kappa": float(kappas.mean()) if len(kappas) else np.nan,
        "macro_f": float(np.mean(2 * right / (true + said))) if len(true) else 0.0,
    }


def _uses(pairs: list[tuple[set[Any], set[Any]]]) -> np.ndarray:
    """Return three rows: how often each label is true, how often it is said, and how often both."""
    true = Counter(label for own, _ in pairs for label in own)
    said = Counter(label for _, own in pairs for label in own)
    both = Counter(label for first, second in pairs for label in first & second)
    labels = sorted(true | said, key=repr)  # so that sums round alike in every process
    return np.array([[uses[label] for label in labels] for uses in (true, said, both)], float)


def scores_by_label(
    truth: Sequence[Collection[str]], predicted: Sequence[Collection[str]], labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each label's true rows; its precision, recall and F, or NaN; and the confusion matrix."""
    columns = {label: column for column, label in enumerate(labels)}
    confusions, sizes = np.zeros((len(labels), len(labels)), int), np.zeros((2, len(labels)), int)
    for row in zip(truth, predicted, strict=True):
        true, said = ([columns[label] for label in set(own) if label in columns] for own in row)
        for cell in product(true, said):
            confusions[cell] += 1
        for cell in (*product([0], true), *product([1], said)):
            sizes[cell] += 1
    with np.errstate(invalid="ignore"):
        scores = confusions.diagonal() / np.array([sizes[1], sizes[0], sizes.mean(axis=0)])
    return sizes[0], scores.T, confusions


def value_scores(truth: Iterable[Any], predicted: Iterable[Any]) -> dict[str, float]:
    """The mean absolute error, and R², which is NaN if the truth does not vary.

    Parameters
    ----------
    truth, predicted : iterable of float
        A number for each row. Rows whose truth is None or NaN do not count.
    """
    true, guessed = np.array(_known(truth, predicted), float).T
    if not np.isfinite([true, guessed]).all():
        raise ValueError("A row with a true value has no prediction, or one of them is infinite.")
    return {
        "mae": float(np.abs(true - guessed).mean()),
        "r2": float(1 - np.mean((true - guessed) ** 2) / true.var()) if np.ptp(true) else np.nan,
    }


def _known(truth: Iterable[Any], predicted: Iterable[Any]) -> list[tuple[Any, Any]]:
    truth, predicted = list(truth), list(predicted)
    if len(truth) != len(predicted):
        raise ValueError(f"There are {len(truth)} true answers and {len(predicted)} predictions.")
    rows = [row for row in zip(truth, predicted, strict=True) if not is_missing(row[0])]
    if not rows:
        raise ValueError("No row has a true answer to score against.")
    return rows
