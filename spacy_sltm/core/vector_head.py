"""Documents' sentence vectors, as evidence for their labels and for their topics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from guided_topics import kernels
from guided_topics.kernels.arrays import Doubles, Floats, padded_table, unit_rows

# In log odds of a topic, for one standard deviation of closeness to its centre.
_TOPIC_PULL = 3.0
_NO_BIAS = np.empty(0, np.float32)


def directions(vectors: Floats) -> Floats:
    """Only a vector's direction counts, so encoders of any scale suit the same constants."""
    return unit_rows(vectors.astype(np.float64))


def projected(rows: Floats, weights: Floats, bias: Floats = _NO_BIAS, factor: float = 1) -> Doubles:
    """factor × (rows @ weights.T + bias), for padded tables."""
    logits = np.empty((len(rows), len(weights)))
    kernels.active.project_rows(rows, weights, bias, factor, logits)
    return logits


@dataclass(frozen=True)
class VectorHead:
    """Logits that are linear in a vector's direction, and do not depend on the batch."""

    mean: Floats
    weights: Floats
    """A padded row for each logit."""
    bias: Floats
    """The logits of the mean direction."""

    @classmethod
    def of(cls, mean: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> Self:
        return cls(mean.astype(np.float32), padded_table(weights), bias.astype(np.float32))

    @classmethod
    def of_topics(cls, vectors: Floats, document_topics: Floats) -> Self:
        """Each topic's logit rises towards the centre of its documents."""
        points = directions(vectors)
        points -= (mean := points.mean(axis=0))
        centres = unit_rows(document_topics.T @ points)
        spread = max(float((points @ centres.T).std()), 1e-3)
        return cls.of(mean, _TOPIC_PULL / spread * centres, np.log(document_topics.mean(axis=0)))

    @property
    def width(self) -> int:
        return len(self.mean)

    def evidence(self, vectors: Floats) -> Doubles:
        """The logits less the bias."""
        return projected(padded_table(directions(vectors) - self.mean), self.weights)

    def logits(self, vectors: Floats) -> Doubles:
        return self.evidence(vectors) + self.bias
