import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import spacy
from typer.testing import CliRunner

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.text.words import with_short_runs
from spacy_sltm import cli, fit_file, open_folder
from spacy_sltm.component.words import WordReader
from spacy_sltm.folder.pipelines import Trainer, docs_of
from tests.tickets import SUBJECTS, read_csv, results_in, tickets, write_csv


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "tickets.csv", tickets())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    return lambda line: CliRunner().invoke(cli.app, line.split(" "), catch_exceptions=False)


def topic_words(folder):
    return {word for topic in range(2) for word, _ in folder.model.show_topic(topic, 1000)}


def test_fit_then_apply(run, out, tmp_path):
    fitted = run("fit tickets.csv --out out --label-column team --topics 3")
    assert (fitted.exit_code, fitted.stderr) == (0, "")
    assert "On 24 held-out documents" in fitted.stdout
    rows = read_csv(out / "documents.csv")
    assert [dict(list(row.items())[:6]) for row in rows] == tickets()
    assert all(row["predicted"] == row["team"] for row in rows)
    assert all(row["confidence"] == row[f"p_{row['team']}"] for row in rows)
    assert run("apply out tickets.csv --out a.csv").stdout == "Wrote 120 rows to a.csv.\n"
    assert read_csv(tmp_path / "a.csv") == results_in(out)


def test_two_fits_side_by_side_give_the_bits_of_one_after_the_other(file, monkeypatch):
    monkeypatch.setattr(Trainer, "can_fit_two_at_once", True)
    together = fit_file(file, None, label_column="team")
    monkeypatch.setattr(Trainer, "can_fit_two_at_once", False)
    apart = fit_file(file, None, label_column="team")
    for read in (
        lambda folder: folder.nlp.get_pipe("sltm").to_bytes(),
        lambda folder: folder.trial.predicted.probabilities.tolist(),
    ):
        assert read(together) == read(apart)


def test_an_interrupt_stops_the_fit_on_the_other_thread_too(file, out, monkeypatch):
    fit, finished = Trainer.fit, []

    def interrupted(trainer, rows, hidden=None, **config):
        if hidden is None:
            raise KeyboardInterrupt
        finished.extend(fit(trainer, rows, hidden, **config) for _ in range(20))

    monkeypatch.setattr(Trainer, "can_fit_two_at_once", True)
    monkeypatch.setattr(Trainer, "fit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit_file(file, out, label_column="team")
    assert len(finished) < 20
    assert not out.exists()


def test_a_fresh_process_opens_the_pipeline_with_its_phrases(tmp_path, out):
    rows = [row | {"text": f"{row['text']}. {row['team']} desk{row['team']}"} for row in tickets()]
    file = write_csv(tmp_path / "phrases.csv", rows)
    fitted = fit_file(file, out, label_column="team", phrases=True)
    assert "login desklogin" in fitted.model.id2word.token2id
    script = (
        "import spacy, sys; doc = spacy.load(sys.argv[1])('Login Desklogin');"
        "print(doc._.sltm_label, doc._.sltm_embedding.round(4).tolist())"
    )
    command = [sys.executable, "-c", script, out / "pipeline"]
    embedding = fitted.nlp("login desklogin")._.sltm_embedding.round(4).tolist()
    assert subprocess.check_output(command, text=True) == f"login {embedding}\n"
    assert np.array_equal(
        open_folder(out).predict(fitted.documents.texts).topics, fitted.predicted.topics
    )


def test_the_text_options_choose_the_topic_words(tmp_path, out):
    rows = [row | {"text": row["text"] + " <br /> ${x} everywhere"} for row in tickets()]
    for row in rows[:3]:
        row["text"] += " seldom"
    file = write_csv(tmp_path / "marked.csv", rows)
    (stop := tmp_path / "stop.txt").write_text("Invoice")
    fitted = fit_file(file, out, label_column="team", stopwords=stop, min_df=4, max_df=0.9)
    assert "refund" in topic_words(fitted)
    assert topic_words(fitted).isdisjoint({"invoice", "seldom", "everywhere", "br", "the"})


def test_curly_apostrophes_make_no_difference(tmp_path, out):
    rows = [row | {"text": row["text"] + " didn't" * (row["mood"] == "angry")} for row in tickets()]
    fitted = fit_file(write_csv(tmp_path / "t.csv", rows), out, label_column="mood")
    straight, curly, without = fitted.predict(["didn't", "didn’t", "did"]).probabilities.tolist()
    assert straight == curly != without


def test_lemmas_are_part_of_the_pipeline(file, out, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("attribute_ruler").add(
        [[{"LOWER": "parcel"}], [{"LOWER": "box"}]], {"LEMMA": "Pack"}
    )
    nlp.to_disk(tmp_path / "lemmas")
    fitted = fit_file(file, out, label_column="team", lemmas=str(tmp_path / "lemmas"))
    assert "pack" in fitted.model.id2word.token2id
    shutil.rmtree(tmp_path / "lemmas")
    assert open_folder(out).predict(["box"]).answers == ["delivery"]


def test_numbers_and_dates_are_predicted_in_their_own_units(tmp_path, out):
    rows = [
        row | {"price": "1500,5" if calm else "10", "due": "2030-06-01" if calm else "2020-06-01"}
        for row in tickets()
        for calm in [row["mood"] == "calm"]
    ]
    file = write_csv(tmp_path / "values.csv", rows)
    fit_file(file, out, value_column="price")
    calm, angry = (float(row["predicted"]) for row in read_csv(out / "documents.csv")[:2])
    assert angry < 400 < 1100 < calm
    fit_file(file, out, value_column="due", overwrite=True)
    calm, angry = (row["predicted"] for row in read_csv(out / "documents.csv")[:2])
    assert angry < "2023-01-01" < "2028-01-01" < calm
    assert " days</td>" in open_folder(out).report()["scores"].body


def test_several_labels_and_unlabelled_rows(tmp_path, out):
    rows = [row | {"tags": f"{row['mood']}; {row['team']}"} for row in tickets()]
    rows[0]["tags"] = ""
    fitted = fit_file(
        write_csv(tmp_path / "t.csv", rows), out, label_column="tags", multilabel=True
    )
    assert read_csv(out / "documents.csv")[0]["predicted"] == "billing; calm"
    assert 0 not in fitted.trial.rows


def test_subfolders_are_labels(tmp_path, out):
    for row in tickets(30):
        (folder := tmp_path / "texts" / row["team"]).mkdir(parents=True, exist_ok=True)
        (folder / f"{row['ticket']}.txt").write_text(row["text"])
    assert fit_file(tmp_path / "texts", out).predicted.labels == list(SUBJECTS)


def test_repeats_stay_on_one_side_so_that_noise_scores_as_noise(tmp_path, out):
    random = np.random.default_rng(0)
    rows = [
        {"text": " ".join(f"word{n}" for n in random.integers(0, 900, 8)), "side": "ab"[row % 2]}
        for row in range(150)
    ]
    with pytest.warns(InputWarning, match="450 repeats"):
        trial = fit_file(write_csv(tmp_path / "r.csv", 4 * rows), out, label_column="side").trial
    assert set(np.bincount(np.array(trial.rows) % 150)) == {0, 4}
    assert trial.predicted.are_right(["ab"[row % 2] for row in trial.rows]).mean() < 0.8


def test_a_tiny_file_is_fitted_without_scores(tmp_path, out):
    with pytest.warns(InputWarning, match="Too few"):
        fit_file(write_csv(tmp_path / "tiny.csv", tickets(6)), out, label_column="team")
    assert "scores" not in open_folder(out).report()


def test_any_text_keeps_its_row(file, out, tmp_path):
    texts = ["zebra", "", "refund " * 200_000, "(" * 50_000]
    new = write_csv(tmp_path / "new.csv", [{"id": "x", "text": text} for text in texts])
    with pytest.warns(InputWarning):
        fit_file(file, out, label_column="team").apply(new, tmp_path / "applied.csv")
    flags = [row["no_known_words"] for row in read_csv(tmp_path / "applied.csv")]
    assert flags == ["TRUE", "TRUE", "FALSE", "TRUE"]


def test_an_opened_folder_gives_the_same_report_and_notices_any_change(file, out):
    fit_file(file, out, label_column="team", by="opened")
    assert open_folder(out).report().html() == (out / "report.html").read_text("utf-8")
    for path in filter(lambda path: path.is_file(), out.glob("*/**/*")):
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] or b" ")
        with pytest.raises(InputError, match=f"{path.name} is missing or damaged"):
            open_folder(out)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--seed 0", "--label-column or --value-column"),
        ("--label-column ticket", "120 different labels"),
        ("--label-column same", "'same' never varies"),
        ("--value-column none", "'none' is empty"),
        ("--label-column wordless", "No row has both"),
        ("--value-column stars --multilabel", "--multilabel needs"),
        ("--label-column team --topics 1", "--topics"),
        ("--label-column team --lang elvish", "--lang"),
    ],
)
def test_an_error_is_one_line_that_names_its_cause(run, file, out, options, cause):
    rows = [row | {"same": "x", "none": "", "wordless": ""} for row in tickets()]
    rows[0] |= {"text": "", "wordless": "a"}
    rows[1] |= {"text": "the", "wordless": "b"}
    write_csv(file, rows)
    result = run(f"fit tickets.csv --out out {options}")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert not out.exists()


@pytest.mark.filterwarnings("ignore:Found 599 repeats")
def test_a_text_repeated_hundreds_of_times_counts_as_twenty(tmp_path, out):
    rows = [{"text": row["text"], "team": row["team"]} for row in tickets()]
    rows += [{"text": "declined", "team": "none" if n % 4 else "login"} for n in range(600)]
    file = write_csv(tmp_path / "r.csv", rows)
    fitted = fit_file(file, out, label_column="team", topics=8, max_df=1.0)
    assert sum(topic.words[0] == "declined" for topic in fitted.topics) <= 2
    assert fitted.predict(["declined"]).answers == ["none"]
    kept = Trainer(fitted).thinned(range(720)).tolist()
    assert kept[:120] == [*range(120)]
    assert Counter(rows[row]["team"] for row in kept[120:]) == {"none": 15, "login": 5}
    assert sum(each.text == "declined" for each in fitted.review(suspects=50, next=0)) <= 4


def test_training_reads_the_words_that_the_pipeline_will():
    texts = [
        "I can't\nuse wi-fi, e.g. at 5pm :)",
        "",
        " \t",
        "(can't)  see <b>it</b>\r\n",
        "a" * 450,
    ]
    nlp, reader = spacy.blank("en"), WordReader("LOWER", "en")
    found = reader.read_texts(map(with_short_runs, texts), nlp.tokenizer)
    expected = reader.read(docs_of(nlp, texts))
    assert found.keys.tolist() == expected.keys.tolist()
    assert found.offsets.tolist() == expected.offsets.tolist()
