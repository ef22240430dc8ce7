import csv
import io

import numpy as np
import pytest

from guided_topics.core.messages import InputWarning
from guided_topics.files.writer import Coded, Shares, Spelled, as_text, write_blocks, write_table


def test_tables_are_marked_utf8_with_commas_and_distinct_names(tmp_path):
    assert write_table(tmp_path / "t.csv", ["a", "a", "=b"], [["é", "x,\ny", "007"]]) == 1
    expected = '\ufeffa,a (2),\'=b\r\né,"x,\ny",007\r\n'
    assert (tmp_path / "t.csv").read_bytes() == expected.encode()


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_stays_text(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-3", "-1,5", "+2.5e-3", "a=b", "tab\tand\nline", "👩\u200d🔬"])
def test_other_cells_are_untouched(cell):
    assert as_text(cell) == cell


def test_control_codes_are_spelled_out():
    assert as_text("\x1b[31mred\0") == "\\x1b[31mred\\x00"


def test_a_cell_too_long_for_excel_is_kept_and_said(tmp_path):
    with pytest.warns(InputWarning, match="Excel will break up 1 row"):
        write_table(tmp_path / "t.csv", ["text"], [["a" * 40_000], ["b"]])
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [len(cell) for (cell,) in csv.reader(file)] == [4, 40_000, 1]


def test_a_failure_leaves_the_earlier_table(tmp_path):
    def rows():
        yield ["new"]
        raise OSError("disk full")

    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_table(tmp_path / "t.csv", ["text"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_whole_columns_give_the_file_that_cells_do(tmp_path):
    random = np.random.default_rng(0)
    pieces = ["", "a", " ", ",", '"', "\n", "=", "-", "1", "é", "\x1b", "\xa0"]
    texts = ["".join(random.choice(pieces, 3)) for _ in range(2500)]
    plain, formulas = [f"k-{row}" for row in range(2500)], ["1"] * 2499 + [" =1"]
    shares, is_shown = random.random((2500, 3), np.float32), random.random(2500) < 0.9
    block = [Spelled.of([texts, plain]), Shares(shares, is_shown), texts, plain, formulas]
    assert write_blocks(tmp_path / "t.csv", list("abcdefgh"), [block]) == 2500

    expected = io.StringIO(newline="")
    writer = csv.writer(expected)
    writer.writerow("abcdefgh")
    for row, (text, key) in enumerate(zip(map(as_text, texts), plain, strict=True)):
        numbers = [f"{share:.4f}" if is_shown[row] else "" for share in shares[row].tolist()]
        writer.writerow([text, key, *numbers, text, key, as_text(formulas[row])])
    assert (tmp_path / "t.csv").read_bytes() == expected.getvalue().encode("utf-8-sig")


def test_coded_cells_and_endings_give_the_file_that_cells_do(tmp_path):
    cells, codes = ["=1", 'a,"b"', ""], np.arange(2500) % 4 - 1
    tags = [f"k{row}" for row in range(2500)]
    block = [Coded(cells, codes), Spelled.of([tags]).followed_by("-7")]
    write_blocks(tmp_path / "fast.csv", "ab", [block])
    rows = [[cells[code], f"{tag}-7"] for code, tag in zip(codes, tags, strict=True)]
    write_table(tmp_path / "plain.csv", "ab", rows)
    assert (tmp_path / "fast.csv").read_bytes() == (tmp_path / "plain.csv").read_bytes()


def test_shares_reach_both_ends_and_nothing_else_is_spelled(tmp_path):
    values = np.array([[0, 1, 0.99996], [np.nan, 2, -1]])
    write_blocks(tmp_path / "t.csv", "abc", [[Shares(values, np.array([True, False]))]])
    assert (tmp_path / "t.csv").read_bytes().endswith(b"\n0.0000,1.0000,1.0000\r\n,,\r\n")
    for value in values[1]:
        with pytest.raises(ValueError, match="from 0 to 1"):
            write_blocks(tmp_path / "t.csv", "a", [[Shares(np.array([[value]]), np.ones(1, bool))]])


def test_a_lone_empty_cell_is_still_a_row(tmp_path):
    write_table(tmp_path / "t.csv", ["text"], [[""], ["a"], [""]])
    assert (tmp_path / "t.csv").read_bytes().endswith(b'text\r\n""\r\na\r\n""\r\n')
