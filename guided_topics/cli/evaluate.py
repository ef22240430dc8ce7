"""What both `evaluate` commands check and print."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError
from guided_topics.evaluation.predictions import score_name
from guided_topics.evaluation.summary import Evaluation, Scores
from guided_topics.folder.base import Folder
from guided_topics.folder.destinations import is_within, require_writable
from guided_topics.folder.storage import REPLACED, SWEEP

from .output import say


def run_evaluate(
    evaluate: Callable[..., Evaluation],
    folder: Folder,
    path: Path,
    sweep: str | None,
    plot: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """`path` is the folder's, as the person typed it."""
    sizes = _sizes(sweep)
    if plot:
        _check_plot(plot, sizes, path, overwrite)
    plot = plot or path / SWEEP
    if sizes:
        require_writable(plot.parent)
    evaluation = evaluate(folder, sweep=sizes, **options)
    show_scores(evaluation.scores)
    for line in _tables(evaluation, folder):
        say(line)
    if evaluation.sweep:
        evaluation.sweep.save_plot(plot)
        say(f"Open {plot} for the plot.")


def show_scores(groups: Scores) -> None:
    for heading, scores in groups.items():
        say(heading)
        for name, value in scores.items():
            say(f"  {score_name(name):<18}{_spell(value):>10}")
        say()


def _sizes(sweep: str | None) -> list[int]:
    parts = (sweep or "").replace(",", " ").split()
    if not all(part.isdecimal() for part in parts):
        raise ValueError(f"--sweep takes numbers of topics, such as 5,10,20, not {sweep!r}.")
    return list(map(int, parts))


def _check_plot(plot: Path, sizes: list[int], folder: Path, overwrite: bool) -> None:
    """Refuse before any fit what would fail after all of them."""
    if not sizes:
        raise ValueError("--plot needs --sweep, such as --sweep 5,10,20.")
    if plot.suffix.lower() != ".html" or plot.is_dir() or is_within(plot, folder, REPLACED):
        raise InputError("The plot is a web page of its own. Pass --plot sweep.html.")
    if plot.exists() and not overwrite:
        raise InputError(f"{plot} exists. Pass --overwrite to replace it, or another --plot.")


def _tables(evaluation: Evaluation, folder: Folder) -> Iterator[str]:
    shown = [name for name in ("npmi", "c_v", "stability") if name in evaluation.topics]
    width = shutil.get_terminal_size((100, 0)).columns - 1
    yield _row(["topic", *map(score_name, shown)])
    for topic in folder.topics:
        cells = [str(topic.id), *(_spell(evaluation.topics[name][topic.id]) for name in shown)]
        yield f"{_row(cells)}  {topic.name}"[: max(width, 60)]

    if evaluation.sweep:
        yield ""
        yield _row(list(map(score_name, evaluation.sweep.rows[0])), 16)
        yield from (_row(list(map(_spell, row.values())), 16) for row in evaluation.sweep.rows)


def _row(cells: Sequence[str], width: int = 11) -> str:
    return cells[0].rjust(6) + "".join(cell.rjust(width) for cell in cells[1:])


def _spell(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else "-" if math.isnan(value) else f"{value:,.3f}"
