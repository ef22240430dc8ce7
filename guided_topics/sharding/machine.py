"""One machine: threads take whole shards, and those beyond the budget go to a scratch file."""

import operator
import re
import weakref
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.checks import memory_limit, number
from guided_topics.core.gibbs import Moves, TopicCounts
from guided_topics.core.threads import Runner, limits_libraries

from .executors import Executor, Future, Task, Value
from .scratch import Scratch, Spilled, take_apart

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([KMGT])(I?))?B?\s*", re.IGNORECASE)


def memory_budget(max_memory: Any) -> float:
    """In bytes. None is half of what the machine or container allows."""
    if max_memory is None:
        return memory_limit() / 2
    if isinstance(max_memory, str) and (match := _SIZE.fullmatch(max_memory)):
        amount, prefix, binary = match.groups("")
        power = " KMGT".index(prefix.upper() or " ")
        max_memory = float(amount) * (1024 if binary else 1000) ** power
    return number('max_memory, in bytes or as a size such as "2GB",', max_memory, 1)


class _Resident:
    """A value in memory, which counts against the budget for as long as it is held."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def read(self) -> Any:
        return self._value


class Machine(Executor):
    def __init__(self, workers: int | None, max_memory: Any) -> None:
        self.runner = Runner(workers)
        self._residents: list[tuple[weakref.ref[_Resident], int]] = []
        self._budget = self._allowance = memory_budget(max_memory)
        self._scratch, self._working_size = Scratch(), self._budget

    def __exit__(self, *exception: object) -> None:
        self.runner.__exit__()
        self._scratch.close()

    def keep(self, value: Value) -> Future[Value]:
        outline, buffers = take_apart(value)
        size = sum(map(len, buffers))
        # Not by a finalizer, which would swallow a Ctrl-C that came while it ran.
        self._residents = [(future, taken) for future, taken in self._residents if future()]
        if size + sum(taken for _, taken in self._residents) > self._allowance:
            return self._scratch.write(outline, buffers)
        resident = _Resident(value)
        self._residents.append((weakref.ref(resident), size))
        return resident

    def share(self, value: Value) -> Future[Value]:
        return value

    def fetch(self, future: Any) -> Any:
        if type(future) is list:
            return list(map(self.fetch, future))
        return future.read() if isinstance(future, _Resident | Spilled) else future

    def wait(self, future: Future[Any]) -> None:
        """A task is over when the call that gave it returns."""

    def run(self, task: Task[Value], /, *arguments: Any) -> Future[Value]:
        return task(*map(self.fetch, arguments))

    def advance(self, step: Task[None], state: Future[Value], /, *arguments: Any) -> Future[Value]:
        self.run(step, state, *arguments)
        return state

    def map(
        self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any
    ) -> list[Future[Value]]:
        return list(map(self.keep, self._results(task, columns, shared)))

    def collect(self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any) -> list[Value]:
        return list(self._results(task, columns, shared))

    def total(self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any) -> Future[Value]:
        return reduce(operator.iadd, self._results(task, columns, shared))

    def recount(
        self, counts: Future[TopicCounts], moves: Task[Moves], *columns: Iterable[Any]
    ) -> Future[TopicCounts]:
        for row in zip(*columns, strict=True):
            shard_moves = self._call(moves, row, {})
            shard_moves.add_to(self.fetch(counts), self.runner)
        return counts

    def set_aside(self, size: float) -> None:
        # However small the budget, a corpus that is a sliver of it is not worth a file.
        self._allowance = max(self._budget - size, self._budget / 16)
        self._working_size = size

    def require_access(self, folder: Path) -> None:
        """Tasks run in this process."""

    def _results(
        self, task: Task[Any], columns: Iterable[Iterable[Any]], shared: dict[str, Any]
    ) -> Iterator[Any]:
        values = {name: self.fetch(future) for name, future in shared.items()}
        rows = zip(*columns, strict=True)
        while batch := list(islice(rows, self._shards_at_once())):
            yield from self.runner.results(
                *(partial(self._call, task, row, values) for row in batch)
            )

    def _call(self, task: Task[Any], row: Iterable[Any], values: dict[str, Any]) -> Any:
        return task(*map(self.fetch, row), **values)

    def _shards_at_once(self) -> int:
        """Each needs working memory. Threads that get no shard help with the others' blocks."""
        if self.runner.workers == 1 or limits_libraries():
            return 1
        room = self._allowance - sum(taken for future, taken in self._residents if future())
        return int(np.clip(room // self._working_size, 1, self.runner.workers))
