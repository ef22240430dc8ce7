"""The folder that `spacy-sltm fit` writes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Reading
from guided_topics.files.reader import PathLike
from guided_topics.folder import storage
from guided_topics.folder.base import Folder
from guided_topics.folder.destinations import check_table
from guided_topics.folder.spreadsheets import keep_copies
from guided_topics.folder.targets import targets_of
from guided_topics.report.charts import Scale
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary
from spacy_sltm.core.model import SltmModel

from .explanation import Explanation, explain
from .held_out import Trial
from .pipelines import Trainer, docs_of
from .predicted import Predicted
from .report import sltm_report
from .reviewing.edited import edited_tables
from .reviewing.pending import LOG, log_label, log_withdrawal
from .reviewing.revision import Revision
from .reviewing.sheet import write_sheet
from .reviewing.suggestions import FOLDS, Suggestion, choose_next, find_suspects
from .reviewing.updates import Update, read_updates, write_updates
from .training import config_of, revised, settings_of, train

SHEET, _UPDATES = "review.csv", "updates.json"
_SPARE_SUSPECTS = 200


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
    updates : tuple
        For each `update`, the ``answers`` that it read, how many documents it ``added``, the
        ``new_labels``, and the held-out scores ``before`` and ``after`` it.
    """

    command = "spacy-sltm"

    nlp: Language
    predicted: Predicted
    trial: Trial | None
    history: list[dict[str, Any]]
    updates: tuple[Update, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"updates": ()} | state)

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
        return self._summaries(self.model.get_topics(), self.model.id2word)

    def predict(self, texts: Iterable[str]) -> Predicted:
        """The ``answers``, ``probabilities`` and ``topics`` of any texts.

        Parameters
        ----------
        texts : iterable of str
            They go through the folder's pipeline.
        """
        return Predicted.of(self._component, docs_of(self.nlp, texts))

    def explain(self, text: str) -> Explanation:
        """A text's ``answer``, ``confidence``, ``probabilities`` and ``novelty``, with the reasons.

        Those are the ``pieces``, each a token and its share, and any ``encoder_share``.

        Parameters
        ----------
        text : str
            It goes through the folder's pipeline.
        """
        [doc] = docs_of(self.nlp, [text])
        return explain(self._component, doc, self._scale)

    def annotate(self, texts: Sequence[str]) -> Results:
        return self.predict(texts).results(self._scale)

    def report(self) -> Report:
        return sltm_report(self, self.trial, self.history)

    def review(
        self,
        out: PathLike | None = None,
        *,
        suspects: int = 50,
        next: int = 50,
        overwrite: bool = False,
        progress: bool | None = None,
    ) -> list[Suggestion]:
        """The labels most likely to be wrong, and then the unlabelled texts most worth labelling.

        Each has an ``id``, a ``reason`` ("suspect" or "next"), its ``text``, its present
        ``label``, a ``suggestion`` with its ``confidence``, and the ``words`` behind that.

        Parameters
        ----------
        out : path, optional
            A CSV file to write them to, for a person to fill in and `update` to read.
        suspects, next : int
            The most of each kind to give. Any suspects take five fits, and the others none.
        overwrite : bool
            Whether `out` may exist. A sheet with answers that were never read is kept regardless.
        progress : bool, optional
            Whether to show bars. By default, only on a terminal.
        """
        suspects, next = whole_number("--suspects", suspects, 0), whole_number("--next", next, 0)
        revision = self._revised()
        if out:
            self._check_sheet(Path(out), revision, overwrite)
        decided = revision.pending(self.path / LOG).entries
        found = self._suspects(suspects, revision.checked, decided, progress) if suspects else []
        found += choose_next(self, self.nlp, self.predicted, next, decided)
        if out:
            # A person may have saved the old sheet while the fits ran.
            self._check_sheet(Path(out), revision, overwrite)
            write_sheet(Path(out), found, revision.reader)
        return found

    def add_label(self, id: Any, label: Any) -> None:
        """Put one answer on the disk, for the next `update`. Nothing is refitted.

        Parameters
        ----------
        id : str
            One of ``documents.ids``. Its last answer counts.
        label : str, list of str, number, date or None
            As in the `labels` of `update`.
        """
        [(row, entry)] = self._revised().checked_labels({id: label}).items()
        log_label(self.path / LOG, self.documents, row, entry)

    def withdraw_label(self, id: Any) -> None:
        """Take back what `add_label` was told of a document since the last `update`.

        Parameters
        ----------
        id : str
            One of ``documents.ids``.
        """
        [row] = self._revised().checked_labels({id: None})
        log_withdrawal(self.path / LOG, self.documents, row)

    def pending_labels(self) -> dict[str, Any]:
        """By id, the answers from `add_label` that no `update` has read, oldest first."""
        entries = self._revised().pending(self.path / LOG).entries
        return {self.documents.ids[row]: entry for row, entry in entries.items()}

    def score_history(self) -> list[tuple[int, dict[str, float]]]:
        """For the first fit and each update: how many documents had labels, and the scores."""
        targets = targets_of(self.documents)
        sizes = [*(update.labelled for update in self.updates), len(targets) - targets.count(None)]
        now = self.trial.scores(targets) if self.trial else {}
        scores = [self.updates[0].before if self.updates else now, *(u.after for u in self.updates)]
        return [(size, own) for size, own in zip(sizes, scores, strict=True) if own]

    def update(
        self,
        file: PathLike | None = None,
        *,
        labels: Mapping[Any, Any] | None = None,
        progress: bool | None = None,
        **reading: Any,
    ) -> "SltmFolder":
        """Refit with corrections and new rows, rewrite the folder, and return it as it then is.

        The same rows are held out as before, and ``updates[-1]`` has their scores. If nothing is
        new, this folder is returned. Bad input raises `ValueError`, and changes nothing.
        The `pending_labels` are always read.

        Parameters
        ----------
        file : path, optional
            A sheet from `review`, a table of ids and labels, or a table of documents, which may
            be new or the folder's own. Without this and `labels`, whatever was typed in the
            folder's review.csv and documents.csv.
        labels : dict, optional
            From documents' ids to labels, lists of labels, numbers or dates. None takes a label
            away, and the present label confirms it, so that it is no longer a suspect.
        progress : bool, optional
            Whether to show bars. By default, only on a terminal.
        **reading
            How to read `file`, if not as fitted: ``text_column``, ``label_column``,
            ``label_columns``, ``encoding``, ``decimal`` and ``dates``, as in `fit_file`.
        """
        with self._changing(open_folder) as newest:
            return newest._updated(file, labels, Reading(**reading), progress)

    def _updated(
        self,
        file: PathLike | None,
        labels: Mapping[Any, Any] | None,
        reading: Reading,
        progress: bool | None,
    ) -> "SltmFolder":
        revision, sheet = self._revised(reading), self.path / SHEET
        files = [Path(file)] if file else []
        if not file and labels is None:
            files += [sheet] * (sheet.is_file() and not revision.has_read(sheet))
            files += [table for table in edited_tables(self) if table.name == storage.DOCUMENTS]
        for path in files:
            revision.read(path, self.results.columns())
        revision.label({} if labels is None else labels)
        revision.read_log(self.path / LOG)
        if not revision:
            return self
        documents, update = revision.outcome()
        common = revised(self, settings_of(self, self.nlp), documents, self.embeddings)
        trained = train(common, self.trial.rows if self.trial else None, None, progress)
        if trained.trial:
            targets = targets_of(documents)
            before = self.trial.scores(targets) if self.trial else {}
            update = replace(update, before=before, after=trained.trial.scores(targets))
        folder = SltmFolder(*common, *trained, (*self.updates, update))
        keep_copies(edited_tables(self))
        folder._write()
        return folder

    def _revised(self, reading: Reading | None = None) -> Revision:
        return Revision(self.documents, self.updates, reading or Reading())

    def _suspects(
        self, count: int, checked: Collection[int], decided: Collection[int], progress: bool | None
    ) -> list[Suggestion]:
        """More are found than were asked for, so that the next call needs no fit."""
        depth, found = vars(self).get("_found_suspects", (0, []))
        if len(found) == depth < count + len(decided):
            depth = 2 * (count + len(decided)) + _SPARE_SUSPECTS
            trainer = Trainer(self, progress)
            config = config_of(settings_of(self, self.nlp), self.documents)
            held_out = self.trial.rows if self.trial else []
            with progress_bar(FOLDS, "fit", progress) as bar:
                found = find_suspects(
                    trainer, self.documents, depth, held_out, checked, config, bar.update
                )
            vars(self)["_found_suspects"] = depth, found
        ids = {self.documents.ids[row] for row in decided}
        return [each for each in found if each.id not in ids][:count]

    def _check_sheet(self, out: Path, revision: Revision, overwrite: bool) -> None:
        if out.is_file() and revision.has_unread_answers(out):
            raise InputError(
                f"{out} holds answers that this folder has not read. Pass it to update, or "
                "delete it, or pass another --out."
            )
        check_table(out, [self.path / LOG], self.path, overwrite)

    @property
    def _component(self) -> Any:
        return self.nlp.get_pipe("sltm")

    def _write(self) -> None:
        with self._writing() as stage:
            self.nlp.to_disk(stage / storage.PIPELINE)
            self.predicted.write(stage / storage.MODEL / "predicted")
            storage.write_json(stage / storage.MODEL / "history.json", self.history)
            write_updates(stage / storage.MODEL / _UPDATES, self.updates)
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
        updates = read_updates(model / _UPDATES)
        with storage.opened(model / "history.json") as history:
            return SltmFolder(*common, nlp, predicted, trial, history, updates)
