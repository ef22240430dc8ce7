"""The spacy-sltm command."""

from pathlib import Path
from typing import Any

from guided_topics.cli.demo import demo_options
from guided_topics.cli.evaluate import run_evaluate, show_scores
from guided_topics.cli.options import APPLY, EVALUATE, FIT, command, make_app
from guided_topics.cli.output import say, show_applied, show_topics, show_written
from spacy_sltm.folder.evaluate import evaluate_folder, held_out_scores
from spacy_sltm.folder.from_file import fit_file
from spacy_sltm.folder.sltm_folder import open_folder

from .demo import run_demo

_DRS_ONLY = ("triplets", "seed_words")

app = make_app("Labels and numbers for texts, with the topics and the words behind them.")


@command(app, FIT, without=_DRS_ONLY)
def fit(out: Path, **options: Any) -> None:
    """Learn to predict a column, and write a pipeline, tables and a report.

    Pass --label-column or --value-column. spacy.load opens DIR/pipeline.

    Example: spacy-sltm fit tickets.csv --out teams --label-column team
    """
    folder = fit_file(out=out, **options)
    show_topics(folder)
    say()
    show_scores(held_out_scores(folder))
    show_written(out)


@command(app, APPLY)
def apply(folder: Path, out: Path, **options: Any) -> None:
    """Add predictions and topics to each row of another file, of any size.

    Example: spacy-sltm apply teams new-tickets.csv --out routed.csv
    """
    show_applied(open_folder(folder).apply(out=out, **options), out)


@command(app, EVALUATE, without=_DRS_ONLY)
def evaluate(folder: Path, **options: Any) -> None:
    """Measure the predictions, and how coherent and stable the topics are.

    Example: spacy-sltm evaluate teams checked-tickets.csv --sweep 10,20,40
    """
    run_evaluate(evaluate_folder, open_folder(folder), folder, **options)


@command(app, demo_options("spacy-sltm"))
def demo(out: Path) -> None:
    """Train on newsgroup posts, and show the accuracy, the topics and one explained prediction."""
    run_demo(out)
    say()
    show_written(out)
