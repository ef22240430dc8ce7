"""Products of a sparse matrix with dense ones, on threads, with the same bits for any number."""

from __future__ import annotations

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
        if dense.ndim != 2 or len(dense) != self.shape[1]:
            raise ValueError(f"Cannot multiply shape {self.shape} by shape {dense.shape}.")
        product = np.empty((self.shape[0], dense.shape[1]), np.float32)
        strips, workers = self._strips(dense.shape[1]), self.runner.workers
        # Rows of the transpose's product gather from all the entries, so they are not shared out.
        parts = 1 if self.is_transposed else -(-workers // max(len(strips), 1))

        def multiply(task: int) -> None:
            columns, part = strips[task // parts], task % parts
            rows = slice(len(product) * part // parts, len(product) * (part + 1) // parts)
            self._multiply(dense[:, columns], rows, product[rows, columns])

        self.runner.each(multiply, len(strips) * parts)
        return product

    def summed_powers(self, dense: Floats, steps: int) -> Floats:
        """``A @ dense + A @ A @ dense + …``, with `steps` terms."""
        total, strips = np.empty_like(dense), self._strips(dense.shape[1])

        def add_up(task: int) -> None:
            table, out = padded_table(dense[:, strips[task]]), total[:, strips[task]]
            product, sums = empty_table(*table.shape), zero_table(*table.shape)
            for _ in range(steps):
                product.fill(0)
                kernels.active.multiply_sparse(*self.entries, table, product, 0, len(table))
                sums += product
                table, product = product, table
            out[:] = sums[:, : out.shape[1]]

        self.runner.each(add_up, len(strips))
        return total

    def _strips(self, width: int) -> list[slice]:
        """A narrow strip of columns stays in the cache while the entries pass by."""
        vectors, workers = padded(width) // LANES, self.runner.workers
        count = min(-(-vectors // (_STRIP_VECTORS * workers)) * workers, vectors)
        edges = np.linspace(0, vectors, count + 1).astype(int) * LANES
        return list(map(slice, edges, edges[1:]))

    def _multiply(self, dense: np.ndarray, rows: slice, out: Floats) -> None:
        (offsets, columns, values), table = self.entries, padded_table(dense)
        product = zero_table(len(out), table.shape[1])
        if self.is_transposed:
            kernels.active.multiply_transposed(offsets, columns, values, table, product)
        else:
            kernels.active.multiply_sparse(
                offsets[rows.start :], columns, values, table, product, 0, len(out)
            )
        out[:] = product[:, : out.shape[1]]
