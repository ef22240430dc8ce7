"""Downloads, against a small imitation of the Hugging Face hub on this machine."""

import hashlib
import json
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import numpy as np
import pytest

from guided_topics import Encoder
from guided_topics.text.vectors import fitted_encoder, record_of
from tests.encoders import TABLE, format_2_record, write_encoder

pytest.importorskip("onnxruntime")
constants = pytest.importorskip("huggingface_hub.constants")

CLS, TEXTS = {"pooling_mode_cls_token": True}, ["red fox", "owl"]
MEAN = {"pooling_mode_mean_tokens": True}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests += 1
        if hub.fault == "sign-in":
            return self.send(200, b"<html>Sign in to the guest network</html>")
        asked = r"/(?:api/models/)?([^/]+(?:/(?!re)[^/]+)?)(?:/re\w+/(\w+))?(?:/(.+))?"
        name, revision, file = re.fullmatch(asked, self.path).groups()
        if not (commits := hub.models.get(name)):
            return self.send(404, X_Error_Code="RepoNotFound")
        commit = list(commits)[-1] if revision in (None, "main") else revision
        if commit not in commits:
            return self.send(404, X_Error_Code="RevisionNotFound")
        if not file:
            siblings = [{"rfilename": each} for each in commits[commit]]
            described = {"id": name, "sha": commit, "siblings": siblings}
            return self.send(200, json.dumps(described).encode())
        if hub.fault == "gated":
            return self.send(401, X_Error_Code="GatedRepo")
        content = commits[commit][file]
        tag, is_cut = hashlib.sha1(content).hexdigest(), hub.fault == f"cut {file}"
        self.send(200, content, is_cut, X_Repo_Commit=commit, ETag=f'"{tag}"')

    do_HEAD = do_GET

    def send(self, status, body=b"", is_cut=False, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command == "GET" and not is_cut:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    fault, requests = None, 0

    def publish(self, name, folder):
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        content = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
        commit = hashlib.sha1(repr(content).encode()).hexdigest()
        self.models.setdefault(name, {})[commit] = content
        return commit

    def empty_the_cache(self):
        shutil.rmtree(constants.HF_HUB_CACHE)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub(("127.0.0.1", 0), Handler) as server:
        server.models, address = {}, f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        for module in constants, import_module("huggingface_hub.file_download"):
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(time, "sleep", lambda _: None)  # between the library's retries
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def model(tmp_path):
    return write_encoder(tmp_path / "model", MEAN, weights="model.onnx.data")


def vectors_of(name):
    return Encoder(name).encode(TEXTS)


def test_a_model_comes_with_its_weights_and_then_from_the_cache(hub, model, capfd):
    hub.publish("sentence-transformers/tiny", model)
    np.testing.assert_array_equal(vectors_of("tiny"), vectors_of(model))
    hub.fault, hub.requests = "sign-in", 0
    for name in "tiny", "sentence-transformers/tiny":
        np.testing.assert_array_equal(vectors_of(name), vectors_of(model))
    assert (hub.requests, capfd.readouterr().err) == (0, "")


def test_a_name_that_has_no_owner_on_the_hub_is_found_too(hub, model):
    hub.publish("tiny", model)
    np.testing.assert_array_equal(vectors_of("tiny"), vectors_of(model))


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("our/tiny", "gated", "is gated. Accept its terms"),
        ("our/tiny", "sign-in", "sign-in page"),
        ("our/tiny", "cut modules.json", "connection failed"),
        ("our/tiny", "cut model.onnx.data", "connection failed"),
        ("our/tyni", None, "neither a folder nor a public model"),
        ("our/tiny@v9", None, "no such revision"),
        ("our/tiny/model_quantized.onnx", None, r"no ONNX file \(model_quantized.onnx\)"),
    ],
)
def test_a_failure_gives_one_line_and_spoils_nothing(hub, model, capfd, name, fault, cause):
    hub.publish("our/tiny", model)
    hub.fault = fault
    with pytest.raises(ValueError, match=rf"\A.*{cause}.*\Z"):
        vectors_of(name)
    assert not capfd.readouterr().err
    hub.fault = None
    np.testing.assert_array_equal(vectors_of("our/tiny"), vectors_of(model))


def test_a_fit_keeps_its_revision_when_the_hub_moves_on(hub, model, tmp_path):
    first = hub.publish("our/tiny", model)
    record = record_of(Encoder("our/tiny"))
    hub.publish("our/tiny", write_encoder(tmp_path / "new", CLS, table=-TABLE))
    hub.empty_the_cache()
    assert not np.allclose(vectors_of("our/tiny"), vectors_of(model))
    for encoder in fitted_encoder(record), Encoder(f"our/tiny@{first}"):
        np.testing.assert_array_equal(encoder.encode(TEXTS), vectors_of(model))
    del hub.models["our/tiny"][first]
    hub.empty_the_cache()
    with pytest.raises(ValueError, match="is not the model that this was fitted with"):
        fitted_encoder(record).encode(TEXTS)


def test_a_format_2_fit_finds_its_revision_in_the_cache(hub, model):
    hub.publish("our/tiny", model)
    expected, record = vectors_of("our/tiny"), format_2_record(model, 8) | {"encoder": "our/tiny"}
    with (model / "tokenizer.json").open("a") as file:
        file.write("\n")
    vectors_of("our/tiny@" + hub.publish("our/tiny", model))
    np.testing.assert_array_equal(fitted_encoder(record).encode(TEXTS), expected)


def test_an_export_takes_its_originals_settings_unless_it_was_fitted_without(hub, tmp_path):
    hub.publish("our/original", original := write_encoder(tmp_path / "original", CLS))
    export = write_encoder(tmp_path / "export")
    with pytest.warns(UserWarning, match="does not say how it is to be run"):
        averaged = vectors_of(export)
    (export / "config.json").write_text('{"_name_or_path": "our/original"}')
    hub.fault = "gated"
    with pytest.warns(UserWarning, match="are averaged.*'our/original' is gated"):
        vectors_of(export)
    hub.fault = None
    record = record_of(Encoder(export))
    np.testing.assert_array_equal(vectors_of(export), vectors_of(original))
    hub.fault = "sign-in"
    hub.empty_the_cache()
    np.testing.assert_array_equal(fitted_encoder(record).encode(TEXTS), vectors_of(original))
    earlier = fitted_encoder(format_2_record(export, 256))
    np.testing.assert_array_equal(earlier.encode(TEXTS), averaged)
