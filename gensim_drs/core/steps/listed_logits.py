"""λ for very many topics, of which a document uses few.

Without triplets, only the prior tells apart the topics that hold none of a document's tokens. So
they share one deviation from its mean, and the document keeps a list of θ for the others.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gensim_drs.core.priors import LogitPrior
from guided_topics import kernels
from guided_topics.core.mixtures import Listed, Mixtures, rows_of
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import Tokens
from guided_topics.kernels.arrays import Assignments, Floats, Longs

_ROWS_PER_TASK = 1024
# These keep θ clear of underflow.
_LEAST_SHARE, _LEAST_MEAN = 1e-13, -30


class PriorCounts(NamedTuple):
    """A few words say little about θ, so a document keeps its topic from the start as a prior."""

    topics: Assignments
    weights: Floats
    """How many more tokens each document is taken to have in that topic."""

    def log_prior(self, table: Floats) -> float:
        """What these counts add to the objective, given θ."""
        shares = table.take(np.arange(len(self.topics)) * table.shape[1] + self.topics)
        return float(np.sum(self.weights * np.log(shares), dtype=float))


def room_for(tokens: Tokens, num_topics: int) -> Longs:
    """Offsets that leave a place for each token's topic, and for the prior counts."""
    lengths = np.bincount(tokens.documents, minlength=tokens.num_documents)
    return np.append(0, np.cumsum(np.minimum(lengths + 1, num_topics)))


def stepped(
    tokens: Tokens,
    assignments: Assignments,
    prior_counts: PriorCounts | None,
    before: Mixtures,
    prior: LogitPrior,
    steps: int,
    runner: Runner,
) -> tuple[Listed, float]:
    """θ after gradient steps from `before`, and its log prior."""
    size, mean = tokens.num_documents, prior.mean[: prior.num_topics]
    base = np.zeros_like(prior.mask)
    base[: len(mean)] = np.exp(np.maximum(mean - mean.max(), _LEAST_MEAN))
    offsets = before.offsets if isinstance(before, Listed) else room_for(tokens, len(mean))
    rests, sizes = np.empty(size, np.float32), np.empty(size, np.int32)
    topics, shares = np.zeros(offsets[-1], np.uint16), np.zeros(offsets[-1], np.float32)
    log_priors = np.empty(size, np.float32)
    prior_topics, prior_weights = prior_counts or (None, None)
    step = partial(
        kernels.active.step_listed_logits,
        tokens.documents, tokens.weights, tokens.block_starts, assignments,
        prior_topics, prior_weights,
        rows_of(before), base, len(mean), prior.precision, steps,
        offsets, rests, sizes, topics, shares, log_priors,
    )  # fmt: skip
    runner.ranges(step, size, _ROWS_PER_TASK)
    after = Listed(base, _LEAST_SHARE * prior.mask, rests, offsets, sizes, topics, shares)
    return after, float(log_priors.sum(dtype=np.float64))
