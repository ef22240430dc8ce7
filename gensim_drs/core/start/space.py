"""The documents as the start sees them: weighted words, points, and a graph of neighbours."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy.sparse import csr_array

from gensim_drs.core.centroids import directions
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import centred, principal_points, tfidf
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, unit_rows

from .blend import encoder_trust
from .neighbours import NeighbourGraph
from .triplet_pairs import TripletPairs

# Rare words say more of what a text is about than their idf allows.
_IDF_POWER = 1.5
# But a short text has few words, and a rare one among them is often an accident.
_SHORT_POWER, _LONG_POWER = 0.5, 1.2
_SHORT, _LONG = 5, 60
# Embeddings' main axes: those that triplets may stretch, those that find neighbours, and those
# that give a document its place.
_STRETCHED_AXES, _SEARCHED_AXES, _PLACING_AXES = 192, 112, 80
_AXES_SAMPLE, _WIDEST = 5000, 512
# Steps over the graph, for articles and for texts of a few words.
_LONG_SMOOTHING, _SHORT_SMOOTHING = 2, 4
# Neighbours by meaning are surer, and bear more.
_ENCODER_SMOOTHING = 8
# Where triplets are sparse, a closer partner weighs this many times all of a document's neighbours.
_CLOSER_WEIGHT = 3
_MOST_NEIGHBOURS = 12
# More neighbours than this part of an average topic would reach beyond a small one.
_NEIGHBOUR_SHARE = 0.25


@dataclass(frozen=True)
class Space:
    tfidf: SparseProducts
    words: csr_array
    """Weighted for the search for neighbours."""
    word_points: Floats | None
    vectors: Floats | None
    """The embeddings along their main axes, largest first."""
    word_share: float
    brevity: float
    """From 0 for articles to 1 for texts of a few words."""
    num_neighbours: int
    runner: Runner
    known_neighbours: NeighbourGraph | None = None
    is_measured: bool = False

    @classmethod
    def of(
        cls,
        corpus: PackedCorpus,
        embeddings: Floats | None,
        word_share: float,
        num_topics: int,
        random: np.random.Generator,
        runner: Runner,
    ) -> Self:
        filled = max(int(np.count_nonzero(np.diff(corpus.offsets))), 1)
        length = max(len(corpus.words), 1) / filled
        brevity = float(np.interp(np.log(length), np.log([_SHORT, _LONG]), [1, 0]))
        count = int(np.clip(_NEIGHBOUR_SHARE * filled / num_topics, 2, _MOST_NEIGHBOURS))

        # Beside a trusted encoder, the words serve to find neighbours, and need no axes.
        dimensions = round(min(max(3 * num_topics, 64), 160) * (1 - encoder_trust(word_share)))

        def along_axes() -> tuple[SparseProducts, Floats | None]:
            weighted = SparseProducts.of(tfidf(corpus, _IDF_POWER).matrix(), runner)
            if not dimensions:
                return weighted, None
            return weighted, centred(principal_points(weighted, dimensions, random))

        def by_words() -> tuple[csr_array, NeighbourGraph | None]:
            words = tfidf(corpus, _LONG_POWER + brevity * (_SHORT_POWER - _LONG_POWER)).matrix()
            return words, NeighbourGraph.by_words(words, count, runner) if word_share == 1 else None

        # Each has steps for one thread only, which the other's then fill.
        (weighted, points), (words, found) = runner.results(along_axes, by_words)
        vectors = None if embeddings is None or found else _main_axes(embeddings, random, runner)
        return cls(weighted, words, points, vectors, word_share, brevity, count, runner, found)

    @cached_property
    def own_points(self) -> Floats:
        """On the unit sphere, along the main axes of the words and any embeddings."""
        if self.vectors is None:
            return cast(Floats, self.word_points)
        vectors = unit_rows(self.vectors[:, :_PLACING_AXES])
        if self.word_points is None:
            return vectors
        own, other = self._scales()
        return unit_rows(np.hstack([own * self.word_points, other * vectors]))

    @cached_property
    def neighbours(self) -> NeighbourGraph:
        if self.known_neighbours:
            return self.known_neighbours
        own, other = self._scales()
        words, vectors = own * self.words, other * self.searched_vectors
        return NeighbourGraph.by_both(
            words, vectors, self.own_points, self.num_neighbours, self.runner
        )

    @cached_property
    def searched_vectors(self) -> Floats:
        return unit_rows(cast(Floats, self.vectors)[:, :_SEARCHED_AXES])

    @cached_property
    def points(self) -> Floats:
        """Each document's place, averaged over its neighbours."""
        short = self.by_trust(_SHORT_SMOOTHING, _ENCODER_SMOOTHING)
        return self.neighbours.smooth(self.own_points, self._steps(short))

    def by_trust(self, for_words: float, for_vectors: float) -> float:
        """A setting between that for words alone and that for a trusted encoder."""
        return for_words + encoder_trust(self.word_share) * (for_vectors - for_words)

    def measured_by(self, pairs: TripletPairs) -> Self:
        """With neighbours by the metric that the triplets teach on any embeddings."""
        if self.vectors is None:
            return self
        stretched = pairs.stretch(unit_rows(self.vectors))
        axes = _axes(stretched[:: len(stretched) // _AXES_SAMPLE + 1])
        return replace(self, vectors=stretched @ axes[:, :_SEARCHED_AXES], is_measured=True)

    def guided(self, pairs: TripletPairs) -> Floats:
        """`points`, as the triplets have them.

        Sparse triplets reach the other documents through the graph. Dense ones place each document
        themselves, and it then keeps more of its own place, so that a class can split into topics.
        """
        own = self.own_points if self.is_measured else pairs.stretch(self.own_points)
        own, coverage = pairs.gather(own, own_place=0.6), pairs.coverage()
        graph = self.neighbours.joined(pairs.closer_links() * (_CLOSER_WEIGHT * (1 - coverage)))
        smooth = graph.smooth(own, self._steps(_SHORT_SMOOTHING))
        return pairs.gather(unit_rows(smooth + coverage * own), own_place=0.3)

    def weights(self) -> Floats:
        """0 for a document that has no place, and 1 for the rest."""
        return np.asarray(self.own_points.any(axis=1), np.float32)

    def _steps(self, if_short: float) -> int:
        return round(_LONG_SMOOTHING + self.brevity * (if_short - _LONG_SMOOTHING))

    def _scales(self) -> list[float]:
        return np.sqrt([self.word_share, 1 - self.word_share]).tolist()


def _main_axes(embeddings: Floats, random: np.random.Generator, runner: Runner) -> Floats:
    sample = directions(embeddings[random.permutation(len(embeddings))[:_AXES_SAMPLE]])
    mean = sample.sum(axis=0) / max(int(sample.any(axis=1).sum()), 1)
    axes = _axes(centred(sample))[:, :_STRETCHED_AXES]

    def project(vectors: Floats) -> Floats:
        offsets = directions(vectors) @ axes - mean @ axes
        # Where all vectors are alike, rounding alone must not give them directions.
        return offsets * (vectors.any(axis=1) & (np.abs(offsets).max(axis=1) > 1e-4))[:, None]

    return runner.by_rows(project, embeddings)


def _axes(points: Floats) -> Floats:
    """The principal ones as columns, largest first."""
    if points.shape[1] <= _WIDEST:
        return np.ascontiguousarray(np.linalg.eigh(points.T @ points)[1][:, ::-1])
    # The exact way takes the cube of the width, so first find a narrower space that holds them.
    mixed = np.random.default_rng(0).standard_normal((len(points), _WIDEST), np.float32)
    basis = np.linalg.qr(points.T @ (points @ (points.T @ mixed)))[0]
    return basis @ _axes(points @ basis)
