"""A Dask cluster: every value is a future, and Dask recomputes whatever a lost worker held."""

import copy
import pickle
import tempfile
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import distributed
import numpy as np
from dask import delayed
from distributed import Client

from guided_topics.core.gibbs import Moves, TopicCounts
from guided_topics.core.threads import Runner

from .changes import Changes
from .executors import Executor, Future, Task, Value
from .machine import memory_budget
from .scratch import take_apart

_BRANCHES = 4


class Cluster(Executor):
    is_cluster = True

    def __init__(self, client: Client, max_memory: Any) -> None:
        self.client = client
        self.runner = Runner(1)  # Dask gives each task one thread
        self._budget = memory_budget(max_memory)
        self._futures: weakref.WeakSet[distributed.Future] = weakref.WeakSet()

    def __exit__(self, *exception: object) -> None:
        # After an error or Ctrl-C, the traceback would keep these alive.
        for future in list(self._futures):
            future.release()

    def keep(self, value: Value) -> Future[Value]:
        # Scattered data would die with its worker. The scheduler can send a task's data again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.run(_constant, _Box(value))

    share = keep

    def fetch(self, future: Any) -> Any:
        return _opened(self.client.gather(future))

    def wait(self, future: Future[Any]) -> None:
        self.fetch(self.run(id, future))

    def run(self, task: Task[Value], /, *arguments: Any) -> Future[Value]:
        return self._submit(task, arguments, {})

    def advance(self, step: Task[None], state: Future[Value], /, *arguments: Any) -> Future[Value]:
        return self.run(_advanced, step, state, *arguments)

    def map(
        self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any
    ) -> list[Future[Value]]:
        return [self._submit(task, row, shared) for row in zip(*columns, strict=True)]

    def collect(self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any) -> list[Value]:
        return self.fetch(self.map(task, *columns, **shared))

    def total(self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any) -> Future[Value]:
        return self._tree(_sum, self.map(task, *columns, **shared))

    def recount(
        self, counts: Future[TopicCounts], moves: Task[Moves], *columns: Iterable[Any]
    ) -> Future[TopicCounts]:
        changes = self.map(_changes, *columns, moves=moves, like=counts)
        return self.run(Changes.applied_to, self._tree(Changes.total, changes), counts)

    def set_aside(self, size: float) -> None:
        """Workers spill by Dask's own limits."""

    def require_access(self, folder: Path) -> None:
        with tempfile.NamedTemporaryFile(dir=folder) as probe:
            seen = self.client.run(Path(probe.name).exists)
        if blind := [worker for worker, sees in seen.items() if not sees]:
            raise ValueError(
                f"Workers write their own shards to the checkpoint, but {blind[0]} cannot see "
                f"{folder}. Choose a folder that the driver and all workers share."
            )

    def map_partitions(self, task: Task[Value], bag: Any, /, **shared: Any) -> list[Future[Value]]:
        """Run ``task(partition, number)`` in one step with whatever makes the partition."""
        call = delayed(_call, pure=False)
        parts = enumerate(bag.to_delayed())
        steps = [call(task, [part, number], shared) for number, part in parts]
        futures = self.client.compute(steps)
        self._futures.update(futures)
        return futures

    def _tree(self, add: Task[Value], level: list[Future[Value]]) -> Future[Value]:
        while len(level) > 1:
            level = self.map(
                add, [level[n : n + _BRANCHES] for n in range(0, len(level), _BRANCHES)]
            )
        return level[0]

    def _submit(
        self, task: Task[Value], arguments: tuple[Any, ...], shared: dict[str, Any]
    ) -> distributed.Future:
        # Dask would otherwise name the task by hashing its arguments.
        key = f"{task.__name__.strip('_')}-{uuid.uuid4().hex}"
        future = self.client.submit(_call, task, list(arguments), shared, key=key)
        self._futures.add(future)
        return future


class _Box:
    """Tells Dask a value's size, and keeps it from searching the value for futures."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        outline, buffers = take_apart(self.value)
        return len(outline) + sum(map(len, buffers))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays can arrive at any offset of a message. NumPy multiplies unaligned ones in another
        # order, so the last bit would depend on which worker made them.
        self.value = state["value"]
        outline, buffers = take_apart(self.value)
        if any(np.frombuffer(buffer, np.uint8).ctypes.data % 8 for buffer in buffers):
            self.value = pickle.loads(outline, buffers=map(bytearray, buffers))


def _opened(future: Any) -> Any:
    if isinstance(future, list) and future and isinstance(future[0], _Box):
        return [box.value for box in future]
    return future.value if isinstance(future, _Box) else future


def _call(task: Task[Value], arguments: list[Any], shared: dict[str, Any]) -> _Box:
    values = {name: _opened(future) for name, future in shared.items()}
    return _Box(task(*map(_opened, arguments), **values))


def _constant(value: Any) -> Any:
    return value


def _advanced(step: Task[None], state: Any, *arguments: Any) -> Any:
    state = copy.deepcopy(state)  # the original may be needed again, if a worker is lost
    step(state, *arguments)
    return state


def _sum(values: list[Any]) -> Any:
    return sum(values[1:], values[0])


def _changes(*row: Any, moves: Callable[..., Moves], like: Any) -> Changes:
    return Changes.of(moves(*row), like.by_word.shape[1])
