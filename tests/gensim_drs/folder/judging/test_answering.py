import json
import re
import zlib

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from gensim_drs import fit_file, open_folder
from gensim_drs.cli import app
from tests.chat_servers import llama_server, mock_server
from tests.tickets import write_csv

SUBJECTS = 12


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Twelve subjects in eight topics, which leaves much to ask."""
    random = np.random.default_rng(0)
    words = np.array([[f"{a}{b}{c}" for c in "bcdfgk"] for a in "lmn" for b in "aeio"])
    rows = [
        {"text": " ".join(random.choice(words[row % SUBJECTS], 6)) + " 07700 900123"}
        for row in range(600)
    ]
    file = write_csv(tmp_path_factory.mktemp("answering") / "in.csv", rows)
    return fit_file(file, file.parent / "out", topics=8).path


def knowing(prompt):
    first, *others = re.findall(r'^(?:First text|\d): "(\w\w)', prompt, re.MULTILINE)
    return json.dumps({"choice": str(others.index(first) + 1) if first in others else "none"})


def agreement(folder):
    return adjusted_rand_score(np.arange(600) % SUBJECTS, folder.results.main)


def files_of(folder):
    paths = [path for path in folder.path.rglob("*") if path.is_file()]
    return {
        path.relative_to(folder.path): path.read_bytes()
        for path in paths
        if path.name != "replies.jsonl"
    }


def test_a_good_judge_improves_the_topics_and_a_failure_costs_no_call(folder):
    before, about = files_of(folder), "what the customer wants"
    failing = lambda prompt: (400, b"") if len(server.requests) == 15 else knowing(prompt)  # noqa: E731
    with mock_server(failing) as server:
        command = (
            f"ask {folder.path} --model tiny --url {server.url} --questions 60 --about '{about}'"
        )
        assert "Error: The server" in CliRunner().invoke(app, command).output
        assert files_of(folder) == before
        printed = CliRunner().invoke(app, command).output
    prompts = [request["messages"][0]["content"] for request in server.requests]
    assert len(set(prompts)) == len(prompts) - 1 <= 60
    assert all(about in prompt and "900123" not in prompt for prompt in prompts)
    assert printed.startswith(f"Sending masked texts to tiny at {server.url}, in about 60 calls.")
    after = open_folder(folder.path)
    assert agreement(after) > agreement(folder) + 0.05
    [step] = after.steps
    for said in step.summary, after.rename(0, "later").report().html():
        assert "model-labelled by tiny" in said


@pytest.mark.parametrize(
    "choose", [lambda _: 1, lambda prompt: zlib.crc32(prompt.encode()) % 4 + 1]
)
def test_a_useless_judge_is_noticed_early_and_does_no_harm(folder, choose):
    before, calls = files_of(folder), []
    with pytest.raises(ValueError, match="seem to be random"):
        folder.ask(lambda prompt: calls.append(prompt) or str(choose(prompt)))
    assert len(calls) < 60
    assert files_of(folder) == before


def test_the_options_of_a_model_need_one(folder):
    assert "--model" in CliRunner().invoke(app, f"ask {folder.path} --questions 5").output


def test_a_real_server_gives_allowed_choices(folder):
    with llama_server() as url:
        answers = folder.ask("small", url, questions=2).answers()
    assert [(answer.judge, answer.skipped) for answer in answers] == [("small", False)] * 2
