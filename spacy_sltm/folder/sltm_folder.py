"""The folder that `spacy-sltm fit` writes."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Reading
from guided_topics.files.reader import Data, PathLike
from guided_topics.folder import storage
from guided_topics.folder.base import Common
from guided_topics.folder.destinations import check_table
from guided_topics.folder.history import Step
from guided_topics.folder.rows.erasure import Erasure
from guided_topics.folder.rows.more_rows import with_breakdowns
from guided_topics.folder.targets import check_targets, distinct_labels, targets_of
from guided_topics.kernels.arrays import Floats
from guided_topics.llm.chat import Model
from guided_topics.llm.judge import Judge
from guided_topics.text.vectors import EncoderLike

from .codes.samples import CheckSampler
from .fitted import TrainedFolder
from .pipelines import Trainer
from .reviewing.corrections import Corrections
from .reviewing.entries import entries_of
from .reviewing.judging import Coder
from .reviewing.pending import LOG, log_label, log_withdrawal
from .reviewing.sheet import write_sheet
from .reviewing.suggestions import FOLDS, Suggestion, choose_next, find_suspects
from .reviewing.tables import TypedLabels, read_tables
from .reviewing.updates import (
    Update,
    summary_of,
    without_erased,
)
from .training import UNFITTED_TOPICS, config_of, revised, settings_of, train, unverified_rows

_USUAL_SUGGESTIONS, _SPARE_SUSPECTS = 50, 200


@dataclass(frozen=True, repr=False, eq=False)
class SltmFolder(TrainedFolder):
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

    def review(
        self,
        out: PathLike | None = None,
        *,
        suspects: int | None = None,
        next: int | None = None,
        check: int = 0,
        model: Model | None = None,
        url: str | None = None,
        overwrite: bool = False,
        progress: bool | None = None,
    ) -> list[Suggestion]:
        """The labels most likely to be wrong, and then the unlabelled texts most worth labelling.

        Each has an ``id``, a ``reason`` ("suspect", "next" or "check"), its ``text``, its
        present ``label``, a ``suggestion`` with its ``confidence``, and the ``words`` behind that.

        Parameters
        ----------
        out : path, optional
            A CSV file to write them to, for a person to fill in and `update` to read.
        suspects, next : int, optional
            The most of each kind to give: by default 50, or none with `check`. Any suspects take
            five fits, and the others none.
        check : int
            How many texts to draw at random, and to put first. Once `update` has read a person's
            labels for them, the counts have estimates and intervals.
        model : str or callable, optional
            A language model, which gives the unlabelled texts a ``new_label``: its name on the
            server at `url`, or a function from a prompt to a reply.
        url : str, optional
            The address of an OpenAI-compatible server.
        overwrite : bool
            Whether `out` may exist. A sheet with answers that were never read is kept regardless.
        progress : bool, optional
            Whether to show bars. By default, only on a terminal.
        """
        usual = 0 if whole_number("--check", check, 0) else _USUAL_SUGGESTIONS
        suspects = whole_number("--suspects", usual if suspects is None else suspects, 0)
        next = whole_number("--next", usual if next is None else next, 0)
        if check and not self.documents.labels:
            raise InputError("--check estimates how many texts have each label. These are numbers.")
        corrections = self._corrections()
        if out:
            self._check_sheet(Path(out), corrections, overwrite)
        decided = set(corrections.pending(self.path / LOG).entries)
        sample = self._sampler().draw(check, decided) if check else []
        # If the hard texts of a sample were labelled first, those labelled would not be random.
        decided = {*decided, *self._sampler().draw(None)}
        vectors = self.embeddings if self.codes else None
        found = choose_next(
            self._component, self._docs_at, self.documents, self.predicted, next, decided, vectors
        )
        if model is not None or url is not None:
            frame = dict.fromkeys(self.labels, "") | self.codes
            with Judge(model, url, self) as judge:
                found = Coder(judge, frame, self.documents, self.predicted).filled(found, progress)
        if suspects and any(entry is not None for entry in entries_of(self.documents)):
            found = self._suspects(suspects, corrections.checked, decided, progress) + found
        found = list(map(self._to_check, sample)) + found
        if out:
            # A person may have saved the old sheet while the fits ran.
            self._check_sheet(Path(out), corrections, overwrite)
            write_sheet(Path(out), found, self)
        return found

    def pending_checks(self) -> list[Suggestion]:
        """The texts that `review` has drawn to be checked, and that still have no answer."""
        decided = self._corrections().pending(self.path / LOG).entries
        return list(map(self._to_check, self._sampler().draw(None, decided)))

    def _to_check(self, row: int) -> Suggestion:
        """With no label and no suggestion, which would sway the person."""
        id, text = self.documents.ids[row], self.documents.texts[row]
        return Suggestion(id, "check", text, None, None, None, [])

    def _sampler(self) -> CheckSampler:
        unverified = unverified_rows(self, self.updates)
        return CheckSampler(self.path, self.documents, self.settings["seed"], unverified)

    def add_label(self, id: Any, label: Any) -> None:
        """Put one answer on the disk, for the next `update`. Nothing is refitted.

        Parameters
        ----------
        id : str
            One of ``documents.ids``. Its last answer counts, also for those of its repeats that
            are labelled as it is.
        label : str, list of str, number, date or None
            As in the `labels` of `update`.
        """
        newest = self._latest([id])
        [(row, entry)] = newest._corrections().checked_labels({id: label}).items()
        log_label(self.path / LOG, newest.documents, row, entry)

    def withdraw_label(self, id: Any) -> None:
        """Take back what `add_label` was told of a document since the last `update`.

        Parameters
        ----------
        id : str
            One of ``documents.ids``.
        """
        newest = self._latest([id])
        [row] = newest._corrections().checked_labels({id: None})
        log_withdrawal(self.path / LOG, newest.documents, row)

    def pending_labels(self) -> dict[str, Any]:
        """By id, the answers from `add_label` that no `update` has read, oldest first."""
        entries = self._corrections().pending(self.path / LOG).entries
        return {self.documents.ids[row]: entry for row, entry in entries.items()}

    def score_history(self) -> list[tuple[int, dict[str, float]]]:
        """For the first fit and each update: how many documents had labels, and the scores.

        All are scored against the held-out labels as they now are, so a correction favours none.
        """
        targets = targets_of(self.documents)
        sizes = [*(update.labelled for update in self.updates), len(targets) - targets.count(None)]
        now = self.trial.scores(targets) if self.trial else {}
        scores = [
            self.trial.rescored(dict(update.held_out), targets)
            if self.trial and update.held_out
            else update.before
            for update in self.updates
        ] + [now]
        return [(size, own) for size, own in zip(sizes, scores, strict=True) if own]

    def update(
        self,
        file: Data | None = None,
        *,
        labels: Mapping[Any, Any] | None = None,
        by: str | Sequence[str] | None = None,
        encoder: EncoderLike | None = None,
        embeddings: Any = None,
        progress: bool | None = None,
        **reading: Any,
    ) -> "SltmFolder":
        """Refit with corrections and new rows, rewrite the folder, and return it as it then is.

        The same rows are held out as before, and ``updates[-1]`` has their scores. If nothing is
        new, this folder is returned. Bad input raises `ValueError`, and changes nothing.
        The `pending_labels`, and labels typed into documents.csv, are always read.

        Parameters
        ----------
        file : path, list, Series or DataFrame, optional
            A sheet from `review`, a table of ids and labels, or a table of documents, which may
            be new or the folder's own. Without this and `labels`, whatever was typed in the
            folder's review.csv.
        labels : dict, optional
            From documents' ids to labels, lists of labels, numbers or dates. None takes a label
            away, and the present label confirms it, so that it is no longer a suspect.
        by : str or list of str, optional
            More columns of groups or dates by which to show the topics. This alone needs no fit.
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
        given = Reading(**reading)
        with self._newest() as folder:
            self._check_same(folder, () if labels is None else getattr(labels, "keys", tuple)())
            corrections = folder._corrections(given)
            typed = read_tables(folder, corrections.reader, ())
            if file is None and labels is None and (self.path / storage.SHEET).is_file():
                file = self.path / storage.SHEET
            if file is not None and not _is_same(file, self.path / storage.DOCUMENTS):
                corrections.read(file)
            corrections.label({} if labels is None else labels)
            corrections.take_up(typed)
            corrections.read_log(self.path / LOG)
            vectors = folder._vectors_with(corrections, encoder, embeddings)

            documents, update = corrections.outcome()
            grouped = with_breakdowns(documents, by, given) if by else documents
            if corrections:
                after = folder._retrained(revised(folder, grouped, vectors), update, progress)
            elif grouped is not documents:
                after = replace(folder, documents=grouped)
            else:
                folder._refresh(typed)
                return folder
            added = [name for name in grouped.groupings if name not in documents.groupings]
            summary = summary_of(update, added)
            return folder._commit(after, Step("update", summary, stamps=corrections.stamps), typed)

    def _vectors_with(
        self, corrections: Corrections, encoder: EncoderLike | None, embeddings: Any
    ) -> Floats | None:
        """Return the kept vectors, and then those of the new documents."""
        if embeddings is not None and not corrections.tables:
            raise InputError("--embeddings needs a table of documents, with a row for each.")
        if encoder is not None:
            self._width()
        new = [table.vectors(self, encoder, embeddings) for table in corrections.tables]
        return None if self.embeddings is None else np.concatenate([self.embeddings, *new])

    def _retrained(self, common: Common, update: Update, progress: bool | None) -> Self:
        held_out, updates = self.trial.rows if self.trial else None, (*self.updates, update)
        trained = train(common, self.code_vectors, held_out, updates, None, progress)
        # What this fit said of the rows whose labels it did not see.
        answers = self.trial.predicted.answers if self.trial else ()
        earlier = dict(zip(held_out or (), answers, strict=True))
        if trial := trained.trial:
            targets, old = targets_of(common.documents), entries_of(self.documents)
            unverified = unverified_rows(self, self.updates)
            for row in trial.rows:
                if row < len(old) and (old[row] is None or row in unverified):
                    earlier.setdefault(row, self.predicted.best[row])
            update = replace(
                update, before=trial.rescored(earlier, targets), after=trial.scores(targets)
            )
        update = replace(update, held_out=list(earlier.items()))
        return type(self)(*common, *trained, (*self.updates, update))

    def _erased(self, erasure: Erasure, typed: TypedLabels, progress: bool | None) -> Self:
        """The classifier is trained again, since its weights remember the rows."""
        (corrections := self._corrections()).take_up(typed)
        documents, update = corrections.outcome()
        vectors = self._vectors_with(corrections, None, None)
        common = revised(self, documents, vectors)
        common = common._replace(**erasure.fields(common))
        preparation, counts, _ = common.preparation.restricted(common.documents.texts)
        if not self.codes:
            check_targets(common.documents, np.diff(counts.indptr) > 0)
        common = common._replace(preparation=preparation, counts=counts)

        moved = erasure.new_rows[self.trial.rows].tolist() if self.trial else []
        held_out = [row for row in moved if row >= 0]
        labels, updates = distinct_labels(common.documents), [*self.updates]
        if corrections:
            updates.append(update)
        left = tuple(without_erased(each, erasure.new_rows, labels) for each in updates)
        trained = train(common, self.code_vectors, held_out or None, left, None, progress)
        return type(self)(*common, *trained, left)

    def _latest(self, ids: Iterable[Any]) -> "SltmFolder":
        """Without the writers' lock, so that a person can go on labelling during an update."""
        newest = open_folder(self.path) if self.is_stale() else self
        self._check_same(newest, ids)
        return newest

    def _corrections(self, reading: Reading | None = None) -> Corrections:
        return Corrections(self, self.labels, self.updates, reading or Reading())

    def _suspects(
        self, count: int, checked: Collection[int], decided: Collection[int], progress: bool | None
    ) -> list[Suggestion]:
        """More are found than were asked for, so that the next call needs no fit."""
        depth, found = vars(self).get("_found_suspects", (0, []))
        if len(found) == depth < count + len(decided):
            depth = 2 * (count + len(decided)) + _SPARE_SUSPECTS
            trainer = Trainer(self, self.code_vectors, progress)
            config = config_of(settings_of(self), self.documents) | UNFITTED_TOPICS
            held_out = self.trial.rows if self.trial else []
            with progress_bar(FOLDS, "fit", progress) as bar:
                found = find_suspects(
                    trainer, self.documents, depth, held_out, checked, config, bar.update
                )
            vars(self)["_found_suspects"] = depth, found
        ids = {self.documents.ids[row] for row in decided}
        return [each for each in found if each.id not in ids][:count]

    def _check_sheet(self, out: Path, corrections: Corrections, overwrite: bool) -> None:
        if out.is_file() and corrections.has_unread_answers(out):
            raise InputError(
                f"{out} holds answers that this folder has not read. Pass it to update, or "
                "delete it, or pass another --out."
            )
        check_table(out, [], self.path, overwrite)


def _is_same(data: Any, path: Path) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).resolve() == path


def open_folder(path: PathLike) -> SltmFolder:
    """Open a folder that `spacy-sltm fit` or `fit_file` wrote. Nothing in it is unpickled.

    Parameters
    ----------
    path : path
        The fit's ``out``, or a copy of it.
    """
    return SltmFolder._open(path)
