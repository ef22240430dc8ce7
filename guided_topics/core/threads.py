"""Run kernels on threads.

OpenMP hangs in a process that was forked after using it, so the pool here lives for one call.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from .checks import whole_number

_ROWS_PER_TASK = 2048


def usable_cores() -> int:
    """As many as this process's affinity and its container's quota allow."""
    from joblib import cpu_count  # here, since spaCy imports this module in every process

    return cpu_count()


class Runner:
    """Shares tasks between the calling thread and ``workers - 1`` others.

    Tasks must write to places of their own. Then no result depends on which thread ran what.
    """

    def __init__(self, workers: int | None) -> None:
        self._workers = None if workers is None else whole_number("workers", workers, 1)
        self._pool: ThreadPoolExecutor | None = None

    @cached_property
    def workers(self) -> int:
        """Counting cores reads files, which would slow a call for a single document."""
        return self._workers or usable_cores()

    def limit(self, workers: int) -> None:
        """Use no more threads than this from now on, since a small job only waits for them."""
        self.workers = min(self.workers, workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None

    def each(self, task: Callable[[int], object], count: int) -> None:
        """Call ``task(0)`` to ``task(count - 1)``, and return once none is running."""
        waiting = iter(range(1, count))

        def work(*first: int) -> None:
            try:
                for index in chain(first, waiting):
                    task(index)
            finally:
                # After an error or Ctrl-C, the other threads must find nothing left to start.
                deque(waiting, maxlen=0)

        helpers = []
        if count > 1 and self.workers > 1:
            self._pool = self._pool or ThreadPoolExecutor(self.workers - 1)
            helpers = [self._pool.submit(work) for _ in range(min(self.workers, count) - 1)]
        try:
            work(*range(min(count, 1)))
        finally:
            # One that has not begun may be queued behind this very task.
            wait(helpers := [helper for helper in helpers if not helper.cancel()])
        for helper in helpers:
            helper.result()

    def ranges(self, task: Callable[[int, int], object], total: int, size: int) -> None:
        """Call ``task(start, stop)`` on ranges of `size` rows that cover `total` rows."""
        self.each(lambda i: task(i * size, min(total, (i + 1) * size)), -(-total // size))

    def results(self, *tasks: Callable[[], Any]) -> list[Any]:
        """Run unlike tasks side by side. They may share out work of their own through this.

        Put the longest first: the calling thread takes that one, and helps with no other's work.
        """
        found: list[Any] = [None] * len(tasks)
        self.each(lambda index: found.__setitem__(index, tasks[index]()), len(tasks))
        return found

    def total(self, function: Callable[..., np.ndarray], *tables: np.ndarray) -> np.ndarray:
        """``function(*tables)``, for one that adds up over rows, in double precision."""
        starts = range(0, max(len(tables[0]), 1), _ROWS_PER_TASK)
        parts = ([table[start : start + _ROWS_PER_TASK] for table in tables] for start in starts)
        terms = self.results(*(partial(function, *part) for part in parts))
        return np.array(terms, np.float64).sum(axis=0)

    def by_rows(self, function: Callable[..., np.ndarray], *tables: np.ndarray) -> np.ndarray:
        """``function(*tables)``, for one that makes each row from that row of the tables."""
        empty = function(*(table[:0] for table in tables))
        result = np.empty((len(tables[0]), *empty.shape[1:]), empty.dtype)

        def fill(start: int, stop: int) -> None:
            result[start:stop] = function(*(table[start:stop] for table in tables))

        self.ranges(fill, len(result), _ROWS_PER_TASK)
        return result


_library_lock, _holder = threading.RLock(), threading.local()


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, since their bits change with the thread count."""
    # The limit is process-wide: without the lock, one fit could lift it under another.
    if limits_libraries():
        yield  # finding the libraries again would take a millisecond
        return
    with _library_lock, threadpool_limits(1):
        _holder.is_holding = True
        try:
            yield
        finally:
            _holder.is_holding = False


def limits_libraries() -> bool:
    """Whether this thread is inside `single_threaded_libraries`, which others must wait for."""
    return getattr(_holder, "is_holding", False)


def _renew_library_lock() -> None:
    global _library_lock
    _library_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    # The thread that held the lock does not exist in the child.
    os.register_at_fork(after_in_child=_renew_library_lock)
