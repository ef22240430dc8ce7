import subprocess
import sys

import pytest
from typer.testing import CliRunner

from gensim_drs import cli
from tests.tickets import read_csv, results_in, tickets, write_csv


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "tickets.csv", tickets())
    return lambda line: CliRunner().invoke(cli.app, line.split(" "), catch_exceptions=False)


def test_fit_then_apply(run, tmp_path):
    (tmp_path / "triplets.csv").write_text("anchor,closer,farther\n000,003,001\n")
    fitted = run("fit tickets.csv --out out --id-column ticket --triplets triplets.csv --topics 3")
    assert (fitted.exit_code, fitted.stderr) == (0, "")
    assert fitted.stdout.startswith("3 topics in 120 documents")
    applied = [sys.executable, "-m", "gensim_drs", "apply", "out", "tickets.csv", "--out", "a.csv"]
    assert subprocess.check_output(applied, text=True) == "Wrote 120 rows to a.csv.\n"
    assert read_csv(tmp_path / "a.csv") == results_in(tmp_path / "out")


def test_only_the_largest_of_many_topics_are_shown(run):
    lines = run("fit tickets.csv --out out --topics 35").stdout.splitlines()
    assert (len(lines), lines[-2].strip()) == (33, "and 5 more, in topics.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv --out out", "no file absent.csv"),
        ("fit tickets.csv --out out --label-column teem", "no column 'teem'"),
        ("fit tickets.csv --out out --value-column team", "'billing' in line 2"),
        ("fit tickets.csv --out out --label-column team --value-column stars", "not both"),
        ("fit tickets.csv --out out --label-column team --triplets t.csv", "only one"),
        ("fit tickets.csv --out out --topics 0", "--topics"),
        ("fit tickets.csv --out out --seed -1", "--seed"),
        ("fit tickets.csv --out out --max-df 50", "--max-df"),
        ("fit tickets.csv --out out --dates dmy", "day-first"),
        ("fit tickets.csv --out tickets.csv/out", "not a folder"),
        ("fit \x1b[2J.csv --out out", "\\x1b[2J.csv"),
        ("apply out tickets.csv --out a.csv", "out is not a folder"),
    ],
)
def test_an_error_is_one_line_that_names_its_cause(run, tmp_path, line, cause):
    result = run(line)
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1
    assert cause in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["tickets.csv"]


def test_control_codes_never_reach_the_terminal(run, tmp_path):
    write_csv(tmp_path / "codes.csv", tickets() + 2 * [tickets()[0] | {"text": "\x1b]0;x\x07"}])
    (tmp_path / "seeds.txt").write_text("\x1b[2Jbilling: invoice")
    result = run("fit codes.csv --out out --seed-words seeds.txt")
    assert "\\x1b[2Jbilling" in result.stdout
    assert "Warning: Found 1 repeat" in result.stderr
    assert not {"\x1b", "\x07"} & set(result.output)


def test_edit_update_and_search_say_what_they_did(run, tmp_path):
    run("fit tickets.csv --out out --id-column ticket --topics 3")
    write_csv(tmp_path / "more.csv", [tickets(1, seed=1)[0] | {"ticket": "new"}])
    for line, said in [
        ("edit out rename 0 first", "to “first”"),
        ("edit out merge first 1", "Of 120 texts, 40 changed topic"),
        ("edit out undo", "Undid this step: Merged 1"),
        ("edit out split 2 --into 3", "New topics: 3 "),
        ("update out more.csv", "Added 1 row of more.csv"),
        ("update out more.csv", "already has every row"),
        ("update out", "no new names or topics"),
        ("search out courier --top 1", "courier"),
        ("search out zebra", "Nothing matches 'zebra'"),
    ]:
        result = run(line)
        assert (result.exit_code, said in result.stdout) == (0, True), result.output
    assert "quotes" in run("edit out rename 0 two words").stderr
