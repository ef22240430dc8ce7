"""What a folder remembers of its steps: permanent ids, names, and where each document is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from guided_topics.core.checks import whole_number
from guided_topics.folder import storage
from guided_topics.kernels.arrays import Longs
from guided_topics.storage.arrays import require_array, write_arrays

STEPS = "steps.json"
_TOPICS, _PLACES = "topics.json", "places.npz"


class Flow(NamedTuple):
    """Documents that went from one topic to another. None stands for no topic."""

    source: int | None
    source_name: str
    target: int | None
    target_name: str
    documents: int


class Step(NamedTuple):
    kind: str
    """The method that took it, or "sheets" for what was typed into the tables."""
    summary: str
    flows: list[Flow]
    """The largest first."""
    new_topics: list[int]
    kept_files: dict[str, str]
    """The SHA-256 of each file that `undo` needs."""


@dataclass(frozen=True)
class Steering:
    ids: list[int]
    """Of the model's topics, rising."""
    names: list[str]
    """An empty one is yet to be found in the texts."""
    next_id: int
    places: Longs
    """The id of each document's topic, or -1 to leave that to the model."""
    named: list[int] = field(default_factory=list)
    """The topics whose names a person gave."""
    moved: list[int] = field(default_factory=list)
    """The rows whose topics a person gave."""
    steps: tuple[Step, ...] = ()

    def columns(self, ids: Longs | Sequence[int]) -> Longs:
        """-1 stays -1."""
        return np.where(np.less(ids, 0), -1, np.searchsorted(self.ids, ids))

    def ids_of(self, columns: Longs) -> Longs:
        """-1 stays -1."""
        return np.array([*self.ids, -1], np.int64)[columns]

    def write(self, folder: Path) -> None:
        topics = {"ids": self.ids, "names": self.names, "named": self.named}
        storage.write_json(folder / _TOPICS, topics | {"next_id": self.next_id})
        write_arrays(
            folder / _PLACES, {"places": self.places, "moved": np.array(self.moved, np.int64)}
        )
        storage.write_json(folder / STEPS, [step._asdict() for step in self.steps])

    @classmethod
    def read(cls, folder: Path, num_topics: int, num_documents: int) -> Self | None:
        """None for a fit that no step has changed."""
        if not (folder / _TOPICS).exists():
            return None
        with storage.opened(folder / _TOPICS) as saved:
            next_id = whole_number("the next id", saved["next_id"], 1)
            ids = sorted({whole_number("an id", each, 0, next_id - 1) for each in saved["ids"]})
            names, named = list(map(str, saved["names"])), list(saved["named"])
            if not len(ids) == len(names) == num_topics:
                raise ValueError("it is about other topics")
        with storage.opened(folder / _PLACES) as saved:
            places = require_array(saved, "places", np.int64, (num_documents,))
            moved = require_array(saved, "moved", np.int64, (None,), 0, num_documents - 1)
            if not np.isin(places, [*ids, -1]).all():
                raise ValueError("it is about other topics")
        with storage.opened(folder / STEPS) as saved:
            steps = [each | {"flows": [Flow(*flow) for flow in each["flows"]]} for each in saved]
            taken = tuple(Step(**each) for each in steps)
        return cls(ids, names, next_id, places, named, moved.tolist(), taken)
