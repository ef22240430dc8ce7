"""Pipelines trained on a file's documents, which are tokenized only once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from guided_topics.codes.names import Codes
from guided_topics.core.checks import memory_limit
from guided_topics.core.threads import Runner, usable_cores
from guided_topics.files.limits import MAX_LINE
from guided_topics.folder.base import Common, Folder
from guided_topics.folder.non_answers import find_non_answers
from guided_topics.folder.targets import distinct_labels, targets_of
from guided_topics.kernels.arrays import LANES, Floats, Longs
from guided_topics.text.encoder import Encoder
from guided_topics.text.preparation import with_progress
from guided_topics.text.repeats import fingerprint, held_together
from guided_topics.text.vectors import fitted_encoder
from guided_topics.text.words import with_short_runs
from spacy_sltm.component.config import ComponentConfig
from spacy_sltm.component.doc_model import Predictions, Tokenized
from spacy_sltm.component.pipe import SltmComponent

from .predicted import NON_ANSWERS, Predicted

_BATCH_SIZE, _PREDICTED_AT_ONCE = 64, 1024
# A thousand of "No answer" would take topics from other texts, or decide a held-out score alone.
_MOST_COPIES = 20
# About what a fit takes, and the most that a second one beside it may.
_BYTES_PER_TOKEN, _BYTES_PER_WEIGHT, _USUAL_FEATURES, _SPARE_BYTES = 60, 32, 2**19, 2**30


def docs_of(
    nlp: Language, texts: Iterable[str], vectors: Floats | None = None, name: str = "sltm"
) -> Iterator[Doc]:
    """The texts, through every component but ours."""
    nlp.max_length = 2 * MAX_LINE
    docs = nlp.pipe(map(with_short_runs, texts), batch_size=_BATCH_SIZE, disable=[name])
    if vectors is None:
        return docs
    prefix = nlp.get_pipe_config(name)["prefix"] if name in nlp.pipe_names else "sltm"

    def with_vector(doc: Doc, vector: Floats) -> Doc:
        doc._.set(f"{prefix}_vector", vector)
        return doc

    return map(with_vector, docs, vectors)


def listed_non_answers(source: Common | Folder, texts: Sequence[str]) -> np.ndarray | None:
    """Mark texts such as "N/A", if the folder sets those apart and people have not coded them."""
    if not (listed := source.settings.get("non_answers")):
        return None
    own = source.documents
    coded = [
        text
        for text, label in zip(own.texts, own.labels or (), strict=False)
        if label and label != NON_ANSWERS
    ]
    with_codes = set(map(fingerprint, compress(coded, find_non_answers(coded, listed))))
    is_listed = find_non_answers(source.preparation.messages(texts), listed)
    for row in np.flatnonzero(is_listed).tolist() if with_codes else ():
        is_listed[row] = fingerprint(texts[row]) not in with_codes
    return is_listed


class Trainer:
    """Only the preparation's vocabulary may enter the topics. Every token may enter predictions."""

    def __init__(
        self,
        source: Common | Folder,
        code_vectors: Floats | None = None,
        progress: bool | None = None,
    ) -> None:
        documents, self._preparation = source.documents, source.preparation
        self._encoder = fitted_encoder(source.settings)
        self.targets = targets_of(documents)
        self._num_labels = max(len(distinct_labels(documents)), LANES)
        self.groups = documents.originals
        """Equal for the repeats of a text."""
        self.held_together = held_together(documents.texts, documents.row_ids)
        self.kinds = np.unique(list(map(repr, self.targets)), return_inverse=True)[1]
        """Equal for equal targets."""
        entries = source.settings.get("codes")
        self.codes = Codes(entries, code_vectors) if entries else None
        self._is_apart = listed_non_answers(source, documents.texts)
        apart = () if self._is_apart is None else np.flatnonzero(self._is_apart).tolist()
        self.left_out = [row for row in apart if self.targets[row] is None]
        """The unlabelled non-answers, to which the names would otherwise give a code."""
        self.client: Any = None
        self.nlp = self._new_pipeline()
        single = "multilabel" if documents.reading.multilabel else "classification"
        self.task = single if documents.labels else "regression"

        def shown(texts: Sequence[str]) -> Iterable[str]:
            return with_progress(texts, len(texts), "Tokenizing", progress)

        reader = ComponentConfig(**self._component({}).cfg).word_choice(self.nlp).reader
        if reader.can_read_texts(self.nlp.tokenizer) and not self.nlp.pipe_names:
            # The preparation has these at hand, if it has just read the texts.
            messages = self._preparation.messages(map(with_short_runs, documents.texts))
            tokens = reader.read_messages(shown(messages), self.nlp.tokenizer)
        else:
            tokens = reader.read(docs_of(self.nlp, shown(documents.texts)))
        self._texts, self._tokenized = documents.texts, Tokenized(tokens, source.embeddings)

    @property
    def can_fit_two_at_once(self) -> bool:
        """That takes a core and memory. Codes also need the pipeline, which one thread owns."""
        tokens = len(self._tokenized.tokens.keys)
        rows = min(tokens, _USUAL_FEATURES) + len(self.targets)
        size = _BYTES_PER_TOKEN * tokens + _BYTES_PER_WEIGHT * rows * self._num_labels
        has_room = size <= min(_SPARE_BYTES, memory_limit() / 8)
        return has_room and usable_cores() > 1 and not (self.codes or self.client)

    def docs(self, rows: Iterable[int]) -> Iterator[Doc]:
        chosen = np.fromiter(rows, np.int64)
        vectors = self._tokenized.take(chosen).vectors
        return docs_of(self.nlp, [self._texts[row] for row in chosen], vectors)

    def predict(self, sltm: SltmComponent, rows: Iterable[int]) -> Predicted:
        chosen = np.fromiter(rows, np.int64)
        batches = np.array_split(chosen, len(chosen) // _PREDICTED_AT_ONCE + 1)
        with Runner(None) as runner:
            parts = runner.results(*(partial(self._predict, sltm, batch) for batch in batches))
        predicted = Predicted.joined(sltm, parts)
        return predicted.setting_apart(None if self._is_apart is None else self._is_apart[chosen])

    def _predict(self, sltm: SltmComponent, rows: Longs) -> Predictions:
        return sltm.predict(self._tokenized.take(rows))

    def thinned(self, rows: Iterable[int], most: int = _MOST_COPIES) -> Longs:
        """With about `most` copies of a text at most, whose targets keep their proportions."""
        given = np.fromiter(rows, np.int64)
        given = given[np.lexsort((self.kinds[given], self.groups[given]))]
        groups, pairs = self.groups[given], self.groups[given] * len(self.kinds) + self.kinds[given]
        strides = -(-np.bincount(groups)[groups] // most)
        ranks = np.arange(len(given)) - pairs.searchsorted(pairs)
        return np.sort(given[ranks % strides == 0])

    def fit(
        self, rows: Iterable[int], hidden: np.ndarray | None = None, **config: Any
    ) -> SltmComponent:
        """`hidden` marks rows to take as unlabelled, and `config` is the component's.

        The result belongs to no pipeline.
        """
        rows = np.setdiff1d(self.thinned(rows), self.left_out).astype(np.int64)
        targets = [None if hidden is not None and hidden[r] else self.targets[r] for r in rows]
        tokenized, sltm = self._tokenized.take(rows), self._component(config)
        return sltm.fit(tokenized, targets, codes=self.codes, client=self.client)

    def pipeline(self, sltm: SltmComponent, **config: Any) -> Language:
        """A pipeline to save, without the training texts' strings or the long lists of words."""
        nlp = self._new_pipeline()
        if isinstance(self._encoder, Encoder):
            config["encoder"] = self._encoder.name
        component: Any = nlp.add_pipe("sltm", config=self._config(config))
        component.from_bytes(sltm.to_bytes())
        return nlp

    def _component(self, config: dict[str, Any]) -> SltmComponent:
        words, phrases = self._preparation.vocabulary, self._preparation.phrases
        left_out = sorted(set(map(" ".join, phrases)).difference(words))
        own: dict[str, Any] = {
            "stop_words": left_out,
            "topic_words": words,
            "encoder": self._encoder,
        }
        if self._preparation.splitter.rule > 1:
            own["word_rule"] = self._preparation.splitter
        return SltmComponent(self.nlp, **self._config(own | config))

    def _config(self, config: dict[str, Any]) -> dict[str, Any]:
        splitter = self._preparation.splitter
        attr = "NORM" if splitter.rule == 1 or splitter.has_lemmas else "LOWER"
        words = {"attr": attr, "word_rule": splitter.rule > 1}
        return {"task": self.task, "threshold": "auto", **words, **config}

    def _new_pipeline(self) -> Language:
        splitter, phrases = self._preparation.splitter, self._preparation.phrases
        phrases = phrases if splitter.rule == 1 else []  # otherwise the component joins them
        nlp = splitter.pipeline()
        if splitter.has_lemmas or phrases:
            terms = nlp.add_pipe("sltm_terms", config={"lemmas": splitter.has_lemmas})
            terms.phrases = set(phrases)
        return nlp
