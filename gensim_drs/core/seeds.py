"""Seed words, as a prior on topics' words, and the words that keep them company."""

from collections.abc import Mapping

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.kernels.arrays import Doubles, Floats

from .start.seeding import SeedPrior

RARE_SHARE = 0.002

_LEAST_CLAIM = 0.1
# A companion has a seed beside it in this share of its documents, and of a few more that count
# against it, so that a rare word is none by chance.
_LEAST_COOCCURRENCE, _DOUBT = 0.4, 4


def seeded_eta(
    eta: np.ndarray, seeds: list[list[int]], frequencies: np.ndarray, num_topics: int
) -> np.ndarray:
    """Count each seed word in its topic once more for each time that the corpus uses it."""
    if not seeds:
        return eta
    eta = np.broadcast_to(eta, (num_topics, eta.shape[-1])).copy()
    for topic, words in enumerate(seeds):
        eta[topic, words] += frequencies[words] + eta[:, words].sum(axis=0)
    return eta


def seeds_of(eta: np.ndarray, named: int, descriptions: Mapping[int, Floats]) -> SeedPrior | None:
    """The first topics are `named`, and a (K, V) prior can seed any topic."""
    if eta.ndim == 1:
        return None
    claims = _claims(eta)
    claims *= claims > _LEAST_CLAIM
    topics = np.flatnonzero(claims.any(axis=0) | (np.arange(len(eta)) < named))
    return SeedPrior(topics, claims, dict(descriptions)) if len(topics) else None


def seed_cooccurrence(corpus: PackedCorpus, seeds: list[list[int]]) -> Doubles:
    """Of the documents with each word, how many use each topic's seeds; last, how many in all."""
    uses = corpus.matrix(np.ones_like(corpus.counts))
    seeded = [topic for topic, words in enumerate(seeds) if len(words)]
    matches = [uses[:, seeds[topic]].sum(axis=1) > 0 for topic in seeded]
    counted = np.zeros((corpus.num_terms, len(seeds) + 1))
    counted[:, [*seeded, -1]] = uses.T @ np.column_stack([*matches, np.ones(len(corpus))])
    return counted


def expanded_seeds(counted: Doubles, num_topics: int) -> np.ndarray:
    """From `seed_cooccurrence`, the other words in which documents speak of each topic: (K, V)."""
    found = counted[:, :-1] >= _LEAST_COOCCURRENCE * (counted[:, -1:] + _DOUBT)
    return np.pad(found.T, [(0, num_topics - found.shape[1]), (0, 0)])


def _claims(eta: np.ndarray) -> Floats:
    """How strongly a (K, V) prior gives each word to each topic, from 0 to 1: shape (V, K).

    The scale of the prior does not matter, since people seed with 1e7 against 1 as well as
    with 1 against 1e-7.
    """
    shares = eta / eta.sum(axis=0, dtype=np.float64)
    # A topic whose prior is higher for every word claims none of them.
    typical = np.minimum(np.median(shares, axis=1), 1 / len(eta))
    usual = np.maximum(typical, shares.min(axis=1))[:, None]
    return np.maximum(shares - usual, 0).T.astype(np.float32)
