import shutil

import numpy as np
import pytest

from gensim_drs import fit_file, open_folder
from gensim_drs.folder import DrsFolder
from guided_topics.core.messages import InputError
from tests.test_saved_formats import SAVED
from tests.tickets import read_csv, tickets, write_csv

STEPS = {
    "rename": lambda folder: folder.rename("login", "access"),
    "split": lambda folder: folder.split("delivery", into=3),
    "add": lambda folder: folder.add("soups", "SOUP"),
    "move": lambda folder: folder.move("billing", "a003", "a007"),
    "merge": lambda folder: folder.merge("food", "delivery"),
    "drop": lambda folder: folder.drop("food"),
}


def column(folder, name, on=None):
    rows = read_csv(folder.path / "documents.csv")
    return [row[name] for row in rows if on in (None, row.get("on"))]


def tables(folder):
    return [(folder.path / name).read_bytes() for name in ("documents.csv", "topics.csv")]


def test_each_step_leaves_other_subjects_alone_and_undo_restores_every_byte(folder):
    states, kept = [], [column(folder, "topic", on) for on in ("billing", "login")]
    for kind, step in STEPS.items():
        states.append(tables(folder))
        folder = step(folder)
        assert folder.steps[-1].kind == kind
        assert tables(folder) != states[-1]
        assert [column(folder, "topic", on) for on in ("billing", "login")] == kept
        assert open_folder(folder.path).topics == folder.topics
    for state in reversed(states):
        folder = folder.undo()
        assert tables(folder) == state


def test_the_first_id_survives_a_merge_and_no_id_is_used_again(folder):
    food, login = (int(column(folder, "topic", on)[0]) for on in ("food", "login"))
    merged = folder.merge(food, "LOGIN")
    assert set(column(merged, "topic", "login")) == {str(food)}
    assert merged.steps[-1].flows == [(login, "login", food, "food", 40)]
    assert merged.split(food).undo().split(food).steps[-1].new_topics == [5]
    assert len({*column(merged, "topic", "food"), *column(merged, "topic", "login")}) == 2
    with pytest.raises(InputError, match=f"Topic {login} is gone"):
        merged.drop(login)


def test_moves_teach_similar_texts_here_and_in_apply(tmp_path):
    options = {"id_column": "ticket", "topics": 3}
    rows = tickets(300) + [
        tickets()[0] | {"ticket": f"v{row}", "text": f"voucher coupon discount {word}"}
        for row, word in enumerate(["invoice", "payment", "card", "code", "code expired"] * 2)
    ]
    folder = fit_file(write_csv(tmp_path / "in.csv", rows), tmp_path / "out", **options)
    target = next(each for each in range(3) if each not in folder.results.main[300:])
    moved = folder.move(target, "v0", "v1", "v3")
    assert (moved.results.main[300:] == target).all()
    assert np.array_equal(moved.results.main[:300], folder.results.main[:300])
    assert moved.annotate(["a discount coupon"]).main.tolist() == [target]


def test_edits_survive_answers_and_new_rows(folder, write):
    folder = folder.move("billing", "a003").add("soups", "soup")
    names = [topic.name for topic in folder.topics]
    folder.add_answer(3, 7, 0)
    folder = folder.refit().update(write("b", ["food", "login"]))
    assert [topic.name for topic in folder.topics] == names
    assert column(folder, "topic_name")[3] == "billing"
    with pytest.raises(InputError, match="would lose the edits"):
        folder.refit(num_topics=2)


def test_one_wrong_answer_moves_few_texts(folder):
    before = folder.results.main
    folder.add_answer(0, 1, 4)
    assert np.mean(folder.refit().results.main == before) >= 0.98


def test_a_bad_step_names_its_cause_and_changes_nothing(folder):
    before = tables(folder)
    for step, cause in [
        (lambda: folder.rename("biling", "x"), "Did you mean 'billing'"),
        (lambda: folder.rename("food", "Login"), "named 'login' already"),
        (lambda: folder.rename("food", "12"), "taken for an id"),
        (lambda: folder.rename("food", " "), "1 to 200 characters"),
        (lambda: folder.merge("food", "food"), "two different"),
        (lambda: folder.split("food", into=50), "too few or too alike"),
        (lambda: folder.add("zoo", "zebra"), "No text has"),
        (lambda: folder.move("food", "a001", "z9"), "No document has the id 'z9'"),
        (lambda: folder.search(" "), "query is empty"),
    ]:
        with pytest.raises(ValueError, match=cause):
            step()
    assert tables(folder) == before


def test_a_step_through_a_stale_folder_builds_on_the_newer_fit(folder):
    folder.rename("food", "meals")
    assert {"meals", "access"} < {topic.name for topic in folder.rename("login", "access").topics}


def test_search_finds_the_topic_and_its_texts(folder):
    found = folder.search("Cold SOUP", top=3)
    assert found.topics[0].name == "food"
    assert [{"cold", "soup"} <= set(hit.text.split()) for hit in found.documents] == [True] * 3


def test_a_folder_of_the_first_release_is_edited_updated_and_restored(tmp_path):
    folder = open_folder(shutil.copytree(SAVED / "drs-folder-1/out", tmp_path / "out"))
    before, topics = tables(folder), column(folder, "topic")
    more = write_csv(tmp_path / "more.csv", [{"text": "refund the invoice"}])
    folder = folder.rename(0, "first").update(more)
    assert column(folder, "topic") == [*topics, topics[0]]
    assert set(column(folder.merge("first", 1), "topic_name")) == {"first"}
    assert tables(folder.undo().undo().undo()) == before
    with pytest.raises(InputError, match="no step to undo"):
        folder.undo()


def no_links(*_):
    raise OSError("This file system has no hard links.")


@pytest.mark.parametrize("trouble", ["damage", "no links"])
def test_a_step_copes_with_files_that_it_cannot_link(folder, trouble, monkeypatch):
    rows = folder.path / "model/documents.json"
    content = rows.read_bytes()
    if trouble == "damage":
        rows.write_bytes(content[:-9])
    else:
        monkeypatch.setattr("os.link", no_links)
    folder.rename("login", "access").undo()
    assert rows.read_bytes() == content
    assert open_folder(folder.path).topics == folder.topics


@pytest.mark.parametrize("trouble", ["damage", "no file ids"])
def test_undo_finds_the_inputs_that_a_later_step_changed(folder, trouble, monkeypatch):
    before, words = tables(folder), folder.path / "model/preparation.json"
    if trouble == "damage":
        words.write_bytes(words.read_bytes()[:-9])
    else:  # On some network drives, any two files seem to be one.
        monkeypatch.setattr("pathlib.Path.samefile", lambda *_: True)
    assert tables(folder.rename("login", "access").hide("invoice").undo().undo()) == before


def test_what_steps_keep_in_memory_changes_no_file(folder, tmp_path):
    copy = folder.save(tmp_path / "copy").path
    for step in [*STEPS.values(), lambda own: own.hide("garage", "invoice"), DrsFolder.undo]:
        folder = step(folder)
        opened = open_folder(copy)._with(encoder=folder.encoder)
        assert tables(step(opened)) == tables(folder)
        assert (copy / "report.html").read_bytes() == (folder.path / "report.html").read_bytes()


def test_the_history_has_the_rows_only_once_a_step_has_changed_them(folder, write):
    def has_rows(digest):
        return (folder.path / "history" / f"{digest}.gz").exists()

    rows, before = folder.steps[-1].kept_files["model/documents.json"], tables(folder)
    hidden = folder.hide("invoice")
    assert not has_rows(rows)
    hidden.update(write("b", ["parking"]), encoder=folder.encoder).rename("login", "access")
    assert has_rows(rows)
    for _ in range(3):
        open_folder(folder.path).undo()
    assert tables(folder) == before
    assert open_folder(folder.path).undo().documents == folder.documents
