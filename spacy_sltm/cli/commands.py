"""The spacy-sltm command.

Each command imports what it needs when it runs, so that help and usage errors come at once.
"""

from pathlib import Path
from typing import Any

import spacy_sltm
from guided_topics.cli.demo import demo_options
from guided_topics.cli.options import (
    APPLY,
    FOLDER,
    REMOVE,
    REPORT,
    SERVE,
    STRIKE,
    command,
    make_app,
)
from guided_topics.cli.output import say, show_applied, show_topics, show_written

from .options import EVALUATE, FIT, REVIEW, UPDATE, with_one_label_column

app = make_app("Labels and numbers for texts, with the topics and the words behind them.")


@command(app, FIT)
def fit(out: Path, **options: Any) -> None:
    """Learn to predict a column, and write a pipeline, tables and a report.

    Pass --label-column, --label-columns, --value-column or --codes; or, as FILE, a folder of
    gensim-drs, whose topics become the labels. spacy.load opens DIR/pipeline.

    Example: spacy-sltm fit tickets.csv --out teams --label-column team
    """
    from guided_topics.cli.evaluate import show_scores
    from spacy_sltm.folder.evaluate import held_out_scores

    from .review import show_counts

    folder = spacy_sltm.fit_file(out=out, **with_one_label_column(options))
    if folder.codes:
        show_counts(folder)
    else:
        show_topics(folder)
    say()
    show_scores(held_out_scores(folder))
    show_written(out)


@command(app, APPLY)
def apply(folder: Path, out: Path, **options: Any) -> None:
    """Add predictions and topics to each row of another file, of any size.

    DIR may also be a pipeline, such as one that spacy train wrote.

    Example: spacy-sltm apply teams new-tickets.csv --out routed.csv
    """
    from spacy_sltm.folder.bare_pipelines import apply_pipeline, saved_pipeline

    if pipeline := saved_pipeline(folder):
        show_applied(apply_pipeline(pipeline, out=out, **options), out)
    else:
        show_applied(spacy_sltm.open_folder(folder).apply(out=out, **options), out)


@command(app, EVALUATE)
def evaluate(folder: Path, **options: Any) -> None:
    """Measure the predictions, and how coherent and stable the topics are.

    For FILE it also reports drift, which needs no labels.

    Example: spacy-sltm evaluate teams checked-tickets.csv --sweep 10,20,40
    """
    from guided_topics.cli.evaluate import run_evaluate

    options = with_one_label_column(options)
    run_evaluate(spacy_sltm.evaluate_folder, spacy_sltm.open_folder(folder), folder, **options)


@command(app, REVIEW)
def review(folder: Path, out: Path | None, **options: Any) -> None:
    """Write a sheet of the labels most likely to be wrong, and the texts most worth labelling.

    Example: spacy-sltm review teams --suspects 50 --next 100 --out review.csv
    """
    from .review import run_review

    run_review(folder, out, **options)


@command(app, UPDATE)
def update(folder: Path, **options: Any) -> None:
    """Refit with a corrected sheet or new rows, and show how the held-out scores changed.

    Example: spacy-sltm update teams review.csv
    """
    from .review import run_update

    run_update(folder, **with_one_label_column(options))


@command(app, [FOLDER])
def undo(folder: Path) -> None:
    """Take back the last update. It can be repeated.

    Example: spacy-sltm undo teams
    """
    from guided_topics.cli.steps import run_undo

    run_undo(spacy_sltm.open_folder, folder)


@command(app, REMOVE)
def remove(folder: Path, ids: list[str]) -> None:
    """Erase rows from every file of the folder, and train again. This cannot be undone.

    Example: spacy-sltm remove teams 1042 1057
    """
    from guided_topics.cli.steps import run_remove

    run_remove(spacy_sltm.open_folder, folder, ids)


@command(app, STRIKE)
def strike(folder: Path, rows: list[str]) -> None:
    """Keep texts out of the report's quotes. They are still counted.

    Example: spacy-sltm strike teams 17 204
    """
    from guided_topics.cli.steps import run_strike

    run_strike(spacy_sltm.open_folder, folder, rows)


@command(app, REPORT)
def report(folder: Path, **options: Any) -> None:
    """Change the report's quotes or its column of ratings, and keep the fit.

    Example: spacy-sltm report teams --quotes none
    """
    from guided_topics.cli.steps import run_report

    run_report(spacy_sltm.open_folder, folder, **options)


@command(app, SERVE)
def serve(**options: Any) -> None:
    """Label texts, check suspect labels and retrain, in the browser.

    Example: spacy-sltm serve teams
    """
    from guided_topics.cli.serve import run_serve
    from spacy_sltm.folder.workbench import pages

    run_serve(spacy_sltm.open_folder, pages, **options)


@command(app, demo_options("spacy-sltm"))
def demo(out: Path) -> None:
    """Train on newsgroup posts, and show the accuracy, the topics and one explained prediction."""
    from .demo import run_demo

    run_demo(out)
    say()
    show_written(out)
