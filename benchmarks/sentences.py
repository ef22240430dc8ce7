"""Sentence embeddings from all-MiniLM-L6-v2, a pretrained peer. Its first use downloads 90 MB."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2
MAX_TOKENS = 256  # where sentence-transformers cuts a text for this model

_DIMENSIONS = 384
_BATCH = 16
_CACHE = Path.home() / ".cache" / "guided-topics"


def encode(texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> np.ndarray:
    """A row of unit length for each text, from its first `max_tokens` word pieces. One thread."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=max_tokens), None
    compiled = tokenizer.compile()
    pieces = [compiled.encode(text).ids for text in texts]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    sums = np.empty((len(texts), _DIMENSIONS), np.float32)
    by_length = np.argsort(list(map(len, pieces)), kind="stable")  # so that batches hardly pad
    for first in range(0, len(texts), _BATCH):
        rows = by_length[first : first + _BATCH]
        lengths = np.array([len(pieces[row]) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate([pieces[row] for row in rows])
        inputs = {"attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        vectors = network.run(None, {"input_ids": ids, **inputs})[0]
        sums[rows] = np.sum(vectors * mask[:, :, None], axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def encode_cached(texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> np.ndarray:
    """`encode`, kept under ~/.cache/guided-topics, since a data set takes minutes."""
    name = hashlib.sha256(json.dumps([MODEL, max_tokens, list(texts)]).encode()).hexdigest()
    path = _CACHE / f"{name[:32]}.npy"
    if not path.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, encode(texts, max_tokens))
    return np.load(path)
