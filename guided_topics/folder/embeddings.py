"""The vectors that a folder keeps, so that no text is encoded twice."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.embeddings import check_embeddings
from guided_topics.core.messages import InputError
from guided_topics.files.documents import Documents
from guided_topics.files.reader import require_file
from guided_topics.kernels.arrays import Floats
from guided_topics.text.preparation import Preparation
from guided_topics.text.vectors import Encodes, encode_texts

from . import locks, storage


def check_one_source(encoder: Any, embeddings: Any) -> None:
    if encoder is not None and embeddings is not None:
        raise ValueError("Pass --encoder or --embeddings, not both.")


def given_embeddings(embeddings: Any, rows: int, width: int | None = None) -> Floats:
    """From an array or a .npy file, which is mapped and not read in, if it is of float32."""
    if not isinstance(embeddings, str | os.PathLike):
        return check_embeddings(embeddings, rows, width)
    require_file(path := Path(embeddings))
    try:
        table = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError):
        raise InputError(
            f"{path} is not a whole .npy file of numbers. Write one with numpy.save."
        ) from None
    return check_embeddings(table, rows, width, str(path))


def encode_new(
    encoder: Encodes | None,
    texts: Sequence[str],
    known: Mapping[str, Floats],
) -> Floats:
    """A row for each text. Only those that are not `known` are encoded, each of them once."""
    width = len(next(iter(known.values()))) if known else None
    new: dict[str, Floats] = {}
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        if encoder is None:
            raise InputError(
                "This folder was fitted on vectors that it cannot make for new texts. Pass "
                "--embeddings with theirs, or --encoder with the model that made the fitted ones."
            )
        new = dict(zip(missing, encode_texts(encoder, missing, width), strict=True))
    rows = [new[text] if text in new else known[text] for text in texts]
    return np.array(rows, np.float32) if rows else np.empty((0, width or 0), np.float32)


def read_embeddings(saved: storage.SavedFit, rows: int) -> Floats:
    with saved.opened(storage.VECTORS) as arrays:
        return check_embeddings(arrays["vectors"], rows)


def earlier_vectors(folder: Path, command: str, record: dict[str, Any]) -> dict[str, Floats]:
    """By text, those of the fit that is about to be replaced, if the same encoder made them."""
    try:
        with locks.reading(folder):
            digest = storage.read_manifest(folder, command).get("encoder_sha256")
            if not digest or digest != record.get("encoder_sha256"):
                return {}
            with (saved := storage.SavedFit(folder, command)).opened(storage.ROWS) as rows:
                texts = Documents.from_json(rows).texts
            with saved.opened(storage.WORDS) as words:
                texts = Preparation.from_json(words).messages(texts)
            return dict(zip(texts, read_embeddings(saved, len(texts)), strict=True))
    except InputError:  # there is no such fit, or it is damaged
        return {}
