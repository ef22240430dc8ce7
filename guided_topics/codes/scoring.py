"""Texts scored against a code frame: names, each with any description or keywords.

A name alone says little, so the scores are then refined over the whole corpus. The texts that a
name draws teach it their words and their centroid, which draw the texts that the name missed.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from guided_topics.core.corpus import PackedCorpus, pack_corpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import centred, floored_softmax, tfidf, word_evidence
from guided_topics.kernels.arrays import Floats, Longs, row_shares, unit_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_STEM_LENGTH = 4
_WORD_PRIOR = 0.3
# As a cosine. Where an encoder's vectors all lie close together, it would drown the rest.
_MOST_GENERALITY = 0.2
_LABELLED_WEIGHT = 3
# In a long frame of even codes, mistakes alone make the sizes vary by this share of their mean.
_CHANCE_SPREAD = 0.45
_EVENING_PER_CODE, _EVENING_STEPS = 0.2, 10


class EvidenceWeights(NamedTuple):
    """The log odds that one unit of each kind of evidence is worth."""

    name: float
    """The cosine between a text and the code's name."""
    coverage: float
    """The share of the code's words that the text has."""
    coverage_alone: float
    """The same where the names have no vectors, and their words must do the work of both."""
    centroid: float
    """The cosine between a text and the code's other texts."""
    words: float
    """Naive Bayes on the words of the code's other texts."""
    first: float
    """The factor on the evidence of the name before the code has any texts."""
    rounds: int


ONE_CODE = EvidenceWeights(
    name=5, coverage=1, coverage_alone=8, centroid=12, words=1.5, first=3, rounds=8
)
# Texts that have several codes form no clusters, so the names keep more of a say.
SEVERAL_CODES = EvidenceWeights(
    12, coverage=6, coverage_alone=15, centroid=3, words=0.6, first=1, rounds=2
)


@dataclass(frozen=True)
class CodeFrame:
    """A code has one or more phrases, and a phrase has two terms for each of its words.

    One term is the word itself. The other is any word that begins with the same letters.
    """

    terms: csr_array
    """Vocabulary × terms: whether each word counts as each term."""
    phrases: csr_array
    """Terms × phrases."""
    first_phrases: Longs
    """Where each code's phrases begin."""
    vectors: Floats | None
    """A sentence vector for each code."""

    @classmethod
    def of(
        cls,
        codes: Sequence[Sequence[Sequence[str]]],
        vocabulary: Sequence[str],
        vectors: Floats | None = None,
    ) -> Self:
        """`codes` holds each code's phrases, at least one, as lists of lower-case words."""
        ids: dict[str, int] = {}
        phrases = [
            {ids.setdefault(term, len(ids)) for word in phrase for term in _terms_of(word)}
            for code in codes
            for phrase in code
        ]
        words = [
            {ids[term] for term in _terms_of(word.lower()) if term in ids} for word in vocabulary
        ]
        first_phrases = np.cumsum([0, *map(len, codes[:-1])])
        return cls(_table(words, len(ids)), _table(phrases, len(ids)).T, first_phrases, vectors)

    def __len__(self) -> int:
        return len(self.first_phrases)

    def coverage(self, corpus: PackedCorpus) -> Floats:
        """Texts × codes: the most that a text has of any one phrase. A usual whole phrase is 1.

        Terms weigh their idf, so "staff" alone covers little of "staff continuity". As in a
        cosine, all of a long phrase counts for more than all of a short one.
        """
        has_term = corpus.matrix()[:, : self.terms.shape[0]] @ self.terms > 0
        idf = np.log((len(corpus) + 1) / (has_term.sum(axis=0) + 0.5))
        weights = self.phrases * idf[:, None]
        totals = weights.sum(axis=0) + 1e-9
        weights = (weights / np.sqrt(totals * np.median(totals))).astype(np.float32)
        return np.maximum.reduceat((has_term @ weights).toarray(), self.first_phrases, axis=1)


def _terms_of(entry: str) -> set[str]:
    """A vocabulary's entry may be several words."""
    words = entry.replace("_", " ").split()
    return {*words, *(f"{w[:_STEM_LENGTH]}…" for w in words if len(w) >= _STEM_LENGTH)}


def _table(rows: list[set[int]], width: int) -> csr_array:
    from scipy.sparse import csr_array

    offsets = np.cumsum([0, *map(len, rows)])
    columns = np.array([column for row in rows for column in sorted(row)], np.int32)
    return csr_array((np.ones(len(columns), np.float32), columns, offsets), (len(rows), width))


def shared_tfidf(corpus: PackedCorpus) -> csr_array:
    """Without the words of a single text, which can say nothing about any other."""
    is_shared = np.bincount(corpus.words, minlength=corpus.num_terms) > 1
    return tfidf(pack_corpus(corpus.matrix()[:, np.flatnonzero(is_shared)]), 1).matrix()


class CodeScorer:
    """One corpus against one frame. Scores are (texts, codes)."""

    def __init__(
        self, coverage: Floats, names: Floats | None, words: SparseProducts, vectors: Floats | None
    ) -> None:
        """`names` and `vectors` are the codes' and the texts' sentence vectors; `words`, tf-idf."""
        self.coverage, self._words = coverage, words
        self.cosines = np.zeros_like(coverage)
        """To each name, as seen from the middle of the corpus. Zeros if either lacks vectors."""
        self.points: Floats | None = None
        """The texts' directions from the middle of the corpus."""
        self._generality = np.zeros(coverage.shape[1], np.float32)
        if vectors is None:
            return
        directions = unit_rows(vectors.astype(np.float64))
        self.points, mean = centred(directions), directions.mean(axis=0)
        if names is None:
            return
        names = unit_rows(names.astype(np.float64))
        names[~names.any(axis=1)] = mean  # a label that came without a vector
        self.cosines = self.points @ unit_rows(names - mean, least=1e-3).T
        # A name that is near all texts is likely to be a common code.
        generality = (names - names.mean(axis=0)) @ mean / max(1 - mean @ mean, 1e-3)
        self._generality = np.clip(generality, -_MOST_GENERALITY, _MOST_GENERALITY)

    def several(self) -> Floats:
        """Log shares of the codes in each text, where a text may have several."""
        return self._refined(SEVERAL_CODES, self._by_name(SEVERAL_CODES, self._generality), 0, 0)

    def one(self, known: Floats | None = None, evidence: Floats | float = 0) -> Floats:
        """Log probabilities, where a text has one code.

        `known` has a row of zeros for each unlabelled text, and `evidence` is more log odds.

        A broad name takes the texts of a poor one, which evening out the codes' sizes puts right.
        That would ruin a frame whose sizes really differ, so a first pass sees how much they do.
        It goes by the names alone, since a few labels make any frame look uneven.
        """
        by_name = self._by_name(ONE_CODE, 0)
        first = self._refined(ONE_CODE, by_name, 0, 0)
        sizes = np.bincount(first.argmax(axis=1), minlength=first.shape[1])
        evenness = _CHANCE_SPREAD / max(sizes.std() / sizes.mean(), _CHANCE_SPREAD)
        evening = _EVENING_PER_CODE * len(sizes) * evenness**4
        return self._refined(ONE_CODE, by_name, evidence, float(evening), known)

    def _by_name(self, weights: EvidenceWeights, generality: Floats | float) -> Floats:
        if not self.cosines.any():
            return weights.coverage_alone * self.coverage
        return weights.name * (self.cosines + generality) + weights.coverage * self.coverage

    def _refined(
        self,
        weights: EvidenceWeights,
        by_name: Floats,
        evidence: Floats | float,
        evening: float,
        known: Floats | None = None,
    ) -> Floats:
        logits = weights.first * by_name + evidence
        offsets = _evened(logits, np.zeros(logits.shape[1], np.float32), evening)
        for _ in range(weights.rounds):
            # Squaring lets the clearest texts define a code.
            members = floored_softmax(2 * (logits + offsets))
            if known is not None:
                is_known = known.any(axis=1, keepdims=True)
                members = np.where(is_known, _LABELLED_WEIGHT * row_shares(known), members)
            logits = by_name + evidence
            if self._words.shape[1]:
                logits += weights.words * word_evidence(self._words, members, _WORD_PRIOR)
            if self.points is not None:
                logits += weights.centroid * self.points @ unit_rows(members.T @ self.points).T
            offsets = _evened(logits, offsets, evening)
        return np.log(floored_softmax(logits + offsets))


def _evened(logits: Floats, first: Floats, strength: float) -> Floats:
    """Offsets under which each is minus `strength` times its code's centred log size."""
    if not strength:
        return first
    odds, offsets = floored_softmax(logits + first), first.copy()
    for _ in range(_EVENING_STEPS):
        factors = np.exp(offsets - first)
        sizes = np.log(factors * ((1 / (odds @ factors)) @ odds) + 1)
        offsets -= (strength * (sizes - sizes.mean()) + offsets) / (1 + strength)
    return offsets
