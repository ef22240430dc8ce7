"""Everything that a fit learns, over ids and arrays alone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats

from .labels.scheme import LabelScheme
from .pooling import keep_words, pool
from .prediction.calibration import activate
from .prediction.predictor import Predictor
from .topics.distributions import Topics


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
        return self.predictor.meaning.width if self.predictor.meaning else None

    def outputs(self, corpus: PackedCorpus, vectors: Floats | None, runner: Runner) -> Doubles:
        """Each label's probability, or the scaled number."""
        logits = self.predictor.logits(self.predictor.weigh(corpus), vectors, runner)
        return activate(logits, self.scheme.exclusive)

    def decide(self, outputs: Doubles) -> list[Any]:
        return self.scheme.decide(outputs, self.predictor.thresholds)

    def novelty(self, corpus: PackedCorpus, outputs: Doubles) -> Doubles:
        known = keep_words(corpus, self.predictor.pooling.is_known).lengths()
        return 1 - outputs.max(axis=1) * known / np.maximum(corpus.lengths(), 1e-9)

    def embed(self, corpus: PackedCorpus, runner: Runner) -> Floats:
        """Pool the topic stage's word embeddings, which tuning leaves alone."""
        weighted = self.predictor.pooling.weigh(keep_words(corpus, self.topics.is_topic_word))
        return pool(weighted, self.topics.word_embeddings(self.method), runner)[
            :, : len(self.topics)
        ]
