"""From a list of codes, or a folder of topics, to a classifier and its counts."""

import pickle
import shutil
from collections import Counter
from pathlib import Path

import pytest
import spacy
from typer.testing import CliRunner

import gensim_drs
from spacy_sltm import cli, evaluate_folder, fit_file, fit_texts, open_folder
from spacy_sltm.folder.workbench import pages
from tests.encoders import WordEncoder
from tests.tickets import read_csv, tickets, write_csv
from tests.workbench import Visitor, text_of

ROWS = [{"id": row["ticket"], "text": row["text"], "team": row["team"]} for row in tickets(300)]
ROWS += [{"id": f"n{n}", "text": "Did not answer", "team": ""} for n in range(9)]
TRUTH = {row["id"]: row["team"] for row in ROWS}
CODES = "billing: invoice, refund\ndelivery: parcel\nlogin: password\nparking\n"


def run(line, status=0):
    result = CliRunner().invoke(cli.app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def first_fit(tmp_path_factory):
    root = tmp_path_factory.mktemp("codes")
    write_csv(root / "tickets.csv", ROWS), (root / "codes.txt").write_text(CODES)
    return root, run(f"fit {root}/tickets.csv --out {root}/teams --codes {root}/codes.txt")


@pytest.fixture
def folder(first_fit, tmp_path, monkeypatch):
    shutil.copytree(first_fit[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return open_folder("teams")


def checked(folder, count, skip=lambda at: False):
    sample = enumerate(folder.review(check=count))
    return folder.update(labels={s.id: TRUTH[s.id] for at, s in sample if not skip(at)})


def test_names_alone_give_a_pipeline_and_claim_no_score(first_fit, folder):
    assert [row["predicted"] for row in read_csv(Path("teams/documents.csv"))] == [*TRUTH.values()]
    assert spacy.load("teams/pipeline")("my courier is late")._.sltm_label == "delivery"
    for said in "An encoder would", "unsure of 'parking'", "counts are the model's":
        assert said in first_fit[1]
    assert folder.trial is None
    assert "held-out" not in first_fit[1] + Path("teams/report.html").read_text("utf-8")
    assert Path("teams/counts.csv").read_text("utf-8-sig").splitlines()[::4] == [
        "label,predicted,estimate,low,high",
        "parking,0,,,",
    ]


def test_a_checked_sheet_gives_intervals_and_scores_from_a_fit_that_did_not_see_it(folder):
    assert "a random sample of 60 texts" in run("review teams --check 60 --next 5")
    sheet = read_csv(Path("teams/review.csv"))
    assert Counter(row["reason"] for row in sheet) == {"check": 60, "next": 5}
    assert not any(row["suggestion"] for row in sheet[:60])
    # The person's idea of "login" is not the names', which only the sample can tell.
    answers = [TRUTH[row["id"]].replace("login", "parking") or "parking" for row in sheet]
    rows = [row | {"new_label": answer} for row, answer in zip(sheet[:60], answers, strict=False)]
    write_csv(Path("teams/review.csv"), rows)
    assert "random sample of" in run("update teams")

    folder = pickle.loads(pickle.dumps(open_folder("teams")))
    counts = folder.table("counts").set_index("label")
    for label, true in {"billing": 100, "delivery": 100, "parking": 109, "login": 0}.items():
        assert counts.low[label] <= true <= counts.high[label] < counts.low[label] + 80
    assert counts.high["billing"] - counts.low["billing"] < 45  # the sample alone gives 70
    assert 0.5 < folder.updates[-1].after["accuracy"] < 0.8
    assert not folder.undo().label_counts.are_estimated


def test_a_sample_with_many_gaps_gives_no_intervals(folder):
    assert not checked(folder, 60, skip=lambda at: at % 2 == 0).label_counts.are_estimated


def test_later_rows_widen_the_intervals_until_they_are_sampled(folder):
    before = (folder := checked(folder, 40)).label_counts
    more = [{"id": f"m{n}", "text": f"invoice refund {n}"} for n in range(100)]
    with pytest.warns(UserWarning, match="taken as unlabelled"):
        folder = folder.update(more)
    [(*_, low, high)] = [row for row in folder.label_counts.rows if row[0] == "billing"]
    assert folder.label_counts.uncovered == 100
    assert low <= 100 < 200 <= high

    sample = folder.review(check=40)
    assert 10 < sum(each.id.startswith("m") for each in sample) < 30
    folder = folder.update(labels={each.id: TRUTH.get(each.id, "billing") for each in sample})
    after = folder.label_counts
    assert after.uncovered == after.skipped == 0
    assert after.checked >= before.checked + 39

    gone = folder.fingerprints[folder.rows_of([sample[0].id])[0]]
    assert folder.remove(sample[0].id).label_counts.checked == after.checked - 1
    assert gone not in Path("teams/checks.jsonl").read_text()


def test_a_language_models_labels_are_never_the_checked_sample(folder):
    folder.review("sheet.csv", check=20)
    filled = {"new_label": "billing", "labelled_by": "a-model"}
    sheet = write_csv(Path("sheet.csv"), [row | filled for row in read_csv(Path("sheet.csv"))])
    folder = folder.update(sheet)
    assert len(folder.model_labels) >= len(folder.pending_checks()) == 20
    assert not folder.label_counts.are_estimated


def test_the_workbench_draws_a_sample_and_hides_the_guess(folder):
    visitor = Visitor(folder.path, open_folder, pages)
    page = visitor.get("check")
    assert "the model's" in text_of(page, ".view")
    page = visitor.send(page, "/check", size=6)
    while sample := folder.pending_checks():
        assert "%" not in text_of(page, ".options")
        page = visitor.send(page, "/decide", label=f'"{TRUTH[sample[0].id] or "parking"}"')
    visitor.send(page, "/retrain")
    assert "95% interval" in text_of(visitor.get("check"), ".view")


def test_codes_take_the_files_spelling_and_an_encoder_is_not_needed_again(tmp_path):
    tags = ["Card_payment; other", *[""] * 299]
    data = {"text": [row["text"] for row in ROWS[:300]], "tags": tags}
    with pytest.warns(UserWarning, match="not among the codes.*'other'"):
        folder = fit_texts(
            data, tmp_path / "out", label_column="tags", multilabel=True, encoder=WordEncoder(),
            codes={"card payment": "invoice", "parcel": None, "password": None},
        )  # fmt: skip
    assert folder.codes == {"Card_payment": "invoice", "parcel": "", "password": "", "other": ""}
    chosen = open_folder(folder.path).review(suspects=0, next=9)
    assert {TRUTH[f"{int(each.id) - 1:03}"] for each in chosen} == {"billing", "delivery", "login"}
    folder = open_folder(folder.path).update(labels={"2": "PARCEL"})
    assert folder.documents.labels[1] == folder.predicted.answers[4] == ["parcel"]


def test_a_folder_of_topics_hands_over_its_names_non_answers_and_vectors(folder):
    encoder = WordEncoder()
    topics = gensim_drs.fit_file(
        "tickets.csv", "topics", label_column="team", topics=3, encoder=encoder
    )
    topics = topics.rename(int(topics.record.assignments[0]), "Money")
    encoder.seen.clear()
    folder = fit_file("topics", "router", encoder=encoder)
    assert not encoder.seen
    said = folder.predict(["refund my invoice", "Did not answer", "nowt"]).answers
    assert said == ["Money", "non-answers", "non-answers"]
    assert not folder.label_counts.are_estimated  # no person gave these labels
    assert len(folder.review(check=5)) == 5
    assert "Leave out --lang" in run("fit topics --out other --lang de", 1)


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_releases_folder_of_topics_hands_over(version, tmp_path):
    saved = Path(__file__).parents[3] / "saved" / f"drs-folder-{version}"
    path = shutil.copytree(saved / "out", tmp_path / "topics")
    topics, folder = gensim_drs.open_folder(path), fit_file(path, tmp_path / "out")
    assert folder.documents.labels == [topics.topics[at].name for at in topics.results.main]


def test_a_router_abstains_and_reports_drift(folder):
    assert "takes 200" in run("fit tickets.csv --out router --codes codes.txt --abstain 0.95", 1)
    rows = [
        *ROWS[:300],
        *(
            a | {"id": f"x{a['id']}", "text": f"{a['text']} {b['text']}"}
            for a, b in zip(ROWS[:150], ROWS[150:0:-1], strict=True)
        ),
    ]
    write_csv(Path("noisy.csv"), rows)
    assert "accuracy of those" in run(
        "fit noisy.csv --out router --label-column team --abstain 0.95"
    )
    new = [{"text": row["text"]} for row in ROWS[:180:3]] + [{"text": "zebra quagga"}] * 20
    run(f"apply router {write_csv(Path('new.csv'), new)} --out routed.csv")
    assert Counter(row["predicted"] for row in read_csv(Path("routed.csv"))) == {
        "billing": 60,
        "": 20,
    }
    with pytest.warns(UserWarning, match="no prediction is scored"):
        scores = evaluate_folder("router", "new.csv", seeds=1).scores
    drift = scores["Drift, as shares of 80 texts"]
    assert drift["novel"] == drift["abstained"] == 0.25
    assert list(scores["Labels whose share rose"]) == ["billing"]


def test_apply_takes_a_pipeline_without_a_folder(folder):
    nlp = spacy.blank("en")
    sltm = nlp.add_pipe("sltm", "router", config={"prefix": "team"})
    sltm.fit([row["text"] for row in ROWS[:90]], [row["team"] for row in ROWS[:90]])
    Path("trained").mkdir()
    nlp.to_disk("trained/model-best")
    run("apply trained tickets.csv --out routed.csv")
    rows = read_csv(Path("routed.csv"))[:300]
    assert [row["predicted"] for row in rows] == [row["team"] for row in rows]
    spacy.blank("en").to_disk("blank")
    assert "no sltm component" in run("apply blank tickets.csv --out other.csv", 1)
