"""New states from old: counts change hands, and nothing is fitted again."""

import copy
from dataclasses import replace

import numpy as np

from gensim_drs.core.centroids import Centroids, scatter_between
from gensim_drs.core.counts import State
from gensim_drs.core.priors import shared_eta
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Longs, unit_rows


def regrouped(state: State, groups: list[list[int]]) -> State:
    """Each new topic is the sum of a group of the old ones, and an empty group is a new topic."""

    def summed(values: np.ndarray) -> np.ndarray:
        return np.array([values[group].sum(axis=0) for group in groups], values.dtype)

    new = copy.copy(state)
    new.sstats = summed(state.sstats)
    # An even prior stays even, since that is what lets it follow the topics' sizes.
    is_even = not np.ptp(state.alpha)
    new.alpha = np.maximum(summed(state.alpha) * (not is_even), state.alpha.min())
    if state.eta.ndim == 2:
        new.eta = shared_eta(state.eta) + summed(state.eta - shared_eta(state.eta))
    if state.companions is not None:
        new.companions = summed(state.companions)
    if old := state.meanings:
        # The spread between the topics that go is not spread within those that stay.
        gone = np.delete(np.arange(len(old.sizes)), [each for group in groups for each in group])
        scatter = old.scatter - scatter_between(old.sizes[gone], old.sums[gone])
        new.meanings = Centroids(summed(old.sizes), summed(old.sums), scatter, old.weight)
    return new


def split_state(
    state: State, parts: list[int], members: PackedCorpus, labels: Longs, vectors: Floats | None
) -> State:
    """Share out the first of the `parts` among them all, as their `members` use its words."""
    memberships, whole = np.eye(len(parts), dtype=np.float32)[labels], parts[0]
    sizes = memberships.mean(axis=0, dtype=np.float64)[:, None]
    uses = (members.matrix().T @ memberships).T + 1e-3 * sizes
    shares = uses / uses.sum(axis=0)

    new = copy.copy(state)
    new.sstats = _shared_out(state.sstats, parts, shares)
    if np.ptp(state.alpha):
        new.alpha = _shared_out(state.alpha, parts, sizes[:, 0])
    if state.eta.ndim == 2:
        shared = shared_eta(state.eta)
        new.eta = shared + _shared_out(state.eta - shared, parts, shares)
    if old := state.meanings:
        sums = _shared_out(old.sums, parts, sizes)
        if vectors is not None:
            with single_threaded_libraries():
                sums[parts] = memberships.T @ unit_rows(vectors) * (old.sizes[whole] / len(labels))
        new.meanings = replace(old, sizes=_shared_out(old.sizes, parts, sizes[:, 0]), sums=sums)
    return new


def _shared_out(values: np.ndarray, parts: list[int], shares: Doubles) -> np.ndarray:
    values = np.array(values)
    values[parts] = values[parts[0]] * shares
    return values


def with_counts_moved(state: State, taken: Doubles, given: Doubles) -> State:
    """Take some words' counts from topics and give them to others, each of shape (K, V).

    No topic gives up more than it has, and a word's part in the background stays there.
    """
    topical = state.sstats.sum(axis=0) + 1e-9
    in_topics = topical / (topical + state.background_counts)
    new = copy.copy(state)
    new.sstats = np.maximum(state.sstats - taken * in_topics, 0) + given * in_topics
    return new


def with_embeddings_moved(state: State, vectors: Floats | None, changes: Floats) -> State:
    """Count the documents' embeddings for other topics. `changes` are in memberships: (D, K)."""
    if vectors is None or not (old := state.meanings):
        return state
    sizes = np.maximum(old.sizes + changes.sum(axis=0), 0)
    with single_threaded_libraries():
        sums = old.sums + changes.T @ unit_rows(vectors)
    # The fit may have counted a document elsewhere, and unit vectors sum to at most their number.
    sums *= np.minimum(sizes / np.maximum(np.linalg.norm(sums, axis=1), 1e-9), 1)[:, None]
    new = copy.copy(state)
    new.meanings = replace(old, sizes=sizes, sums=sums)
    return new
