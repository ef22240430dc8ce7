"""Texts' vectors, checked, whether an encoder makes them or a person brings them."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from guided_topics.core.embeddings import check_embeddings

from .encoder import Encoder


class Encodes(Protocol):
    def encode(self, texts: Any, /) -> Any: ...


EncoderLike = str | os.PathLike[str] | Encodes


def as_encoder(encoder: EncoderLike, workers: int | None = None) -> Encodes:
    """Keep the result to encode more than once, since an `Encoder` loads its model only once."""
    if isinstance(encoder, str | os.PathLike):
        return Encoder(encoder, workers=workers)
    if not callable(getattr(encoder, "encode", None)):
        raise TypeError(
            "encoder must be a model's name, a folder, or an object with encode(texts), "
            f"not {type(encoder).__name__}."
        )
    return encoder


def encode_texts(
    encoder: EncoderLike, texts: Sequence[str], width: int | None = None
) -> NDArray[np.float32]:
    """A row for each text. `width` is that of the vectors which a model was fitted on."""
    if width and not len(texts):  # other libraries' encoders give no matrix for no texts
        return np.empty((0, width), np.float32)
    vectors = as_encoder(encoder).encode(list(texts))
    return check_embeddings(vectors, len(texts), width, name="The encoder's output")
