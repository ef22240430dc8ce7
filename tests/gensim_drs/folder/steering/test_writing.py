"""A step keeps what earlier ones worked out, and writes its files side by side."""

import gc
import shutil
import threading
import warnings
import weakref

import pytest

from gensim_drs import fit_texts, open_folder
from gensim_drs.folder.steering.answer_log import AnswerLog
from guided_topics.core import threads
from guided_topics.core.messages import warn
from guided_topics.folder import history, storage, stored
from guided_topics.folder.rows.returning import Revision
from guided_topics.workbench.jobs import Job


def contents(path):
    files = (each for each in path.rglob("*") if each.is_file())
    return {each.relative_to(path).as_posix(): each.read_bytes() for each in files}


def test_a_folder_that_stays_open_writes_what_a_fresh_one_does(folder, tmp_path, monkeypatch):
    copy, ids = shutil.copytree(folder.path, tmp_path / "copy"), folder.documents.ids
    folder._warm_up()
    for step in [
        lambda own: own.move("food", ids[0], ids[4], ids[8]),
        lambda own: own.move("non-answers", ids[1]),
        lambda own: own.hide("soup"),
        lambda own: own.split("food"),
        lambda own: own.undo(),
    ]:
        folder = step(folder)
        with monkeypatch.context() as serial:
            serial.setattr(threads, "usable_cores", lambda: 1)
            serial.setattr(stored, "_WRITERS", 1)
            step(open_folder(copy))
        assert contents(folder.path) == contents(copy)
        assert not storage.touched_tables(folder.path)
        assert folder.moved_rows == open_folder(copy).moved_rows


def test_a_new_phrase_is_counted_as_if_the_texts_were_split_again():
    texts = ["No comment", "no comment", "cold soup again", "no comment on the cold soups"] * 3
    folder = fit_texts([*texts, *(f"parcel late {n}" for n in range(9))], topics=2)
    terms = ["no comment", "cold soup"]
    preparation, counts = folder.preparation.extended(folder.said_texts, [], terms)
    added = folder.add("new", terms)
    assert added.preparation.to_json() == preparation.to_json()
    assert added.counts.toarray().tolist() == counts.toarray().tolist()
    assert counts[:, [preparation.vocabulary.index("no comment")]].sum() == 3


def test_a_new_phrase_draws_its_texts_and_no_others():
    texts = [f"{dish} {fault} dinner" for dish in ("soup", "tea") for fault in ("cold", "salty")]
    texts += [f"parcel {fault} courier" for fault in ("late", "lost", "torn")]
    folder = fit_texts([f"{text} {n}" for text in texts for n in range(9)], topics=2)
    added = folder.add("new", ["soup cold"])
    assert added.record.rows_in(2).tolist() == list(range(9))
    assert added.model.show_topic(2, 1)[0][0] == "soup cold"


@pytest.mark.parametrize("part", [(history, "keep"), (Revision, "keep")])
def test_a_step_fails_whole_if_its_history_cannot_be_kept(folder, part, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    def visible():
        return {name: own for name, own in contents(folder.path).items() if "history/" not in name}

    before, running = visible(), threading.active_count()
    monkeypatch.setattr(*part, fail)
    with pytest.raises(OSError, match="No space"):
        folder.merge(0, 1)
    assert (visible(), threading.active_count()) == (before, running)


def test_erased_texts_leave_the_memory_without_a_collection(folder):
    """The commands seldom collect garbage, and a workbench takes one step after another."""
    folder = open_folder(folder.path)
    gc.disable()
    try:
        folder._warm_up()
        folder.text_index.match("soup")
        held = [weakref.ref(own) for own in (folder.documents, folder.text_index)]
        folder = folder.remove(folder.documents.ids[0])
        assert [own() for own in held] == [None, None]
    finally:
        gc.enable()


def test_a_step_that_begins_during_the_warm_up_keeps_its_warnings(folder, monkeypatch):
    read, jobs, began, warmed = AnswerLog.read, [], threading.Event(), threading.Event()

    def step():
        began.set()
        warmed.wait()
        warn("Look at this.")

    def read_and_begin(*arguments, **options):
        jobs.append(Job("Stepping", step, str))
        began.wait()
        return read(*arguments, **options)

    monkeypatch.setattr(AnswerLog, "read", read_and_begin)
    filters = list(warnings.filters)
    folder._warm_up()
    warmed.set()
    jobs[0].wait()
    assert (jobs[0].warnings, warnings.filters) == (["Look at this."], filters)


def test_removing_rows_clears_what_an_interrupt_left_of_an_earlier_state(folder, monkeypatch):
    rmtree, text = shutil.rmtree, folder.documents.texts[0].encode()

    def interrupt(path, **options):
        if (path / storage.ROWS).exists():
            raise KeyboardInterrupt
        rmtree(path, **options)

    monkeypatch.setattr(shutil, "rmtree", interrupt)
    with pytest.raises(KeyboardInterrupt):
        folder.merge(0, 1)
    monkeypatch.setattr(shutil, "rmtree", rmtree)
    folder.remove(folder.documents.ids[0])
    assert [name for name, own in contents(folder.path).items() if text in own] == []
