"""Scores of predicted labels and values. Rows whose truth is missing do not count."""

from collections.abc import Collection, Iterable, Sequence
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
    from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score
    from sklearn.preprocessing import MultiLabelBinarizer

    def kappa(first: np.ndarray, second: np.ndarray) -> float:
        has_choice = len(np.union1d(first, second)) > 1
        return float(cohen_kappa_score(first, second)) if has_choice else np.nan

    rows = _known(truth, predicted)
    several = isinstance(rows[0][0], list | tuple | set | frozenset)
    numbers: dict[Any, int] = {}  # scikit-learn sorts labels, which mixed types would not allow
    coded = [
        [numbers.setdefault(label, len(numbers)) for label in (given if several else [given])]
        for row in rows
        for given in row
    ]
    table = MultiLabelBinarizer().fit_transform(coded) if several else np.array(coded)
    true, guessed = table[::2], table[1::2]
    kappas = [k for k in map(kappa, true.T, guessed.T) if not np.isnan(k)]
    return {
        "accuracy": float(accuracy_score(true, guessed)),
        "kappa": float(np.mean(kappas)) if kappas else np.nan,
        "macro_f": float(f1_score(true, guessed, average="macro", zero_division=0)),
    }


def scores_by_label(
    truth: Sequence[Collection[str]], predicted: Sequence[Collection[str]], labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each label's true rows; its precision, recall and F, or NaN; and the confusion matrix."""
    from sklearn.metrics import precision_recall_fscore_support

    # One more column, or scikit-learn would take a lone label's for the classes 0 and 1.
    true, said = (
        np.array([[label in row for label in (*labels, None)] for row in rows], int)
        for rows in (truth, predicted)
    )
    *scores, sizes = precision_recall_fscore_support(true, said, zero_division=np.nan)
    return sizes[:-1], np.transpose(scores)[:-1], (true.T @ said)[:-1, :-1]


def value_scores(truth: Iterable[Any], predicted: Iterable[Any]) -> dict[str, float]:
    """The mean absolute error, and R², which is NaN if the truth does not vary.

    Parameters
    ----------
    truth, predicted : iterable of float
        A number for each row. Rows whose truth is None or NaN do not count.
    """
    from sklearn.metrics import mean_absolute_error, r2_score

    true, guessed = np.array(_known(truth, predicted), float).T
    return {
        "mae": float(mean_absolute_error(true, guessed)),
        "r2": float(r2_score(true, guessed)) if np.ptp(true) else np.nan,
    }


def _known(truth: Iterable[Any], predicted: Iterable[Any]) -> list[tuple[Any, Any]]:
    truth, predicted = list(truth), list(predicted)
    if len(truth) != len(predicted):
        raise ValueError(f"There are {len(truth)} true answers and {len(predicted)} predictions.")
    rows = [row for row in zip(truth, predicted, strict=True) if not is_missing(row[0])]
    if not rows:
        raise ValueError("No row has a true answer to score against.")
    return rows
