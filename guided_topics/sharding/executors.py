"""Where a fit's tasks run and their results live: one machine, or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from guided_topics.core.gibbs import Moves, TopicCounts
from guided_topics.core.threads import Runner

Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)

Task = Callable[..., Value]


class Future(Protocol[Value_co]):
    """A value that an executor holds, in a form that only the executor can open.

    A task that is given one, or a list of them, sees the values.
    """


class Executor(ABC):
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
    def keep(self, value: Value) -> Future[Value]:
        """Hold one shard's value."""

    @abstractmethod
    def share(self, value: Value) -> Future[Value]:
        """Hold a value that all shards read."""

    @abstractmethod
    def fetch(self, future: Future[Value]) -> Value: ...

    @abstractmethod
    def wait(self, future: Future[Any]) -> None:
        """Return once the value exists, so that a loop does not run ahead of its tasks."""

    @abstractmethod
    def run(self, task: Task[Value], /, *arguments: Any) -> Future[Value]:
        """Run one task, whose result all shards read."""

    @abstractmethod
    def advance(self, step: Task[None], state: Future[Value], /, *arguments: Any) -> Future[Value]:
        """`state` after ``step(state, *arguments)`` has changed it. It must not be used again."""

    @abstractmethod
    def map(
        self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any
    ) -> list[Future[Value]]: ...

    @abstractmethod
    def collect(self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any) -> list[Value]:
        """`map`, for results that are small enough to return."""

    @abstractmethod
    def total(self, task: Task[Value], /, *columns: Iterable[Any], **shared: Any) -> Future[Value]:
        """The sum of `map`'s results, in an order that only the number of shards decides.

        Each result must be a new object, since others may be added to it in place.
        """

    @abstractmethod
    def recount(
        self, counts: Future[TopicCounts], moves: Task[Moves], *columns: Iterable[Any]
    ) -> Future[TopicCounts]:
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
