"""A fit without some of the labelled documents, which shows how well new ones will fare."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from guided_topics.core.messages import warn
from guided_topics.folder import storage
from guided_topics.text.repeats import hold_out
from spacy_sltm.component.pipe import SltmComponent

from .explanation import evidence, weightiest_pieces
from .pipelines import Trainer
from .predicted import Predicted

_SHARE, _LEAST_HELD_OUT, _MOST_HELD_OUT = 0.2, 5, 5000
_EXAMPLES = 6


class Explained(NamedTuple):
    at: int
    """Its position among the held-out documents."""
    is_mistake: bool
    pieces: list[tuple[str, float]]
    """Tokens, with their shares of the log odds for the answer, or of a higher number."""


@dataclass(frozen=True)
class Trial:
    rows: list[int]
    predicted: Predicted
    explained: list[Explained]

    @classmethod
    def of(cls, trainer: Trainer, sltm: SltmComponent, rows: list[int]) -> Self:
        """Score `sltm` on rows whose labels it has not seen. If it abstains, its guess counts."""
        targets, predicted = trainer.targets, trainer.predict(sltm, rows)
        predicted = replace(predicted, answers=predicted.best, guesses=None)
        shown = _examples(predicted, [targets[row] for row in rows], trainer.groups[rows])
        docs = trainer.docs(rows[at] for at in shown)
        explained = [
            Explained(at, is_mistake, weightiest_pieces(doc, evidence(sltm, doc, predicted, at)))
            for (at, is_mistake), doc in zip(shown.items(), docs, strict=True)
        ]
        return cls(rows, predicted, explained)

    def scores(self, targets: list[Any]) -> dict[str, float]:
        """Against the held-out ones among all documents' labels or numbers."""
        truth = [targets[row] for row in self.rows]
        return self.predicted.scores(truth) | self.predicted.abstention_scores(truth)

    def rescored(self, answers: dict[int, Any], targets: list[Any]) -> dict[str, float]:
        """Score another fit's answers, by row, on the same rows. Empty if some are missing."""
        if not answers.keys() >= set(self.rows):
            return {}
        predicted = replace(self.predicted, answers=[answers[row] for row in self.rows])
        return predicted.scores([targets[row] for row in self.rows])

    def write(self, folder: Path) -> None:
        self.predicted.write(folder / "held-out")
        storage.write_json(folder / "trial.json", {"rows": self.rows, "explained": self.explained})

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (folder / "trial.json").exists():
            return None
        with storage.opened(folder / "trial.json") as saved:
            explained = [Explained(*example) for example in saved["explained"]]
            return cls(saved["rows"], Predicted.read(folder / "held-out"), explained)


def rows_to_score(
    trainer: Trainer, kept: list[int] | None, unscored: Collection[int], seed: int
) -> tuple[list[int], np.ndarray]:
    """The rows `kept` from earlier, or else some of our choice; and a mark on all to leave out.

    The labels of the rows `unscored` are a language model's, and so no measure of the fit.
    There are no rows, and a warning, if too few documents have a label to spare some.
    """
    targets, groups = trainer.targets, trainer.groups
    is_labelled = np.array([target is not None for target in targets])
    is_scored = is_labelled & ~np.isin(np.arange(len(targets)), list(unscored))
    if kept is None and is_scored.any():
        share = min(_SHARE, _MOST_HELD_OUT / is_scored.sum())
        chosen = hold_out(groups[is_scored], share, seed)
        kept = trainer.thinned(np.flatnonzero(is_scored)[chosen]).tolist()
    # Their repeats stay out too, even those that were added or labelled since.
    is_held_out = np.isin(groups, groups[kept or []])
    rows = [row for row in kept or () if is_scored[row]]
    left = {str(targets[row]) for row in np.flatnonzero(is_labelled & ~is_held_out)}
    if len(rows) >= _LEAST_HELD_OUT and (trainer.codes or len(left) > 1):
        return rows, is_held_out
    if is_labelled.any():
        warn("Too few different texts have a label or value to hold some out for scoring.")
    return [], is_held_out


def _examples(predicted: Predicted, truth: list[Any], groups: np.ndarray) -> dict[int, bool]:
    """The clearest predictions and the worst, each with whether it is a mistake."""
    answers, positions = predicted.answers, np.unique(groups, return_index=True)[1]
    if predicted.labels:
        positions = positions[np.argsort(-predicted.confidence[positions], kind="stable")]
        are_right = predicted.are_right(truth)[positions]
        surest: dict[str, list[int]] = {}
        for at in positions[are_right].tolist():
            surest.setdefault(str(answers[at]), []).append(at)
        good = [own[rank] for rank in range(_EXAMPLES) for own in surest.values() if own[rank:]]
        bad = positions[~are_right][:_EXAMPLES].tolist()
    else:
        positions = positions[
            np.argsort(-np.abs(np.subtract(answers, truth))[positions], kind="stable")
        ]
        bad = positions[: min(_EXAMPLES, len(positions) // 4)].tolist()
        close = sorted(positions[len(positions) // 2 :].tolist(), key=answers.__getitem__)
        good = close[::-1][: _EXAMPLES // 2] + close[: _EXAMPLES // 2]
    return dict.fromkeys(good[:_EXAMPLES], False) | dict.fromkeys(bad, True)
