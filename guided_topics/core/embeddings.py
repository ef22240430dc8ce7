"""The check on documents' vectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checks import is_missing
from .messages import InputError, counted


def check_embeddings(
    embeddings: Any, rows: int, width: int | None = None, name: str = "embeddings"
) -> NDArray[np.float32]:
    """Return a contiguous float32 matrix. `width` is that of the vectors a model was fitted on."""
    try:
        table = _as_table(embeddings)
    except ValueError:
        raise InputError(f"{name} has rows of different widths, or a row is missing.") from None
    if table.dtype.kind not in "biuf" or table.ndim != 2 or not table.shape[1]:
        raise InputError(
            f"{name} must be a dense matrix of numbers with a row for each document, "
            f"not shape {table.shape} of {table.dtype}."
        )
    if len(table) != rows:
        raise InputError(
            f"{name} has {counted(len(table), 'row')} for {counted(rows, 'document')}. "
            "Give one row for each document, in their order."
        )
    if width is not None and table.shape[1] != width:
        raise InputError(
            f"{name} has width {table.shape[1]}, but the model was fitted on vectors of width "
            f"{width}. Use the same encoder as for the fit."
        )
    with np.errstate(over="ignore"):
        vectors = np.ascontiguousarray(table, np.float32)
    finite = np.isfinite(vectors).all(axis=1)
    if not finite.all():
        row = finite.argmin()
        fault = "a number beyond float32" if np.isfinite(table[row]).all() else "NaN or infinity"
        raise InputError(f"{name} holds {fault} in row {row}, counting from 0.")
    return vectors


def _as_table(embeddings: Any) -> np.ndarray:
    """pandas gives a column of vectors, and columns that may hold NA, as arrays of objects."""
    table = np.asarray(list(embeddings) if isinstance(embeddings, Iterator) else embeddings)
    if table.dtype == object and table.ndim == 2:
        table = np.where(np.vectorize(is_missing, [bool])(table), np.nan, table)
    return np.asarray(table.tolist()) if table.dtype == object else table
