"""A graph that links each document to those most like it."""

from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics import kernels
from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, padded, unit_rows

# The commonest words are left out of the search beyond this many steps a document.
_MOST_STEPS = 4000
# A larger corpus is searched in parts, so that the cost grows with its size and not the square.
_LARGEST_PART = 24_000
_ROWS_PER_TASK = 256


class Neighbours:
    def __init__(self, links: csr_array, runner: Runner) -> None:
        self.links = links
        degrees = links.sum(axis=1)
        self._is_alone = (degrees == 0)[:, None]
        walk = links * (1 / np.maximum(degrees, np.float32(1e-20)))[:, None]
        self._walk = SparseProducts.of(walk.tocsr(), runner)

    @classmethod
    def find(cls, words: csr_array, meanings: Floats | None, count: int, runner: Runner) -> Self:
        """Similarity is the dot product of rows of `words`, plus that of rows of `meanings`."""
        size = words.shape[0]
        found = np.empty((size, count), np.int64)
        similarities = np.empty((size, count), np.float32)
        parts = -(-size // _LARGEST_PART)
        for part in range(parts):
            rows = slice(part, None, parts)  # so that each part is a fair sample of a sorted file
            dense = None if meanings is None else np.ascontiguousarray(meanings[rows])
            nearest, similarities[rows] = _search(_affordable(words[rows]), dense, count, runner)
            found[rows] = part + parts * nearest
        offsets = np.arange(size + 1) * count
        links = csr_array((similarities.ravel(), found.ravel(), offsets), (size, size))
        return cls(links + links.T, runner)

    def mean(self, values: Floats) -> Floats:
        """For each document, the weighted mean of its neighbours' rows; zeros if it has none."""
        return self._walk @ values

    def smooth(self, points: Floats, steps: int) -> Floats:
        for _ in range(steps):
            points = self._walk.runner.by_rows(
                lambda *choices: unit_rows(np.where(*choices)),
                self._is_alone, points, self.mean(points),
            )  # fmt: skip
        return points


def _affordable(words: csr_array) -> csr_array:
    frequencies = np.bincount(words.indices, minlength=words.shape[1])
    rarest_first = np.argsort(frequencies, kind="stable")
    steps = np.cumsum(frequencies[rarest_first] ** 2)
    return words[:, np.sort(rarest_first[steps <= _MOST_STEPS * words.shape[0]])]


def _search(
    words: csr_array, meanings: Floats | None, count: int, runner: Runner
) -> tuple[np.ndarray, Floats]:
    size = words.shape[0]
    nearest = np.zeros((size, count), np.int32)
    similarities = np.zeros((size, count), np.float32)
    by_row, by_word = (SparseProducts.of(m, runner).entries for m in (words, words.T.tocsr()))
    find = partial(kernels.active.find_neighbours, *by_row, *by_word)

    def search(start: int, stop: int) -> None:
        head_starts = None if meanings is None else meanings[start:stop] @ meanings.T
        find(head_starts, np.empty(padded(size), np.float32), nearest, similarities, start, stop)

    runner.ranges(search, size, _ROWS_PER_TASK)
    return nearest, similarities
