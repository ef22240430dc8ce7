"""What the folders of both commands hold alike, and what they say of texts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.messages import counted, distinct_names, warn
from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Documents, expected_columns, read_batches
from guided_topics.files.reader import PathLike, open_table
from guided_topics.files.writer import write_table
from guided_topics.kernels.arrays import Floats
from guided_topics.report.names import phrase_names
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary, summarise_topics
from guided_topics.text.preparation import Preparation
from guided_topics.text.repeats import fingerprint
from guided_topics.text.vectors import EncoderLike, Encodes, fitted_encoder

from . import embeddings as kept
from . import storage
from .destinations import check_table
from .history import Step
from .rows.returning import digest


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
    steps: tuple[Step, ...] = field(default=(), kw_only=True)
    """Those since the fit, oldest first. Each has a ``kind``, a ``summary`` and ``flows``."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Earlier releases' pickles lack the later fields."""
        later = {"embeddings": None, "encoder": None, "revision": None, "steps": ()}
        vars(self).update(later | state)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, whose classes are free to move."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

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

    @cached_property
    def fingerprints(self) -> list[str]:
        """A key for each document's text, which its repeats share."""
        return list(map(fingerprint, self.documents.texts))

    @cached_property
    def tags(self) -> list[str]:
        """A key for each document, which no spreadsheet rewrites."""
        named = zip(self.documents.ids, self.fingerprints, strict=True)
        return ["k" + digest(f"{id} {text}", 6) for id, text in named]

    @property
    def seeds(self) -> dict[str, list[str]]:
        """The seed words of each seeded topic, by its name."""
        return {}

    @property
    def stamps(self) -> set[str]:
        """Those of the typed cells that steps have taken up."""
        return {stamp for step in self.steps for stamp in step.stamps}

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
        files = [each for each in (file, embeddings) if isinstance(each, str | os.PathLike)]
        check_table(Path(out), files, self.path, overwrite)
        if encoder is not None and embeddings is not None:
            raise ValueError("Pass --encoder or --embeddings, not both.")
        reading = replace(self.documents.reading, encoding=encoding)
        if text_column:
            reading = replace(reading, text_column=text_column, questions=())
        table = open_table(file, [*expected_columns(reading), "text"], encoding)
        if text_column:
            table.require(text_column)
        encoder = None if encoder is None else fitted_encoder(self.settings, encoder)
        if embeddings is not None:
            size = sum(map(len, read_batches(table, reading)))
            embeddings = kept.given_embeddings(embeddings, size, self._width())
        batches = read_batches(table, reading)
        first, unknown = next(batches, None), 0

        def rows() -> Iterator[list[str]]:
            nonlocal unknown
            done = 0
            with progress_bar(0, "text", progress) as bar:
                bar.set_description_str("Applying", refresh=False)
                for batch in chain(filter(None, [first]), batches):
                    given = None if embeddings is None else embeddings[done : done + len(batch)]
                    vectors = self._vectors_for(batch.texts, given, encoder)
                    results = self._annotated(batch.texts, vectors)
                    unknown, done = unknown + results.unknown, done + len(batch)
                    bar.update(len(batch))
                    yield from results.rows(batch.rows(), self.topics)

        inputs = first.columns if first else table.columns
        columns = self._annotated([], self._vectors_for([])).columns()
        count = write_table(Path(out), [*inputs, *columns], rows())
        warn_of_unknown(unknown, count)
        return count

    def _summaries(
        self,
        word_weights: np.ndarray,
        vocabulary: Sequence[str] | Mapping[int, str],
        names: Sequence[str] = (),
    ) -> list[TopicSummary]:
        """A topic that `names` does not name gets a phrase; in format 1, three words."""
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
        """As `annotate`, for texts whose vectors are at hand."""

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
        return kept.encode_new(encoder, self.preparation.messages(texts), self._vectors_by_message)

    def _width(self) -> int:
        if self.embeddings is None:
            raise ValueError(
                f"{self.path} was fitted from words alone. Leave out --encoder and --embeddings, "
                "or fit again with one of them."
            )
        return self.embeddings.shape[1]

    @cached_property
    def _vectors_by_message(self) -> dict[str, Floats]:
        vectors: Any = () if self.embeddings is None else self.embeddings
        return dict(zip(self.preparation.messages(self.documents.texts), vectors, strict=False))


def warn_of_unknown(unknown: int, count: int) -> None:
    if unknown:
        warn(
            f"No word is known in {unknown:,} of {counted(count, 'text')}. "
            "Their rows have TRUE under no_known_words."
        )
