"""SltmModel as a scikit-learn classifier and regressor."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted, column_or_1d

from guided_topics.core.checks import whole_number
from guided_topics.core.estimators import checked_counts, without_marks, workers_for

from .core.model import SltmModel
from .core.settings import ClassWeight

__all__ = ["SltmClassifier", "SltmRegressor"]


class _Sltm(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "auto",
        word_loss_weight: float = 0.5,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.word_loss_weight = word_loss_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def transform(self, X: Any) -> np.ndarray:
        """Topic shares of shape (documents, n_components), from the words alone.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        """
        counts = self._counts(X)
        return self.model_.transform(counts).astype(np.float64)

    def _fit(self, counts: csr_array, targets: list[Any], **options: Any) -> Self:
        topics = self.n_components
        self.model_ = SltmModel(
            counts,
            targets,
            num_topics=None if topics is None else max(whole_number("n_components", topics, 1), 2),
            method=self.method,
            word_loss_weight=self.word_loss_weight,
            random_state=check_random_state(self.random_state).randint(2**31 - 1),
            workers=workers_for(self.n_jobs),
            **options,
        )
        self.components_ = self.model_.get_topics()
        self._n_features_out = self.model_.num_topics
        return self

    def _checked(self, X: Any, y: Any, dtype: Any) -> tuple[csr_array, np.ndarray]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        counts = checked_counts(self, X, reset=True, least_rows=2)
        y = check_array(
            y.toarray() if issparse(y) else y, ensure_2d=False, dtype=dtype, input_name="y"
        )
        check_consistent_length(counts, y)
        return counts, y

    def _counts(self, X: Any) -> csr_array:
        check_is_fitted(self, "model_")
        return checked_counts(self, X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


class SltmClassifier(ClassifierMixin, _Sltm):
    """Predict labels from word counts, through topics that belong to the labels.

    Parameters
    ----------
    n_components : int, optional
        The number of topics; by default, to suit the labels. At least two are fitted.
    method, word_loss_weight
        As in `SltmModel`.
    label_weight : "balanced" or dict, optional
        `SltmModel`'s ``class_weight``. With several labels for each row, the keys are columns.
    n_jobs : int, optional
        Threads to use: one by default, and one for each core if -1. The result is the same.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : SltmModel
        Its labels are positions in `classes_`.
    classes_ : numpy.ndarray
    components_ : numpy.ndarray
        p(word | topic), of shape (n_components, n_features_in_).
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "auto",
        word_loss_weight: float = 0.5,
        label_weight: ClassWeight = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            n_components,
            method=method,
            word_loss_weight=word_loss_weight,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        # Under the name class_weight, scikit-learn's checks would fit it to negative counts.
        self.label_weight = label_weight

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the topics and the classifier.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        y : array of shape (documents,) or (documents, labels)
            A label for each row, or a 0/1 column for each label. The label -1 marks an unlabelled
            row, unless it stands against 1 alone or beside other negative ones.
        """
        counts, y = self._checked(X, y, None)
        targets: list[Any]
        if is_multilabel(y):
            self.classes_, self._indicator_dtype = np.arange(y.shape[1]), y.dtype
            task, targets = "multilabel", [dict(enumerate(row)) for row in y.tolist()]
        else:
            y = column_or_1d(y, warn=True)
            is_labelled = np.array([label is not None for label in without_marks(y)])
            check_classification_targets(y[is_labelled])
            self.classes_, positions = np.unique(y[is_labelled], return_inverse=True)
            marked = np.full(len(y), None)
            marked[is_labelled] = positions.tolist()
            task, targets, self._indicator_dtype = "classification", marked.tolist(), None
        return self._fit(counts, targets, task=task, class_weight=self._weights_by_index())

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row; or a 0/1 column for each label, if `y` had those.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        """
        probabilities = self.predict_proba(X)
        if self._indicator_dtype is None:
            return self.classes_[probabilities.argmax(axis=1)]
        return (probabilities >= 0.5).astype(self._indicator_dtype)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities of shape (documents, classes).

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        """
        counts = self._counts(X)
        return self.model_.predict_proba(counts)

    def _weights_by_index(self) -> ClassWeight:
        if not isinstance(self.label_weight, dict):
            return self.label_weight
        # A class that this fold lacks may have a weight, but a misspelled one may not.
        weights, classes = self.label_weight, self.classes_.tolist()
        if set(weights) - set(classes) and set(classes) - set(weights):
            raise ValueError(f"label_weight names {list(weights)}, but the classes are {classes}.")
        return {place: weights.get(label, 1) for place, label in enumerate(classes)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # As for MultinomialNB, the checks' two Gaussian columns are nothing like word counts.
        tags.classifier_tags.multi_label = tags.classifier_tags.poor_score = True
        return tags


class SltmRegressor(RegressorMixin, _Sltm):
    """Predict a number from word counts, through topics that each lie at some value.

    Parameters
    ----------
    n_components : int, optional
        The number of topics. At least two are fitted.
    method, word_loss_weight
        As in `SltmModel`.
    n_jobs : int, optional
        Threads to use: one by default, and one for each core if -1. The result is the same.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : SltmModel
    components_ : numpy.ndarray
        p(word | topic), of shape (n_components, n_features_in_).
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the topics and the regression.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        y : array of shape (documents,)
            A number for each row.
        """
        counts, y = self._checked(X, y, np.float64)
        return self._fit(counts, column_or_1d(y, warn=True).tolist(), task="regression")

    def predict(self, X: Any) -> np.ndarray:
        """A number for each row, in the units of `y`.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        """
        counts = self._counts(X)
        return self.model_.predict(counts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on the checks' data, which are not word counts
        return tags
