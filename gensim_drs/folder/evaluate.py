"""Measure a folder's model: the function behind `gensim-drs evaluate`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from gensim_drs.lda.model import DrsLdaModel
from gensim_drs.triplets import triplets_from_labels, triplets_from_values
from gensim_drs.triplets.drawing import NoTripletsError
from guided_topics.core.messages import counted, warn
from guided_topics.evaluation import label_scores, value_scores
from guided_topics.evaluation.summary import Evaluation, Scores
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.guidance import read_triplets
from guided_topics.files.reader import PathLike
from guided_topics.folder.evaluator import Evaluator
from guided_topics.folder.targets import targets_of
from guided_topics.text.repeats import held_together, hold_out

from .drs_folder import DrsFolder, open_folder

_HELD_OUT = 0.2
_TEST_TRIPLETS = 10_000


def evaluate_folder(
    folder: DrsFolder | PathLike,
    file: PathLike | None = None,
    *,
    triplets: PathLike | None = None,
    reference: PathLike | None = None,
    word_pairs: PathLike | None = None,
    seeds: int = 3,
    sweep: Sequence[int] = (),
    top: int = 10,
    **reading: str | None,
) -> Evaluation:
    """Measure a folder's model, as ``gensim-drs evaluate`` does. The folder is not changed.

    Returns an object with the overall ``scores``, those of each of the ``topics``, and any
    ``sweep``.

    Parameters
    ----------
    folder : DrsFolder or path
        From `fit_file` or `open_folder`, or where it is saved.
    file : path, optional
        Other documents to measure on. By default, the fitted ones.
    triplets : path, optional
        A table of triplets among those documents, to score too.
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
    **reading
        How to read `file`, if not as fitted: ``text_column``, ``label_column``, ``value_column``,
        ``encoding``, ``decimal`` and ``dates``, as in `fit_file`.
    """
    folder = folder if isinstance(folder, DrsFolder) else open_folder(folder)
    evaluator = _DrsEvaluator(folder, folder.model, max(len(folder.seeds), 1))
    columns = Reading(**reading)  # type: ignore[arg-type]
    more = {}
    if triplets:
        documents = evaluator.read(file, columns) if file else folder.documents
        counts = folder.preparation.counts(documents.texts)
        given = read_triplets(triplets, documents)
        more[f"On {Path(triplets).name}"] = _triplet_scores(folder.model, counts, given)
    evaluation = evaluator.run(file, reference, word_pairs, seeds, sweep, top, columns)
    evaluation.scores.update(more)
    return evaluation


class _DrsEvaluator(Evaluator):
    folder: DrsFolder

    def refit(self, seed: int, num_topics: int) -> DrsLdaModel:
        triplets = self.folder.fitted_triplets
        return self.folder.new_model(triplets, random_state=seed, num_topics=num_topics)

    def own_scores(self) -> Scores:
        """Refit on all texts, with only the triplets that touch no held-out document."""
        folder, triplets = self.folder, self.folder.fitted_triplets
        if not len(triplets):
            return {}
        scores = {"On the fitted triplets": _triplet_scores(self.model, folder.counts, triplets)}
        groups = held_together(folder.documents.texts, folder.documents.row_ids)
        held_out = hold_out(groups, _HELD_OUT, folder.settings["seed"])
        touches = held_out[triplets]
        if not touches[:, 0].any():
            warn("There are too few triplets to hold some out.")
            return scores
        model = folder.new_model(triplets[~touches.any(axis=1)])
        unseen = _triplet_scores(model, folder.counts, triplets[touches[:, 0]])
        rows = np.flatnonzero(held_out).tolist()
        unseen |= self._predictions(model, ~held_out, folder.counts[rows], folder.documents, rows)
        return scores | {f"On {counted(len(rows), 'held-out document')}, after a refit": unseen}

    def scores_on(self, documents: Documents, rows: list[int]) -> dict[str, float]:
        known = targets_of(documents)
        counts = self.folder.preparation.counts(documents.texts[row] for row in rows)
        draw = triplets_from_labels if documents.labels else triplets_from_values
        scores: dict[str, float] = {}
        with suppress(NoTripletsError):  # the predictions can be scored all the same
            triplets = draw([known[row] for row in rows], _TEST_TRIPLETS, random_state=0)
            scores |= _triplet_scores(self.model, counts, triplets)
        everything = np.ones(len(self.folder.documents), bool)
        return scores | self._predictions(self.model, everything, counts, documents, rows)

    def _predictions(
        self,
        model: DrsLdaModel,
        may_train: np.ndarray,
        counts: csr_array,
        documents: Documents,
        rows: list[int],
    ) -> dict[str, float]:
        """Score a linear model on the square roots of the topics, which predict nothing alone."""
        fitted = self.folder.documents
        if not (fitted.labels or fitted.values):
            return {}
        known, truth = targets_of(fitted), targets_of(documents)
        train = [row for row in np.flatnonzero(may_train) if known[row] is not None]
        truth, targets = [truth[row] for row in rows], [known[row] for row in train]
        if all(item is None for item in truth) or len(set(map(str, targets))) < 2:
            warn("Too few documents have a label or value to score predictions.")
            return {}
        features = np.sqrt(model.transform(self.folder.counts[train]), dtype=np.float64)
        unseen = np.sqrt(model.transform(counts))
        if fitted.values:
            return value_scores(truth, Ridge().fit(features, targets).predict(unseen))
        classifier = LogisticRegression(C=10, max_iter=2000)
        if not fitted.reading.multilabel:
            return label_scores(truth, classifier.fit(features, targets).predict(unseen).tolist())
        columns = MultiLabelBinarizer()
        with catch_warnings(action="ignore", category=UserWarning):  # of a label that all have
            several = OneVsRestClassifier(classifier).fit(features, columns.fit_transform(targets))
        return label_scores(truth, columns.inverse_transform(several.predict(unseen)))


def _triplet_scores(model: DrsLdaModel, counts: csr_array, triplets: Any) -> dict[str, float]:
    return {"triplet_accuracy": model.triplet_accuracy(counts, triplets), "triplets": len(triplets)}
