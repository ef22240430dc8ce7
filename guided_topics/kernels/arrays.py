"""The arrays that cross into the kernels."""

from ctypes import addressof, c_char

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Assignments = NDArray[np.uint16]
Weights = NDArray[np.uint32]
Bits = NDArray[np.uint64]

LANES = 8
_CACHE_LINE = 64


def padded(columns: int) -> int:
    """The width of a table whose rows the kernels read in whole vectors."""
    return -(-columns // LANES) * LANES


def rows_in_cache(width: int) -> int:
    """How many rows of a few tables can pass from one kernel to the next without leaving L2."""
    return min(max(2**16 // width, 1), 1024)


def empty_table(rows: int, width: int) -> Floats:
    """A table that starts on a cache line, so that no vector of it straddles two."""
    buffer = np.empty(rows * width + _CACHE_LINE // 4, np.float32)
    # `buffer.ctypes` would hold the GIL several times as long.
    skip = -addressof(c_char.from_buffer(buffer.data)) % _CACHE_LINE // 4
    return buffer[skip : skip + rows * width].reshape(rows, width)


def zero_table(rows: int, width: int) -> Floats:
    table = empty_table(rows, width)
    table.fill(0)
    return table


def padded_table(values: np.ndarray, width: int | None = None) -> Floats:
    """A copy of `values` for the kernels, with zeros in the added columns."""
    table = empty_table(len(values), width or padded(values.shape[1]))
    table[:, : values.shape[1]], table[:, values.shape[1] :] = values, 0
    return table


def unit_rows(points: np.ndarray, least: float = 1e-20) -> Floats:
    """Rows of length 1. One much shorter than `least` is taken for zeros, and stays short."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return (points / np.maximum(lengths, least)).astype(np.float32, copy=False)


def row_shares(table: np.ndarray) -> Floats:
    """Rows that sum to 1; a row of zeros stays so."""
    return np.divide(table, np.maximum(table.sum(axis=1, keepdims=True), 1e-12), dtype=np.float32)


def sorted_distinct(values: np.ndarray) -> np.ndarray:
    """As `numpy.unique`, which since NumPy 2.3 takes many times as long, to hash the values."""
    return np.unique(values, return_counts=True)[0]


def top_words(topics: np.ndarray, count: int = 10) -> Longs:
    """The ids of each topic's likeliest words, from a (topics, words) table."""
    if count >= topics.shape[1] or np.isnan(topics).any():
        return np.argsort(-topics, axis=1, kind="stable")[:, :count]
    best = np.empty((len(topics), count), np.int64)
    for row, topic in zip(best, topics, strict=True):
        ids = np.flatnonzero(topic >= np.partition(topic, -count)[-count])
        row[:] = ids[np.argsort(-topic[ids], kind="stable")[:count]]
    return best
