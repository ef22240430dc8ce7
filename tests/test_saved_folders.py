"""Folders that people had worked on, as each release saved them, open whole and can be undone.

A new format version adds its examples, and leaves the earlier ones as they are:
``python -m tests.test_saved_folders drs-history-3 sltm-reviewed-3``.
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import gensim_drs
import spacy_sltm
from tests.encoders import WordEncoder
from tests.tickets import read_csv, tickets, write_csv

SAVED = Path(__file__).with_name("saved")
ROWS = [{"id": row["ticket"], "text": row["text"], "team": row["team"]} for row in tickets(60)]
MORE = [
    {"id": f"n{row}", "text": text, "team": "billing"}
    for row, text in enumerate(["refund the voucher", "voucher not accepted", "N/A"])
]


def vectors_of(rows):
    return WordEncoder().encode([row["text"] for row in rows])


def write_history():
    Path("seeds.txt").write_text("money: invoice, refund\n")
    options = {"topics": 4, "seed_words": "seeds.txt", "embeddings": vectors_of(ROWS), "by": "team"}
    folder = gensim_drs.fit_file(write_csv(Path("in.csv"), ROWS), "out", **options)
    folder = folder.rename(1, "first").split("money").add("couriers", "courier").move(0, "004")
    folder.add_answer(0, 3, 1)
    folder.add_answer(1, 2, 5, skipped=True)
    folder = folder.refit().update(write_csv(Path("in.csv"), MORE), embeddings=vectors_of(MORE))
    folder.merge(2, 3).add_answer(2, 5, 0)
    topics = read_csv(Path("out/topics.csv"))
    write_csv(Path("out/topics.csv"), [*topics[:-1], topics[-1] | {"name": "typed, not yet read"}])
    for name in ("in.csv", "seeds.txt"):
        Path(name).unlink()


def state_of(folder):
    ids = np.array([*folder.topic_ids, -1])
    return {
        "ids": folder.topic_ids,
        "names": [topic.name for topic in folder.topics],
        "topics": ids[folder.results.main].tolist(),
        "moved": folder.moved_rows,
        "steps": [step.summary for step in folder.steps],
        "counts": folder.model.state.sstats.sum(axis=1).round(2).tolist(),
    }


def read_history():
    folder = gensim_drs.open_folder("out")
    found = {
        "texts": folder.documents.texts,
        "groups": folder.documents.groupings,
        "answers": folder.triplets().tolist(),
        "vectors": round(float(np.abs(folder.embeddings).sum()), 2),
        "seeded": folder.annotate(["invoice"], np.zeros_like(folder.embeddings[:1])).main.tolist(),
        "states": [state_of(folder)],
    }
    folder = folder.update()
    found["typed"] = folder.topics[-1].name
    while folder.steps:
        found["states"].append(state_of(folder := folder.undo()))
    return found


def write_reviewed():
    rows = [row | {"team": "" if at >= 50 else row["team"]} for at, row in enumerate(ROWS)]
    rows[10]["team"] = "billing"
    folder = spacy_sltm.fit_file(write_csv(Path("in.csv"), rows), "out", label_column="team")
    folder.review("read.csv", suspects=1, next=1)
    write_csv(Path("read.csv"), [r | {"new_label": "delivery"} for r in read_csv(Path("read.csv"))])
    folder = folder.update("read.csv").update(write_csv(Path("in.csv"), MORE))
    folder = folder.update(labels={"010": "login"})
    offered = folder.review("out/review.csv", suspects=0, next=4)
    sheet = read_csv(Path("out/review.csv"))
    sheet[0]["new_label"], sheet[1]["suggestion"] = "login", "returns"
    write_csv(Path("out/review.csv"), sheet)
    folder.add_label(offered[2].id, "billing")
    Path("in.csv").unlink()


def read_reviewed():
    folder = spacy_sltm.open_folder("out")
    return {
        "texts": folder.documents.texts,
        "labels": folder.documents.labels,
        "predicted": folder.predicted.answers,
        "answers": [[list(answer) for answer in update.answers] for update in folder.updates],
        "scores": [[size, scores["accuracy"]] for size, scores in folder.score_history()],
        "pending": folder.pending_labels(),
        "updated": folder.update().documents.labels,
    }


KINDS = {
    "drs-history": (write_history, read_history),
    "sltm-reviewed": (write_reviewed, read_reviewed),
}


@pytest.mark.filterwarnings(r"ignore:\[W095\]")  # spaCy notes that another version saved it
@pytest.mark.parametrize(
    "saved",
    [path for kind in KINDS for path in sorted(SAVED.glob(f"{kind}-*"))],
    ids=lambda p: p.name,
)
def test_a_folder_that_was_worked_on_opens_whole(saved, tmp_path):
    with chdir(shutil.copytree(saved, tmp_path / "copy")):
        found = KINDS[saved.name.rpartition("-")[0]][1]()
    assert found == json.loads((saved / "expected.json").read_text())


if __name__ == "__main__":
    for name in sys.argv[1:]:
        (SAVED / name).mkdir(parents=True)
        write, read = KINDS[name.rpartition("-")[0]]
        with chdir(SAVED / name):
            write()
        with TemporaryDirectory() as copy, chdir(shutil.copytree(SAVED / name, Path(copy, name))):
            outputs = read()
        (SAVED / name / "expected.json").write_text(json.dumps(outputs) + "\n")
