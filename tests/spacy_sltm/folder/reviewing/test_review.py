import shutil
from datetime import datetime
from pathlib import Path

import pytest

from guided_topics.core.messages import InputWarning
from spacy_sltm import fit_file, open_folder
from spacy_sltm.folder.pipelines import Trainer
from tests.tickets import SUBJECTS, read_csv, tickets, write_csv

TRUTH = {row["ticket"]: row["team"] for row in tickets()}
RELEASED = Path(__file__).parents[3] / "saved" / "sltm-folder-1"


def test_the_wrong_labels_come_first_with_the_words_against_them(first_fit):
    suggestions = first_fit.review(suspects=2, next=6)
    suspects, unlabelled = suggestions[:2], suggestions[2:]
    assert {each.id for each in suspects} == {"010", "020"}
    for each in suspects:
        assert (each.reason, each.label, each.suggestion) == ("suspect", "billing", TRUTH[each.id])
        assert each.words[0] in SUBJECTS[each.suggestion].split()
    assert [(each.reason, each.label) for each in unlabelled] == 6 * [("next", None)]
    assert {TRUTH[each.id] for each in unlabelled} == set(SUBJECTS)


def test_a_second_review_needs_no_fit(first_fit, monkeypatch):
    monkeypatch.delattr(Trainer, "fit")
    assert len(first_fit.review(suspects=30, next=0)) == 30


def test_the_commands_take_a_sheet_round(run, folder):
    assert "Wrote 3 suspects and 2 texts" in run("review teams --suspects 3 --next 2").stdout
    assert "Found no new answer" in run("update teams").stdout
    sheet = Path("teams/review.csv")
    write_csv(sheet, [row | {"new_label": TRUTH[row["id"]]} for row in read_csv(sheet)])
    assert "has not read" in run("review teams --suspects 0 --overwrite").stderr
    printed = run("update teams").stdout
    assert "Confirmed 1 document, corrected 2 documents, labelled 2 documents." in printed
    assert f"On the same {len(folder.trial.rows)} held-out documents" in printed
    updated = open_folder("teams")
    assert updated.trial.rows == folder.trial.rows
    assert [row["team"] for row in read_csv(Path("teams/documents.csv"))][:100] == [
        *TRUTH.values()
    ][:100]
    assert [(size, scores["accuracy"]) for size, scores in updated.score_history()] == [
        (100, updated.updates[0].before["accuracy"]),
        (102, 1),
    ]
    assert "Found no new answer" in run("update teams teams/review.csv").stdout


def test_new_rows_bring_new_words_and_labels_and_are_added_once(folder):
    rows = [{"text": f"blizzard frost sleet {'snow ' * n}", "team": "Weather"} for n in range(12)]
    updated = folder.update(file := write_csv(Path("more.csv"), rows))
    assert (updated.updates[0].added, updated.updates[0].new_labels) == (12, ["Weather"])
    assert updated.predict(["frost and sleet"]).answers == ["Weather"]
    assert "frost" in updated.model.id2word.token2id
    assert updated.trial.rows == folder.trial.rows
    assert updated.update(file) is updated


def test_neither_a_stale_object_nor_the_old_file_undoes_a_correction(folder):
    folder.update(labels={"010": "delivery"})
    with Path("teams/topics.csv").open("a") as table:
        table.write("my note")
    with pytest.warns(InputWarning, match="topics.csv was edited"):
        updated = folder.update(labels={"020": "login"})
    assert Path("teams/topics-edited-1.csv").read_text().endswith("my note")
    assert updated.documents.labels[10:21:10] == ["delivery", "login"]
    with pytest.warns(InputWarning, match="Kept the earlier corrections of 2 rows"):
        assert updated.update("tickets.csv") is updated


def test_labels_given_one_at_a_time_wait_on_the_disk_for_an_update(folder):
    first, second = (each.id for each in folder.review(suspects=0, next=2))
    for name, label in [("010", "login"), (first, "LOGIN"), (second, "x"), ("010", "delivery")]:
        folder.add_label(name, label)
    folder.withdraw_label(second)
    with Path("teams/labels.jsonl").open("a") as log:
        log.write('{"stamp": "cut sho')
    folder.add_label("000", "billing")
    with pytest.warns(InputWarning, match="1 damaged line"):  # noqa: PT031
        pending = open_folder("teams").pending_labels()
        offered = [each.id for each in folder.review(suspects=0, next=20)]
        updated = folder.update()
        assert updated.pending_labels() == {}
    assert list(pending.items()) == [(first, "login"), ("010", "delivery"), ("000", "billing")]
    assert (first in offered, second in offered) == (False, True)
    assert updated.updates[0].answers[:2] == [(0, *2 * ["billing"]), (10, "billing", "delivery")]


def test_pending_labels_do_not_pass_to_another_column(folder):
    folder.add_label("110", "login")
    rows = [row | {"mood": row["team"] and row["team"][0]} for row in read_csv(Path("tickets.csv"))]
    file = write_csv(Path("moods.csv"), rows)
    assert fit_file(file, "teams", label_column="mood", overwrite=True).pending_labels() == {}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [({"nobody": "login"}, "No document has the id"), ({"001": ["a", "b"]}, "is not one label")],
)
def test_a_bad_label_changes_nothing(folder, labels, cause):
    with pytest.raises(ValueError, match=cause):
        folder.update(labels=labels)
    with pytest.raises(ValueError, match=cause):
        folder.add_label(*next(iter(labels.items())))
    assert (open_folder("teams").updates, folder.pending_labels()) == ((), {})


def test_an_explanation_has_every_token(first_fit):
    explanation = first_fit.explain("Where is  the parcel?")
    assert explanation.answer == next(iter(explanation.probabilities)) == "delivery"
    assert "".join(text for text, _ in explanation.pieces) == "Where is  the parcel?"
    assert max(explanation.pieces, key=lambda piece: piece[1])[0] == "parcel"
    assert first_fit.explain("").pieces == []


def test_a_run_of_columns_tells_uncoded_rows_from_rows_without_a_code(run):
    rows = [
        {"text": row["text"], "angry": "x" * (row["mood"] == "angry")}
        | {team: str(int(row["team"] == team)) for team in ("billing", "login")}
        for row in tickets(60)
    ]
    rows[0] |= {"billing": "", "login": ""}
    write_csv(Path("codes.csv"), rows)
    fitted = run("fit codes.csv --out codes --label-columns angry login")
    assert "1 row with every label column blank as not yet labelled" in fitted.stderr
    assert all(name in fitted.stdout for name in ("micro F", "macro F"))
    folder = open_folder("codes")
    assert [folder.documents.labels[row] for row in (0, 1, 4)] == [None, ["angry"], []]
    assert folder.nlp.get_pipe_config("sltm")["threshold"] == "auto"
    folder.update(labels={1: "billing; urgent"})
    first = read_csv(Path("codes/documents.csv"))[0]
    assert [first[name] for name in ("angry", "billing", "urgent", "login")] == list("0110")


def test_a_repeated_label_column_is_refused(run):
    result = run("fit tickets.csv --out two --label-column team --label-column id")
    assert (result.exit_code, "--label-columns" in result.stderr) == (2, True)


def test_dates_are_reviewed_by_their_errors(tmp_path):
    days = {"calm": "2030-06-01", "angry": "2020-06-01"}
    rows = [{"text": row["text"], "due": days[row["mood"]]} for row in tickets(60)]
    rows[4]["due"] = days["angry"]
    folder = fit_file(write_csv(tmp_path / "due.csv", rows), tmp_path / "out", value_column="due")
    [suspect] = folder.review(suspects=1)
    assert (suspect.id, suspect.suggestion.year > 2026) == ("5", True)
    folder.add_label("5", "2030-06-01")
    assert folder.update().documents.values[4] == datetime(2030, 6, 1)


@pytest.mark.filterwarnings("ignore:Too few")
def test_a_folder_of_the_first_release_is_reviewed_and_updated(tmp_path):
    [manifest] = RELEASED.rglob("guided-topics.json")
    folder = open_folder(shutil.copytree(manifest.parent, tmp_path / "old"))
    [suspect] = folder.review(suspects=1, next=0)
    updated = folder.update(labels={suspect.id: "another"})
    assert "another" in open_folder(updated.path).predicted.labels
    assert not list(updated.path.glob("*edited*"))
