"""Timing, and tables in Markdown."""

import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from guided_topics import kernels
from guided_topics.core.threads import usable_cores

Result = TypeVar("Result")
Rows = Iterator[list[Any]]


def timed(job: Callable[..., Result], *args: Any, **kwargs: Any) -> tuple[Result, float]:
    began = time.perf_counter()
    return job(*args, **kwargs), time.perf_counter() - began


def cpu_timed(job: Callable[..., Result], *args: Any, **kwargs: Any) -> tuple[Result, float]:
    """For jobs on one thread. Other work on the machine disturbs this less than it does `timed`."""
    began = time.process_time()
    return job(*args, **kwargs), time.process_time() - began


def spread(values: Sequence[float], decimals: int = 3) -> str:
    """The mean, and the standard deviation where there are several values."""
    mean = f"{np.mean(values):.{decimals}f}"
    return f"{mean} ± {np.std(values, ddof=1):.{decimals}f}" if len(values) > 1 else mean


def print_table(title: str, columns: list[str], rows: Iterable[list[Any]]) -> None:
    """Rows are printed as they come. A float gets three decimals, and None an empty cell."""
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def run_tables(tables: list[Callable[[], Rows]], names: list[str], usage: str) -> None:
    """Print the named tables, or all, on one thread. A table yields its heading first."""
    if set(names) - {table.__name__ for table in tables}:
        sys.exit(usage)
    print_machine("gensim", "tomotopy", "scikit-learn")
    with threadpool_limits(1):
        for table in tables:
            if not names or table.__name__ in names:
                rows = table()
                print_table(table.__name__, next(rows), rows)


def print_machine(*packages: str) -> None:
    build = kernels.active.__name__.rpartition("._")[2]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"{platform.machine()}, {usable_cores()} cores, {build} kernels")
    print(f"Python {platform.python_version()}, {versions}")


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
