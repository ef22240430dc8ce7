"""The options that only spacy-sltm has, set among those of both commands."""

from collections.abc import Sequence
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from guided_topics.cli import options as common
from guided_topics.cli.options import FOLDER, option

_DRS_ONLY = ("triplets", "seed_words", "non_answers")


def _only_one(names: list[str] | None) -> list[str] | None:
    if len(set(names or ())) > 1:
        raise BadParameter(
            "pass it once. For several labels a text, join them in one column, as in "
            "'price; delivery', with --multilabel; or pass --label-columns for 0/1 columns."
        )
    return names


def _label_column(help: str) -> Parameter:
    """It gathers its repeats, of which the parser would otherwise keep the last without a word."""
    spelled = Option("--label-column", help=help, metavar="C", callback=_only_one)
    annotation = Annotated[list[str], spelled]
    return Parameter("label_column", Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_one_label_column(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"label_column": next(iter(options["label_column"] or ()), None)}


def _adapted(options: Sequence[Parameter], *labels: Parameter) -> list[Parameter]:
    """With `labels` in place of the common --label-column, and of any others of their names."""
    left_out = {*_DRS_ONLY, *(each.name for each in labels)} - {"label_column"}
    return [
        own
        for each in options
        if each.name not in left_out
        for own in (labels if each.name == "label_column" else [each])
    ]


_LABEL_COLUMNS = option(
    "label_columns", tuple[str, str], "FIRST LAST", "A run of 0/1 columns, one for each label."
)
_FILES_LABELS = _label_column("FILE's column of labels; by default as fitted.")
_CORRECTIONS = Argument(
    metavar="[FILE]",
    help="A corrected sheet, or a table of new or corrected rows. By default, what was typed "
    "in DIR/review.csv and DIR/documents.csv.",
)
_READING = ("text_column", "encoding", "decimal", "dates")
_ENCODER, _EMBEDDINGS = (each for each in common.APPLY if each.name in ("encoder", "embeddings"))

_FITTED_LABELS = _label_column("Learn from these labels. Empty cells are fine.")
_CODES = option(
    "codes", Path, "FILE", "Learn from labels' names, with any ': keywords' after each."
)
_ABSTAIN = option("abstain", float, "ACCURACY", "Give no label where unsure, to reach, say, 0.95.")
FIT = _adapted(common.FIT, _FITTED_LABELS, _LABEL_COLUMNS, _CODES, _ABSTAIN, *common.VECTORS)
EVALUATE = _adapted(common.EVALUATE, _FILES_LABELS, _EMBEDDINGS)
REVIEW = [
    FOLDER,
    option("suspects", int, "N", "How many of the labels most likely to be wrong; by default 50."),
    option("next", int, "N", "How many of the texts most worth labelling; by default 50."),
    option("check", int, "N", "Draw N texts at random instead, for counts with intervals.", 0),
    *common.LANGUAGE_MODEL,
    option("out", Path, "SHEET", "The CSV file to write; by default DIR/review.csv."),
    option("overwrite", bool, "", "Replace a sheet, unless it has answers not yet read.", False),
]
UPDATE = [
    FOLDER,
    Parameter(
        "file", Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[Path, _CORRECTIONS]
    ),
    _FILES_LABELS,
    _LABEL_COLUMNS,
    common.MORE_BREAKDOWNS,
    _ENCODER,
    _EMBEDDINGS,
    *(each for each in common.EVALUATE if each.name in _READING),
]
