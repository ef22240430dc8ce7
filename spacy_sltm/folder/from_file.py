"""From a person's file to a trained pipeline: the function behind `spacy-sltm fit`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from guided_topics.codes.names import Codes, CodesLike
from guided_topics.core.checks import number, whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, counted, listed, quoted, warn
from guided_topics.files.documents import Documents
from guided_topics.files.reader import Data, PathLike
from guided_topics.folder.base import Common
from guided_topics.folder.non_answers import read_non_answers
from guided_topics.folder.source import FitOptions, Source
from guided_topics.folder.targets import check_targets, distinct_labels, targets_of
from guided_topics.text.vectors import fitted_encoder

from .codes.frames import encode_codes, spelled_as_labels, with_label_column
from .codes.topic_folders import is_fitted_folder, read_topic_folder
from .sltm_folder import SltmFolder
from .training import train

_MANY_LABELS = 20
# A folder of topics has settled all the others.
_OPTIONS_FOR_TOPICS = {"encoder", "seed", "scheduler", "overwrite", "progress"}
_DEFAULTS = {"lang": "en", "quotes": "masked"}


def fit_file(
    file: Data,
    out: PathLike | None,
    *,
    topics: int | None = None,
    label_columns: tuple[str, str] | None = None,
    codes: CodesLike | None = None,
    abstain: float | None = None,
    **options: Unpack[FitOptions],
) -> SltmFolder:
    """Train on the documents in `file`, and write the folder `out`, as ``spacy-sltm fit`` does.

    One fit is scored on held-out documents, and a second, which is kept, learns from all. Bad
    input raises `ValueError`, and leaves `out` as it was.

    Parameters
    ----------
    file, out : path
        A table, one document a line, a folder of text files, or a folder of ``gensim-drs``, whose
        topics become the labels; and the folder to write.
    topics : int, optional
        How many topics. By default, to suit the file.
    label_columns : (str, str), optional
        The first and last of a run of columns, each headed by a label and holding 1 or 0. A row
        that is blank in all of them is unlabelled.
    codes : path, list of str or dict, optional
        The labels' names, each with any description or keywords. No label column is then needed.
    abstain : float, optional
        An accuracy, such as 0.95. The least reliable texts get no label, just so many that the
        rest of the held-out ones have this accuracy.
    **options
        Which columns to read, and how to prepare their words, as `FitOptions` lists.
    """
    topics = None if topics is None else whole_number("--topics", topics, 2, MAX_COLUMNS)
    if abstain is not None:
        abstain = number("--abstain, an accuracy such as 0.95,", abstain, 0.01, 0.999)
    is_multilabel = bool(options.get("multilabel"))
    if codes is not None and not options.get("label_column"):
        options["multilabel"] = False  # until there is a column for the labels
    paths = [codes] if isinstance(codes, str | os.PathLike) else []
    source = Source(SltmFolder.command, file, out, options, paths, label_columns=label_columns)
    code_vectors = None
    if is_fitted_folder(file):
        common = _from_topics(
            Path(str(file)),
            source,
            {**options, "codes": codes is not None, "label_columns": label_columns},
        )
    elif codes is not None:
        common = _from_codes(Codes.of(codes, source.reading.encoding), source, is_multilabel)
        code_vectors = encode_codes(Codes(common.settings["codes"]), common)
    else:
        _check_column(documents := source.read())
        common = source.prepare(documents)
    common.settings.update({"topics": topics} | ({"abstain": abstain} if abstain else {}))
    trained = train(common, code_vectors, scheduler=source.scheduler, progress=source.progress)
    (folder := SltmFolder(*common, *trained))._write_fit()
    if folder.unsure_codes:
        warn(
            f"The model is unsure of {listed(folder.unsure_codes)}. Give each a description or "
            "keywords, or label a few of its texts."
        )
    return folder


def _from_codes(codes: Codes, source: Source, is_multilabel: bool) -> Common:
    documents = source.read()
    if documents.reading.value_column:
        raise InputError("Codes are labels, and --value-column holds numbers. Pass only one.")
    if not documents.reading.target_column:
        documents = with_label_column(documents, [None] * len(documents), is_multilabel)
    entries = spelled_as_labels(codes, documents).entries
    non_answers = read_non_answers(None, source.text_options.lang, None)
    # Without its labels, since there need not be enough of them to learn from.
    unlabelled = replace(documents.reading, label_column=None, label_columns=None, multilabel=False)
    common = source.prepare(replace(documents, reading=unlabelled), non_answers=non_answers)
    common.settings.update(codes=entries, non_answers=non_answers)
    return common._replace(documents=documents)


def _from_topics(path: Path, source: Source, options: dict[str, Any]) -> Common:
    # Comparing texts is safe for any value, even an array.
    given = [
        n for n, v in options.items() if str(v) not in ("None", "False", "[]", _DEFAULTS.get(n))
    ]
    if others := [name for name in given if name not in _OPTIONS_FOR_TOPICS]:
        raise InputError(
            f"The topics in {path} come with their texts, words and vectors. Leave out "
            f"--{others[0].replace('_', '-')}, or fit its documents.csv."
        )
    common = read_topic_folder(path)
    if source.encoder and common.embeddings is None:
        raise InputError(f"{path} was fitted from words alone. Leave out --encoder.")
    check_targets(common.documents, common.counts.sum(axis=1) > 0)
    common.settings.update(seed=source.seed)
    encoder = fitted_encoder(common.settings, source.encoder)
    return common._replace(path=source.out.resolve(), encoder=encoder, revision=source.replaces)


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
            f"of {listed(documents.columns)}; or --label-columns, for a run of 0/1 columns; or "
            "--codes, with a file of the labels' names."
        )
    given = [target for target in targets_of(documents) if target is not None]
    labels = len(distinct_labels(documents))
    if labels > max(_MANY_LABELS, len(given) / 2) and not documents.reading.multilabel:
        raise InputError(
            f"The column {quoted(column)} has {labels:,} different labels for "
            f"{counted(len(given), 'document')}, too many to learn. For numbers or dates, pass "
            "--value-column; for several labels in a cell, --multilabel."
        )
