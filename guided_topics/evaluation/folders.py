"""What `evaluate` does alike in both commands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.arrays import Doubles
from guided_topics.checks import whole_number
from guided_topics.files.documents import Documents, Reading, find_text_column, read_documents
from guided_topics.files.messages import InputError, counted, quoted, warn
from guided_topics.files.reader import PathLike, open_table
from guided_topics.files.word_pairs import read_word_pairs
from guided_topics.output.folder import Folder
from guided_topics.text.repeats import fingerprint

from .sweep import Sweep, mean_scores, sweep_topics
from .topics import coherence, distinct_words, stability
from .words import word_similarity

# gensim's sliding windows take about a minute for this many words.
_MOST_WORDS = 1_000_000

Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    """Groups of scores, under headings that say what each was measured on."""
    topics: dict[str, Doubles]
    """Each topic's score, by coherence measure and ``stability``."""
    sweep: Sweep | None


class Evaluator(ABC):
    """Each plugin says how to refit its model, and how to score its predictions."""

    def __init__(self, folder: Folder, model: Any) -> None:
        self.folder, self.model = folder, model

    @abstractmethod
    def refit(self, seed: int, num_topics: int) -> Any:
        """A topic model of the folder's documents and guidance. Nothing is written."""

    @abstractmethod
    def own_scores(self) -> Scores:
        """Of predictions for some of the folder's documents, whose guidance was held out."""

    @abstractmethod
    def scores_on(self, documents: Documents, rows: np.ndarray) -> Scores:
        """Of predictions for these rows of other documents."""

    def run(
        self,
        file: PathLike | None = None,
        *,
        reference: PathLike | None = None,
        word_pairs: PathLike | None = None,
        seeds: int = 3,
        sweep: Sequence[int] = (),
        topn: int = 10,
        reading: Reading = Reading(),  # noqa: B008  (frozen)
    ) -> Evaluation:
        seeds, topn = whole_number("--seeds", seeds, 1), whole_number("--top", topn, 2)
        sweep = [whole_number("Each number in --sweep", size, 1) for size in sweep]
        pairs = read_word_pairs(word_pairs, reading.encoding) if word_pairs else None
        other = self.read(file, reading) if file else None
        corpus = self._read_texts(reference, reading) if reference else other
        texts, sample = self._words(corpus or self.folder.documents)
        source = Path(reference or file or "the training texts").name

        by_topic = coherence(self.model, texts, topn=topn)
        overall = mean_scores(by_topic) | {"distinct_words": distinct_words(self.model, topn)}
        scores = {f"Top {topn} words, against {sample}{source}": overall}
        seed, num_topics = self.folder.settings["seed"], len(self.folder.topics)
        if seeds > 1:
            others = (self.refit((seed + step) % 2**32, num_topics) for step in range(1, seeds))
            by_topic["stability"] = stability(self.model, others, topn)
            scores[f"Across {seeds} seeds"] = {"stability": float(by_topic["stability"].mean())}
        scores |= self.scores_on(other, self._unseen_rows(other)) if other else self.own_scores()
        if pairs:
            scores[f"Word similarity, on {Path(str(word_pairs)).name}"] = word_similarity(
                self.model, pairs
            )
        swept = (
            sweep_topics(lambda k: self.refit(seed, k), sweep, texts, topn=topn) if sweep else None
        )
        return Evaluation(scores, by_topic, swept)

    def read(self, file: PathLike, given: Reading) -> Documents:
        """Read other documents by the fitted columns' names, unless `given` names others."""
        fitted = self.folder.documents.reading
        role = "label_column" if fitted.label_column or given.label_column else "value_column"
        target = getattr(given, role) or getattr(fitted, role)
        expected = [given.text_column or str(fitted.text_column), target or "text"]
        table = open_table(file, expected, given.encoding)
        if target and not getattr(given, role) and table.find(target) is None:
            warn(f"{file} has no column {quoted(target)}, so no prediction is scored on it.")
            target = None
        text = table.columns[find_text_column(table, given.text_column, fitted.text_column)]
        has_ids = fitted.id_column and table.find(fitted.id_column) is not None
        columns: dict[str, Any] = {"label_column": None, "value_column": None, role: target}
        reading = replace(
            given,
            text_column=text,
            id_column=fitted.id_column if has_ids else None,
            multilabel=fitted.multilabel and bool(target),
            decimal=given.decimal or fitted.decimal,
            dates=given.dates or fitted.dates,
            **columns,
        )
        return read_documents(file, reading)

    def _read_texts(self, file: PathLike, given: Reading) -> Documents:
        wanted = given.text_column or str(self.folder.documents.reading.text_column)
        table = open_table(file, [wanted, "text"], given.encoding)
        name = wanted if table.find(wanted) is not None else None
        return read_documents(file, Reading(name, encoding=given.encoding))

    def _words(self, documents: Documents) -> tuple[list[list[str]], str]:
        """The texts' known words, and a note if they are those of a sample."""
        order = np.random.default_rng(0).permutation(len(documents))
        words: list[list[str]] = []
        while len(words) < len(order) and sum(map(len, words)) < _MOST_WORDS:
            batch = order[len(words) : len(words) + 500]
            words += self.folder.preparation.words(documents.texts[row] for row in batch)
        if not any(words):
            raise InputError("These texts have none of the model's words. Check --text-column.")
        return words, f"{len(words):,} of " * (len(words) < len(order))

    def _unseen_rows(self, documents: Documents) -> np.ndarray:
        fitted = set(map(fingerprint, self.folder.documents.texts))
        is_new = np.array([fingerprint(text) not in fitted for text in documents.texts])
        if (documents.labels or documents.values) and not is_new.all():
            warn(
                f"Predictions are not scored on {counted(int((~is_new).sum()), 'text')} that the "
                "model was fitted on."
            )
        return np.flatnonzero(is_new)
