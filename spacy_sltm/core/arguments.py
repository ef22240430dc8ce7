"""Checks on arguments that hold one item for each document."""

import reprlib
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from guided_topics.core.checks import indicator_width


def listed(name: str, items: Any, owner: str = "document") -> list[Any]:
    require_sequence(name, items, owner)
    return list(items)


def listed_labels(name: str, labels: Any) -> list[Any]:
    """Rows of 0s and 1s become mappings, keyed by a data frame's column names or else from 0."""
    columns = None
    if getattr(labels, "ndim", 1) == 2:
        columns = list(getattr(labels, "columns", range(labels.shape[1])))
        table = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
        labels = (table[:, 0] if len(columns) == 1 else table).tolist()
    rows = listed(name, labels)
    is_list = [isinstance(row, list | tuple | np.ndarray) for row in rows]
    # An empty list says that no label applies, so then the others are lists of labels too.
    if not (all(map(len, compress(rows, is_list))) and (width := indicator_width(rows))):
        return rows
    return [
        dict(zip(columns or range(width), row, strict=True)) if is_row else None
        for row, is_row in zip(rows, is_list, strict=True)
    ]


def require_sequence(name: str, items: Any, owner: str = "document") -> None:
    """Refuse the things that iterate, but not over one item for each document."""
    if isinstance(items, str | bytes | Mapping | set | frozenset) or not np.iterable(items):
        raise TypeError(
            f"{name} must be a list with an item for each {owner}, not {reprlib.repr(items)}."
        )
    if (ndim := getattr(items, "ndim", 1)) != 1:
        raise ValueError(
            f"{name} has {ndim} dimensions, but needs one item for each {owner}. Pass a single "
            "column."
        )


def split_dev(dev: Any) -> tuple[Any, list[Any]]:
    if not (isinstance(dev, tuple | list) and len(dev) == 2):
        raise TypeError(f"dev must be a pair of (documents, labels), not {reprlib.repr(dev)}.")
    return dev[0], listed_labels("The labels in dev", dev[1])


def require_one_each(num_documents: int, annotations: Sequence[Any], name: str = "") -> None:
    if num_documents != len(annotations):
        raise ValueError(
            f"There are {num_documents:,} {name}documents but {len(annotations):,} {name}labels. "
            "Give each document one, with None for those that are unlabelled."
        )
