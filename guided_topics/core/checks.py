"""Checks on settings and sizes, with errors that name the value and the fix."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import psutil

# For control groups of version 2 and of version 1: the controller's name, and the limit's file.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
_HIGHEST = 1e30  # stands for infinity, and fits in single precision


class TooLargeError(ValueError, MemoryError):
    """The input asks for more memory than this machine has."""


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return `value` as an int; 20.0 passes, 20.5 and True do not."""
    if not (_is_number(value) and least <= value <= most and value % 1 == 0):
        raise ValueError(f"{name} must be a whole number {_span(least, most)}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, least: float, most: float = math.inf) -> float:
    """Return `value` as a finite float."""
    if not (_is_number(value) and least <= value <= most):
        raise ValueError(f"{name} must be a number {_span(least, most)}, not {value!r}.")
    return float(value)


def threshold(name: str, value: Any) -> float:
    """A limit on what is never negative, so that any limit below 0 acts as 0 does."""
    if type(value) is float and 0 <= value < _HIGHEST:  # felt in every `model[bow]`
        return value
    if not (isinstance(value, (float, int)) or _is_number(value)) or value != value:
        raise ValueError(f"{name} must be a number, not {value!r}.")
    return 0.0 if value < 0 else float(value) if value < _HIGHEST else _HIGHEST


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def is_missing(value: Any) -> bool:
    """Whether a label or value is None, NaN, NaT or pandas.NA."""
    try:
        return value is None or (not isinstance(value, np.ndarray) and bool(value != value))
    except TypeError:  # pandas.NA has no truth value
        return True


def indicator_width(labels: list[Any]) -> int:
    """How many columns of 0s and 1s these are, or 0. Cells and whole rows may be missing."""
    if labels and isinstance(labels[0], str | int):
        return 0
    rows = [row for row in labels if np.iterable(row) or not is_missing(row)]
    if not all(isinstance(row, list | tuple | np.ndarray) and np.iterable(row) for row in rows):
        return 0
    widths = set(map(len, rows)) - {0}
    are_flags = all(is_missing(cell) or cell in (0, 1) for row in rows for cell in row)
    return widths.pop() if are_flags and len(widths) == 1 and widths != {1} else 0


def require_memory(size: float, purpose: str, advice: str) -> None:
    """Refuse at once what would otherwise end with the process being killed."""
    if size > memory_limit():
        raise TooLargeError(
            f"{purpose} would need {size / 2**30:,.1f} GiB of memory, "
            f"and this machine has {memory_limit() / 2**30:,.1f} GiB. {advice}"
        )


@cache
def memory_limit() -> int:
    """The bytes of memory in this machine, or in this container if that has fewer."""
    limits = group_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))
    return min([psutil.virtual_memory().total, *limits])


def group_limits(memberships: Path, mount: Path) -> Iterator[int]:
    """The memory limits of this process's control group, and of every group above it."""
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in [group, *group.parents] if controller in _LIMIT_FILES else ():
            with suppress(OSError, ValueError):  # it is outside the container, or has no limit
                yield int((mount / controller / level / _LIMIT_FILES[controller]).read_text())


def _is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return isinstance(value, int) or math.isfinite(value)


def _span(least: float, most: float) -> str:
    return f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
