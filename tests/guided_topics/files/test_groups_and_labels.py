from datetime import datetime

import pytest

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files.columns import Column
from guided_topics.files.documents import Reading
from guided_topics.files.loading import read_documents

NEW_YEAR = [datetime(2024, 1, 1, 5), datetime(2024, 1, 2, 5)]


def groups(name, cells, like=(), decimal=None, dates=None):
    return Column(name, cells, str).groups(decimal, dates, like)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("app", ["3.1", "3.9", "3.10"]),
        ("app", ["3.9", "3.10", "3.11", "4"]),
        ("app", ["1.2.24", "1.3.24", "1.4.24", "1.5.24", "1.6.24", "1.7.1"]),
        ("appVersion", ["3.9", "3.11"]),
        ("Release", ["1.2.24", "1.3.24"]),
        ("city", ["Leeds, UK", "York, UK", "Lyon, France"]),
        ("unit", ["Ward #3", "C#", "Surgery (day; night)"]),
    ],
)
def test_versions_and_names_with_punctuation_stay_labels(name, cells):
    assert groups(name, cells) == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("price", ["3.10", "3.25"]),
        ("price", ["3.1", "3.25", "4"]),
        ("customer_id", ["1704085200", "1704171600"]),
        ("salary", ["45292", "12000"]),
    ],
)
def test_amounts_stay_numbers(name, cells):
    assert groups(name, cells) == list(map(float, cells))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("t", ["1704085200000", "1704171600000"]),
        ("t", ["1704085200.0", "1.7041716e+09"]),
        ("t", ["1704085200000000000", "1704171600000000000"]),
        ("createdAt", ["45292.2083333", "45293.2083333"]),
        ("t", ["45292,2083333", "2024-01-02 05:00"]),
    ],
)
def test_numbers_that_count_time_are_dates(name, cells):
    assert groups(name, cells) == NEW_YEAR


def test_new_rows_are_read_as_the_earlier_ones_were():
    assert groups("t", ["45292", "20240102"], NEW_YEAR) == [d.replace(hour=0) for d in NEW_YEAR]
    assert groups("t", ["3.1"], [None, "3.10"]) == ["3.1"]
    assert groups("t", ["App"], [["App", "Branch"]]) == [["App"]]


def test_an_option_that_most_cells_contradict_is_an_error():
    cells = [f"{day}/01/2024" for day in range(13, 30)]
    with pytest.raises(InputError, match="Check --dates month-first"):
        groups("t", cells, dates="month-first")
    with pytest.raises(InputError, match="day and month in one order"):
        groups("t", [*cells, *(f"01/{day}/2024" for day in range(13, 30))])
    with pytest.raises(InputError, match="Check --decimal comma"):
        groups("t", ["1.5", "2.25"], decimal="comma")


@pytest.mark.parametrize(
    "cells",
    [
        ["App;Branch;", "Branch;App;", "App;"],
        ["App, Branch", "Branch, App", "App"],
        ["App|Branch", "Branch|App", "App"],
        ['["App", "Branch"]', "['Branch', 'App']", "['App']"],
    ],
)
def test_tick_boxes_put_a_row_in_several_groups(cells):
    assert groups("t", [*cells, ""]) == [["App", "Branch"], ["Branch", "App"], ["App"], None]


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("billing#urgent", ["billing", "urgent"]),
        ("c##java", ["c#", "java"]),
        ('{"choices": ["billing", "urgent"]}', ["billing", "urgent"]),
        ("""["men's", 'shoes']""", ["men's", "shoes"]),
        ("['a; b' 'c']", ["a; b", "c"]),
        ("('a', 'b')", ["a", "b"]),
        ('c("a", "b")', ["a", "b"]),
        ("{a,b}", ["a", "b"]),
        ("[a, b]", ["a", "b"]),
        ("a\nb, c", ["a", "b, c"]),
        ('"Late, again", Rude', ["Late, again", "Rude"]),
        ("Price, Staff (nurses, doctors)", ["Price", "Staff (nurses, doctors)"]),
        ("Price, Staff (nurses; doctors)", ["Price", "Staff (nurses; doctors)"]),
    ],
)
def test_labels_as_tools_write_them(cell, labels):
    data = {"text": ["a", "b"], "tags": [cell, "Price"]}
    reading = Reading(label_column="tags", multilabel=True)
    assert read_documents(data, reading).labels == [labels, ["Price"]]


@pytest.mark.parametrize(
    "last",
    [["Total,,12"], [",Grand total:,12"], [",,12"], ["Summe,,12", "Average,,4"], ["Mean,3,4"]],
)
def test_last_rows_of_totals_are_left_out(tmp_path, last):
    (file := tmp_path / "a.csv").write_text(
        "\n".join(["id,text,n", "a,x,3", "b,y,4", "c,z,5", *last])
    )
    with pytest.warns(InputWarning, match="totals that start in line 5"):
        assert read_documents(file, Reading(value_column="n")).values == [3, 4, 5]


@pytest.mark.parametrize("last", ["Total,my bill is wrong,12", "Average,,3", ",,4"])
def test_a_last_row_of_data_stays(tmp_path, last):
    (file := tmp_path / "a.csv").write_text(f"kind,text,n\nAverage,x,3\nb,y,4\nc,z,5\n{last}")
    assert len(read_documents(file, Reading(value_column="n"))) == 4


@pytest.mark.parametrize("units", [",,EUR", "-,(free text),[1-5]", "no.,text,%"])
def test_a_row_of_units_under_the_header_is_left_out(tmp_path, units):
    (file := tmp_path / "a.csv").write_text(f"id,text,n\n{units}\n1,x,3\n2,y,4\n3,z,5")
    with pytest.warns(InputWarning, match="line 2 .* units"):
        assert read_documents(file, Reading(value_column="n")).values == [3, 4, 5]


@pytest.mark.parametrize("first", [",late,unsure", "9,,unsure", ",,N/A", ",,(3)"])
def test_a_first_row_of_data_stays(tmp_path, first):
    (file := tmp_path / "a.csv").write_text(f"row,text,n\n{first}\n1,x,3\n2,y,4\n3,z,5")
    assert len(read_documents(file, Reading())) == 4
