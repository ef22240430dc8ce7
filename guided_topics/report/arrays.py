"""Sorting and counting over all texts, where NumPy's plain way takes several times as long."""

import numpy as np
from scipy.sparse import csc_array

from guided_topics.kernels.arrays import sorted_distinct, top_words


def largest_first(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the largest values, with ties in their order."""
    return top_words(values[None], count)[0]


def sum_of_marks(marks: np.ndarray) -> np.ndarray:
    """Count the true cells of each column."""
    return np.einsum("ij->j", marks.astype(np.int32))


def pools_of(prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one row for each distinct print, and each row's place among those."""
    distinct = sorted_distinct(prints)
    pools, examples = distinct.searchsorted(prints), np.empty(len(distinct), int)
    examples[pools] = np.arange(len(pools))
    return examples, pools


def pooled_sums(pools: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Add up the rows of each pool."""
    ones = np.ones(len(pools), np.int32 if values.dtype == bool else float)
    shape = pools.max(initial=-1) + 1, len(pools)
    return (csc_array((ones, pools, np.arange(len(pools) + 1)), shape) @ values).astype(float)
