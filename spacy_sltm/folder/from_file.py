"""From a person's file to a trained pipeline: the function behind `spacy-sltm fit`."""

from collections.abc import Sequence
from typing import Any

from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, counted, listed, quoted
from guided_topics.files.documents import Documents
from guided_topics.files.reader import PathLike
from guided_topics.folder.source import Source
from guided_topics.folder.targets import distinct_labels, targets_of
from guided_topics.text.vectors import EncoderLike

from .sltm_folder import SltmFolder
from .training import train

_MANY_LABELS = 20


def fit_file(
    file: PathLike,
    out: PathLike,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    label_columns: tuple[str, str] | None = None,
    value_column: str | None = None,
    multilabel: bool = False,
    topics: int | None = None,
    encoder: EncoderLike | None = None,
    embeddings: Any = None,
    by: str | Sequence[str] | None = None,
    lang: str = "en",
    stopwords: PathLike | None = None,
    min_df: int | None = None,
    max_df: float | None = None,
    phrases: bool = False,
    lemmas: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> SltmFolder:
    """Train on the documents in `file`, and write the folder `out`, as ``spacy-sltm fit`` does.

    One fit is scored on held-out documents, and a second, which is kept, learns from all. Bad
    input raises `ValueError`, and leaves `out` as it was.

    Parameters
    ----------
    file, out : path
        A table, one document a line, or a folder of text files; and the folder to write.
    text_column, id_column : str, optional
        By default "text" and "id".
    label_column, value_column : str, optional
        A column of labels, or of numbers or dates, to learn from. Cells may be empty.
    label_columns : (str, str), optional
        The first and last of a run of columns, each headed by a label and holding 1 or 0. A row
        that is blank in all of them is unlabelled.
    multilabel : bool
        Whether a cell may hold several labels, as in "price; delivery".
    topics : int, optional
        How many topics. By default, to suit the file.
    encoder : str, path or an object with ``encode(texts)``, optional
        A sentence encoder, whose vectors join the words. The folder keeps them.
    embeddings : path or array, optional
        In place of `encoder`, a vector for each row. New texts then need theirs too.
    by : str or list of str, optional
        Columns of groups or dates by which the report shows the topics.
    lang : str
        The language's code, or "xx" for any.
    stopwords : path, optional
        More words to leave out of topics.
    min_df, max_df : int and float, optional
        A word must be in at least this many documents, and in at most this share of them.
    phrases : bool
        Whether to join pairs such as "credit card".
    lemmas : str, optional
        The name or folder of a spaCy pipeline whose lemmas replace the words.
    encoding, decimal, dates : str, optional
        What a file leaves open: its encoding, "point" or "comma", "day-first" or "month-first".
    seed : int
        The same seed gives the same result.
    scheduler : str, optional
        The address of a Dask scheduler on whose cluster to fit.
    overwrite : bool
        Whether to replace an earlier fit in `out`.
    progress : bool, optional
        Whether to show bars. By default, only on a terminal.
    """
    topics = None if topics is None else whole_number("--topics", topics, 2, MAX_COLUMNS)
    source = Source(SltmFolder.command, locals())
    _check_column(documents := source.read())
    common = source.prepare(documents)
    common = common._replace(settings=common.settings | {"topics": topics})
    folder = SltmFolder(*common, *train(common, None, scheduler, progress))
    folder._write()
    return folder


def _check_column(documents: Documents) -> None:
    if not (column := documents.reading.target_column):
        raise InputError(
            "SLTM learns from labels or numbers. Pass --label-column or --value-column with one "
            f"of {listed(documents.columns)}; or --label-columns, for a run of 0/1 columns."
        )
    given = [target for target in targets_of(documents) if target is not None]
    labels = len(distinct_labels(documents))
    if labels > max(_MANY_LABELS, len(given) / 2) and not documents.reading.multilabel:
        raise InputError(
            f"The column {quoted(column)} has {labels:,} different labels for "
            f"{counted(len(given), 'document')}, too many to learn. For numbers or dates, pass "
            "--value-column; for several labels in a cell, --multilabel."
        )
