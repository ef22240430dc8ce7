"""Sentence embeddings from all-MiniLM-L6-v2. Its first use downloads 90 MB."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from guided_topics import Encoder

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2

_CACHE = Path.home() / ".cache" / "guided-topics"


def cache_file(texts: Sequence[str]) -> Path:
    name = hashlib.sha256(json.dumps([MODEL, list(texts)]).encode()).hexdigest()
    return _CACHE / f"{name[:32]}.npy"


def encode_cached(texts: Sequence[str]) -> np.ndarray:
    """A row of unit length for each text. Kept on disk, since a data set takes minutes."""
    path = cache_file(texts)
    if not path.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, Encoder(MODEL).encode(texts))
    return np.load(path)
