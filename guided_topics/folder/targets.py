"""What a file's labels or values mean for a fit."""

from itertools import compress
from typing import Any

import numpy as np

from guided_topics.core.messages import InputError, quoted
from guided_topics.files.documents import Documents
from guided_topics.report.charts import Scale

USUAL_TOPICS = 20


def targets_of(documents: Documents) -> list[Any]:
    """Labels, or numbers (dates in days), with None where there is none."""
    if documents.labels:
        return documents.labels
    values = documents.values or []
    numbers = Scale.of(values).numbers(values).tolist()
    return [None if np.isnan(number) else number for number in numbers]


def check_targets(documents: Documents, has_words: np.ndarray) -> None:
    """Refuse a chosen column from which nothing can be learned."""
    if not (column := documents.reading.target_column):
        return
    targets = [frozenset(t) if isinstance(t, list) else t for t in targets_of(documents)]
    given = set(targets) - {None}
    if len(given) < 2:
        raise InputError(
            f"The column {quoted(column)} {'never varies' if given else 'is empty'}, so there is "
            "nothing to learn. Name another, or add documents that differ in it."
        )
    if set(compress(targets, has_words)) <= {None}:
        raise InputError(
            f"No row has both a known word and an entry in the column {quoted(column)}. "
            "Check --text-column, or lower --min-df."
        )


def label_columns(documents: Documents) -> list[str]:
    """List the columns that the labels or values were read from."""
    names, reading = list(documents.columns), documents.reading
    if not reading.label_columns:
        return [reading.target_column] if reading.target_column else []
    return names[names.index(reading.label_columns[0]) : names.index(reading.label_columns[1]) + 1]


def distinct_labels(documents: Documents) -> set[str]:
    labels = filter(None, documents.labels or [])
    return set().union(*labels) if documents.reading.multilabel else set(labels)


def suited_topics(documents: Documents) -> int:
    """Twenty, or fewer for a small file, with room for every label."""
    usual = int(np.clip(round(len(documents) ** 0.5 / 1.5), 2, USUAL_TOPICS))
    return max(usual, min(len(distinct_labels(documents)), 100))
