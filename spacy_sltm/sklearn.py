"""SltmModel as a scikit-learn classifier and regressor."""

from collections.abc import Mapping, Sequence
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

from guided_topics.codes.names import Codes, CodesLike
from guided_topics.core.checks import is_missing, whole_number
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
    codes : list of str, dict or path, optional
        The classes' names, or their names and descriptions or keywords. `y` may then be None, or
        label only a few rows. If `y` has a 0/1 column for each label, codes are in their order.
    vocabulary : list of str or dict, optional
        The words that `X`'s columns count, as `CountVectorizer` takes or gives them. `codes` need
        these, unless `X` is a data frame with the words as its column names.
    n_jobs : int, optional
        Threads to use: one by default, and one for each core if -1. The result is the same.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : SltmModel
        Its labels are indices into `classes_`.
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
        codes: CodesLike | None = None,
        vocabulary: Sequence[str] | Mapping[str, int] | None = None,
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
        self.codes = codes
        self.vocabulary = vocabulary

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the topics and the classifier.

        Parameters
        ----------
        X : array or sparse matrix of shape (documents, words)
            Word counts.
        y : array of shape (documents,) or (documents, labels)
            A label for each row, or a 0/1 column for each label. The label -1 marks an unlabelled
            row, unless it stands against 1 alone or beside other negative ones. With `codes`, so
            do None, NaN and a row of zeros.
        """
        if self.codes is not None:
            return self._fit_with_codes(X, y, Codes.of(self.codes))
        counts, y = self._checked(X, y, None)
        return self._fit(counts, **self._targets(y, []))

    def _fit_with_codes(self, X: Any, y: Any, codes: Codes) -> Self:
        counts, names = checked_counts(self, X, reset=True, least_rows=2), list(codes.entries)
        if y is None:
            y = [None] * counts.shape[0]
        y = y.toarray() if issparse(y) else np.asarray(y, None if np.ndim(y) == 2 else object)
        check_consistent_length(counts, y)
        options = self._targets(y, names)
        if self._indicator_dtype is None:
            names = self.classes_.tolist()
        elif len(names) != y.shape[1]:
            raise ValueError(f"y has {y.shape[1]} columns of labels, for {len(names)} codes.")
        by_index = {index: codes.phrases(name) for index, name in enumerate(names)}
        return self._fit(counts, codes=by_index, id2word=self._words(), **options)

    def _targets(self, y: np.ndarray, names: list[Any]) -> dict[str, Any]:
        """Set `classes_`, and return the model's arguments, in which a label is an index."""
        targets: list[Any]
        self._indicator_dtype: Any
        if is_multilabel(y):
            self.classes_, self._indicator_dtype = np.arange(y.shape[1]), y.dtype
            task, targets = "multilabel", [dict(enumerate(row)) for row in y.tolist()]
            if names:  # there is no other way to leave a row unlabelled
                targets = [cats if any(cats.values()) else None for cats in targets]
        else:
            y = column_or_1d(y, warn=True)
            is_labelled = np.array([not is_missing(label) for label in without_marks(y)])
            given = np.array([*y[is_labelled], *names]) if names else y[is_labelled]
            check_classification_targets(given)
            self.classes_, indices = np.unique(given, return_inverse=True)
            marked = np.full(len(y), None)
            marked[is_labelled] = indices[: is_labelled.sum()].tolist()
            task, targets, self._indicator_dtype = "classification", marked.tolist(), None
        return {"targets": targets, "task": task, "class_weight": self._weights_by_index()}

    def _words(self) -> list[str]:
        words: Any = self.vocabulary
        if words is None:
            words = getattr(self, "feature_names_in_", None)
        if words is None or len(words) != self.n_features_in_:
            raise ValueError(
                f"codes are words, so name the {self.n_features_in_:,} columns of X: pass "
                "vocabulary=vectorizer.vocabulary_, or a data frame."
            )
        return sorted(words, key=words.__getitem__) if isinstance(words, Mapping) else list(words)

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
        return (probabilities >= self.model_.thresholds).astype(self._indicator_dtype)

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
