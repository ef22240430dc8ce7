import shutil

import pytest
from typer.testing import CliRunner

from spacy_sltm import cli, fit_file, open_folder
from tests.tickets import tickets, write_csv


@pytest.fixture(scope="package")
def first_fit(tmp_path_factory):
    """The tickets 010 and 020 are mislabelled, and those from 100 on are unlabelled."""
    rows = [{"id": row["ticket"], "text": row["text"], "team": row["team"]} for row in tickets()]
    rows[10]["team"] = rows[20]["team"] = "billing"
    for row in rows[100:]:
        row["team"] = ""
    rows[10]["text"] = "=cmd|' /C calc'!A0 " + rows[10]["text"]
    root = tmp_path_factory.mktemp("first")
    folder = fit_file(write_csv(root / "tickets.csv", rows), root / "teams", label_column="team")
    folder.review(root / "sheet.csv", suspects=4, next=6)
    return folder


@pytest.fixture
def folder(first_fit, tmp_path, monkeypatch):
    """A copy in the working folder, beside its tickets.csv and a sheet.csv."""
    shutil.copytree(first_fit.path.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return open_folder("teams")


@pytest.fixture
def run(folder):
    return lambda line: CliRunner().invoke(cli.app, line.split(" "), catch_exceptions=False)
