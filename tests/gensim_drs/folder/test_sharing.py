"""Several commands at one folder."""

import errno
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import pytest

from gensim_drs import fit_file, open_folder
from gensim_drs.folder import drs_folder
from guided_topics.folder import locks
from tests.tickets import read_csv, tickets, write_csv


@pytest.fixture
def out(tmp_path):
    fit_file(write_csv(tmp_path / "old.csv", tickets(30)), tmp_path / "out", topics=2)
    write_csv(tmp_path / "new.csv", tickets(45))
    return tmp_path / "out"


def overwrite(out):
    return fit_file(out.with_name("new.csv"), out, topics=3, overwrite=True)


def sizes(out):
    folder = open_folder(out)
    assert len(read_csv(out / "documents.csv")) == len(folder.documents)
    assert len(read_csv(out / "topics.csv")) == len(folder.topics)
    return len(folder.documents), len(folder.topics)


def test_a_stale_folder_refits_the_newer_fit_and_cannot_write_over_it(out):
    stale = open_folder(out)
    overwrite(out)
    stale.add_answer(0, 3, 1)
    assert stale.refit().fitted_triplets.tolist() == [[0, 3, 1]]
    with pytest.raises(ValueError, match="Another command wrote"):
        replace(stale)._write()
    assert sizes(out) == (45, 3)


def test_a_fit_without_overwrite_keeps_one_that_appeared_meanwhile(out, monkeypatch):
    def fit_after_another(folder, *given, **options):
        monkeypatch.undo()
        overwrite(out.with_name("raced"))
        return folder.new_model(*given, **options)

    monkeypatch.setattr(drs_folder.DrsFolder, "new_model", fit_after_another)
    with pytest.raises(ValueError, match="--overwrite"):
        fit_file(out.with_name("old.csv"), out.with_name("raced"), topics=2)
    assert sizes(out.with_name("raced")) == (45, 3)


def test_a_writer_waits_for_a_reader_to_finish(out, monkeypatch):
    read, moving, writer = drs_folder.read_model, locks.moving, ThreadPoolExecutor(1)
    is_staged, reader, written = threading.Event(), threading.current_thread(), []

    def noting(folder):
        if threading.current_thread() is not reader:
            is_staged.set()
        return moving(folder)

    def read_slowly(*given, **more):
        written.append(writer.submit(overwrite, out))
        assert is_staged.wait(60)
        with pytest.raises(TimeoutError):
            written[0].result(0.5)
        return read(*given, **more)

    with monkeypatch.context() as patch:
        patch.setattr(locks, "moving", noting)
        patch.setattr(drs_folder, "read_model", read_slowly)
        assert len(open_folder(out).topics) == 2
    written[0].result()
    assert sizes(out) == (45, 3)


def test_writers_and_readers_at_once_all_succeed(out):
    steps = [overwrite, open_folder, lambda out: open_folder(out).refit(), open_folder] * 3
    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(lambda step: step(out), steps))
    assert {(len(f.documents), len(f.topics)) for f in folders} <= {(30, 2), (45, 3)}
    assert sizes(out) == (45, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize(
    ("change", "after"),
    [
        (overwrite, (45, 3)),
        (lambda out: open_folder(out).merge(0, 1), (30, 1)),
        (lambda out: open_folder(out).update(out.with_name("more.csv")), (31, 2)),
    ],
)
def test_a_kill_leaves_the_fit_before_or_after_and_no_lock(out, change, after):
    write_csv(out.with_name("more.csv"), tickets(31)[-1:])

    def die_at(step):
        moves = count()

        def watch(event, arguments):
            is_move = event == "os.rename" and "-complete" in f"{arguments[0]}{arguments[1]}"
            if is_move and next(moves) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        change(out)

    for step, expected in [(0, (30, 2)), (4, after)]:
        child = multiprocessing.get_context("fork").Process(target=die_at, args=[step])
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        assert sizes(out) == expected
        open_folder(out).refit()


def test_a_folder_that_cannot_be_written_still_opens(out, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(locks, "moving", refuse)
    monkeypatch.setattr(locks.os, "open", refuse)
    assert sizes(out) == (30, 2)
