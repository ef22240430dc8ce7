"""Chats, mails, Word documents, and other exports that hold more than the texts."""

import csv
import sys
import zipfile
from datetime import datetime

import pytest

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files import decoding, writer
from guided_topics.files.documents import Reading
from guided_topics.files.formats import delimited
from guided_topics.files.loading import read_documents

pytestmark = pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")

MAIL = "From: a@b.example\nDate: Mon, 3 Jun 2024 09:00:00 +0100\nSubject: Late\n\nIt is =\nlate.\n"
MAIL = f"Content-Transfer-Encoding: quoted-printable\n{MAIL}"


def read(path, content, **reading):
    path.write_text(content, "utf-8")
    return read_documents(path, Reading(**reading))


def write_docx(path):
    def run(text):
        return f"<w:r><w:t xml:space='preserve'>{text}</w:t></w:r>"

    body = (
        f"<w:p>{run('Fish &amp; ')}<w:ins>{run('chips')}</w:ins><w:del>{run('peas')}</w:del></w:p>"
        f"<w:p/><w:p>{run('Two')}<w:r><w:br/></w:r>{run('lines')}</w:p>"
        f"<w:tbl><w:tr><w:tc><w:p>{run('A cell')}</w:p></w:tc></w:tr></w:tbl>"
    )
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(path, "w") as archive:
        page = f"<w:document xmlns:w='{space}'><w:body>{body}</w:body></w:document>"
        archive.writestr("word/document.xml", page)
    return path


@pytest.mark.parametrize(
    "form",
    [
        "[14/03/24, 9:05:00\u202fAM] {}",
        "\u200e[14.03.24, 09:05:00] {}",
        "3/14/24, 9:05 AM - {}",
        "2024-03-14 09:05:00 From {}",
    ],
)
def test_a_chat_has_a_document_for_each_message(tmp_path, form):
    said = ["Ana made the group", "Ana B: one, two\nthree: four", "+44 77: five"]
    documents = read(
        tmp_path / "chat.txt", "\n".join(map(form.format, said)), by=["date", "sender"]
    )
    assert documents.texts == ["one, two\nthree: four", "five"]
    dates = [datetime(2024, 3, 14, 9, 5)] * 2
    assert documents.groupings == {"date": dates, "sender": ["Ana B", "+44 77"]}


def test_a_mailbox_has_a_document_for_each_mail(tmp_path):
    content = f"From a@b.example Mon Jun  3 09:00:00 2024\n{MAIL}\n" * 2
    documents = read(tmp_path / "inbox", content, by="date")
    assert documents.texts == ["It is late."] * 2
    assert documents.groups == [datetime(2024, 6, 3, 8)] * 2


def test_word_documents_are_read_alone_and_in_a_folder(tmp_path):
    paragraphs = ["Fish & chips", "Two\nlines", "A cell"]
    assert read_documents(write_docx(tmp_path / "a.docx"), Reading()).texts == paragraphs
    (tmp_path / "~$a.docx").write_text("open in Word")
    (tmp_path / "b.eml").write_text(MAIL)
    texts = read_documents(tmp_path, Reading()).texts
    assert texts == ["\n\n".join(paragraphs), "Late\nIt is late."]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.docx", "not a Word document"), ("a.doc", "Save it as .docx"), ("a.vtt", "subtitles")],
)
def test_what_cannot_be_read_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, "WEBVTT")


@pytest.mark.parametrize("name", ["replyContent", "from us"])
def test_canned_replies_are_not_taken_for_the_texts(name):
    words = [
        "slow",
        "crash",
        "login",
        "battery",
        "price",
        "adverts",
        "update",
        "sound",
        "screen",
        "search",
        "camera",
        "map",
    ]
    reviews = [f"{a} and {b} {a[::-1]}" for a in words for b in words]
    reply = "Thank you for your review. We are sorry to hear it, and will look into it for you."
    assert read_documents({"content": reviews, name: [reply] * 144}, Reading()).texts == reviews


@pytest.mark.parametrize("limit", [1000, sys.maxsize >> 33])
def test_a_cell_of_many_lines_is_held_to_the_limit(tmp_path, monkeypatch, limit):
    for module in (decoding, delimited):
        monkeypatch.setattr(module, "MAX_LINE", 1000)
    earlier = csv.field_size_limit(limit)
    try:
        with pytest.raises(InputError, match=r"A cell in line 3 .* runs on"):
            read(tmp_path / "a.csv", 'id,text\n1,a\n2,"' + "a line\n" * 200 + '"\n3,b\n')
    finally:
        csv.field_size_limit(earlier)


def test_parquet_gives_nanoseconds_and_short_numbers_as_they_were_meant(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    at, score = pa.array([1704085200_000000001], pa.timestamp("ns")), pa.array([0.1], pa.float32())
    inner = pa.StructArray.from_arrays([at, score], ["at", "score"])
    table = pa.table({"text": ["a"], "at": at, "score": score, "inner": inner})
    parquet.write_table(table, tmp_path / "a.parquet")
    [row] = zip(*read_documents(tmp_path / "a.parquet", Reading()).columns.values(), strict=True)
    assert row == ("a", "2024-01-01 05:00:00", "0.1", '{"at": "2024-01-01 05:00:00", "score": 0.1}')
    lists = pa.array([[0.1]], pa.large_list(pa.float32()))  # as Polars writes them
    parquet.write_table(pa.table({"text": ["a"], "scores": lists}), tmp_path / "a.parquet")
    assert read_documents(tmp_path / "a.parquet", Reading()).columns["scores"] == ["[0.1]"]


def test_an_old_workbook_may_have_a_number_in_a_date_cell(tmp_path):
    xlwt = pytest.importorskip("xlwt")
    sheet = (book := xlwt.Workbook()).add_sheet("a")
    for column, (name, cell) in enumerate([("text", "a"), ("phone", 4412345678)]):
        sheet.write(0, column, name)
        sheet.write(1, column, cell, xlwt.easyxf(num_format_str="yyyy-mm-dd"))
    book.save(tmp_path / "a.xls")
    assert list(
        zip(*read_documents(tmp_path / "a.xls", Reading()).columns.values(), strict=True)
    ) == [("a", "#VALUE!")]


@pytest.mark.parametrize("limit", ["_EXCEL_ROWS", "_EXCEL_COLUMNS"])
def test_a_table_that_excel_would_cut_off_gets_a_warning(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(writer, limit, 2)
    with pytest.warns(InputWarning, match="Excel will show only"):
        writer.write_table(tmp_path / "a.csv", [*"abc"], [[*"123"], [*"456"]])
