"""Triplets from links, such as citations or replies."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from guided_topics.core.checks import whole_number
from guided_topics.core.randomness import RandomSource, generator
from guided_topics.kernels.arrays import Longs, sorted_distinct

from .drawing import MAX_ROW, NoTripletsError, check_count, row_numbers


def triplets_from_links(
    links: Any, n: int, *, num_documents: int | None = None, random_state: RandomSource = None
) -> Longs:
    """Draw triplets of a document, one that is linked with it, and one that is not.

    Parameters
    ----------
    links : pairs of row numbers, a dict from a row to its linked rows, or a SciPy matrix
        A link counts in both directions. Links from a document to itself are ignored.
    num_documents : int, optional
        The size of the corpus. By default, it ends at the last linked row.
    n, random_state
        As in `triplets_from_labels`.
    """
    n, pairs = check_count(n), _as_pairs(links)
    least = max(links.shape) if issparse(links) else int(pairs.max(initial=0)) + 1
    total = (
        least
        if num_documents is None
        else whole_number("num_documents", num_documents, least, MAX_ROW)
    )

    # What may not be farther: each document's links, and itself. Sorted by anchor, then the other.
    selves = np.column_stack([pairs.ravel(), pairs.ravel()])
    barred = sorted_distinct(np.vstack([pairs, pairs[:, ::-1], selves]) @ [total, 1])
    anchors, others = np.divmod(barred, total)
    sizes = np.unique(anchors, return_counts=True)[1]
    firsts, unlinked = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(total - sizes, sizes)
    usable = np.flatnonzero((anchors != others) & (unlinked > 0))
    if not len(usable):
        raise NoTripletsError(
            "Triplets need a document that is linked to one other, and not to all."
        )

    random = generator(random_state)
    link = random.choice(usable, n)
    # The unlinked document of a given rank lies past every barred one that has no more below it.
    rank = random.integers(unlinked[link])
    unlinked_below = barred - (np.arange(len(barred)) - firsts)
    passed = np.searchsorted(unlinked_below, anchors[link] * total + rank, "right") - firsts[link]
    return np.column_stack([anchors[link], others[link], rank + passed])


def _as_pairs(links: Any) -> Longs:
    if issparse(links):
        return np.column_stack(links.nonzero()).astype(np.int64)
    if isinstance(links, Mapping):
        links = [(source, target) for source, targets in links.items() for target in targets]
    pairs = row_numbers("links", links if hasattr(links, "shape") else list(links))
    if pairs.size and pairs.shape[1:] != (2,):
        raise ValueError(
            f"links must be pairs of row numbers, not of shape {pairs.shape}. "
            "Pass an adjacency matrix as scipy.sparse.csr_array(matrix)."
        )
    return pairs.reshape(-1, 2)
