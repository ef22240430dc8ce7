"""What the builders share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from guided_topics.core.checks import require_memory, whole_number
from guided_topics.kernels.arrays import Longs

MAX_ROW = 2**31 - 1


class NoTripletsError(ValueError):
    """The data is well formed, but says of no document that it is closer than another."""


def check_count(n: Any) -> int:
    n = whole_number("n", n, 0)
    require_memory(120 * n, f"{n:,} triplets", "Ask for fewer.")
    return n


def one_per_document(name: str, data: Any) -> list[Any]:
    if isinstance(data, str | bytes | Mapping | set) or not isinstance(data, Iterable):
        raise TypeError(
            f"{name} must be listed in the corpus's order, not be a {type(data).__name__}."
        )
    return list(data)


def row_numbers(name: str, values: Any) -> Longs:
    given = np.asarray(values)
    if given.dtype.kind not in "iuf":
        raise ValueError(f"{name} must name documents by row number, but holds {given.dtype} data.")
    good = (given >= 0) & (given < MAX_ROW) & (given == np.floor(given))
    if not good.all():
        raise ValueError(f"{name} must name documents by row number, not {given[~good].flat[0]}.")
    return given.astype(np.int64)


def collect(draw: Callable[[int], Longs], n: int, hopeless: str) -> Longs:
    """Gather `n` triplets from `draw`, which may return fewer than it is asked for."""
    parts, found, tried = [np.empty((0, 3), np.int64)], 0, 0
    while found < n:
        if tried > 20_000 + 200 * found:
            raise NoTripletsError(hopeless)
        size = min(max(n - found, tried // 4, 64), 4096)
        parts.append(draw(size))
        found, tried = found + len(parts[-1]), tried + size
    return np.concatenate(parts)[:n]
