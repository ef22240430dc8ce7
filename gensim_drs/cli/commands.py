"""The gensim-drs command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gensim_drs.folder.drs_folder import open_folder
from gensim_drs.folder.evaluate import evaluate_folder
from gensim_drs.folder.from_file import fit_file
from guided_topics.cli import evaluate as evaluation
from guided_topics.cli import options as shared

from .ask import ask_questions
from .demo import run_demo

app = shared.make_app()

Triplets = Annotated[
    Path | None,
    Option(help="Learn from a table of anchor, closer and farther ids or rows.", metavar="FILE"),
]
SeedWords = Annotated[
    Path | None,
    Option(help="Name topics, with lines like 'billing: invoice, refund'.", metavar="FILE"),
]
TestTriplets = Annotated[
    Path | None, Option(help="Also score this table of triplets.", metavar="FILE")
]
RefitEvery = Annotated[int, Option(help="Refit after this many questions.", metavar="N")]


@app.callback()
def main() -> None:
    """Topic models that learn from "document a is more like b than like c"."""


@app.command()
def fit(
    file: shared.File,
    out: shared.OutFolder,
    text_column: shared.TextColumn = None,
    id_column: shared.IdColumn = None,
    label_column: shared.LabelColumn = None,
    value_column: shared.ValueColumn = None,
    triplets: Triplets = None,
    multilabel: shared.Multilabel = False,
    seed_words: SeedWords = None,
    topics: shared.Topics = None,
    by: shared.By = None,
    lang: shared.Lang = "en",
    stopwords: shared.Stopwords = None,
    min_df: shared.MinDf = None,
    max_df: shared.MaxDf = None,
    phrases: shared.Phrases = False,
    lemmas: shared.Lemmas = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    dates: shared.Dates = None,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Find the topics of a file, and write tables and a report.

    Labels, values or triplets are optional; with one of them, the topics follow it.

    Example: gensim-drs fit tickets.csv --out topics --label-column team --by opened
    """
    options = dict(locals())
    with shared.plain_messages():
        shared.show_topics(fit_file(**options))
        shared.show_written(out)


@app.command()
def apply(
    folder: shared.Fitted,
    file: shared.File,
    out: shared.OutTable,
    text_column: shared.FittedColumn = None,
    encoding: shared.Encoding = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Add topics to each row of another file, of any size.

    Example: gensim-drs apply topics new-tickets.csv --out tagged.csv
    """
    shared.run_apply(open_folder, **locals())


@app.command()
def ask(folder: shared.Fitted, refit_every: RefitEvery = 25) -> None:
    """Steer the topics by saying which of two texts is more like a third.

    Each answer takes one key and is saved at once. Quit when you like, and run it again to go on.

    Example: gensim-drs ask topics
    """
    with shared.plain_messages():
        shared.show_topics(ask_questions(open_folder(folder), refit_every))
        shared.show_written(folder)


@app.command()
def evaluate(
    folder: shared.Fitted,
    file: evaluation.File = None,
    triplets: TestTriplets = None,
    reference: evaluation.Reference = None,
    word_pairs: evaluation.WordPairs = None,
    seeds: evaluation.Seeds = 3,
    top: evaluation.Top = 10,
    sweep: evaluation.Sizes = None,
    plot: evaluation.Plot = None,
    text_column: shared.FittedColumn = None,
    label_column: evaluation.TrueLabels = None,
    value_column: evaluation.TrueValues = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    dates: shared.Dates = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Measure how coherent and stable the topics are, and how well they follow their guidance.

    Example: gensim-drs evaluate topics --sweep 10,20,40
    """
    evaluation.run(open_folder, evaluate_folder, **locals())


@app.command()
def demo(out: shared.DemoFolder = Path("gensim-drs-demo")) -> None:
    """Fit news items with people's similarity ratings, and show what the ratings add."""
    with shared.plain_messages():
        run_demo(out)
