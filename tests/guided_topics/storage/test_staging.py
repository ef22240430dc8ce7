import errno
import subprocess
import sys
from itertools import count

import pytest

from guided_topics.storage.staging import COMPLETE, finish_move, staged_file, staged_folder

# Dies, with no chance to clean up, just before its nth rename.
KILLED_WRITER = """
import itertools, os, pathlib, sys
from guided_topics.storage.staging import staged_folder
from guided_topics.storage.staging import staged_file, staged_folder

renames = itertools.count()
sys.addaudithook(
    lambda event, _: event == "os.rename" and next(renames) == int(sys.argv[2]) and os._exit(9)
)
with staged_folder(pathlib.Path(sys.argv[1])) as stage:
    (stage / "model").mkdir()
    for name in ["a.csv", "model/new.json", "z.html"]:
        (stage / name).write_text("new")
"""
OLD = {"a.csv": "old", "model/old.json": "old", "z.html": "old", "notes.txt": "mine"}
NEW = {"a.csv": "new", "model/new.json": "new", "z.html": "new", "notes.txt": "mine"}


def visible(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {p.as_posix(): (folder / p).read_text() for p in paths if p.parts[0][0] != "."}


def test_a_kill_at_any_step_leaves_all_of_the_old_or_all_of_the_new(tmp_path):
    outcomes = []
    for step in count():
        (folder := tmp_path / str(step)).joinpath("model").mkdir(parents=True)
        for name, content in OLD.items():
            (folder / name).write_text(content)
        status = subprocess.call([sys.executable, "-c", KILLED_WRITER, folder, str(step)])
        finish_move(folder / COMPLETE)
        outcomes.append(visible(folder))
        with staged_folder(folder):
            pass
        assert not list(folder.glob(".*")), "the next run clears away what the killed one left"
        if status != 9:
            break
    assert status == 0
    assert len(outcomes) > 3
    assert outcomes == [OLD, *[NEW] * (len(outcomes) - 1)]


def test_a_new_folder_does_not_appear_after_a_failure(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path / "out"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("stage", "name"), [(staged_file, "new.csv"), (staged_folder, "new"), (staged_folder, "")]
)
def test_a_full_disk_names_the_destination(tmp_path, stage, name):
    with pytest.raises(OSError, match="No space") as caught, stage(tmp_path / name):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.filename == str(tmp_path / name)
