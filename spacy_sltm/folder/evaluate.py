"""Measure a folder's model: the function behind `spacy-sltm evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from guided_topics.core.messages import counted
from guided_topics.evaluation.summary import Evaluation, Scores
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.reader import PathLike, open_table
from guided_topics.folder.evaluator import Evaluator
from guided_topics.folder.rows.more_rows import read_as_fitted
from guided_topics.folder.targets import targets_of
from guided_topics.kernels.arrays import Floats
from spacy_sltm.core.model import SltmModel

from .drift import drift_scores
from .pipelines import Trainer
from .sltm_folder import SltmFolder, open_folder


def evaluate_folder(
    folder: SltmFolder | PathLike,
    file: PathLike | None = None,
    *,
    reference: PathLike | None = None,
    word_pairs: PathLike | None = None,
    seeds: int = 3,
    sweep: Sequence[int] = (),
    top: int = 10,
    embeddings: Any = None,
    **reading: str | None,
) -> Evaluation:
    """Measure a folder's model, as ``spacy-sltm evaluate`` does. The folder is not changed.

    Returns an object with the overall ``scores``, those of each of the ``topics``, and any
    ``sweep``.

    Parameters
    ----------
    folder : SltmFolder or path
        From `fit_file` or `open_folder`, or where it is saved.
    file : path, optional
        Other documents to measure on, and to look for drift in, which needs no labels. By
        default, the fitted ones.
    reference : path, optional
        Texts to measure coherence against instead.
    word_pairs : path, optional
        Rows of two words and people's score of their similarity.
    seeds : int
        How many fits to compare for stability; 1 skips that.
    sweep : list of int
        More numbers of topics to fit and score.
    top : int
        How many of each topic's words to judge.
    embeddings : path or array, optional
        A vector for each row of `file`, if the folder was fitted on such and has no encoder.
    **reading
        How to read `file`, if not as fitted: ``text_column``, ``label_column``, ``value_column``,
        ``encoding``, ``decimal`` and ``dates``, as in `fit_file`.
    """
    folder = folder if isinstance(folder, SltmFolder) else open_folder(folder)
    columns = Reading(**reading)  # type: ignore[arg-type]
    if embeddings is not None and not file:
        raise ValueError("--embeddings holds the vectors of FILE. Pass one.")
    evaluator = _SltmEvaluator(folder, embeddings)
    evaluation = evaluator.run(file, reference, word_pairs, seeds, sweep, top, columns)
    return replace(evaluation, scores=evaluation.scores | evaluator.drift())


def held_out_scores(folder: SltmFolder) -> Scores:
    if not (trial := folder.trial):
        return {}
    scores = trial.scores(targets_of(folder.documents))
    return {f"On {counted(len(trial.rows), 'held-out document')}": scores}


class _SltmEvaluator(Evaluator):
    folder: SltmFolder

    def __init__(self, folder: SltmFolder, embeddings: Any) -> None:
        super().__init__(folder, folder.model, 2)
        self._embeddings = embeddings
        self._other: Documents | None = None

    def refit(self, seed: int, num_topics: int) -> SltmModel:
        rows = range(len(self.folder.documents))
        return self._trainer.fit(rows, seed=seed, num_topics=num_topics).topic_model

    def drift(self) -> Scores:
        """How the documents that were read differ from the fitted ones."""
        if self._other is None or (self._vectors is None and self._needs_vectors):
            return {}
        folder = self.folder
        new = folder.predict(self._other.texts, self._vectors)
        return drift_scores(new, folder.predicted, folder.trial.predicted if folder.trial else None)

    @property
    def _needs_vectors(self) -> bool:
        return self.folder.embeddings is not None and self.folder.encoder is None

    @cached_property
    def _vectors(self) -> Floats | None:
        """Those of the documents that were read, which are encoded only once."""
        if self._other is None or (self._embeddings is None and self._needs_vectors):
            return None
        return self.folder._vectors_for(self._other.texts, self._embeddings)

    def read(self, file: PathLike, given: Reading) -> Documents:
        self._other = self._read(file, given)
        return self._other

    def _read(self, file: PathLike, given: Reading) -> Documents:
        fitted = self.folder.documents.reading
        if not fitted.label_columns:
            return super().read(file, given)
        expected = [given.text_column or str(fitted.text_column), *fitted.label_columns]
        return read_as_fitted(
            open_table(file, expected, given.encoding), self.folder.documents, given
        )

    def own_scores(self) -> Scores:
        return held_out_scores(self.folder)

    def scores_on(self, documents: Documents, rows: list[int]) -> dict[str, float]:
        targets, vectors = targets_of(documents), self._vectors
        texts = [documents.texts[row] for row in rows]
        predicted = self.folder.predict(texts, None if vectors is None else vectors[rows])
        truth = [targets[row] for row in rows]
        return predicted.scores(truth) | predicted.abstention_scores(truth)

    @cached_property
    def _trainer(self) -> Trainer:
        return Trainer(self.folder, self.folder.code_vectors)
