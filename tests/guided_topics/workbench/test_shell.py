"""The rules that both workbenches share, tried on one of them."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

import spacy_sltm
from guided_topics.core.terminal import progress_bar
from guided_topics.folder import locks
from guided_topics.workbench.server import Server
from spacy_sltm.cli import app
from spacy_sltm.folder.workbench import pages
from tests.tickets import tickets, write_csv
from tests.workbench import Visitor, text_of


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    root = tmp_path_factory.mktemp("shell")
    file = write_csv(root / "tickets.csv", tickets(60))
    return spacy_sltm.fit_file(file, root / "out", label_column="team", topics=3).path


@pytest.fixture
def out(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "out")


@pytest.fixture
def visitor(out):
    return Visitor(out, spacy_sltm.open_folder, pages)


def start(visitor, step):
    revision = visitor.bench.folder().revision
    return visitor.bench.start("Waiting", step, revision, lambda: "/token/")


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/token/", {}, 200),
        ("GET", "/token/", {"Host": "127.0.0.1", "Origin": "http://127.0.0.1"}, 200),
        ("GET", "/token/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ("GET", "/", {}, 403),
        ("GET", "/tokens/", {}, 403),
        ("GET", "/tökén/", {}, 403),
        ("GET", "/static/workbench.js", {}, 403),
        ("GET", "/token/", {"Host": "other.example"}, 403),
        ("GET", "/token/", {"Host": "localhost:81"}, 403),
        ("GET", "/token/", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403),
        ("POST", "/token/retrain", {"Origin": "http://localhost:81"}, 403),
        ("POST", "/token/retrain", {"Origin": "null"}, 403),
        (
            "POST",
            "/token/stop/0",
            {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
            403,
        ),
        ("GET", "/token/retrain", {}, 405),
        ("GET", "/token/download/guided-topics.json", {}, 404),
        ("GET", "/token/download/../../tickets.csv", {}, 404),
        ("GET", "/token/static/../app.py", {}, 404),
    ],
)
def test_who_is_answered(visitor, method, path, headers, status):
    response = visitor.client.open(path, method=method, headers=headers)
    assert response.status_code == status
    assert (response.mimetype == "text/plain") == (status == 403)
    assert "default-src 'none'; script-src 'self';" in response.headers["Content-Security-Policy"]
    assert response.headers["Cache-Control"] == "no-store"


def test_downloads_are_the_folders_files_and_no_link_leads_out(visitor, out, tmp_path):
    links = [link["href"] for link in visitor.get("").select(".menu a")]
    assert len(links) == 4
    for link in links:
        with visitor.client.get(link) as response:
            assert response.data == (out / link.rpartition("/")[2]).read_bytes()
            assert response.headers["Content-Disposition"].startswith("attachment")
    (out / "topics.csv").rename(tmp_path / "private")
    (out / "topics.csv").symlink_to(tmp_path / "private")
    visitor.get("download/topics.csv", 404)


def test_a_form_leads_back_only_to_our_own_pages(visitor):
    page = visitor.get("suspects")
    page.select_one("[name=back]")["value"] = "//other.example/token/"
    assert "Predicting" in text_of(visitor.send(page, "suspects"), "h1")


def test_a_long_step_shows_progress_bars_others_and_can_be_stopped(visitor):
    is_half_done = threading.Event()

    def endless(folder):
        with progress_bar(4, "round", False) as bar:
            bar.update(2)
            is_half_done.set()
            while not threading.Event().wait(0.01):
                bar.update(0)

    earlier = visitor.get("suspects")
    job = start(visitor, endless)
    is_half_done.wait()
    assert visitor.client.get(f"/token/progress/{job.key}").json["share"] == 0.5
    assert "2 of 4 rounds" in text_of(visitor.get("decisions"), ".notice.busy")
    assert "still running" in visitor.send(earlier, "suspects", 409).text
    after = visitor.send(visitor.get(f"working/{job.key}"), job.key)
    assert text_of(after, "[role=alert]") == "Nothing was changed. You stopped it."


def test_a_step_that_waited_for_a_command_is_refused_once_that_has_written(visitor, out):
    with locks.writing(out):
        job = start(visitor, lambda folder: pytest.fail("The step was taken."))
        spacy_sltm.open_folder(out).update(labels={"1": "login"})
    job.wait()
    assert "That work is kept" in text_of(visitor.get(f"working/{job.key}"), "[role=alert]")


def test_a_folder_that_has_gone_is_explained(visitor, out):
    shutil.rmtree(out)
    assert "is not a folder" in text_of(visitor.get("", 503), "[role=alert]")


def test_a_port_in_use_is_named(fitted):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = CliRunner().invoke(app, ["serve", str(fitted), "--port", str(port)])
    assert result.exit_code == 1
    assert f"Error: Port {port} is in use." in result.output
    with pytest.raises(ValueError, match="--port"):
        Server(None, 70_000)


def test_only_serving_loads_the_web_framework():
    script = "import sys, gensim_drs.folder, gensim_drs.cli; sys.exit('flask' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_media_types_do_not_come_from_the_windows_registry(visitor, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_, **__: ("text/plain", None))
    for name, kind in {
        "static/forms.js": "text/javascript",
        "static/workbench.css": "text/css",
        "static/icon.svg": "image/svg+xml",
        "download/topics.csv": "text/csv",
    }.items():
        with visitor.client.get(f"/token/{name}") as response:
            assert response.mimetype == kind


def test_a_download_is_up_to_date_while_excel_holds_the_table_open(visitor, out, monkeypatch):
    def unless_open(source, target, replace=os.replace):
        if Path(target) == out / "documents.csv":
            raise PermissionError(13, "Access is denied", str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", unless_open)
    page = visitor.send(visitor.send(visitor.get("texts/0"), "decide", typed="refunds"), "retrain")
    assert "Another program has" in page.text
    assert b",refunds," not in (out / "documents.csv").read_bytes()
    assert b",refunds," in visitor.client.get("/token/download/documents.csv").data
