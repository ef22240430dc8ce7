"""Seeded topics begin as the documents that match their seeds, however few those are."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from guided_topics.codes.scoring import CodeScorer
from guided_topics.core.products import SparseProducts
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

from .clustering import cluster_sums

# A seeded topic takes a whole cluster if this share of its documents match.
_ADOPTION = 0.4
# The cosine from which a document matches a description, as seen from the corpus's centre.
_LEAST_COSINE = 0.4
_ONE_TOPIC_SHARE = 0.2
# In log odds.
_MATCH_EVIDENCE = 6
_MOST_MATCHED = 0.6


class SeedPrior(NamedTuple):
    topics: Longs
    """The seeded ones."""
    claims: Floats
    """How strongly each word belongs to each topic: (V, K)."""
    descriptions: dict[int, Floats]
    """Embeddings of phrases that describe some of the topics."""


class Seeding(NamedTuple):
    topics: Longs
    scores: Floats
    """How well each document matches each topic's seeds, with 1 for its best: (D, K)."""

    @classmethod
    def of(cls, seeds: SeedPrior, tfidf: SparseProducts, embeddings: Floats | None) -> Self:
        scores = tfidf @ seeds.claims
        if embeddings is not None and seeds.descriptions:
            described = list(seeds.descriptions)
            scores[:, described] = _described(seeds, scores[:, described], tfidf, embeddings)
        return cls(seeds.topics, scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-20))

    def claim(
        self, labels: Longs, points: Floats, cluster: Callable[[int, Floats], Longs]
    ) -> Longs:
        """Give the seeded topics their documents, and cluster the rest among the other topics."""
        free = np.delete(np.arange(self.scores.shape[1]), self.topics)
        is_filled = np.asarray(points.any(axis=1), np.float32)
        matches = cluster_sums(self.scores, is_filled, labels)
        is_adopted = matches.max(axis=1) > _ADOPTION * np.bincount(labels, is_filled)
        is_matched = self.scores.any(axis=1)
        claimed = np.where(is_matched, self.scores.argmax(axis=1), matches.argmax(axis=1)[labels])
        if len(free):
            is_left = ~(is_matched | is_adopted[labels])
            return np.where(is_left, free[cluster(len(free), is_filled * is_left)], claimed)
        nearest = (points @ unit_rows(self.scores.T @ points).T).argmax(axis=1)
        return np.where(is_matched, claimed, nearest)

    def evidence(self, memberships: Floats) -> Floats:
        """Where most of a topic's documents match, one that does not is less likely in it."""
        matched = np.einsum("dk,dk->k", memberships, self.scores > 0) + 1
        against = np.zeros(len(matched), np.float32)
        shares = np.minimum(matched / (memberships.sum(axis=0) + 1), _MOST_MATCHED)
        against[self.topics] = np.log1p(-shares[self.topics])
        return np.where(self.scores > 0, _MATCH_EVIDENCE * self.scores, against)


def _described(
    seeds: SeedPrior, by_words: Floats, tfidf: SparseProducts, embeddings: Floats
) -> Floats:
    """Scores for the described topics, which share out the documents as a code frame's names do.

    A document that is far from every description is left to the other topics. The fewer of those
    there are, the more of the corpus the descriptions must be meant to cover.
    """
    names = np.array([phrases.mean(axis=0) for phrases in seeds.descriptions.values()])
    scorer = CodeScorer(by_words, names, tfidf, embeddings)
    closest = scorer.cosines.max(axis=1)
    share = len(names) / seeds.claims.shape[1]
    covered = share**2 * (3 - 2 * share)
    is_near = closest >= min(np.quantile(closest, 1 - covered), _LEAST_COSINE)
    # Nothing says whether a document has one of these topics or several, so both have a say.
    chances = scorer.several() + _ONE_TOPIC_SHARE * scorer.one()
    is_best = chances == chances.max(axis=1, keepdims=True)
    return np.maximum(by_words, is_best * (is_near & embeddings.any(axis=1))[:, None], dtype="f")
