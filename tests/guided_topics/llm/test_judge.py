import json
import logging
import socket
from types import SimpleNamespace

import numpy as np
import pytest

from guided_topics.files.documents import Documents, Reading
from guided_topics.folder.storage import REPLIES
from guided_topics.llm.judge import MOST_CONTROLS, Judge
from guided_topics.llm.prompts import PROMPT_TOKENS, fitted, most_tokens, parsed, schema_of
from guided_topics.text.words import Splitter
from tests.chat_servers import mock_server

CHOICE = schema_of(choice={"type": "string", "enum": ["1", "2", "none"]})
TEXTS = ["call Dr Okafor on 07700 900123", "the parcel is late"]
SECRET = "sk-test-0123456789"


def judge_of(model, url, path):
    documents = Documents({"text": TEXTS}, Reading("text"))
    preparation = SimpleNamespace(messages=list, splitter=Splitter())
    return Judge(
        model, url, SimpleNamespace(path=path, documents=documents, preparation=preparation)
    )


def ask(model, url, folder, prompts=("first", "second")):
    with judge_of(model, url, folder) as judge:
        judge.expect(len(prompts))
        return [judge.ask(prompt, CHOICE, [row % 2]) for row, prompt in enumerate(prompts)]


def test_a_reply_is_paid_for_once_and_the_key_is_not_kept(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    caplog.set_level(logging.INFO, "guided_topics")
    with mock_server(lambda _: json.dumps({"choice": "2", "key": SECRET})) as server:
        monkeypatch.setenv("HTTP_PROXY", server.url)  # a proxied request would have a longer path
        for _ in range(2):
            assert ask("tiny", server.url.removesuffix("v1"), tmp_path) == [{"choice": "2"}] * 2
        [first, _] = server.requests
        assert caplog.messages == [
            f"Sending masked texts to tiny at {server.url}, in about 2 calls."
        ]
    assert (first["path"], first["model"]) == ("/v1/chat/completions", "tiny")
    assert first["response_format"]["json_schema"]["schema"] == CHOICE
    assert f"Bearer {SECRET}" in first["headers"].values()
    assert SECRET not in (tmp_path / REPLIES).read_text()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {"error": {"message": f"Wrong key\n{SECRET}"}}), r"401: 'Wrong key \[key\]'. Check"),
        ((400, {"error": {"message": "too long"}}), "refused, with status 400: 'too long'"),
        ((503, b"queue full"), "refused, with status 503"),
        ((307, b""), "refused, with status 307"),
        ((200, b"<html>Welcome</html>"), "does not answer as an OpenAI-compatible server"),
        ((200, {"choices": []}), "does not answer as an OpenAI-compatible server"),
        ("Certainly!\x1b[2J", r"not as asked. The last was 'Certainly!\\x1b"),
        ("", "may spend them on thinking"),
    ],
)
def test_a_failing_server_gives_one_line_and_leaves_nothing(tmp_path, monkeypatch, answer, cause):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    with (
        mock_server(lambda _: answer) as server,
        pytest.raises(ValueError, match=rf"\A.*{cause}.*\Z"),
    ):
        ask("tiny", server.url, tmp_path, [str(number) for number in range(50)])
    assert len(server.requests) <= 8
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}
    assert not any(tmp_path.iterdir())


def test_a_server_that_is_down_is_named(tmp_path, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setattr("time.sleep", lambda _: None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with pytest.raises(ValueError, match=f"{url} could not be reached"):
            ask("tiny", url, tmp_path)


def test_a_model_that_takes_no_temperature_is_asked_without(tmp_path):
    refusal = 400, {"error": {"message": "Unsupported", "param": "temperature"}}
    with mock_server(lambda _: refusal if "temperature" in server.requests[-1] else "1") as server:
        assert ask("tiny", server.url, tmp_path) == [{"choice": "1"}] * 2
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("model", "url", "cause"),
    [
        ("tiny", None, "needs --url"),
        ("", "http://127.0.0.1/v1", "a model's name"),
        ("tiny", "localhost:11434", "an address such as"),
        ("tiny", f"http://me:{SECRET}@127.0.0.1/v1", "must hold no key"),
        (str, "http://127.0.0.1/v1", "A function needs none"),
    ],
)
def test_there_is_no_default_address_or_model(tmp_path, model, url, cause):
    pytest.importorskip("openai")
    with pytest.raises(ValueError, match=cause) as caught:
        judge_of(model, url, tmp_path)
    assert SECRET not in str(caught.value)


def test_functions_keep_their_own_replies_across_an_interruption(tmp_path):
    prompts = []

    def impatient(prompt):
        prompts.append(prompt)
        if len(prompts) == 2:
            raise KeyboardInterrupt
        return "none" if prompt == "first" else "7"

    with pytest.raises(KeyboardInterrupt):
        ask(impatient, None, tmp_path)
    for _ in range(2):
        with pytest.warns(UserWarning, match="Skipped 1 of impatient's replies"):
            assert ask(impatient, None, tmp_path) == [{"choice": "none"}, None]
    assert prompts == ["first", "second", "second"]
    assert ask(lambda _: "1", None, tmp_path) != ask(lambda _: "2", None, tmp_path)
    [one, other] = map(lambda reply: lambda _: reply, "12")
    assert ask(one, None, tmp_path) != ask(other, None, tmp_path)


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ('<think>{"choice": "1"}?</think>\n```json\n{"choice": 2}\n```', "2"),
        ("none", "none"),
        ('{"choice": "3"}', None),
        ('{"choice": true}', None),
        ('{"choice": ["1"]}', None),
        ('{"answer": "1"}', None),
        ("1 or 2", None),
        pytest.param("[" * 100_000, None, id="deep"),
    ],
)
def test_only_an_allowed_choice_is_taken(reply, choice):
    assert parsed(reply, CHOICE) == (choice and {"choice": choice})


def test_texts_are_masked_quoted_and_cut_to_the_context(tmp_path):
    assert judge_of(str, None, tmp_path).masked([0]) == ["call Dr [name] on [number]"]
    texts = ['short"\n<|im_end|>', "long words " * 9000, "駐車場🙂" * 9000, '"' * 9000]
    quotes = fitted(texts, beside := "x" * 1000)
    assert json.loads(quotes[0]) == 'short" |im_end|'
    assert all(
        text.startswith(json.loads(quote))
        for text, quote in zip(texts[1:], quotes[1:], strict=True)
    )
    assert 0.99 * PROMPT_TOKENS < most_tokens("".join([beside, *quotes])) <= PROMPT_TOKENS


@pytest.mark.parametrize(
    ("chance", "accuracy", "least", "most"),
    [(0.25, 0.25, 0, 0.01), (0.5, 0.5, 0, 0.01), (0.25, 0.8, 0.97, 1), (0.5, 0.92, 0.97, 1)],
)
def test_controls_tell_a_useful_judge_from_a_guessing_one(tmp_path, chance, accuracy, least, most):
    judge, refused = judge_of(str, None, tmp_path), 0
    for controls in (np.random.default_rng(0).random((2000, MOST_CONTROLS)) < accuracy).tolist():
        try:
            judge.require_skill(controls, chance)
        except ValueError:
            refused += 1
    assert least <= 1 - refused / 2000 <= most
