import json
import shutil

import pytest
from typer.testing import CliRunner

from guided_topics.llm.prompts import PROMPT_TOKENS, most_tokens
from spacy_sltm import fit_file, open_folder
from spacy_sltm.cli import app
from tests.chat_servers import mock_server
from tests.tickets import read_csv, tickets, write_csv

ROWS = tickets(66)
ROWS[60]["text"] += " call 07700 900123"
TEAMS = {row["text"].replace("07700 900123", "[number]"): row["team"] for row in ROWS}


def knowing(prompt):
    return json.dumps({"label": TEAMS[json.loads(prompt.rpartition("Text: ")[2])]})


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rows = [{"text": row["text"], "team": row["team"]} for row in ROWS[:60]]
    rows += [{"text": row["text"], "team": ""} for row in ROWS[60:]]
    file = write_csv(tmp_path_factory.mktemp("judging") / "tickets.csv", rows)
    return fit_file(file, file.parent / "out", label_column="team", topics=3).path


@pytest.fixture
def out(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "out")


def test_a_model_fills_the_sheet_and_a_person_outranks_it(out):
    with mock_server(knowing) as server:
        command = f"review {out} --suspects 0 --model tiny --url {server.url} --overwrite"
        printed = CliRunner().invoke(app, command).output
        calls = len(server.requests)
        assert "Sending" not in CliRunner().invoke(app, command).output
    assert printed.startswith(f"Sending masked texts to tiny at {server.url}, in about 16 calls.")
    assert len(server.requests) == calls <= 16
    assert "900123" not in str(server.requests)

    sheet = sorted(read_csv(out / "review.csv"), key=lambda row: row["id"])
    assert [row["new_label"] for row in sheet] == [row["team"] for row in ROWS[60:]]
    sheet[0]["new_label"], sheet[1]["labelled_by"], sheet[2]["new_label"] = "other", "", ""
    write_csv(out / "review.csv", sheet)
    open_folder(out).add_label("64", "mine")
    folder = open_folder(out).update()
    assert folder.documents.labels[60:64] == ["other", ROWS[61]["team"], None, "mine"]
    assert open_folder(out).model_labels == {64: "tiny", 65: "tiny"}
    for said in folder.steps[-1].summary, folder.report().html():
        assert "2 model-labelled by tiny" in said
    assert folder.update() is folder

    folder.add_label("65", ROWS[64]["team"])
    assert folder.remove("61").update().model_labels == {64: "tiny"}
    assert len((out / "replies.jsonl").read_text().splitlines()) == calls - 1


def test_a_useless_model_is_noticed_before_any_sheet_is_written(out):
    with pytest.raises(ValueError, match="easy control questions right, which is too few"):
        open_folder(out).review(out / "review.csv", suspects=0, model=lambda _: "billing")
    assert not (out / "review.csv").exists()


def test_a_models_labels_are_never_held_out_and_a_long_frame_fits(tmp_path):
    names = [f"code {number} {'of a long frame ' * 5}".strip() for number in range(90)]
    rows = [{"text": row["text"], "tags": ""} for row in ROWS[:60]]
    for number, row in enumerate(rows[:9]):
        row["tags"] = ROWS[number]["team"]
    rows.append({"text": "long " * 5000, "tags": "; ".join(names)})
    rows.append({"text": "longer " * 5000, "tags": ""})
    file, sizes = write_csv(tmp_path / "in.csv", rows), []

    def listing(prompt):
        sizes.append(most_tokens(prompt))
        team = TEAMS.get(json.loads(prompt.rpartition("Text: ")[2]))
        return json.dumps({"labels": [team] if team else []})

    with pytest.warns(UserWarning, match="Too few different texts"):
        folder = fit_file(file, tmp_path / "out", label_column="tags", multilabel=True, topics=3)
    folder.review(folder.path / "review.csv", suspects=0, next=60, model=listing)
    with pytest.warns(UserWarning, match="Too few different texts"):
        folder = folder.update()
    assert folder.documents.labels[:60] == [[row["team"]] for row in ROWS[:60]]
    assert (folder.trial, len(folder.model_labels)) == (None, 52)
    assert 0.99 * PROMPT_TOKENS < max(sizes) <= PROMPT_TOKENS


@pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")
def test_a_model_labels_from_a_frame_alone_and_leaves_the_checked_sample_to_a_person(tmp_path):
    codes = {"billing": "invoice, refund", "delivery": "parcel, courier", "login": "password"}
    file = write_csv(tmp_path / "in.csv", [{"text": row["text"]} for row in ROWS])
    folder, prompts = fit_file(file, tmp_path / "out", codes=codes, topics=3), []
    sheet = folder.path / "review.csv"
    folder.review(sheet, next=20, check=10, model=lambda own: prompts.append(own) or knowing(own))
    assert all('- "billing": "invoice, refund"' in prompt for prompt in prompts)
    assert {row["reason"] for row in read_csv(sheet) if row["new_label"]} == {"next"}
    folder = folder.update()
    assert (len(folder.model_labels), folder.trial) == (20, None)
    assert {row["estimate"] for row in read_csv(folder.path / "counts.csv")} == {""}
