from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spacy_sltm import fit_file, open_folder
from tests.tickets import read_csv, write_csv


def test_two_updates_at_once_both_count(folder):
    with ThreadPoolExecutor(2) as pool:
        answers = [{"010": "delivery"}, {"020": "login"}]
        list(pool.map(lambda labels: open_folder("teams").update(labels=labels), answers))
    assert open_folder("teams").documents.labels[10:21:10] == ["delivery", "login"]


def test_a_stale_object_neither_brings_the_old_file_back_nor_labels_another_text(folder):
    rows = read_csv(Path("tickets.csv"))[:60]
    rows[10]["text"] = "where is my parcel"
    fit_file(write_csv(Path("new.csv"), rows), "teams", label_column="team", overwrite=True)
    with pytest.raises(ValueError, match="fitted anew"):
        folder.update(labels={"010": "login"})
    with pytest.raises(ValueError, match="fitted anew"):
        folder.add_label("010", "login")
    updated = folder.update(labels={"020": "login"})
    assert (len(updated.documents), updated.documents.labels[20]) == (60, "login")
