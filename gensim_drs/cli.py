"""The gensim-drs command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from guided_topics import command_line as shared

from .demo import demo_lines
from .folder import open_folder
from .from_file import fit_file

app = shared.make_app()

Triplets = Annotated[
    Path | None,
    Option(help="Learn from a table of anchor, closer and farther ids or rows.", metavar="FILE"),
]
SeedWords = Annotated[
    Path | None,
    Option(help="Name topics, with lines like 'billing: invoice, refund'.", metavar="FILE"),
]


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
    overwrite: shared.Overwrite = False,
) -> None:
    """Find the topics of a file, and write tables and a report.

    Labels, values or triplets are optional; with one of them, the topics follow it.

    Example: gensim-drs fit tickets.csv --out topics --label-column team --by opened
    """
    options = dict(locals())
    with shared.plain_messages():
        shared.show_fitted(fit_file(**options), out)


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
    with shared.plain_messages():
        rows = open_folder(folder).apply(
            file, out, text_column=text_column, encoding=encoding, overwrite=overwrite
        )
        shared.show_applied(rows, out)


@app.command()
def demo() -> None:
    """Fit news items with people's similarity ratings, and show what the ratings add."""
    for line in demo_lines():
        shared.say(line)
