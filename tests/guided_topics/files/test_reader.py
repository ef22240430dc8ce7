import csv
import gzip
import io
import json
import lzma
import os
import re
import unicodedata
import zipfile
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files import decoding, limits
from guided_topics.files.reader import open_table
from guided_topics.files.table import clean

pytestmark = pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")

HEADER = ["id", "text", "label"]
ROWS = [
    ["007", 'Café crème; très bon, „groß“ and "quoted"', "NA"],
    ["8", "Two\nlines\twith a tab", ""],
    ["1e3", "plain | text", "null"],
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book = Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"sheet {number}")
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")

    def read(name, content, expected=("text",), encoding=None):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(folder / name, expected, encoding)
        return [table.columns, *(row.cells for row in table)]

    return read


CLEAN = delimited()
TITLES = [["Export of tickets", "", ""], ["Made", "2024-01-01", ""], []]
JSON_LINES = "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS)
SAVED = {
    "clean.csv": CLEAN,
    "semicolons.csv": delimited(delimiter=";"),
    "tabs.csv": delimited(delimiter="\t"),
    "bars.csv": delimited(delimiter="|"),
    "tabs.tsv": delimited(delimiter="\t"),
    "excel-unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "quote-all.CSV": delimited(quoting=csv.QUOTE_ALL),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf-16-be.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32.csv": CLEAN.encode("utf-32"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "titles.csv": delimited([*TITLES, HEADER, *ROWS]),
    "empty-rows.csv": delimited([HEADER, [], ROWS[0], ["", " ", ""], *ROWS[1:], ["", "", ""]]),
    "padded.csv": delimited([[f" {cell} " for cell in row] + [""] for row in [HEADER, *ROWS]]),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.jsonl.xz": lzma.compress(JSON_LINES.encode()),
    "records.jsonl": JSON_LINES,
    "array.json": json.dumps(list(map(json.loads, JSON_LINES.splitlines())), indent=1),
    "book.xlsx": workbook([*TITLES, HEADER, *ROWS]),
    "second-sheet.xlsx": workbook([["Read me first"]], [HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, name):
    assert read(name, SAVED[name]) == [HEADER, *ROWS]


@pytest.mark.parametrize("name", ["semicolons.csv", "titles.csv", "book.xlsx"])
def test_the_header_is_found_without_knowing_any_name(read, name):
    assert read(name, SAVED[name], expected=()) == [HEADER, *ROWS]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("titles.csv", "header is line 4 .* Skipped 2 rows"),
        ("empty-rows.csv", "Skipped 2 empty rows, the first at line 2"),
        ("windows.csv", "windows.csv is not UTF-8, and was read as Windows-1252"),
        ("second-sheet.xlsx", "'sheet 1' .* not 'sheet 0'"),
    ],
)
def test_what_is_skipped_or_guessed_is_said(read, name, message):
    with pytest.warns(InputWarning, match=message):
        read(name, SAVED[name])


@given(
    st.lists(st.lists(st.text(max_size=12), min_size=3, max_size=3), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_cells_come_back(read, rows, separator, encoding):
    # Control codes mark a file as binary, and this cell marks a survey's second header.
    unusual = re.compile("[\0-\x08\x0e-\x1a\ufeff]|ImportId")
    rows = [[unusual.sub("", cell) for cell in row] for row in rows]
    rows = [[clean(cell) for cell in row] for row in rows]
    content = delimited([HEADER, *rows], delimiter=separator).encode(encoding)
    assert read("any.csv", content) == [HEADER, *filter(any, rows)]


@given(st.binary(max_size=60) | st.text('ab,;"\n\t{}[]:1', max_size=40), st.sampled_from([*SAVED]))
def test_any_bytes_give_clean_even_rows_or_an_error_that_names_the_file(read, content, name):
    try:
        (header, *rows), refusal = read(name, content), None
    except InputError as error:
        refusal = str(error)
    if refusal is not None:
        assert os.sep + name in refusal
        return
    assert header
    assert all(len(row) == len(header) and any(row) for row in rows)
    assert all(cell == cell.strip() and "\r" not in cell for row in rows for cell in row)


@given(st.lists(st.text("abé,;|' ", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_lines_of_a_text_file_come_back(read, lines):
    assert read("any.txt", "\n".join(lines)) == [["text"], *([line] for line in lines)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["clean.csv", "bom.csv", "excel-unicode.txt", "records.jsonl"])
def test_a_file_that_needs_no_guess_gets_no_warning(read, name):
    assert read(name, SAVED[name]) == [HEADER, *ROWS]


def test_one_column_keeps_its_commas(read):
    content = 'text\nyes, and no\nwell, well\n"quoted, too"\n'
    assert read("one.csv", content) == [["text"], ["yes, and no"], ["well, well"], ["quoted, too"]]


def test_a_cell_that_equals_an_expected_name_is_not_the_header(read):
    rows = [["comment", "kind"], ["hello", "text"], ["bye", "image"]]
    assert read("kinds.csv", delimited(rows)) == rows


def test_an_unnamed_index_column_gets_a_name(read):
    assert read("pandas.csv", ",body\n0,a\n1,b\n") == [["column 1", "body"], ["0", "a"], ["1", "b"]]


def test_bare_quotes_in_even_rows_are_text(read):
    rows = read("bare.tsv", 'id\ttext\n1\t"Great" film\n2\t"Never closed\n3\tlast\n')
    assert [text for _, text in rows[1:]] == ['"Great" film', '"Never closed', "last"]


def test_a_very_long_cell_is_whole(read):
    long = "word, " * 200_000 + "end"
    assert read("long.csv", delimited([HEADER, ["1", long, "a"]]))[1][1] == long


def test_a_text_file_has_one_document_a_line(read):
    assert read("a.txt", 'one, two\n\n"three\n') == [["text"], ["one, two"], ['"three']]


def test_json_values_stay_as_typed_and_keys_may_vary(read):
    content = '{"id": 1.10, "text": "a\\ud800"}\n{"text": null, "tags": ["x"], "ok": true}\n'
    assert read("a.jsonl", content) == [
        ["id", "text", "tags", "ok"],
        ["1.10", "a\ufffd", "", ""],
        ["", "", '["x"]', "true"],
    ]


def test_a_sheet_reads_as_excel_shows_it(read):
    book = Workbook()
    book.active.append(["id", "text", "when", "score"])
    book.active.append([7, "a_x000D_\nb", datetime(2024, 2, 1), 0.1 + 0.2])
    book.active["A2"].number_format = "000"
    book.save(content := io.BytesIO())
    assert read("a.xlsx", content.getvalue())[1] == ["007", "a\nb", "2024-02-01", "0.3"]


def test_another_script_needs_its_encoding(read):
    content = "text\nПривет, мир\n".encode("cp1251")
    with pytest.warns(InputWarning, match=r"Windows-1252, as in 'Ïðèâåò'.*--encoding"):
        read("ru.csv", content)
    assert read("ru.csv", content, encoding="cp1251")[1] == ["Привет, мир"]
    with pytest.raises(InputError, match="'klingon' is not an encoding"):
        read("ru.csv", content, encoding="klingon")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_without_a_mark_needs_its_encoding(read, encoding):
    with pytest.raises(InputError, match="without a byte-order mark, pass --encoding"):
        read("wide.csv", CLEAN.encode(encoding))
    assert read("wide.csv", CLEAN.encode(encoding), encoding=encoding) == [HEADER, *ROWS]


@pytest.mark.parametrize("name", ["clean.csv", "bom.csv", "utf-32.csv"])
def test_a_mark_or_valid_utf_8_outranks_the_given_encoding(read, name):
    assert read(name, SAVED[name], encoding="cp1251") == [HEADER, *ROWS]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_late_stray_byte_in_utf_8_is_refused_by_its_line(read, monkeypatch, line_end):
    monkeypatch.setattr(decoding, "_BLOCK", 16)
    with pytest.raises(InputError, match=r"Line 3,001 of .*mixed.txt is not valid utf-8"):
        read("mixed.txt", f"café crème{line_end}".encode() * 3000 + b"caf\xe9")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_tells_the_encoding_wherever_it_is(read, monkeypatch, encoding):
    monkeypatch.setattr(decoding, "_BLOCK", 8)
    for size in range(1, 30):
        lines = ["a" * size, "é €5 né à côté"]
        rows = read("late.txt", "\n".join(lines).encode(encoding))
        assert rows == [["text"], *([line] for line in lines)]


@pytest.mark.parametrize("content", [b"a", b"caf\xe9", b"\xef\xbb\xbf", b"\x81\x8d", b""])
def test_no_installed_detector_is_asked(read, monkeypatch, caplog, content):
    monkeypatch.setattr("bs4.dammit._chardet_dammit", lambda _: pytest.fail("It was asked."))
    with suppress(InputError):
        read("a.txt", content)
    assert not caplog.records


def test_a_folder_has_ids_and_labels_from_its_paths(tmp_path):
    for name in ["b/2.txt", "a/deep/1.TXT", "loose.md", "a/.hidden", "a/picture.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(f"café\r\n{name}".encode("cp1252"))
    with pytest.warns(InputWarning, match="a/picture.png"):
        table = open_table(tmp_path)
    assert [table.columns, *(row.cells for row in table)] == [
        ["id", "label", "text"],
        ["a/deep/1.TXT", "a", "café\na/deep/1.TXT"],
        ["b/2.txt", "b", "café\nb/2.txt"],
        ["loose.md", "", "café\nloose.md"],
    ]


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CLEAN)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "id,text\n1,a\n2,b, and c\n", "more cells in line 3"),
        ("a.csv", 'id,text\n1,"a, b\n2,c\n', "quote in line 2"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "a.csv.gz is cut short or damaged"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 .* not valid JSON"),
        ("a.jsonl", "[" * 100_000, "Line 1 .* nested too deeply"),
        ("a.json", '["a", "b"]', "other than objects"),
        ("a.xlsx", SAVED["book.xlsx"][:-100], "a.xlsx is damaged"),
        ("a.zip", zipped(), "not an xlsx workbook"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "password-protected, or is not an xls"),
        ("a.csv", bytes(range(256)), "not text"),
        ("a.csv", "text" + ",c" * 20_000, "more than 16,384 columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_named_with_its_fault(read, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(name, content)
    assert os.sep + name in str(refusal.value)


def test_runaway_files_are_refused(read, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_LINE", 1000)
    with pytest.raises(InputError, match=r"Line 2 .* runs on"):
        read("a.txt", "short\n" + "a" * 2000)
    monkeypatch.setattr(limits, "_ALLOWANCE", 1000)
    with pytest.raises(InputError, match="unpacks to more than 200 times"):
        read("a.txt.gz", gzip.compress(b"a\n" * 2_000_000))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="ordinary file"):
        open_table(tmp_path / "pipe")
