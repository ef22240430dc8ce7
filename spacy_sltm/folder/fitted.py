"""What a folder holds, what it says of texts, and its files."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from guided_topics.folder import storage
from guided_topics.folder.base import Common
from guided_topics.folder.editable import EditableFolder
from guided_topics.folder.rows.returning import Revision
from guided_topics.kernels.arrays import Floats
from guided_topics.report.analysis import Analysis
from guided_topics.report.charts import Scale
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary
from guided_topics.storage.arrays import write_arrays
from spacy_sltm.core.model import SltmModel

from .codes.counts import LabelCounts
from .codes.frames import unsure_codes
from .explanation import Explanation, explain
from .held_out import Trial
from .pipelines import docs_of, listed_non_answers
from .predicted import Predicted
from .report import sltm_report
from .reviewing.entries import Reader, offered_labels
from .reviewing.tables import TypedLabels, read_tables, revision_of
from .reviewing.updates import (
    Update,
    by_whom,
    model_labels,
    read_updates,
    write_updates,
)
from .training import Trained, unverified_rows

_UPDATES, _CURVE = f"{storage.MODEL}/updates.json", f"{storage.MODEL}/history.json"
_ESTIMATES, _CODE_VECTORS = f"{storage.MODEL}/estimates.json", f"{storage.MODEL}/codes.npz"


@dataclass(frozen=True, repr=False, eq=False)
class TrainedFolder(EditableFolder):
    """The side of `SltmFolder` that changes no fit."""

    command = "spacy-sltm"

    nlp: Language
    predicted: Predicted
    trial: Trial | None
    history: list[dict[str, Any]]
    code_vectors: Floats | None = None
    """Kept so that an update without new rows needs no encoder."""
    estimates: LabelCounts | None = None
    """None without a checked sample."""
    updates: tuple[Update, ...] = ()
    names: tuple[str, ...] = ()
    """The topics' names as they were written. Without them, they are found in the texts."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"updates": (), "names": ()} | state)

    @property
    def model(self) -> SltmModel:
        return self._component.topic_model

    @cached_property
    def labels(self) -> list[str]:
        """The labels to choose from, with those that no text has yet."""
        return list(
            dict.fromkeys([*self.predicted.labels, *sorted(offered_labels(self.documents))])
        )

    @property
    def codes(self) -> dict[str, str]:
        """The code frame: each name, with its description or keywords. Empty if there is none."""
        return {name: ", ".join(own) for name, own in self.settings.get("codes", {}).items()}

    @cached_property
    def unsure_codes(self) -> list[str]:
        """The codes with few labels that draw hardly any text, or only doubtful ones."""
        return unsure_codes(self.codes, self.documents, self.predicted) if self.codes else []

    @cached_property
    def label_counts(self) -> LabelCounts | None:
        """The ``rows`` of counts.csv, and their ``basis`` in words. None for numbers."""
        if self.estimates or not self.documents.labels:
            return self.estimates
        unverified = unverified_rows(self, self.updates)
        return LabelCounts.without_sample(self.predicted, self.documents.labels, unverified)

    @cached_property
    def model_labels(self) -> dict[int, str]:
        """The rows, from 0, whose labels a language model gave, each with that model's name."""
        return model_labels(self.updates)

    @cached_property
    def _scale(self) -> Scale:
        return Scale.of(self.documents.values or ())

    @cached_property
    def results(self) -> Results:
        return self.predicted.results(self._scale)

    @cached_property
    def analysis(self) -> Analysis:
        analysis, labels = super().analysis, self.documents.labels
        if labels and not any(compress(labels, self.results.known)):  # as in a fit from names
            return replace(analysis, documents=replace(self.documents, labels=None))
        return analysis

    @cached_property
    def topics(self) -> list[TopicSummary]:
        # The model's id2word would import gensim, which takes longer than a small fit.
        return self._summaries(self.model.get_topics(), self.model.words, self.names)

    def predict(self, texts: Iterable[str], embeddings: Any = None) -> Predicted:
        """The ``answers``, ``probabilities`` and ``topics`` of any texts.

        Parameters
        ----------
        texts : iterable of str
            They go through the folder's pipeline.
        embeddings : path or array, optional
            A vector for each text, if the folder was fitted on such and has no encoder.
        """
        predicted = Predicted.of(self._component, self._docs(texts := list(texts), embeddings))
        return predicted.setting_apart(listed_non_answers(self, texts))

    def explain(self, text: str, embedding: Any = None) -> Explanation:
        """A text's ``answer``, ``confidence``, ``probabilities`` and ``novelty``, with the reasons.

        Those are the ``pieces``, each a token and its share, and any ``encoder_share``.

        Parameters
        ----------
        text : str
            It goes through the folder's pipeline.
        embedding : array, optional
            Its vector, as for `predict`.
        """
        [doc] = self._docs([text], None if embedding is None else [embedding])
        return explain(self._component, doc, self._scale)

    def _annotated(self, texts: Sequence[str], vectors: Floats | None) -> Results:
        return self.predict(texts, vectors).results(self._scale)

    def _docs(self, texts: Sequence[str], embeddings: Any = None) -> Iterator[Doc]:
        return docs_of(self.nlp, texts, self._vectors_for(texts, embeddings))

    def _docs_at(self, rows: list[int]) -> Iterator[Doc]:
        texts = [self.documents.texts[row] for row in rows]
        return docs_of(self.nlp, texts, None if self.embeddings is None else self.embeddings[rows])

    def report(self) -> Report:
        return sltm_report(self, by_whom(self.model_labels.values()))

    @property
    def _component(self) -> Any:
        return self.nlp.get_pipe("sltm")

    @property
    def _revisions(self) -> dict[str, Revision]:
        return {storage.DOCUMENTS: revision_of(self)}

    def _read_tables(self, erasing: Collection[int] = ()) -> TypedLabels:
        return read_tables(self, Reader(self.documents, self.labels), erasing)

    def _tables(self) -> dict[str, Any]:
        own = {storage.LABEL_COUNTS: self.label_counts.table} if self.label_counts else {}
        return super()._tables() | own

    def _write_model(self, stage: Path) -> None:
        self.nlp.to_disk(stage / storage.PIPELINE)
        self.predicted.write(stage / storage.MODEL / "predicted")
        storage.write_json(stage / _CURVE, self.history)
        storage.write_json(
            stage / storage.NAMES, {"topics": [{"name": t.name} for t in self.topics]}
        )
        write_updates(stage / _UPDATES, self.updates)
        if self.estimates:
            storage.write_json(stage / _ESTIMATES, vars(self.estimates))
        if self.code_vectors is not None:
            write_arrays(stage / _CODE_VECTORS, {"vectors": self.code_vectors})
        if self.trial:
            self.trial.write(stage / storage.MODEL)

    @classmethod
    def _read_model(cls, saved: storage.SavedFit, common: Common) -> Self:
        with storage.checked(pipeline := saved.folder / storage.PIPELINE):
            nlp = spacy.load(pipeline)
        model = saved.folder / storage.MODEL
        predicted, trial = Predicted.read(model / "predicted"), Trial.read(model)
        with saved.opened(storage.NAMES) as table:
            names = tuple(str(topic["name"]) for topic in table["topics"])
        updates = read_updates(saved, _UPDATES)
        vectors = saved.read(_CODE_VECTORS)["vectors"] if _CODE_VECTORS in saved else None
        estimates = LabelCounts(**saved.read(_ESTIMATES)) if _ESTIMATES in saved else None
        trained = Trained(nlp, predicted, trial, saved.read(_CURVE), vectors, estimates)
        return cls(*common, *trained, updates, names)
