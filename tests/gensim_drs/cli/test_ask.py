import os
import re
import select
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from gensim_drs import cli, fit_file, open_folder
from gensim_drs.cli import ask
from tests.tickets import tickets, write_csv


@pytest.fixture
def out(tmp_path):
    fit_file(write_csv(tmp_path / "tickets.csv", tickets()), tmp_path / "out", topics=3)
    return tmp_path / "out"


def answer(out, keys, *options):
    result = CliRunner().invoke(cli.app, ["ask", str(out), *options], keys, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_each_key_records_the_text_that_was_shown_under_it(out):
    names = {topic.name for topic in open_folder(out).topics}
    shown = [" ".join(part.split()) for part in answer(out, "1x92unsq").split("Question ")[1:]]
    folder = open_folder(out)
    texts, (first, none, skipped) = folder.documents.texts, folder.answers()
    assert re.match(rf"1, for \d+ texts? {texts[first.row]} \[1\] ", shown[0])
    for number, row in enumerate(first.candidates, 1):
        assert any(f"[{number}] {name} {texts[row]} " in shown[0] for name in names)
    assert "Took back the last answer." in shown[2]
    assert shown[3].partition("Which is")[0] == shown[1].partition("Which is")[0]
    assert (first.choice, none.choice, none.skipped, skipped.skipped) == (0, None, False, True)
    assert folder.fitted_triplets.tolist() == [list(each) for each in first.triplets()]


def test_it_resumes_refits_on_the_way_and_never_asks_twice(out):
    assert answer(out, "1111", "--refit-every", "2").count("Refitting") == 2
    assert answer(out, "11").startswith("Question 5, ")
    assert len({given.row for given in open_folder(out).answers()}) == 6
    assert "Took back" in answer(out, "uq")
    assert len(open_folder(out).answers()) == 5


def test_an_interrupt_loses_no_answer_and_the_next_run_refits(out, monkeypatch):
    def keys():
        yield "1"
        raise KeyboardInterrupt

    pressed = keys()

    with monkeypatch.context() as patch:
        patch.setattr(ask, "_read_key", lambda allowed: next(pressed))
        with pytest.raises(KeyboardInterrupt):
            ask.ask_questions(open_folder(out), 25)
    assert answer(out, "q").startswith("Refitting with 1 answer.")


def test_a_small_file_runs_out_of_questions(tmp_path):
    rows = [{"text": text} for text in ["red fox \x1b[2J", "red owl", "old owl"]]
    fit_file(write_csv(tmp_path / "three.csv", rows), tmp_path / "out", topics=2)
    printed = answer(tmp_path / "out", "1" * 9)
    assert "nothing left to ask" in printed
    assert "\\x1b[2J" in printed
    assert 1 <= len(open_folder(tmp_path / "out").answers()) <= 3


def test_a_terminal_needs_one_key_and_no_enter(out):
    pty = pytest.importorskip("pty", reason="This system has no pseudo-terminals.")
    import termios

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "gensim_drs", "ask", out]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)

    def wait_for_question():
        printed = b""
        while b"q: quit" not in printed or termios.tcgetattr(theirs)[3] & termios.ICANON:
            assert process.poll() is None, printed
            if select.select([ours], [], [], 0.05)[0]:
                printed += os.read(ours, 4096)
        return printed

    try:
        assert b"Question 1" in wait_for_question()
        os.write(ours, b"1")
        assert b"Question 2" in wait_for_question()
        assert len(open_folder(out).answers()) == 1
        os.write(ours, b"q")
        assert process.wait() == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    assert [step.kind for step in open_folder(out).steps] == ["refit"]
