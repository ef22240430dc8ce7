"""A fit without some of the labelled documents, which shows how well new ones will fare."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.tokens import Doc

from guided_topics.core.messages import warn
from guided_topics.folder import storage
from guided_topics.text.repeats import first_rows, hold_out
from spacy_sltm.component.pipe import SltmComponent

from .pipelines import Trainer, docs_of
from .predicted import Predicted

_SHARE, _LEAST_HELD_OUT, _MOST_HELD_OUT = 0.2, 5, 5000
_EXAMPLES, _SHOWN_TOKENS = 6, 70


class Explained(NamedTuple):
    at: int
    """Its place among the held-out documents."""
    is_mistake: bool
    pieces: list[tuple[str, float]]
    """Tokens, with their shares of the log odds for the answer, or of a higher number."""


@dataclass(frozen=True)
class Trial:
    rows: list[int]
    predicted: Predicted
    explained: list[Explained]

    @classmethod
    def run(cls, trainer: Trainer, texts: list[str], **config: Any) -> Self | None:
        """None, with a warning, if too few documents have a label to spare some."""
        targets, groups = trainer.targets, first_rows(texts)
        is_labelled = np.array([target is not None for target in targets])
        share = min(_SHARE, _MOST_HELD_OUT / is_labelled.sum())
        chosen = hold_out(groups[is_labelled], share, config["seed"])
        is_held_out = np.isin(groups, groups[is_labelled][chosen])
        rows = np.flatnonzero(is_held_out & is_labelled).tolist()
        left = {str(targets[row]) for row in np.flatnonzero(is_labelled & ~is_held_out)}
        if len(rows) < _LEAST_HELD_OUT or len(left) < 2:
            warn("Too few different texts have a label or value to hold some out for scoring.")
            return None

        sltm = trainer.fit(np.flatnonzero(~is_held_out), **config)
        predicted = Predicted.of(sltm, trainer.docs(rows))
        shown = _examples(predicted, [targets[row] for row in rows], groups[rows])
        docs = docs_of(trainer.nlp, (texts[rows[at]] for at in shown))
        explained = [
            Explained(at, is_mistake, _pieces(doc, _evidence(sltm, doc, predicted, at)))
            for (at, is_mistake), doc in zip(shown.items(), docs, strict=True)
        ]
        return cls(rows, predicted, explained)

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


def _examples(predicted: Predicted, truth: list[Any], groups: np.ndarray) -> dict[int, bool]:
    """The clearest predictions and the worst, each with whether it is a mistake."""
    answers, places = predicted.answers, np.unique(groups, return_index=True)[1]
    if predicted.labels:
        places = places[np.argsort(-predicted.confidence[places], kind="stable")]
        are_right = predicted.are_right(truth)[places]
        surest: dict[str, list[int]] = {}
        for at in places[are_right].tolist():
            surest.setdefault(str(answers[at]), []).append(at)
        good = [own[rank] for rank in range(_EXAMPLES) for own in surest.values() if own[rank:]]
        bad = places[~are_right][:_EXAMPLES].tolist()
    else:
        places = places[np.argsort(-np.abs(np.subtract(answers, truth))[places], kind="stable")]
        bad = places[: min(_EXAMPLES, len(places) // 4)].tolist()
        close = sorted(places[len(places) // 2 :].tolist(), key=answers.__getitem__)
        good = close[::-1][: _EXAMPLES // 2] + close[: _EXAMPLES // 2]
    return dict.fromkeys(good[:_EXAMPLES], False) | dict.fromkeys(bad, True)


def _evidence(sltm: SltmComponent, doc: Doc, predicted: Predicted, at: int) -> np.ndarray:
    shares = sltm.explain(doc)
    if not predicted.labels:
        return shares[:, 0]
    best, *others = np.argsort(-predicted.probabilities[at], kind="stable")
    return shares[:, best] - (0 if predicted.task == "multilabel" else shares[:, others[0]])


def _pieces(doc: Doc, evidence: np.ndarray) -> list[tuple[str, float]]:
    """The stretch of a text that holds the most evidence."""
    tokens = [token for token in doc if not token.is_space]
    totals = np.cumsum([0, *np.abs(evidence[[token.i for token in tokens]])])
    windows = totals[_SHOWN_TOKENS:] - totals[:-_SHOWN_TOKENS]
    start = int(windows.argmax()) if len(windows) else 0
    pieces = [("… ", 0.0)] * bool(start)
    for token in tokens[start : start + _SHOWN_TOKENS]:
        is_spaced = token.whitespace_ or (token.i + 1 < len(doc) and token.nbor().is_space)
        text = " ".join(token.text.split()) + " " * bool(is_spaced)
        pieces.append((text, float(evidence[token.i])))
    return pieces + [("…", 0.0)] * (start + _SHOWN_TOKENS < len(tokens))
