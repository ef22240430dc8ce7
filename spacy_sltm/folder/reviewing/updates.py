"""The record of a folder's updates."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from guided_topics.core.messages import counted, listed
from guided_topics.folder import storage
from guided_topics.kernels.arrays import Longs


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
    """The stamp of each pending label that it read."""
    before: dict[str, float]
    after: dict[str, float]
    """The scores of the old fit and the new, on the same held-out rows with their new labels."""
    judged: Sequence[tuple[int, str]] = ()
    """The rows whose answers a language model gave, each with that model's name."""
    held_out: Sequence[tuple[int, Any]] = ()
    """The old fit's prediction for each held-out row, to score it again after corrections."""


def model_labels(updates: Iterable[Update]) -> dict[int, str]:
    """The rows whose present labels no person has given or confirmed, with who did give them."""
    judges: dict[int, str] = {}
    for update in updates:
        for row, _, _ in update.answers:
            judges.pop(row, None)
        judges.update(update.judged)
    return judges


def by_whom(judges: Iterable[str]) -> str:
    """Say how many labels each language model gave."""
    sizes = Counter(judges).items()
    return " and ".join(f"{size:,} model-labelled by {name}" for name, size in sizes)


def summary_of(update: Update, breakdowns: Collection[str]) -> str:
    kinds = Counter(_kind(before, after) for _, before, after in update.answers)
    done = [f"{kind} {counted(size, 'document')}" for kind, size in sorted(kinds.items())]
    if update.judged:
        done.append(f"with {by_whom(name for _, name in update.judged)}")
    if update.added:
        done.append(f"added {counted(update.added, 'document')}")
    if breakdowns:
        done.append(f"added a breakdown by {listed(breakdowns)}")
    sentence = ", ".join(done)
    return f"{sentence[:1].upper()}{sentence[1:]}."


def _kind(before: str, after: str) -> str:
    if before and after:
        return "confirmed" if before == after else "corrected"
    return "labelled" if after else "unlabelled"


def write_updates(path: Path, updates: Iterable[Update]) -> None:
    def saved(update: Update) -> dict[str, Any]:
        return vars(update) | {"before": _plain(update.before), "after": _plain(update.after)}

    storage.write_json(path, list(map(saved, updates)))


def read_updates(saved: storage.SavedFit, name: str) -> tuple[Update, ...]:
    def restored(answers: Any, before: Any, after: Any, **rest: Any) -> Update:
        rest |= {name: [*map(tuple, rest.get(name, ()))] for name in ("judged", "held_out")}
        return Update([*map(tuple, answers)], before=_scores(before), after=_scores(after), **rest)

    with saved.opened(name) as updates:
        return tuple(restored(**each) for each in updates)


def without_erased(update: Update, new_rows: Longs, labels: Collection[str]) -> Update:
    """`new_rows` has each row's new place or -1, and `labels` are those that are left."""
    answers = [(int(new_rows[row]), *rest) for row, *rest in update.answers if new_rows[row] >= 0]
    new_labels = [label for label in update.new_labels if label in labels]
    judged = [(int(new_rows[row]), name) for row, name in update.judged if new_rows[row] >= 0]
    return replace(update, answers=answers, new_labels=new_labels, judged=judged, held_out=())  # type: ignore[arg-type]


def _plain(scores: dict[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: None if math.isnan(score) else score for name, score in scores.items()}


def _scores(saved: dict[str, float | None]) -> dict[str, float]:
    return {name: math.nan if score is None else score for name, score in saved.items()}
