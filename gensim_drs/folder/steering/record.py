"""The one record of a folder's topics: what they are, and which of them each document is in."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError, quoted
from guided_topics.files.table import clean, key
from guided_topics.folder import storage
from guided_topics.folder.history import Flow, Step
from guided_topics.folder.rows.spreadsheets import Names
from guided_topics.kernels.arrays import Floats, Longs
from guided_topics.storage.arrays import require_array, write_arrays

# Pickles of format 2's folders name these three here.
__all__ = ["Flow", "Steering", "Step"]
Steering = SimpleNamespace

NO_TOPIC = -1
NON_ANSWERS = "non-answers"
_ASSIGNMENTS, _JUDGMENTS = f"{storage.MODEL}/assignments.npz", f"{storage.MODEL}/judgments.json"
_DESCRIPTIONS = f"{storage.MODEL}/descriptions.npz"
_LONGEST_NAME = 200


def means_non_answers(given: str) -> bool:
    """Whether a person wrote this in place of a topic, to set texts apart."""
    return key(given) in (NON_ANSWERS, "non-answer")


@dataclass(frozen=True, eq=False)
class Topic:
    __module__ = "gensim_drs.folder"  # pickles name this path, so that the file can move

    id: int
    name: str = ""
    """An empty one is yet to be found in the topic's texts."""
    is_named: bool = False
    """Whether a person gave the name."""
    seeds: list[str] | None = None
    """None unless it is a seeded topic."""
    seed_embeddings: Floats | None = None
    """Those of its seeds that are descriptions."""
    description: str = ""
    described_by: str = ""
    """The language model that wrote the description, and the name unless a person gave that."""

    def __str__(self) -> str:
        return f"{self.id} “{self.name}”"


@dataclass(frozen=True, eq=False)
class Record:
    """With the rows, this is all of a folder that steps change. The model derives from it."""

    __module__ = "gensim_drs.folder"

    topics: tuple[Topic, ...]
    """In the order of the model's columns, which is that of their ids."""
    next_id: int
    assignments: Longs
    """The id of each document's topic, or `NO_TOPIC`."""
    placed: frozenset[str] = field(default_factory=frozenset)
    """The fingerprints of the texts that a person placed. Those with no topic are non-answers."""
    learned: frozenset[str] = field(default_factory=frozenset)
    """The keys of the answers to questions that the assignments have taken in."""

    @cached_property
    def ids(self) -> list[int]:
        return [topic.id for topic in self.topics]

    @cached_property
    def columns(self) -> Longs:
        """The model's column for each document, or -1."""
        return np.where(self.assignments < 0, -1, np.searchsorted(self.ids, self.assignments))

    def ids_of(self, columns: Longs) -> Longs:
        """Turn the model's columns into ids, and -1 into `NO_TOPIC`."""
        return np.array([*self.ids, NO_TOPIC], np.int64)[columns]

    def rows_in(self, *ids: int) -> Longs:
        return np.flatnonzero(np.isin(self.assignments, ids))

    def find(self, cell: str) -> Topic | None:
        """Look for the topic with this id or else this name, in any case."""
        for topics in ({str(t.id): t for t in self.topics}, {t.name: t for t in self.topics}):
            if (found := Names(topics).find(cell)) is not None:
                return topics[found]
        return None

    def topic(self, id_or_name: int | str) -> Topic:
        if found := self.find(given := clean(str(id_or_name))):
            return found
        if given.isdecimal() and int(given) < self.next_id:
            raise InputError(f"Topic {given} is gone: it was merged, dropped or undone.")
        close = difflib.get_close_matches(given, [topic.name for topic in self.topics], 1)
        hint = f"Did you mean {quoted(close[0])}?" if close else f"See {storage.TOPICS}."
        raise InputError(f"No topic has the id or name {quoted(given)}. {hint}")

    def with_topics(self, changed: Iterable[Topic] = (), gone: Iterable[Topic] = ()) -> Self:
        """Put topics in the place of those with their ids, or add them; and take others away."""
        topics = {topic.id: topic for topic in (*self.topics, *changed)}
        for topic in gone:
            del topics[topic.id]
        next_id = max(self.next_id, max(topics) + 1)
        return replace(self, topics=tuple(topics[id] for id in sorted(topics)), next_id=next_id)

    def new_topics(self, count: int) -> list[Topic]:
        return [Topic(id) for id in range(self.next_id, self.next_id + count)]

    def with_names(self, given: Mapping[int, str]) -> Self:
        """Name topics by their ids. Each name must point at one topic, wherever it is typed."""
        given = {id: " ".join(clean(str(name)).split()) for id, name in given.items()}
        record = self.with_topics(
            replace(topic, name=given[topic.id], is_named=True)
            for topic in self.topics
            if topic.id in given
        )
        for id, name in given.items():
            if not 0 < len(name) <= _LONGEST_NAME:
                raise InputError(
                    f"A name needs 1 to {_LONGEST_NAME} characters, not {len(name):,}."
                )
            if name.isdecimal():
                raise InputError(f"The name {quoted(name)} would be taken for an id. Add a word.")
            for other in record.topics:
                if other.id != id and key(other.name) == key(name):
                    raise InputError(
                        f"Topic {other.id} is named {quoted(other.name)} already. Choose another "
                        "name, or merge the topics."
                    )
        return record

    def write(self, stage: Path) -> None:
        fields = ("id", "name", "is_named", "seeds", "description", "described_by")
        topics = [{name: getattr(topic, name) for name in fields} for topic in self.topics]
        storage.write_json(stage / storage.NAMES, {"topics": topics, "next_id": self.next_id})
        write_arrays(stage / _ASSIGNMENTS, {"topics": self.assignments})
        judgments = {"placed": sorted(self.placed), "learned": sorted(self.learned)}
        storage.write_json(stage / _JUDGMENTS, judgments)
        vectors = {str(topic.id): topic.seed_embeddings for topic in self.topics}
        write_arrays(stage / _DESCRIPTIONS, {id: v for id, v in vectors.items() if v is not None})

    @classmethod
    def read(cls, opened: Any, num_documents: int) -> Self:
        """`opened` is a context manager that gives a file's content by its name."""
        with opened(_DESCRIPTIONS) as described, opened(storage.NAMES) as saved:
            next_id = whole_number("the next id", saved["next_id"], 1)
            topics = tuple(
                Topic(**each, seed_embeddings=described.get(str(each["id"])))
                for each in saved["topics"]
            )
            ids = [whole_number("an id", topic.id, 0, next_id - 1) for topic in topics]
            if ids != sorted(set(ids)):
                raise ValueError("its ids do not rise")
        with opened(_ASSIGNMENTS) as saved:
            assignments = require_array(saved, "topics", np.int64, (num_documents,))
            if not np.isin(assignments, [*ids, NO_TOPIC]).all():
                raise ValueError("it is about other topics")
        with opened(_JUDGMENTS) as saved:
            placed, learned = frozenset(saved["placed"]), frozenset(saved.get("learned", ()))
        return cls(topics, next_id, assignments, placed, learned)
