"""Choose the executor of a fit from a model's arguments."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from guided_topics.kernels.arrays import padded

from .bags import is_bag
from .executors import Executor
from .machine import Machine

logger = logging.getLogger("guided_topics")

_HOW_TO_START = (
    "Start one first: `from dask.distributed import Client; client = Client()`, or "
    '`Client("tcp://scheduler:8786")`. Dask comes with the extra `dask`.'
)

_SECONDS_TO_CONNECT = 10
# For the start on its sample, or for a round on one shard.
_WORKING_BYTES = 2**29
_BYTES_PER_CELL = 48


def table_memory(num_topics: int, num_rows: int) -> int:
    """About the bytes of a fit's tables, for so many words or documents."""
    return padded(num_topics + 1) * _BYTES_PER_CELL * num_rows


def working_memory(num_topics: int, num_terms: int) -> int:
    """About the bytes that a fit needs, wherever its shards are."""
    return _WORKING_BYTES + table_memory(num_topics, num_terms)


def open_executor(
    corpus: Any, workers: int | None, max_memory: Any, client: Any, distributed: bool = False
) -> Executor:
    """A bag goes to the current client if there is one, and `distributed` insists on that."""
    if client is None and (distributed or is_bag(corpus)):
        client = _current_client()
        if client is None and distributed:
            raise ValueError(
                f"distributed=True needs a Dask client. {_HOW_TO_START} "
                "To fit here, leave it out, or set an existing model's `distributed` to False."
            )
    if client is None:
        return Machine(workers, max_memory)
    dask = sys.modules.get("distributed")
    if dask is None or not isinstance(client, dask.Client):
        raise TypeError(f"client must be a Dask client, not {client!r}. {_HOW_TO_START}")
    if client.status != "running" or client.asynchronous:
        raise ValueError(
            f"The Dask client is closed or asynchronous. {_HOW_TO_START} "
            "To fit here, leave it out, or set an existing model's `client` to None."
        )
    if not client.nthreads():
        logger.warning("the Dask cluster has no workers yet, so the fit waits for one")
    from .cluster import Cluster

    return Cluster(client, max_memory)


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at this address, or None without an address."""
    if scheduler is None:
        yield None
        return
    if find_spec("distributed") is None:
        raise ValueError('--scheduler needs Dask. Install it: pip install "dask[distributed]".')
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
        ) from error
    with client:
        yield client


def require_scheduler(scheduler: str | None) -> None:
    """Fail now, before a long file is read, if `connected` would fail later."""
    with connected(scheduler):
        pass


def _current_client() -> Any:
    dask = sys.modules.get("distributed")
    try:
        return dask and dask.Client.current()
    except ValueError:
        return None
