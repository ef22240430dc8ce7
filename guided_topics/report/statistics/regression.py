"""Least squares for many outcomes at once, with intervals that are robust to unequal variances."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from guided_topics.core.threads import single_threaded_libraries
from guided_topics.report.arrays import pooled_sums, pools_of

# In a group of fewer than this, the robust error can be far too small: it is zero if no text of
# the group has the topic. So the interval is at least as wide as the classical one.
_ROBUST_FROM = 30
_TESTED_FROM = 10
_ROWS_AT_ONCE = 4096


class Estimates(NamedTuple):
    """Each array is contrasts × outcomes, with NaN for what the data cannot tell."""

    effects: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    p_values: np.ndarray
    """These use the larger of the robust and the classical error, since a rare outcome makes
    either too small on one side."""


def estimate(
    design: csr_array,
    outcomes: np.ndarray,
    contrasts: np.ndarray,
    sizes: np.ndarray,
    clusters: np.ndarray | None = None,
    copies: np.ndarray | None = None,
) -> Estimates:
    """Estimate weighted sums of a linear model's coefficients, with 95% HC3 intervals.

    Parameters
    ----------
    design : rows × terms
        Terms may be redundant. A contrast that depends on how that is resolved is NaN.
    outcomes : rows × outcomes
    contrasts : contrasts × terms
    sizes : for each contrast
        The number of independent rows on its smaller side.
    clusters : for each row, optional
        Rows with the same number are not independent.
    copies : for each row, optional
        How many independent rows it stands for, if the outcomes are 0 or 1. `outcomes` then has
        their sums.
    """
    if copies is None:
        design, copies, sums, scatter = _pooled(design, outcomes, clusters)
    else:
        sums, scatter = outcomes, outcomes * (1 - outcomes / copies[:, None])
    with single_threaded_libraries():
        gram = (design.T @ design.multiply(copies[:, None])).toarray()
        inverse = np.linalg.pinv(gram, 1e-11, hermitian=True)
        spare = round(copies.sum() - np.sum(gram * inverse))
        coefficients = inverse @ (design.T @ sums)
        weights = inverse @ contrasts.T
        is_estimable = np.isclose(gram @ weights, contrasts.T, atol=1e-5).all(axis=0)
        robust = np.zeros((len(contrasts), outcomes.shape[1]))
        squares = np.zeros(outcomes.shape[1])
        for rows in _blocks(len(sums), clusters):
            block, own_copies = design[rows], copies[rows, None]
            residuals = sums[rows] / own_copies - block @ coefficients
            if scatter is not None:  # one residual with the sum of squares of all the pooled rows
                residuals = np.sqrt(own_copies * residuals**2 + scatter[rows])
            squares += (residuals**2).sum(axis=0)
            leverage = block.multiply(block @ inverse).sum(axis=1)
            residuals /= np.maximum(1 - leverage, 1e-6)[:, None]
            own = None if clusters is None else clusters[rows]
            robust += _summed_squares(block @ weights, residuals, own)
        effects = np.where(is_estimable[:, None], contrasts @ coefficients, np.nan)

    classical = np.outer(np.abs((contrasts.T * weights).sum(axis=0)), squares / max(spare, 1))
    cautious, sizes = np.sqrt(np.maximum(robust, classical)), np.asarray(sizes)[:, None]
    errors = np.where(sizes < _ROBUST_FROM, cautious, np.sqrt(robust))
    freedom = np.maximum(spare if clusters is None else sizes - 1, 1)
    margins = np.where((sizes > 1) & (spare > 0), stdtrit(freedom, 0.975) * errors, np.nan)
    p_values = 2 * stdtr(freedom, -np.abs(effects) / (cautious + 1e-9))
    p_values = np.where(sizes >= _TESTED_FROM, p_values, np.nan)
    return Estimates(effects, effects - margins, effects + margins, p_values)


def holm_threshold(p_values: np.ndarray, level: float = 0.05) -> float:
    """The p-values below this survive Holm's correction for multiple comparisons."""
    ordered = np.sort(p_values)
    bounds = level / np.arange(len(ordered), 0, -1)
    failed = np.flatnonzero(ordered >= bounds)
    return float(bounds[failed[0]]) if len(failed) else level


def _pooled(
    design: csr_array, outcomes: np.ndarray, clusters: np.ndarray | None
) -> tuple[csr_array, np.ndarray, np.ndarray, np.ndarray | None]:
    """Pool the independent rows that have the same terms, as those of one group do.

    Return the distinct terms, with their numbers of rows, their outcomes' sums, and the sums of
    squares around the means. Rows in clusters stay as they are, without the last.
    """
    if clusters is not None:
        return design, np.ones(len(outcomes)), outcomes, None
    examples, pools = pools_of(design @ np.random.default_rng(0).random(design.shape[1]))
    copies, sums = np.bincount(pools), pooled_sums(pools, outcomes)
    scatter = pooled_sums(pools, (outcomes - (sums / copies[:, None])[pools]) ** 2)
    return design[examples], copies, sums, scatter


def _blocks(count: int, clusters: np.ndarray | None) -> Iterator[np.ndarray]:
    """The rows in blocks that bound the memory, with each cluster's rows side by side in one."""
    labels = np.arange(count) if clusters is None else clusters
    order = np.argsort(labels, kind="stable")
    starts = np.unique(np.searchsorted(labels[order], labels[order][::_ROWS_AT_ONCE]))
    return iter(np.split(order, starts[1:]))


def _summed_squares(
    influence: np.ndarray, residuals: np.ndarray, clusters: np.ndarray | None
) -> np.ndarray:
    """The sandwich estimator: the squared influence of each row or cluster on each estimate."""
    if clusters is None:
        return (influence**2).T @ residuals**2
    starts = np.r_[np.unique(clusters, return_index=True)[1], len(clusters)]
    sums = np.empty((influence.shape[1], residuals.shape[1]))
    for at, own in enumerate(residuals.T):
        by_cluster = csr_array((own, np.arange(len(own)), starts), (len(starts) - 1, len(own)))
        sums[:, at] = ((by_cluster @ influence) ** 2).sum(axis=0)
    return sums
