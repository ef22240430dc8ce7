"""The saved form: one ZIP file of JSON and NumPy arrays, described in docs/sltm-method.md."""

import io
import json
import os
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from guided_topics.core.checks import number, one_of
from guided_topics.kernels.arrays import Floats, padded_table
from guided_topics.storage.arrays import naming_damage, read_arrays, require_array, write_arrays
from guided_topics.storage.staging import staged_file

from .labels.annotations import Label
from .labels.scheme import LabelScheme
from .network import Network
from .pooling import Pooling
from .prediction.predictor import Predictor
from .settings import METHODS, TASKS
from .topics.distributions import Topics
from .vector_head import VectorHead

FORMAT_VERSION = 3
FILE_NAME = "sltm.npz"

_HEADER = "model.json"
_LARGEST_WEIGHT = 1e6


@dataclass
class Archive:
    header: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        header = json.dumps({"format_version": FORMAT_VERSION, **self.header})
        write_arrays(buffer := io.BytesIO(), {_HEADER: header.encode(), **self.arrays})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = read_arrays(data)
        header = json.loads(arrays.pop(_HEADER))
        if (version := header["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"it has format {version!r}, and this release reads up to {FORMAT_VERSION}, "
                "so upgrade guided-topics"
            )
        return cls(header, arrays)

    def array(self, name: str, dtype: type, *shape: int | None) -> np.ndarray:
        return require_array(self.arrays, name, dtype, shape)

    def floats(self, name: str, *shape: int | None, least: float = -_LARGEST_WEIGHT) -> Floats:
        return require_array(self.arrays, name, np.float32, shape, least, _LARGEST_WEIGHT)

    def strings(self, name: str) -> list[str]:
        strings = self.header[name]
        if not (isinstance(strings, list) and all(isinstance(text, str) for text in strings)):
            raise ValueError(f"{name} is not a list of strings")
        return strings


def reading(source: object) -> AbstractContextManager[None]:
    advice = "If the file is damaged, copy or save it again."
    return naming_damage(f"Cannot read an SLTM model from {source}", advice, MemoryError)


def write_folder(folder: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step, so that a save that fails leaves the earlier one whole."""
    with staged_file(Path(folder) / FILE_NAME) as file:
        file.write_bytes(data)


def read_folder(folder: str | os.PathLike[str]) -> bytes:
    return (Path(folder) / FILE_NAME).read_bytes()


def store_network(network: Network) -> Archive:
    topics, predictor = network.topics, network.predictor
    header = {
        "method": network.method,
        "scheme": asdict(network.scheme),
        "sharpness": predictor.sharpness,
        "thresholds": np.broadcast_to(predictor.thresholds, len(network.scheme.labels)).tolist(),
        "meaning_factor": predictor.vector_factor,
        "at_least_one": predictor.at_least_one,
        "cutoff": predictor.cutoff,
        "is_tfidf": predictor.pooling.is_tfidf,
    }
    width = min(len(topics), predictor.embeddings.shape[1])
    arrays = {
        "word_topics": topics.word_topics[:, : len(topics)],
        "label_topics": topics.label_topics,
        "shares": topics.shares,
        "coordinates": topics.coordinates,
        "feature_weights": predictor.pooling.feature_weights,
        "embeddings": predictor.embeddings[:, :width],
        "label_weights": predictor.label_weights[:, :width],
        "bias": predictor.bias[0, : len(network.scheme.labels)],
    }
    for name, head in (
        ("encoder_label", predictor.vector_head),
        ("encoder_topic", topics.vector_head),
    ):
        if head:
            arrays[f"{name}_mean"], arrays[f"{name}_bias"] = head.mean, head.bias
            arrays[f"{name}_weights"] = head.weights[:, : head.width]
    return Archive(header, arrays)


def restore_network(archive: Archive) -> Network:
    """Check every size against the others, because the kernels trust them."""
    header, floats = archive.header, archive.floats
    if "scheme" not in header:
        raise ValueError("it was saved before it was trained")
    scheme = _restore_scheme(header["scheme"])
    shares = floats("shares", None, least=1e-15)
    num_topics, num_labels = len(shares), len(scheme.labels)
    word_topics = floats("word_topics", None, num_topics, least=0)
    feature_weights = floats("feature_weights", None, least=0)
    largest = word_topics.max(axis=1)
    if len(word_topics) > len(feature_weights) or not largest.any():
        raise ValueError("its topics do not match its features")
    if ((largest > 0) & (largest < 1e-20)).any():
        raise ValueError("word_topics holds numbers that no fit gives")

    topics = Topics(
        padded_table(word_topics),
        floats("label_topics", num_labels, num_topics, least=0),
        shares,
        floats("coordinates", num_topics, num_topics),
        _restore_vector_head(archive, "encoder_topic", num_topics),
    )
    label_weights = floats("label_weights", num_labels, None)
    if not (width := label_weights.shape[1]):
        raise ValueError("label_weights has no columns")
    predictor = Predictor(
        Pooling(feature_weights, bool(header["is_tfidf"])),
        padded_table(floats("embeddings", len(feature_weights), width)),
        padded_table(label_weights),
        padded_table(floats("bias", num_labels)[None]),
        number("sharpness", header["sharpness"], 0, _LARGEST_WEIGHT),
        np.reshape(
            [number("a threshold", t, 0, 1) for t in header.get("thresholds", [0.5] * num_labels)],
            num_labels,
        ),
        _restore_vector_head(archive, "encoder_label", num_labels),
        number("meaning_factor", header.get("meaning_factor", 0), 0, _LARGEST_WEIGHT),
        bool(header.get("at_least_one")),
        None if header.get("cutoff") is None else number("cutoff", header["cutoff"], 0, 2),
    )
    return Network(one_of("method", header["method"], METHODS), scheme, topics, predictor)


def _restore_vector_head(archive: Archive, name: str, size: int) -> VectorHead | None:
    if not any(array.startswith("encoder_") for array in archive.arrays):
        return None
    width = len(archive.floats("encoder_label_mean", None))
    return VectorHead.of(
        archive.floats(f"{name}_mean", width),
        archive.floats(f"{name}_weights", size, width),
        archive.floats(f"{name}_bias", size),
    )


def _restore_scheme(saved: dict[str, Any]) -> LabelScheme:
    task, labels = one_of("task", saved["task"], TASKS), tuple(saved["labels"])
    weights = tuple(number("a label's weight", weight, 1e-30) for weight in saved["weights"])
    low, high = (number("a target", end, -1e300, 1e300) for end in saved["span"])
    valid = all(isinstance(label, Label) for label in labels) and low < high
    if not (valid and 0 < len(set(labels)) == len(labels) == len(weights)):
        raise ValueError("its labels are not valid")
    return LabelScheme(task, labels, weights, (low, high), bool(saved["absent_is_zero"]))
