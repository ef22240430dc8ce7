"""The folder that `gensim-drs fit` writes."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from warnings import catch_warnings, filterwarnings

import numpy as np

from gensim_drs.core.steps.hinge import check_triplets
from guided_topics.core.messages import InputError
from guided_topics.files.documents import Reading
from guided_topics.files.reader import PathLike
from guided_topics.folder import locks, storage
from guided_topics.folder.spreadsheets import keep_copies
from guided_topics.kernels.arrays import Floats
from guided_topics.storage.arrays import write_arrays
from guided_topics.text.vectors import EncoderLike

from .fitted import SEED_WARNING, FittedFolder, own_settings
from .model_files import dictionary_of, read_model, write_model
from .steering import edits, history, teaching
from .steering.changes import Change, finished, steered
from .steering.growth import More, grow
from .steering.naming import flattened
from .steering.record import Steering
from .steering.search import Found, search
from .steering.sheets import read_edits, take_up

_DESCRIPTIONS = "descriptions.npz"
# These say how to run a fit, and leave its result alone.
_RUNNING = {"progress", "workers", "max_memory", "checkpoint", "client", "distributed"}


@dataclass(frozen=True, repr=False, eq=False)
class DrsFolder(FittedFolder):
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
    seed_embeddings : dict of str to numpy.ndarray, or None
        Those of the seeded topics' descriptions.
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

    def merge(self, *topics: int | str | Iterable[int | str]) -> Self:
        """Make several topics one, with the id and name of the first.

        Parameters
        ----------
        *topics : int or str, or a list of them
            Ids or names.
        """
        return self._take("merge", lambda folder: edits.merge(folder, flattened(topics)))

    def split(self, topic: int | str, into: int = 2) -> Self:
        """Divide a topic's documents. The largest part keeps the id, and the others get new ones.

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

    def add(self, name: str, *words: str | Iterable[str]) -> Self:
        """Make a topic of the documents that use some words, and of those like them.

        Parameters
        ----------
        name : str
        *words : str, or a list of them
            Words or phrases, as the texts have them.
        """
        return self._take("add", lambda folder: edits.add(folder, name, flattened(words)))

    def move(self, topic: int | str, *ids: Any) -> Self:
        """Put documents in a topic for good. Similar ones follow, here and in `apply`.

        Parameters
        ----------
        topic : int or str
            An id or a name.
        *ids : str or int, or a list of them
            As in ``documents.ids``: from the column of ids, or else row numbers from 1.
        """
        return self._take("move", lambda folder: edits.move(folder, topic, flattened(ids)))

    def refit(self, **options: Any) -> "DrsFolder":
        """Go on from the present topics, and learn from the answers that are new.

        Parameters
        ----------
        **options
            Arguments of `DrsLdaModel`. One that changes the model, such as ``num_topics``, starts
            afresh on all of `triplets()`, which an edited folder refuses.
        """
        if options.keys() <= _RUNNING:
            return self._take("refit", teaching.refit, rewrite=True)
        with self._changing(open_folder) as folder:
            typed = read_edits(folder)
            if typed or any(step.kind != "refit" for step in folder.steps):
                raise InputError(
                    f"A refit with {', '.join(sorted(options.keys() - _RUNNING))} would lose the "
                    f"edits of {self.path}. To start afresh, fit with overwrite."
                )
            triplets = folder.triplets()
            model = folder.new_model(triplets, **options)
            refitted = replace(folder, model=model, fitted_triplets=triplets, steering=None)
            keep_copies(sorted(typed.unread))
            refitted._write()
            return refitted

    def update(
        self,
        file: PathLike | None = None,
        *,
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
        file : path, optional
            Documents, in any format that `fit_file` reads. It may have the folder's rows too.
        text_column, encoding, decimal, dates : str, optional
            How to read `file`, if not as fitted.
        encoder, embeddings
            As in `apply`.
        progress : bool, optional
            Whether to show a bar. By default, only on a terminal.
        """
        if file is None:
            return self._take("update", lambda folder: None)
        reading = Reading(text_column, encoding=encoding, decimal=decimal, dates=dates)
        more = More(file, reading, encoder, embeddings, progress)
        return self._take("update", lambda folder: grow(folder, more))

    def undo(self) -> Self:
        """Go back to before the last of the `steps`. The ids that it gave out stay used."""
        with self._changing(open_folder) as folder, TemporaryDirectory() as scratch:
            if typed := read_edits(folder):
                raise InputError(
                    f"The tables in {self.path} have edits that an undo would lose. Take them up "
                    "with update; that is a step, which can be undone too."
                )
            if not folder.steps:
                raise InputError(f"There is no step to undo in {self.path}.")
            *steps, last = folder.steps
            history.restore(folder.path, last.kept_files, Path(scratch))
            own = {name: getattr(folder, name) for name in ("path", "revision", "encoder")}
            earlier: Any = replace(open_folder(scratch), **own)
            earlier = steered(earlier, steps=tuple(steps), next_id=folder._steered.next_id)
            keep_copies(sorted(typed.unread))
            earlier._write(Path(scratch).glob("*.csv"))
            return earlier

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
        self, kind: str, step: Callable[[Self], Change[Self] | None], rewrite: bool = False
    ) -> Self:
        """Nothing is written until both the tables' edits and the step have been worked out."""
        with self._changing(open_folder) as folder:
            if not storage.revision_of(folder.path):
                folder._write()  # it was deleted
            typed, states = read_edits(folder), [folder]
            if change := take_up(folder, typed):
                states.append(finished(folder, change, "sheets"))
            if change := step(states[-1]):
                states.append(finished(states[-1], change, kind))
            if len(states) > 1 or rewrite:
                keep_copies(sorted(typed.unread))
            for before, after in pairwise(states):
                are_edited = before is folder and bool(typed or typed.unread)
                after.steps[-1].kept_files.update(history.keep(folder.path, are_edited))
                vars(after)["revision"] = before.revision
                after._write()
            if len(states) == 1 and rewrite:
                folder._write()
            return states[-1]

    def _write(self, tables: Iterable[Path] = ()) -> None:
        """Any `tables` are written as they are."""
        with self._writing() as stage:
            for table in tables:
                shutil.copyfile(table, stage / table.name)
            if self.steering:
                self.steering.write(stage / storage.MODEL)
            write_model(self.model, stage / storage.MODEL)
            answered = self.fitted_triplets[len(self.given_triplets) :]
            triplets = {"given": self.given_triplets, "answered": answered}
            write_arrays(stage / storage.MODEL / "triplets.npz", triplets)
            if described := self.seed_embeddings:
                names = enumerate(self.settings["seed_words"])
                vectors = {str(at): described[name] for at, name in names if name in described}
                write_arrays(stage / storage.MODEL / _DESCRIPTIONS, vectors)
        with locks.writing(self.path):
            if not self.is_stale():
                history.prune(self.path, self.steps)


def open_folder(path: PathLike) -> DrsFolder:
    """Open a folder that `gensim-drs fit` or `fit_file` wrote. Nothing in it is unpickled.

    Parameters
    ----------
    path : path
        The fit's ``out``, or a copy of it.
    """
    with DrsFolder._reading(path) as common:
        with storage.checked(Path(path, storage.MANIFEST)):
            described = _read_descriptions(Path(path), list(common.settings["seed_words"]))
            own = own_settings(common.settings, described)
        dictionary = dictionary_of(common.preparation.vocabulary, common.counts)
        with catch_warnings():
            filterwarnings("ignore", SEED_WARNING)
            model = read_model(Path(path, storage.MODEL), dictionary, **own)
        with storage.opened(Path(path, storage.MODEL, "triplets.npz")) as saved:
            rows = len(common.documents)
            given, answered = (check_triplets(saved[name], rows) for name in ("given", "answered"))
        if steering := Steering.read(Path(path, storage.MODEL), model.num_topics, rows):
            model = model._named(steering.names)
    return DrsFolder(*common, model, given, np.vstack([given, answered]), described, steering)


def _read_descriptions(folder: Path, names: list[str]) -> dict[str, Floats]:
    if not (path := folder / storage.MODEL / _DESCRIPTIONS).exists():
        return {}
    with storage.opened(path) as saved:
        return {names[int(at)]: vectors for at, vectors in saved.items()}
