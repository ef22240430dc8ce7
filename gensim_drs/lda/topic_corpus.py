"""Documents' topics in gensim's sparse form."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from gensim.interfaces import TransformedCorpus

from gensim_drs.core.inference import Inferrer
from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.kernels.arrays import Floats

from .fitted import FittedModel

_CHUNK = 2048
_LISTED_AT_ONCE = 32  # so that a reader who keeps no list reuses their memory


@dataclass(frozen=True)
class SparseForm:
    minimum_probability: float
    minimum_phi_value: float
    per_word_topics: bool

    def of(
        self, corpus: PackedCorpus, topics: Floats, inferrer: Inferrer, dtype: Any
    ) -> Iterator[Any]:
        """Each document's topics and, if asked, each word's topics and their parts of its count."""
        least_phi = max(self.minimum_phi_value, 1e-8)
        for rows, part in corpus.chunks(_LISTED_AT_ONCE):
            shown = kernels.active.topic_pairs(topics[rows], self.minimum_probability, dtype.type)
            if not self.per_word_topics:
                yield from shown
                continue
            for pairs, own, (_, document) in zip(shown, topics[rows], part.chunks(1), strict=True):
                counts = inferrer.entry_counts(document, own[None])
                lists = kernels.active.word_topic_pairs(
                    document.words, counts, least_phi, dtype.type
                )
                yield pairs, *lists


class TopicCorpus(TransformedCorpus):
    """A lazy ``model[corpus]`` that infers in batches, and keeps its options to itself."""

    def __init__(self, model: FittedModel, corpus: Any, form: SparseForm) -> None:
        super().__init__(model, corpus)
        self.form = form

    def __iter__(self) -> Iterator[Any]:
        model, documents, done = self.obj, iter(self.corpus), 0
        while chunk := model._packed(islice(documents, _CHUNK), done):
            yield from self.form.of(chunk, model._infer(chunk), model._inferrer(), model.dtype)
            done += len(chunk)

    def __getitem__(self, rows: Any) -> Any:
        if not hasattr(self.corpus, "__getitem__"):
            raise RuntimeError(f"A corpus of type {type(self.corpus).__name__} cannot be indexed.")
        return self.obj.get_document_topics(self.corpus[rows], **vars(self.form))
