"""The documents as the start sees them: weighted words, points, and a graph of neighbours."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import centred, principal_points, tfidf
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, unit_rows

from .neighbours import Neighbours
from .triplet_pairs import Pairs

# Rare words say more of what a text is about than their idf allows.
_RARITY_POWER = 1.5
# But a short text has few words, and a rare one among them is often an accident.
_SHORT_POWER, _LONG_POWER = 0.5, 1.2
_SHORT, _LONG = 5, 60
_MEANING_DIMENSIONS = 128
# The words' part in the similarity of documents that have embeddings too, by how much of the
# likeness of their words the embeddings see.
_SEEN, _WORD_SHARES = (0.05, 0.15, 0.5, 0.75), (1, 0.45, 0.25, 0.15)
_PROBES = 300
# Steps over the graph, for articles and for texts of a few words.
_LONG_SMOOTHING, _SHORT_SMOOTHING = 2, 4
_MOST_NEIGHBOURS = 12
# More neighbours than this part of an average topic would reach beyond a small one.
_NEIGHBOUR_SHARE = 0.25


@dataclass(frozen=True)
class Space:
    tfidf: SparseProducts
    words: csr_array
    """Weighted for the search for neighbours."""
    word_points: Floats
    meanings: Floats | None
    word_share: float
    brevity: float
    """From 0 for articles to 1 for texts of a few words."""
    num_neighbours: int
    runner: Runner
    known_neighbours: Neighbours | None = None

    @classmethod
    def of(
        cls,
        corpus: PackedCorpus,
        embeddings: Floats | None,
        num_topics: int,
        random: np.random.Generator,
        runner: Runner,
    ) -> Self:
        filled = max(int(np.count_nonzero(np.diff(corpus.offsets))), 1)
        length = max(len(corpus.words), 1) / filled
        brevity = float(np.interp(np.log(length), np.log([_SHORT, _LONG]), [1, 0]))
        count = int(np.clip(_NEIGHBOUR_SHARE * filled / num_topics, 2, _MOST_NEIGHBOURS))

        def along_axes() -> tuple[SparseProducts, Floats]:
            weighted = SparseProducts.of(tfidf(corpus, _RARITY_POWER).matrix(), runner)
            dimensions = min(max(3 * num_topics, 64), 160)
            return weighted, centred(principal_points(weighted, dimensions, random))

        def by_words() -> tuple[csr_array, Neighbours | None]:
            words = tfidf(corpus, _LONG_POWER + brevity * (_SHORT_POWER - _LONG_POWER)).matrix()
            is_all = embeddings is None
            return words, Neighbours.find(words, None, count, runner) if is_all else None

        # Each has steps for one thread only, which the other's then fill.
        (weighted, points), (words, found) = runner.results(along_axes, by_words)
        if embeddings is not None:
            meanings = principal_points(centred(embeddings), _MEANING_DIMENSIONS, random)
            if (share := _word_share(words, meanings, count)) < 1:
                return cls(weighted, words, points, meanings, share, brevity, count, runner)
        return cls(weighted, words, points, None, 1, brevity, count, runner, found)

    @cached_property
    def own_points(self) -> Floats:
        """On the unit sphere, along the main axes of the words and any embeddings."""
        if self.meanings is None:
            return self.word_points
        own, other = self._scales()
        return unit_rows(np.hstack([own * self.word_points, other * self.meanings]))

    @cached_property
    def neighbours(self) -> Neighbours:
        if self.known_neighbours:
            return self.known_neighbours
        own, other = self._scales()
        meanings = None if self.meanings is None else other * self.meanings
        return Neighbours.find(own * self.words, meanings, self.num_neighbours, self.runner)

    @cached_property
    def points(self) -> Floats:
        """Each document's place, averaged over its neighbours."""
        return self._smoothed(self.own_points)

    def measured_by(self, pairs: Pairs) -> Self:
        """With neighbours by the metric that the triplets teach on any embeddings."""
        if self.meanings is None:
            return self
        return replace(self, meanings=pairs.stretch(self.meanings))

    def guided(self, pairs: Pairs) -> Floats:
        """`points`, as the triplets have them."""
        own = pairs.gather(pairs.stretch(self.own_points), own_place=0.6)
        return pairs.gather(unit_rows(self._smoothed(own) + pairs.trust * own), own_place=0.3)

    def weights(self) -> Floats:
        """0 for a document that has no place, and 1 for the rest."""
        return np.asarray(self.own_points.any(axis=1), np.float32)

    def _smoothed(self, points: Floats) -> Floats:
        steps = _LONG_SMOOTHING + self.brevity * (_SHORT_SMOOTHING - _LONG_SMOOTHING)
        return self.neighbours.smooth(points, round(steps))

    def _scales(self) -> list[float]:
        return np.sqrt([self.word_share, 1 - self.word_share]).tolist()


def _word_share(words: csr_array, meanings: Floats, count: int) -> float:
    """An encoder that is lost in jargon, or in another language, parts texts of the same words."""
    probes = np.arange(len(meanings))[:: len(meanings) // _PROBES + 1]
    by_words, by_meanings = (words[probes] @ words.T).toarray(), meanings[probes] @ meanings.T
    by_words[range(len(probes)), probes] = by_meanings[range(len(probes)), probes] = 0
    seen = best = 0.0
    for overlaps, cosines in zip(by_words, by_meanings, strict=True):
        linked = np.flatnonzero(overlaps)
        linked = linked[np.argsort(-overlaps[linked], kind="stable")[:count]]
        seen += cosines[linked].sum()
        best += np.sort(cosines)[::-1][: len(linked)].sum()
    return float(np.interp(seen / best if best > 0 else 1, _SEEN, _WORD_SHARES))
