"""What the folders of both commands hold alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.messages import counted, warn
from guided_topics.files.documents import Documents, find_text_column
from guided_topics.files.reader import PathLike, open_table
from guided_topics.files.table import Row
from guided_topics.files.writer import write_table
from guided_topics.report.overview import topic_views
from guided_topics.report.page import Report, View
from guided_topics.report.results import Results, TopicSummary, topic_rows
from guided_topics.storage.arrays import write_arrays
from guided_topics.storage.staging import staged_folder
from guided_topics.text.preparation import Preparation, with_progress

from . import storage
from .destinations import check_table

_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 4_000_000


class Common(NamedTuple):
    """The fields of `Folder`, before there is a model to go with them."""

    path: Path
    settings: dict[str, Any]
    documents: Documents
    preparation: Preparation
    counts: csr_array


@dataclass(frozen=True, repr=False, eq=False)
class Folder(ABC):
    command: ClassVar[str]

    path: Path
    settings: dict[str, Any]
    documents: Documents
    preparation: Preparation
    counts: csr_array
    """Documents × the preparation's vocabulary."""

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, whose classes are free to move."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        size = f"{counted(len(self.topics), 'topic')} of {counted(len(self.documents), 'document')}"
        return f"<{type(self).__name__} {self.path}: {size}>"

    @property
    @abstractmethod
    def results(self) -> Results:
        """The results in documents.csv."""

    @property
    @abstractmethod
    def topics(self) -> list[TopicSummary]:
        """The rows of topics.csv."""

    @abstractmethod
    def annotate(self, texts: Sequence[str]) -> Results:
        """The results for any texts, each from its own words alone.

        Parameters
        ----------
        texts : list of str
            They are prepared as the fitted texts were.
        """

    @abstractmethod
    def report(self) -> Report:
        """The views of report.html, for a notebook."""

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def apply(
        self,
        file: PathLike,
        out: PathLike,
        *,
        text_column: str | None = None,
        encoding: str | None = None,
        overwrite: bool = False,
        progress: bool | None = None,
    ) -> int:
        """Stream `file` to the table `out`, with the results after each row; return the rows.

        Parameters
        ----------
        file, out : path
            The documents, in any format that `fit_file` reads, and the CSV file to write.
        text_column : str, optional
            By default, the column that was fitted.
        encoding : str, optional
            If the file is not UTF-8, UTF-16 or Windows-1252.
        overwrite : bool
            Whether `out` may exist.
        progress : bool, optional
            Whether to show a bar. By default, only on a terminal.
        """
        check_table(Path(out), Path(file), self.path, overwrite)
        fitted = self.documents.reading.text_column
        table = open_table(file, [text_column] if text_column else [str(fitted), "text"], encoding)
        text = find_text_column(table, text_column, fitted)
        unknown = 0

        def rows() -> Iterator[list[str]]:
            nonlocal unknown
            for batch in _batches(with_progress(table, 0, "Applying", progress)):
                results = self.annotate([cells[text] for cells in batch])
                unknown += results.unknown
                yield from results.rows(batch, self.topics)

        count = write_table(Path(out), table.columns + self.annotate([]).columns(), rows())
        _warn_of_unknown(unknown, count)
        return count

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        """Write the common files, and yield the staged folder for the rest."""
        results = self.results
        _warn_of_unknown(results.unknown, len(self.documents))
        with staged_folder(self.path) as stage:
            write_table(stage / storage.TOPICS, *topic_rows(self.topics))
            columns = [*self.documents.columns, *results.columns()]
            rows = results.rows(self.documents.rows(), self.topics)
            write_table(stage / storage.DOCUMENTS, columns, rows)
            (stage / storage.REPORT).write_text(self.report().html(), "utf-8")
            (model := stage / storage.MODEL).mkdir()
            storage.write_json(model / "documents.json", self.documents.to_json())
            storage.write_json(model / "preparation.json", self.preparation.to_json())
            counts, words = self.counts.data, self.counts.indices.astype(np.int32)
            arrays = {"counts": counts, "words": words, "offsets": self.counts.indptr}
            write_arrays(model / "counts.npz", arrays)
            yield stage
            storage.write_manifest(stage, self.command, self.settings)

    @classmethod
    def _read_common(cls, path: PathLike) -> Common:
        settings = storage.read_manifest(folder := Path(path), cls.command)
        storage.verify(folder)
        with storage.opened(folder / storage.MODEL / "documents.json") as saved:
            documents = Documents.from_json(saved)
        with storage.opened(folder / storage.MODEL / "preparation.json") as saved:
            preparation = Preparation.from_json(saved)
        with storage.opened(folder / storage.MODEL / "counts.npz") as saved:
            shape = len(documents), len(preparation.vocabulary)
            counts = csr_array((saved["counts"], saved["words"], saved["offsets"]), shape)
            counts.check_format()
        return Common(folder.resolve(), settings, documents, preparation, counts)


def report_of(
    folder: Folder, summary: str, figures: dict[str, str], views: Iterable[View]
) -> Report:
    """The figures and views that every report starts with, and then these."""
    sizes = {
        "documents": f"{len(folder.documents):,}",
        "topics": f"{len(folder.topics):,}",
        "words": f"{len(folder.preparation.vocabulary):,}",
    }
    first = topic_views(folder.documents, folder.topics, folder.results)
    title = f"Topics in {folder.settings['source']}"
    return Report(title, summary, sizes | figures, [*first, *views])


def _batches(rows: Iterable[Row]) -> Iterator[list[list[str]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row.cells)
        size += sum(map(len, row.cells))
        if len(batch) == _BATCH_ROWS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _warn_of_unknown(unknown: int, count: int) -> None:
    if unknown:
        warn(
            f"No word is known in {unknown:,} of {counted(count, 'text')}. "
            "Their rows have TRUE under no_known_words."
        )
