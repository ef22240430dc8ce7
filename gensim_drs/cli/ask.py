"""Ask a person for comparisons in the terminal: the function behind `gensim-drs ask`."""

import shutil
import sys
import textwrap

import numpy as np
import typer

from gensim_drs.folder.drs_folder import DrsFolder
from guided_topics.cli.output import say
from guided_topics.core.checks import whole_number
from guided_topics.core.messages import counted

_PROMPT = "Which is more like the first?  1 or 2,  s: can't say,  m: more,  q: quit"
_KEYS = ("1", "2", "s", "m", "q")


def ask_questions(folder: DrsFolder, refit_every: int = 25) -> DrsFolder:
    """Ask until the person quits, and return the folder as refitted on their answers."""
    refit_every = whole_number("--refit-every", refit_every, 1)
    folder = _up_to_date(folder)
    while questions := folder.questions(refit_every):
        for number, question in enumerate(questions, len(folder.answers()) + 1):
            if not _ask_one(folder, number, *question):
                return _up_to_date(folder)
        folder = _up_to_date(folder)
    say("There is nothing left to ask.")
    return folder


def _up_to_date(folder: DrsFolder) -> DrsFolder:
    """Refit if there are answers that the model has not seen, from now or from last time."""
    triplets = folder.triplets()
    if np.array_equal(triplets, folder.fitted_triplets):
        return folder
    say(f"Refitting with {counted(len(triplets) - len(folder.given_triplets), 'answer')}.")
    refitted = folder.refit()
    for step in refitted.steps[len(folder.steps) :]:
        say(step.summary)
    return refitted


def _ask_one(folder: DrsFolder, number: int, anchor: int, first: int, second: int) -> bool:
    """Whether the person wants to go on."""
    lines = max((shutil.get_terminal_size().lines - 10) // 3, 2)
    key = "m"
    while key == "m":
        _show(folder, {f"Question {number}": anchor, "[1]": first, "[2]": second}, lines)
        key, lines = _read_key(), 4 * lines
    if key != "q":
        closer, farther = (second, first) if key == "2" else (first, second)
        folder.add_answer(anchor, closer, farther, skipped=key == "s")
    return key != "q"


def _show(folder: DrsFolder, rows: dict[str, int], lines: int) -> None:
    width = min(max(shutil.get_terminal_size().columns, 24), 100) - 1
    for heading, row in rows.items():
        typer.secho(heading, bold=True)
        text = " ".join(folder.documents.texts[row][: 8 * width * lines].split())
        for line in textwrap.wrap(text, width - 2, max_lines=lines, placeholder=" ..."):
            say(f"  {line}")
        say()
    say(_PROMPT)


def _read_key() -> str:
    """Ctrl-D and the end of piped input quit. Ctrl-C leaves the refit for next time."""
    sys.stdout.flush()
    while True:
        try:
            key = (typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)).lower()
        except EOFError:
            return "q"
        if not key or key in _KEYS:
            return key or "q"
