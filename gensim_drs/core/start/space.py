"""The documents as the start sees them: weighted words, points, and a graph of neighbours."""

from typing import NamedTuple, Self

import numpy as np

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
# The words' part in the similarity of documents that have embeddings too.
_WORD_SHARE = 0.3
# Steps over the graph: for articles, for texts of a few words, and with embeddings.
_LONG_SMOOTHING, _SHORT_SMOOTHING, _EMBEDDED_SMOOTHING = 2, 4, 2
# More neighbours than this part of an average topic would reach beyond a small one.
_MOST_NEIGHBOURS, _NEIGHBOUR_SHARE = 20, 0.25
_DISAGREEMENT = 4


class Space(NamedTuple):
    tfidf: SparseProducts
    own_points: Floats
    """On the unit sphere, along the main axes of the words and any embeddings."""
    neighbours: Neighbours
    smoothing: int
    brevity: float
    """From 0 for articles to 1 for texts of a few words."""

    @classmethod
    def of(
        cls,
        corpus: PackedCorpus,
        embeddings: Floats | None,
        num_topics: int,
        pairs: Pairs | None,
        random: np.random.Generator,
        runner: Runner,
    ) -> Self:
        dimensions = min(max(3 * num_topics, 64), 160)
        weighted = SparseProducts.of(tfidf(corpus, _RARITY_POWER).matrix(), runner)
        points = centred(principal_points(weighted, dimensions, random))

        filled = max(np.count_nonzero(np.diff(corpus.offsets)), 1)
        length = max(len(corpus.words), 1) / filled
        brevity = float(np.interp(np.log(length), np.log([_SHORT, _LONG]), [1, 0]))
        words = tfidf(corpus, _LONG_POWER + brevity * (_SHORT_POWER - _LONG_POWER)).matrix()
        count = int(np.clip(_NEIGHBOUR_SHARE * filled / num_topics, 2, _MOST_NEIGHBOURS))
        if embeddings is None:
            steps = round(_LONG_SMOOTHING + brevity * (_SHORT_SMOOTHING - _LONG_SMOOTHING))
            return cls(
                weighted, points, Neighbours.find(words, None, count, runner), steps, brevity
            )

        meanings = principal_points(centred(embeddings), max(dimensions, 128), random)
        if pairs:
            meanings = pairs.stretch(meanings)
        own, other = np.sqrt([_WORD_SHARE, 1 - _WORD_SHARE]).tolist()
        points = unit_rows(np.hstack([own * points, other * meanings]))
        graph = Neighbours.find(own * words, other * meanings, count, runner)
        return cls(weighted, points, graph, _EMBEDDED_SMOOTHING, brevity)

    def guided(self, pairs: Pairs) -> Self:
        """As the triplets have it. A link that they speak against grows weak."""
        points = pairs.gather(pairs.stretch(self.own_points))
        neighbours = self.neighbours.agreeing(points, _DISAGREEMENT * pairs.trust)
        return self._replace(own_points=points, neighbours=neighbours)

    def by_length(self, for_long: float, for_short: float) -> float:
        return for_long + self.brevity * (for_short - for_long)

    def points(self) -> Floats:
        """Each document's place, averaged over its neighbours."""
        return self.neighbours.smooth(self.own_points, self.smoothing)

    def weights(self) -> Floats:
        """0 for a document that has no place, and 1 for the rest."""
        return self.own_points.any(axis=1).astype(np.float32)
