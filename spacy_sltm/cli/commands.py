"""The spacy-sltm command."""

from pathlib import Path

from guided_topics.cli import evaluate as evaluation
from guided_topics.cli import options as shared
from spacy_sltm.folder.evaluate import evaluate_folder, held_out_scores
from spacy_sltm.folder.from_file import fit_file
from spacy_sltm.folder.sltm_folder import open_folder

from .demo import run_demo

app = shared.make_app()


@app.callback()
def main() -> None:
    """Labels and numbers for texts, with the topics and the words behind them."""


@app.command()
def fit(
    file: shared.File,
    out: shared.OutFolder,
    text_column: shared.TextColumn = None,
    id_column: shared.IdColumn = None,
    label_column: shared.LabelColumn = None,
    value_column: shared.ValueColumn = None,
    multilabel: shared.Multilabel = False,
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
    """Learn to predict a column, and write a pipeline, tables and a report.

    Pass --label-column or --value-column. spacy.load opens DIR/pipeline.

    Example: spacy-sltm fit tickets.csv --out teams --label-column team
    """
    options = dict(locals())
    with shared.plain_messages():
        folder = fit_file(**options)
        shared.show_topics(folder)
        shared.say()
        evaluation.show_scores(held_out_scores(folder))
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
    """Add predictions and topics to each row of another file, of any size.

    Example: spacy-sltm apply teams new-tickets.csv --out routed.csv
    """
    shared.run_apply(open_folder, **locals())


@app.command()
def evaluate(
    folder: shared.Fitted,
    file: evaluation.File = None,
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
    """Measure the predictions, and how coherent and stable the topics are.

    Example: spacy-sltm evaluate teams checked-tickets.csv --sweep 10,20,40
    """
    evaluation.run(open_folder, evaluate_folder, **locals())


@app.command()
def demo(out: shared.DemoFolder = Path("spacy-sltm-demo")) -> None:
    """Train on newsgroup posts, and show the accuracy, the topics and one explained prediction."""
    with shared.plain_messages():
        run_demo(out)
