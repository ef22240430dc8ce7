"""A folder's way to the disk and back."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.checks import one_of
from guided_topics.core.threads import Runner
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.reader import PathLike
from guided_topics.files.writer import Block, Spelled, blocks_of, fill_table
from guided_topics.report.frames import as_frame
from guided_topics.report.groups import group_rows
from guided_topics.report.results import topic_rows
from guided_topics.report.views.groups import effect_rows
from guided_topics.storage.arrays import write_arrays
from guided_topics.storage.staging import sync
from guided_topics.text.preparation import Preparation
from guided_topics.text.vectors import fitted_encoder

from . import history, locks, storage
from .base import Common, Folder, column_named
from .destinations import check_folder
from .embeddings import read_embeddings
from .history import Step
from .rows.more_rows import with_breakdowns
from .rows.returning import KEY, Revision
from .rows.tables import keep_copies
from .upgrade import upgrade

if TYPE_CHECKING:
    from pandas import DataFrame

_NOTHING: Mapping = MappingProxyType({})
# These threads may outnumber the cores, since some mostly wait for the disk.
_WRITERS = 5
_Table = tuple[list[str], Iterable[Sequence[str]]]


@dataclass(frozen=True, repr=False, eq=False)
class StoredFolder(Folder):
    def table(self, name: str) -> "DataFrame":
        """Return one of the folder's tables as a pandas DataFrame.

        Parameters
        ----------
        name : str
            The name of its file, without ".csv": "topics" or "documents", and if the fit has
            ``by`` columns, "topics-by-group" or "effects". A classifier has "counts" too.
        """
        tables = {Path(file).stem: file for file in [*storage.TABLES, *self._tables()]}
        if name not in tables and f"{name}.csv" in (storage.GROUPS, storage.EFFECTS):
            raise ValueError(f"The table {name!r} needs groups. Pass by= to the fit or to update.")
        one_of("The name of a table", name, tuple(tables))
        return as_frame(*self._by_columns(tables[name]), self._text_columns)

    def effects(self, columns: str | Sequence[str] | None = None) -> "DataFrame":
        """Estimate how each group differs from its column's first, in each topic's share of texts.

        The pandas DataFrame has ``topic``, ``by``, ``group``, ``effect``, and the ``low`` and
        ``high`` ends of a robust 95% interval. Each column is adjusted for the others.

        Parameters
        ----------
        columns : str or list of str, optional
            Any columns of the fitted data. By default, those that were given as ``by``.
        """
        given = [columns] if isinstance(columns, str) else columns
        given = list(self.documents.groupings if given is None else given)
        if not (names := [column_named(self.documents, name) for name in given]):
            raise ValueError("Name the columns whose groups are to be compared.")
        groupings = with_breakdowns(self.documents, names, Reading()).groupings
        ungrouped = replace(self.documents, groups=None, more_groups=None)
        documents = ungrouped.grouped_by({name: groupings[name] for name in names})
        header, rows = effect_rows(replace(self.analysis, documents=documents))
        frame = as_frame(header, blocks_of(rows))
        return frame.replace("", np.nan).astype(dict.fromkeys(["effect", "low", "high"], float))

    def save(self, path: PathLike, *, overwrite: bool = False) -> Self:
        """Copy the folder as it now is, with its history, and return the copy.

        Parameters
        ----------
        path : path
            The folder to write.
        overwrite : bool
            Whether to replace an earlier fit there.
        """
        if not storage.revision_of(self.path):  # It was deleted, or this came from a pickle.
            self._write()
        if (out := Path(path)).resolve() != self.path:
            check_folder(out, self.command, overwrite, [self.path])
            keep_copies(out / name for name in storage.touched_tables(out))
            storage.copy(self.path, out)
        return self._open(out)._with(encoder=self.encoder)

    @property
    @abstractmethod
    def _revisions(self) -> dict[str, Revision]:
        """The cells that a person may edit, by the name of their table's file."""

    @abstractmethod
    def _write_model(self, stage: Path) -> None:
        """Write the files that only this kind of folder has."""

    @classmethod
    @abstractmethod
    def _read_model(cls, saved: storage.SavedFit, common: Common) -> Self:
        """Read the files that only this kind of folder has."""

    @classmethod
    def _open(
        cls,
        path: PathLike,
        known_names: Mapping[int, str] = _NOTHING,
        inputs: Mapping[str, Any] = _NOTHING,
    ) -> Self:
        """`inputs` are at hand already, so the folder need not have their files."""
        with locks.reading(Path(path)):
            saved = storage.SavedFit(Path(path), cls.command)
            upgrade(saved, known_names)
            folder = cls._read_model(saved, read_common(saved, inputs))
            with saved.opened(storage.STEPS) as steps:
                return folder._with(steps=tuple(map(Step.from_json, steps)))

    def _warm_up(self) -> object:
        names = [revision.name for revision in self._revisions.values()]
        return super()._warm_up(), self.documents.once(_spelled, self.tags), names

    def _with(self, **changes: object) -> Self:
        """Change fields on which no result depends, and keep what has been worked out."""
        changed = replace(self, **changes)  # type: ignore[arg-type]
        vars(changed).update(vars(self) | changes)
        for name in ("analysis", "_revisions"):  # These follow the settings and the steps.
            vars(changed).pop(name, None)
        return changed

    def _write(
        self,
        seen: Mapping[str, str] = _NOTHING,
        more: Callable[[Path], None] | None = None,
        stored: Self | None = None,
        kept: Mapping[str, str] = _NOTHING,
    ) -> None:
        """Replace the fit that this one is made from, or raise `ValueError` if it is gone.

        `seen` has the SHA-256 of the edited tables that have been read. `more` may add to the
        staged folder, or replace its tables. `stored` is the state on the disk, whose files stay
        where this one has the same content, and whose tables a spreadsheet may still have open.
        `kept` names those of its files that `undo` will need.
        """
        replaced = stored._revisions.values() if stored and stored is not self else ()
        keep_tables = [partial(revision.keep, self.path) for revision in replaced]
        digests: dict[str, str] = {}

        def write_results() -> None:
            self._write_tables(stage)
            self._write_model(stage)
            storage.write_json(stage / storage.STEPS, [step.to_json() for step in self.steps])
            if more:
                more(stage)
            # Whatever is on the disk by the end need not be waited for then.
            files = [path for path in stage.rglob("*") if path.is_file()]
            runner.results(write_report, hash_documents, lambda: list(map(sync, files)))

        def write_report() -> None:
            (stage / storage.REPORT).write_text(self.report().html(), "utf-8")

        def hash_documents() -> None:
            digests[storage.DOCUMENTS] = storage.digest_of(stage / storage.DOCUMENTS)

        def keep_earlier() -> None:
            digests.update(inputs := self._write_inputs(stage, stored))
            history.keep(self.path, kept, inputs)

        with storage.writing(self.path):
            with storage.replacing(self.path, self.revision, seen) as stage:
                (stage / storage.MODEL).mkdir()
                # Packing, hashing and syncing leave the GIL to the tables and the report. A first
                # task runs on the calling thread, so those two can still be interrupted.
                with Runner(_WRITERS) as runner:
                    runner.results(write_results, keep_earlier, *keep_tables)
                revision = storage.write_manifest(stage, self.command, self.settings, digests)
            vars(self)["revision"] = revision
            history.prune(self.path, self.steps)

    def _tables(self) -> dict[str, Callable[[], _Table]]:
        """What makes the rows of each table but documents.csv, by the name of its file."""
        analysis = self.analysis
        tables = {storage.TOPICS: self._topic_rows}
        if self.documents.groupings:
            tables[storage.GROUPS] = lambda: group_rows(
                analysis.groupings, self.topics, self.results
            )
            tables[storage.EFFECTS] = lambda: effect_rows(analysis)
        return tables

    def _topic_rows(self) -> _Table:
        more = dict(self.analysis.ratings.columns()) if self.analysis.ratings else {}
        if any(descriptions := [topic.description for topic in self.topics]):
            more["description"] = descriptions
        header, rows = topic_rows(self.topics, self.results)
        lines = zip(rows, *more.values(), strict=True)
        return [*header, *more], [[*row, *last] for row, *last in lines]

    def _by_columns(self, name: str) -> tuple[list[str], list[Block]]:
        """The header of a table, and its cells as one block. A table without rows has none."""
        if name != storage.DOCUMENTS:
            header, rows = self._tables()[name]()
            return header, [block] if (block := list(zip(*rows, strict=True))) else []
        documents, results = self.documents, self.results
        ids = {} if _are_evident(documents) else {"document_id": documents.ids}
        cells = [*documents.columns.values(), *results.cells(self._topic_names), *ids.values()]
        return [*documents.columns, *results.columns(), *ids], [cells]

    def _write_tables(self, stage: Path) -> None:
        revisions = self._revisions
        for name in [storage.DOCUMENTS, *self._tables()]:
            header, blocks = self._by_columns(name)
            if name == storage.DOCUMENTS:
                own, tags = self.documents.once(_spelled, self.tags)
                keys = tags.followed_by(revisions[name].ending)
                results = blocks[0][len(self.documents.columns) :]
                header, blocks = [*header, KEY], [[own, *results, keys]]
            elif name in revisions:
                header, blocks = [*header, KEY], [[*blocks[0], revisions[name].keys()]]
            fill_table(stage / name, header, blocks)

    @property
    def _inputs(self) -> dict[str, Any]:
        """What few steps change, by the name of its file."""
        inputs = self.documents, self.preparation, self.counts, self.embeddings
        pairs = zip(storage.INPUTS, inputs, strict=True)
        return {name: content for name, content in pairs if content is not None}

    def _write_inputs(self, stage: Path, stored: Self | None) -> dict[str, str]:
        """Return the SHA-256 of each file. One that can stay as it was is not written again."""
        inputs, earlier = self._inputs, stored._inputs if stored else {}
        same = [name for name, content in inputs.items() if content is earlier.get(name)]
        digests = storage.carry_over(self.path, same, stage)
        for name in inputs.keys() - digests:
            if name == storage.COUNTS:
                counts, words = self.counts.data, self.counts.indices.astype(np.int32)
                arrays = {"counts": counts, "words": words, "offsets": self.counts.indptr}
                write_arrays(stage / name, arrays)
            elif name == storage.VECTORS:
                write_arrays(stage / name, {"vectors": inputs[name]})
            else:
                storage.write_json(stage / name, inputs[name].to_json())
            digests[name] = storage.digest_of(stage / name)
        return digests


def read_common(saved: storage.SavedFit, inputs: Mapping[str, Any] = _NOTHING) -> Common:
    """`inputs` are at hand already, by the names of their files."""
    settings = saved.settings
    documents, preparation, counts, vectors = map(inputs.get, storage.INPUTS)
    if documents is None:
        with saved.opened(storage.ROWS) as rows:
            documents = Documents.from_json(rows)
    if preparation is None:
        with saved.opened(storage.WORDS) as words:
            preparation = Preparation.from_json(words)
    shape = len(documents), len(preparation.vocabulary)
    if counts is None:
        with saved.opened(storage.COUNTS) as arrays:
            counts = csr_array((arrays["counts"], arrays["words"], arrays["offsets"]), shape)
            counts.check_format()
    if vectors is None and "encoder" in settings:
        vectors = read_embeddings(saved, len(documents))
    path, revision = saved.folder.resolve(), storage.revision_of(saved.folder)
    encoder = fitted_encoder(settings)
    return Common(path, settings, documents, preparation, counts, vectors, encoder, revision)


def _spelled(documents: Documents, tags: list[str]) -> tuple[Spelled, Spelled]:
    return Spelled.of(list(documents.columns.values())), Spelled.of([tags])


def _are_evident(documents: Documents) -> bool:
    """Whether a person can tell the ids from the input's column, or from the rows' order."""
    if documents.reading.id_column:
        return documents.ids == documents.row_ids
    return documents.ids[-1] == str(len(documents))
