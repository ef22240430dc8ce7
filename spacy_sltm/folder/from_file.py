"""From a person's file to a trained pipeline: the function behind `spacy-sltm fit`."""

from typing import Any, Unpack

from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, counted, listed, quoted
from guided_topics.files.documents import Documents
from guided_topics.files.reader import Data, PathLike
from guided_topics.folder.source import FitOptions, Source
from guided_topics.folder.targets import distinct_labels, targets_of

from .sltm_folder import SltmFolder
from .training import train

_MANY_LABELS = 20


def fit_file(
    file: Data,
    out: PathLike | None,
    *,
    topics: int | None = None,
    label_columns: tuple[str, str] | None = None,
    **options: Unpack[FitOptions],
) -> SltmFolder:
    """Train on the documents in `file`, and write the folder `out`, as ``spacy-sltm fit`` does.

    One fit is scored on held-out documents, and a second, which is kept, learns from all. Bad
    input raises `ValueError`, and leaves `out` as it was.

    Parameters
    ----------
    file, out : path
        A table, one document a line, or a folder of text files; and the folder to write.
    topics : int, optional
        How many topics. By default, to suit the file.
    label_columns : (str, str), optional
        The first and last of a run of columns, each headed by a label and holding 1 or 0. A row
        that is blank in all of them is unlabelled.
    **options
        Which columns to read, and how to prepare their words, as `FitOptions` lists.
    """
    topics = None if topics is None else whole_number("--topics", topics, 2, MAX_COLUMNS)
    source = Source(SltmFolder.command, file, out, options, label_columns=label_columns)
    _check_column(documents := source.read())
    common = source.prepare(documents)
    common = common._replace(settings=common.settings | {"topics": topics})
    folder = SltmFolder(*common, *train(common, None, source.scheduler, source.progress))
    folder._write_fit()
    return folder


def fit_texts(data: Data, out: PathLike | None = None, **options: Any) -> SltmFolder:
    """Fit texts that are in memory, as `fit_file` fits a file.

    Parameters
    ----------
    data : list, Series or DataFrame
        Texts, or a pandas or Polars frame with a column of them.
    out : path, optional
        The folder to write. Without it, the fit is kept in a temporary one until its ``save``.
    **options
        Any of `fit_file`'s.
    """
    return fit_file(data, out, **options)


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
