"""One round of Gibbs-EM (DRS, Algorithm 1) on one shard of documents.

A round changes none of its arguments. It reads the shared counts as they stood before it, and
returns the shard's new state. The changes to the counts follow from the two states.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.core import gibbs
from guided_topics.core.mixtures import Listed, Mixtures
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import Tokens
from guided_topics.kernels.arrays import Assignments, Floats, Longs, empty_table, rows_in_cache

from .priors import LogitPrior
from .steps.halo import Halo
from .steps.hinge import Hinge, TripletLinks
from .steps.listed_logits import PriorCounts, stepped


class Shard(NamedTuple):
    """What stays the same for a shard from round to round."""

    tokens: Tokens
    links: TripletLinks | None
    halo: Halo


class Measures(NamedTuple):
    """The three terms of Equation 8, and how many triplets hold. They add up over shards."""

    log_likelihood: float = 0.0
    log_prior: float = 0.0
    loss: float = 0.0
    satisfied: int = 0


class ShardState(NamedTuple):
    assignments: Assignments
    logits: Floats | Listed
    prior_counts: PriorCounts | None = None
    measures: Measures = Measures()

    def topics(self, prior: LogitPrior, runner: Runner) -> Floats:
        """θ, padded."""
        if isinstance(self.logits, Listed):
            return self.logits.table(runner)
        return prior.softmax(self.logits, runner)


class Round(NamedTuple):
    """What a round is to do."""

    logit_prior: LogitPrior
    hinge: Hinge
    background_share: float
    sweep_keys: list[int]
    gradient_steps: int
    needs_table: bool
    """Of λ, as learning the prior's mean does. Triplets need one too."""


def run_round(
    shard: Shard,
    state: ShardState,
    *,
    sent_logits: list[Floats],
    counts: gibbs.TopicCounts,
    word_prior: gibbs.WordPrior,
    plan: Round,
    runner: Runner,
) -> ShardState:
    """`sent_logits` holds the halo rows that each shard sends. They stay still during the round."""
    tokens, links = shard.tokens, shard.links
    prior, own, prior_counts = plan.logit_prior, tokens.num_documents, state.prior_counts
    logits, topics = _before(shard, state, sent_logits, prior, runner)

    # E-step: resample the tokens' topics under fixed θ.
    # Only ratios matter to a draw, so the background's odds spare a scaled copy of θ.
    share, sampled = plan.background_share, topics if isinstance(topics, Listed) else topics[:own]
    background = (sampled.added if isinstance(sampled, Listed) else sampled)[..., prior.num_topics]
    background[...] = share / (1 - share)
    moves, log_likelihood = gibbs.sweeps(
        tokens, state.assignments, sampled, counts, word_prior, plan.sweep_keys, runner
    )
    background[...] = 0
    log_likelihood += math.log1p(-share) * tokens.total_count()

    # M-step: climb the objective in λ, given the last sample.
    steps, is_free = plan.gradient_steps, not (links or plan.needs_table)
    if isinstance(topics, Listed) or (steps and is_free and gibbs.is_sparse(tokens, word_prior)):
        listed, log_prior = stepped(tokens, moves.after, prior_counts, topics, prior, steps, runner)
        return ShardState(moves.after, listed, prior_counts, Measures(log_likelihood, log_prior))
    logits, log_prior = _climbed(shard, moves.after, prior_counts, logits, topics, plan, runner)
    loss, satisfied = plan.hinge.measure(links, topics, logits, runner) if links else (0.0, 0)
    # A view would keep the halo rows in memory.
    logits = logits[:own].copy() if len(logits) > own else logits
    return ShardState(
        moves.after, logits, prior_counts, Measures(log_likelihood, log_prior, loss, satisfied)
    )


def _before(
    shard: Shard, state: ShardState, sent_logits: list[Floats], prior: LogitPrior, runner: Runner
) -> tuple[Any, Mixtures]:
    """λ with any halo rows, and θ that the round may write to."""
    if isinstance(state.logits, Listed):
        return None, state.logits._replace(added=state.logits.added.copy())
    logits = shard.halo.extend(state.logits, sent_logits) if shard.links else state.logits
    return logits, prior.softmax(logits, runner)


def _climbed(
    shard: Shard,
    assignments: Assignments,
    prior_counts: PriorCounts | None,
    before: Floats,
    topics: Floats,
    plan: Round,
    runner: Runner,
) -> tuple[Floats, float]:
    """A table of λ after the gradient steps, and its log prior up to a constant."""
    tokens, links, prior = shard.tokens, shard.links, plan.logit_prior
    own, width = tokens.num_documents, topics.shape[1]
    logits, squares = before if links else empty_table(own, width), np.empty(own, np.float32)
    prior_topics, prior_weights = prior_counts or (None, None)
    from_prior_counts = prior_counts.log_prior(topics) if prior_counts else 0

    def climb(
        steps: int, gradients: Floats | None, dampings: Floats | None, start: int, stop: int
    ) -> None:
        kernels.active.step_logits(
            gibbs.count_some_documents(tokens, assignments, width, start, stop),
            prior_topics, prior_weights, prior.mean, prior.mask, prior.precision,
            gradients, dampings, steps, before, logits, topics, squares, start, stop,
        )  # fmt: skip

    if links and plan.gradient_steps:
        # It ties documents together, so all take one step before any takes the next.
        for _ in range(plan.gradient_steps):
            gradients = plan.hinge.gradients(links, topics, logits, runner)
            runner.ranges(partial(climb, 1, *gradients), own, rows_in_cache(width))
    else:
        runner.ranges(partial(climb, plan.gradient_steps, None, None), own, rows_in_cache(width))
    return logits, from_prior_counts - prior.precision / 2 * float(squares.sum(dtype=float))


def mixtures(topics: Floats, num_topics: int, background_share: float) -> Floats:
    """Each document's shares of the topics and of the background."""
    if not background_share:
        return topics
    mixed = np.multiply(topics, np.float32(1 - background_share), out=empty_table(*topics.shape))
    mixed[:, num_topics] = background_share
    return mixed


def halo_logits(shard: Shard, state: ShardState) -> Floats:
    """Only shards with triplets send rows, and those keep their λ in a table."""
    if isinstance(state.logits, Listed):
        return empty_table(0, len(state.logits.base))
    return state.logits[shard.halo.sent]


def moves_between(shard: Shard, before: ShardState, after: ShardState) -> gibbs.Moves:
    return gibbs.Moves(shard.tokens, before.assignments, after.assignments)


def count_words(shard: Shard, state: ShardState, runner: Runner) -> gibbs.TopicCounts:
    width = len(state.logits.base) if isinstance(state.logits, Listed) else state.logits.shape[1]
    return gibbs.count_words(shard.tokens, state.assignments, width, runner)


def topics_by_word(shard: Shard, state: ShardState, prior: LogitPrior, runner: Runner) -> Longs:
    """For each word, θ summed over its tokens' documents. Fixed point adds up in any order."""
    return shard.tokens.sum_by_word(state.topics(prior, runner), runner)[:, : prior.num_topics]
