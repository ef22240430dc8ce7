"""Triplets (anchor, closer, farther): checking them, and their hinge loss."""

import reprlib
from collections.abc import Iterator
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics import kernels
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Ids, Longs, empty_table

# The kernels pack a triplet's row and one flag into 32 bits.
MAX_TRIPLETS = 2**30 - 1


def check_triplets(triplets: Any, num_documents: int) -> Ids:
    """Return an (n, 3) array of row numbers. Repeated and contradictory triplets are legal."""
    if triplets is None:
        return np.empty((0, 3), np.int32)
    table = _as_table(list(triplets) if isinstance(triplets, Iterator | set) else triplets)
    if len(table) > MAX_TRIPLETS:
        raise ValueError(f"{len(table):,} triplets are too many; the limit is {MAX_TRIPLETS:,}.")

    def refuse(bad_rows: Any, problem: str) -> None:
        if bad_rows.any():
            row = bad_rows.argmax()
            raise ValueError(f"Row {row} of the triplets is {table[row].tolist()}, but {problem}.")

    if table.dtype.kind == "f":
        refuse((table != np.floor(table)).any(axis=1), "row numbers must be whole")
    refuse(
        ((table < 0) | (table >= num_documents)).any(axis=1),
        f"the corpus has {num_documents} documents, numbered from 0",
    )
    refuse(
        (table == np.roll(table, 1, axis=1)).any(axis=1),
        "anchor, closer and farther must be three different documents",
    )
    return np.ascontiguousarray(table, np.int32)


def _as_table(triplets: Any) -> np.ndarray:
    try:
        table = np.asarray(triplets)
    except ValueError:  # rows of different lengths
        table = np.asarray(triplets, object)
    if table.shape in ((0,), (0, 3)):
        return np.empty((0, 3), np.int32)
    if table.ndim == 2 and table.shape[1] == 3 and table.dtype.kind in "iuf":
        return table

    expected = "(anchor, closer, farther) row numbers, of shape (n, 3)"
    if table.ndim == 0:
        raise ValueError(f"triplets must be {expected}, not {reprlib.repr(triplets)}.")
    for row, triplet in enumerate(np.asarray(triplets, object)):
        parts = list(triplet) if np.iterable(triplet) else []
        if len(parts) != 3 or not all(map(_is_number, parts)):
            found = triplet.tolist() if isinstance(triplet, np.ndarray) else triplet
            raise ValueError(
                f"Row {row} of the triplets is {reprlib.repr(found)}, "
                f"but triplets must be {expected}."
            )
    return table.astype(float)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def triplet_gaps(
    triplets: Ids, topics: Floats, logits: Floats, distance: str, runner: Runner
) -> Floats:
    """dist(anchor, farther) − dist(anchor, closer), which is positive where a triplet holds."""
    gaps = np.empty(len(triplets), np.float32)
    points = logits if distance == "kl" else topics
    measure = partial(kernels.active.triplet_gaps, triplets, topics, points, gaps)
    runner.ranges(measure, len(triplets), 2**14)
    return gaps


class TripletLinks(NamedTuple):
    """A shard's triplets, and each document's links to them.

    Rows from `num_documents` on are the halo, from other shards, which answer for their gradients
    and for the triplets that they anchor.
    """

    triplets: Ids
    offsets: Longs
    ends: Ids
    pairs: Ids
    """Twice the triplet's row, plus 1 if the link joins the anchor and the farther document."""

    @classmethod
    def of(cls, triplets: Ids, num_documents: int) -> Self:
        # Each triplet has two pairs, and each pair is seen from both of its ends.
        ends = triplets[:, [0, 1, 0, 2]].ravel()
        # Transposing is a counting sort, in a tenth of the time of `argsort`.
        shape = len(ends), max(int(ends.max(initial=0)) + 1, num_documents)
        by_end = csr_array(
            (np.ones(len(ends), bool), ends, np.arange(len(ends) + 1)), shape
        ).tocsc()
        offsets = by_end.indptr[: num_documents + 1].astype(np.int64)
        order = by_end.indices[: offsets[-1]]
        return cls(triplets, offsets, ends[order ^ 1], (order >> 1).astype(np.int32))

    @property
    def num_documents(self) -> int:
        return len(self.offsets) - 1


class Hinge(NamedTuple):
    """The loss, weight × Σ max(0, margin − gap)."""

    distance: str
    margin: float
    weight: float
    hopeless_gap: float = -np.inf
    """The loss grows no further below this gap, so that wrong answers stop pulling."""

    def measure(
        self, links: TripletLinks, topics: Floats, logits: Floats, runner: Runner
    ) -> tuple[float, int]:
        """The loss, and how many triplets are in the right order."""
        anchored = links.triplets[: np.count_nonzero(links.triplets[:, 0] < links.num_documents)]
        gaps = triplet_gaps(anchored, topics, logits, self.distance, runner)
        shortfall = np.clip(self.margin - gaps, 0, self.margin - self.hopeless_gap).sum(
            dtype=np.float64
        )
        return self.weight * float(shortfall), int(np.count_nonzero(gaps > 0))

    def gradients(
        self, links: TripletLinks, topics: Floats, logits: Floats, runner: Runner
    ) -> tuple[Floats, Floats]:
        """Minus the loss's gradient in λ, and the weight of each document's unmet links."""
        gaps = triplet_gaps(links.triplets, topics, logits, self.distance, runner)
        strengths = ((gaps < self.margin) & (gaps > self.hopeless_gap)) * np.float32(self.weight)
        gradients = empty_table(links.num_documents, topics.shape[1])
        dampings = np.empty(links.num_documents, np.float32)
        gather = partial(
            kernels.active.triplet_pushes,
            links.offsets, links.ends, links.pairs, strengths,
            topics, logits, self.distance == "euclidean", gradients, dampings,
        )  # fmt: skip
        runner.ranges(gather, links.num_documents, 2048)
        return gradients, dampings
