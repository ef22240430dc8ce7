"""New rows and breakdowns join the folder: the step behind `gensim-drs update DIR FILE`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gensim_drs.core.edits.subjects import new_subjects
from guided_topics.core.messages import counted, listed
from guided_topics.files.documents import Documents, Reading
from guided_topics.folder.rows.more_rows import MoreRows, require_one_kind, with_breakdowns
from guided_topics.kernels.arrays import Floats

from .changes import Change, F, reassigned, with_record


def grow(folder: F, more: MoreRows, vectors: Floats | None) -> Change[F]:
    """Give each new row the topic that `apply` would. A new subject among them becomes a topic."""
    first, record = len(folder.documents), folder.record
    documents = _with_targets(more.appended_to(folder.documents), more)
    found = folder.annotate(documents.texts[first:], vectors)
    assignments = np.concatenate([record.assignments, record.ids_of(found.main)])
    grown = replace(
        folder,
        documents=documents,
        embeddings=None if vectors is None else np.vstack([folder.embeddings, vectors]),  # type: ignore[list-item]
        record=replace(record, assignments=assignments),
        settings=folder.settings | {"first_new_row": first},
    )
    said = grown.said_texts
    preparation, counts = folder.preparation.extended(said[:first], said[first:])
    grown = replace(grown, preparation=preparation, counts=counts)

    summary = f"Added {counted(len(more.added), 'row')} of {Path(more.source).name}"
    if words := len(preparation.vocabulary) - len(folder.preparation.vocabulary):
        summary += f", with {counted(words, 'new word')}"
    if known := len(more.rows) - more.rows.count(None):
        summary += f", and left out {known:,} that the folder has"
    return Change(_with_new_subjects(grown, first), f"{summary}.")


def break_down(folder: F, by: str | Sequence[str], reading: Reading) -> Change[F] | None:
    if (documents := with_breakdowns(folder.documents, by, reading)) is folder.documents:
        return None
    new = [name for name in documents.groupings if name not in folder.documents.groupings]
    return Change(replace(folder, documents=documents), f"Added a breakdown by {listed(new)}.")


def _with_new_subjects(folder: F, first: int) -> F:
    record, is_new = folder.record, np.arange(len(folder.documents)) >= first
    subjects = new_subjects(
        *folder.inputs, is_new, record.columns, folder.model.state.encoder_trust
    )
    earlier = set(folder.fingerprints[:first])
    rows = [row for row in np.flatnonzero(subjects >= 0) if folder.fingerprints[row] not in earlier]
    found, labels = np.unique(subjects[rows], return_inverse=True)
    folder = with_record(folder, record.with_topics(record.new_topics(len(found))))
    return reassigned(folder, rows, record.next_id + labels)


def _with_targets(documents: Documents, more: MoreRows) -> Documents:
    """Give the rows that were added their labels or values."""
    new = more.documents.take(more.added)
    column, others = documents.reading.target_column, new.reading.target_column
    if not (column and others):
        return documents
    first, kind = len(documents) - len(new), "labels" if documents.labels else "values"
    entries: list[Any] = getattr(new, kind)
    if new.reading.multilabel and not documents.reading.multilabel:
        entries = [cell or None for cell in new.columns[others]]
    entries = getattr(documents, kind)[:first] + entries
    require_one_kind(entries, column, more.source)
    columns = documents.columns | {column: documents.columns[column][:first] + new.columns[others]}
    return replace(documents, columns=columns, **{kind: entries})
