"""What the topics are like in the space of the documents' embeddings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve

from guided_topics.kernels.arrays import Doubles, Floats, unit_rows

# Half of the covariance is a sphere, since few documents estimate it in many dimensions.
_SHRINKAGE = 0.5
# Embeddings are far from Gaussian, so their log odds would be overconfident.
_TRUST = 0.4


def directions(embeddings: Floats) -> Floats:
    """Rows of length 1, from rows whose squares single precision may not hold."""
    peaks = np.abs(embeddings).max(axis=1, keepdims=True)
    return unit_rows(embeddings / np.where(peaks > 0, peaks, 1))


@dataclass(frozen=True)
class Meanings:
    """Each topic is a Gaussian, with one covariance for all. These sums add up over documents.

    A row of zeros stands for a document that has no embedding.
    """

    sizes: Doubles
    """(K,)"""
    sums: Doubles
    """(K, width)"""
    scatter: Doubles
    """(width, width)"""

    @classmethod
    def of(cls, embeddings: Floats, memberships: Floats) -> Self:
        embeddings = directions(embeddings)
        memberships = memberships * embeddings.any(axis=1, keepdims=True)
        parts = memberships.sum(axis=0), memberships.T @ embeddings, embeddings.T @ embeddings
        return cls(*(part.astype(np.float64) for part in parts))

    def __add__(self, other: "Meanings") -> "Meanings":
        return Meanings(
            self.sizes + other.sizes, self.sums + other.sums, self.scatter + other.scatter
        )

    @property
    def width(self) -> int:
        return self.sums.shape[1]

    def evidence(self, embeddings: Floats) -> Floats:
        """Log odds for each topic, with 0 for the likeliest: (D, K)."""
        weights, biases = self._discriminant
        odds = (directions(embeddings) - self._mean) @ weights + biases
        return (odds - odds.max(axis=1, keepdims=True)) * embeddings.any(axis=1, keepdims=True)

    def closeness(self, embeddings: Floats) -> Floats:
        """The cosine to each topic's centre, as seen from the centre of all documents: (D, K)."""
        offsets = (directions(embeddings) - self._mean) * embeddings.any(axis=1, keepdims=True)
        return unit_rows(offsets) @ unit_rows(self._centres).T

    @cached_property
    def _mean(self) -> Floats:
        return (self.sums.sum(axis=0) / max(self.sizes.sum(), 1e-9)).astype(np.float32)

    @cached_property
    def _centres(self) -> Doubles:
        return (self.sums - np.outer(self.sizes, self._mean)) / (self.sizes[:, None] + 1e-6)

    @cached_property
    def _discriminant(self) -> tuple[Floats, Floats]:
        between = self.sums.T @ (self.sums / (self.sizes[:, None] + 1e-6))
        within = (self.scatter - between) / max(self.sizes.sum(), 1)
        sphere = max(within.trace(), 1e-3) / self.width * np.eye(self.width)
        covariance = (1 - _SHRINKAGE) * within + _SHRINKAGE * sphere
        weights = solve(covariance, self._centres.T, assume_a="sym")
        distances = np.einsum("kw,wk->k", self._centres, weights)
        # A centre of few documents lies apart by chance alone (James and Stein).
        real = np.maximum(1 - self.width / (self.sizes * distances + 1e-9), 0)
        weights, biases = _TRUST * real * weights, -_TRUST * real**2 * distances / 2
        return weights.astype(np.float32), biases.astype(np.float32)
