"""Triplets that cross shards. A shard gets every triplet that touches it, and borrows the rows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from guided_topics.kernels.arrays import Floats, Ids, Longs, empty_table


class Loans(NamedTuple):
    lent: Longs
    """The shard's rows that other shards need."""
    borrowed: tuple[Longs, ...]
    """For each shard, which of its lent rows this one needs."""

    def with_borrowed(self, own: Floats, lent_tables: list[Floats]) -> Floats:
        """A new table of the shard's own rows, followed by the borrowed ones."""
        ends = np.cumsum([len(own), *map(len, self.borrowed)])
        table = empty_table(ends[-1], own.shape[1])
        table[: len(own)] = own
        for lent, rows, span in zip(lent_tables, self.borrowed, pairwise(ends), strict=True):
            lent.take(rows, axis=0, out=table[slice(*span)], mode="clip")  # "raise" would copy
        return table


class ShardTriplets(NamedTuple):
    triplets: Ids
    """Rows of `Loans.with_borrowed`'s table. Those anchored in the shard come first."""
    loans: Loans


def share_out(triplets: Ids, first_rows: Longs) -> Iterator[ShardTriplets]:
    """Each shard's triplets, given the first row of each shard and then the end."""
    if len(first_rows) == 2 or not len(triplets):
        for _ in first_rows[1:]:
            yield ShardTriplets(triplets, Loans(np.empty(0, np.int64), ()))
        return
    homes = (np.searchsorted(first_rows, triplets, side="right") - 1).astype(np.int32)
    lent = np.unique(triplets[(homes != homes[:, :1]).any(axis=1)]).astype(np.int64)
    lent_starts = np.searchsorted(lent, first_rows)
    by_home = np.argsort(homes, axis=None, kind="stable")
    ends = np.searchsorted(homes.ravel()[by_home], np.arange(len(first_rows)))

    for shard, (first, end) in enumerate(pairwise(first_rows)):
        touching = np.unique(by_home[ends[shard] : ends[shard + 1]] // 3)
        touching = touching[np.argsort(homes[touching, 0] != shard, kind="stable")]
        rows, is_away = triplets[touching], homes[touching] != shard
        away, places = np.unique(rows[is_away], return_inverse=True)
        rows -= first
        rows[is_away] = end - first + places
        pieces = np.split(np.searchsorted(lent, away), np.searchsorted(away, first_rows[1:-1]))
        borrowed = tuple(piece - start for piece, start in zip(pieces, lent_starts, strict=False))
        own = lent[lent_starts[shard] : lent_starts[shard + 1]] - first
        yield ShardTriplets(rows, Loans(own, borrowed))
