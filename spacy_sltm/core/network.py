"""Everything that a fit learns, over ids and arrays alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats

from .labels.scheme import LabelScheme
from .pooling import Labelled, keep_words, pool
from .prediction.abstention import cutoff_for, reliability
from .prediction.calibration import activate
from .prediction.predictor import Predictor
from .topics.distributions import Topics

# An unknown word stands for its stem and its two pairs too.
_UNKNOWN_WEIGHT = 4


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
        return self.predictor.logits(self.predictor.weigh(corpus), vectors, runner)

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

    def decide(self, outputs: Doubles, novelty: Doubles) -> list[Any]:
        """Each document's label, list of labels or number; None where the model abstains."""
        if self.scheme.task == "regression":
            return self.scheme.in_own_units(outputs[:, 0]).tolist()
        is_given = self.given(outputs)
        answers = self.scheme.answers(is_given)
        if (cutoff := self.predictor.cutoff) is not None:
            scores = reliability(outputs, is_given, novelty, self.scheme.exclusive)
            for row in np.flatnonzero(scores < cutoff).tolist():
                answers[row] = None
        return answers

    def fit_cutoff(self, dev: Labelled, accuracy: float) -> None:
        """Abstain on just enough of these held-out documents for the rest to have that accuracy."""
        logits = self.logits(dev.corpus, dev.vectors, Runner(1))
        is_given = self.given(outputs := self.outputs(logits))
        novelty = self.novelty(dev.corpus, logits)
        is_wrong = (is_given != (dev.targets.values > 0)) & (dev.targets.importance > 0)
        scores = reliability(outputs, is_given, novelty, self.scheme.exclusive)
        self.predictor.cutoff = cutoff_for(accuracy, scores, ~is_wrong.any(axis=1))

    def novelty(self, corpus: PackedCorpus, logits: Doubles, dropped: Any = 0) -> Doubles:
        """Low where one label stands out from the rest, and the words are known.

        `dropped` counts each document's unknown words that `corpus` has left out.
        """
        weights = self.predictor.pooling.feature_weights
        known = keep_words(corpus, self.predictor.pooling.is_known)
        mass = replace(known, counts=known.counts * weights[known.words] ** 2).lengths()
        unknown = dropped + corpus.lengths() - known.lengths()
        missing = _UNKNOWN_WEIGHT * self._rarest**2 * unknown
        familiarity = np.sqrt(mass / (mass + missing + 1e-30))
        if logits.shape[1] == 1:
            return 1 - familiarity
        # Probabilities would not do: they are low too where two labels both fit.
        lead = familiarity * (logits.max(axis=1) - logits.mean(axis=1)) / np.log(logits.shape[1])
        return 1 / (1 + lead**2)

    @cached_property
    def _rarest(self) -> float:
        return float(self.predictor.pooling.feature_weights.max())

    def embed(self, corpus: PackedCorpus, runner: Runner) -> Floats:
        """Pool the topic stage's word embeddings, which tuning leaves alone."""
        weighted = self.predictor.pooling.weigh(keep_words(corpus, self.topics.is_topic_word))
        return pool(weighted, self.topics.word_embeddings(self.method), runner)[
            :, : len(self.topics)
        ]
