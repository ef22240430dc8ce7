"""Texts' vectors, checked, whether an encoder makes them or a person brings them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from guided_topics.core.embeddings import check_embeddings

from .encoder import Encoder, record_of, saved_encoder

__all__ = ["EncoderLike", "Encodes", "as_encoder", "encode_texts", "fitted_encoder", "record_of"]


class Encodes(Protocol):
    def encode(self, texts: Any, /) -> Any: ...


EncoderLike = str | os.PathLike[str] | Mapping[str, str] | Encodes


def as_encoder(encoder: EncoderLike, workers: int | None = None) -> Encodes:
    """Keep the result to encode more than once, since an `Encoder` loads its model only once."""
    if isinstance(encoder, str | os.PathLike):
        return Encoder(encoder, workers=workers)
    if isinstance(encoder, Mapping):  # as a spaCy config can hold it
        if encoder.keys() - {"prefix"} != {"name"}:
            raise ValueError(f"The encoder's settings are name and prefix, not {list(encoder)}.")
        return Encoder(encoder["name"], prefix=encoder.get("prefix"), workers=workers)
    if not callable(getattr(encoder, "encode", None)):
        raise TypeError(
            "encoder must be a model's name, a folder, or an object with encode(texts), "
            f"not {type(encoder).__name__}."
        )
    return encoder


def fitted_encoder(
    record: Mapping[str, Any], given: EncoderLike | None = None, workers: int | None = None
) -> Encodes | None:
    """The encoder that a saved model was fitted with, if any. `given` says where it is now."""
    name = record.get("encoder")
    if given is None and not name:
        return None
    encoder = as_encoder(str(name) if given is None else given, workers)
    return saved_encoder(record, encoder) if name and isinstance(encoder, Encoder) else encoder


def encode_texts(
    encoder: EncoderLike, texts: Sequence[str], width: int | None = None
) -> NDArray[np.float32]:
    """A row for each text. `width` is that of the vectors which a model was fitted on."""
    if width and not len(texts):  # other libraries' encoders give no matrix for no texts
        return np.empty((0, width), np.float32)
    vectors = as_encoder(encoder).encode(list(texts))
    return check_embeddings(vectors, len(texts), width, name="The encoder's output")
