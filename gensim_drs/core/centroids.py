"""What the topics are like in the space of the documents' embeddings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse import csr_array

from guided_topics.core.start import floored_softmax
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Longs, unit_rows

# Half of the covariance is a sphere, since few documents estimate it in many dimensions.
_SHRINKAGE = 0.5
# Embeddings are far from Gaussian, so their log odds would be overconfident at full weight.
# Centres that were moved to keep their documents earn twice this.
PLAIN_WEIGHT = 0.4
# Each task holds a scatter of its own, which is large for wide vectors.
_ROWS_PER_TASK, _MOST_TASKS = 2048, 4
_SHARPENING_STEPS, _SHARPENING_RATE = 6, 1.5
# In log odds. Documents whose topic leads by more than this do not move the centres.
_CLEAR_LEAD = 8


def directions(embeddings: Floats) -> Floats:
    """Rows of length 1, from rows whose squares single precision may not hold."""
    lengths = np.sqrt(np.einsum("ij,ij->i", embeddings, embeddings))
    is_extreme = (lengths < 1e-15) | (lengths > 1e15)
    units = np.divide(embeddings, np.where(is_extreme, 1, lengths)[:, None], dtype=np.float32)
    units[is_extreme] = unit_rows(embeddings[is_extreme].astype(np.float64), least=1e-300)
    return units


@dataclass(frozen=True)
class Centroids:
    """Each topic is a Gaussian, with one covariance for all. These sums add up over documents.

    A row of zeros stands for a document that has no embedding.
    """

    sizes: Doubles
    """(K,)"""
    sums: Doubles
    """(K, width)"""
    scatter: Doubles
    """(width, width)"""
    weight: float = PLAIN_WEIGHT
    """It multiplies the log odds, and is 0 for an encoder that was lost in the fitted texts."""

    @classmethod
    def of(cls, embeddings: Floats, topics: Longs, num_topics: int, runner: Runner) -> Self:
        parts: dict[int, tuple[Floats, Floats, Floats]] = {}

        def add_up(start: int, stop: int) -> None:
            units = directions(embeddings[start:stop])
            entries = np.float32(units.any(axis=1)), topics[start:stop], range(len(units) + 1)
            members = csr_array(entries, (len(units), num_topics))
            parts[start] = members.sum(axis=0), members.T @ units, units.T @ units

        size = max(_ROWS_PER_TASK, len(topics) // _MOST_TASKS + 1)
        with single_threaded_libraries():
            runner.ranges(add_up, max(len(topics), 1), size)
        in_order = zip(*map(parts.__getitem__, sorted(parts)), strict=True)
        sizes, sums, scatter = (np.array(terms, np.float64).sum(axis=0) for terms in in_order)
        return cls(sizes, sums, scatter)

    @classmethod
    def fitted(
        cls, embeddings: Floats, topics: Longs, num_topics: int, trust: float, runner: Runner
    ) -> Self:
        """Centroids that keep these documents in their `topics`, as far as the `trust` allows."""
        centroids = cls.of(embeddings, topics, num_topics, runner)
        if trust:
            centroids = centroids.sharpened(embeddings, topics, runner)
        return replace(centroids, weight=2 * PLAIN_WEIGHT * trust**2)

    def __add__(self, other: "Centroids") -> "Centroids":
        sizes, sums = self.sizes + other.sizes, self.sums + other.sums
        return Centroids(sizes, sums, self.scatter + other.scatter, self.weight)

    def sharpened(self, embeddings: Floats, topics: Longs, runner: Runner) -> Self:
        """Move the centres until these documents are in their `topics`.

        Subjects are not round, so borders halfway between their means would cut through them.
        """

        def are_in_doubt(vectors: Floats, own: Longs) -> np.ndarray:
            odds = self.evidence(vectors)
            rivals = odds > (odds[np.arange(len(own)), own] - _CLEAR_LEAD)[:, None]
            return (rivals.sum(axis=1) > 1) & vectors.any(axis=1)

        with single_threaded_libraries():
            rows = np.flatnonzero(runner.by_rows(are_in_doubt, embeddings, topics))
            offsets, centres = directions(embeddings[rows]) - self._mean, self._centres
            covariance = self._factored_covariance()
            for _ in range(_SHARPENING_STEPS):
                weights, biases = self._discriminant_of(centres, covariance)
                # The odds are softened, so that narrow leads grow too.
                errors = -floored_softmax(0.5 * (offsets @ weights + biases))
                errors[np.arange(len(rows)), topics[rows]] += 1
                pulls = errors.T @ offsets - errors.sum(axis=0)[:, None] * centres
                centres = centres + _SHARPENING_RATE * pulls / (self.sizes[:, None] + 1)
            sums = self.sizes[:, None] * (centres + self._mean)
            scatter = self._within + scatter_between(self.sizes, sums)
        return type(self)(self.sizes, sums, scatter)

    @property
    def trust(self) -> float:
        return float(self.weight / (2 * PLAIN_WEIGHT)) ** 0.5

    @property
    def width(self) -> int:
        return self.sums.shape[1]

    def evidence(self, embeddings: Floats) -> Floats:
        """Log odds for each topic, with 0 for the likeliest: (D, K)."""
        weights, biases = self._discriminant
        odds = directions(embeddings) @ weights + (biases - self._mean @ weights)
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

    @property
    def _within(self) -> Doubles:
        return self.scatter - scatter_between(self.sizes, self.sums)

    def _factored_covariance(self) -> Any:
        within = self._within / max(self.sizes.sum(), 1)
        sphere = max(within.trace(), 1e-3) / self.width * np.eye(self.width)
        return lu_factor((1 - _SHRINKAGE) * within + _SHRINKAGE * sphere)

    @cached_property
    def _discriminant(self) -> tuple[Floats, Floats]:
        return self._discriminant_of(self._centres, self._factored_covariance())

    def _discriminant_of(self, centres: Doubles, covariance: Any) -> tuple[Floats, Floats]:
        weights = lu_solve(covariance, centres.T)
        distances = np.einsum("kw,wk->k", centres, weights)
        # A centre of few documents lies apart by chance alone (James and Stein).
        real = np.maximum(1 - self.width / (self.sizes * distances + 1e-9), 0)
        scale = self.weight * real
        weights, biases = scale * weights, -scale * real * distances / 2
        return weights.astype(np.float32), biases.astype(np.float32)


def scatter_between(sizes: Doubles, sums: Doubles) -> Doubles:
    return sums.T @ (sums / (sizes[:, None] + 1e-6))
