"""The documents as the fit, the edits and the questions see them: tf-idf, points and a graph."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import centred, principal_points, tfidf
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, unit_rows

from .centroids import directions
from .start.neighbours import NeighbourGraph, neighbour_links
from .start.settings import DEFAULT_START, StartSettings
from .start.weighting import weighted_words

# The words' points have this many dimensions for each topic, up to the limit.
_DIMENSIONS_PER_TOPIC, _MOST_DIMENSIONS = 1.25, 128
_AXES_SAMPLE, _WIDEST = 5000, 512


@dataclass(frozen=True)
class DocumentSpace:
    tfidf: csr_array
    """Rows have length 1, and the columns are the corpus's own."""
    points: Floats
    """Rows have length 1. Zeros stand for no words or, with an encoder, for no embedding."""
    smoothed: Floats
    """The points, averaged over the graph."""
    graph: NeighbourGraph
    encoder_share: float
    """How much the embeddings count beside the words, from 0 to 1."""

    @classmethod
    def of(
        cls,
        corpus: PackedCorpus,
        embeddings: Floats | None,
        encoder_trust: float,
        num_topics: int,
        runner: Runner | None = None,
        settings: StartSettings = DEFAULT_START,
        links: csr_array | None = None,
    ) -> Self:
        """The same documents always give the same space. At a trust of 0, only the words count.

        Pass the `links` of an earlier graph of these documents, to spare the search.
        """
        runner = runner or Runner(1)
        share = 0 if embeddings is None else encoder_trust * (1 - settings.word_share)
        wanted = min(round(_DIMENSIONS_PER_TOPIC * num_topics), _MOST_DIMENSIONS)

        def connect(words: csr_array, points: Floats | None = None) -> NeighbourGraph:
            if links is not None:
                return NeighbourGraph(links, runner)
            found = neighbour_links(words, settings.neighbours, runner, points, share)
            return NeighbourGraph(found, runner)

        weigh = partial(weighted_words, corpus, settings, runner)
        with single_threaded_libraries():
            # Each of these tasks has steps for one thread only, which the others' steps then fill.
            if embeddings is not None and share:
                dimensions = max(wanted, settings.keyword_dimensions)
                keywords, words, vectors = runner.results(
                    partial(_word_points, corpus, dimensions, runner),
                    weigh,
                    partial(_encoder_points, embeddings, settings.encoder_dimensions, runner),
                )
                keywords *= _keyword_lengths(words, dimensions)
                # Texts without an embedding would form a cluster. Their neighbours place them.
                keywords *= vectors.any(axis=1, keepdims=True)
                points = unit_rows(np.hstack([(1 - share) ** 0.5 * keywords, share**0.5 * vectors]))
                graph = connect(words, points)
            else:
                points, (words, graph) = runner.results(
                    partial(_word_points, corpus, max(wanted, settings.word_dimensions), runner),
                    lambda: (weighted := weigh(), connect(weighted)),
                )
        # Among few documents, all walks would end in some tight knots, such as threads that quote
        # themselves, and the loosely linked subjects would be lost.
        walked = graph.balanced().balanced() if len(corpus) < settings.few_documents else graph
        return cls(words, points, walked.smooth(points, settings.smoothing_steps), graph, share)

    def with_points(self, points: Floats, runner: Runner, settings: StartSettings) -> Self:
        """Search for the neighbours again, among other points and without the words."""
        links = neighbour_links(self.tfidf, settings.neighbours, runner, points, 1)
        graph = NeighbourGraph(links, runner)
        smoothed = graph.smooth(points, settings.smoothing_steps)
        return replace(self, points=points, smoothed=smoothed, graph=graph)

    def weights(self) -> Floats:
        """0 for a document that has no point, and 1 for the rest."""
        return np.asarray(self.points.any(axis=1), np.float32)


def _word_points(corpus: PackedCorpus, dimensions: int, runner: Runner) -> Floats:
    """Latent semantic analysis of plain tf-idf."""
    matrix = SparseProducts.of(tfidf(corpus, 1).matrix(), runner)
    return centred(principal_points(matrix, dimensions, np.random.default_rng(0)))


def _keyword_lengths(words: csr_array, dimensions: int) -> Floats:
    """The words' points are shortened for a text that has several of the heaviest words, or none.

    A text with one such word is usually about it, which an encoder can miss. Among several, the
    choice of words is largely wording, and the encoder knows better.
    """
    heaviest = np.argsort(-words.power(2).sum(axis=0), kind="stable")[:dimensions]
    found = np.diff(words[:, heaviest].indptr).astype(np.float32)[:, None]
    return np.sqrt(found) / np.maximum(found, 1)


def _encoder_points(embeddings: Floats, dimensions: int, runner: Runner) -> Floats:
    """The centred embeddings, along their principal axes."""
    rows = np.random.default_rng(0).permutation(len(embeddings))[:_AXES_SAMPLE]
    sample = directions(embeddings[rows])
    mean = sample.sum(axis=0) / max(int(sample.any(axis=1).sum()), 1)
    axes = _axes(centred(sample))[:, :dimensions]

    def project(vectors: Floats) -> Floats:
        offsets = directions(vectors) @ axes - mean @ axes
        # Where all vectors are alike, rounding alone must not give them directions.
        is_placed = vectors.any(axis=1) & (np.abs(offsets).max(axis=1) > 1e-4)
        return unit_rows(offsets * is_placed[:, None])

    return runner.by_rows(project, embeddings)


def _axes(points: Floats) -> Floats:
    """The principal axes as columns, largest first."""
    if points.shape[1] <= _WIDEST:
        return np.ascontiguousarray(np.linalg.eigh(points.T @ points)[1][:, ::-1])
    # The exact way takes the cube of the width, so first find a narrower space that holds them.
    mixed = np.random.default_rng(0).standard_normal((len(points), _WIDEST), np.float32)
    basis = np.linalg.qr(points.T @ (points @ (points.T @ mixed)))[0]
    return basis @ _axes(points @ basis)
