"""What `evaluate` does alike in both commands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, counted, quoted, warn
from guided_topics.core.terminal import progress_bar
from guided_topics.evaluation.summary import Evaluation, Scores
from guided_topics.evaluation.sweep import mean_scores, sweep_topics
from guided_topics.evaluation.topics import coherence, distinct_words, stability
from guided_topics.evaluation.words import word_similarity
from guided_topics.files.choosing import find_text_column
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.guidance import read_word_pairs
from guided_topics.files.loading import expected_columns, read_documents
from guided_topics.files.reader import PathLike, open_table
from guided_topics.report.charts import Scale
from guided_topics.text.repeats import fingerprint

from .base import Folder
from .targets import targets_of

# gensim's sliding windows take about a minute for this many words.
_MOST_WORDS = 1_000_000


class Evaluator(ABC):
    """Each plugin says how to refit its model, and how to score its predictions."""

    def __init__(self, folder: Folder, model: Any, least_topics: int) -> None:
        self.folder, self.model, self._least_topics = folder, model, least_topics

    @abstractmethod
    def refit(self, seed: int, num_topics: int) -> Any:
        """A topic model of the folder's documents and guidance. Nothing is written."""

    @abstractmethod
    def own_scores(self) -> Scores:
        """Of predictions for some of the folder's documents, whose guidance was held out."""

    @abstractmethod
    def scores_on(self, documents: Documents, rows: list[int]) -> dict[str, float]:
        """Of predictions for these rows of other documents, which have labels or values."""

    def run(
        self,
        file: PathLike | None,
        reference: PathLike | None,
        word_pairs: PathLike | None,
        seeds: int,
        sweep: Sequence[int],
        topn: int,
        reading: Reading,
    ) -> Evaluation:
        seeds, topn = whole_number("--seeds", seeds, 1), whole_number("--top", topn, 2)
        sweep = [
            whole_number("Each number in --sweep", k, self._least_topics, MAX_COLUMNS - 1)
            for k in sweep
        ]
        if not file and reading.target_column:
            raise ValueError("--label-column and --value-column name a column of FILE. Pass one.")
        pairs = read_word_pairs(word_pairs, reading.encoding) if word_pairs else None
        other = self.read(file, reading) if file else None
        corpus = self._read_texts(reference, reading) if reference else other
        texts, sample = self._words(corpus or self.folder.documents)
        source = Path(reference or file or "the training texts").name

        by_topic = coherence(self.model, texts, topn=topn)
        overall = mean_scores(by_topic) | {"distinct_words": distinct_words(self.model, topn)}
        scores = {f"Top {topn} words, against {sample}{source}": overall}
        if pairs:
            heading = f"Word similarity, on {Path(str(word_pairs)).name}"
            scores[heading] = word_similarity(self.model, pairs)
        scores |= self._new_scores(other) if other else self.own_scores()

        first, num_topics = self.folder.settings["seed"], len(self.folder.topics)
        with progress_bar(seeds - 1 + len(set(sweep)), "fit", None) as bar:

            def fit(size: int, seed: int = first) -> Any:
                is_fitted = (size, seed) == (num_topics, first)
                model = self.model if is_fitted else self.refit(seed % 2**32, size)
                bar.update()
                return model

            if seeds > 1:
                others = (fit(num_topics, first + step) for step in range(1, seeds))
                by_topic["stability"] = stable = stability(self.model, others, topn)
                scores[f"Across {seeds} seeds"] = {"stability": float(stable.mean())}
            swept = sweep_topics(fit, sweep, texts, topn=topn) if sweep else None
        return Evaluation(scores, by_topic, swept)

    def read(self, file: PathLike, given: Reading) -> Documents:
        """Read other documents by the fitted columns' names, unless `given` names others."""
        fitted = self.folder.documents.reading
        has_labels = given.label_column or (fitted.label_column and not given.value_column)
        role = "label_column" if has_labels else "value_column"
        target = getattr(given, role) or getattr(fitted, role)
        texts = replace(fitted.with_texts(given), by=None)
        table = open_table(file, [*expected_columns(texts), target or "text"], given.encoding)
        if target and not getattr(given, role) and table.find(target) is None:
            warn(f"{file} has no column {quoted(target)}, so no prediction is scored on it.")
            target = None
        if not texts.questions:
            at = find_text_column(table, given.text_column, fitted.text_column)
            texts = replace(texts, text_column=table.columns[at])
        has_ids = fitted.id_column and table.find(fitted.id_column) is not None
        columns: dict[str, Any] = {"label_column": None, "value_column": None, role: target}
        reading = replace(
            texts,
            label_columns=None,
            encoding=given.encoding,
            id_column=fitted.id_column if has_ids else None,
            multilabel=fitted.multilabel and bool(has_labels and target),
            decimal=given.decimal or fitted.decimal,
            dates=given.dates or fitted.dates,
            **columns,
        )
        documents = read_documents(file, reading)
        found, learned = _kind(documents), _kind(self.folder.documents)
        if found and learned and found != learned:
            raise InputError(
                f"In {file}, the column {quoted(str(target))} holds {found}, and the model "
                f"learned from {learned}. Name another column."
            )
        return documents

    def _read_texts(self, file: PathLike, given: Reading) -> Documents:
        own = self.folder.documents.reading.with_texts(given)
        wanted = own.questions or [own.text_column]
        table = open_table(file, [*wanted, "text"], given.encoding)
        found = [name for name in wanted if table.find(name) is not None]
        return read_documents(table, Reading(found))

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

    def _new_scores(self, documents: Documents) -> Scores:
        """On the texts that have a label or value, and were not fitted."""
        fitted = set(map(fingerprint, self.folder.documents.texts))
        given = [row for row, target in enumerate(targets_of(documents)) if target is not None]
        rows = [row for row in given if fingerprint(documents.texts[row]) not in fitted]
        if repeated := len(given) - len(rows):
            warn(
                f"Predictions are not scored on {counted(repeated, 'text')} that the model was "
                "fitted on."
            )
        if not rows:
            return {}
        return {f"On {counted(len(rows), 'new document')}": self.scores_on(documents, rows)}


def _kind(documents: Documents) -> str | None:
    if documents.labels:
        return "lists of labels" if documents.reading.multilabel else "labels"
    if documents.values and any(value is not None for value in documents.values):
        return "dates" if Scale.of(documents.values).is_date else "numbers"
    return None
