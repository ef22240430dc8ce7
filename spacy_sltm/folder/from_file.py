"""From a person's file to a trained pipeline: the function behind `spacy-sltm fit`."""

from pathlib import Path

import numpy as np

from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, counted, listed, quoted
from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Documents, Reading, read_documents, with_subfolder_labels
from guided_topics.files.guidance import read_stop_words
from guided_topics.files.reader import PathLike
from guided_topics.folder.destinations import check_folder
from guided_topics.folder.targets import (
    USUAL_TOPICS,
    check_targets,
    distinct_labels,
    suited_topics,
    targets_of,
)
from guided_topics.sharding.placement import connected, require_scheduler
from guided_topics.text.preparation import Preparation, TextOptions
from guided_topics.text.repeats import warn_of_repeats

from .held_out import Trial
from .pipelines import Trainer
from .predicted import Predicted
from .sltm_folder import SltmFolder

_MANY_LABELS = 20


def fit_file(
    file: PathLike,
    out: PathLike,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    value_column: str | None = None,
    multilabel: bool = False,
    topics: int | None = None,
    by: str | None = None,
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
    """Train on the documents in `file`, and write the folder `out`.

    The arguments are the options of ``spacy-sltm fit``. One fit is scored on held-out documents,
    and a second, which is kept, learns from all. Bad input raises `ValueError`, and leaves `out`
    as it was.
    """
    seed = whole_number("--seed", seed, 0, 2**32 - 1)
    topics = None if topics is None else whole_number("--topics", topics, 2, MAX_COLUMNS)
    require_scheduler(scheduler)
    check_folder(Path(out), SltmFolder.command, overwrite, [file, stopwords])
    stop_words = read_stop_words(stopwords, encoding) if stopwords else []
    options = TextOptions(lang, stop_words, min_df, max_df, phrases, lemmas)
    reading = Reading(
        text_column, id_column, label_column, value_column, by, multilabel, encoding, decimal, dates
    )
    documents = read_documents(file, reading, progress)
    if not (label_column or value_column):
        documents = with_subfolder_labels(documents, file)
    _check_column(documents)
    warn_of_repeats(documents.texts)
    preparation, counts = Preparation.learn(documents.texts, options, progress=progress)
    check_targets(documents, np.diff(counts.indptr) > 0)

    if topics is None and suited_topics(documents) < USUAL_TOPICS:
        topics = suited_topics(documents)
    config = {"num_topics": topics, "seed": seed}
    trainer, rows = Trainer(documents, preparation, progress), range(len(documents))
    with connected(scheduler) as trainer.client, progress_bar(3, "step", progress) as bar:
        bar.set_description_str("Training")
        trial = Trial.run(trainer, documents.texts, **config)
        bar.update()
        sltm = trainer.fit(rows, **config)
        bar.update()
        predicted = Predicted.of(sltm, trainer.docs(rows))
        bar.update()
    nlp, history = trainer.pipeline(sltm, **config), sltm.topic_model.history
    settings = {"source": Path(file).resolve().name, "seed": seed}
    common = Path(out).resolve(), settings, documents, preparation, counts
    folder = SltmFolder(*common, nlp, predicted, trial, history)
    folder._write()
    return folder


def _check_column(documents: Documents) -> None:
    if not (column := documents.reading.target_column):
        raise InputError(
            "SLTM learns from labels or numbers. Pass --label-column or --value-column with one "
            f"of {listed(documents.columns)}."
        )
    given = [target for target in targets_of(documents) if target is not None]
    labels = len(distinct_labels(documents))
    if labels > max(_MANY_LABELS, len(given) / 2) and not documents.reading.multilabel:
        raise InputError(
            f"The column {quoted(column)} has {labels:,} different labels for "
            f"{counted(len(given), 'document')}, too many to learn. For numbers or dates, pass "
            "--value-column; for several labels in a cell, --multilabel."
        )
