"""`gensim-drs ask` puts a folder's questions to a person in the terminal, or to a model."""

import shutil
import sys
import textwrap
from typing import Any

import typer

from gensim_drs.folder import DrsFolder, Question
from guided_topics.cli.output import announcing_calls, say
from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError, counted

_OTHER_KEYS = {"n": "none", "s": "skip", "u": "take back", "m": "more", "q": "quit"}
# The lines of a question that are not its texts': headings, gaps, the prompt and the last outcome.
_FRAME_LINES = 15


def ask_questions(folder: DrsFolder, refit_every: int) -> DrsFolder:
    """Ask until the person quits, and return the folder as refitted on their answers."""
    refit_every = whole_number("--refit-every", refit_every, 1)
    folder = _refitted(folder)
    while question := folder.question():
        if (key := _ask(folder, question)) == "q":
            break
        if key == "u":
            folder = _taken_back(folder)
        elif key == "s":
            folder.skip(question)
        else:
            say(folder.answer(question, None if key == "n" else int(key) - 1).summary)
            if folder.new_answers() >= refit_every:
                folder = _refitted(folder)
        say()
    else:
        say("There is nothing left to ask.")
    return _refitted(folder)


def ask_model(folder: DrsFolder, model: Any = None, **options: Any) -> DrsFolder:
    with announcing_calls():
        refitted = folder.ask(model, **options)
    for step in (steps := refitted.steps[len(folder.steps) :]):
        say(step.summary)
    if not steps:
        say("There is nothing left to ask.")
    return refitted


def _refitted(folder: DrsFolder) -> DrsFolder:
    """Refit if there are answers that the tables lack, from now or from last time."""
    if not (count := folder.new_answers()):
        return folder
    say(f"Refitting with {counted(count, 'answer')}.")
    refitted = folder.refit()
    for step in refitted.steps[len(folder.steps) :]:
        say(step.summary)
    return refitted


def _taken_back(folder: DrsFolder) -> DrsFolder:
    try:
        folder = folder.take_back()
        say("Took back the last answer.")
    except InputError as error:
        say(str(error))
    return folder


def _ask(folder: DrsFolder, question: Question) -> str:
    """Show the question, with more of its texts for as long as that is wanted, and read a key."""
    title = f"Question {len(folder.answers()) + 1}, for {counted(question.size, 'text')}"
    pairs = enumerate(zip(question.names, question.candidates, strict=True), 1)
    rows = {title: question.row} | {f"[{number}] {name}": row for number, (name, row) in pairs}
    numbers = [str(number) for number in range(1, len(rows))]
    others = ",  ".join(f"{key}: {meaning}" for key, meaning in _OTHER_KEYS.items())
    lines, key = max((shutil.get_terminal_size().lines - _FRAME_LINES) // len(rows), 2), "m"
    while key == "m":
        _show(folder, rows, lines)
        if not question.pays:
            say("More questions are unlikely to change much. This is a good time to quit.")
        say(f"Which is about the same thing?  {' '.join(numbers)},  {others}")
        key, lines = _read_key([*numbers, *_OTHER_KEYS]), 4 * lines
    return key


def _show(folder: DrsFolder, rows: dict[str, int], lines: int) -> None:
    width = min(max(shutil.get_terminal_size().columns, 24), 100) - 1
    for heading, row in rows.items():
        say(heading)
        text = " ".join(folder.documents.texts[row][: 8 * width * lines].split())
        for line in textwrap.wrap(text, width - 2, max_lines=lines, placeholder=" ..."):
            say(f"  {line}")
        say()


def _read_key(keys: list[str]) -> str:
    """Ctrl-D and the end of piped input quit. Ctrl-C leaves the refit for next time."""
    sys.stdout.flush()
    while True:
        try:
            key = (typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)).lower()
        except EOFError:
            return "q"
        if not key or key in keys:
            return key or "q"
