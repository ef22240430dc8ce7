"""Timing, and tables in Markdown."""

import platform
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any, TypeVar

from guided_topics import kernels
from guided_topics.threads import usable_cores

Result = TypeVar("Result")


def timed(job: Callable[..., Result], *args: Any, **kwargs: Any) -> tuple[Result, float]:
    began = time.perf_counter()
    return job(*args, **kwargs), time.perf_counter() - began


def print_table(title: str, columns: list[str], rows: Iterable[list[Any]]) -> None:
    """Rows are printed as they come. A float gets three decimals, and None an empty cell."""
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def print_machine(*packages: str) -> None:
    build = kernels.active.__name__.rpartition("._")[2]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"{platform.machine()}, {usable_cores()} cores, {build} kernels")
    print(f"Python {platform.python_version()}, {versions}")


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
