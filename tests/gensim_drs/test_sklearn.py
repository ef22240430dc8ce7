import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from gensim_drs import triplets_from_labels
from gensim_drs.sklearn import DrsTransformer
from guided_topics.core.corpus import pack_corpus
from tests.tickets import tickets


@parametrize_with_checks([DrsTransformer(3, max_iter=8)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_grid_search_finds_that_labels_help():
    rows = tickets()
    pipeline = make_pipeline(
        CountVectorizer(stop_words="english"),
        DrsTransformer(2, random_state=0),
        LogisticRegression(),
    )
    search = GridSearchCV(pipeline, {"drstransformer__triplets_per_sample": [0, 10]}, cv=3)
    search.fit([row["text"] for row in rows], [row["mood"] for row in rows])
    without, guided = search.cv_results_["mean_test_score"]
    assert without < 0.8 < 0.95 < guided
    names = search.best_estimator_[:-1].get_feature_names_out()
    assert names.tolist() == ["drstransformer0", "drstransformer1"]


def test_a_grid_search_without_labels_prefers_enough_topics(planted):
    search = GridSearchCV(DrsTransformer(random_state=0), {"n_components": [1, 2, 4]}, cv=2)
    assert search.fit(pack_corpus(planted.corpus).matrix()).best_params_ == {"n_components": 4}


@pytest.mark.parametrize("kind", ["some labels", "values", "whole values", "columns", "triplets"])
def test_every_kind_of_guidance_steers_the_topics(two_views, kind):
    style, noise = two_views.style, np.random.default_rng(0).random(300)
    same, other = (np.flatnonzero(style == value) for value in (0, 1))
    guidance = {
        "some labels": {"y": [None if row % 3 == 0 else label for row, label in enumerate(style)]},
        "values": {"y": 10 * style + noise},
        "whole values": {"y": 10_000 * style + np.arange(300)},
        "columns": {"y": np.eye(2)[style]},
        "triplets": {
            "triplets": [
                (a, b, c)
                for x, y in [(same, other), (other, same)]
                for a, b, c in zip(x, np.roll(x, 1), np.resize(y, len(x)), strict=True)
            ]
        },
    }[kind]
    target = "values" if kind == "whole values" else "auto"
    fitted = DrsTransformer(2, target=target, random_state=0)
    fitted.fit(pack_corpus(two_views.corpus).matrix(), **guidance)
    assert two_views.agreement(fitted.model_, style) > 0.9


def test_labels_that_give_no_triplet_are_not_ignored_silently():
    with pytest.warns(UserWarning, match="The topics do not follow y"):
        DrsTransformer(2).fit(np.eye(4), [0, 1, 2, 3])
    with pytest.raises(ValueError, match="X has 4 rows, but y has 3"):
        DrsTransformer(2).fit(np.eye(4), [0, 0, 1])


def drawn_for(y, **settings):
    return DrsTransformer(**settings)._triplets_from(y, len(y), 0)


@pytest.mark.parametrize(
    "y",
    [
        np.array([0, 0, 1, 1, -1, -1]),
        np.array([0, 0, 1, 1, -1, np.nan]),
        np.array(["a", "a", "b", "b", -1, -1], object),
        pd.Series([0, 0, 1, 1, -1, pd.NA], dtype="Int64"),
        pd.Series(["a", "a", "b", "b", pd.NA, pd.NA], dtype="string"),
        np.array([[1, 0], [1, 0], [0, 1], [0, 1], [-1, -1], [-1, -1]]),
        pd.DataFrame([[1, 0], [1, None], [0, 1], [0, 1], [None, None], [0, 0]]).convert_dtypes(),
        [[1, 0], [1, 0], [0, 1], [0, 1], None, []],
    ],
)
def test_unlabelled_rows_are_in_no_triplet(y):
    np.testing.assert_array_equal(drawn_for(y), drawn_for([0, 0, 1, 1, None, None]))


@pytest.mark.parametrize(
    ("y", "target"),
    [([-1, -1, 1, 1], "auto"), ([-2, -1, -1, 0], "auto"), ([-1, -1, 0, 1], "values")],
)
def test_minus_one_stays_where_it_is_a_class_or_a_value(y, target):
    assert set(drawn_for(y, target=target).ravel()) == {0, 1, 2, 3}


def test_whole_numbers_that_mostly_differ_are_values():
    prices = np.append(np.arange(40) ** 2, [4, 9])
    np.testing.assert_array_equal(drawn_for(prices), drawn_for(prices, target="values"))


def test_each_fold_gets_its_own_triplets(two_views):
    counts, style = pack_corpus(two_views.corpus).matrix(), two_views.style
    triplets = triplets_from_labels(style, 6000, random_state=0)
    pipeline = make_pipeline(DrsTransformer(2, random_state=0), LogisticRegression())

    def scores(**given):
        params = {f"drstransformer__{name}": value for name, value in given.items()}
        return cross_val_score(pipeline, counts, style, cv=2, params=params, error_score="raise")

    assert scores(triplets=triplets, row_numbers=np.arange(300)).min() > 0.9
    with pytest.raises(ValueError, match=r"X has 150 rows. Cross-validation.*row_numbers"):
        scores(triplets=triplets)
    with pytest.warns(UserWarning, match="No triplet lies within"):
        scores(triplets=[(0, 1, 299)], row_numbers=np.arange(300))
