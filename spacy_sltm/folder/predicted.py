"""What the component says of many Docs, gathered for tables and scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np
from spacy.tokens import Doc
from spacy.util import minibatch

from guided_topics.evaluation import label_scores, value_scores
from guided_topics.folder import storage
from guided_topics.report.charts import Scale
from guided_topics.report.results import Results
from guided_topics.storage.arrays import write_arrays
from spacy_sltm.component.doc_model import Predictions
from spacy_sltm.component.pipe import SltmComponent

NON_ANSWERS = "non-answers"
"""The label that a folder of topics gives the texts that it set apart."""
_BATCH_SIZE = 256
_MOST_PROBABILITY_COLUMNS = 50
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Predicted:
    task: str
    labels: list[str]
    answers: list[Any]
    """For each document a label, a list of labels or a number."""
    probabilities: np.ndarray
    """Documents × labels; under regression there are no labels."""
    topics: np.ndarray
    known: np.ndarray
    novelty: np.ndarray | None = None
    """None if the folder was written before there was such a measure."""
    abstained: np.ndarray | None = None
    """Whether each answer is None for want of confidence, if the model may abstain."""
    guesses: list[Any] | None = None
    """The answers that it would otherwise have given."""
    non_answers: np.ndarray | None = None
    """Whether each text is such as "N/A", if the folder sets those apart."""

    @classmethod
    def of(cls, sltm: SltmComponent, docs: Iterable[Doc]) -> Self:
        return cls.joined(sltm, map(sltm.predict, minibatch(docs, _BATCH_SIZE)))

    @classmethod
    def joined(cls, sltm: SltmComponent, batches: Iterable[Predictions]) -> Self:
        task = sltm.cfg["task"]
        labels = [] if task == "regression" else list(sltm.labels)
        columns: list[list[Any]] = [[] for _ in range(6)]
        answers, guesses, probabilities, topics, known, novelty = columns
        for batch in batches:
            answers += batch.answers
            guesses += batch.guesses
            probabilities.extend(batch.outputs[:, : len(labels)].astype(np.float32))
            topics.extend(batch.topics)
            known.extend(np.count_nonzero(batch.embeddings, axis=1))
            novelty.extend(batch.novelty)
        predicted = cls(
            task,
            labels,
            answers,
            np.array(probabilities, np.float32).reshape(len(answers), len(labels)),
            np.array(topics, np.float32).reshape(len(answers), sltm.topic_model.num_topics),
            np.array(known, bool),
            np.array(novelty, np.float32),
        )
        if not sltm.cfg.get("abstain"):
            return predicted
        abstained = np.array([answer is None for answer in answers], bool)
        return replace(predicted, abstained=abstained, guesses=guesses)

    def setting_apart(self, is_listed: np.ndarray | None) -> Self:
        """Give no label to these non-answers, or else the one that the model has for them."""
        if is_listed is None:
            return self
        is_apart = is_listed | np.array([answer == NON_ANSWERS for answer in self.answers], bool)
        own = NON_ANSWERS if NON_ANSWERS in self.labels else None
        nothing: Any = [] if self.task == "multilabel" else own

        def changed(answers: list[Any]) -> list[Any]:
            return [nothing if apart else a for a, apart in zip(answers, is_listed, strict=True)]

        return replace(
            self,
            answers=changed(self.answers),
            probabilities=np.where(is_listed[:, None], self.indicators([own]), self.probabilities),
            known=self.known & ~is_apart,
            abstained=None if self.abstained is None else self.abstained & ~is_listed,
            guesses=self.guesses and changed(self.guesses),
            non_answers=is_apart,
        )

    @property
    def best(self) -> list[Any]:
        """The answers, with the model's guesses where it abstained."""
        return self.answers if self.guesses is None else self.guesses

    def probabilities_of(self, labels: Sequence[str]) -> np.ndarray:
        """Documents × these labels, with zeros for one that the model lacks."""
        columns = {label: column for column, label in enumerate(self.labels)}
        padded = np.pad(self.probabilities, [(0, 0), (0, 1)])
        return padded[:, [columns.get(label, -1) for label in labels]]

    @property
    def confidence(self) -> np.ndarray:
        """The probability of the label, or of exactly that list of labels."""
        if self.task == "multilabel":
            is_given = self.indicators(self.best)
            return np.where(is_given, self.probabilities, 1 - self.probabilities).prod(axis=1)
        return self.probabilities.max(axis=1)

    def entry(self, at: int, scale: Scale) -> Any:
        """An answer as a person would give it: a number is rounded, and a date is a day."""
        answer = self.best[at]
        if self.labels:
            return answer
        return _EPOCH + timedelta(answer // 1) if scale.is_date else float(f"{answer:.4g}")

    def indicators(self, answers: Sequence[Any]) -> np.ndarray:
        """Answers × labels: whether each is that label, or a list that has it."""
        columns = {label: column for column, label in enumerate(self.labels)}
        table = np.zeros((len(answers), len(columns)), bool)
        cells = [
            row * len(columns) + columns[label]
            for row, answer in enumerate(answers)
            for label in (answer if isinstance(answer, list) else [answer])
            if label in columns
        ]
        table.put(cells, True)
        return table

    def are_right(self, truth: Sequence[Any]) -> np.ndarray:
        form: Any = set if self.task == "multilabel" else str
        return np.array([form(a) == form(t) for a, t in zip(self.best, truth, strict=True)])

    def scores(self, truth: Sequence[Any]) -> dict[str, float]:
        scores = (label_scores if self.labels else value_scores)(truth, self.best)
        if self.task == "multilabel":
            rows = zip(truth, self.best, strict=True)
            pairs = [(set(true), set(said)) for true, said in rows if true is not None]
            total = sum(len(true) + len(said) for true, said in pairs)
            scores["micro_f"] = 2 * sum(len(true & said) for true, said in pairs) / (total or 1)
        return scores

    def abstention_scores(self, truth: Sequence[Any]) -> dict[str, float]:
        """`scores` count a guess as an answer. These say what abstaining does."""
        if self.abstained is None:
            return {}
        are_right = self.are_right(truth)[~self.abstained]
        accuracy = float(are_right.mean()) if len(are_right) else np.nan
        return {"answered": len(are_right) / len(truth), "accuracy_of_those": accuracy}

    def results(self, scale: Scale) -> Results:
        columns = self._columns(scale)
        return Results(self.topics, self.known, columns, None, self.novelty, self.non_answers)

    def _columns(self, scale: Scale) -> dict[str, Sequence[str]]:
        if not self.labels:
            spell: Any = scale.spell if scale.is_date else _spell_number
            return {"predicted": list(map(spell, self.answers))}
        columns = {"confidence": self.confidence}
        if len(self.labels) <= _MOST_PROBABILITY_COLUMNS:
            columns |= {f"p_{name}": self.probabilities[:, i] for i, name in enumerate(self.labels)}
        answers = ["; ".join(a) if isinstance(a, list) else a or "" for a in self.answers]
        return {"predicted": answers} | {name: _cells(column) for name, column in columns.items()}

    def write(self, stem: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if hasattr(value, "shape")}
        rest = {name: value for name, value in vars(self).items() if name not in arrays}
        write_arrays(stem.with_suffix(".npz"), arrays)
        storage.write_json(stem.with_suffix(".json"), rest)

    @classmethod
    def read(cls, stem: Path) -> Self:
        with (
            storage.opened(stem.with_suffix(".npz")) as arrays,
            storage.opened(stem.with_suffix(".json")) as rest,
        ):
            return cls(**rest, **arrays)


def _cells(numbers: np.ndarray) -> list[str]:
    return [f"{number:.4f}" for number in numbers.tolist()]


def _spell_number(number: float) -> str:
    return np.format_float_positional(number, 6, fractional=False, trim="-")
