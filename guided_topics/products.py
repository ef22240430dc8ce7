"""Products of a sparse matrix with dense ones, on threads, with the same bits for any number."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from . import kernels
from .arrays import Floats, Ids, Longs, padded_table, zero_table
from .threads import Runner

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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

    def __matmul__(self, dense: np.ndarray) -> Floats:
        if dense.ndim != 2 or len(dense) != self.shape[1]:
            raise ValueError(f"Cannot multiply shape {self.shape} by shape {dense.shape}.")
        table = padded_table(dense)
        product = zero_table(self.shape[0], table.shape[1])
        if product.size and self.is_transposed:
            multiply = partial(kernels.active.multiply_transposed, *self.entries, table, product)
            cuts = self._even_cuts()
            self.runner.each(lambda part: multiply(*cuts[part : part + 2]), len(cuts) - 1)
        elif product.size:
            multiply = partial(kernels.active.multiply_sparse, *self.entries, table, product)
            self.runner.ranges(multiply, len(product), 1024)
        return product[:, : dense.shape[1]]

    def _even_cuts(self) -> list[int]:
        """Of the transpose's rows, one part a thread, since each part reads all the entries."""
        columns = self.entries[1]
        sample = np.sort(columns[:: len(columns) // 4096 + 1])
        parts = min(self.runner.workers, len(sample))
        inner = [int(sample[len(sample) * part // parts]) for part in range(1, parts)]
        return [0, *inner, self.shape[0]]
