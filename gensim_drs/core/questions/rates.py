"""What the answers show as a whole: how often each judge errs, and how often a subject is new."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from guided_topics.kernels.arrays import Floats

from .answers import Evidence

# The logarithm of the vote for a new topic has a normal prior.
_LOG_VOTE_MEAN, _LOG_VOTE_SD = -3.0, 1.3
_LOG_VOTES = _LOG_VOTE_MEAN + np.linspace(-6, 2, 33)
# An error rate is the share of a judge's answers that are as good as random. Its prior is
# Beta(1, b): a person is presumed careful, and nothing is presumed of a model.
_PERSON_B, _MODEL_B = 15, 1
_ERROR_RATES = np.linspace(0.01, 0.99, 50)
# A person who sorts texts by something that the points do not show only seems to err more.
_HIGHEST_FOR_A_PERSON = 0.3
# A model is trusted while it is this likely that under half of its answers are random.
_TRUST = 0.9


class Rates(NamedTuple):
    new_topic_vote: float = float(np.exp(_LOG_VOTE_MEAN))
    errors: tuple[tuple[str, float], ...] = ()
    trusted: frozenset[str] = frozenset({""})

    def error(self, judge: str | None) -> float:
        return dict(self.errors).get(judge or "", 1 / (1 + (_MODEL_B if judge else _PERSON_B)))

    def trusts(self, judge: str | None) -> bool:
        return (judge or "") in self.trusted

    def with_errors(self, evidence: Evidence, predicted: Floats) -> "Rates":
        """Estimate the error rates from how well everything else `predicted` each answer."""
        errors, trusted, chance = [], {""}, evidence.chance()
        for judge in np.unique(evidence.judges).tolist():
            own = evidence.judges == judge
            odds = np.outer(1 - _ERROR_RATES, predicted[own]) + np.outer(_ERROR_RATES, chance[own])
            log_prior = ((_MODEL_B if judge else _PERSON_B) - 1) * np.log1p(-_ERROR_RATES)
            weights = softmax(np.log(odds).sum(axis=1) + log_prior)
            mean = float(weights @ _ERROR_RATES)
            errors.append((judge, mean if judge else min(mean, _HIGHEST_FOR_A_PERSON)))
            if weights[_ERROR_RATES < 0.5].sum() >= _TRUST:
                trusted.add(judge)
        return self._replace(errors=tuple(errors), trusted=frozenset(trusted))

    def with_new_topic_vote(self, prior: Floats, posterior: Floats) -> "Rates":
        """Estimate the vote from each group's probability of standing alone, under this one."""
        ratios = np.exp(_LOG_VOTES)[:, None] / self.new_topic_vote - 1
        log_likelihoods = np.log1p(ratios * posterior.clip(max=1)) - np.log1p(ratios * prior)
        log_prior = -np.square((_LOG_VOTES - _LOG_VOTE_MEAN) / _LOG_VOTE_SD) / 2
        weights = softmax(log_likelihoods.sum(axis=1) + log_prior)
        return self._replace(new_topic_vote=float(np.exp(weights @ _LOG_VOTES)))
