"""The gensim-drs command.

Each command imports what it needs when it runs, so that help and usage errors come at once.
"""

from pathlib import Path
from typing import Any

from typer import BadParameter

import gensim_drs
from guided_topics.cli.demo import demo_options
from guided_topics.cli.options import (
    APPLY,
    EVALUATE,
    FIT,
    FOLDER,
    LANGUAGE_MODEL,
    REPORT,
    SERVE,
    STRIKE,
    VECTORS,
    command,
    make_app,
    option,
)
from guided_topics.cli.output import say, show_applied, show_topics, show_written

from .steering import add_commands

app = make_app('Topic models that learn from "document a is more like b than like c".')


_TOPICS = option("topics", str, "K|auto", "How many topics; by default auto, to suit the texts.")
_NON_ANSWERS = option(
    "non_answers", Path, "FILE", "Texts to set apart, one a line, in place of 'N/A' and its like."
)
_FIT = [*(_TOPICS if each.name == "topics" else each for each in FIT), *VECTORS, _NON_ANSWERS]


@command(app, _FIT)
def fit(out: Path, topics: str | None, **options: Any) -> None:
    """Find the topics of a file, and write tables and a report.

    Labels, values or triplets are optional; with one of them, the topics follow it.

    Example: gensim-drs fit tickets.csv --out topics --label-column team --by opened
    """
    count = _count_or_auto(topics or "auto")
    folder = gensim_drs.fit_file(out=out, topics=count, **options)
    if reason := folder.settings.get("num_topics_reason"):
        say(reason)
    show_topics(folder)
    show_written(out)


@command(app, APPLY)
def apply(folder: Path, out: Path, **options: Any) -> None:
    """Add topics to each row of another file, of any size.

    Example: gensim-drs apply topics new-tickets.csv --out tagged.csv
    """
    show_applied(gensim_drs.open_folder(folder).apply(out=out, **options), out)


_ASK = [
    FOLDER,
    option("refit_every", int, "N", "Refit after this many of your answers.", 100),
    *LANGUAGE_MODEL,
    option("questions", int, "N", "The most for the model to answer; by default 300."),
    option("about", str, "TEXT", "Tell it what to compare, as in 'what the customer wants'."),
]


@command(app, _ASK)
def ask(folder: Path, refit_every: int, **judging: Any) -> None:
    """Steer the topics by saying which of a few texts is about the same thing as another.

    Each answer takes one key and is saved at once. Quit when you like, and run it again to go on.
    With --model, a language model answers in your place.

    Example: gensim-drs ask topics
    """
    from .ask import ask_model, ask_questions

    opened = gensim_drs.open_folder(folder)
    given = {name: value for name, value in judging.items() if value is not None}
    show_topics(ask_model(opened, **given) if given else ask_questions(opened, refit_every))
    show_written(folder)


add_commands(app)


@command(app, STRIKE)
def strike(folder: Path, rows: list[str]) -> None:
    """Keep texts out of the report's quotes. They are still counted.

    Example: gensim-drs strike topics 17 204
    """
    from guided_topics.cli.steps import run_strike

    run_strike(gensim_drs.open_folder, folder, rows)


@command(app, REPORT)
def report(folder: Path, **options: Any) -> None:
    """Change the report's quotes or its column of ratings, and keep the fit.

    Example: gensim-drs report topics --quotes none
    """
    from guided_topics.cli.steps import run_report

    run_report(gensim_drs.open_folder, folder, **options)


@command(app, SERVE)
def serve(**options: Any) -> None:
    """Read the topics and correct them, in the browser.

    Example: gensim-drs serve topics
    """
    from gensim_drs.folder.workbench import pages
    from guided_topics.cli.serve import run_serve

    run_serve(gensim_drs.open_folder, pages, **options)


@command(app, EVALUATE)
def evaluate(folder: Path, **options: Any) -> None:
    """Measure how coherent and stable the topics are, and how well they follow their guidance.

    Example: gensim-drs evaluate topics --sweep 10,20,40
    """
    from guided_topics.cli.evaluate import run_evaluate

    run_evaluate(gensim_drs.evaluate_folder, gensim_drs.open_folder(folder), folder, **options)


@command(app, demo_options("gensim-drs"))
def demo(out: Path) -> None:
    """Fit news items with people's similarity ratings, and show what the ratings add."""
    from .demo import run_demo

    run_demo(out)
    say()
    show_written(out)


def _count_or_auto(topics: str) -> int | str:
    try:
        return "auto" if topics.lower() == "auto" else int(topics)
    except ValueError:
        raise BadParameter("Give a whole number, or auto.", param_hint="--topics") from None
