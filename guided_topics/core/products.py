"""Products of a sparse matrix with dense ones, on threads, with the same bits for any number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from guided_topics import kernels
from guided_topics.kernels.arrays import (
    LANES,
    Floats,
    Ids,
    Longs,
    empty_table,
    padded,
    padded_table,
    zero_table,
)

from .threads import Runner

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_STRIP_VECTORS = 4


@dataclass(frozen=True)
class SparseProducts:
    """Stands for a matrix in ``matrix @ dense`` and ``matrix.T @ dense``, in single precision."""

    entries: tuple[Longs, Ids, Floats]
    shape: tuple[int, int]
    runner: Runner
    is_transposed: bool = False

    @classmethod
    def of(cls, matrix: csr_array, runner: Runner) -> Self:
        offsets = np.ascontiguousarray(matrix.indptr, np.int64)
        columns = np.ascontiguousarray(matrix.indices, np.int32)
        values = np.ascontiguousarray(matrix.data, np.float32)
        return cls((offsets, columns, values), matrix.shape, runner)

    @property
    def T(self) -> Self:
        return replace(self, shape=self.shape[::-1], is_transposed=not self.is_transposed)

    @cached_property
    def squared(self) -> Self:
        offsets, columns, values = self.entries
        return replace(self, entries=(offsets, columns, np.square(values)))

    def __matmul__(self, dense: np.ndarray) -> Floats:
        return self.by_strips(lambda strip, _: self.times(strip), dense)

    def summed_powers(self, dense: Floats, steps: int) -> Floats:
        """``A @ dense + A @ A @ dense + …``, with `steps` terms."""

        def add_up(strip: Floats, _: slice) -> Floats:
            sums = zero_table(*strip.shape)
            for _step in range(steps):
                sums += (strip := self.times(strip))
            return sums

        return self.by_strips(add_up, dense)

    def by_strips(self, function: Callable[[Floats, slice], Floats], dense: np.ndarray) -> Floats:
        """Share out a function of `dense` that makes each column from that column alone.

        It gets a padded strip of columns, and their place. A strip stays in the cache while the
        entries pass by, and from one product to the next.
        """
        result = np.empty((self.shape[0], dense.shape[1]), np.float32)
        vectors, workers = padded(dense.shape[1]) // LANES, self.runner.workers
        count = min(-(-vectors // (_STRIP_VECTORS * workers)) * workers, vectors)

        def fill(strip: int) -> None:
            columns = slice(*(vectors * edge // count * LANES for edge in (strip, strip + 1)))
            out = result[:, columns]
            out[:] = function(padded_table(dense[:, columns]), columns)[:, : out.shape[1]]

        self.runner.each(fill, count)
        return result

    def times(self, table: Floats) -> Floats:
        """The product with a padded table, on this thread."""
        if len(table) != self.shape[1]:
            raise ValueError(f"Cannot multiply shape {self.shape} by {len(table)} rows.")
        product = empty_table(self.shape[0], table.shape[1])
        if self.is_transposed:
            product.fill(0)
            kernels.active.multiply_transposed(*self.entries, table, product)
        else:
            kernels.active.multiply_sparse(*self.entries, table, product, 0, len(product))
        return product
