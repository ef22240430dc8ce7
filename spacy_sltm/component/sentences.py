"""Docs' sentence vectors: those that they bring, or else an encoder's."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from spacy.tokens import Doc

from guided_topics.core.embeddings import check_embeddings
from guided_topics.kernels.arrays import Floats
from guided_topics.text.encoder import Encoder, digest_of
from guided_topics.text.encoder_files import copy_encoder
from guided_topics.text.vectors import Encodes, encode_texts

_COPY = "encoder"


@dataclass
class SentenceReader:
    attribute: str
    encoder: Encodes | None = None
    digest: str | None = None
    """Of the encoder that the model learned from. Another one's vectors would mean nothing."""
    kept: dict[str, Floats] = field(default_factory=dict)
    """By text, those that `spacy train` asks for at every evaluation."""

    def header(self) -> dict[str, Any]:
        name = self.encoder.name if isinstance(self.encoder, Encoder) else None
        return {"encoder": name, "encoder_sha256": self.digest} if name else {}

    def save_encoder(self, folder: Path) -> None:
        name, copy = self.header().get("encoder"), folder / _COPY
        if name and Path(name).resolve() == copy.resolve():
            return
        if copy.is_dir():
            shutil.rmtree(copy)
        if name and Path(name).is_dir():
            copy_encoder(Path(name), copy)

    def restored(self, header: dict[str, Any], folder: Path | None, workers: int | None) -> Self:
        """For a saved model. Its own copy of the encoder comes first, and then the config's."""
        encoder = self.encoder
        if folder and (folder / _COPY).is_dir():
            encoder = Encoder(folder / _COPY, workers=workers)
        elif encoder is None and header.get("encoder"):
            encoder = Encoder(header["encoder"], workers=workers)
        return type(self)(self.attribute, encoder, header.get("encoder_sha256"))

    def source(self, doc: Doc) -> np.ndarray | str | None:
        """The Doc's own vector, or else its text if there is an encoder."""
        key: Any = "._.", self.attribute, None, None
        vector = doc.user_data.get(key)
        if vector is not None:
            return np.asarray(vector)
        return None if self.encoder is None else doc.text

    def vectors(self, sources: list[Any], width: int | None, keep: bool = False) -> Floats:
        if any(source is None for source in sources):
            raise ValueError(
                f"The model reads sentence vectors, but a Doc has none in doc._.{self.attribute}. "
                "Set that on every Doc, or name the model that makes them as the config's encoder."
            )
        texts = [text for text in sources if isinstance(text, str) and text not in self.kept]
        encoded = dict(zip(texts, self._encode(texts, width), strict=True)) if texts else {}
        if keep:
            self.kept |= encoded
        rows = [encoded.get(s, self.kept.get(s)) if isinstance(s, str) else s for s in sources]
        table = rows or np.empty((0, width or 1))
        return check_embeddings(table, len(rows), width, f"doc._.{self.attribute}")

    def _encode(self, texts: list[str], width: int | None) -> Floats:
        if isinstance(self.encoder, Encoder):
            self.digest = self.digest or digest_of(self.encoder)
            if self.digest != digest_of(self.encoder):
                raise ValueError(
                    f"The encoder {self.encoder.name!r} is not the model that this component was "
                    "trained with. Name that one as the config's encoder, or train again."
                )
        return encode_texts(self.encoder, texts, width)  # type: ignore[arg-type]
