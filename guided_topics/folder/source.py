"""The steps from a person's file to counts of words, which both `fit` commands take."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.guidance import read_stop_words
from guided_topics.files.loading import read_documents, with_long_texts_split, with_subfolder_labels
from guided_topics.files.reader import Data, PathLike
from guided_topics.kernels.arrays import Floats
from guided_topics.sharding.placement import require_scheduler
from guided_topics.storage.temporary import TemporaryFolder
from guided_topics.text.encoder import Encoder
from guided_topics.text.preparation import Preparation, TextOptions
from guided_topics.text.repeats import fingerprint, warn_of_repeats
from guided_topics.text.vectors import EncoderLike, as_encoder, record_of

from .base import Common, report_settings
from .destinations import check_folder
from .embeddings import check_one_source, earlier_vectors, encode_new, given_embeddings
from .non_answers import blanked, find_non_answers
from .storage import ANY_REVISION, read_manifest, revision_of
from .targets import check_targets


class FitOptions(TypedDict, total=False):
    """The options that ``fit_file`` has in both packages. Each is also an option of ``fit``.

    Parameters
    ----------
    text_column : str or list of str, optional
        By default "text". Several, such as a survey's questions, each give a document a row.
    id_column : str, optional
        By default "id", if there is one.
    split : str, optional
        Cut each text into "paragraphs" or "sentences". "none" keeps even a few long texts whole.
    keep_boilerplate : bool
        Whether signatures, quoted replies, markup and addresses count as part of a text.
    label_column, value_column : str, optional
        A column of labels, or of numbers or dates, to learn from. Cells may be empty.
    multilabel : bool
        Whether a cell may hold several labels, as in "price; delivery".
    encoder : str, path or an object with ``encode(texts)``, optional
        A sentence encoder, by whose vectors the model follows meaning as well as words.
    embeddings : path or array, optional
        In place of `encoder`, a vector for each row. New texts then need theirs too.
    by : str or list of str, optional
        Columns of groups or dates by which the report shows the topics.
    rating : str, optional
        A column of ratings, which the report relates to the topics. It does not change them.
    rating_scale : str or list, optional
        That column's cells from worst to best, as in "poor,fair,good". Others are no ratings.
    quotes : str
        Whether the report's quotes are "masked", as by default, or "all" or "none" are shown.
    lang : str or list of str
        The language's code, by default "en"; several, as in "en,es"; or "xx" for any.
    stopwords : path, optional
        More words to leave out of topics.
    min_df, max_df : int and float, optional
        A word must be in at least this many documents, and in at most this share of them.
    phrases : bool
        Whether to join pairs such as "credit card".
    lemmas : str, optional
        The name or folder of a spaCy pipeline whose lemmas replace the words.
    encoding, decimal, dates : str, optional
        What a file leaves open: its encoding, "point" or "comma", "day-first" or "month-first".
    seed : int
        The same seed gives the same result. By default, 0.
    scheduler : str, optional
        The address of a Dask scheduler on whose cluster to fit.
    overwrite : bool
        Whether to replace an earlier fit in `out`.
    progress : bool, optional
        Whether to show bars. By default, only on a terminal.
    """

    text_column: str | Sequence[str] | None
    id_column: str | None
    split: str | None
    keep_boilerplate: bool
    label_column: str | None
    value_column: str | None
    multilabel: bool
    encoder: EncoderLike | None
    embeddings: Any
    by: str | Sequence[str] | None
    rating: str | None
    rating_scale: str | Sequence[Any] | None
    quotes: str
    lang: str | Sequence[str]
    stopwords: PathLike | None
    min_df: int | None
    max_df: float | None
    phrases: bool
    lemmas: str | None
    encoding: str | None
    decimal: str | None
    dates: str | None
    seed: int
    scheduler: str | None
    overwrite: bool
    progress: bool | None


class Source:
    """Refuses bad options before any work, and then reads and prepares the documents.

    `Reading` and `TextOptions` each get the options that are named as their fields. `other_files`
    are read by the caller, and must not be overwritten.
    """

    def __init__(
        self,
        command: str,
        file: Data,
        out: PathLike | None,
        options: FitOptions,
        other_files: Iterable[PathLike | None] = (),
        **reading: Any,
    ) -> None:
        if unknown := sorted(options.keys() - FitOptions.__annotations__.keys()):
            raise TypeError(f"fit_file() got an unexpected keyword argument {unknown[0]!r}")
        if out is None:
            self._temporary = TemporaryFolder()
            out = self._temporary.path
        self._command, self._file, self.out, self._options = command, file, Path(out), options
        self._path = Path(file) if isinstance(file, str | os.PathLike) else None
        self.progress, self.scheduler = options.get("progress"), options.get("scheduler")
        self.seed = whole_number("--seed", options.get("seed", 0), 0, 2**32 - 1)
        require_scheduler(self.scheduler)

        encoder, self._embeddings = options.get("encoder"), options.get("embeddings")
        listed, overwrite = options.get("stopwords"), options.get("overwrite", False)
        inputs = [file, listed, self._embeddings, *other_files]
        paths = [each for each in inputs if isinstance(each, str | os.PathLike)]
        check_folder(self.out, command, overwrite, paths)
        self.replaces = ANY_REVISION if overwrite else None

        check_one_source(encoder, self._embeddings)
        if isinstance(encoder, str | os.PathLike):
            encoder = Encoder(encoder, progress=self.progress)
        self.encoder = None if encoder is None else as_encoder(encoder)
        self._record = record_of(self.encoder)
        self.reading = Reading(**_fields_of(Reading, options), **reading)
        stop_words = read_stop_words(listed, self.reading.encoding) if listed else []
        self.text_options = TextOptions(stop_words=stop_words, **_fields_of(TextOptions, options))

    def read(self, has_triplets: bool = False) -> Documents:
        """Subfolders label the documents, unless a column was chosen or triplets guide the fit."""
        documents = read_documents(self._file, self.reading, self.progress)
        if has_triplets:
            return documents
        if self._path and not self.reading.target_column:
            documents = with_subfolder_labels(documents, self._path)
        # Given vectors, like triplets, are those of whole rows.
        return with_long_texts_split(documents) if self._embeddings is None else documents

    def prepare(
        self, documents: Documents, keep: Iterable[str] = (), non_answers: Collection[str] = ()
    ) -> Common:
        """Choose and count the words, but for `non_answers`. Those in `keep` stay if they occur.

        Then encode the texts, last since it takes longest.
        """
        texts, given = documents.texts, self._options
        settings = report_settings(
            documents, given.get("quotes"), given.get("rating"), given.get("rating_scale")
        )
        messages: list[str] = []

        def said(own: list[str]) -> list[str]:
            messages.extend(own)
            if (apart := find_non_answers(own, non_answers)).all():
                raise InputError(
                    'Every text is blank or a non-answer such as "N/A". Check --text-column, or '
                    "pass --non-answers with an empty file."
                )
            warn_of_repeats(blanked(texts, apart))
            return blanked(own, apart)

        preparation, counts = Preparation.learn(texts, self.text_options, keep, self.progress, said)
        check_targets(documents, np.diff(counts.indptr) > 0)
        settings |= {
            "source": self._path.resolve().name if self._path else "the data",
            "struck": self._still_struck(texts),
            "seed": self.seed,
            "naming": "phrases",
        }
        if (vectors := self._vectors(messages)) is not None:
            settings |= self._record
        return Common(
            self.out.resolve(), settings, documents, preparation, counts, vectors, self.encoder,
            self.replaces,
        )  # fmt: skip

    def _still_struck(self, texts: list[str]) -> list[str]:
        """A quote that was struck out of the earlier fit's report must not come back."""
        settings = read_manifest(self.out, self._command) if revision_of(self.out) else {}
        struck = set(settings.get("struck", ()))
        return sorted(struck.intersection(map(fingerprint, texts))) if struck else []

    def _vectors(self, texts: list[str]) -> Floats | None:
        if self._embeddings is not None:
            return np.array(given_embeddings(self._embeddings, len(texts)))  # the file may change
        if self.encoder is None:
            return None
        known = earlier_vectors(self.out, self._command, self._record)
        return encode_new(self.encoder, texts, known)


def _fields_of(kind: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(kind) if field.name in options}
