"""Files as spreadsheets, pandas, and survey, issue and citation tools write them."""

import io
import json
import sys
import zipfile
from datetime import datetime

import pandas as pd
import pytest
import xlwt
from openpyxl import Workbook

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files.documents import Reading
from guided_topics.files.loading import read_documents

pytestmark = pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")

TEXTS, LABELS = ["The bus was late", "Café, très bon", "No seats left"], ["bad", "good", "bad"]
FRAME = pd.DataFrame({"text": TEXTS, "label": LABELS})
QUESTION = "Thinking about your last visit, " + "and all that it involved, " * 7 + "what went well?"


@pytest.fixture
def read(tmp_path):
    def read(name, content, **reading):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_documents(tmp_path / name, Reading(**reading))

    return read


def csv(*rows):
    return pd.DataFrame(rows).to_csv(index=False, header=False)


def xlsx(*rows, merged=(), formats=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, form in (formats or {}).items():
        book.active[cell].number_format = form
    book.save(content := io.BytesIO())
    return content.getvalue()


def edited(book, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return content.getvalue()


ORIENTS = ["columns", "index", "records", "split", "table"]
RECORDS = FRAME.to_dict("records")
FRAMES = {f"{orient}.json": FRAME.to_json(orient=orient) for orient in ORIENTS} | {
    "indented.json": FRAME.to_json(indent=2),
    "named-rows.json": FRAME.set_axis(list("xyz")).to_json(),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "service.json": json.dumps({"total": 3, "results": RECORDS}),
    "a.parquet": FRAME.to_parquet(),
    "parquet-by-content": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_data_frame_comes_back_however_it_was_saved(read, name):
    documents = read(name, FRAMES[name], label_column="label")
    assert (documents.texts, documents.labels) == (TEXTS, LABELS)


def test_parquet_names_its_extra_and_its_damage(read, monkeypatch):
    with pytest.raises(InputError, match="cut short"):
        read("a.parquet", FRAMES["a.parquet"][:-20])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read("a.parquet", FRAMES["a.parquet"])


@pytest.mark.parametrize("name", ["issues.jsonl", "issues.json", "issues.parquet"])
def test_inner_fields_go_by_dotted_names(read, name):
    issues = [{"fields": {"body": r["text"], "tags": [{"name": r["label"]}]}} for r in RECORDS]
    content = {
        "issues.jsonl": "\n".join(map(json.dumps, issues)),
        "issues.json": json.dumps({"issues": issues}),
        "issues.parquet": pd.DataFrame(issues).to_parquet(),
    }[name]
    documents = read(name, content, text_column="fields.body", label_column="fields.tags.name")
    assert (documents.texts, documents.labels) == (TEXTS, [[label] for label in LABELS])
    with pytest.raises(InputError, match=r"--text-column with one of .*'fields\.body'"):
        read(name, content, text_column="fields")


@pytest.mark.parametrize(
    ("second", "labels"), [(0.0, ["a", "b", None]), (1.0, [["a"], ["a", "b"], None])]
)
def test_spacy_cats_are_labels(read, second, labels):
    cats = [{"a": 1.0, "b": 0.0}, {"a": second, "b": True}, {}]
    lines = [json.dumps({"text": t, "cats": c}) for t, c in zip(TEXTS, cats, strict=True)]
    assert read("a.jsonl", "\n".join(lines), label_column="cats").labels == labels


QUALTRICS = [
    ["StartDate", "ResponseId", "Q1", "Q10"],
    ["Start Date", "Response ID", QUESTION, "Mood"],
    [json.dumps({"ImportId": name}) for name in ("startDate", "_recordId", "QID1_TEXT", "QID10")],
]
SURVEY_MONKEY = [
    ["Start Date", "Respondent ID", QUESTION, "Mood"],
    ["", "", "Open-Ended Response", "Response"],
]
ANSWERS = [["2024-06-03", f"R_{n}", *pair] for n, pair in enumerate(FRAME.to_numpy())]


@pytest.mark.parametrize("save", [csv, xlsx])
@pytest.mark.parametrize("header", [QUALTRICS, QUALTRICS[:2], SURVEY_MONKEY])
@pytest.mark.parametrize("column", [None, QUESTION, "thinking about"])
def test_a_survey_gives_its_answers_alone(read, save, header, column):
    content = save(*header, *ANSWERS)
    documents = read(f"a.{save.__name__}", content, text_column=column, label_column="Mood")
    assert (documents.texts, documents.labels) == (TEXTS, LABELS)


def test_a_long_name_is_shown_whole(read):
    content = csv([QUESTION, QUESTION.replace("well", "badly")], ["a b c", "d e f"])
    for column in None, "nothing", "Thinking about":
        with pytest.raises(InputError) as refusal:
            read("a.csv", content, text_column=column)
        assert QUESTION in str(refusal.value)


def test_repeated_label_columns_give_their_union(read):
    content = "Summary,Labels,Labels\none,a,b\ntwo,b,\nthree,,\n"
    options = {"text_column": "Summary", "label_column": "Labels"}
    assert read("jira.csv", content, **options, multilabel=True).labels == [["a", "b"], ["b"], None]
    with pytest.raises(InputError, match="--multilabel"):
        read("jira.csv", content, **options)


CITATIONS = {
    "tabbed": 'PT\tAU\tTI\tAB\tPY\nJ\tLi, X\t"Bees" at work\tThey fly far\t2020\t\n'
    'J\tKim, Y\tAnts at 5"\t\t2021\t\n',
    "tagged": 'FN Clarivate Analytics Web of Science\nVR 1.0\nPT J\nTI "Bees" at\n   work\n'
    'AB They fly far\nPY 2020\nER\n\nPT J\nTI Ants at 5"\nPY 2021\nER\n\nEF\n',
    "ris": 'TY  - JOUR\nTI  - "Bees" at work\nAB  - They fly far\nPY  - 2020\nER  - \n\n'
    'TY  - JOUR\nTI  - Ants at 5"\nPY  - 2021\nER  - \n',
}


@pytest.mark.parametrize("form", CITATIONS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_citations_give_a_document_for_each_record(read, form, encoding):
    documents = read("savedrecs.txt", (CITATIONS[form] * 2).encode(encoding), by="PY")
    assert documents.texts == ['"Bees" at work\nThey fly far', 'Ants at 5"'] * 2
    assert documents.groups == [2020, 2021] * 2


@pytest.mark.parametrize(
    ("above", "column"),
    [
        ("Survey of riders\ntext\n", None),
        ("Survey of riders, 2024\nComment\n", "comment"),
        ("Survey of riders\n\nComment\n", None),
        ("Survey of riders\nComment\n", None),
    ],
)
def test_one_column_may_stand_under_a_title(read, above, column):
    assert read("a.csv", above + csv(*zip(TEXTS)), text_column=column).texts == TEXTS


def test_stray_quotes_do_not_merge_the_rows_of_a_tsv(read):
    content = 'id\ttext\n1\t"Great film\n2\tdull\n3\ta screen of 5"\n'
    assert read("a.tsv", content).texts == ['"Great film', "dull", 'a screen of 5"']


def test_cells_merged_downwards_belong_to_every_row(read):
    rows = ["label", "text"], ["bad", "one"], [None, "two"], [None, "three"]
    documents = read("a.xlsx", xlsx(*rows, merged=["A2:A3"]), label_column="label")
    assert documents.labels == ["bad", "bad", None]


def test_formulas_without_results_are_named(read):
    book = xlsx(["text", "score"], ["one", "=1+1"], ["two", "=2+2"])
    with pytest.raises(InputError, match=r"2 formulas .*B2.*Open it .* save it"):
        read("a.xlsx", book, value_column="score")
    with pytest.warns(InputWarning, match="2 formulas"):
        assert read("a.xlsx", book).texts == ["one", "two"]


def test_a_strict_workbook_is_named(read):
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    book = edited(xlsx(["text"], ["one"]), usual, b"purl.oclc.org/ooxml/spreadsheetml/main")
    with pytest.raises(InputError, match="Strict Open XML"):
        read("a.xlsx", book)


@pytest.mark.filterwarnings("error")
def test_features_that_are_skipped_pass_in_silence(read):
    sparklines = b'<extLst><ext uri="{05C60535-1F16-4FD2-B633-F4F36F0B64E0}"/></extLst></worksheet>'
    book = edited(xlsx(["text"], ["a_x000d_b"]), b"</worksheet>", sparklines)
    assert read("a.xlsx", book).texts == ["a\nb"]


def test_a_percentage_is_the_same_in_a_workbook_and_its_csv(read):
    book = xlsx(["text", "rate"], ["one", 0.05], ["two", 0.07], formats={"B2": "0%", "B3": "0.0%"})
    assert read("a.xlsx", book, value_column="rate").values == [5, 7]
    assert read("a.csv", "text,rate\none,5%\ntwo,7.0%\n", value_column="rate").values == [5, 7]


def test_an_old_workbook_reads_like_a_new_one(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("answers")
    for at, name in enumerate(["label", "text", "rate", "day"]):
        sheet.write(0, at, name)
    sheet.write_merge(1, 2, 0, 0, "bad")
    for row in 1, 2:
        sheet.write(row, 1, TEXTS[row])
        sheet.write(row, 2, row / 20, xlwt.easyxf(num_format_str="0%"))
        sheet.write(row, 3, datetime(2024, 2, row), xlwt.easyxf(num_format_str="d/m/yy"))
    book.save(content := io.BytesIO())
    assert list(zip(*read("a.xls", content.getvalue()).columns.values(), strict=True)) == [
        ("bad", TEXTS[1], "5%", "2024-02-01"),
        ("bad", TEXTS[2], "10%", "2024-02-02"),
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "date",
    [
        "Mon Jun 03 2024 22:00:00 GMT-0400",
        "Mon Jun 03 2024 22:00:00 GMT-0400 (Eastern Daylight Time)",
        "2024-06-04 07:30 UTC+05:30",
        "2024/06/03 10:00:00 PM GMT-4",
        "2024-06-03T22:00:00.000-0400",
        "Mon Jun 03 22:00:00 -0400 2024",
        "3 June 2024 22:00 EDT",
        "04/Jun/24 2:00 AM",
    ],
)
def test_a_time_with_a_zone_becomes_utc(read, date):
    assert read("a.csv", f"text,at\none,{date}\n", by="at").groups == [datetime(2024, 6, 4, 2)]


def test_an_unknown_zone_is_named(read):
    with pytest.warns(InputWarning, match="unknown zones 'AEST'"):
        read("a.csv", "text,at\none,2024-06-03 10:00 AEST\n", by="at")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,at\na,2024-06-03\nb,soon\nc,2024-02-30\n", "2 cells .*'soon'.*'2024-02-30"),
        ("a.csv", "text,at\na,1,x\nb,2\nc,3,x\n", r"line 2 .* 1 more line \(4\)"),
        ("a.jsonl", '{"text": "a"}\n{"text"\n{"text"\n', r"Line 2 .* 1 more line \(3\)"),
    ],
)
def test_faults_of_a_kind_are_reported_together(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content, value_column="at")


def test_prices_as_labels_name_the_option(read):
    content = csv(["text", "price"], *(["item", price] for price in range(90, 150, 7)))
    with pytest.warns(InputWarning, match="--value-column"):
        read("a.csv", content, label_column="price")
