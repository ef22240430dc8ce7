"""A file's new rows join the folder: the step behind `gensim-drs update DIR FILE`."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gensim_drs.core.edits.subjects import new_subjects
from gensim_drs.folder.fitted import FittedFolder
from gensim_drs.folder.model_files import dictionary_of
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.messages import InputError, counted, quoted
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.reader import PathLike, open_table
from guided_topics.folder.embeddings import given_embeddings
from guided_topics.folder.more_rows import known_rows, read_as_fitted, with_rows
from guided_topics.kernels.arrays import Floats
from guided_topics.text.vectors import EncoderLike, fitted_encoder

from .changes import Change, F, steered, with_new_topics


class More(NamedTuple):
    """A file, and how to read it."""

    file: PathLike
    reading: Reading
    encoder: EncoderLike | None
    embeddings: Any
    progress: bool | None


def grow(folder: F, more: More) -> Change[F] | None:
    if more.encoder is not None and more.embeddings is not None:
        raise ValueError("Pass --encoder or --embeddings, not both.")
    own, fitted, given = folder.documents, folder.documents.reading, more.reading
    names = [given.text_column or fitted.text_column, fitted.id_column, fitted.target_column]
    table = open_table(more.file, [*filter(None, names), "text"], given.encoding)
    other, source = read_as_fitted(table, fitted, given), str(more.file)
    added = [at for at, row in enumerate(known_rows(own, other, source)) if row is None]
    if not added:
        return None
    documents = with_rows(own, other, added, folder.results.columns(), source)
    documents = _with_targets(documents, other, added, source)
    vectors = _embeddings(folder, other, added, more)

    said = replace(folder, documents=documents)._said_texts()
    preparation, counts = folder.preparation.extended(said[: len(own)], said[len(own) :])
    model = folder.model._with_words(dictionary_of(preparation.vocabulary, counts))
    places = np.pad(folder._steered.places, (0, len(added)), constant_values=-1)
    grown = steered(folder, model, places=places)
    grown = replace(
        grown, documents=documents, preparation=preparation, counts=counts, embeddings=vectors
    )
    words = len(preparation.vocabulary) - len(folder.preparation.vocabulary)
    summary = f"Added {counted(len(added), 'row')} of {table.path.name}"
    summary += f", with {counted(words, 'new word')}" * bool(words)
    if had := len(other) - len(added):
        summary += f", and left out {had:,} that the folder has"
    return Change(_learned(grown, len(own), more.progress), f"{summary}.")


def _learned(folder: F, first: int, progress: bool | None) -> F:
    """The rows from `first` on are new. Those of no new subject are fitted to the old topics."""
    (corpus, vectors), results = folder._inputs, folder.results
    is_new = np.arange(len(corpus)) >= first
    subjects = new_subjects(corpus, vectors, is_new, results.main)

    def part(rows: np.ndarray) -> tuple[PackedCorpus, Floats | None]:
        return corpus.take(rows), None if vectors is None else vectors[rows]

    usual, novel = np.flatnonzero(is_new & (subjects < 0)), np.flatnonzero(subjects >= 0)
    model = folder.model._extended(*part(usual), folder.settings["seed"], progress)
    columns = model.num_topics + subjects[novel]
    if len(novel):
        model = model._with_subjects(*part(novel), subjects[novel])
    return with_new_topics(folder, model, novel, columns)


def _embeddings(folder: FittedFolder, other: Documents, added: list[int], more: More) -> Any:
    given = more.embeddings
    if given is not None:
        given = given_embeddings(given, len(other), folder._width())[added]
    encoder = None if more.encoder is None else fitted_encoder(folder.settings, more.encoder)
    new = folder._vectors_for([other.texts[at] for at in added], given, encoder)
    return None if new is None or folder.embeddings is None else np.vstack([folder.embeddings, new])


def _with_targets(
    documents: Documents, other: Documents, added: list[int], source: str
) -> Documents:
    """With the labels or values of the rows that were added."""
    column, others = documents.reading.target_column, other.reading.target_column
    if not (column and others):
        return documents
    first, cells = len(documents) - len(added), [other.columns[others][at] for at in added]
    columns = documents.columns | {column: documents.columns[column][:first] + cells}
    kind = "labels" if documents.labels else "values"
    old, new = getattr(documents, kind)[:first], [getattr(other, kind)[at] for at in added]
    if other.reading.multilabel and not documents.reading.multilabel:
        new = [cell or None for cell in cells]
    if len({type(entry) for entry in old + new if entry is not None}) > 1:
        raise InputError(
            f"The column {quoted(column)} has dates in one of {source} and the folder, and "
            "numbers in the other."
        )
    return replace(documents, columns=columns, **{kind: old + new})
