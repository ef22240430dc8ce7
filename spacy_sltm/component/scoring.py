"""spaCy's scores for categories, and R² for numbers, over the labelled examples alone."""

import math
from itertools import compress
from types import SimpleNamespace
from typing import Any

import numpy as np
from spacy.scorer import Scorer

from spacy_sltm.core.labels.scheme import LabelScheme, Targets


def score_outputs(
    outputs: np.ndarray, annotations: list[dict[str, Any]], scheme: LabelScheme
) -> dict[str, Any]:
    """``cats_score`` is macro F, macro AUC or R². What cannot be measured is None, never NaN."""
    targets = scheme.encode(annotations, "Example")
    rows = targets.labelled
    if not len(rows):
        return {"cats_score": None}
    if scheme.task != "regression":
        return _score_categories(outputs[rows], targets.take(rows), scheme)

    # The encoded targets are clipped near the training range, so read the values themselves.
    truth = np.array([next(iter(annotations[row].values())) for row in rows], float)
    errors = scheme.in_own_units(outputs[rows, 0]) - truth
    size = np.ptp(truth)
    explained = 1 - np.mean((errors / size) ** 2) / np.var(truth / size) if size else math.nan
    return {
        "cats_score": float(explained) if math.isfinite(explained) else None,
        "cats_score_desc": "R²",
        "cats_mae": float(np.abs(errors).mean()),
    }


def _score_categories(outputs: np.ndarray, targets: Targets, scheme: LabelScheme) -> dict[str, Any]:
    labels, values, known = list(scheme.labels), targets.values, targets.importance > 0
    if scheme.task == "classification" and not scheme.exclusive:
        labels.append(f"not {labels[0]}")
        outputs, values = np.hstack([outputs, 1 - outputs]), np.hstack([values, 1 - values])
        known = np.hstack([known, known])

    def holder(row: list[float], kept: list[bool]) -> SimpleNamespace:
        return SimpleNamespace(cats=dict(compress(zip(labels, row, strict=True), kept)))

    rows = zip(outputs.tolist(), values.tolist(), known.tolist(), strict=True)
    examples: Any = [
        SimpleNamespace(predicted=holder(predicted, kept), reference=holder(gold, kept))
        for predicted, gold, kept in rows
    ]
    names = [str(label) for label in labels]
    return Scorer.score_cats(
        examples, "cats", labels=names, multi_label=scheme.task == "multilabel"
    )
