"""Dask bags as corpora. Nothing here imports Dask unless the caller already has."""

import sys
from collections.abc import Callable, Iterator
from typing import Any


def is_bag(corpus: Any) -> bool:
    module = sys.modules.get("dask.bag")
    return module is not None and isinstance(corpus, module.Bag)


def stream(bag: Any) -> Iterator[Any]:
    """A bag's items, in this process, one partition at a time."""
    for partition in bag.to_delayed():
        yield from partition.compute(scheduler="synchronous")


def annotate(bag: Any, method: Callable[..., Any], model: Any, **options: Any) -> Any:
    """A lazy bag of ``method(model, partition)``'s rows. Each worker gets the model once."""
    from dask import delayed

    return bag.map_partitions(_rows, method, delayed(model, traverse=False), options)


def _rows(partition: Any, method: Callable[..., Any], model: Any, options: Any) -> list[Any]:
    documents = list(partition)
    return list(method(model, documents, **options)) if documents else []
