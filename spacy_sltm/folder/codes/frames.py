"""A folder's code frame: matched with the file's labels, encoded, and judged."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from guided_topics.codes.names import Codes
from guided_topics.core.messages import distinct_names, listed, warn
from guided_topics.files.documents import Documents
from guided_topics.files.table import key
from guided_topics.folder.base import Common
from guided_topics.folder.targets import distinct_labels
from guided_topics.kernels.arrays import Floats
from guided_topics.text.vectors import encode_texts
from spacy_sltm.folder.predicted import Predicted

# A code with this many labelled texts no longer depends on its name.
_ENOUGH_LABELS = 5
_LEAST_TEXTS = 3
# As a share of the median code's, since the more codes there are, the less sure a model is of any.
_LEAST_CONFIDENCE = 0.85


def with_label_column(
    documents: Documents, labels: list[Any], multilabel: bool = False
) -> Documents:
    """Add a column that holds these single labels, or none yet, and make it the one to learn."""
    name = distinct_names([*map(key, documents.columns), "code"])[-1]
    reading = replace(
        documents.reading, label_column=name, multilabel=multilabel, value_column=None,
        label_columns=None,
    )  # fmt: skip
    columns = documents.columns | {name: [label or "" for label in labels]}
    return replace(documents, columns=columns, reading=reading, labels=labels, values=None)


def spelled_as_labels(codes: Codes, documents: Documents) -> Codes:
    """A code that the file spells in another case, or with underscores, is the file's label."""
    labels = {_plain(label): label for label in sorted(distinct_labels(documents))}
    entries: dict[str, list[str]] = {}
    for name, own in codes.entries.items():
        entries.setdefault(labels.get(_plain(str(name)), " ".join(str(name).split())), []).extend(
            own
        )
    if others := sorted(distinct_labels(documents).difference(entries)):
        warn(f"These labels are not among the codes, and are learned too: {listed(others)}.")
    return Codes(entries).including(others)


def _plain(name: str) -> str:
    return key(name.replace("_", " "))


def encode_codes(codes: Codes, common: Common) -> Floats | None:
    if common.encoder is None or common.embeddings is None:
        return None
    return encode_texts(common.encoder, codes.texts, common.embeddings.shape[1])


def unsure_codes(codes: Collection[str], documents: Documents, predicted: Predicted) -> list[str]:
    """Those that go by their names, and that draw hardly any text or only doubtful ones."""
    lists = (own if isinstance(own, list) else [own] for own in documents.labels or ())
    labelled = Counter(label for own in lists for label in own)
    is_given = predicted.indicators(predicted.best)
    sizes = is_given.sum(axis=0)
    confidence = (is_given * predicted.probabilities).sum(axis=0) / np.maximum(sizes, 1)
    is_doubtful = (sizes < _LEAST_TEXTS) | (confidence < _LEAST_CONFIDENCE * np.median(confidence))
    return [
        name
        for name, doubt in zip(predicted.labels, is_doubtful, strict=True)
        if doubt and name in codes and labelled[name] < _ENOUGH_LABELS
    ]
