"""The steps from a person's file to counts of words, which both `fit` commands take."""

import os
from collections.abc import Collection, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.files.documents import Documents, Reading, read_documents, with_subfolder_labels
from guided_topics.files.guidance import read_stop_words
from guided_topics.kernels.arrays import Floats
from guided_topics.sharding.placement import require_scheduler
from guided_topics.text.encoder import Encoder
from guided_topics.text.preparation import Preparation, TextOptions
from guided_topics.text.repeats import warn_of_repeats
from guided_topics.text.vectors import as_encoder, record_of

from .base import Common
from .destinations import check_folder
from .embeddings import earlier_vectors, encode_new, given_embeddings
from .non_answers import blanked, find_non_answers
from .storage import ANY_REVISION
from .targets import check_targets

_FILE_OPTIONS = ("file", "triplets", "seed_words", "stopwords", "non_answers", "embeddings")


class Source:
    """Takes the arguments of a `fit_file` by name, and refuses bad ones before any work.

    `Reading` and `TextOptions` each get the arguments that are named as their fields.
    """

    def __init__(self, command: str, options: dict[str, Any]) -> None:
        self._file, self._out = options["file"], Path(options["out"])
        self._progress = options["progress"]
        self.seed = whole_number("--seed", options["seed"], 0, 2**32 - 1)
        require_scheduler(options["scheduler"])
        inputs = [p for p in map(options.get, _FILE_OPTIONS) if isinstance(p, str | os.PathLike)]
        check_folder(self._out, command, options["overwrite"], inputs)
        self._command, self._replaces = command, ANY_REVISION if options["overwrite"] else None
        encoder, self._embeddings = options.get("encoder"), options.get("embeddings")
        if encoder is not None and self._embeddings is not None:
            raise ValueError("Pass --encoder or --embeddings, not both.")
        if isinstance(encoder, str | os.PathLike):
            encoder = Encoder(encoder, progress=self._progress)
        self.encoder = None if encoder is None else as_encoder(encoder)
        self._record = record_of(self.encoder)
        self._reading = Reading(**_fields_of(Reading, options))
        listed = options["stopwords"]
        stop_words = read_stop_words(listed, options["encoding"]) if listed else []
        self.text_options = TextOptions(stop_words=stop_words, **_fields_of(TextOptions, options))

    def read(self, subfolders: bool = True) -> Documents:
        """With `subfolders`, those label the documents, unless a column was chosen."""
        documents = read_documents(self._file, self._reading, self._progress)
        if subfolders and not self._reading.target_column:
            return with_subfolder_labels(documents, self._file)
        return documents

    def prepare(
        self, documents: Documents, keep: Iterable[str] = (), non_answers: Collection[str] = ()
    ) -> Common:
        """Choose and count the words, but for `non_answers`. Those in `keep` stay if they occur.

        Then encode the texts, last since it takes longest.
        """
        texts = documents.texts
        if (apart := find_non_answers(texts, non_answers)).all():
            raise InputError(
                'Every text is blank or a non-answer such as "N/A". Check --text-column, or pass '
                "--non-answers with an empty file."
            )
        warn_of_repeats(said := blanked(texts, apart))
        preparation, counts = Preparation.learn(said, self.text_options, keep, self._progress)
        check_targets(documents, np.diff(counts.indptr) > 0)
        settings = {
            "source": Path(self._file).resolve().name,
            "seed": self.seed,
            "naming": "phrases",
        }
        if (vectors := self._vectors(texts)) is not None:
            settings |= self._record
        return Common(
            self._out.resolve(), settings, documents, preparation, counts, vectors, self.encoder,
            self._replaces,
        )  # fmt: skip

    def _vectors(self, texts: list[str]) -> Floats | None:
        if self._embeddings is not None:
            return np.array(given_embeddings(self._embeddings, len(texts)))  # the file may change
        if self.encoder is None:
            return None
        known = earlier_vectors(self._out, self._command, self._record)
        return encode_new(self.encoder, texts, known)


def _fields_of(kind: Any, options: dict[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(kind) if field.name in options}
