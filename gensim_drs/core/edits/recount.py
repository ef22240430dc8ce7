"""From documents' assignments to a model, and from a model to shares that agree with them."""

import copy
from dataclasses import replace

import numpy as np

from gensim_drs.core.background import longest_length, settled, thinned
from gensim_drs.core.centroids import Centroids
from gensim_drs.core.counts import State
from gensim_drs.core.duplicates import without_surplus
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.priors import shared_eta
from gensim_drs.core.seeds import expanded_seeds, seed_cooccurrence, seeded_eta
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.products import SparseProducts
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
    with Runner(None) as runner:
        shares = inferrer.topics_on(runner, corpus, tolerance, embeddings)
        rows = np.flatnonzero((assignments >= 0) & (shares.argmax(axis=1) != assignments))
        for strength in _PRIOR_STRENGTHS:
            if not len(rows):
                break
            shifts = np.zeros((len(rows), shares.shape[1]), np.float32)
            shifts[np.arange(len(rows)), assignments[rows]] = strength
            vectors = None if embeddings is None else embeddings[rows]
            shares[rows] = inferrer.topics_on(runner, corpus.take(rows), tolerance, vectors, shifts)
            rows = rows[shares[rows].argmax(axis=1) != assignments[rows]]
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
    state, num_topics, frequencies = copy.copy(fitted), len(seeds), corpus.frequencies()
    state.alpha = np.full(num_topics, np.median(fitted.alpha), fitted.alpha.dtype)
    state.eta = np.full(corpus.num_terms, np.median(shared_eta(fitted.eta)), fitted.eta.dtype)
    state.numdocs, state.companions = len(corpus), None
    if any(seeds):
        state.eta = seeded_eta(state.eta, seeds, frequencies, num_topics)
        state.companions = expanded_seeds(seed_cooccurrence(corpus, seeds), num_topics)

    rows = np.flatnonzero(assignments >= 0)
    members, topics = corpus if len(rows) == len(corpus) else corpus.take(rows), assignments[rows]
    share, presence = fitted.background_share, replace(members, counts=np.ones_like(members.counts))

    def by_word(entries: PackedCorpus, shares: Floats) -> Floats:
        """Give each document's counts to its topics, by their shares: (V, K)."""
        return SparseProducts.of(entries.matrix(), runner).T @ shares

    def count(uses: np.ndarray, topic_sums: Floats) -> None:
        if share:
            uses = settled(_beside_background(uses, share), topic_sums, frequencies, share)
        state.sstats = np.ascontiguousarray(uses.T, np.float64)
        state.background_counts = np.maximum(frequencies - uses.sum(axis=1), 0)

    with Runner(None) as runner:
        evidence = None
        if embeddings is not None and fitted.meanings:
            trust = fitted.encoder_trust
            state.meanings = Centroids.fitted(embeddings, assignments, num_topics, trust, runner)
            evidence = state.meanings.all_evidence(embeddings, runner)[rows]
        shares = np.eye(num_topics, dtype=np.float32)[topics]
        kept, topic_sums = runner.results(
            lambda: _kept(members, share), lambda: by_word(presence, shares)
        )
        count(assigned := by_word(kept, shares), topic_sums)
        inferrer = Inferrer.of(state, None)
        inferred = inferrer.topics_on(runner, members, _ROUGH_TOLERANCE, shifts=evidence)
        shares += inferred
        shares /= 2
        uses, scales, topic_sums = runner.results(
            lambda: inferrer.word_counts(kept, shares).T,
            lambda: ((assigned + 1) / (by_word(kept, inferred) + 1)) ** _SCALING_STEP,
            lambda: by_word(presence, shares),
        )
    uses = uses * scales
    count(uses * (assigned.sum(axis=1) / np.maximum(uses.sum(axis=1), 1e-30))[:, None], topic_sums)
    return state


def _kept(members: PackedCorpus, share: float) -> PackedCorpus:
    """The tokens that a fit's sampler would see."""
    if not len(members.words):
        return members
    return thinned(without_surplus(members), share, longest_length(Size.of(members), share))


def _beside_background(uses: Doubles, share: float) -> Doubles:
    """Keep the part of the topics' uses of words, (V, K), that the background does not explain."""
    topical = uses.astype(np.float64)
    common = totals = np.einsum("vk->v", topical)
    for _ in range(_BACKGROUND_STEPS):
        topical *= (1 - share) / (np.einsum("vk->k", topical) + 1e-9)
        topical /= topical + (share * common / (common.sum() + 1e-9) + 1e-30)[:, None]
        topical *= uses
        common = np.maximum(totals - np.einsum("vk->v", topical), 0)
    return topical
