import re
from datetime import datetime
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files import dates
from guided_topics.files.columns import Column


def column(*cells):
    return Column("c", list(cells), lambda row: f"line {row + 2}")


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-3", "0.25"],
        ["1234,5", "-3", "0,25"],
        ["1,234.5", "(3)", ".25"],
        ["1.234,5", "3-", "0,250"],
        ["1\u202f234,5", "−3", ",25"],
        ["1'234.50", "-３", "+0.25"],
        ["$1,234.50", "-$3.00", "0.25 €"],
        ["1.2345E+03", "-3e0", "25e-2"],
    ],
)
def test_numbers_in_any_spelling(cells):
    assert column(*cells, "").values(None, None) == [1234.5, -3, 0.25, None]


@given(st.lists(st.floats(-1e30, 1e30), min_size=1))
def test_any_number_comes_back_with_either_mark(numbers):
    assert column(*map(repr, numbers)).values("point", None) == numbers
    assert column(*(repr(n).replace(".", ",") for n in numbers)).values("comma", None) == numbers


def test_a_mark_before_three_digits_is_never_settled_silently():
    with pytest.raises(InputError, match=r"'1,234' could mark decimals or thousands"):
        column("1,234", "5").values(None, None)
    assert column("1,234").values("comma", None) == [1.234]
    assert column("1,234").values("point", None) == [1234]
    with pytest.warns(InputWarning, match=r"'1\.234' was read with a decimal point"):
        assert column("1.234").values(None, None) == [1.234]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/24", "2/1/24 12:00 AM"],
        ["31.01.2024", "1. 2. 2024"],
        ["2024/01/31", "2024.2.1"],
        ["31 Jan 2024", "February 1st, 2024"],
        ["31-Jan-24", "Feb 2024"],
        ["2024-01-31T01:00:00+01:00", "Wed, 31 Jan 2024 19:00:00 EST"],
    ],
)
def test_dates_in_any_spelling(cells):
    assert column(*cells).values(None, None) == [datetime(2024, 1, 31), datetime(2024, 2, 1)]


def test_day_and_month_are_never_guessed():
    with pytest.raises(InputError, match="'01/02/2024' could be 1 February or 2 January"):
        column("03/03/2024", "01/02/2024").values(None, None)
    assert column("01/02/2024").values(None, "month-first") == [datetime(2024, 1, 2)]
    with pytest.raises(InputError, match="'01/31/2024' in line 3 is not a date"):
        column("31/01/2024", "01/31/2024").values(None, None)


@pytest.mark.parametrize("cell", ["about 3", "inf", "1e999", "1,5", "May", "2024-01-01", "()", "+"])
def test_a_cell_that_does_not_fit_is_named(cell):
    with pytest.raises(InputError, match="in line 4 is not a number"):
        column("1.5", "2.5", cell).values(None, None)


def test_marks_of_a_missing_number_are_empty_and_said():
    with pytest.warns(InputWarning, match="took 3 cells as empty, such as 'n/a' in line 3"):
        assert column("0", "n/a", "#DIV/0!", "NaN").values(None, None) == [0, None, None, None]


def test_dates_that_excel_saved_as_numbers_are_noticed():
    with pytest.warns(InputWarning, match="Excel's numbers for dates"):
        assert column("45292", "45293.5").values(None, None) == [45292, 45293.5]


def test_labels_stay_as_typed():
    assert column("NA", "007", "7", "", "None").labels() == ["NA", "007", "7", None, "None"]
    with pytest.raises(InputError, match=r"'Joy' \(line 2\) and 'joy' \(line 4\)"):
        column("Joy", "fear", "joy").labels()


@pytest.mark.parametrize("cell", ["a b; c;", "a b|c", "a b, c, c", '["a b", "c"]', "['a b', 'c']"])
def test_several_labels_in_a_cell(cell):
    assert column(cell, "", "[]").label_lists() == [["a b", "c"], None, []]


def test_repeated_and_missing_ids_are_named():
    column("7", "007").check_ids()
    with pytest.raises(InputError, match="'7' is in both line 2 and line 4"):
        column("7", "8", "7").check_ids()
    with pytest.raises(InputError, match="line 3 has no id"):
        column("7", "").check_ids()


@pytest.mark.parametrize("other", ["spam.", "ｓｐａｍ"])
def test_labels_that_look_like_one_get_a_warning(other):
    with pytest.warns(InputWarning, match="line 3.* two labels"):
        assert column("spam", other).labels() == ["spam", other]


def test_a_number_too_large_to_compute_with_is_named():
    with pytest.raises(InputError, match="'1e308' in line 3"):
        column("1", "1e308").values(None, None)


@pytest.mark.parametrize("day", ["1/5/2024", "12/31/99", "2/30/2024", "02.3.2024", "0/1/2024"])
def test_a_spreadsheets_times_are_read_as_dateutil_reads_them(day, monkeypatch):
    hours, rests = ["0", "9", "09", "12", "13", "24"], [":05", ":05:59", ":60"]
    cells = [day, *map("".join, product([f"{day} "], hours, rests, ["", " AM", " PM"]))]
    quick = list(map(dates.to_dates, cells))
    monkeypatch.setattr(dates, "_AS_IN_SHEETS", re.compile("(?!)"))
    assert quick == list(map(dates.to_dates, cells))
