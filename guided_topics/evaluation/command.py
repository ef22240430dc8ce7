"""The options and the printout of both `evaluate` commands."""

import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from guided_topics.command_line import say
from guided_topics.files.messages import InputError
from guided_topics.output.folder import Folder
from guided_topics.output.storage import REPLACED, is_within, require_writable

from .folders import Evaluation

_NAMES = {"macro_f": "macro F", "mae": "MAE", "r2": "R²", "npmi": "NPMI", "pmi": "PMI"}

File = Annotated[
    Path | None,
    Argument(help="Other documents to measure on; by default, the fitted ones.", metavar="[FILE]"),
]
Reference = Annotated[
    Path | None, Option(help="Measure coherence against these texts instead.", metavar="FILE")
]
WordPairs = Annotated[
    Path | None,
    Option(help="Two words and people's score of their similarity, a line.", metavar="FILE"),
]
Seeds = Annotated[int, Option(help="Fits to compare for stability; 1 skips that.", metavar="N")]
Top = Annotated[int, Option(help="How many of each topic's words to judge.", metavar="N")]
Sizes = Annotated[
    str | None, Option("--sweep", help="Also fit these numbers of topics.", metavar="5,10,20")
]
Plot = Annotated[Path | None, Option(help="Write the sweep's plot here.", metavar="PAGE.html")]


def check_sweep(sizes: str | None, plot: Path | None, folder: Folder, overwrite: bool) -> list[int]:
    """The numbers of topics. This refuses before any fit what would fail after all of them."""
    parts = (sizes or "").replace(",", " ").split()
    if not all(part.isdecimal() for part in parts):
        raise ValueError(f"--sweep takes numbers of topics, such as 5,10,20, not {sizes!r}.")
    if plot:
        if not parts:
            raise ValueError("--plot needs --sweep, such as --sweep 5,10,20.")
        if plot.suffix.lower() != ".html" or is_within(plot, folder.path, REPLACED):
            raise InputError("The plot is a web page of its own. Pass --plot sweep.html.")
        if plot.exists() and not overwrite:
            raise InputError(f"{plot} exists. Pass --overwrite to replace it, or another --plot.")
        require_writable(plot.parent)
    return list(map(int, parts))


def show(evaluation: Evaluation, folder: Folder, plot: Path | None) -> None:
    for line in _lines(evaluation, folder):
        say(line)
    if evaluation.sweep and plot:
        evaluation.sweep.save_plot(plot)
        say(f"Open {plot} for the plot.")


def _lines(evaluation: Evaluation, folder: Folder) -> Iterator[str]:
    for heading, scores in evaluation.scores.items():
        yield heading
        yield from (f"  {_name(name):<18}{_spell(value):>10}" for name, value in scores.items())
        yield ""

    shown = [name for name in ("npmi", "c_v", "stability") if name in evaluation.topics]
    width = shutil.get_terminal_size((100, 0)).columns - 1
    yield _row(["topic", *map(_name, shown)])
    for topic in folder.topics:
        cells = [str(topic.id), *(_spell(evaluation.topics[name][topic.id]) for name in shown)]
        yield f"{_row(cells)}  {topic.name}"[: max(width, 60)]

    if evaluation.sweep:
        yield ""
        yield _row(list(map(_name, evaluation.sweep.rows[0])), 16)
        yield from (_row(list(map(_spell, row.values())), 16) for row in evaluation.sweep.rows)


def _row(cells: Sequence[str], width: int = 11) -> str:
    return cells[0].rjust(6) + "".join(cell.rjust(width) for cell in cells[1:])


def _name(name: str) -> str:
    return _NAMES.get(name, name if name[1] == "_" else name.replace("_", " "))


def _spell(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else "-" if math.isnan(value) else f"{value:,.3f}"
