"""From an edited record to the model, the names and the account of what moved."""

from collections import Counter
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from gensim_drs.core.counts import with_words
from gensim_drs.core.edits.recount import recount
from gensim_drs.folder.fitted import FittedFolder
from gensim_drs.folder.model_files import dictionary_of, model_for, settings_of, with_names
from gensim_drs.lda.model import DrsLdaModel
from gensim_drs.lda.state import DrsState
from guided_topics.core.messages import InputError, counted
from guided_topics.folder.history import Flow, Step
from guided_topics.kernels.arrays import Ids, Longs
from guided_topics.text.preparation import Preparation

from .record import NO_TOPIC, Record, Topic

F = TypeVar("F", bound=FittedFolder)
_NAMED_IN_SUMMARY = 5
_NOT_YET_A_ROW = -2


class Change(NamedTuple, Generic[F]):
    """An edit's result. Its folder has the new rows and record, and as yet the old model."""

    folder: F
    summary: str


def reassigned(folder: F, rows: ArrayLike, ids: ArrayLike, by_hand: bool = False) -> F:
    """Put these rows' texts, with all their repeats, in the topics with these ids.

    Only a person moves a text that a person has placed.
    """
    record, texts = folder.record, folder.documents.originals
    targets = np.full(len(texts), _NOT_YET_A_ROW)
    targets[texts[np.asarray(rows, np.int64)]] = ids
    moves = (targets[texts] != _NOT_YET_A_ROW) & (by_hand | ~folder.is_placed)
    record = replace(record, assignments=np.where(moves, targets[texts], record.assignments))
    if by_hand:
        placed = {folder.fingerprints[row] for row in np.flatnonzero(moves)}
        record = replace(record, placed=record.placed | placed)
    return with_record(folder, record)


def with_record(folder: F, record: Record, **changes: Any) -> F:
    """Keep what has been worked out from the rows alone."""
    return replace(folder, record=record, **changes)._knowing(folder)


def derived(before: F, after: F) -> F:
    """Give an edited folder its model. One whose topics hold the same texts keeps its own."""
    old, new = before.record, after.record
    if after.is_set_apart.all():
        raise InputError("That would leave only non-answers, and no text to make a topic of.")
    is_same = after.counts is before.counts and after.seed_ids == before.seed_ids
    if is_same and old.ids == new.ids and np.array_equal(old.assignments, new.assignments):
        if np.array_equal(after.is_set_apart, before.is_set_apart):
            vars(after)["results"] = before.results
        return completed(after)
    return completed(with_model(after))


def with_model(folder: F) -> F:
    """Count the model afresh from the record."""
    settings = {name: own for name, own in folder.settings.items() if name != "num_topics_reason"}
    folder = _recounted(with_record(folder, folder.record, settings=settings))
    # New rows may have had no word that the earlier model knew.
    return folder if (filled := _filled(folder)) is folder else _recounted(filled)


def with_more_words(folder: F, preparation: Preparation, counts: csr_array) -> F:
    """Give the new, last words to the topics of their texts, until the step's model is counted."""
    old, columns = folder.counts.shape[1], folder.record.columns
    state, uses = with_words(folder.model.state, counts.shape[1] - old), counts[:, old:].tocoo()
    is_placed = columns[uses.row] >= 0
    cells = columns[uses.row[is_placed]], old + uses.col[is_placed]
    np.add.at(state.sstats, cells, (1 - state.background_share) * uses.data[is_placed])
    state.background_counts[old:] = state.background_share * uses.sum(axis=0)
    grown = with_record(folder, folder.record, preparation=preparation, counts=counts)
    return _with_state(grown, state)


def with_fit(folder: F, model: DrsLdaModel, triplets: Ids, counts_again: bool = False) -> F:
    """Start a record from a fresh fit, whose first topics are the seeded ones.

    If it `counts_again`, the model derives from the record at once, as it will after every step.
    Otherwise the first step would change all topics a little.
    """
    seeded = [topic for topic in folder.record.topics if topic.seeds is not None]
    topics = [*seeded, *(Topic(0) for _ in range(len(seeded), model.num_topics))]
    numbered = tuple(replace(topic, id=id) for id, topic in enumerate(topics))
    record = Record(numbered, len(topics), np.full(len(folder.documents), NO_TOPIC, np.int64))
    record = replace(record, learned=frozenset(entry.key for entry in folder.entries()))
    fitted = _filled(with_record(folder, record, model=model, fitted_triplets=triplets, steps=()))
    # A topic that leads in no text would be left without words.
    is_full = np.isin(record.ids, fitted.record.assignments).all()
    return completed(_recounted(fitted) if counts_again and is_full else fitted)


def completed(folder: F) -> F:
    """Record the model's choice for documents that have no topic, and find the missing names."""
    folder = _filled(folder)
    record, results = folder.record, folder.results
    named = zip(record.topics, folder.topics, strict=True)
    record = record.with_topics(replace(topic, name=summary.name) for topic, summary in named)
    done = with_record(folder, record, model=with_names(folder.model, record))
    vars(done).update(results=results, topics=folder.topics)
    return done


def step_between(before: F, after: F, kind: str, summary: str) -> Step:
    old, new = before.record, after.record
    added, sentences = [topic for topic in new.topics if topic.id >= old.next_id], [summary]
    if added and kind != "add":
        shown = [*map(str, added[:_NAMED_IN_SUMMARY])]
        if len(added) > len(shown):
            shown.append("…")
        sentences.append(f"New {'topic' if len(added) == 1 else 'topics'}: {', '.join(shown)}.")
    if kind not in ("rename", "name"):
        size = len(old.assignments)
        texts = counted(size, "text" if size == len(new.assignments) else "earlier text")
        moved = np.count_nonzero(old.assignments != new.assignments[:size])
        sentences.append(f"Of {texts}, {moved:,} changed topic.")
    return Step(kind, " ".join(sentences), _flows(old, new), [topic.id for topic in added])


def _recounted(folder: F) -> F:
    state, columns = folder.model.state, folder.record.columns
    return _with_state(folder, recount(state, *folder.inputs, columns, folder.seed_ids))


def _with_state(folder: F, state: DrsState) -> F:
    fitted, record = folder.model, folder.record
    dictionary = dictionary_of(folder.preparation.vocabulary, folder.counts)
    settings = settings_of(fitted) | {"random_state": folder.settings["seed"]}
    model = model_for(record, dictionary, settings)
    model.state, model.history, model.num_updates = state, fitted.history, state.numdocs
    model.sync_state()
    model.num_topics_reason = folder.settings.get("num_topics_reason")
    return with_record(folder, record, model=model)


def _filled(folder: F) -> F:
    record = folder.record
    if not len(rows := np.flatnonzero((record.assignments == NO_TOPIC) & folder.is_known)):
        return folder
    results = folder.results
    # The first of a text's repeats decides, should their embeddings differ.
    filled = reassigned(folder, rows[::-1], record.ids_of(results.main[rows[::-1]]))
    if np.array_equal(filled.record.columns, results.main):
        vars(filled)["results"] = results
    return filled


def _flows(old: Record, new: Record) -> list[Flow]:
    more = len(new.assignments) - len(old.assignments)
    sources: Longs = np.pad(old.assignments, (0, more), constant_values=_NOT_YET_A_ROW)
    moved = sources != new.assignments
    sizes = Counter(zip(sources[moved].tolist(), new.assignments[moved].tolist(), strict=True))

    def end(record: Record, id: int) -> tuple[int | None, str]:
        if id < 0:
            return None, "No topic" if id == NO_TOPIC else "New rows"
        return id, record.topics[record.ids.index(id)].name

    flows = [
        Flow(*end(old, source), *end(new, target), size)
        for (source, target), size in sorted(sizes.items())
    ]
    return sorted(flows, key=lambda flow: -flow.documents)
