"""What the scikit-learn estimators of both plugins share."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import check_non_negative, validate_data

from .checks import whole_number
from .threads import usable_cores


def checked_counts(estimator: Any, X: Any, *, reset: bool, least_rows: int = 1) -> csr_array:
    """Check `X` as scikit-learn does, with the errors that its users know."""
    counts = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", ensure_min_samples=least_rows
    )
    check_non_negative(counts, type(estimator).__name__)
    return csr_array(counts, dtype="float32")


def workers_for(n_jobs: int | None) -> int:
    """scikit-learn's convention: None is one, -1 is every core, -2 all but one."""
    jobs = 1 if n_jobs is None else whole_number("n_jobs", n_jobs, -(2**16))
    return max(usable_cores() + 1 + jobs if jobs < 0 else jobs, 1)


def without_marks(y: Any) -> Any:
    """With None for scikit-learn's -1, unless that is one side of ±1 or a step of a scale."""
    if issparse(y):
        return y
    others = {label for label in y if isinstance(label, Real) and label == label} - {-1}
    if others == {1} or any(label < 0 for label in others):
        return y
    return list(map(_unmarked, y))


def _unmarked(label: Any) -> Any:
    if isinstance(label, list | tuple | np.ndarray):
        return list(map(_unmarked, label))
    return None if isinstance(label, Real) and label == -1 else label
