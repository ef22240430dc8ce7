"""The verdict on an encoder: how far its embeddings may shape the topics.

Topics are distributions over words. So the embeddings count as far as their clusters predict a
document's words, beside clusters that are made from the words themselves. An encoder that is lost
in another language or in jargon groups texts by accidents of form, and predicts little.
"""

import numpy as np
from scipy.sparse import csr_array

from gensim_drs.core.centroids import directions
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import centred, principal_points, tfidf
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs

from . import clustering

_SAMPLE, _MOST_CLUSTERS, _LEAST_CLUSTER_SIZE = 3000, 30, 20
# Trust rises from 0 to 1 between these ratios of the embeddings' gain to the words' own.
_NO_TRUST, _FULL_TRUST = 0.25, 0.75
# Both gains are raised by this many nats. So where the words show little themselves, the
# embeddings get the benefit of the doubt.
_BENEFIT = 5
# Few documents share so few words that a good encoder can seem lost.
_TOO_FEW_TO_ENOUGH = 100, 400


def judge_encoder(corpus: PackedCorpus, embeddings: Floats | None) -> float:
    """From 0, if the embeddings are best left out, to 1."""
    if embeddings is None:
        return 0
    random, runner = np.random.default_rng(0), Runner(1)
    rows = random.permutation(np.flatnonzero(np.diff(corpus.offsets)))[:_SAMPLE]
    count = min(len(rows) // _LEAST_CLUSTER_SIZE, _MOST_CLUSTERS)
    if count < 2:
        return 1
    sample = corpus.take(rows)
    words = tfidf(sample.over(np.flatnonzero(sample.frequencies(in_documents=True))), 1).matrix()

    def gain(words: csr_array, points: Floats | None = None) -> float:
        if points is None:
            points = principal_points(SparseProducts.of(words, runner), count, random)
        points, weights = centred(points), np.ones(len(rows), np.float32)
        return _gain(words, clustering.fine_clusters(points, weights, count, random, runner, 3))

    with single_threaded_libraries():
        own, other = gain(words), gain(words, directions(embeddings[rows]))
        # Among few documents, clusters made from words predict even shuffled words.
        if (fewness := 1 - len(rows) / _SAMPLE) and other < _FULL_TRUST * own:
            shuffled = csr_array(
                (words.data.copy(), random.permutation(words.indices), words.indptr.copy()),
                words.shape,
            )
            shuffled.sum_duplicates()
            own -= fewness * max(gain(shuffled), 0)
    ratio = (other + _BENEFIT) / (max(own, 0) + _BENEFIT)
    trust = np.interp(ratio, [_NO_TRUST, _FULL_TRUST], [0, 1])
    return float(np.interp(len(rows), _TOO_FEW_TO_ENOUGH, [1, trust]))


def _gain(words: csr_array, labels: Longs) -> float:
    """How much likelier the words are, in nats, by the rest of their cluster than by chance."""
    counts = words.T @ np.eye(labels.max() + 1)[labels]
    clusters, shares = np.repeat(labels, np.diff(words.indptr)), counts.sum(axis=0) / counts.sum()
    by_chance = (counts.sum(axis=1)[words.indices] - words.data) * shares[clusters]
    lifts = (counts[words.indices, clusters] - words.data + 1e-6) / (by_chance + 1e-6)
    return float(words.data @ np.log((1 + lifts) / 2))
