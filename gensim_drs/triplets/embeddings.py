"""Triplets from any matrix that places documents as points."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from guided_topics.core.randomness import RandomSource, generator
from guided_topics.core.threads import single_threaded_libraries
from guided_topics.kernels.arrays import Longs

from .drawing import NoTripletsError, check_count, collect

_CANDIDATES = 24
# So many anchors share their candidates, since fetching those takes most of the time.
_ANCHORS = 8


def triplets_from_embeddings(
    embeddings: Any, n: int, *, random_state: RandomSource = None
) -> Longs:
    """Draw triplets in which the closer document has the higher cosine with the anchor.

    Of two random documents, usually neither is related to the anchor. So the closer one is the
    best of 24 random documents, and the farther one comes from the worse half of them.

    Parameters
    ----------
    embeddings : dense or sparse matrix
        A row for each document, such as sentence embeddings or tf-idf. A row of zeros, or with
        a NaN, is in no triplet.
    n, random_state
        As in `triplets_from_labels`.
    """
    n = check_count(n)
    table = csr_array(embeddings, dtype=float) if issparse(embeddings) else np.asarray(embeddings)
    if table.ndim != 2 or table.dtype.kind not in "biuf":
        raise ValueError(
            f"embeddings must be a matrix of numbers, not shape {table.shape} of {table.dtype}."
        )
    sizes = abs(table).sum(axis=1, dtype=float)
    rows = np.flatnonzero((sizes > 0) & (sizes < np.inf))
    if len(rows) < 3:
        raise NoTripletsError(f"Triplets need three documents with embeddings, not {len(rows)}.")
    from sklearn.preprocessing import normalize  # here, since a plain fit needs no scikit-learn

    points, random = normalize(table[rows]), generator(random_state)

    def draw(size: int) -> Longs:
        blocks = -(-size // _ANCHORS)
        anchors = random.integers(len(rows), size=(blocks, _ANCHORS))
        candidates = random.integers(len(rows), size=(blocks, _CANDIDATES))
        anchor, others = anchors.ravel(), candidates.repeat(_ANCHORS, axis=0).T
        cosines, size = _products(points, anchors, candidates).T, len(anchor)
        cosines[others == anchor] = np.nan  # which ranks last, and fails the comparison below
        ranked, each = np.argsort(-cosines, axis=0, kind="stable"), np.arange(size)
        closer, farther = (
            ranked[0],
            ranked[random.integers(_CANDIDATES // 2, _CANDIDATES, size), each],
        )
        triplets = np.column_stack([anchor, others[closer, each], others[farther, each]])
        return rows[triplets[cosines[closer, each] > cosines[farther, each] + 1e-6]]

    return collect(draw, n, "These embeddings are too much alike to draw triplets from.")


def _products(points: Any, anchors: Longs, candidates: Longs) -> np.ndarray:
    """A row for each anchor, of its products with the candidates of its block."""
    if issparse(points):
        own, columns = points[anchors.ravel()], candidates.repeat(_ANCHORS, axis=0).T
        return np.column_stack([own.multiply(points[column]).sum(axis=1) for column in columns])
    with single_threaded_libraries():
        return (points[anchors] @ points[candidates].swapaxes(1, 2)).reshape(-1, _CANDIDATES)
