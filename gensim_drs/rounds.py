"""One round of Gibbs-EM (DRS, Algorithm 1) on one shard of documents.

A round changes none of its arguments. It reads a snapshot of the shared counts, and returns
the shard's new state and the changes to those counts.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from guided_topics import gibbs, kernels
from guided_topics.arrays import Assignments, Floats, empty_table, padded_table
from guided_topics.threads import Runner
from guided_topics.tokens import Tokens

from .priors import LogitPrior
from .triplets import Hinge


@dataclass(frozen=True)
class Shard:
    """What stays the same for a shard from round to round."""

    tokens: Tokens
    hinge: Hinge | None


class ShardState(NamedTuple):
    assignments: Assignments
    logits: Floats
    topics: Floats


class Snapshot(NamedTuple):
    """What all shards share."""

    counts: gibbs.TopicCounts
    word_prior: gibbs.WordPrior
    logit_prior: LogitPrior
    background_share: float


class Measures(NamedTuple):
    """The three terms of Equation 8, and how many triplets hold. They add up over shards."""

    log_likelihood: float
    log_prior: float
    loss: float
    satisfied: int


def run_round(
    shard: Shard,
    state: ShardState,
    snapshot: Snapshot,
    sweep_keys: list[int],
    gradient_steps: int,
    runner: Runner,
) -> tuple[ShardState, gibbs.Moves, Measures]:
    prior = snapshot.logit_prior
    assignments, logits, topics = state

    # E-step: resample the tokens' topics under fixed θ.
    moves, log_likelihood = gibbs.sweeps(
        shard.tokens,
        assignments,
        mixtures(topics, prior.num_topics, snapshot.background_share),
        snapshot.counts,
        snapshot.word_prior,
        sweep_keys,
        runner,
    )

    # M-step: climb the objective in λ, given the last sample.
    if gradient_steps:
        counts = gibbs.count_documents(shard.tokens, moves.after, topics.shape[1], runner)
        logits, topics = padded_table(logits), padded_table(topics)
        for _ in range(gradient_steps):
            hinge = shard.hinge
            pushes, dampings = hinge.pushes(topics, logits, runner) if hinge else (None, None)
            step = partial(
                kernels.active.step_logits,
                counts, prior.mean, prior.mask, prior.precision, pushes, dampings, logits, topics,
            )  # fmt: skip
            runner.ranges(step, len(logits), 4096)

    loss, satisfied = shard.hinge.measure(topics, logits, runner) if shard.hinge else (0.0, 0)
    measures = Measures(log_likelihood, prior.log_density(logits), loss, satisfied)
    return ShardState(moves.after, logits, topics), moves, measures


def mixtures(topics: Floats, num_topics: int, background_share: float) -> Floats:
    """Each document's shares of the topics and of the background."""
    if not background_share:
        return topics
    mixed = np.multiply(topics, np.float32(1 - background_share), out=empty_table(*topics.shape))
    mixed[:, num_topics] = background_share
    return mixed
