"""The folder that `spacy-sltm fit` writes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError, quoted
from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Reading
from guided_topics.files.reader import PathLike
from guided_topics.folder import storage
from guided_topics.folder.base import Folder
from guided_topics.folder.destinations import check_table
from guided_topics.folder.embeddings import given_embeddings
from guided_topics.folder.spreadsheets import keep_copies
from guided_topics.folder.targets import targets_of
from guided_topics.kernels.arrays import Floats
from guided_topics.report.charts import Scale
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary
from guided_topics.text.vectors import EncoderLike, fitted_encoder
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
        # The model's id2word would import gensim, which takes longer than a small fit.
        return self._summaries(self.model.get_topics(), self.model._words)

    def predict(self, texts: Iterable[str], embeddings: Any = None) -> Predicted:
        """The ``answers``, ``probabilities`` and ``topics`` of any texts.

        Parameters
        ----------
        texts : iterable of str
            They go through the folder's pipeline.
        embeddings : path or array, optional
            A vector for each text, if the folder was fitted on such and has no encoder.
        """
        return Predicted.of(self._component, self._docs(list(texts), embeddings))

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
        found += choose_next(
            self._component, self._docs_at, self.documents, self.predicted, next, decided
        )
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
        newest = self._newest([id])
        [(row, entry)] = newest._revised().checked_labels({id: label}).items()
        log_label(self.path / LOG, newest.documents, row, entry)

    def withdraw_label(self, id: Any) -> None:
        """Take back what `add_label` was told of a document since the last `update`.

        Parameters
        ----------
        id : str
            One of ``documents.ids``.
        """
        newest = self._newest([id])
        [row] = newest._revised().checked_labels({id: None})
        log_withdrawal(self.path / LOG, newest.documents, row)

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
        encoder: EncoderLike | None = None,
        embeddings: Any = None,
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
        encoder : str, path or an object with ``encode(texts)``, optional
            The encoder of the fit, if it has moved or the folder could not record it.
        embeddings : path or array, optional
            A vector for each row of `file`, if the folder was fitted on such.
        progress : bool, optional
            Whether to show bars. By default, only on a terminal.
        **reading
            How to read `file`, if not as fitted: ``text_column``, ``label_column``,
            ``label_columns``, ``encoding``, ``decimal`` and ``dates``, as in `fit_file`.
        """
        if encoder is not None and embeddings is not None:
            raise ValueError("Pass --encoder or --embeddings, not both.")
        with self._changing(open_folder) as newest:
            revision = newest._told(file, labels, Reading(**reading))
            self._check_same(newest, () if labels is None else labels.keys())
            vectors = newest._grown_vectors(revision, encoder, embeddings)
            return newest._updated(revision, vectors, progress) if revision else newest

    def _told(
        self, file: PathLike | None, labels: Mapping[Any, Any] | None, reading: Reading
    ) -> Revision:
        revision, sheet = self._revised(reading), self.path / SHEET
        files = [Path(file)] if file else []
        if not file and labels is None:
            files += [sheet] * (sheet.is_file() and not revision.has_read(sheet))
            files += [table for table in edited_tables(self) if table.name == storage.DOCUMENTS]
        for path in files:
            revision.read(path, self.results.columns())
        revision.label({} if labels is None else labels)
        revision.read_log(self.path / LOG)
        return revision

    def _grown_vectors(
        self, revision: Revision, encoder: EncoderLike | None, embeddings: Any
    ) -> Floats | None:
        """The kept vectors, and then those of the new documents."""
        if embeddings is not None:
            if not revision.are_new:
                raise InputError("--embeddings needs a table of documents, with a row for each.")
            table = given_embeddings(embeddings, len(revision.are_new), self._width())
            return np.concatenate([self.embeddings, table[revision.are_new]])
        encoder = None if encoder is None else fitted_encoder(self.settings, encoder)
        more = self._vectors_for(revision.new_texts, None, encoder)
        return None if more is None else np.concatenate([self.embeddings, more])

    def _updated(
        self, revision: Revision, vectors: Floats | None, progress: bool | None
    ) -> "SltmFolder":
        documents, update = revision.outcome()
        common = revised(self, settings_of(self, self.nlp), documents, vectors)
        trained = train(common, self.trial.rows if self.trial else None, None, progress)
        if trained.trial:
            targets = targets_of(documents)
            before = self.trial.scores(targets) if self.trial else {}
            update = replace(update, before=before, after=trained.trial.scores(targets))
        folder = SltmFolder(*common, *trained, (*self.updates, update))
        keep_copies(edited_tables(self))
        folder._write()
        return folder

    def _newest(self, ids: Iterable[Any]) -> "SltmFolder":
        """Without the writers' lock, so that a person can go on labelling during an update."""
        newest = open_folder(self.path) if self.is_stale() else self
        self._check_same(newest, ids)
        return newest

    def _check_same(self, newest: "SltmFolder", ids: Iterable[Any]) -> None:
        """An answer about one text and column must not pass to another that has its id."""
        if newest is self:
            return
        own, new = (each.documents for each in (self, newest))
        seen, now = (dict(zip(each.ids, each.texts, strict=True)) for each in (own, new))
        is_same_column = own.reading.target_column == new.reading.target_column
        for name in map(str, ids):
            if not is_same_column or (name in seen and seen[name] != now.get(name)):
                raise InputError(
                    f"{self.path} has been fitted anew, and {quoted(name)} is now another text or "
                    "has labels of another column. Open the folder again."
                )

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
