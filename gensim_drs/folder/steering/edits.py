"""The steps of `gensim-drs edit`. Each is a pure function of the folder's rows and record."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gensim_drs.core.edits.topics import parts_of
from guided_topics.core.messages import InputError, counted, listed, quoted, warn
from guided_topics.folder.rows.erasure import Erasure
from guided_topics.text.preparation import Preparation
from guided_topics.text.words import is_wildcard

from .changes import Change, F, reassigned, with_more_words, with_record
from .record import NO_TOPIC, Record, Topic, means_non_answers
from .spreading import placed, who_followed


def rename(folder: F, topic: int | str, name: str) -> Change[F]:
    old = folder.record.topic(topic)
    record = folder.record.with_names({old.id: name})
    summary = f"Renamed topic {old} to “{record.topic(old.id).name}”."
    return Change(with_record(folder, record), summary)


def merge(folder: F, topics: list[Any]) -> Change[F]:
    record = folder.record
    if len(merged := list(dict.fromkeys(map(record.topic, topics)))) < 2:
        raise InputError("Merging needs two different topics or more.")
    first, *others = merged
    named = next((topic for topic in merged if topic.is_named), first)
    whole = replace(first, name=named.name, is_named=named.is_named, description="")
    if seeded := [topic.seeds for topic in merged if topic.seeds is not None]:
        whole = replace(whole, seeds=sorted({word for seeds in seeded for word in seeds}))
    if described := [t.seed_embeddings for t in merged if t.seed_embeddings is not None]:
        whole = replace(whole, seed_embeddings=np.vstack(described))
    is_moved = np.isin(record.assignments, [topic.id for topic in others])
    record = replace(record, assignments=np.where(is_moved, first.id, record.assignments))
    summary = f"Merged {' and '.join(map(str, others))} into {first}"
    if named is not first:
        summary += f", which takes the name that you gave, “{named.name}”"
    return Change(with_record(folder, record.with_topics([whole], others)), f"{summary}.")


def drop(folder: F, topic: int | str) -> Change[F]:
    """Its texts go to their next best topics. Non-answers that were moved into it go back."""
    record, gone = folder.record, folder.record.topic(topic)
    if len(record.topics) == 1:
        raise InputError("The only topic cannot be dropped.")
    rows, (corpus, vectors) = record.rows_in(gone.id), folder.inputs
    shares = folder.results.topics[rows]
    shares[:, record.ids.index(gone.id)] = -np.inf
    says_something = np.diff(corpus.offsets)[rows] > 0
    if vectors is not None:
        says_something |= vectors[rows].any(axis=1)
    columns = folder.best_columns(shares, folder.results.members[rows])
    ids = np.where(says_something, record.ids_of(columns), NO_TOPIC)
    freed = record.placed - {folder.fingerprints[row] for row in rows}
    folder = reassigned(with_record(folder, replace(record, placed=freed)), rows, ids)
    return Change(
        with_record(folder, folder.record.with_topics(gone=[gone])), f"Dropped topic {gone}."
    )


def split(folder: F, topic: int | str, into: int) -> Change[F]:
    """The largest part keeps the id, the name and the texts that a person put there."""
    record, whole = folder.record, folder.record.topic(topic)
    rows, (corpus, vectors) = record.rows_in(whole.id), folder.inputs
    rows, kept = rows[~folder.is_placed[rows]], rows[folder.is_placed[rows]]
    own = None if vectors is None else vectors[rows]
    labels = parts_of(corpus.take(rows), own, into, folder.model.state)
    parts = [replace(whole, description=""), *record.new_topics(into - 1)]
    folder = with_record(folder, record.with_topics(parts))
    summary = f"Split topic {whole} in {into}."
    if len(kept):
        summary += f" It keeps its name, and the {counted(len(kept), 'text')} that you moved there."
    return Change(reassigned(folder, rows, np.array([t.id for t in parts])[labels]), summary)


def add(folder: F, name: str, words: list[Any], rows: list[int]) -> Change[F]:
    """The new topic takes the texts with its words that it fits best, and any `rows` for good."""
    if not (terms := _terms(folder, words)) and not rows:
        raise InputError(f"The topic {quoted(name)} needs words that its texts use.")
    [new] = folder.record.new_topics(1)
    record = folder.record.with_topics([new]).with_names({new.id: name})
    if not terms:
        folder = reassigned(with_record(folder, record), rows, new.id, by_hand=True)
        return Change(folder, f"Added topic {record.topic(new.id)}.")
    if not set(terms) <= set(folder.preparation.vocabulary):
        # A word may have been too rare for the fit, and a phrase was not yet one.
        tokens = folder.text_index.stream(folder._is_listed)
        preparation, counts = folder.preparation.extended(folder.said_texts, [], terms, tokens)
        folder = with_more_words(folder, preparation, counts)
        terms = preparation.spelled(terms)

    new = record.topic(new.id)
    corpus, vectors = folder.inputs
    model = folder.model.add_topic(new.name, terms, corpus, vectors)
    new = replace(new, seeds=[term for term in terms if term in folder.model.id2word.token2id])
    has_words = folder.counts[:, folder.model.id2word.doc2idx(new.seeds)].sum(axis=1) > 0
    free = np.flatnonzero(has_words & folder.is_known & ~folder.is_placed)
    shares = model.transform(corpus.take(free), None if vectors is None else vectors[free])
    drawn = free[shares.argmax(axis=1) == len(record.topics) - 1]
    folder = reassigned(with_record(folder, folder.record.with_topics([new])), drawn, new.id)
    return Change(reassigned(folder, rows, new.id, by_hand=True), f"Added topic {new}.")


def move(folder: F, topic: int | str, rows: list[int]) -> Change[F]:
    if means_non_answers(str(topic)) and not folder.record.find(str(topic)):
        id, place = NO_TOPIC, "the non-answers"
    else:
        id, place = (target := folder.record.topic(topic)).id, f"topic {target}"
    moved = placed(folder, dict.fromkeys(rows, id))
    summary = f"Moved {counted(len(rows), 'text')} to {place}{who_followed(folder, moved, rows)}."
    return Change(moved, summary)


def hide(folder: F, words: list[Any]) -> Change[F]:
    """The words become stop words. Every text keeps its topic."""
    entries, hidden = _entries(words), _terms(folder, words)

    def has_hidden(text: str) -> bool:
        return bool(folder.preparation.splitter.marks(text, hidden))

    preparation, counts = folder.preparation.without(entries, folder.said_texts, folder.counts)
    if counts.shape[1] < 2:
        raise InputError("That would leave fewer than two words.")
    is_in_a_name = any(has_hidden(t.name) for t in folder.record.topics if not t.is_named)
    if counts.shape[1] == folder.counts.shape[1] and not is_in_a_name:
        raise InputError(f"No topic has the words {listed(entries)}. See {folder.path}/topics.csv.")
    if named := [str(t) for t in folder.record.topics if t.is_named and has_hidden(t.name)]:
        warn(f"The names that you gave stay as they are: {', '.join(named)}.")
    record = _within(folder.record, preparation, has_hidden)
    hid = with_record(folder, record, preparation=preparation, counts=counts)
    return Change(hid, f"Hid {listed(entries)}.")


def erase(folder: F, erasure: Erasure) -> F:
    """A topic that loses all its texts goes too, unless a person named it."""
    old, kept = folder.record, erasure.kept
    texts = {folder.fingerprints[row] for row in kept}
    record = replace(old, assignments=old.assignments[kept], placed=old.placed & texts)
    staying = (
        e
        for e in folder.entries()
        if min(erasure.new_rows[[e.answer.row, *e.answer.candidates]]) >= 0
    )
    record = replace(record, learned=old.learned.intersection(entry.key for entry in staying))
    emptied = set(old.assignments.tolist()).difference(record.assignments.tolist())
    gone = [topic for topic in old.topics if topic.id in emptied and not topic.is_named]
    record = record.with_topics(gone=gone if len(gone) < len(old.topics) else gone[1:])

    said = folder.said_texts
    preparation, counts, _ = folder.preparation.restricted([said[row] for row in kept])
    if counts.shape[1] < 2:
        raise InputError(f"That would leave too few words. To erase all, delete {folder.path}.")
    given, fitted = (
        erasure.new_rows[each] for each in (folder.given_triplets, folder.fitted_triplets)
    )
    return replace(
        folder,
        **erasure.fields(folder),
        preparation=erasure.without_stop_words(preparation),
        counts=counts,
        given_triplets=given[(given >= 0).all(axis=1)].astype(np.int32),
        fitted_triplets=fitted[(fitted >= 0).all(axis=1)].astype(np.int32),
        record=_within(record, preparation, erasure.betrays),
    )


def _within(record: Record, preparation: Preparation, is_unfit: Callable[[str], bool]) -> Record:
    """Drop the seeds that have left the vocabulary, and the generated names that are unfit."""
    words = set(preparation.vocabulary)

    def mended(topic: Topic) -> Topic:
        name = topic.name if topic.is_named or not is_unfit(topic.name) else ""
        if not name or is_unfit(topic.description):
            topic = replace(topic, description="", described_by=topic.described_by if name else "")
        seeds = topic.seeds and [*filter(words.__contains__, preparation.spelled(topic.seeds))]
        return replace(topic, name=name, seeds=seeds)

    return record.with_topics(map(mended, record.topics))


def _terms(folder: F, words: list[Any]) -> list[str]:
    entries, splitter = _entries(words), folder.preparation.splitter
    if any(map(is_wildcard, entries)):
        entries = splitter.with_wildcards(entries, folder.text_index.words)
    return list(dict.fromkeys(splitter.terms(entries)))


def _entries(words: list[Any]) -> list[str]:
    return [entry.strip() for word in words for entry in str(word).split(",") if entry.strip()]
