"""The functions behind `undo` and `remove`, which both commands have."""

from collections.abc import Callable
from pathlib import Path

from guided_topics.folder import locks
from guided_topics.folder.editable import EditableFolder

from .output import say, show_written

Opener = Callable[[Path], EditableFolder]


def run_undo(open_folder: Opener, path: Path) -> None:
    folder = open_folder(path)
    with locks.writing(path):  # so that it is this step which is undone
        folder = open_folder(path) if folder.is_stale() else folder
        folder.undo()
    say(f"Undid this step: {folder.steps[-1].summary}")
    show_written(path)


def run_remove(open_folder: Opener, path: Path, ids: list[str]) -> None:
    say(open_folder(path).remove(ids).steps[-1].summary)
    say("Your input file, and tables or copies outside the folder, still hold those rows.")
    show_written(path)
