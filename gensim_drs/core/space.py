"""The documents as the fit, the edits and the questions see them: tf-idf, points and a graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats

from .start.neighbours import NeighbourGraph
from .start.space import Space


@dataclass(frozen=True)
class DocumentSpace:
    tfidf: csr_array
    """Rows have length 1, and the columns are the corpus's own."""
    points: Floats
    """Rows have length 1. A document with neither words nor an embedding has a row of zeros."""
    smoothed: Floats
    """The points, averaged over the graph."""
    graph: NeighbourGraph

    @classmethod
    def of(
        cls,
        corpus: PackedCorpus,
        embeddings: Floats | None,
        encoder_trust: float,
        num_topics: int,
        runner: Runner | None = None,
    ) -> Self:
        """The same documents always give the same space. At a trust of 0, only words count."""
        share = 1 if embeddings is None else 1 - 0.83 * encoder_trust**0.5
        with single_threaded_libraries():
            random = np.random.default_rng(0)
            space = Space.of(corpus, embeddings, share, num_topics, random, runner or Runner(1))
            return cls(space.words, space.own_points, space.points, space.neighbours)
