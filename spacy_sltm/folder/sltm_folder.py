"""The folder that `spacy-sltm fit` writes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from guided_topics.files.reader import PathLike
from guided_topics.folder import storage
from guided_topics.folder.base import Folder
from guided_topics.report.charts import Scale
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary, summarise_topics
from spacy_sltm.core.model import SltmModel

from .held_out import Trial
from .pipelines import docs_of
from .predicted import Predicted
from .report import sltm_report


@dataclass(frozen=True, repr=False, eq=False)
class SltmFolder(Folder):
    """A fit, with all that went into it. In a notebook it shows its report.

    Attributes
    ----------
    nlp : spacy.Language
        The pipeline, as ``spacy.load`` opens it.
    model : SltmModel
        Its topic model.
    documents
        Has the lists ``ids``, ``texts``, ``labels`` and ``values``, and the input's ``columns``.
    predicted
        Has the ``answers``, ``probabilities`` and ``topics`` of those documents.
    trial
        Has the held-out ``rows``, and what was ``predicted`` for them by a fit without them.
        None if there were too few documents.
    """

    command = "spacy-sltm"

    nlp: Language
    predicted: Predicted
    trial: Trial | None
    history: list[dict[str, Any]]

    @property
    def model(self) -> SltmModel:
        return self._component.topic_model

    @cached_property
    def _scale(self) -> Scale:
        return Scale.of(self.documents.values or ())

    @cached_property
    def results(self) -> Results:
        return self.predicted.results(self._scale)

    @cached_property
    def topics(self) -> list[TopicSummary]:
        return summarise_topics(self.model.get_topics(), self.model.id2word, self.results)

    def predict(self, texts: Iterable[str]) -> Predicted:
        """The ``answers``, ``probabilities`` and ``topics`` of any texts.

        Parameters
        ----------
        texts : iterable of str
            They go through the folder's pipeline.
        """
        return Predicted.of(self._component, docs_of(self.nlp, texts))

    def annotate(self, texts: Sequence[str]) -> Results:
        return self.predict(texts).results(self._scale)

    def report(self) -> Report:
        return sltm_report(self, self.trial, self.history)

    @property
    def _component(self) -> Any:
        return self.nlp.get_pipe("sltm")

    def _write(self) -> None:
        with self._writing() as stage:
            self.nlp.to_disk(stage / storage.PIPELINE)
            self.predicted.write(stage / storage.MODEL / "predicted")
            storage.write_json(stage / storage.MODEL / "history.json", self.history)
            if self.trial:
                self.trial.write(stage / storage.MODEL)


def open_folder(path: PathLike) -> SltmFolder:
    """Open a folder that `spacy-sltm fit` or `fit_file` wrote. Nothing in it is unpickled.

    Parameters
    ----------
    path : path
        The fit's ``out``, or a copy of it.
    """
    with SltmFolder._reading(path) as common:
        model = Path(path, storage.MODEL)
        with storage.checked(pipeline := Path(path, storage.PIPELINE)):
            nlp = spacy.load(pipeline)
        predicted, trial = Predicted.read(model / "predicted"), Trial.read(model)
        with storage.opened(model / "history.json") as history:
            return SltmFolder(*common, nlp, predicted, trial, history)
