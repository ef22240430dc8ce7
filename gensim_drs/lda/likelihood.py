"""How well a model explains documents."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, gammaln

from gensim_drs.core.counts import Counts, column_shares, pseudo_counts
from gensim_drs.core.priors import LogitPrior, shared_eta
from guided_topics.core.corpus import PackedCorpus, pack_corpus
from guided_topics.kernels.arrays import Doubles, Floats


def check_gamma(gamma: ArrayLike, num_documents: int, num_topics: int) -> Floats:
    """θ from the pseudo-counts that ``inference`` returns."""
    table = np.asarray(gamma, np.float64)
    if table.shape != (num_documents, num_topics):
        raise ValueError(f"gamma has shape {table.shape}, not {(num_documents, num_topics)}.")
    if not (np.isfinite(table).all() and (table >= 0).all() and table.sum(axis=1).all()):
        raise ValueError("gamma must be finite and not negative, with no row of zeros.")
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


def evidence_bound(
    state: Counts, prior: LogitPrior, corpus: PackedCorpus, topics: Floats, document_scale: float
) -> float:
    """A variational lower bound on log p(corpus), in nats, of the same form as gensim's.

    Each λ gets a Gaussian around its value in `topics`, and each topic its Dirichlet.
    """
    topics = np.maximum(topics, 1e-30, dtype=np.float64)
    deviations = np.log(topics) - prior.mean[: prior.num_topics]
    deviations -= deviations.mean(axis=1, keepdims=True)
    expected_counts = topics * (corpus.lengths() * (1 - state.background_share))[:, None]
    variances = 1 / (expected_counts + prior.precision)
    for _ in range(20):  # any variances give a bound; these steps tighten it
        best = 1 / (expected_counts * np.exp(np.minimum(variances, 40) / 2) + prior.precision)
        variances = np.minimum(variances**0.75 * best**0.25, 40)
    scaled = variances * prior.precision
    document_cost = np.sum(scaled + prior.precision * deviations**2 - 1 - np.log(scaled)) / 2

    # By Jensen's inequality, E log θ is at least the logarithm of this.
    typical_topics = topics / np.sum(topics * np.exp(variances / 2), axis=1, keepdims=True)
    posterior, used = pseudo_counts(state), np.flatnonzero(np.bincount(corpus.words))
    expected_logs = digamma(posterior[:, used]) - digamma(posterior.sum(axis=1, keepdims=True))
    words = _log_likelihood(state, corpus.over(used), typical_topics, expected_logs)
    return float(document_scale * (words - document_cost) - _topic_cost(state, posterior))


def _topic_cost(state: Counts, posterior: Doubles) -> float:
    """How far the topics' Dirichlets are from their priors. A cell with no count adds nothing."""
    priors = [*np.broadcast_to(state.eta, state.sstats.shape), shared_eta(state.eta)]
    cost = 0.0
    for parameters, prior in zip(posterior, priors, strict=True):
        total, seen = parameters.sum(), np.flatnonzero(parameters != prior)
        after, before = parameters[seen], prior[seen].astype(np.float64)
        cost += np.sum((after - before) * (digamma(after) - digamma(total)))
        cost += np.sum(gammaln(before) - gammaln(after))
        cost += gammaln(total) - gammaln(prior.sum(dtype=np.float64))
    return cost


def split_tokens(corpus: PackedCorpus) -> tuple[PackedCorpus, PackedCorpus]:
    """Deal each token to one of two halves, at random but alike on every call."""
    random = np.random.default_rng(0)
    fractions, wholes = np.modf(corpus.counts)
    first = random.binomial(wholes.astype(np.int64), 0.5) + fractions * random.integers(
        2, size=len(wholes)
    )
    return pack_corpus(corpus.matrix(first)), pack_corpus(corpus.matrix(corpus.counts - first))


def perplexity(state: Counts, corpus: PackedCorpus, topics: Floats) -> float:
    if not len(corpus.words):
        raise ValueError("These documents hold too few words to measure perplexity on.")
    table = pseudo_counts(state)
    logs = np.log(table / table.sum(axis=1, keepdims=True))
    return float(np.exp(-_log_likelihood(state, corpus, topics, logs) / corpus.lengths().sum()))


def _log_likelihood(
    state: Counts, corpus: PackedCorpus, topics: np.ndarray, word_logs: Doubles
) -> float:
    """Σ count × log Σ_k mixture × exp(word_logs), with the background as the last k."""
    with np.errstate(divide="ignore"):  # a background of no share
        word_logs = word_logs + np.log(column_shares(state))[:, None]
    peaks = word_logs.max(axis=0)
    table = np.ascontiguousarray(np.exp(word_logs - peaks).T)
    mixtures = np.column_stack([topics, np.ones(len(topics))])
    total = 0.0
    for rows, part in corpus.chunks(256):
        own_mixtures = np.repeat(mixtures[rows], np.diff(part.offsets), axis=0)
        probabilities = np.einsum("ek,ek->e", own_mixtures, table[part.words])
        total += float(np.sum(part.counts * (np.log(probabilities) + peaks[part.words])))
    return total
