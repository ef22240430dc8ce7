"""The folder that `gensim-drs fit` writes."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from gensim_drs.core.steps.hinge import check_triplets
from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.files.documents import Reading
from guided_topics.files.reader import Data, PathLike
from guided_topics.folder import storage
from guided_topics.folder.base import Common
from guided_topics.folder.editable import flattened
from guided_topics.folder.rows.erasure import Erasure
from guided_topics.folder.rows.more_rows import MoreRows
from guided_topics.folder.rows.returning import Revision
from guided_topics.folder.upgrade import drs_record
from guided_topics.llm.chat import Model
from guided_topics.llm.judge import Judge
from guided_topics.storage.arrays import write_arrays
from guided_topics.text.vectors import EncoderLike

from .asking import AskingFolder
from .judging.answering import answer_questions
from .judging.naming import named
from .model_files import dictionary_of, read_model, write_model
from .steering import edits
from .steering.changes import Change, completed, derived, step_between, with_fit
from .steering.growth import break_down, grow
from .steering.record import Record
from .steering.search import Found, search
from .steering.sheets import Typed, read_copy, read_tables, revisions_of, take_up

_TRIPLETS = f"{storage.MODEL}/triplets.npz"
# These say how to run a fit, and leave its result alone.
_RUNNING = {"progress", "workers", "max_memory", "checkpoint", "client", "distributed"}


@dataclass(frozen=True, repr=False, eq=False)
class DrsFolder(AskingFolder):
    """A fit, with all that went into it. In a notebook it shows its report.

    A method that takes a step rewrites the folder, and returns it as it then is. It starts from
    the newest fit there, and first takes up what was typed into the tables. Bad input raises
    `ValueError`, and changes nothing.

    Attributes
    ----------
    model : DrsLdaModel
    documents
        Has the lists ``ids``, ``texts``, ``labels`` and ``values``, and the input's ``columns``.
    preparation
        ``preparation.counts(texts)`` makes a corpus for the model from any texts.
    counts : scipy.sparse.csr_array
        Documents × words.
    given_triplets : numpy.ndarray
        From the triplet file, or drawn from the labels or values; without the answers.
    fitted_triplets : numpy.ndarray
        The given triplets, then the answers that there were at the time of the fit.
    embeddings : numpy.ndarray or None
        A vector for each document, if the fit had an encoder or embeddings.
    record
        Has the ``topics``, with their ids, names and seeds, and the documents' ``assignments``.
        After the first step that changes those, the model is counted from them.
    """

    def rename(self, topic: int | str, name: str) -> Self:
        """Give a topic another name.

        Parameters
        ----------
        topic : int or str
            An id or a name.
        name : str
        """
        return self._take("rename", lambda folder: edits.rename(folder, topic, name))

    def name(self, model: Model, url: str | None = None, *, progress: bool | None = None) -> Self:
        """Let a language model name and describe the topics. Names that a person gave stay.

        Parameters
        ----------
        model : str or callable
            Its name on the server at `url`, or a function from a prompt to a reply.
        url : str, optional
            The address of an OpenAI-compatible server, which is sent masked texts.
        progress : bool, optional
            Whether to show a bar. By default, only on a terminal.
        """
        return self._take("name", lambda own: named(own, Judge(model, url, own), progress))

    def merge(self, *topics: int | str | Iterable[int | str]) -> Self:
        """Make several topics one, with the id of the first, and the first name that was given.

        Parameters
        ----------
        *topics : int or str, or a list of them
            Ids or names.
        """
        return self._take("merge", lambda folder: edits.merge(folder, flattened(topics)))

    def split(self, topic: int | str, into: int = 2) -> Self:
        """Divide a topic's documents. The largest part keeps the id and the name.

        Parameters
        ----------
        topic : int or str
            An id or a name.
        into : int
            How many parts.
        """
        return self._take("split", lambda folder: edits.split(folder, topic, into))

    def drop(self, topic: int | str) -> Self:
        """Remove a topic. Its documents go to their next best.

        Parameters
        ----------
        topic : int or str
            An id or a name.
        """
        return self._take("drop", lambda folder: edits.drop(folder, topic))

    def add(self, name: str, *words: str | Iterable[str], ids: Iterable[Any] = ()) -> Self:
        """Make a topic of the documents that use some words, and of those like them.

        Parameters
        ----------
        name : str
        *words : str, or a list of them
            Words or phrases, as the texts have them.
        ids : list of str or int
            Documents to put in it for good, as by `move`. Without words, it has just these.
        """
        ids, given = flattened([ids]), flattened(words)

        def step(folder: Self) -> Change[Self]:
            return edits.add(folder, name, given, self._rows_in(folder, ids) if ids else [])

        return self._take("add", step)

    def hide(self, *words: str | Iterable[str]) -> Self:
        """Keep words out of the topics and their generated names. Every text keeps its topic.

        Parameters
        ----------
        *words : str, or a list of them
            Words or phrases, as the texts have them.
        """
        return self._take("hide", lambda folder: edits.hide(folder, flattened(words)))

    def move(self, topic: int | str, *ids: Any) -> Self:
        """Put documents in a topic for good. Similar ones follow, here and in `apply`.

        Parameters
        ----------
        topic : int or str
            An id or a name, or "non-answers".
        *ids : str or int, or a list of them
            As in ``documents.ids``: from the column of ids, or else row numbers from 1.
        """
        return self._take(
            "move", lambda folder: edits.move(folder, topic, self._rows_in(folder, ids))
        )

    def ask(
        self,
        model: Model,
        url: str | None = None,
        *,
        questions: int = 300,
        about: str | None = None,
        progress: bool | None = None,
    ) -> "DrsFolder":
        """Let a language model answer the questions, and then `refit`.

        Parameters
        ----------
        model, url, progress
            As in `name`.
        questions : int
            The most to ask. It stops sooner if no more would pay.
        about : str, optional
            In what respect texts count as the same, such as "what the customer wants".
        """
        count = whole_number("--questions", questions, 1)
        with self._newest() as folder:
            folder._read_tables()  # a table that the refit would refuse should cost no call
            answer_questions(folder, Judge(model, url, folder), count, about, progress)
            return folder.refit()

    def refit(self, **options: Any) -> "DrsFolder":
        """Go on from the present topics, and learn from the answers that are new.

        Parameters
        ----------
        **options
            Arguments of `DrsLdaModel`. One that changes the model, such as ``num_topics``, starts
            afresh on all of `triplets()`, which an edited folder refuses.
        """
        if options.keys() <= _RUNNING:
            return self._take("refit", AskingFolder._with_answers)
        with self._newest() as folder:
            typed = folder._read_tables()
            if typed or any(step.kind != "refit" for step in folder.steps):
                raise InputError(
                    f"A refit with {', '.join(sorted(options.keys() - _RUNNING))} would lose the "
                    f"edits of {self.path}. To start afresh, fit with overwrite."
                )
            triplets = folder.triplets()
            refitted = with_fit(folder, folder.new_model(triplets, **options), triplets)
            refitted._write_fit()
            return refitted

    def update(
        self,
        file: Data | None = None,
        *,
        by: str | Sequence[str] | None = None,
        text_column: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        encoder: EncoderLike | None = None,
        embeddings: Any = None,
        progress: bool | None = None,
    ) -> Self:
        """Take up what was typed into the tables, and add the rows of `file` that are new.

        Their new words are learned, and a new subject among them becomes a topic.

        Parameters
        ----------
        file : path, list, Series or DataFrame, optional
            Documents, in any format that `fit_file` reads. It may have the folder's rows too.
            Or a copy of documents.csv or topics.csv, such as a workbook, whose edits are read.
        by : str or list of str, optional
            More columns of groups or dates by which to show the topics.
        text_column, encoding, decimal, dates : str, optional
            How to read `file`, if not as fitted.
        encoder, embeddings
            As in `apply`.
        progress : bool, optional
            Whether to show a bar. By default, only on a terminal.
        """
        reading = Reading(text_column, encoding=encoding, decimal=decimal, dates=dates)

        def step(folder: Self) -> Change[Self] | None:
            grown = None
            if file is not None:
                more = MoreRows.read(folder, file, reading)
                if more.added:
                    grown = grow(folder, more, more.vectors(folder, encoder, embeddings))
                elif by:
                    folder = replace(folder, documents=more.appended_to(folder.documents))
            if not by or not (split := break_down(grown.folder if grown else folder, by, reading)):
                return grown
            return Change(split.folder, f"{grown.summary} {split.summary}") if grown else split

        with self._newest() as folder:
            typed = folder._read_tables()
            if isinstance(file, str | os.PathLike):
                is_read = read_copy(folder, Path(file), encoding, typed)
                file = None if is_read and not by else file  # it may have gained that column
            return folder._take("update", step, typed)

    def search(self, query: str, top: int = 10) -> Found:
        """The ``topics`` and ``documents`` nearest to a query, each with an ``id`` and a ``score``.

        Parameters
        ----------
        query : str
            It is matched by its words, and by its meaning if the folder has an encoder.
        top : int
            The most of each to return.
        """
        return search(self, query, top)

    def _take(
        self, kind: str, edit: Callable[[Self], Change[Self] | None], read: Typed | None = None
    ) -> Self:
        """Nothing is written until both the tables' edits and the step have been worked out."""
        with self._newest() as folder:
            typed = folder._read_tables() if read is None else read
            state, steps = folder, []
            for name, work in [("sheets", lambda f: take_up(f, typed)), (kind, edit)]:
                if change := work(state):
                    before, state = state, derived(state, change.folder)
                    steps.append((state, step_between(before, state, name, change.summary)))
            if not steps:
                folder._refresh(typed)
            for number, (after, step) in enumerate(steps):
                if number == 0:
                    folder = folder._commit(after, step._replace(stamps=typed.stamps), typed)
                else:
                    folder = folder._commit(after, step)
            return folder

    def _rows_in(self, newest: Self, ids: Iterable[Any]) -> list[int]:
        self._check_same(newest, flattened(ids))
        return newest.rows_of(ids)

    def _erased(self, erasure: Erasure, typed: Typed, progress: bool | None) -> Self:
        change = take_up(self, typed)
        return derived(self, edits.erase(change.folder if change else self, erasure))

    def _after(self, later: Self) -> Self:
        """The ids that a step gave out stay used."""
        restored = self._with(record=replace(self.record, next_id=later.record.next_id))
        return restored._knowing(later)

    def _read_tables(self, erasing: Collection[int] = ()) -> Typed:
        return read_tables(self, erasing)

    @cached_property
    def _revisions(self) -> dict[str, Revision]:
        return revisions_of(self)

    def _write_model(self, stage: Path) -> None:
        self.record.write(stage)
        write_model(self.model, stage)
        answered = self.fitted_triplets[len(self.given_triplets) :]
        write_arrays(stage / _TRIPLETS, {"given": self.given_triplets, "answered": answered})

    @classmethod
    def _read_model(cls, saved: storage.SavedFit, common: Common) -> Self:
        record = Record.read(saved.opened, len(common.documents))
        dictionary = dictionary_of(common.preparation.vocabulary, common.counts)
        model = read_model(saved, record, dictionary)
        with saved.opened(_TRIPLETS) as arrays:
            rows = len(common.documents)
            given, answered = (check_triplets(arrays[name], rows) for name in ("given", "answered"))
        folder = cls(*common, model, given, np.vstack([given, answered]), record)
        return completed(folder) if saved.upgraded else folder

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Earlier releases' pickles hold the record's parts in several places."""
        if "record" in state:
            return super().__setstate__(state)
        steering, texts = state.pop("steering", None), state["documents"].texts
        seeds, described = state["settings"].pop("seed_words"), state.pop("seed_embeddings", None)
        count, old = state["model"].num_topics, steering and vars(steering)
        files = drs_record(texts, count, seeds, described or {}, old, {})
        record = Record.read(lambda name: nullcontext(files[name]), len(texts))
        super().__setstate__(
            state | {"record": record, "steps": steering.steps if steering else ()}
        )
        vars(self).update(vars(completed(self)))


def open_folder(path: PathLike) -> DrsFolder:
    """Open a folder that `gensim-drs fit` or `fit_file` wrote. Nothing in it is unpickled.

    Parameters
    ----------
    path : path
        The fit's ``out``, or a copy of it.
    """
    return DrsFolder._open(path)
