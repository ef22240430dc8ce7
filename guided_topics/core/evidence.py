"""Evidence for documents' groups, by which both models refine a first guess at them."""

import numpy as np

from guided_topics.kernels.arrays import Floats, unit_rows

from .products import SparseProducts


def word_evidence(weighted: SparseProducts, groups: Floats, prior: float | Floats) -> Floats:
    """Each document's log likelihood in each group, less its own vote to first order.

    With that vote, a document's rare words would hold it in whichever group it started.
    """
    counts = weighted.T @ groups + prior
    own_vote = (weighted.squared @ (1 / counts)) * groups
    return weighted @ np.log(counts / counts.sum(axis=0)) - own_vote


def closeness(points: Floats, groups: Floats) -> Floats:
    """Each point's cosine to each group's centre, in standard deviations."""
    return standardised(points @ unit_rows(groups.T @ points).T)


def standardised(scores: Floats) -> Floats:
    return scores / max(float(scores.std()), 1e-6)
