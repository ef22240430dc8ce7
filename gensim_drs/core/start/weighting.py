"""tf-idf, with more weight for the frequent words that name a subject.

Frequency alone cannot tell "haskell" from "problem". Co-occurrence can: a word that names a subject
never meets the words of other subjects, and an everyday word meets all words as often as by chance.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.start import tfidf
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats, Longs

from .settings import StartSettings

_FREQUENT_WORDS, _SAMPLED_ENTRIES = 300, 250_000
# Every word's topicality is raised by this much, so that no word loses all of its weight.
_FLOOR = 0.1
# A word is taken for an average one until about this many meetings are expected of it.
_PRIOR_MEETINGS = 10


def weighted_words(corpus: PackedCorpus, settings: StartSettings, runner: Runner) -> csr_array:
    """Rows of length 1."""
    weights = (topicality(corpus, runner) + _FLOOR) ** settings.topicality_power
    return tfidf(corpus, settings.idf_power, weights).matrix()


def topicality(corpus: PackedCorpus, runner: Runner) -> Doubles:
    """For each word, the share of its expected meetings with frequent words that do not happen.

    A word that is not frequent itself gets the average.
    """
    if (step := len(corpus.words) // _SAMPLED_ENTRIES + 1) > 1:
        corpus = corpus.take(np.arange(0, len(corpus), step))
    frequencies = corpus.frequencies(in_documents=True)
    frequent = np.argsort(-frequencies, kind="stable")[:_FREQUENT_WORDS]
    columns = np.full(corpus.num_terms, len(frequent))  # the other words share a last column
    columns[frequent] = np.arange(len(frequent))

    def meetings_of(starts: Longs, stops: Longs) -> Floats:
        uses = np.zeros((len(starts), len(frequent) + 1), np.float32)
        rows = np.repeat(np.arange(len(starts)), stops - starts)
        uses[rows, columns[corpus.words[starts[0] : stops[-1]]]] = 1
        return uses.T @ uses

    meetings = runner.total(meetings_of, corpus.offsets[:-1], corpus.offsets[1:])[:-1, :-1]
    np.fill_diagonal(meetings, 0)
    totals = meetings.sum(axis=1)
    expected = np.outer(totals, totals) / np.maximum(totals.sum() - totals, 1)[:, None]
    np.fill_diagonal(expected, 0)

    # A Poisson count falls short of its mean by this much on average, through chance alone.
    mode = expected.astype(np.int64)
    log_factorials = gammaln(np.arange(mode.max(initial=0) + 1) + 1)
    logs = np.log(np.maximum(expected, 1e-300))
    by_chance = np.exp((mode + 1) * logs - expected - log_factorials[mode])
    missing = (np.maximum(expected - meetings, 0) - by_chance).sum(axis=1)
    possible = (expected - by_chance).sum(axis=1)

    average = missing.sum() / (possible.sum() + _PRIOR_MEETINGS)
    shares = np.full(corpus.num_terms, average)
    shares[frequent] = (missing + _PRIOR_MEETINGS * average) / (possible + _PRIOR_MEETINGS)
    return np.maximum(shares, 0)
