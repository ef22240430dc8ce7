"""Run kernels on threads.

OpenMP hangs in a process that was forked after using it, so the pool here lives for one call.
"""

import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from itertools import chain
from operator import length_hint
from queue import SimpleQueue
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from .checks import whole_number

_ROWS_PER_TASK = 2048
# A thread that waits for others looks for more work this often, in seconds.
_PATIENCE = 3e-4


def usable_cores() -> int:
    """As many as this process's affinity and its container's quota allow."""
    from joblib import cpu_count  # here, since spaCy imports this module in every process

    return cpu_count()


class _Job:
    """Tasks that threads take in turn. A future for each thread would cost more than a task."""

    def __init__(self, task: Callable[[int], object], count: int, calls: SimpleQueue) -> None:
        self.task: Any = task
        self.calls = calls
        self.waiting = iter(range(1, count))
        self.helpers: list[threading.Lock] = []  # each is held while its thread works
        self.errors: list[BaseException] = []

    def work(self, *first: int) -> None:
        try:
            # Each thread that finds tasks to spare calls two more, so a short job wakes few.
            for _ in range(min(length_hint(self.waiting) + len(first) - 1, 2)):
                self.calls.put(self)
            for index in chain(first, self.waiting):
                self.task(index)
        except BaseException as error:
            self.errors.append(error)
            deque(self.waiting, maxlen=0)  # so that the other threads find nothing left to start

    def help(self) -> None:
        with (busy := threading.Lock()):
            self.helpers.append(busy)
            self.work()


def _serve(calls: SimpleQueue, runner: object) -> None:
    """Help with jobs until anything else comes. Holding the weak reference makes it fire."""
    while isinstance(job := calls.get(), _Job):
        job.help()
        del job
    calls.put(None)


class Runner:
    """Shares tasks between the calling thread and ``workers - 1`` others.

    Tasks must write to places of their own. Then no result depends on which thread ran what.
    """

    def __init__(self, workers: int | None) -> None:
        self._workers = None if workers is None else whole_number("workers", workers, 1)
        self._threads: list[threading.Thread] = []
        self._jobs: list[_Job] = []
        self._calls: Any = None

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
        threads, self._threads = self._threads, []
        if threads:
            self._calls.put(None)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
        self._calls = None

    def each(self, task: Callable[[int], object], count: int) -> None:
        """Call ``task(0)`` to ``task(count - 1)``, and return once none is running."""
        if count < 2 or self.workers == 1:
            for index in range(count):
                task(index)
            return
        self._calls = self._calls or SimpleQueue()
        self._jobs.append(job := _Job(task, count, self._calls))
        try:
            self._start_threads(min(self.workers - 1, (count - 1) * len(self._jobs)))
            job.work(0)
            for busy in job.helpers:
                self._help_while(busy, job)
        finally:
            deque(job.waiting, maxlen=0)
            self._jobs.remove(job)
        job.task = None  # a call that is still queued would keep its arrays alive
        if job.errors:
            raise job.errors[0]

    def _start_threads(self, count: int) -> None:
        while len(self._threads) < count:
            # The threads also end if the runner is dropped.
            given = self._calls, weakref.ref(self, self._calls.put)
            thread = threading.Thread(target=_serve, args=given, daemon=True)
            self._threads.append(thread)  # first, since it may call for help itself
            thread.start()

    def _help_while(self, busy: threading.Lock, job: _Job) -> None:
        """Only with later jobs, since a task of an earlier one could wait for this very thread."""
        while busy.locked():
            jobs = self._jobs.copy()
            for later in jobs[jobs.index(job) + 1 :]:
                if length_hint(later.waiting):
                    later.help()
            if busy.acquire(timeout=_PATIENCE):
                return

    def ranges(self, task: Callable[[int, int], object], total: int, size: int) -> None:
        """Call ``task(start, stop)`` on ranges of `size` rows that cover `total` rows."""
        self.each(lambda i: task(i * size, min(total, (i + 1) * size)), -(-total // size))

    def results(self, *tasks: Callable[[], Any]) -> list[Any]:
        """Run unlike tasks side by side. They may share out work of their own through this."""
        found: list[Any] = [None] * len(tasks)
        self.each(lambda index: found.__setitem__(index, tasks[index]()), len(tasks))
        return found

    def total(self, function: Callable[..., np.ndarray], *tables: np.ndarray) -> np.ndarray:
        """``function(*tables)``, for one that adds up over rows, in double precision."""
        starts = range(0, max(len(tables[0]), 1), _ROWS_PER_TASK)
        parts = ([table[start : start + _ROWS_PER_TASK] for table in tables] for start in starts)
        terms = self.results(*(partial(function, *part) for part in parts))
        return np.array(terms, np.float64).sum(axis=0)

    def by_rows(
        self,
        function: Callable[..., np.ndarray],
        *tables: np.ndarray,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """``function(*tables)``, for one that makes each row from that row of the tables."""
        if out is None:
            empty = function(*(table[:0] for table in tables))
            out = np.empty((len(tables[0]), *empty.shape[1:]), empty.dtype)

        def fill(start: int, stop: int) -> None:
            out[start:stop] = function(*(table[start:stop] for table in tables))

        self.ranges(fill, len(out), _ROWS_PER_TASK)
        return out


_library_lock, _holder = threading.RLock(), threading.local()


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, since their bits change with the thread count."""
    # The limit is process-wide: without the lock, one fit could lift it under another.
    if limits_libraries():
        yield
        return
    with _library_lock, _libraries(len(sys.modules)).limit(limits=1):
        _holder.is_holding = True
        try:
            yield
        finally:
            _holder.is_holding = False


@lru_cache(maxsize=1)
def _libraries(num_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings more."""
    return ThreadpoolController()


def limits_libraries() -> bool:
    """Whether this thread is inside `single_threaded_libraries`, which others must wait for."""
    return getattr(_holder, "is_holding", False)


def _renew_library_lock() -> None:
    global _library_lock
    _library_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    # The thread that held the lock does not exist in the child.
    os.register_at_fork(after_in_child=_renew_library_lock)
