"""The functions behind `undo`, `remove`, `strike` and `report`, which both commands have."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from guided_topics.core.messages import quoted
from guided_topics.folder import locks
from guided_topics.folder.editable import EditableFolder
from guided_topics.report.excerpts import row_number

from .output import say, show_written

Opener = Callable[[Path], EditableFolder]

_SHOWN_TEXTS = 10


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


def run_strike(open_folder: Opener, path: Path, rows: list[str]) -> None:
    before = open_folder(path)
    after = _show_steps(before, before.strike(rows))
    for row in sorted(set(after.analysis.struck) - set(before.analysis.struck))[:_SHOWN_TEXTS]:
        say(f"  row {row_number(after.documents, row)}: {quoted(after.documents.texts[row])}")
    show_written(path)


def run_report(open_folder: Opener, path: Path, **options: Any) -> None:
    before = open_folder(path)
    _show_steps(before, before.change_report(**options))
    show_written(path)


def _show_steps(before: EditableFolder, after: EditableFolder) -> EditableFolder:
    summaries = [step.summary for step in after.steps[len(before.steps) :]]
    say(" ".join(summaries) or "The report is like that already.")
    return after
