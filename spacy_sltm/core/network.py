"""Everything that a fit learns, over ids and arrays alone."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats

from .labels.scheme import LabelScheme
from .pooling import Labelled
from .prediction.abstention import cutoff_for, reliability
from .prediction.calibration import activate
from .prediction.predictor import Predictor
from .topics.distributions import Topics

# An unknown word stands for its stem and its two pairs too.
_UNKNOWN_WEIGHT = 4
_UNCOUNTED = np.empty(0, np.int64)


@dataclass(frozen=True)
class Network:
    """The topics cover the first ids of a corpus, and the predictor's features may run further."""

    method: str
    scheme: LabelScheme
    topics: Topics
    predictor: Predictor
    losses: dict[str, list[float]] = field(default_factory=dict)
    """For each stage, the loss of each epoch. It is not saved."""

    @property
    def vector_width(self) -> int | None:
        """Of the sentence vectors that it reads, if it reads any."""
        return self.predictor.vector_head.width if self.predictor.vector_head else None

    def logits(self, corpus: PackedCorpus, vectors: Floats | None, runner: Runner) -> Doubles:
        return self.predictor.logits(corpus, vectors, runner)

    def outputs(self, logits: Doubles) -> Doubles:
        """Each label's probability, or the scaled number."""
        return activate(logits, self.scheme.exclusive)

    def given(self, outputs: Doubles) -> np.ndarray:
        """Whether each document has each label, if it is answered at all."""
        is_likeliest = outputs.argmax(axis=1)[:, None] == np.arange(outputs.shape[1])
        if self.scheme.exclusive:
            return is_likeliest
        is_given = outputs >= self.predictor.thresholds
        return is_given | is_likeliest if self.predictor.at_least_one else is_given

    def guesses(self, outputs: Doubles) -> list[Any]:
        """Each document's likeliest label, list of labels or number."""
        if self.scheme.task == "regression":
            return self.scheme.in_own_units(outputs[:, 0]).tolist()
        if self.scheme.exclusive:
            return [self.scheme.labels[column] for column in outputs.argmax(axis=1).tolist()]
        return self.scheme.answers(self.given(outputs))

    def answers(self, guesses: list[Any], outputs: Doubles, novelty: Doubles) -> list[Any]:
        """The guesses, with None where the model abstains."""
        if (cutoff := self.predictor.cutoff) is None:
            return guesses
        scores = reliability(outputs, self.given(outputs), novelty, self.scheme.exclusive).tolist()
        return [g if score >= cutoff else None for g, score in zip(guesses, scores, strict=True)]

    def fit_cutoff(self, dev: Labelled, accuracy: float) -> None:
        """Abstain on just enough of these held-out documents for the rest to have that accuracy."""
        logits = self.logits(dev.corpus, dev.vectors, Runner(1))
        is_given = self.given(outputs := self.outputs(logits))
        novelty = self.novelty(dev.corpus, logits)
        is_wrong = (is_given != (dev.targets.values > 0)) & (dev.targets.importance > 0)
        scores = reliability(outputs, is_given, novelty, self.scheme.exclusive)
        self.predictor.cutoff = cutoff_for(accuracy, scores, ~is_wrong.any(axis=1))

    def novelty(self, corpus: PackedCorpus, logits: Doubles) -> Doubles:
        """Low where one label stands out from the rest, and the words are known."""
        novelty, weights = np.empty(len(logits)), self.predictor.pooling.feature_weights
        kernels.active.measure_novelty(
            corpus.offsets, corpus.words, corpus.counts, weights, self._unknown_weight,
            _UNCOUNTED, 0, logits, novelty,
        )  # fmt: skip
        return novelty

    @cached_property
    def _unknown_weight(self) -> float:
        return _UNKNOWN_WEIGHT * float(self.predictor.pooling.feature_weights.max()) ** 2

    def tables(self) -> "kernels.active.NetworkTables":
        """Bind the kernels to this network, for a caller that wants all of their results at once.

        A document's embedding pools those of the topic stage, which tuning leaves alone.
        """
        predictor, topics, is_kept = self.predictor, self.topics, self.topics.is_topic_word
        weights = predictor.pooling.feature_weights
        return kernels.active.NetworkTables(
            (weights, predictor.pooling.is_tfidf),
            (*predictor.parameters[:2], predictor.bias[0], self.scheme.exclusive),
            (weights[: len(is_kept)] * is_kept, topics.word_embeddings(self.method)),
            topics.inference.tables,
            self._unknown_weight,
            len(topics),
        )
