"""Where a fit's tasks run and their results live: one machine, or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

from guided_topics.core.gibbs import Moves
from guided_topics.core.threads import Runner

Held = Any
"""A value that a site holds. A task that is given one, or a list of them, sees the values."""

Task = Callable[..., Any]


class Site(ABC):
    """Runs pure tasks. Positional `columns` have an item for each shard; keywords serve all."""

    is_cluster = False
    runner: Runner
    """The threads that one task may use."""
    _budget: float

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *exception: object) -> None:
        """Let go of all that is held."""

    @abstractmethod
    def keep(self, value: Any) -> Held:
        """Hold one shard's value."""

    @abstractmethod
    def share(self, value: Any) -> Held:
        """Hold a value that all shards read."""

    @abstractmethod
    def fetch(self, held: Held) -> Any: ...

    @abstractmethod
    def wait(self, held: Held) -> None:
        """Return once the value exists, so that a loop does not run ahead of its tasks."""

    @abstractmethod
    def run(self, task: Task, /, *arguments: Any) -> Held:
        """Run one task, whose result all shards read."""

    @abstractmethod
    def advance(self, step: Task, state: Held, /, *arguments: Any) -> Held:
        """`state` after ``step(state, *arguments)`` has changed it. It must not be used again."""

    @abstractmethod
    def map(self, task: Task, /, *columns: Iterable[Any], **shared: Any) -> list[Held]: ...

    @abstractmethod
    def collect(self, task: Task, /, *columns: Iterable[Any], **shared: Any) -> list[Any]:
        """`map`, for results that are small enough to return."""

    @abstractmethod
    def total(self, task: Task, /, *columns: Iterable[Any], **shared: Any) -> Held:
        """The sum of `map`'s results, in an order that only the number of shards decides."""

    @abstractmethod
    def recount(self, counts: Held, moves: Callable[..., Moves], *columns: Iterable[Any]) -> Held:
        """Add each shard's moves to `TopicCounts`, which must not be used again."""

    @abstractmethod
    def set_aside(self, size: float) -> None:
        """Leave this many bytes of the memory budget to shared tables and the shard at work."""

    def has_room_for(self, size: float) -> bool:
        """Whether a result of this many bytes may be fetched."""
        return size <= self._budget / 4

    @abstractmethod
    def require_access(self, folder: Path) -> None:
        """Raise an error unless tasks can read and write in `folder`."""
