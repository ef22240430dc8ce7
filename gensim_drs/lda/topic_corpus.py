"""Documents' topics in gensim's sparse form."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from gensim.interfaces import TransformedCorpus

from gensim_drs.core.inference import Inferrer
from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.kernels.arrays import Floats

from .fitted import FittedModel

_CHUNK = 2048


def listed(topics: Floats, least: float, dtype: Any) -> list[tuple[int, Any]]:
    return kernels.active.pairs_at_least(topics, least, topics.astype(dtype, copy=False))


@dataclass(frozen=True)
class SparseForm:
    minimum_probability: float
    minimum_phi_value: float
    per_word_topics: bool

    def of(self, document: PackedCorpus, topics: Floats, inferrer: Inferrer, dtype: Any) -> Any:
        """One document's topics and, if asked, each word's topics and their shares of its count."""
        shown = listed(topics, self.minimum_probability, dtype)
        if not self.per_word_topics:
            return shown
        counts = inferrer.entry_counts(document, topics[None])
        shares = [
            (word, _at_least(row, max(self.minimum_phi_value, 1e-8), dtype))
            for word, row in zip(document.words.tolist(), counts, strict=True)
        ]
        ranked = [
            (word, [topic for topic, _ in sorted(pairs, key=lambda pair: -pair[1])])
            for word, pairs in shares
        ]
        return shown, ranked, shares


def _at_least(values: np.ndarray, least: float, dtype: Any) -> list[tuple[int, Any]]:
    (kept,) = (values >= least).nonzero()
    return list(zip(kept.tolist(), values[kept].astype(dtype, copy=False), strict=True))


class TopicCorpus(TransformedCorpus):
    """A lazy ``model[corpus]`` that infers in batches, and keeps its options to itself."""

    def __init__(self, model: FittedModel, corpus: Any, form: SparseForm) -> None:
        super().__init__(model, corpus)
        self.form = form

    def __iter__(self) -> Iterator[Any]:
        model, documents, done = self.obj, iter(self.corpus), 0
        while chunk := model._packed(islice(documents, _CHUNK), done):
            inferrer = model._inferrer()
            for row, topics in enumerate(model._infer(chunk)):
                if self.form.per_word_topics:
                    yield self.form.of(chunk.rows(row, row + 1), topics, inferrer, model.dtype)
                else:
                    yield listed(topics, self.form.minimum_probability, model.dtype)
            done += len(chunk)

    def __getitem__(self, rows: Any) -> Any:
        if not hasattr(self.corpus, "__getitem__"):
            raise RuntimeError(f"A corpus of type {type(self.corpus).__name__} cannot be indexed.")
        return self.obj.get_document_topics(self.corpus[rows], **vars(self.form))
