"""From documents' assignments to a model, and from a model to shares that agree with them."""

import copy

import numpy as np

from gensim_drs.core.background import longest_length, settled, thinned
from gensim_drs.core.centroids import Centroids
from gensim_drs.core.counts import State
from gensim_drs.core.duplicates import without_surplus
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.priors import shared_eta
from gensim_drs.core.seeds import expanded_seeds, seed_cooccurrence, seeded_eta
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats, Longs
from guided_topics.sharding.shards import Size

_BACKGROUND_STEPS = 3
_ROUGH_TOLERANCE = 1e-2
# The one step of iterative scaling is this many times as long as the usual, cautious one.
_SCALING_STEP = 2
# In log odds. The last is more than any text's words and embedding can outweigh.
_PRIOR_STRENGTHS = 2.0 ** np.arange(-1, 16)


def assigned_shares(
    inferrer: Inferrer,
    corpus: PackedCorpus,
    embeddings: Floats | None,
    assignments: Longs,
    tolerance: float,
) -> Floats:
    """Infer each document's shares under the weakest prior that lets its assigned topic lead.

    Most documents need none, and one whose assignment is -1 gets none.
    """
    shares = inferrer.topics(corpus, tolerance, None, embeddings)
    rows = np.flatnonzero(assignments >= 0)
    for strength in _PRIOR_STRENGTHS:
        if not len(rows := rows[shares[rows].argmax(axis=1) != assignments[rows]]):
            break
        shifts = np.zeros((len(rows), shares.shape[1]), np.float32)
        shifts[np.arange(len(rows)), assignments[rows]] = strength
        vectors = None if embeddings is None else embeddings[rows]
        shares[rows] = inferrer.topics(corpus.take(rows), tolerance, None, vectors, shifts)
    return shares


def recount(
    fitted: State,
    corpus: PackedCorpus,
    embeddings: Floats | None,
    assignments: Longs,
    seeds: list[list[int]],
) -> State:
    """Count a model afresh from the documents' assignments. `seeds` has a list for each topic.

    Only the priors' strengths, the background's share and the verdict on the encoder come from the
    `fitted` state. Each document first gives all its words to its topic. One step of EM then lets
    it give some to a second topic, without which few documents would mention two. One step of
    iterative scaling raises a word in a topic if the model puts fewer of its documents there than
    the assignments do, so that new texts follow a person's corrections.
    """
    state, num_topics = copy.copy(fitted), len(seeds)
    frequencies = np.bincount(corpus.words, corpus.counts, corpus.num_terms).astype(np.float64)
    state.alpha = np.full(num_topics, np.median(fitted.alpha), fitted.alpha.dtype)
    state.eta = np.full(corpus.num_terms, np.median(shared_eta(fitted.eta)), fitted.eta.dtype)
    state.numdocs, state.companions = len(corpus), None
    if any(seeds):
        state.eta = seeded_eta(state.eta, seeds, frequencies, num_topics)
        state.companions = expanded_seeds(seed_cooccurrence(corpus, seeds), num_topics)

    rows = np.flatnonzero(assignments >= 0)
    members, topics = corpus.take(rows), assignments[rows]
    vectors = None if embeddings is None or not fitted.meanings else embeddings[rows]
    if vectors is not None:
        trust = fitted.encoder_trust
        state.meanings = Centroids.fitted(vectors, topics, num_topics, trust, Runner(1))

    share, presence = fitted.background_share, members.matrix(np.ones_like(members.counts))
    kept = without_surplus(members) if len(members.words) else members
    if share and len(members.words):
        kept = thinned(kept, share, longest_length(Size.of(members), share))

    def count(uses: Doubles, shares: Floats) -> None:
        if share:
            topical = _beside_background(uses, share)
            uses = settled(topical, presence.T @ shares, frequencies, share)
        state.sstats = np.ascontiguousarray(uses.T, np.float64)
        state.background_counts = np.maximum(frequencies - uses.sum(axis=1), 0)

    shares = np.eye(num_topics, dtype=np.float32)[topics]
    count(assigned := kept.matrix().T @ shares, shares)
    inferrer = Inferrer.of(state, None)
    inferred = inferrer.topics(members, _ROUGH_TOLERANCE, None, vectors)
    scales = ((assigned + 1) / (kept.matrix().T @ inferred + 1)) ** _SCALING_STEP
    shares = (shares + inferred) / 2
    uses = inferrer.word_counts(kept, shares).T * scales
    count(uses * (assigned.sum(axis=1) / np.maximum(uses.sum(axis=1), 1e-30))[:, None], shares)
    return state


def _beside_background(uses: Doubles, share: float) -> Doubles:
    """Keep the part of the topics' uses of words, (V, K), that the background does not explain."""
    topical, common = uses.astype(np.float64), uses.sum(axis=1)
    for _ in range(_BACKGROUND_STEPS):
        by_topic = (1 - share) * topical / (topical.sum(axis=0) + 1e-9)
        by_background = share * common / (common.sum() + 1e-9)
        topical = uses * by_topic / (by_topic + by_background[:, None] + 1e-30)
        common = (uses - topical).sum(axis=1)
    return topical
