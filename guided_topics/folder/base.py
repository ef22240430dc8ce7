"""What the folders of both commands hold alike, and what they say of texts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.checks import one_of
from guided_topics.core.messages import counted, distinct_names, warn
from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.loading import expected_columns, read_batches
from guided_topics.files.reader import Data, PathLike, open_table
from guided_topics.files.table import Table, as_cell, key
from guided_topics.files.writer import Block, write_blocks
from guided_topics.kernels.arrays import Floats
from guided_topics.report.analysis import Analysis
from guided_topics.report.frames import as_frame, index_of
from guided_topics.report.names import phrase_names
from guided_topics.report.page import Report
from guided_topics.report.quotes import QUOTES
from guided_topics.report.results import Results, TopicSummary, summarise_topics
from guided_topics.report.statistics.ratings import Rating
from guided_topics.storage.temporary import TemporaryFolder
from guided_topics.text.preparation import Preparation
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

    def __post_init__(self) -> None:
        # A fit that was never saved stays on the disk as long as any state of it is in use.
        if temporary := TemporaryFolder.at(self.path):
            vars(self)["_temporary"] = temporary

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Earlier releases' pickles lack the later fields."""
        later = {"embeddings": None, "encoder": None, "revision": None, "steps": ()}
        vars(self).update(later | state)
        if "_temporary" in state:  # The folder that it had may be gone, or another process's.
            temporary = TemporaryFolder.at(self.path) or TemporaryFolder()
            vars(self).update(path=temporary.path, _temporary=temporary)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, whose classes are free to move."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"_temporary": None} if "_temporary" in vars(self) else state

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
    def analysis(self) -> Analysis:
        """The counts, comparisons and quotes that the tables, report and workbench share."""
        settings, size = self.settings, len(self.documents)
        struck, first = set(settings.get("struck", ())), settings.get("first_new_row")
        texts = self.fingerprints if struck else ()
        return Analysis(
            self.documents,
            self.topics,
            self.results,
            self.preparation,
            quotes=settings.get("quotes", "masked"),
            struck=[row for row, text in enumerate(texts) if text in struck],
            rating=rating_of(self.documents, settings),
            is_new=np.arange(size) >= first if first else None,
        )

    @property
    def fingerprints(self) -> list[str]:
        """A key for each document's text, which its repeats share."""
        return self.documents.fingerprints

    @property
    def tags(self) -> list[str]:
        """A key for each document, which no spreadsheet rewrites."""
        return self.documents.once(_tags_of)

    @property
    def seeds(self) -> dict[str, list[str]]:
        """The seed words of each seeded topic, by its name."""
        return {}

    @property
    def stamps(self) -> Collection[str]:
        """Those of the typed cells that steps have taken up, oldest first."""
        return dict.fromkeys(stamp for step in self.steps for stamp in step.stamps)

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
        file: Data,
        out: PathLike | None = None,
        *,
        text_column: str | Sequence[str] | None = None,
        encoding: str | None = None,
        encoder: EncoderLike | None = None,
        embeddings: Any = None,
        overwrite: bool = False,
        progress: bool | None = None,
    ) -> Any:
        """Stream `file` to the table `out`, with the results after each row, and count the rows.

        Parameters
        ----------
        file : path, list, Series or DataFrame
            The documents, in any form that `fit_file` or `fit_texts` takes.
        out : path, optional
            The CSV file to write. Without it, the table is returned as a pandas DataFrame.
        text_column : str or list of str, optional
            By default, the columns that were fitted.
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
        if out is not None:
            check_table(Path(out), files, self.path, overwrite)
        kept.check_one_source(encoder, embeddings)
        chosen = Reading(text_column)
        reading = replace(self.documents.reading.with_texts(chosen), encoding=encoding)
        table = open_table(file, [*expected_columns(reading), "text"], encoding)
        if chosen.text_column:
            table.require(chosen.text_column)
        encoder = None if encoder is None else fitted_encoder(self.settings, encoder)
        if embeddings is not None:
            size = sum(map(len, read_batches(table, reading)))
            embeddings = kept.given_embeddings(embeddings, size, self._width())
        batches = read_batches(table, reading)
        first, unknown = next(batches, None), 0

        def blocks() -> Iterator[Block]:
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
                    yield [*batch.columns.values(), *results.cells(self._topic_names)]

        inputs = first.columns if first else table.columns
        columns = self._annotated([], self._vectors_for([])).columns()
        if out is None:
            frame = as_frame([*inputs, *columns], blocks(), self._text_columns)
            warn_of_unknown(unknown, len(frame))
            index = index_of(file)
            return frame if index is None or len(index) != len(frame) else frame.set_axis(index)
        count = write_blocks(Path(out), [*inputs, *columns], blocks())
        warn_of_unknown(unknown, count)
        return count

    @property
    def _text_columns(self) -> list[str]:
        """Those whose cells are no amounts, even if all of them look like numbers."""
        reading = self.documents.reading
        return [reading.text_column, "text", *(["predicted"] if self.documents.labels else [])]

    @property
    def _topic_names(self) -> dict[int, str]:
        """By the topics' ids. A folder that has them at hand spares working out `results`."""
        return {topic.id: topic.name for topic in self.topics}

    def _warm_up(self) -> object:
        """Work out what steps need and keep, so that the first is as quick as the later ones."""
        return self.tags, self.report().html()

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
        found = phrase_names(topics, given, self.documents, self.preparation, results, self.counts)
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


def _tags_of(documents: Documents) -> list[str]:
    named = zip(documents.ids, documents.fingerprints, strict=True)
    return ["k" + digest(f"{id} {text}", 6) for id, text in named]


def column_named(documents: Documents, name: str) -> str:
    """Find a column as the reader of a file does, in any case or by a long name's beginning."""
    names = list(documents.columns)
    return names[Table(Path("The data"), names, list).require(str(name))]


def report_settings(
    documents: Documents,
    quotes: str | None,
    rating: str | None,
    rating_scale: str | Sequence[Any] | None,
) -> dict[str, Any]:
    """Check the options of the report, and return those that were given as they are stored."""
    settings: dict[str, Any] = {}
    if quotes is not None:
        one_of("--quotes", quotes, QUOTES)
        settings["quotes"] = quotes
    if rating_scale is not None and not rating:
        raise ValueError("--rating-scale needs --rating.")
    if rating:
        scale = rating_scale.split(",") if isinstance(rating_scale, str) else rating_scale
        cells = [] if scale is None else [as_cell(cell).strip() for cell in scale]
        if scale is not None and not 1 < len(set(map(key, cells)) - {""}) == len(cells):
            raise ValueError("--rating-scale needs two or more different cells, between commas.")
        settings |= {"rating": column_named(documents, rating), "rating_scale": cells}
        rating_of(documents, settings)
    return settings


def rating_of(documents: Documents, settings: Mapping[str, Any]) -> Rating | None:
    if not (column := settings.get("rating")):
        return None
    return documents.once(_read_rating, column, settings.get("rating_scale", ()))


def _read_rating(documents: Documents, column: str, scale: Sequence[str]) -> Rating:
    return Rating.read(column, documents.columns[column], scale, documents.reading.decimal)


def warn_of_unknown(unknown: int, count: int) -> None:
    if unknown:
        warn(
            f"No word is known in {unknown:,} of {counted(count, 'text')}. "
            "Their rows have TRUE under no_known_words."
        )
