"""Checks on arguments that hold one item for each document."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def listed(name: str, items: Any, owner: str = "document") -> list[Any]:
    require_sequence(name, items, owner)
    return list(items)


def require_sequence(name: str, items: Any, owner: str = "document") -> None:
    """Refuse the things that iterate, but not over one item for each document."""
    if isinstance(items, str | bytes | Mapping | set | frozenset) or not np.iterable(items):
        raise TypeError(
            f"{name} must be a list with an item for each {owner}, not {reprlib.repr(items)}."
        )
    if (ndim := getattr(items, "ndim", 1)) != 1:
        raise ValueError(
            f"{name} has {ndim} dimensions, but needs one item for each {owner}. Pass a single "
            "column; several labels of one document go in a list, such as ['a', 'b']."
        )


def split_dev(dev: Any) -> tuple[Any, list[Any]]:
    if not (isinstance(dev, tuple | list) and len(dev) == 2):
        raise TypeError(f"dev must be a pair of (documents, labels), not {reprlib.repr(dev)}.")
    return dev[0], listed("The labels in dev", dev[1])


def require_one_each(num_documents: int, annotations: Sequence[Any], name: str = "") -> None:
    if num_documents != len(annotations):
        raise ValueError(
            f"There are {num_documents:,} {name}documents but {len(annotations):,} {name}labels. "
            "Give each document one, with None for those that are unlabelled."
        )
