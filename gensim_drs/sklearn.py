"""DrsLdaModel as a scikit-learn transformer."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from guided_topics.core.checks import number, one_of, whole_number
from guided_topics.core.estimators import checked_counts, without_marks, workers_for
from guided_topics.core.randomness import RandomSource, random_state_of
from guided_topics.kernels.arrays import Ids

from .core.steps.hinge import check_triplets
from .lda.model import DrsLdaModel
from .triplets import triplets_from_labels, triplets_from_values
from .triplets.drawing import MAX_ROW, NoTripletsError, row_numbers

__all__ = ["DrsTransformer"]

_MOST_RARE_CLASSES = 20
_FOLD_ADVICE = (
    "Cross-validation hands each fold the triplets of the whole set, with its row numbers. "
    "Pass row_numbers=np.arange(len(X)) beside them."
)


class DrsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn word counts into topic shares that follow `y`, if there is one.

    Parameters
    ----------
    n_components : int
        The number of topics.
    target : "auto", "labels" or "values"
        How to draw triplets from `y`. "auto" takes numbers for values if they are fractional or
        mostly differ, and all else for labels. None and NaN in `y` mean unlabelled, and so
        does a label of -1, unless it stands against 1 alone or beside other negative ones.
    triplets_per_sample : float
        How many triplets to draw for each row. With 0, `y` is ignored.
    distance, margin, constraint_weight, background, alpha, eta, random_state
        As in `DrsLdaModel`.
    max_iter : int
        The most rounds of Gibbs-EM.
    n_jobs : int, optional
        Threads to use: one by default, and one for each core if -1. The result is the same.

    Attributes
    ----------
    model_ : DrsLdaModel
    components_ : numpy.ndarray
        p(word | topic), of shape (n_components, n_features_in_).
    n_iter_ : int
        How many rounds ran.
    """

    def __init__(
        self,
        n_components: int = 20,
        *,
        target: str = "auto",
        triplets_per_sample: float = 10,
        distance: str = "kl",
        margin: float | str = "auto",
        constraint_weight: float | str = "auto",
        background: float | str = "auto",
        alpha: Any = "symmetric",
        eta: Any = None,
        max_iter: int = 50,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
    ) -> None:
        self.n_components = n_components
        self.target = target
        self.triplets_per_sample = triplets_per_sample
        self.distance = distance
        self.margin = margin
        self.constraint_weight = constraint_weight
        self.background = background
        self.alpha = alpha
        self.eta = eta
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        triplets: ArrayLike | None = None,
        row_numbers: ArrayLike | None = None,
    ) -> Self:
        """Fit the topics.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        y : labels or values, one for each row, optional
            Triplets are drawn from them; see `target`.
        triplets : array of shape (n, 3), optional
            Row numbers (anchor, closer, farther), which take `y`'s place.
        row_numbers : array of shape (documents,), optional
            The number by which `triplets` knows each row. Under cross-validation, pass
            ``np.arange(len(X))``: each fold then gets the triplets that lie wholly within it.
        """
        counts = checked_counts(self, X, reset=True)
        random_state = random_state_of(self.random_state)
        if triplets is not None:
            triplets = _own_triplets(triplets, row_numbers, counts.shape[0])
        elif y is not None:
            triplets = self._triplets_from(y, counts.shape[0], random_state)
        self.model_ = DrsLdaModel(
            counts,
            whole_number("n_components", self.n_components, 1),
            alpha=self.alpha,
            eta=self.eta,
            iterations=whole_number("max_iter", self.max_iter, 1),
            random_state=random_state,
            dtype=np.float64,
            triplets=triplets,
            distance=self.distance,
            margin=self.margin,
            constraint_weight=self.constraint_weight,
            background=self.background,
            workers=workers_for(self.n_jobs),
            progress=False,
        )
        self.components_ = self.model_.get_topics()
        self.n_iter_ = len(self.model_.history)
        self._n_features_out = self.model_.num_topics
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Topic shares of shape (documents, n_components), from the words alone.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        """
        check_is_fitted(self)
        return self.model_.transform(checked_counts(self, X, reset=False))

    def score(self, X: Any, y: Any = None) -> float:
        """The held-out log likelihood per word, for a search over settings without labels.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        y
            Ignored.
        """
        check_is_fitted(self)
        return -float(np.log(self.model_.perplexity(checked_counts(self, X, reset=False))))

    def _triplets_from(self, y: Any, rows: int, random_state: RandomSource) -> ArrayLike | None:
        target = one_of("target", self.target, ("auto", "labels", "values"))
        count = round(rows * number("triplets_per_sample", self.triplets_per_sample, 0))
        if not count:
            return None
        if not issparse(y):
            y = y if isinstance(y, list) else np.asarray(y)
            y = np.ravel(y) if getattr(y, "shape", ())[1:] == (1,) else y
        if (size := y.shape[0] if issparse(y) else len(y)) != rows:
            raise ValueError(f"X has {rows} rows, but y has {size}.")
        try:
            if target == "values" or (target == "auto" and _are_values(y)):
                return triplets_from_values(y, count, random_state=random_state)
            return triplets_from_labels(without_marks(y), count, random_state=random_state)
        except NoTripletsError as error:
            warnings.warn(f"The topics do not follow y. {error}", stacklevel=3)
            return None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def _own_triplets(triplets: ArrayLike, given_numbers: ArrayLike | None, rows: int) -> Ids:
    """The triplets among these rows, by their places in `X`."""
    table = check_triplets(triplets, MAX_ROW)
    if given_numbers is None:
        if table.max(initial=0) >= rows:
            raise ValueError(
                f"The triplets name row {table.max()}, but X has {rows} rows. {_FOLD_ADVICE}"
            )
        return table
    numbers = row_numbers("row_numbers", given_numbers)
    if numbers.shape != (rows,):
        raise ValueError(f"X has {rows} rows, but row_numbers has shape {numbers.shape}.")
    known, places = np.unique(numbers, return_index=True)
    inside = table[np.isin(table, known).all(axis=1)]
    if len(table) and not len(inside):
        warnings.warn("No triplet lies within these row_numbers, so none is used.", stacklevel=3)
    return places[np.searchsorted(known, inside)].astype(np.int32)


def _are_values(y: Any) -> bool:
    numbers = [] if issparse(y) else [float(v) for v in y if isinstance(v, Real) and v == v]
    mostly_differ = len(set(numbers)) > max(_MOST_RARE_CLASSES, len(numbers) / 2)
    return mostly_differ or any(v % 1 > 0 for v in numbers)
