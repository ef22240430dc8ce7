import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gensim_drs.folder import drs_folder as folder_module
from gensim_drs.folder.drs_folder import open_folder
from gensim_drs.folder.from_file import fit_file
from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files import loading
from tests.tickets import SUBJECTS, read_csv, results_in, tickets, write_csv


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "tickets.csv", tickets())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fitted(file, out):
    return fit_file(file, out, id_column="ticket", topics=3)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def agreement(out, column):
    rows = read_csv(out / "documents.csv")
    return adjusted_rand_score([row[column] for row in rows], [row["topic"] for row in rows])


def test_the_tables_hold_the_input_then_the_results(fitted, out):
    documents, topics = read_csv(out / "documents.csv"), read_csv(out / "topics.csv")
    assert [dict(list(row.items())[:6]) for row in documents] == tickets()
    assert list(topics[0]) == ["id", "name", "share", "top_words", "documents", "key"]
    assert sum(float(topic["share"]) for topic in topics) == pytest.approx(1, abs=1e-3)
    assert all(row["topic_name"] == topics[int(row["topic"])]["name"] for row in documents)
    assert all(row["topic_share"] == row[f"topic_{row['topic']}"] for row in documents)
    assert agreement(out, "team") == 1


@pytest.mark.parametrize("guide", [{"label_column": "mood"}, {"value_column": "stars"}])
def test_topics_follow_the_chosen_column(file, out, guide):
    fit_file(file, out, topics=2)
    assert agreement(out, "mood") < 0.1
    fit_file(file, out, topics=2, overwrite=True, **guide)
    assert agreement(out, "mood") > 0.9


def test_subfolders_are_labels(tmp_path, out):
    for row in tickets(30):
        (folder := tmp_path / "texts" / row["mood"]).mkdir(parents=True, exist_ok=True)
        (folder / f"{row['ticket']}.txt").write_text(row["text"])
    fitted = fit_file(tmp_path / "texts", out)
    labels = np.array(fitted.documents.labels)[fitted.given_triplets]
    assert len(labels) == 300
    assert (labels[:, 0] == labels[:, 1]).all()


def test_seed_words_name_topics_in_any_case(file, out, tmp_path):
    (seeds := tmp_path / "seeds.txt").write_text("Access: PASSWORD, fingerprint, reset\n")
    with pytest.warns(InputWarning, match="'fingerprint'"):
        fit_file(file, out, seed_words=seeds, topics=3)
    first = open_folder(out).refit().topics[0]
    assert first.name == "Access"
    assert {word for word, _ in first.words[:6]} == set(SUBJECTS["login"].split())


def test_an_opened_folder_is_the_one_that_was_fitted(file, out):
    fitted = fit_file(file, out, value_column="opened", phrases=True, seed=3)
    opened = open_folder(out)
    assert opened.documents == fitted.documents
    assert opened.topics == fitted.topics
    assert np.array_equal(opened.triplets(), fitted.given_triplets)
    assert np.array_equal(opened.model.training_topics, fitted.model.training_topics)
    assert np.array_equal(opened.refit().model.state.sstats, fitted.model.state.sstats)
    assert {path.suffix for path in contents(out)} <= {".csv", ".json", ".npz", ".html", ""}


def test_applying_in_batches_repeats_the_fit_row_for_row(fitted, file, out, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_BATCH_ROWS", 7)
    assert open_folder(out).apply(file, tmp_path / "applied.csv") == 120
    assert read_csv(tmp_path / "applied.csv") == results_in(out)


def test_a_text_of_no_known_word_keeps_its_row_and_is_flagged(fitted, tmp_path):
    rows = [{"topic": "mine", "text": text} for text in ["=zebra", "", "refund"]]
    with pytest.warns(InputWarning, match="1 of 3 texts"):
        fitted.apply(write_csv(tmp_path / "new.csv", rows), tmp_path / "applied.csv")
    applied = read_csv(tmp_path / "applied.csv")
    assert [row["no_known_words"] for row in applied] == ["TRUE", "TRUE", "FALSE"]
    assert [applied[0][name] for name in ("text", "topic", "topic (2)")] == ["'=zebra", "mine", ""]


def test_answers_are_saved_at_once_and_steer_a_refit(file, out):
    fitted = fit_file(file, out, topics=2)
    random = np.random.default_rng(0)
    for anchor in range(120):
        fitted.add_answer(anchor, *(anchor + 2 * random.integers(1, 59, 2) + [0, 1]) % 120)
    fitted.add_answer(0, 1, 2, skipped=True)
    refitted = open_folder(out).refit()
    assert len(refitted.answers()) == 121
    assert len(open_folder(out).fitted_triplets) == 120
    assert agreement(out, "mood") > 0.75
    refitted.refit(passes=1)  # a change of the model starts afresh
    assert agreement(out, "mood") > 0.9


def test_an_answer_given_during_a_refit_is_kept(fitted, monkeypatch):
    write = folder_module.write_model
    fitted.add_answer(1, 4, 0)
    monkeypatch.setattr(
        folder_module, "write_model", lambda *given: (fitted.add_answer(0, 3, 1), write(*given))
    )
    assert fitted.refit().answers() == [(1, 4, 0, False), (0, 3, 1, False)]


def test_a_torn_answer_costs_no_other(fitted, out):
    fitted.add_answer(0, 3, 1)
    with (out / "answers.jsonl").open("a") as log:
        log.write('{"ids": ["00')
    fitted.add_answer(1, 4, 2)
    with pytest.warns(InputWarning, match="1 damaged line"):
        assert fitted.triplets().tolist() == [[0, 3, 1], [1, 4, 2]]
    for bad in [(0, 0, 1), (0, 1, 120), (-1, 1, 2)]:
        with pytest.raises(ValueError, match="answer"):
            fitted.add_answer(*bad)


def test_overwriting_keeps_own_files_and_answers_follow_their_texts(fitted, out):
    fitted.add_answer(1, 4, 2)
    fitted.add_answer(0, 3, 1)
    file = write_csv(out / "sorted.csv", tickets()[:0:-1])
    with pytest.warns(InputWarning, match="Left out 1 answer"):
        again = fit_file(file, out, overwrite=True)
    assert again.fitted_triplets.tolist() == [[118, 115, 117]]
    assert len((out / "answers.jsonl").read_text().splitlines()) == 2
    assert len(read_csv(file)) == 119


def test_nothing_is_replaced_by_mistake(fitted, file, out, tmp_path):
    (tmp_path / "link").symlink_to(out)
    before = contents(tmp_path)
    for attempt, message in [
        (lambda: fit_file(file, out), "--overwrite"),
        (lambda: fit_file(file, tmp_path, overwrite=True), "holds other files"),
        (lambda: fit_file(file, file, overwrite=True), "not a folder"),
        (lambda: fit_file(tmp_path / "link/documents.csv", out, overwrite=True), "would replace"),
        (lambda: fit_file(tmp_path, tmp_path / "new"), "read as texts"),
        (lambda: fit_file(file, out, overwrite=True, label_column="ticket"), "cannot guide"),
        (lambda: fitted.apply(file, file, overwrite=True), "is the input"),
        (lambda: fitted.apply(file, out / "model/drs.json", overwrite=True), "part of the model"),
        (lambda: fitted.apply(file, out / "answers.jsonl", overwrite=True), "part of the model"),
        (lambda: fitted.apply(out / "documents.csv", file), "--overwrite"),
        (lambda: fitted.apply(file, tmp_path / "table.xlsx"), "table.csv"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_fit(fitted, file, out, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    before = contents(out)
    monkeypatch.setattr(folder_module, "write_model", fail)
    with pytest.raises(OSError, match="No space"):
        fit_file(file, out, topics=5, overwrite=True)
    assert contents(out) == before


def test_each_damaged_or_missing_file_is_named(fitted, out):
    for path in [out / "guided-topics.json", *(out / "model").iterdir()]:
        whole = path.read_bytes()
        for damaged in (whole[: len(whole) // 2], b"[1]", b"", None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            with pytest.raises(InputError, match=path.name):
                open_folder(out)
        path.write_bytes(whole)


@pytest.mark.parametrize("name", ["counts.npz", "drs.npz", "triplets.npz"])
def test_arrays_of_another_fit_are_refused(fitted, out, tmp_path, name):
    other = write_csv(tmp_path / "other.csv", tickets(200))
    fit_file(other, tmp_path / "other", label_column="team", topics=3)
    shutil.copy(tmp_path / "other/model" / name, out / "model")
    with pytest.raises(InputError, match=name):
        open_folder(out)


def test_a_newer_format_is_neither_opened_nor_replaced(fitted, file, out):
    manifest = out / "guided-topics.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 4}))
    with pytest.raises(InputError, match="Upgrade"):
        open_folder(out)
    with pytest.raises(InputError, match="Upgrade"):
        fit_file(file, out, overwrite=True)
