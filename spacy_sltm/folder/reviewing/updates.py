"""The record of a folder's updates."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guided_topics.folder import storage


@dataclass(frozen=True)
class Update:
    """What one update did."""

    answers: list[tuple[int, str, str]]
    """Each row that was answered, from 0, with its label before and after, as cells spell them."""
    added: int
    """How many documents were new."""
    new_labels: list[str]
    labelled: int
    """How many documents had a label or value before it."""
    read: list[str]
    """The SHA-256 of each sheet that it read, and the stamp of each pending label."""
    before: dict[str, float]
    after: dict[str, float]
    """The scores of the old fit and the new, on the same held-out rows with their new labels."""


def write_updates(path: Path, updates: Iterable[Update]) -> None:
    def saved(update: Update) -> dict[str, Any]:
        return vars(update) | {"before": _plain(update.before), "after": _plain(update.after)}

    storage.write_json(path, list(map(saved, updates)))


def read_updates(path: Path) -> tuple[Update, ...]:
    """The first release wrote no such file."""

    def restored(answers: Any, before: Any, after: Any, **rest: Any) -> Update:
        return Update([*map(tuple, answers)], before=_scores(before), after=_scores(after), **rest)

    if not path.exists():
        return ()
    with storage.opened(path) as saved:
        return tuple(restored(**each) for each in saved)


def _plain(scores: dict[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: None if math.isnan(score) else score for name, score in scores.items()}


def _scores(saved: dict[str, float | None]) -> dict[str, float]:
    return {name: math.nan if score is None else score for name, score in saved.items()}
