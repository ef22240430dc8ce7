"""The spectral start: cluster the documents, guided by triplets, seeds and embeddings.

From a random start the topics settle before the triplets can move them, so this matters more
than anything that follows it.
"""

from functools import partial

import numpy as np

from gensim_drs.core.space import DocumentSpace
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import floored_softmax, word_evidence
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Ids, Longs, unit_rows

from . import clustering
from .guidance import Guidance
from .seeding import Seeding, SeedPrior
from .settings import DEFAULT_START, StartSettings

_NO_TRIPLETS = np.empty((0, 3), np.int32)
_BAYES_SMOOTHING = 0.05


def spectral_memberships(
    space: DocumentSpace,
    num_topics: int,
    seed: int,
    runner: Runner,
    settings: StartSettings = DEFAULT_START,
    triplets: Ids = _NO_TRIPLETS,
    seeds: SeedPrior | None = None,
    embeddings: Floats | None = None,
) -> Floats:
    """Each document's probability of belonging to each topic's cluster: shape (D, K).

    A cluster stays empty only if it is seeded, or if the documents are too alike to fill it.
    """
    random = np.random.default_rng(seed)
    unguided = partial(clustering.clusters, random=random, runner=runner, settings=settings)
    with single_threaded_libraries():
        guidance = Guidance.of(triplets, space, runner, settings)
        space = guidance.space if guidance else space

        def cluster(count: int, weights: Floats) -> Longs:
            if guidance:
                return guidance.clusters(count, weights, unguided, runner, settings)
            return unguided(space.smoothed, weights, count)

        weights = space.weights()
        labels = cluster(num_topics, weights)
        words = SparseProducts.of(space.tfidf, runner)
        seeding = Seeding.of(seeds, words, embeddings) if seeds else None
        if seeding:
            labels = seeding.claim(labels, space.smoothed, cluster)
        memberships = (labels[:, None] == range(num_topics)).astype(np.float32)
        free = np.delete(np.arange(num_topics), seeding.topics if seeding else [])
        for _ in range(settings.em_rounds):
            memberships *= weights[:, None]
            evidence = _evidence(memberships, words, space, settings)
            if guidance:
                evidence += guidance.pairs.evidence(memberships)
            if seeding:
                evidence += seeding.evidence(memberships)
            memberships = runner.by_rows(floored_softmax, evidence)
        if guidance and settings.em_rounds:
            evidence[:, free[guidance.pairs.are_fragments(memberships)[free]]] = -np.inf
            memberships = runner.by_rows(floored_softmax, evidence)
        labels = memberships.argmax(axis=1)
        filled = clustering.fill_empty(labels, free, space.points)
    memberships[filled != labels] = filled[filled != labels, None] == range(num_topics)
    return np.maximum(memberships, np.float32(1e-11))


def _evidence(
    memberships: Floats, words: SparseProducts, space: DocumentSpace, settings: StartSettings
) -> Floats:
    """A step of naive Bayes EM over all words, which recovers the detail that the axes left out."""
    sizes = memberships.sum(axis=0) + np.float32(1e-3)
    # The smoothing is in proportion, or a small cluster would draw every text with a rare word.
    evidence, near = words.runner.results(
        partial(word_evidence, words, memberships, _BAYES_SMOOTHING * sizes / sizes.mean()),
        lambda: np.log(sizes) + settings.neighbour_evidence * space.graph.mean(memberships),
    )
    evidence += near
    if space.encoder_share:
        centres = unit_rows(memberships.T @ space.points)
        evidence += space.points @ (settings.encoder_evidence * space.encoder_share * centres.T)
    return evidence
