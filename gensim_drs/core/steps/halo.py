"""Triplets that cross shards. A shard gets every triplet that touches it, and halo rows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from guided_topics.kernels.arrays import Floats, Ids, Longs, empty_table, sorted_distinct


class Halo(NamedTuple):
    sent: Longs
    """The shard's rows that other shards need."""
    received: tuple[Longs, ...]
    """For each shard, which of its sent rows this one needs."""

    def extend(self, own: Floats, sent_tables: list[Floats]) -> Floats:
        """A new table of the shard's own rows, followed by its halo rows."""
        ends = np.cumsum([len(own), *map(len, self.received)])
        table = empty_table(ends[-1], own.shape[1])
        table[: len(own)] = own
        for sent, rows, span in zip(sent_tables, self.received, pairwise(ends), strict=True):
            sent.take(rows, axis=0, out=table[slice(*span)], mode="clip")  # "raise" would copy
        return table


class ShardTriplets(NamedTuple):
    triplets: Ids
    """Rows of `Halo.extend`'s table. Those anchored in the shard come first."""
    halo: Halo


def share_out(triplets: Ids, first_rows: Longs) -> Iterator[ShardTriplets]:
    """Each shard's triplets, given the first row of each shard and then the end."""
    if len(first_rows) == 2 or not len(triplets):
        for _ in first_rows[1:]:
            yield ShardTriplets(triplets, Halo(np.empty(0, np.int64), ()))
        return
    owners = (np.searchsorted(first_rows, triplets, side="right") - 1).astype(np.int32)
    sent = np.flatnonzero(np.bincount(triplets[(owners != owners[:, :1]).any(axis=1)].ravel()))
    sent_starts = np.searchsorted(sent, first_rows)
    by_owner = np.argsort(owners, axis=None, kind="stable")
    ends = np.searchsorted(owners.ravel()[by_owner], np.arange(len(first_rows)))

    for shard, (first, end) in enumerate(pairwise(first_rows)):
        touching = sorted_distinct(by_owner[ends[shard] : ends[shard + 1]] // 3)
        touching = touching[np.argsort(owners[touching, 0] != shard, kind="stable")]
        rows, is_away = triplets[touching], owners[touching] != shard
        away, places = np.unique(rows[is_away], return_inverse=True)
        rows -= first
        rows[is_away] = end - first + places
        pieces = np.split(np.searchsorted(sent, away), np.searchsorted(away, first_rows[1:-1]))
        received = tuple(piece - start for piece, start in zip(pieces, sent_starts, strict=False))
        own = sent[sent_starts[shard] : sent_starts[shard + 1]] - first
        yield ShardTriplets(rows, Halo(own, received))
