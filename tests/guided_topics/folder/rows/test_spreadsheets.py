import pytest

from guided_topics.files.documents import Documents, Reading
from guided_topics.folder.rows.matching import match_rows
from guided_topics.folder.rows.spreadsheets import Names, may_be


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ("001", "1"), ("0.5000", "0,5"), ("3.10", "3.1"), ("12345678901234567", "1.23457E+16"),
        ("12345678901234567", "12345678901234500"), ("0.123456789012", "0.123456789"),
        ("2024-03-21", "21/03/2024"), ("2024-03-21", "3/21/2024"), ("2024-03-21", "45372"),
        ("2024-03-21 10:15:42", "21.03.2024 10:15"), ("9:05", "09:05:00"), ("1-2", "02-Jan"),
        ("1-2", "01. Feb"), ("1/2", "01/02/2027"), ("May 2024", "May-24"), ("May 2024", "Mai 24"),
        ("May 2024", "01/05/2024"), ("MARCH1", "01-Mar"), ("true", "TRUE"), ("FALSE", "FAUX"),
        ("=1+1", "'=1+1"), ("café 物流 😀", "café ?? ??"), ("two\nlines", "two lines"),
        ("2024-03-21 09:05:00", "3/21/2024 9:05"), ("2024-03-21 21:05:00", "3/21/2024 9:05 PM"),
    ],
)  # fmt: skip
def test_a_cell_that_only_a_spreadsheet_changed_is_no_edit(written, cell):
    assert may_be(written, cell)


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ("10", "100"), ("97", "79"), ("1.5", "15"), ("-3", "3"), ("3.1", "3.10"), ("7", "007"),
        ("2024-03-04", "2024-04-03"), ("2024-03-21", "22/03/2024"), ("1-2", "1-3"), ("1-2", "2-1"),
        ("May 2024", "Jun-24"), ("Ward 3", "Ward 4"), ("billing", "Billing"), ("billing", ""),
        ("12345678901234567", "12345678901234568"), ("parking", "parking?"),
        ("2024-03-21 09:05", "3/21/2024 9:06"), ("2024-03-21 09:05", "3/22/2024 9:05"),
        ("2024-03-21 19:05", "3/21/2024 9:05"),
    ],
)  # fmt: skip
def test_a_cell_that_a_person_changed_is_an_edit(written, cell):
    assert not may_be(written, cell)


def test_a_name_is_found_only_if_no_other_could_be_meant():
    names = Names(["NEAS", "01", "001", "02"])
    assert [names.find(cell) for cell in ("neas", "1", "2", "01")] == ["NEAS", None, "02", "01"]


def matched(own, other, id_column=None):
    def columns(rows):
        return dict(zip(["text", "more"], map(list, zip(*rows, strict=True)), strict=True))

    return match_rows(Documents(columns(own), Reading("text", id_column)), columns(other))


def test_an_id_that_only_resembles_another_does_not_claim_its_text():
    own = [("a", "001"), ("b", "002"), ("c", "003"), ("d", "004")]
    other = [("a", "1"), ("b", "2"), ("c", "3"), ("d", "4"), ("c", "5"), ("e", "6")]
    assert matched(own, other, "more") == ([0, 1, 2, 3, None, None], [])


def test_a_month_of_the_same_short_answers_is_new():
    own, other = ([(text, day) for text in "abcd" * 5] for day in ("2024-03-01", "2024-04-01"))
    assert matched(own, other).rows == [None] * 20


def test_a_column_that_changes_between_exports_doubles_nothing():
    own = [(f"text {row}", "open") for row in range(20)] + [("N/A", "open")] * 2
    other = [(text, "closed") for text, _ in own] + [("N/A", "open")]
    rows = matched(own, other).rows
    assert (sorted(row for row in rows if row is not None), rows.count(None)) == ([*range(22)], 1)


def test_a_later_window_keeps_the_repeats_that_it_brings():
    rows = [(f"text {day}" if day % 4 else "N/A", f"2024-03-{day:02}") for day in range(1, 32)]
    assert matched(rows[:24], rows[6:]).rows == [*range(6, 24), *[None] * 7]


def test_a_clean_export_is_known_to_a_folder_that_was_given_a_spreadsheets():
    own, other = [("thanks ??", "1"), ("b", "2")], [("thanks 😀", "001"), ("b", "002")]
    assert matched(own, other, "more") == ([0, 1], [])
