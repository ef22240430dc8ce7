"""A graph that links each document to those most like it."""

from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics import kernels
from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import LANES, Floats, Ids, Longs, padded, unit_rows

from . import clustering

# The commonest words are left out of the search beyond this many steps a document.
_MOST_STEPS = 4000
# A larger corpus is searched in parts, so that the cost grows with its size and not the square.
_LARGEST_PART = 24_000
_ROWS_PER_TASK = 256
# By meaning, a cell of about this many documents is compared with so many nearest its centre.
_CELL_SIZE, _CANDIDATES = 128, 1500
_SAMPLED_PER_CELL = 24
# Among embeddings, a few bland texts are near to very many. This much of their lead is discounted.
_HUB_DISCOUNT = 0.6

Found = tuple[Ids, Floats]
"""Each document's nearest others and their similarities, best first; zeros where there are none."""


class NeighbourGraph:
    def __init__(self, links: csr_array, runner: Runner) -> None:
        self.links, self._runner = links, runner
        degrees = links.sum(axis=1)
        self._is_alone = degrees == 0
        walk = links * (1 / np.maximum(degrees, np.float32(1e-20)))[:, None]
        self._walk = SparseProducts.of(walk.tocsr(), runner)

    @classmethod
    def by_words(cls, words: csr_array, count: int, runner: Runner) -> Self:
        """Similarity is the dot product of rows."""
        found = [_search(words[rows], count, runner) for rows in _parts(words.shape[0])]
        return cls(_links(found), runner)

    @classmethod
    def by_both(
        cls, words: csr_array, vectors: Floats, places: Floats, count: int, runner: Runner
    ) -> Self:
        """The dot products of `words` and `vectors` add up. `places` tell where to look."""
        found = [
            _without_hubs(
                *_search_near(words[rows], vectors[rows], places[rows], 2 * count, runner), count
            )
            for rows in _parts(len(vectors))
        ]
        return cls(_links(found).power(2), runner)  # so that mutual neighbours count most

    def joined(self, links: csr_array) -> "NeighbourGraph":
        """With more links, in units of an average document's."""
        return NeighbourGraph(self.links + links * self.links.sum(axis=1).mean(), self._runner)

    def mean(self, values: Floats) -> Floats:
        """For each document, the weighted mean of its neighbours' rows; zeros if it has none."""
        return self._walk @ values

    def smooth(self, points: Floats, steps: int) -> Floats:
        for _ in range(steps):
            means = self.mean(points)
            means[self._is_alone] = points[self._is_alone]
            points = self._runner.by_rows(unit_rows, means)
        return points


def _parts(size: int) -> list[slice]:
    """Interleaved, so that each is a fair sample of a sorted file."""
    count = -(-size // _LARGEST_PART)
    return [slice(part, None, count) for part in range(count)]


def _links(parts: list[Found]) -> csr_array:
    size, count = sum(len(nearest) for nearest, _ in parts), parts[0][0].shape[1]
    columns, values = np.empty((size, count), np.int64), np.empty((size, count), np.float32)
    for rows, (nearest, similarities) in zip(_parts(size), parts, strict=True):
        columns[rows], values[rows] = rows.start + rows.step * nearest, similarities
    links = csr_array((values.ravel(), columns.ravel(), np.arange(size + 1) * count), (size, size))
    return links + links.T


def _index(words: csr_array, runner: Runner) -> tuple[Longs, Ids, Floats, Longs, Ids, Floats]:
    """The affordable words' entries, by document and then by word."""
    frequencies = np.bincount(words.indices, minlength=words.shape[1])
    rarest_first = np.argsort(frequencies, kind="stable")
    steps = np.cumsum(frequencies[rarest_first] ** 2)
    words = words[:, np.sort(rarest_first[steps <= _MOST_STEPS * words.shape[0]])]
    by_row, by_word = (SparseProducts.of(m, runner).entries for m in (words, words.T.tocsr()))
    return *by_row, *by_word


def _none_found(size: int, count: int) -> Found:
    return np.zeros((size, count), np.int32), np.zeros((size, count), np.float32)


def _search(words: csr_array, count: int, runner: Runner) -> Found:
    size = words.shape[0]
    found = _none_found(size, count)
    find = partial(kernels.active.find_neighbours, *_index(words, runner))

    def search(start: int, stop: int) -> None:
        find(np.empty(padded(size), np.float32), *found, start, stop)

    runner.ranges(search, size, _ROWS_PER_TASK)
    return found


def _search_near(
    words: csr_array, vectors: Floats, places: Floats, count: int, runner: Runner
) -> Found:
    size, weights = len(vectors), np.ones(len(vectors), np.float32)
    many, random = -(-size // _CELL_SIZE), np.random.default_rng(0)
    labels = clustering.fine_clusters(
        places, weights, many, random, runner, sample_size=_SAMPLED_PER_CELL * many
    )
    sizes, centres = np.bincount(labels), clustering.cluster_sums(places, weights, labels)
    cells = np.split(np.argsort(labels, kind="stable").astype(np.int32), sizes.cumsum()[:-1])
    cosines = unit_rows(centres) @ places.T
    found = _none_found(size, count)
    find = partial(kernels.active.find_neighbours_among, *_index(words, runner))

    def search(cell: int) -> None:
        own, scores = cells[cell], cosines[cell]
        scores[own] = -np.inf
        more = min(_CANDIDATES, size - len(own))
        others = np.argpartition(-scores, max(more - 1, 0))[:more]
        candidates = np.concatenate([own, np.sort(others)], dtype=np.int32)
        points = vectors[np.resize(candidates, padded(len(candidates)) + LANES)]
        for first in range(0, sizes[cell], _ROWS_PER_TASK):
            asking = points[first : min(first + _ROWS_PER_TASK, len(own))]
            find(candidates, first, asking @ points.T, *found)

    runner.each(search, len(cells))
    return found


def _without_hubs(nearest: Ids, similarities: Floats, count: int) -> Found:
    crowding = similarities[:, :count].mean(axis=1)
    merits = np.where(similarities > 0, similarities - _HUB_DISCOUNT * crowding[nearest], -np.inf)
    best = np.argsort(-merits, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(nearest, best, 1), np.take_along_axis(similarities, best, 1)
