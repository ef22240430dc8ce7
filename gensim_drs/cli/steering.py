"""The commands that change or search a folder: edit, update and search."""

import shutil
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import BadParameter

import gensim_drs
from guided_topics.cli.options import (
    APPLY,
    EVALUATE,
    FOLDER,
    LANGUAGE_MODEL,
    MORE_BREAKDOWNS,
    REMOVE,
    argument,
    command,
    option,
)
from guided_topics.cli.output import announcing_calls, say, show_written
from guided_topics.core.messages import quoted

if TYPE_CHECKING:
    from gensim_drs.folder import DrsFolder

_SHOWN_FLOWS, _SHOWN_TOPICS = 12, 5
# What follows each step's name. The last of those with dots may be repeated.
_FORMS = {
    "rename": "T NAME",
    "merge": "T T...",
    "split": "T",
    "drop": "T",
    "add": "NAME WORD...",
    "move": "T DOC_ID...",
    "hide": "WORD...",
    "undo": "",
}


def add_commands(app: Any) -> None:
    step = argument("step", str, "STEP", f"One of {', '.join(_FORMS)}.")
    given = argument("given", list[str], "[...]", "What the step needs.", default=None)
    command(app, [FOLDER, step, given, option("into", int, "N", "How many parts; by default 2.")])(
        edit
    )

    command(app, [FOLDER, *LANGUAGE_MODEL])(name)

    file = argument("file", Path, "[FILE]", "More documents, in any format.", default=None)
    known = {each.name: each for each in [*EVALUATE, *APPLY]}
    names = "text_column", "encoding", "decimal", "dates", "encoder", "embeddings"
    command(app, [FOLDER, file, MORE_BREAKDOWNS, *map(known.__getitem__, names)])(update)
    command(app, REMOVE)(remove)

    query = argument("query", list[str], "QUERY", "Words, or with an encoder any description.")
    command(app, [FOLDER, query, option("top", int, "N", "How many texts to list.", 10)])(search)


def edit(folder: Path, step: str, given: list[str] | None, into: int | None) -> None:
    """Change some topics, and leave the rest where it is. T is a topic's id or name.

    \b
    rename T NAME        give it a name
    merge T T...         make them one, with the first's id
    split T [--into N]   divide it
    drop T               send its texts to their next best topics
    add NAME WORD...     make a topic of the texts with these words
    move T DOC_ID...     put texts in it, or in non-answers; similar ones follow
    hide WORD...         keep these words out of topics and names
    undo                 take back the last step

    Example: gensim-drs edit topics merge 3 "late delivery"
    """
    given, form = given or [], _FORMS.get(step)
    if form is None:
        raise BadParameter(f"Give one of {', '.join(_FORMS)}.", param_hint="STEP")
    surplus = len(given) - len(form.split())
    if surplus < 0 or (surplus and not form.endswith("...")):
        hint = ". Put quotes around a name of several words." if surplus > 0 and form else ""
        raise BadParameter(f"Write: edit DIR {f'{step} {form}'.strip()}{hint}")
    if into is not None and step != "split":
        raise BadParameter("Only split has parts.", param_hint="--into")
    if step == "undo":
        from guided_topics.cli.steps import run_undo

        run_undo(gensim_drs.open_folder, folder)
    else:
        parts = {} if into is None else {"into": into}
        _show_steps(folder, lambda opened: getattr(opened, step)(*given, **parts))


def name(folder: Path, model: str, url: str | None) -> None:
    """Let a language model name and describe the topics. Names that you gave stay.

    Example: gensim-drs name topics --model llama3.2 --url http://localhost:11434/v1
    """
    before = gensim_drs.open_folder(folder)
    with announcing_calls():
        after = before.name(model, url)
    for topic in after.topics:
        say(f"{topic.id:4}  {topic.name}: {topic.description}".removesuffix(": "))
    for step in after.steps[len(before.steps) :]:
        say(step.summary)
    show_written(folder)


def update(folder: Path, **options: Any) -> None:
    """Add a file's new rows, and take up names and topics that you typed into the tables.

    Earlier rows keep their topics, and a new subject gets a new one.

    Example: gensim-drs update topics march.csv
    """
    _show_steps(folder, lambda opened: opened.update(**options), options["file"])


def search(folder: Path, query: list[str], top: int) -> None:
    """List the topics and texts nearest to a query.

    Example: gensim-drs search topics "no parking"
    """
    found = gensim_drs.open_folder(folder).search(" ".join(query), top)
    if not (found.documents or found.topics):
        say(f"Nothing matches {quoted(' '.join(query))}.")
        return
    say("Topics:")
    for topic in found.topics[:_SHOWN_TOPICS]:
        say(f"{topic.id:4}  {topic.score:.2f}  {topic.name}")
    say("Texts, by id, with their topics:")
    width = max(shutil.get_terminal_size((100, 0)).columns, 40) - 1
    for hit in found.documents:
        say(
            f"  {hit.id}  {hit.score:.2f}  "
            + ("no topic" if hit.topic is None else f"topic {hit.topic}")
        )
        for line in textwrap.wrap(
            " ".join(hit.text[:2000].split()), width - 6, max_lines=3, placeholder=" ..."
        ):
            say(f"      {line}")


def remove(folder: Path, ids: list[str]) -> None:
    """Erase rows from every file of the folder, and keep your edits. This cannot be undone.

    Example: gensim-drs remove topics 1042 1057
    """
    from guided_topics.cli.steps import run_remove

    run_remove(gensim_drs.open_folder, folder, ids)


def _show_steps(
    path: Path, take: Callable[["DrsFolder"], "DrsFolder"], file: Path | None = None
) -> None:
    before = gensim_drs.open_folder(path)
    after = take(before)
    steps = after.steps[len(before.steps) :]
    for step in steps:
        say(step.summary)
        for flow in step.flows[:_SHOWN_FLOWS]:
            source, target = _topic(*flow[:2]), _topic(*flow[2:4])
            say(f"{flow.documents:8,}  {source} -> {target}")
        if rest := step.flows[_SHOWN_FLOWS:]:
            say(f"{sum(flow.documents for flow in rest):8,}  in {len(rest):,} smaller moves")
    if file and len(after.documents) == len(before.documents):
        say(f"The folder already has every row of {file}.")
    if steps:
        show_written(path)
    elif not file:
        say("The tables have no new names or topics. Name a file to add rows or read a copy.")


def _topic(id: int | None, name: str) -> str:
    return name.lower() if id is None else f"{id} {name}"
