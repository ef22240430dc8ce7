import csv
from pathlib import Path

import openpyxl
import pytest

from guided_topics.core.messages import InputError
from spacy_sltm import fit_file
from tests.tickets import read_csv, tickets, write_csv


@pytest.fixture
def sheet(folder):
    """Its rows, with one correction and one label typed in."""
    rows = read_csv(Path("sheet.csv"))
    next(row for row in rows if row["id"] == "010")["new_label"] = " Delivery"
    rows[-1]["new_label"] = "login"
    return rows


def answers_in(folder, file):
    (corrections := folder._corrections()).read(Path(file))
    return {folder.documents.ids[row]: label for row, _, label in corrections.outcome()[1].answers}


def as_excel_shows(rows):
    """Sorted, with numbers for ids, and without the apostrophes that kept formulas text."""
    ordered = sorted(rows, key=lambda row: row["text"])
    return [row | {"id": int(row["id"]), "text": row["text"].lstrip("'")} for row in ordered]


def in_european_csv(rows):
    with Path("saved.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    return "saved.csv"


def in_workbook(rows):
    book = openpyxl.Workbook()
    for cells in [rows[0], *(row.values() for row in rows)]:
        book.active.append(list(cells))
    for cells in book.active.iter_rows():
        cells[2].data_type = "s"
    book.save("saved.xlsx")
    return "saved.xlsx"


def with_headers_as_words(rows):
    retitled = [{k.replace("_", " ").title(): cell for k, cell in row.items()} for row in rows]
    return write_csv(Path("saved.csv"), retitled)


def with_two_columns(rows):
    return write_csv(Path("saved.csv"), [{"id": r["id"], "team": r["new_label"]} for r in rows])


def typed_over_the_label(rows):
    rows = [row | {"label": row["new_label"] or row["label"], "new_label": ""} for row in rows]
    return write_csv(Path("saved.csv"), rows)


@pytest.mark.parametrize(
    "save",
    [in_european_csv, in_workbook, with_headers_as_words, with_two_columns, typed_over_the_label],
)
def test_a_sheet_is_read_however_it_was_sorted_and_saved(folder, sheet, save):
    expected = {"010": "delivery", sheet[-1]["id"]: "login"}
    assert answers_in(folder, save(as_excel_shows(sheet))) == expected


def test_a_formula_stays_text(sheet):
    assert next(row for row in sheet if row["id"] == "010")["text"].startswith("'=cmd")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[0].update(id=rows[1]["id"]), "only some columns were sorted"),
        (lambda rows: rows[0].update(text=rows[-1]["text"]), "only some columns were sorted"),
        (lambda rows: rows[0].update(key="k0-0"), "from another fit"),
        (lambda rows: rows[2].update(new_label="ok"), "looks like a tick"),
        (lambda rows: rows.append(rows[-1] | {"new_label": "billing"}), "has two answers"),
    ],
)
def test_a_spoiled_sheet_is_refused_with_the_cause(folder, sheet, spoil, cause):
    spoil(sheet)
    with pytest.raises(InputError, match=cause):
        folder.update(write_csv(Path("saved.csv"), sheet))


def test_labels_typed_in_the_folders_own_table_are_read(folder):
    rows = read_csv(table := Path("teams/documents.csv"))
    rows[20]["team"] = "login"
    assert answers_in(folder, write_csv(table, as_excel_shows(rows))) == {"020": "login"}


def test_a_label_in_another_case_or_emptied_is_read_in_the_folders_own_table(folder):
    rows = read_csv(table := Path("teams/documents.csv"))
    rows[0]["team"], rows[1]["team"], rows[20]["team"] = "BILLING", "", "Login"
    write_csv(table, rows)
    assert folder.update().updates[-1].answers == [(1, "delivery", ""), (20, "billing", "login")]


@pytest.mark.parametrize("later", ["billing", "login"])
def test_an_old_sheet_does_not_revert_a_later_correction(folder, sheet, later):
    corrected = folder.update(write_csv(Path("saved.csv"), sheet)).update(labels={"010": later})
    assert corrected.update(in_european_csv(as_excel_shows(sheet))) is corrected


def test_numbers_typed_over_numbers_with_the_same_digits_are_taken(tmp_path):
    rows = [
        {"text": row["text"], "n": {"calm": "10", "angry": "97"}[row["mood"]]}
        for row in tickets(40)
    ]
    folder = fit_file(write_csv(tmp_path / "in.csv", rows), tmp_path / "out", value_column="n")
    folder.review(path := tmp_path / "sheet.csv", suspects=40)
    typed = [row | {"label": {"10": "100", "97": "79"}[row["label"]]} for row in read_csv(path)]
    assert set(answers_in(folder, write_csv(path, typed)).values()) == {"100", "79"}
