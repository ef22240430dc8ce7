import re
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from benchmarks.analyses import analysis_of
from guided_topics.report.charts import GREY, PALETTE
from guided_topics.report.groups import Group, groups_of, natural_order, tally
from guided_topics.report.statistics.ratings import Rating
from guided_topics.report.views.groups import group_views
from guided_topics.report.views.leftovers import non_answers_view


def grouped(values):
    period, groups = groups_of(values, np.ones(len(values), bool))
    return period, {group.name: group.rows.tolist() for group in groups}


def spread(count, days):
    return [datetime(2024, 1, 1) + timedelta(days * row // count) for row in range(count)]


@pytest.mark.parametrize("count", [0, 3, 12])
def test_intervals_are_wilsons(count):
    found = tally([Group("all", np.arange(12))], np.arange(12)[:, None] < count)
    expected = stats.binomtest(count, 12).proportion_ci(method="wilson")
    assert np.ravel(found) == pytest.approx([count, count / 12, *expected])


@pytest.mark.parametrize(
    "names", [["3.1", "3.9", "3.10", "10.0"], ["ward 3", "Ward 10", "Ward 10b"], ["7", "010", "x"]]
)
def test_groups_are_in_natural_order(names):
    assert list(grouped(names[::-1])[1]) == names


def test_a_text_is_in_every_group_that_it_ticks():
    cells = [["App", "Branch"], ["Branch", "App"], ["Branch"], None]
    assert grouped(cells) == (None, {"App": [0, 1], "Branch": [0, 1, 2]})
    view = group_views(analysis_of(np.ones((4, 2)), {"how": cells}), [0, 1])[0]
    assert "counts in each group that it ticks" in view.body
    assert "Left out for an empty cell: 1 " in view.body


@pytest.mark.parametrize(
    ("dates", "period", "second", "count"),
    [
        (spread(28, 28), "week", "2024-01-08", 4),
        (spread(330, 365), "quarter", "2024 Q2", 4),
        (spread(400, 365), "month", "2024-02", 12),
        (spread(60, 180), "month", "2024-02", 6),
        (spread(40, 5), "day", "2024-01-02", 5),
        ([datetime(2024, 1 + row % 12, 1) for row in range(3000)], "month", "2024-02", 12),
        ([*spread(400, 365), datetime(2204, 1, 1)], "month", "2024-02", 13),
        ([2023.0, 2021.0, 2020.0], "year", "2021", 3),
    ],
)
def test_dates_make_several_periods(dates, period, second, count):
    found, groups = grouped(dates)
    assert (found, list(groups)[1], len(groups)) == (period, second, count)


def test_time_is_drawn_within_groups_and_no_line_crosses_an_empty_month():
    months = {"north": [1, 2, 3, 6, 7, 8], "south": [1, 2, 3]}
    cells = [(site, datetime(2024, m, 5)) for site, own in months.items() for m in own] * 60
    sites, dates = zip(*cells, strict=True)
    analysis = analysis_of(np.ones((len(cells), 1)), {"date": dates, "site": sites})
    body = group_views(analysis, [0])[0].body
    lines = re.findall(r'<polyline class="line series-(\d)" points="([^"]*)"', body)
    spans = [(n, [round(float(p.split(",")[0]) * 0.07) + 1 for p in ps.split()]) for n, ps in lines]
    assert spans == [("0", [1, 2, 3]), ("0", [6, 7, 8]), ("1", [1, 2, 3])]


def test_non_answers_are_counted_by_group_and_rating():
    is_apart = np.arange(40) < 6
    analysis = analysis_of(
        ~is_apart[:, None],
        {"question": ["What was good?"] * 10 + ["What was bad?"] * 30},
        non_answers=is_apart,
        rating=Rating("stars", np.where(np.arange(40) < 4, 1.0, 5.0)),
    )
    text = non_answers_view(analysis).body.replace("<td>", " | ").striptags()
    assert "What was good? | 6 60% | 4 100% | 2 33%" in text
    assert "What was bad? | 0 0% | | 0 0%" in text


@pytest.mark.parametrize("colour", [*PALETTE, GREY])
def test_white_is_readable_on_every_badge(colour):
    shades = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(shades < 0.04045, shades / 12.92, ((shades + 0.055) / 1.055) ** 2.4)
    assert 1.05 / (linear @ [0.2126, 0.7152, 0.0722] + 0.05) >= 4.5


@pytest.mark.parametrize(
    "names", [["Jan", "March", "Apr"], ["Monday", "Friday"], ["Q4 2023", "Q1 2024", "Q2 2024"]]
)
def test_months_days_and_quarters_are_in_the_order_of_the_calendar(names):
    assert all(natural_order(one) < natural_order(other) for one, other in pairwise(names))
