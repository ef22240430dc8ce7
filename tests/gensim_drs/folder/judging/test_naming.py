import json

import pytest
from typer.testing import CliRunner

from gensim_drs import open_folder
from gensim_drs.cli import app
from gensim_drs.folder.workbench import pages
from tests.chat_servers import llama_server, mock_server
from tests.tickets import read_csv, write_csv
from tests.workbench import Visitor, text_of

NAME, SENTENCE = "=SUM(1) <script>x</script>", "+About <img onerror=x> things."


def same_for_all(_):
    return json.dumps({"name": NAME, "description": SENTENCE})


def test_naming_is_one_step_whose_names_are_distinct_and_stay_text(folder):
    out, before = folder.path, folder.rename(0, "Mine")
    tables = (out / "topics.csv").read_bytes()
    with mock_server(same_for_all) as server:
        command = f"name {out} --model tiny --url {server.url}"
        printed = CliRunner().invoke(app, command).output
        assert CliRunner().invoke(app, command).exit_code == 0
    assert printed.startswith(f"Sending masked texts to tiny at {server.url}, in about 3 calls.")
    assert len(server.requests) == 3
    assert "07700" not in str(server.requests)
    assert "SUM" not in str(server.requests)

    after = open_folder(out)
    mine, first, second = after.topics[0].name, *sorted(topic.name for topic in after.topics[1:])
    assert (mine, first) == ("Mine", NAME)
    assert second.startswith(f"{NAME} (")
    [step] = after.steps[len(before.steps) :]
    assert step.summary == "Named 2 topics and described 3, model-labelled by tiny."
    assert {row["description"] for row in read_csv(out / "topics.csv")} == {f"'{SENTENCE}"}
    report = (out / "report.html").read_text("utf-8")
    assert report.count("+About &lt;img") == 3
    assert "model-labelled by tiny" in report
    visitor = Visitor(out, open_folder, pages)
    assert SENTENCE in text_of(visitor.get(""), ".card")
    assert f"{SENTENCE} (model-labelled by tiny)" in text_of(visitor.get("topics/1"), ".title")
    after.undo()
    assert (out / "topics.csv").read_bytes() == tables


def test_a_description_can_be_typed_over_and_goes_when_its_topic_changes(folder):
    def by_first_word(prompt):
        word = prompt.partition('Words: "')[2].partition('"')[0]
        return json.dumps({"name": word.title(), "description": f"About the {word}."})

    folder = folder.name(by_first_word)
    rows = read_csv(folder.path / "topics.csv")
    rows[0]["description"] = "My own words."
    write_csv(folder.path / "topics.csv", rows)
    descriptions = [topic.description for topic in folder.merge(1, 2).topics]
    assert descriptions == ["My own words.", ""]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (same_for_all(""), "called every topic"),
        ('{"name": "7", "description": ""}', "not as asked"),
    ],
)
def test_a_useless_model_changes_nothing(folder, reply, cause):
    with pytest.raises(ValueError, match=cause):
        folder.name(lambda _: reply)
    assert not folder.is_stale()


def test_a_real_server_follows_the_schema(folder):
    folder = folder.merge(1, 2)
    with llama_server() as url:
        named = folder.name("small", url)
    assert all(topic.description for topic in named.topics)
    assert named.steps[-1].summary == "Named 2 topics and described 2, model-labelled by small."
