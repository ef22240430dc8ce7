"""Triplets from labels, one or several to a document."""

from collections.abc import Hashable, Sized
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from guided_topics.core.checks import indicator_width, is_missing
from guided_topics.core.randomness import RandomSource, generator
from guided_topics.kernels.arrays import Longs

from .drawing import NoTripletsError, check_count, collect, one_per_document

_SEVERAL = (list, tuple, set, frozenset, np.ndarray)


def triplets_from_labels(labels: Any, n: int, *, random_state: RandomSource = None) -> Longs:
    """Draw triplets of a document, another with its label, and one with another label.

    Parameters
    ----------
    labels : iterable, or a matrix of 0s and 1s with a column for each label
        For each row of the corpus, a label, or a list, tuple or set of labels. None, NaN,
        ``pandas.NA`` and an empty list mean unlabelled, and such rows are in no triplet.
        With several labels, the closer document's overlap with the anchor's (Jaccard) is larger.
    n : int
        How many triplets to draw.
    random_state : int, RandomState, Generator or None
        None uses NumPy's global generator.

    Returns
    -------
    numpy.ndarray
        Row numbers (anchor, closer, farther), of shape (n, 3).
    """
    n, table = check_count(n), _label_table(labels)
    sizes = table.sum(axis=0)
    if np.count_nonzero(sizes) < 2 or sizes.max() < 2:
        raise NoTripletsError(
            "Triplets need two different labels, and two documents that share one. Here "
            f"{np.count_nonzero(np.diff(table.indptr))} labelled documents have "
            f"{np.count_nonzero(sizes)} different labels."
        )
    random = generator(random_state)

    # With (document, label) entries sorted by label, each choice is in one range or outside it.
    by_label = table.tocsc()
    rows = by_label.indices.astype(np.int64)
    firsts, counts = np.repeat(by_label.indptr[:-1], sizes), np.repeat(sizes, sizes)
    anchors = np.flatnonzero(counts > 1)

    def draw(size: int) -> Longs:
        anchor = random.choice(anchors, size)
        first, count = firsts[anchor], counts[anchor]
        closer = first + (anchor - first + random.integers(1, count)) % count
        farther = (first + random.integers(count, len(rows))) % len(rows)
        anchor, closer, farther = rows[anchor], rows[closer], rows[farther]
        ordered = _overlap(table, anchor, closer) > _overlap(table, anchor, farther)
        return np.column_stack([anchor, closer, farther])[ordered]

    return collect(draw, n, "Too few documents differ in their labels to draw triplets from.")


def _overlap(table: csr_array, first: Longs, second: Longs) -> np.ndarray:
    ours, theirs = table[first], table[second]
    shared = ours.multiply(theirs).sum(axis=1)
    return shared / (np.diff(ours.indptr) + np.diff(theirs.indptr) - shared)


def _label_table(labels: Any) -> csr_array:
    """Documents × labels, with 1 where a document has a label."""
    if issparse(labels):
        return csr_array(labels != 0, dtype=np.int64)
    if getattr(labels, "ndim", 1) == 2:
        labels = np.asarray(labels)  # a data frame would list its columns' names
    documents = one_per_document("labels", labels)
    if width := indicator_width(documents):
        rows: list[Any] = [
            row if isinstance(row, Sized) and len(row) else [0] * width for row in documents
        ]
        cells = [[not is_missing(cell) and cell == 1 for cell in row] for row in rows]
        return csr_array(np.array(cells, np.int64))

    numbers: dict[Hashable, int] = {}
    offsets, columns = [0], list[int]()
    for row, given in enumerate(documents):
        own = _ordered(given) if isinstance(given, _SEVERAL) else [given]
        try:
            found = {numbers.setdefault(x, len(numbers)) for x in own if not is_missing(x)}
        except TypeError:
            raise TypeError(
                f"Row {row} has {given!r}, which is not a label or a list of labels."
            ) from None
        columns += sorted(found)
        offsets.append(len(columns))
    ones = np.ones(len(columns), np.int64)
    return csr_array((ones, columns, offsets), (len(documents), max(len(numbers), 1)))


def _ordered(labels: Any) -> list[Any]:
    # A set's order changes between processes, and with it the triplets of one seed would.
    return sorted(labels, key=repr) if isinstance(labels, set | frozenset) else list(labels)
