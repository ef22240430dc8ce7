from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from benchmarks.analyses import analysis_of, said
from guided_topics.report.statistics import regression
from guided_topics.report.statistics.ratings import Rating


def test_effects_and_intervals_are_those_of_statsmodels(monkeypatch):
    monkeypatch.setattr(regression, "_ROWS_AT_ONCE", 100)
    random = np.random.default_rng(0)
    site, ward = random.choice(["n", "s"], 600), random.choice(["w1", "w2", "w3", ""], 600)
    members = random.random((600, 2)) < 0.2 + 0.3 * (site == "s")[:, None]
    analysis = analysis_of(members, {"site": site, "ward": [cell or None for cell in ward]})
    for topic in range(2):
        frame = pd.DataFrame({"y": 1.0 * members[:, topic], "site": site, "ward": ward})
        model = smf.ols("y ~ site + C(ward, Treatment('w1'))", frame)
        fit = model.fit(cov_type="HC3", use_t=True)
        expected = np.column_stack([fit.params, fit.conf_int()])[[1, 3, 4]]
        found = np.concatenate([np.array(each[:3])[..., topic].T for each in analysis.effects])
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_passages_of_one_row_count_as_one_witness(monkeypatch):
    monkeypatch.setattr(regression, "_ROWS_AT_ONCE", 95)
    random = np.random.default_rng(0)
    ids = random.permutation(np.repeat(np.arange(200), 10))
    members = random.random((2000, 1)) < random.beta(0.5, 0.5, 200)[ids, None]
    effects = analysis_of(members, {"site": np.where(ids % 2, "s", "n")}, ids=ids).effects[0]
    model = sm.OLS(1.0 * members, sm.add_constant(ids % 2))
    low, high = model.fit(cov_type="cluster", cov_kwds={"groups": ids}).conf_int()[1]
    assert (effects.highs - effects.lows).item() == pytest.approx(high - low, rel=0.02)
    assert high - low > 2 * np.ptp(model.fit().conf_int()[1])


def test_a_trend_that_comes_from_the_mix_is_not_reported_and_a_hidden_one_is():
    random = np.random.default_rng(0)
    month = random.integers(1, 13, 6000)
    is_north = (month > 8) | (random.random(6000) < 0.3)
    # "a" is flat within each site. "b" falls within each, and the mix hides that.
    chances = np.c_[0.05 + 0.3 * is_north, 0.25 - 0.015 * month + 0.2 * is_north]
    members = random.random((6000, 2)) < chances
    dates = {"date": [datetime(2024, each, 9) for each in month]}
    assert "“a” rose" in said(analysis_of(members, dates))["By date"]

    analysis = analysis_of(members, dates | {"site": np.where(is_north, "north", "south")})
    found = said(analysis)
    assert "“a”" not in found["By date"]
    assert "“b” fell by 1" in found["By date"]
    assert "More common in “north” than in “south”: “a” (3" in found["By site"]
    by_month, by_site = analysis.effects
    assert by_month.lows[-1, 0] < 0 < by_month.highs[-1, 0]
    assert by_site.effects[0] == pytest.approx([-0.3, -0.2], abs=0.04)


def test_a_trend_of_one_group_is_not_claimed_for_another():
    random = np.random.default_rng(0)
    month, is_north = random.integers(1, 13, 4000), random.random(4000) < 0.5
    members = random.random((4000, 1)) < (0.02 + 0.03 * month * is_north)[:, None]
    by = {
        "date": [datetime(2024, each, 9) for each in month],
        "site": np.where(is_north, "north", "south"),
    }
    assert "“a” rose (but not in “south”)." in said(analysis_of(members, by))["By date"]


def test_columns_that_cannot_be_told_apart_give_no_effect_and_say_so():
    ward = np.arange(400) % 4
    members = np.random.default_rng(0).random((400, 1)) < 0.1 + 0.5 * (ward[:, None] > 1)
    by = {"site": np.where(ward > 1, "s", "n"), "ward": [f"w{each}" for each in ward]}
    analysis = analysis_of(members, by)
    assert np.isnan(analysis.effects[0].effects).all()
    assert np.isnan(analysis.effects[1].effects[:, 0]).tolist() == [False, True, True]
    assert "cannot be told apart from an effect of “ward”" in said(analysis)["By site"]


def test_a_tiny_group_gets_no_false_certainty():
    members = (np.arange(206) % 3 == 0) & (np.arange(206) < 200)
    analysis = analysis_of(members[:, None], {"site": ["a"] * 200 + ["b"] * 5 + ["c"]})
    assert analysis.effects[0].highs[0, 0] > 0
    assert np.isnan(analysis.effects[0].highs[1, 0])
    assert "no clear difference" in said(analysis)["By site"]


def test_chance_alone_seldom_makes_a_finding():
    runs_with_findings = uncorrected = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        members = random.random((500, 20)) < np.geomspace(0.005, 0.3, 20)
        by = {
            "site": random.choice(list("pqrst"), 500, p=[0.03, 0.07, 0.1, 0.3, 0.5]),
            "date": [datetime(2024, each, 1) for each in random.integers(1, 13, 500)],
        }
        rating = Rating("stars", random.choice([1.0, 4, 5], 500, p=[0.1, 0.2, 0.7]))
        analysis = analysis_of(members, by, rating=rating, is_new=np.arange(500) > 400)
        uncorrected += (analysis.p_values < 0.05).any()
        runs_with_findings += sum("no clear" in s.lower() for s in said(analysis).values()) < 3
    assert uncorrected > 30
    assert runs_with_findings <= 2


@pytest.mark.parametrize("seed", range(3))
def test_the_correction_is_holms(seed):
    p_values = np.random.default_rng(seed).random(30) ** 8
    expected = multipletests(p_values, 0.05, "holm")[0]
    assert (p_values < regression.holm_threshold(p_values)).tolist() == expected.tolist()


def test_new_rows_are_compared_with_earlier_ones_within_their_groups():
    random, is_new = np.random.default_rng(0), np.arange(2000) >= 1500
    is_north = random.random(2000) < np.where(is_new, 0.9, 0.2)
    members = random.random((2000, 2)) < 0.1 + 0.3 * np.c_[is_north, is_new]
    by = {"site": np.where(is_north, "north", "south")}
    found = said(analysis_of(members, by, is_new=is_new))["New rows"]
    assert "added 500 answers to the earlier 1,500. More common in the new ones: “b” (" in found
    assert "“a”" not in found


def test_a_topic_is_not_blamed_for_another_that_it_comes_with():
    random = np.random.default_rng(0)
    members = random.random((2000, 3)) < 0.3
    members[:, 1] |= members[:, 0] & (random.random(2000) < 0.7)
    stars = 4 - 2 * members[:, 0] + 0.5 * members[:, 2] + random.normal(0, 0.5, 2000)
    stars[::10] = np.nan
    analysis = analysis_of(members, rating=Rating("stars", stars))
    ratings, rated = analysis.ratings, ~np.isnan(stars)
    fit = sm.OLS(stars[rated], sm.add_constant(1.0 * members[rated])).fit("qr", "HC3", use_t=True)
    np.testing.assert_allclose(
        np.column_stack(ratings.estimates[:3]), np.c_[fit.params, fit.conf_int()][1:]
    )
    own = stars[rated & members[:, 1]]
    assert [ratings.means[1], ratings.deviations[1]] == pytest.approx([own.mean(), own.std(ddof=1)])
    assert ratings.means[1] < ratings.overall - 0.4
    found = said(analysis)["Ratings"]
    assert "Lower ratings go with “a” (−" in found
    assert "Higher ratings go with “c” (+0." in found
    assert "“b”" not in found


def test_where_each_text_has_one_topic_its_effect_is_against_the_others():
    topic = np.arange(90) % 3
    stars = np.array([1.0, 4, 5])[topic]
    ratings = analysis_of(np.eye(3)[topic], rating=Rating("stars", stars)).ratings
    assert ratings.estimates.effects.ravel() == pytest.approx([-3.5, 1, 2.5])
