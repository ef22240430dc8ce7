"""gensim's `alpha` and `eta`: their forms, what they mean here, and how "auto" learns them."""

import reprlib
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from guided_topics import kernels
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import (
    Doubles,
    Floats,
    empty_table,
    padded,
    padded_table,
    rows_in_cache,
)

_LARGEST_PRIOR = 1e15


class PriorShapeError(ValueError, AssertionError):
    """gensim asserts these shapes, and programs written for it may catch that."""


def is_auto(prior: Any) -> bool:
    return isinstance(prior, str) and prior == "auto"


def check_alpha(alpha: Any, num_topics: int, dtype: np.dtype) -> np.ndarray:
    if isinstance(alpha, str) and alpha == "asymmetric":
        alpha = 1 / (np.arange(num_topics) + np.sqrt(num_topics))
        alpha /= alpha.sum()
    names = "'symmetric', 'asymmetric', 'auto'"
    return _check_prior("alpha", alpha, names, [(num_topics,)], num_topics, dtype)


def check_eta(eta: Any, num_topics: int, num_terms: int, dtype: np.dtype) -> np.ndarray:
    shapes = [(num_terms,), (num_topics, num_terms)]
    return _check_prior("eta", eta, "'symmetric', 'auto'", shapes, num_topics, dtype)


def _check_prior(
    name: str, prior: Any, names: str, shapes: list[Any], num_topics: int, dtype: np.dtype
) -> np.ndarray:
    if prior is None or (isinstance(prior, str) and prior in ("symmetric", "auto")):
        prior = 1 / num_topics
    try:
        values = np.asarray(prior)
    except ValueError:
        raise PriorShapeError(f"The rows of {name} differ in length.") from None
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be {names} or numbers, not {reprlib.repr(prior)}.")
    if values.ndim and values.shape not in shapes:
        raise PriorShapeError(
            f"{name} has shape {values.shape}, but must be one number or have shape "
            f"{' or '.join(map(str, shapes))}."
        )
    # Half precision could hold neither a learned prior nor a seeded one.
    dtype = np.promote_types(dtype, np.float32)
    with np.errstate(over="ignore"):
        converted = values.astype(dtype)
    good = (converted > 0) & (converted <= _LARGEST_PRIOR)
    if not good.all():
        raise ValueError(
            f"{name} must be above 0 (in {dtype}) and at most {_LARGEST_PRIOR:g} everywhere, "
            f"but holds {values[~good].flat[0]}."
        )
    return converted if values.ndim else np.full(shapes[0], converted)


@dataclass(frozen=True)
class LogitPrior:
    """The Gaussian prior on λ, padded for the kernels. The background's column follows K topics."""

    mean: Floats
    mask: Floats
    precision: float
    num_topics: int

    @classmethod
    def of(cls, alpha: np.ndarray, scale: float | None, sizes: ArrayLike | None = None) -> Self:
        """As in a Dirichlet, alpha's proportions set the mean, and a small alpha allows peaks.

        An alpha that favours no topic leaves the proportions to the topics' `sizes`.
        """
        log_alpha = np.log(alpha, dtype=np.float64)
        if scale is None:
            scale = float(np.clip(1.4 * np.exp(-log_alpha.mean() / 4), 0.001, 10))
        mean = log_alpha if sizes is None or np.ptp(alpha) else np.log(sizes)
        rows = np.stack([mean - mean.mean(), np.ones(len(alpha))])
        mean, mask = padded_table(rows, padded(len(alpha) + 1))
        return cls(mean, mask, scale**-2, len(alpha))

    def softmax(self, logits: Floats, runner: Runner) -> Floats:
        topics = empty_table(*logits.shape)
        rows = partial(kernels.active.softmax_rows, logits, self.mask, topics)
        runner.ranges(rows, len(logits), 4 * rows_in_cache(len(self.mask)))
        return topics


def learned_alpha(
    alpha: np.ndarray, earlier_documents: int, summed_logits: Doubles, documents: int
) -> np.ndarray:
    """Move the prior's mean to the mean λ of all documents so far, and keep its width."""
    log_alpha = np.log(alpha, dtype=np.float64)
    earlier = earlier_documents + 1  # the one more keeps a tiny corpus from dictating the prior
    total = earlier * (log_alpha - log_alpha.mean()) + summed_logits[: len(alpha)]
    mean = np.clip(total / (earlier + documents), -8, 8)
    return np.exp(log_alpha.mean() + mean - mean.mean()).astype(alpha.dtype)


def shared_eta(eta: np.ndarray) -> np.ndarray:
    """The part of the word prior that every topic has; the rest seeds topics."""
    return eta if eta.ndim == 1 else eta.min(axis=0)


def learned_eta(eta: np.ndarray, counts: Doubles) -> np.ndarray:
    """One fixed-point step for each word's shared prior, by the Dirichlet-multinomial likelihood.

    An exponential hyperprior of mean 1/K keeps unseen words' priors above zero.
    """
    shared = shared_eta(eta).astype(np.float64)
    seeds = eta - shared
    counts = counts + seeds
    topics, words = np.nonzero(counts > 0)
    gains = digamma(counts[topics, words] + shared[words]) - digamma(shared[words])
    cost = np.sum(digamma(counts.sum(axis=1) + shared.sum()) - digamma(shared.sum()))
    shared = (shared * np.bincount(words, gains, len(shared)) + 1) / (cost + len(counts))
    return (shared + seeds).astype(eta.dtype)
