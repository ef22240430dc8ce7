"""The steps of `gensim-drs edit`. Each says where documents go, and the model follows."""

from dataclasses import replace
from typing import Any

import numpy as np

from gensim_drs.folder.model_files import dictionary_of
from guided_topics.core.messages import InputError, counted, quoted

from .changes import Change, F, steered, with_new_topics
from .naming import column_of, described, rows_of, with_names
from .teaching import followers, taught


def rename(folder: F, topic: int | str, name: str) -> Change[F]:
    column = column_of(folder, topic)
    steering = with_names(folder._steered, {column: name})
    summary = f"Renamed topic {described(folder, column)} to “{steering.names[column]}”."
    return Change(replace(folder, steering=steering), summary)


def merge(folder: F, topics: list[Any]) -> Change[F]:
    columns = list(dict.fromkeys(column_of(folder, topic) for topic in topics))
    if len(columns) < 2:
        raise InputError("Merging needs two different topics or more.")
    (first, *others), old = columns, folder._steered
    places = np.where(np.isin(folder.results.main, others), old.ids[first], old.places)
    merged = _without(folder, others, folder.model.merge_topics(columns), places)
    gone = " and ".join(described(folder, column) for column in others)
    return Change(merged, f"Merged {gone} into {described(folder, first)}.")


def drop(folder: F, topic: int | str) -> Change[F]:
    column, old = column_of(folder, topic), folder._steered
    model, rows = folder.model.drop_topic(column), np.flatnonzero(folder.results.main == column)
    shares, places = folder.results.topics[rows], old.places.copy()
    shares[:, column] = 0
    places[rows] = old.ids_of(shares.argmax(axis=1))
    dropped = steered(folder, moved=np.setdiff1d(old.moved, rows).astype(int).tolist())
    summary = f"Dropped topic {described(folder, column)}."
    return Change(_without(dropped, [column], model, places), summary)


def split(folder: F, topic: int | str, into: int) -> Change[F]:
    column = column_of(folder, topic)
    rows, (corpus, vectors) = np.flatnonzero(folder.results.main == column), folder._inputs
    members = corpus.take(rows), None if vectors is None else vectors[rows]
    model, parts = folder.model._split(column, *members, into)
    parted = with_new_topics(folder, model, rows, parts)
    if (own := folder._steered.ids[column]) not in folder._steered.named:
        old = parted._steered  # a name that was found for the whole may suit only another part
        names = ["" if each == own else name for each, name in zip(old.ids, old.names, strict=True)]
        parted = steered(parted, names=names)
    return Change(parted, f"Split topic {described(folder, column)} in {into}.")


def add(folder: F, name: str, words: list[Any]) -> Change[F]:
    entries = [entry for word in words for entry in str(word).split(",") if entry.strip()]
    if not (terms := folder.preparation.splitter.terms(entries)):
        raise InputError(f"The topic {quoted(name)} needs words that its texts use.")
    folder = _with_terms(folder, terms)
    # The model's own names play no part, and the folder's are checked below.
    names = [str(column) for column in range(folder.model.num_topics)]
    model = folder.model._named(names).add_topic(name.strip() or "?", terms, *folder._inputs)
    column = folder.model.num_topics
    is_drawn = model._infer(*folder._inputs).argmax(axis=1) == column
    is_drawn[folder.moved_rows] = False
    rows = np.flatnonzero(is_drawn & folder.results.known)
    added = with_new_topics(folder, model, rows, np.full(len(rows), column))
    added = replace(added, steering=with_names(added._steered, {column: name}))
    return Change(added, f"Added topic {described(added, column)}.")


def move(folder: F, topic: int | str, ids: list[Any]) -> Change[F]:
    column, rows = column_of(folder, topic), rows_of(folder, ids)
    if not rows:
        raise InputError("Name the ids of some documents to move.")
    moved = taught(folder, moves=dict.fromkeys(rows, column))
    summary = f"Moved {counted(len(rows), 'text')} to topic {described(folder, column)}"
    return Change(moved, f"{summary}{followers(folder, moved, rows)}.")


def _without(folder: F, columns: list[int], model: Any, places: np.ndarray) -> F:
    old = folder._steered
    kept = [column for column in range(len(old.ids)) if column not in columns]
    ids, names = [old.ids[column] for column in kept], [old.names[column] for column in kept]
    return steered(folder, model, ids=ids, names=names, places=places)


def _with_terms(folder: F, terms: list[str]) -> F:
    """A word may have been too rare for the fit, and a phrase was not yet one."""
    if set(terms) <= set(folder.preparation.vocabulary):
        return folder
    preparation, counts = folder.preparation.extended(folder._said_texts(), [], terms)
    model = folder.model._with_words(dictionary_of(preparation.vocabulary, counts))
    return replace(steered(folder, model), preparation=preparation, counts=counts)
