"""The options of both commands, each declared once, and how a function becomes a command."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from .output import plain_messages

_REQUIRED = Parameter.empty
_FORMATS = "CSV, TSV, JSON Lines, xlsx, docx, a chat, one document a line, or a folder."


def option(name: str, kind: Any, metavar: str, help: str, default: Any = None) -> Parameter:
    spelled = Option(f"--{name.replace('_', '-')}", help=help, metavar=metavar or None)
    annotation = Annotated[kind, spelled]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _flag(name: str, help: str) -> Parameter:
    return option(name, bool, "", help, default=False)


def argument(name: str, kind: Any, metavar: str, help: str, default: Any = _REQUIRED) -> Parameter:
    annotation = Annotated[kind, Argument(help=help, metavar=metavar)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _path(name: str, metavar: str, help: str, default: Any = _REQUIRED) -> Parameter:
    return argument(name, Path, metavar, help, default)


FOLDER = _path("folder", "DIR", "A folder that fit wrote.")
_FILE = _path("file", "FILE", _FORMATS)
_FITTED_COLUMN = option("text_column", list[str], "C", "The column of texts; by default as fitted.")
_ENCODING = option("encoding", str, "NAME", "If not UTF-8, UTF-16 or Windows-1252.")
_SPELLING = [
    _ENCODING,
    option("decimal", str, "point|comma", "How to read 1,234."),
    option("dates", str, "day-first|month-first", "How to read 01/02/2024."),
]
_OVERWRITE = _flag("overwrite", "Replace what an earlier run wrote.")
_RATING = [
    option("rating", str, "C", "Report which topics go with this column's low and high ratings."),
    option("rating_scale", str, "WORST,...,BEST", "Its cells in order, as in 'poor,fair,good'."),
]
VECTORS = [
    option("encoder", str, "NAME", "Use meaning too: an ONNX sentence encoder's name or folder."),
    option("embeddings", Path, "FILE.npy", "In place of --encoder, a vector for each row."),
]
LANGUAGE_MODEL = [
    option("model", str, "NAME", "A language model to judge in your place. It sees masked texts."),
    option("url", str, "URL", "Its OpenAI-compatible server, as in http://localhost:11434/v1."),
]

FIT = [
    _FILE,
    option("out", Path, "DIR", "The folder to write.", _REQUIRED),
    option("text_column", list[str], "C", "The column of texts; by default 'text'. Repeatable."),
    option("id_column", str, "C", "The column of ids; by default 'id', if any."),
    option("split", str, "paragraphs|sentences|none", "Cut each text into passages."),
    _flag("keep_boilerplate", "Fit on signatures, quoted replies and markup too."),
    option("label_column", str, "C", "Learn from these labels. Empty cells are fine."),
    option("value_column", str, "C", "Learn from these numbers or dates."),
    option(
        "triplets", Path, "FILE", "Learn from a table of anchor, closer and farther ids or rows."
    ),
    _flag("multilabel", "A cell may hold several labels, as in 'price; delivery'."),
    option("seed_words", Path, "FILE", "Name topics, with lines like 'billing: invoice, refund'."),
    option("topics", int, "K", "How many topics; by default, to suit the file."),
    option("by", list[str], "C", "Report topics by this column's groups or dates. Repeatable."),
    *_RATING,
    option("quotes", str, "masked|all|none", "Which quotes the report has.", "masked"),
    option("lang", list[str], "L", "The languages' codes, as in en,es, or xx for any.", ["en"]),
    option("stopwords", Path, "FILE", "More words to leave out of topics."),
    option(
        "min_df", int, "N", "Keep words of at least N documents; by default 1, 2 or 5, by size."
    ),
    option(
        "max_df", float, "SHARE", "Drop words of more than this share of documents, such as 0.5."
    ),
    _flag("phrases", "Join pairs such as 'credit card'."),
    option("lemmas", str, "PIPELINE", "Use this spaCy pipeline's lemmas."),
    *_SPELLING,
    option("encoder_prefix", str, "TEXT", "Put before each text for --encoder, as e5's 'query: '."),
    option("seed", int, "N", "The same seed gives the same result.", 0),
    option("scheduler", str, "ADDRESS", "Fit on this Dask scheduler's cluster."),
    _OVERWRITE,
]
APPLY = [
    FOLDER,
    _FILE,
    option("out", Path, "TABLE", "The CSV file to write.", _REQUIRED),
    _FITTED_COLUMN,
    _ENCODING,
    option("encoder", str, "NAME", "Where the fit's encoder is, if it has moved."),
    option("embeddings", Path, "FILE.npy", "A vector for each row, if the fit had such a file."),
    _OVERWRITE,
]
MORE_BREAKDOWNS = option("by", list[str], "C", "Report topics by this column too. Repeatable.")
REMOVE = [FOLDER, argument("ids", list[str], "ID...", "The documents' ids, or their row numbers.")]
STRIKE = [FOLDER, argument("rows", list[str], "ROW...", "The row numbers under the quotes.")]
REPORT = [FOLDER, option("quotes", str, "masked|all|none", "Which quotes it has."), *_RATING]
SERVE = [
    FOLDER,
    option("port", int, "N", "The port on this machine; by default, any free one."),
    _flag("no_browser", "Print the link, and do not open it."),
]
EVALUATE = [
    FOLDER,
    _path("file", "[FILE]", "Other documents to measure on; by default, the fitted ones.", None),
    option("triplets", Path, "FILE", "Also score this table of triplets."),
    option("reference", Path, "FILE", "Measure coherence against these texts instead."),
    option("word_pairs", Path, "FILE", "Two words and people's score of their similarity, a line."),
    option("seeds", int, "N", "Fits to compare for stability; 1 skips that.", 3),
    option("top", int, "N", "How many of each topic's words to judge.", 10),
    option("sweep", str, "5,10,20", "Also fit these numbers of topics."),
    option("plot", Path, "PAGE.html", "The sweep's plot; by default DIR/sweep.html."),
    _FITTED_COLUMN,
    option("label_column", str, "C", "FILE's column of labels; by default as fitted."),
    option("value_column", str, "C", "FILE's column of values; by default as fitted."),
    *_SPELLING,
    _OVERWRITE,
]


def make_app(help: str) -> Typer:
    return Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def command(app: Typer, options: list[Parameter], without: Collection[str] = ()) -> Callable:
    """Make a function a command of `app`. It gets `options` by name, and speaks plainly."""

    def add(function: Callable[..., None]) -> Callable[..., None]:
        @plain_messages()
        @wraps(function)
        def run_plainly(encoder_prefix: str | None = None, **given: Any) -> None:
            if encoder_prefix is not None:
                if not given["encoder"]:
                    raise ValueError("--encoder-prefix needs --encoder.")
                given["encoder"] = {"name": given["encoder"], "prefix": encoder_prefix}
            function(**given)

        run: Any = run_plainly
        taken = [each for each in options if each.name not in without]
        run.__signature__ = Signature(taken)
        run.__annotations__ = {each.name: each.annotation for each in taken}
        return app.command()(run)

    return add
