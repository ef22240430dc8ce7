"""The probability of each topic for each group, given the judgments.

Some groups are labelled: that of each topic's exemplar, and those that were asked about. A group's
prior is a vote of the labelled groups and of the texts placed by hand, weighted by affinity, with
a constant vote for a new topic, as in a distance-dependent Chinese restaurant process. The answers
about the group multiply that prior. An exemplar's group stands for its whole topic, so its prior
comes from the topics' average linkage.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gensim_drs.core.start.clustering import cluster_sums
from guided_topics.core.start import floored_softmax
from guided_topics.kernels.arrays import Floats, Ids, Longs

from .answers import Evidence
from .layout import Layout
from .rates import Rates

# The fit has already told the topics apart, which scales the votes for joining two of them.
_JOINING = 0.6
# A text that someone else chose, as a triplet's is, has its group's topic this much less often.
_UNTYPICAL = 0.8
# A topic that was chosen is at least this likely beforehand, so a judge can overrule the points.
_LEAST_PRIOR = 0.01


@dataclass(frozen=True)
class Posterior:
    shares: Floats
    """The expected share of each group's texts in each topic. The last column is a new topic."""
    votes: Floats
    """Those that each group gets from the others, in the same shape."""
    strengths: Floats
    """From 0 to 1, how firmly each group is labelled."""
    rates: Rates
    """Estimated anew, by one step of expectation-maximisation."""

    @classmethod
    def of(
        cls,
        layout: Layout,
        topics: Longs,
        roots: Ids,
        may_join: np.ndarray,
        evidence: Evidence,
        likelihoods: Floats,
        rates: Rates,
    ) -> Self:
        """The groups are in `topics`. `roots` hold the exemplars, and `may_join` other topics."""
        asked, width = evidence.groups, likelihoods.shape[1]
        judges, of_judge = np.unique(evidence.judges, return_inverse=True)
        errors = np.array([rates.error(judge) for judge in judges.tolist()], np.float32)[of_judge]
        purity = layout.groups.purity[asked]
        purity[evidence.is_triplet] *= _UNTYPICAL
        # Where a person has answered, a model's answers about that group are set aside.
        counts = (evidence.judges == "") | ~np.isin(asked, evidence.judged_by_a_person())
        doubts = np.bincount(asked, np.log1p(-purity * (1 - errors)) * counts, len(topics))
        strengths = (1 - np.exp(doubts)).astype(np.float32)
        strengths[roots] = 1
        labelled = np.union1d(asked, roots)
        of_answers, of_roots = np.searchsorted(labelled, asked), np.searchsorted(labelled, roots)
        weights = layout.affinity[labelled] * strengths[labelled, None]
        placed = np.pad(layout.placed_votes, [(0, 0), (0, width - len(layout.is_kept))])

        prior = placed[labelled] + _sums(weights[:, labelled], topics[labelled], width).T
        joining = _linkage(layout, topics, width - 1)[topics[roots]]
        prior[of_roots, :-1] = _JOINING * joining * may_join
        # An exemplar defines its topic, so for its group to stay is to stand alone.
        alone = np.arange(len(labelled)), np.full(len(labelled), width - 1)
        alone[1][of_roots] = topics[roots]
        prior[alone] += rates.new_topic_vote
        prior /= prior.sum(axis=1, keepdims=True)
        named = np.flatnonzero((evidence.choices >= 0) & ~evidence.is_triplet)
        picks = likelihoods[named].argmax(axis=1)
        prior[of_answers[named], picks] = np.maximum(prior[of_answers[named], picks], _LEAST_PRIOR)
        # An exemplar's group would match its own topic even if that were part of another.
        idle = named[np.isin(asked[named], roots) & (picks == topics[asked[named]])]
        likelihoods = likelihoods.copy()
        likelihoods[idle] = likelihoods[idle].max(axis=1, keepdims=True)

        # The text that was shown has its group's topic, or else one drawn from the group's prior.
        by_prior = (prior[of_answers] * likelihoods).sum(axis=1)
        faultless = purity[:, None] * likelihoods + ((1 - purity) * by_prior)[:, None]
        noisy = (1 - errors)[:, None] * faultless + (errors * evidence.chance())[:, None]
        noisy[~counts] = 1
        updated = prior * floored_softmax(_sums(np.log(noisy), of_answers, len(labelled)))
        updated /= updated.sum(axis=1, keepdims=True)

        votes = weights.T @ updated + placed
        votes[:, -1] += rates.new_topic_vote
        shares = votes / votes.sum(axis=1, keepdims=True)
        shares[labelled] = updated

        without_own = updated[of_answers] / noisy
        predicted = (without_own * faultless).sum(axis=1) / without_own.sum(axis=1)
        rates = rates.with_new_topic_vote(prior[alone], updated[alone])
        return cls(shares, votes, strengths, rates.with_errors(evidence, predicted))


def _linkage(layout: Layout, topics: Longs, count: int) -> Floats:
    """The mean affinity between each two topics' texts, over the topics' relative size.

    Two small topics are likelier than two large ones to be the halves of one subject.
    """
    sizes = layout.groups.sizes.astype(np.float32)
    totals = np.bincount(topics, sizes, count).astype(np.float32)
    weights = sizes / totals[topics]
    sums = _sums(layout.affinity, topics, count, weights)
    mean = totals.sum() / max(np.count_nonzero(totals), 1)
    return _sums(sums.T, topics, count, weights) * 2 * mean / (totals[:, None] + totals + 1)


def _sums(values: Floats, labels: Longs, count: int, weights: Floats | None = None) -> Floats:
    """Sum the rows that have each label from 0 to `count`."""
    weights = np.ones(len(labels), np.float32) if weights is None else weights
    sums = np.zeros((count, values.shape[1]), np.float32)
    if len(labels):
        sums[: labels.max() + 1] = cluster_sums(values, weights, labels)
    return sums
