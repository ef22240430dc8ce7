import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array

from gensim_drs import DrsLdaModel
from gensim_drs.core.background import settled, thinned
from gensim_drs.core.counts import spread_rare_words
from guided_topics.core.corpus import pack_corpus
from guided_topics.kernels.arrays import row_shares
from guided_topics.sharding.placement import table_memory


def test_long_documents_are_thinned_evenly_and_short_ones_keep_every_token():
    counts = np.random.default_rng(0).random((2100, 400)) < np.tile([0.02, 1, 0], 700)[:, None]
    kept = thinned(pack_corpus(csr_array(counts)), 0.5, 50).matrix().toarray()
    np.testing.assert_array_equal(kept[::3], counts[::3])
    np.testing.assert_array_equal(kept, kept.round())
    np.testing.assert_allclose(kept[1::3].reshape(700, 5, 80).sum(axis=2), 10, atol=1)


@pytest.mark.parametrize(("share", "expected"), [(0, [1, 4, 100]), (0.5, [1, 3, 19])])
def test_repeats_of_a_word_are_thinned_by_the_share(share, expected):
    corpus = pack_corpus([[(0, 1), (1, 4), (2, 100)]])
    np.testing.assert_array_equal(thinned(corpus, share, np.inf).counts, expected)


def test_fractions_of_tokens_stay():
    corpus = pack_corpus([[(0, 0.5), (1, 0.75), (2, 100.25)]])
    np.testing.assert_array_equal(thinned(corpus, 0.5, 10).counts % 1, [0.5, 0.75, 0.25])


def test_shared_words_sink_and_rare_ones_return_to_their_topics():
    counts = np.array([[100.0, 0], [100, 100], [0, 0], [0, 0]])
    topic_sums = np.array([[9, 0], [5, 5], [1, 3], [0, 0]])
    counts = settled(counts, topic_sums, np.array([100.0, 200, 2, 7]), 0.75)
    own, shared, rare, unsampled = counts
    assert own.tolist() == [100, 0]
    np.testing.assert_allclose(shared, 100 * 0.5**0.45)
    assert rare.tolist() == [0.5, 1.5]
    assert not unsampled.any()


def test_final_counts_match_numpy(build):
    random = np.random.default_rng(0)
    counts = random.poisson(random.exponential(3, (300, 1)), (300, 11)) * 1.0
    sums = np.int64(2**24 * random.random((300, 11)) ** 4) * (np.arange(300) > 0)[:, None]
    totals = counts.sum(axis=1, keepdims=True)

    spread = (20 / np.maximum(totals, 20)) ** 2 * sums.any(axis=1, keepdims=True)
    shares = row_shares(sums * (sums >= sums.max(axis=1, keepdims=True) // 10))
    expected = (1 - spread) * counts + spread * totals * shares
    np.testing.assert_allclose(spread_rare_words(counts, sums, 1), expected, atol=1e-5)

    frequencies, shares = totals[:, 0] + np.arange(300) % 6, row_shares(sums)
    returned = shares * np.minimum(frequencies[:, None] - totals, 3)
    expected = returned * (returned >= 0.05) + counts * shares**0.3
    found = settled(counts, sums, frequencies, 0.5)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("unit", [1, 0.3])
def test_no_word_gets_more_tokens_than_it_has(unit):
    random = np.random.default_rng(0)
    counts = random.poisson(0.1, (5000, 7)) * float(unit)
    frequencies = counts.sum(axis=1) + random.poisson(2, 5000) * unit
    counts = settled(counts, random.integers(2**24, size=(5000, 7)), frequencies, 0.9)
    assert (counts.sum(axis=1) <= frequencies).all()
    assert counts[-1000:].sum() > 0.7 * frequencies[-1000:].sum()


def test_a_fit_stays_near_the_memory_that_it_checks_for():
    counts = csr_array(np.random.default_rng(0).random((500, 20_000)) < 0.01)
    tracemalloc.start()
    DrsLdaModel(counts, 100, background=0.5, init="random", iterations=2, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * table_memory(100, 20_500)


def test_one_huge_document_does_not_take_over_a_topic(fit, planted):
    corpus = [*planted.corpus, [(0, 1), (85, 5000), (86, 5000)]]
    assert fit(corpus=corpus, background=0).get_topics()[:, 85].max() > 0.2
    model = fit(corpus=corpus, background=0.4)
    assert model.get_topics()[:, 85].max() < 0.15
    totals = model.state.sstats.sum(axis=0) + model.state.background_counts
    np.testing.assert_array_equal(totals, pack_corpus(corpus, 100).matrix().sum(axis=0))


def test_the_likelihood_is_per_token_that_was_sampled(fit, planted):
    def likelihood(repeats):
        corpus = [*planted.corpus, [(word, repeats * n) for word, n in planted.corpus[0]]]
        return fit(corpus=corpus, background=0.5).history[-1]["log_likelihood"]

    assert abs(likelihood(200) - likelihood(1)) < 0.2
