"""A graph that links each document to those most like it."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import LANES, Floats, Ids, Longs, padded, unit_rows

from . import clustering

# The commonest words are left out of the search beyond this many steps a document.
_MOST_STEPS = 4000
# So is a word of less weight than this, which only the common words of long texts have.
_LEAST_WEIGHT = 0.07
# A larger corpus is searched in parts, so that the cost grows with its size and not the square.
# A word's frequency in a part then fits in 16 bits, which sort far sooner.
_LARGEST_PART = 24_000
_ROWS_PER_TASK = 256
# With embeddings, a cell of about this many documents is compared with so many near its centre.
_CELL_SIZE, _CANDIDATES = 128, 1500

Found = tuple[Ids, Floats]
"""Each document's nearest others and their similarities, best first; zeros where there are none."""


class NeighbourGraph:
    def __init__(self, links: csr_array, runner: Runner) -> None:
        self.links, self.runner = links, runner
        degrees = links.sum(axis=1)
        self._is_alone, self._degrees = degrees == 0, np.maximum(degrees, np.float32(1e-20))
        self._walk = SparseProducts.of(_scaled(links, 1 / self._degrees), runner)

    def balanced(self) -> "NeighbourGraph":
        """A step of Sinkhorn's iteration, which evens out the sums of the documents' links."""
        scales = self._degrees**-0.5
        links = _scaled(self.links, scales)
        links.data *= scales[links.indices]
        return NeighbourGraph(links, self.runner)

    def joined(self, links: csr_array) -> "NeighbourGraph":
        """Add more links, whose unit is the sum of an average document's."""
        return NeighbourGraph(self.links + links * self.links.sum(axis=1).mean(), self.runner)

    def mean(self, values: Floats) -> Floats:
        """For each document, the weighted mean of its neighbours' rows; zeros if it has none."""
        return self._walk @ values

    def smooth(self, points: Floats, steps: int) -> Floats:
        """The direction of the mean point that a random walk of so many steps visits.

        Where the walk soon leaves its subject, the later points cancel. So one number of steps
        serves clear graphs and noisy ones.
        """
        if not steps:
            return points
        total = self._walk.summed_powers(points, steps)
        total[self._is_alone] = points[self._is_alone]
        return self.runner.by_rows(unit_rows, total)


def neighbour_links(
    words: csr_array, most: int, runner: Runner, points: Floats | None = None, share: float = 0
) -> csr_array:
    """Link each document to its nearest, by cosines of `words`, and a `share` of `points`."""
    # In a small corpus, many neighbours would reach beyond a document's subject.
    count = int(np.clip(words.shape[0] ** 0.5 / 2, 2, most))
    if points is None:
        found = [_search(_rows(words, rows), count, runner) for rows in _parts(words.shape[0])]
    else:
        found = [
            _search_near(words[r], points[r], share, count, runner) for r in _parts(len(points))
        ]
    links = _links(found)
    links.data **= 2  # so that mutual neighbours count most
    return links


def _scaled(links: csr_array, scales: Floats) -> csr_array:
    """Each row, times its scale."""
    values = links.data * np.repeat(scales, np.diff(links.indptr))
    return csr_array((values, links.indices, links.indptr), links.shape)


def _parts(size: int) -> list[slice]:
    """Interleaved, so that each is a fair sample of a sorted file."""
    count = -(-size // _LARGEST_PART)
    return [slice(part, None, count) for part in range(count)]


def _rows(words: csr_array, part: slice) -> csr_array:
    return words if part.step == 1 else words[part]


def _links(parts: list[Found]) -> csr_array:
    size, count = sum(len(nearest) for nearest, _ in parts), parts[0][0].shape[1]
    columns, values = np.empty((size, count), np.int32), np.empty((size, count), np.float32)
    for rows, (nearest, similarities) in zip(_parts(size), parts, strict=True):
        columns[rows], values[rows] = rows.start + rows.step * nearest, similarities
    offsets = np.arange(size + 1, dtype=np.int32) * count
    links = csr_array((values.ravel(), columns.ravel(), offsets), (size, size))
    links.eliminate_zeros()
    # Each change of layout sorts the columns, and sorted rows add up soonest.
    backwards = links.T.tocsr()
    return backwards + backwards.T.tocsr()


def _index(
    words: csr_array, runner: Runner, share: float = 1
) -> tuple[Longs, Ids, Floats, Longs, Ids, Floats]:
    """The affordable words' entries, by document and then by word."""
    (size, num_terms), entries = words.shape, SparseProducts.of(words, runner).entries
    frequencies = PackedCorpus(*entries, num_terms).frequencies(in_documents=True)
    rarest_first = np.argsort(frequencies.astype(np.uint16), kind="stable")
    is_affordable = np.empty(num_terms, np.uint8)
    is_affordable[rarest_first] = np.cumsum(frequencies[rarest_first] ** 2) <= _MOST_STEPS * size
    # However long a text is, its heavier words stay.
    least = np.minimum(_LEAST_WEIGHT, 0.9 / np.sqrt(np.diff(words.indptr) + 1))
    offsets = np.zeros(size + 1, np.int64)
    ids, weights = np.empty(words.nnz, np.int32), np.empty(words.nnz, np.float32)
    kernels.active.keep_heavy_entries(*entries, is_affordable, least, offsets, ids, weights)
    kept = PackedCorpus(offsets, ids, weights, num_terms).rows(0, size)
    by_word = SparseProducts.of(kept.matrix().T.tocsr(), runner).entries
    return offsets, kept.words, np.float32(share) * kept.counts, *by_word


def _none_found(size: int, count: int) -> Found:
    return np.zeros((size, count), np.int32), np.zeros((size, count), np.float32)


def _search(words: csr_array, count: int, runner: Runner) -> Found:
    size = words.shape[0]
    found = _none_found(size, count)
    find = partial(kernels.active.find_neighbours, *_index(words, runner))

    def search(start: int, stop: int) -> None:
        find(np.zeros(padded(size), np.float32), *found, start, stop)

    runner.ranges(search, size, _ROWS_PER_TASK)
    return found


def _search_near(
    words: csr_array, vectors: Floats, share: float, count: int, runner: Runner
) -> Found:
    """Compare each cell of a rough clustering with the documents that are nearest its centre."""
    size, weights = len(vectors), np.ones(len(vectors), np.float32)
    many, random = -(-size // _CELL_SIZE), np.random.default_rng(0)
    labels = clustering.fine_clusters(vectors, weights, many, random, runner)
    sizes, centres = np.bincount(labels), clustering.cluster_sums(vectors, weights, labels)
    cells = np.split(np.argsort(labels, kind="stable").astype(np.int32), sizes.cumsum()[:-1])
    cosines = unit_rows(centres) @ vectors.T
    found = _none_found(size, count)
    find = partial(kernels.active.find_neighbours_among, *_index(words, runner, 1 - share))

    def search(cell: int) -> None:
        own, scores = cells[cell], cosines[cell]
        scores[own] = -np.inf
        more = min(_CANDIDATES, size - len(own))
        others = np.argpartition(-scores, max(more - 1, 0))[:more]
        candidates = np.concatenate([own, np.sort(others)], dtype=np.int32)
        points = vectors[np.resize(candidates, padded(len(candidates)) + LANES)]
        for first in range(0, sizes[cell], _ROWS_PER_TASK):
            asking = points[first : min(first + _ROWS_PER_TASK, len(own))]
            find(candidates, first, (share * asking) @ points.T, *found)

    runner.each(search, len(cells))
    return found
