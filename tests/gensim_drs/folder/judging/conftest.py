import shutil

import pytest

from gensim_drs import fit_file, open_folder
from tests.tickets import tickets, write_csv


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rows = [{"text": f"{row['text']} 07700 900{row['ticket']}"} for row in tickets(150)]
    file = write_csv(tmp_path_factory.mktemp("judging") / "tickets.csv", rows)
    return fit_file(file, file.parent / "out", topics=3).path


@pytest.fixture
def folder(fitted, tmp_path):
    return open_folder(shutil.copytree(fitted, tmp_path / "out"))
