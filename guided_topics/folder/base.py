"""What the folders of both commands hold alike."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.messages import counted, warn
from guided_topics.files.documents import Documents, find_text_column
from guided_topics.files.reader import PathLike, open_table
from guided_topics.files.table import Row, distinct_names
from guided_topics.files.writer import write_table
from guided_topics.kernels.arrays import Floats
from guided_topics.report.groups import group_rows
from guided_topics.report.names import phrase_names
from guided_topics.report.overview import noun_of, topic_views
from guided_topics.report.page import Report, View
from guided_topics.report.results import Results, TopicSummary, summarise_topics, topic_rows
from guided_topics.storage.arrays import write_arrays
from guided_topics.text.preparation import Preparation, with_progress
from guided_topics.text.vectors import EncoderLike, Encodes, fitted_encoder

from . import embeddings as kept
from . import locks, storage
from .destinations import check_table

_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 4_000_000


class Common(NamedTuple):
    """The fields of `Folder`, before there is a model to go with them."""

    path: Path
    settings: dict[str, Any]
    documents: Documents
    preparation: Preparation
    counts: csr_array
    embeddings: Floats | None
    encoder: Encodes | None
    revision: str | None


@dataclass(frozen=True, repr=False, eq=False)
class Folder(ABC):
    command: ClassVar[str]

    path: Path
    settings: dict[str, Any]
    documents: Documents
    preparation: Preparation
    counts: csr_array
    """Documents × the preparation's vocabulary."""
    embeddings: Floats | None
    """A vector for each document, if the fit had them."""
    encoder: Encodes | None
    """What makes such vectors. A folder that is opened has one only if it was an `Encoder`."""
    revision: str | None
    """The fit on the disk that this one is, or is made from. Writing replaces only that one."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release's pickles lack the later fields."""
        vars(self).update(dict.fromkeys(field.name for field in fields(self)) | state)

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

    def annotate(self, texts: Sequence[str], embeddings: Any = None) -> Results:
        """The results for any texts, each from that text alone.

        Parameters
        ----------
        texts : list of str
            They are prepared as the fitted texts were.
        embeddings : path or array, optional
            A vector for each text, if the folder was fitted on such.
        """
        texts = list(texts)
        return self._annotated(texts, self._vectors_for(texts, embeddings))

    @abstractmethod
    def report(self) -> Report:
        """The views of report.html, for a notebook."""

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def is_stale(self) -> bool:
        """Whether another command or object has written the folder since this one saw it."""
        return storage.revision_of(self.path) not in (None, self.revision)

    def apply(
        self,
        file: PathLike,
        out: PathLike,
        *,
        text_column: str | None = None,
        encoding: str | None = None,
        encoder: EncoderLike | None = None,
        embeddings: Any = None,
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
        encoder : str, path or an object with ``encode(texts)``, optional
            The encoder of the fit, if it has moved or the folder could not record it.
        embeddings : path or array, optional
            A vector for each row of `file`, if the folder was fitted on such.
        overwrite : bool
            Whether `out` may exist.
        progress : bool, optional
            Whether to show a bar. By default, only on a terminal.
        """
        inputs = [each for each in (file, embeddings) if isinstance(each, str | os.PathLike)]
        check_table(Path(out), inputs, self.path, overwrite)
        if encoder is not None and embeddings is not None:
            raise ValueError("Pass --encoder or --embeddings, not both.")
        fitted = self.documents.reading.text_column
        table = open_table(file, [text_column] if text_column else [str(fitted), "text"], encoding)
        text = find_text_column(table, text_column, fitted)
        encoder = None if encoder is None else fitted_encoder(self.settings, encoder)
        if embeddings is not None:
            embeddings = kept.given_embeddings(embeddings, sum(1 for _ in table), self._width())
        unknown = 0

        def rows() -> Iterator[list[str]]:
            nonlocal unknown
            done = 0
            for batch in _batches(with_progress(table, 0, "Applying", progress)):
                texts = [cells[text] for cells in batch]
                given = None if embeddings is None else embeddings[done : done + len(batch)]
                results = self._annotated(texts, self._vectors_for(texts, given, encoder))
                unknown, done = unknown + results.unknown, done + len(batch)
                yield from results.rows(batch, self.topics)

        columns = self._annotated([], self._vectors_for([])).columns()
        count = write_table(Path(out), table.columns + columns, rows())
        _warn_of_unknown(unknown, count)
        return count

    def _summaries(
        self,
        word_weights: np.ndarray,
        vocabulary: Sequence[str] | Mapping[int, str],
        names: Sequence[str] = (),
    ) -> list[TopicSummary]:
        """A topic that `names` does not name gets a phrase; in format 1, it got three words."""
        results = self.results
        topics = summarise_topics(word_weights, vocabulary, results, names)
        if self.settings.get("naming") != "phrases":
            return topics
        given = [*names, *[""] * (len(topics) - len(names))]
        found = phrase_names(topics, given, self.documents.texts, self.preparation, results)
        # Those that a person gave come first, so that it is never theirs that gets a number.
        order = sorted(range(len(topics)), key=lambda column: not given[column])
        distinct = dict(zip(order, distinct_names([found[at] for at in order]), strict=True))
        return [topic._replace(name=distinct[column]) for column, topic in enumerate(topics)]

    @abstractmethod
    def _annotated(self, texts: Sequence[str], vectors: Floats | None) -> Results:
        """`annotate`, for texts whose vectors are at hand."""

    def _vectors_for(
        self, texts: Sequence[str], given: Any = None, encoder: Encodes | None = None
    ) -> Floats | None:
        """Those `given`, or else kept or newly encoded. None for a fit from words alone."""
        if given is None and encoder is None and self.embeddings is None:
            return None
        width = self._width()
        if given is not None:
            return kept.given_embeddings(given, len(texts), width)
        encoder = self.encoder if encoder is None else encoder
        return kept.encode_new(encoder, texts, self._vectors_by_text)

    def _width(self) -> int:
        if self.embeddings is None:
            raise ValueError(
                f"{self.path} was fitted from words alone. Leave out --encoder and --embeddings, "
                "or fit again with one of them."
            )
        return self.embeddings.shape[1]

    @cached_property
    def _vectors_by_text(self) -> dict[str, Floats]:
        vectors: Any = () if self.embeddings is None else self.embeddings
        return dict(zip(self.documents.texts, vectors, strict=False))

    @contextmanager
    def _changing(self, open_folder: Callable[[Path], Any]) -> Iterator[Self]:
        """Keep other writers out for a step, and yield the newest fit, to make the step from."""
        with locks.writing(self.path):
            yield open_folder(self.path) if self.is_stale() else self

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        """Write the common files, and yield the staged folder for the rest.

        Raises `ValueError` if the folder holds another fit than the one that this is made from.
        """
        results = self.results
        _warn_of_unknown(results.unknown, len(self.documents))
        with storage.replacing(self.path, self.revision) as stage:
            write_table(stage / storage.TOPICS, *topic_rows(self.topics, results))
            columns = [*self.documents.columns, *results.columns()]
            rows = results.rows(self.documents.rows(), self.topics)
            write_table(stage / storage.DOCUMENTS, columns, rows)
            if groupings := self.documents.groupings:
                write_table(stage / storage.GROUPS, *group_rows(groupings, self.topics, results))
            (stage / storage.REPORT).write_text(self.report().html(), "utf-8")
            (model := stage / storage.MODEL).mkdir()
            storage.write_json(model / "documents.json", self.documents.to_json())
            storage.write_json(model / "preparation.json", self.preparation.to_json())
            counts, words = self.counts.data, self.counts.indices.astype(np.int32)
            arrays = {"counts": counts, "words": words, "offsets": self.counts.indptr}
            write_arrays(model / "counts.npz", arrays)
            if self.embeddings is not None:
                write_arrays(model / kept.FILE, {"vectors": self.embeddings})
            yield stage
            revision = storage.write_manifest(stage, self.command, self.settings)
        vars(self)["revision"] = revision

    @classmethod
    @contextmanager
    def _reading(cls, path: PathLike) -> Iterator[Common]:
        """Read the common files, and keep writers off while the rest are read."""
        with locks.reading(Path(path)):
            yield cls._read_common(path)

    @classmethod
    def _read_common(cls, path: PathLike) -> Common:
        settings = storage.read_manifest(folder := Path(path), cls.command)
        storage.verify(folder)
        documents = storage.read_documents(folder)
        with storage.opened(folder / storage.MODEL / "preparation.json") as saved:
            preparation = Preparation.from_json(saved)
        with storage.opened(folder / storage.MODEL / "counts.npz") as saved:
            shape = len(documents), len(preparation.vocabulary)
            counts = csr_array((saved["counts"], saved["words"], saved["offsets"]), shape)
            counts.check_format()
        vectors = kept.read_embeddings(folder, len(documents)) if "encoder" in settings else None
        encoder = fitted_encoder(settings)
        place, revision = folder.resolve(), storage.revision_of(folder)
        return Common(place, settings, documents, preparation, counts, vectors, encoder, revision)


def report_of(
    folder: Folder, summary: str, figures: dict[str, str], views: Iterable[View]
) -> Report:
    """The figures and views that every report starts with, and then these."""
    results = folder.results
    sizes = {f"{noun_of(folder.documents, results)}s": f"{results.answered.sum():,}"}
    if results.unanswered:
        sizes["non-answers, set apart"] = f"{results.unanswered:,}"
    sizes["topics"] = f"{len(folder.topics):,}"
    first = topic_views(
        folder.documents, folder.topics, folder.results, folder.preparation.splitter
    )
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
