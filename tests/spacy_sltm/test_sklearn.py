import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from spacy_sltm.sklearn import SltmClassifier, SltmRegressor
from tests.tickets import tickets

ROWS = tickets()
TEXTS = [row["text"] for row in ROWS]


@parametrize_with_checks([SltmClassifier(4), SltmRegressor(4)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "targets"),
    [
        (SltmClassifier, [row["team"] for row in ROWS]),
        (SltmClassifier, [[row["mood"] == "calm", row["team"] == "login"] for row in ROWS]),
        (SltmRegressor, [100.0 * (row["mood"] == "calm") for row in ROWS]),
    ],
)
def test_a_grid_search_over_a_pipeline_of_sparse_counts(estimator, targets):
    pipeline = make_pipeline(CountVectorizer(), estimator(random_state=0))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__n_components": [4, 6]}, cv=2)
    assert search.fit(TEXTS, np.array(targets)).best_score_ > 0.9
    topics = search.transform(TEXTS)
    assert topics.shape == (120, len(search.best_estimator_.get_feature_names_out()))
    assert np.allclose(topics.sum(axis=1), 1)


def test_class_weights_go_by_the_labels_as_given():
    counts, labels = np.ones((40, 3)), ["no", "yes"] * 20
    for label in ("no", "yes"):
        fitted = SltmClassifier(2, label_weight={label: 20}, random_state=0).fit(counts, labels)
        assert set(fitted.predict(counts)) == {label}
    with pytest.raises(ValueError, match="'yse'"):
        SltmClassifier(label_weight={"yse": 2}).fit(counts, labels)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([0, 2, -1], [0, 2]),
        (np.array(["a", "b", -1], object), ["a", "b"]),
        ([1, -1, -1], [-1, 1]),
        ([-2, 0, -1], [-2, -1, 0]),
    ],
)
def test_minus_one_marks_an_unlabelled_row_unless_it_is_plainly_a_class(y, classes):
    counts = np.tile(np.eye(3), (5, 1))
    fitted = SltmClassifier(random_state=0).fit(counts, np.tile(y, 5))
    assert fitted.classes_.tolist() == classes
    assert fitted.predict(counts[:2]).tolist() == list(y[:2])
