"""What the topics are like in the space of the documents' embeddings."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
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
# So many documents tell the covariance well enough. It takes the square of the vectors' width.
_COVARIANCE_SAMPLE = 2**15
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


def has_embedding(embeddings: Floats) -> np.ndarray:
    """Whether each row is not all zeros. Its first number nearly always tells."""
    found = embeddings[:, 0] != 0
    found[~found] = embeddings[~found].any(axis=1)
    return found


def _scaled(embeddings: Floats) -> tuple[Floats, Floats]:
    """Rows, and factors that make `directions` of them. A row of zeros has a factor of 0.

    Scaling a product of the rows takes far less time than scaling the rows.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", embeddings, embeddings))
    extreme = np.flatnonzero((lengths < 1e-15) | (lengths > 1e15))
    if len(extreme := extreme[embeddings[extreme].any(axis=1)]):
        embeddings, lengths[extreme] = embeddings.copy(), 1
        embeddings[extreme] = directions(embeddings[extreme])
    return embeddings, np.divide(1, lengths, out=lengths, where=lengths > 0)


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
        """A document whose topic is -1 is left out."""

        def add_up(vectors: Floats, own: Longs) -> Floats:
            vectors, factors = _scaled(vectors)
            entries = factors * (own >= 0), np.maximum(own, 0), np.arange(len(own) + 1)
            return csr_array(entries, (len(own), num_topics)).T @ vectors

        def scatter_of(some: Longs) -> Floats:
            residuals = directions(embeddings[some])
            residuals -= means[topics[some]]
            return residuals.T @ residuals

        rows = np.flatnonzero((topics >= 0) & has_embedding(embeddings))
        sizes = np.bincount(topics[rows], minlength=num_topics).astype(np.float64)
        sums = runner.total(add_up, embeddings, topics)
        means = (sums / np.maximum(sizes, 1)[:, None]).astype(np.float32)
        sample = np.sort(np.random.default_rng(0).permutation(rows)[:_COVARIANCE_SAMPLE])
        parts = np.array_split(sample, min(len(sample) // _ROWS_PER_TASK + 1, _MOST_TASKS))
        with single_threaded_libraries():
            within = sum(runner.results(*(partial(scatter_of, part) for part in parts)))
            within = np.float64(len(rows) / max(len(sample), 1)) * np.asarray(within, np.float64)
            return cls(sizes, sums, within + scatter_between(sizes, sums))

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
            return (rivals.sum(axis=1) > 1) & (own >= 0) & has_embedding(vectors)

        def offsets_of(some: Longs) -> Floats:
            return directions(embeddings[some]) - self._mean

        def pull(offsets: Floats, own: Longs) -> Doubles:
            # The odds are softened, so that narrow leads grow too.
            errors = -floored_softmax(np.float32(0.5) * (offsets @ weights + biases))
            errors[np.arange(len(own)), own] += 1
            return errors.T @ offsets - errors.sum(axis=0)[:, None] * centres

        with single_threaded_libraries():
            rows = np.flatnonzero(runner.by_rows(are_in_doubt, embeddings, topics))
            offsets, centres = runner.by_rows(offsets_of, rows), self._centres
            covariance = self._factored_covariance()
            for _ in range(_SHARPENING_STEPS):
                weights, biases = self._discriminant_of(centres, covariance)
                pulls = runner.total(pull, offsets, topics[rows])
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
        (weights, biases), (vectors, factors) = self._discriminant, _scaled(embeddings)
        odds = vectors @ weights * factors[:, None] + (biases - self._mean @ weights)
        return (odds - odds.max(axis=1, keepdims=True)) * (factors > 0)[:, None]

    def all_evidence(self, embeddings: Floats, runner: Runner) -> Floats:
        """`evidence`, with the same bits on any number of threads."""
        with single_threaded_libraries():
            return runner.by_rows(self.evidence, embeddings)

    def closeness(self, embeddings: Floats, topics: Longs) -> Floats:
        """Each document's cosine to the centre of its topic, as seen from the centre of all."""
        (vectors, factors), mean = _scaled(embeddings), self._mean
        centres = unit_rows(self._centres)
        along = factors * np.einsum("ij,ij->i", vectors, centres[topics]) - (centres @ mean)[topics]
        squares = 1 - 2 * factors * (vectors @ mean) + mean @ mean
        return np.clip(along / np.sqrt(np.maximum(squares, 1e-6)), -1, 1) * (factors > 0)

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
