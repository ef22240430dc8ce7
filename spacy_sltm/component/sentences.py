"""Docs' sentence vectors: those that they bring, or else an encoder's."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from spacy.tokens import Doc

from guided_topics.core.embeddings import check_embeddings
from guided_topics.kernels.arrays import Floats
from guided_topics.text.encoder import Encoder, record_of
from guided_topics.text.encoder.files import find_encoder
from guided_topics.text.vectors import Encodes, encode_texts, fitted_encoder

_COPY = "encoder"


@dataclass
class SentenceReader:
    attribute: str
    encoder: Encodes | None = None
    saved: Encodes | None = None
    """`encoder`, held to the files and settings that a loaded model learned from."""
    kept: dict[str, Floats] = field(default_factory=dict)
    """By text, those that `spacy train` asks for at every evaluation."""

    def header(self) -> dict[str, Any]:
        record = record_of(self.saved or self.encoder, loads=False)
        return record if record["encoder"] else {}

    def save_encoder(self, folder: Path) -> None:
        name, copy = self.header().get("encoder"), folder / _COPY
        if name and Path(name).resolve() == copy.resolve():
            return
        if copy.is_dir():
            shutil.rmtree(copy)
        if name and Path(name).exists():
            find_encoder(name).copy_to(copy)

    def restored(self, header: dict[str, Any], folder: Path | None, workers: int | None) -> Self:
        """For a saved model. Its own copy of the encoder comes first, and then the config's."""
        encoder, prefix = self.encoder, header.get("encoder_prefix")
        if folder and (folder / _COPY).is_dir():
            encoder = Encoder(folder / _COPY, prefix=prefix, workers=workers)
        elif encoder is None and header.get("encoder"):
            encoder = Encoder(header["encoder"], prefix=prefix, workers=workers)
        return type(self)(self.attribute, encoder, fitted_encoder(header, encoder))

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
        return encode_texts(self.saved or self.encoder, texts, width)  # type: ignore[arg-type]
