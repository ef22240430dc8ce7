"""Measure a folder's model: the function behind `spacy-sltm evaluate`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from guided_topics.core.messages import counted
from guided_topics.evaluation.summary import Evaluation, Scores
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.reader import PathLike, open_table
from guided_topics.folder.evaluator import Evaluator
from guided_topics.folder.rows.more_rows import read_as_fitted
from guided_topics.folder.targets import targets_of
from spacy_sltm.core.model import SltmModel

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
        Other documents to measure on. By default, the fitted ones.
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
    return _SltmEvaluator(folder, embeddings).run(
        file, reference, word_pairs, seeds, sweep, top, columns
    )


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

    def refit(self, seed: int, num_topics: int) -> SltmModel:
        rows = range(len(self.folder.documents))
        return self._trainer.fit(rows, seed=seed, num_topics=num_topics).topic_model

    def read(self, file: PathLike, given: Reading) -> Documents:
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
        truth, vectors = targets_of(documents), None
        if self._embeddings is not None:
            vectors = self.folder._vectors_for(documents.texts, self._embeddings)
        texts = [documents.texts[row] for row in rows]
        predicted = self.folder.predict(texts, None if vectors is None else vectors[rows])
        return predicted.scores([truth[row] for row in rows])

    @cached_property
    def _trainer(self) -> Trainer:
        return Trainer(self.folder)
