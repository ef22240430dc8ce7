"""A folder's way to the disk and back."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.files.documents import Documents
from guided_topics.files.reader import PathLike
from guided_topics.files.writer import write_table
from guided_topics.report.groups import group_rows
from guided_topics.report.results import topic_rows
from guided_topics.storage.arrays import write_arrays
from guided_topics.text.preparation import Preparation
from guided_topics.text.vectors import fitted_encoder

from . import history, locks, storage
from .base import Common, Folder, warn_of_unknown
from .embeddings import read_embeddings
from .history import Step
from .rows.returning import KEY, Revision
from .upgrade import upgrade

_NOTHING: Mapping = MappingProxyType({})


@dataclass(frozen=True, repr=False, eq=False)
class StoredFolder(Folder):
    @property
    @abstractmethod
    def _revisions(self) -> dict[str, Revision]:
        """The cells that a person may edit, by the name of their table's file."""

    @abstractmethod
    def _write_model(self, stage: Path) -> None:
        """Write the files that only this kind of folder has."""

    @classmethod
    @abstractmethod
    def _read_model(cls, saved: storage.Saved, common: Common) -> Self:
        """Read the files that only this kind of folder has."""

    @classmethod
    def _open(cls, path: PathLike, known_names: Mapping[int, str] = _NOTHING) -> Self:
        with locks.reading(Path(path)):
            saved = storage.Saved(Path(path), cls.command)
            upgrade(saved, known_names)
            folder = cls._read_model(saved, _read_common(saved))
            with saved.opened(storage.STEPS) as steps:
                return folder._with(steps=tuple(map(Step.from_json, steps)))

    def _with(self, **changes: object) -> Self:
        """Change fields on which no result depends, and keep what has been worked out."""
        changed = replace(self, **changes)  # type: ignore[arg-type]
        vars(changed).update(vars(self) | changes)
        return changed

    def _write(
        self, seen: Mapping[str, str] = _NOTHING, more: Callable[[Path], None] | None = None
    ) -> None:
        """Replace the fit that this one is made from, or raise `ValueError` if it is gone.

        `seen` has the SHA-256 of the edited tables that have been read. `more` may add to the
        staged folder, or replace its tables.
        """
        warn_of_unknown(self.results.unknown, len(self.documents))
        with storage.writing(self.path):
            with storage.replacing(self.path, self.revision, seen) as stage:
                self._write_tables(stage)
                (stage / storage.REPORT).write_text(self.report().html(), "utf-8")
                self._write_inputs(stage)
                self._write_model(stage)
                storage.write_json(stage / storage.STEPS, [step.to_json() for step in self.steps])
                if more:
                    more(stage)
                revision = storage.write_manifest(stage, self.command, self.settings)
            vars(self)["revision"] = revision
            history.prune(self.path, self.steps)

    def _write_tables(self, stage: Path) -> None:
        documents, results, revisions = self.documents, self.results, self._revisions
        tables = {storage.TOPICS: topic_rows(self.topics, results)}
        header = [*documents.columns, *results.columns()]
        tables[storage.DOCUMENTS] = header, results.rows(documents.rows(), self.topics)  # type: ignore[assignment]
        for name, (columns, rows) in tables.items():
            last = {KEY: revisions[name].keys()} if name in revisions else {}
            if name == storage.DOCUMENTS and not _are_evident(documents):
                last = {"document_id": documents.ids} | last
            write_table(stage / name, [*columns, *last], _extended(rows, last.values()))
        if groupings := documents.groupings:
            write_table(stage / storage.GROUPS, *group_rows(groupings, self.topics, results))

    def _write_inputs(self, stage: Path) -> None:
        (stage / storage.MODEL).mkdir()
        storage.write_json(stage / storage.ROWS, self.documents.to_json())
        storage.write_json(stage / storage.WORDS, self.preparation.to_json())
        counts, words = self.counts.data, self.counts.indices.astype(np.int32)
        arrays = {"counts": counts, "words": words, "offsets": self.counts.indptr}
        write_arrays(stage / storage.COUNTS, arrays)
        if self.embeddings is not None:
            write_arrays(stage / storage.VECTORS, {"vectors": self.embeddings})


def _read_common(saved: storage.Saved) -> Common:
    settings = saved.settings
    with saved.opened(storage.ROWS) as rows:
        documents = Documents.from_json(rows)
    with saved.opened(storage.WORDS) as words:
        preparation = Preparation.from_json(words)
    with saved.opened(storage.COUNTS) as arrays:
        shape = len(documents), len(preparation.vocabulary)
        counts = csr_array((arrays["counts"], arrays["words"], arrays["offsets"]), shape)
        counts.check_format()
    vectors = read_embeddings(saved, len(documents)) if "encoder" in settings else None
    path, revision = saved.folder.resolve(), storage.revision_of(saved.folder)
    encoder = fitted_encoder(settings)
    return Common(path, settings, documents, preparation, counts, vectors, encoder, revision)


def _are_evident(documents: Documents) -> bool:
    """Whether a person can tell the ids from the input's column, or from the rows' order."""
    if documents.reading.id_column:
        return documents.ids == documents.row_ids
    return documents.ids[-1] == str(len(documents))


def _extended(rows: Iterable[list[str]], columns: Iterable[list[str]]) -> Iterable[list[str]]:
    return ([*row, *last] for row, *last in zip(rows, *columns, strict=True))
