from datetime import UTC, date, datetime, timedelta, timezone
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from gensim_drs import (
    triplets_from_embeddings,
    triplets_from_labels,
    triplets_from_links,
    triplets_from_rankings,
    triplets_from_ratings,
    triplets_from_values,
)
from gensim_drs.cli.lee import Lee

EXAMPLES = [
    (triplets_from_labels, ["a", "a", "b", "b"]),
    (triplets_from_values, [1, 2, 4, 8]),
    (triplets_from_ratings, [(0, 1, 5), (0, 2, 1), (1, 2, 3), (1, 3, 0)]),
    (triplets_from_links, [(0, 1), (2, 3)]),
    (triplets_from_rankings, {0: [1, 2, 3]}),
    (triplets_from_embeddings, [[1, 0], [1, 1], [0, 1], [-1, 1]]),
]


def drawn(builder, data, **options):
    """Enough draws from small data to see every triplet that can come."""
    return set(map(tuple, builder(data, 4000, random_state=0, **options).tolist()))


def assert_draws_exactly(builder, data, size, is_valid, **options):
    expected = {triplet for triplet in permutations(range(size), 3) if is_valid(*triplet)}
    if expected:
        assert drawn(builder, data, **options) == expected
    else:
        with pytest.raises(ValueError, match=r"Triplets need|Too few"):
            drawn(builder, data, **options)


@pytest.mark.parametrize(("builder", "data"), EXAMPLES)
def test_builders_share_one_contract(builder, data):
    first = builder(data, 50, random_state=1)
    assert first.shape == (50, 3)
    assert first.dtype.kind == "i"
    np.testing.assert_array_equal(first, builder(data, 50, random_state=1))
    assert not np.array_equal(first, builder(data, 50, random_state=np.random.default_rng(2)))
    assert builder(data, 0).shape == (0, 3)
    for n in (-1, 2.5, "7"):
        with pytest.raises(ValueError, match="n must be a whole number"):
            builder(data, n)
    with pytest.raises(MemoryError, match="Ask for fewer"):
        builder(data, 10**14)


@given(st.lists(st.sampled_from(["a", "b", 3, None]), max_size=6))
def test_labels_give_every_valid_triplet_and_no_other(labels):
    def is_valid(a, b, c):
        return None not in (labels[a], labels[c]) and labels[a] == labels[b] != labels[c]

    assert_draws_exactly(triplets_from_labels, labels, len(labels), is_valid)


def test_nan_and_pandas_na_are_unlabelled():
    labels = pd.Series(["a", np.nan, "a", pd.NA, "b", float("nan")], index=range(10, 16))
    assert drawn(triplets_from_labels, labels) == {(0, 2, 4), (2, 0, 4)}


def test_one_rare_label_is_enough():
    triplets = triplets_from_labels([0] * 50_000 + [1], 100, random_state=0)
    assert (triplets[:, 2] == 50_000).all()


def test_several_labels_compare_by_overlap():
    labels = [{"x", "y"}, ["x", "y"], ("x", "z"), [], ["w"]]
    triplets = drawn(triplets_from_labels, labels)
    assert {(0, 1, 2), (0, 2, 4), (2, 0, 4)} <= triplets
    assert not {(0, 2, 1), (2, 0, 1)} & triplets
    assert 3 not in np.ravel(list(triplets))


@pytest.mark.parametrize("form", [list, np.array, csr_array, pd.DataFrame])
def test_a_matrix_of_zeros_and_ones_has_a_column_for_each_label(form):
    rows = [[1, 0, 0], [1, 0, 0], [0, 1, 1], [0, 0, 0]]
    assert drawn(triplets_from_labels, form(rows)) == {(0, 1, 2), (1, 0, 2)}


@pytest.mark.parametrize("labels", ["aabb", {0: "a", 1: "a", 2: "b"}, 7, [{"a": 1}, "b"]])
def test_labels_that_are_no_list_of_labels_are_refused(labels):
    with pytest.raises(TypeError, match=r"corpus's order|Row 0"):
        triplets_from_labels(labels, 5)


@given(st.lists(st.integers(-3, 3) | st.none(), max_size=6))
def test_values_give_every_valid_triplet_and_no_tie(tenths):
    def is_valid(a, b, c):
        known = None not in (tenths[a], tenths[b], tenths[c])
        return known and abs(tenths[a] - tenths[b]) < abs(tenths[a] - tenths[c])

    values = [None if value is None else value / 10 for value in tenths]
    assert_draws_exactly(triplets_from_values, values, len(values), is_valid)


@pytest.mark.parametrize(
    "values",
    [
        [10, 12, 20, np.nan],
        [1e308, 0.5e308, -1.7e308, None],
        [date(2020, 1, 1), datetime(2020, 1, 3), datetime(2020, 2, 1, tzinfo=UTC), None],
        np.array(["2020-01", "2020-03", "2021-01", "NaT"], "datetime64[M]"),
        pd.to_datetime(pd.Series(["2020-01-01", "2020-01-03", "2020-02-01", None])),
        [timedelta(1), timedelta(2), np.timedelta64(9, "D"), pd.NaT],
        [datetime(2020, 1, 1, 9, tzinfo=timezone(timedelta(hours=h))) for h in (0, 1, 9)],
    ],
)
def test_numbers_and_dates_follow_the_age_example(values):
    assert drawn(triplets_from_values, values) == {(0, 1, 2), (1, 0, 2), (2, 1, 0)}


@pytest.mark.parametrize("bad", ["2020-01-01", np.inf, date(2020, 1, 1)])
def test_a_bad_value_is_named(bad):
    with pytest.raises(ValueError, match="Value 2 is"):
        triplets_from_values([1, 2, bad, 4], 5)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=10))
def test_links_give_every_valid_triplet_and_no_other(links):
    linked = {*links, *(link[::-1] for link in links)}

    def is_valid(a, b, c):
        return (a, b) in linked and (a, c) not in linked

    assert_draws_exactly(triplets_from_links, links, 6, is_valid, num_documents=6)


def test_links_come_in_three_forms():
    expected = drawn(triplets_from_links, [(0, 1), (0, 3)])
    assert drawn(triplets_from_links, {0: [1, 3]}) == expected
    assert drawn(triplets_from_links, csr_array(([1, 1], ([0, 0], [1, 3])), (4, 4))) == expected


@pytest.mark.parametrize("links", [[(0, -1)], [(0, 1.5)], [("a", "b")], np.eye(3)])
def test_bad_links_are_refused(links):
    with pytest.raises(ValueError, match="row number"):
        triplets_from_links(links, 5)


@given(
    st.dictionaries(
        st.sampled_from([(0, 1), (0, 2), (1, 2), (3, 0), (1, 3)]), st.integers(1, 4), min_size=1
    ),
    st.integers(0, 2),
)
def test_ratings_give_every_valid_triplet_and_no_other(tenths, least):
    rating = tenths | {pair[::-1]: value for pair, value in tenths.items()}

    def is_valid(a, b, c):
        return rating.get((a, b), -np.inf) - rating.get((a, c), np.inf) >= max(least, 1)

    ratings = {pair: value / 10 for pair, value in tenths.items()}
    assert_draws_exactly(triplets_from_ratings, ratings, 4, is_valid, min_difference=least / 10)


def test_a_pairs_ratings_are_averaged():
    assert drawn(triplets_from_ratings, [(0, 1, 1), (1, 0, 9), (0, 1, 2), (0, 2, 3)]) == {(0, 1, 2)}


def test_a_rating_matrix_may_be_one_triangle():
    ratings = Lee.load().ratings
    full = triplets_from_ratings(ratings, 500, min_difference=0.2, random_state=0)
    for form in (np.triu(ratings), np.tril(ratings), csr_array(np.triu(ratings, 1))):
        same = triplets_from_ratings(form, 500, min_difference=0.2, random_state=0)
        np.testing.assert_array_equal(same, full)
    anchor, closer, farther = full.T
    assert (ratings[anchor, closer] - ratings[anchor, farther]).min() > 0.199


def test_each_ranked_result_is_closer_than_those_after_it():
    triplets = drawn(triplets_from_rankings, [(0, [3, 0, 1, 2]), (0, [4, 5])])
    assert triplets == {(0, 3, 1), (0, 3, 2), (0, 1, 2), (0, 4, 5)}


def test_a_click_beats_only_the_results_that_were_seen():
    triplets = drawn(triplets_from_rankings, [(0, [1, 2, 3, 4], {2}), (5, [1, 2], [])])
    assert triplets == {(0, 2, 1), (0, 2, 3)}


@pytest.mark.parametrize("ranking", [[0, 1, 2], (0, [1, 2], [7]), (0, [1, -2]), 5])
def test_a_bad_ranking_is_named(ranking):
    with pytest.raises(ValueError, match="Ranking 1"):
        triplets_from_rankings([(0, [1, 2]), ranking], 5)


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_embeddings_pick_related_documents_as_closer(form):
    classes = np.arange(300) % 10
    points = np.eye(10)[classes] + np.random.default_rng(0).normal(0, 0.05, (300, 10))
    points[0], points[1, 3] = 0, np.nan
    triplets = triplets_from_embeddings(form(points), 2000, random_state=0)
    anchor, closer, farther = classes[triplets].T
    assert triplets.min() == 2
    assert np.mean(anchor == closer) > 0.85
    assert not (anchor == farther).any()


def test_equal_embeddings_end_in_an_error():
    with pytest.raises(ValueError, match="too much alike"):
        triplets_from_embeddings(np.ones((9, 4)), 5)
