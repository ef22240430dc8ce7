import numpy as np
from scipy.sparse import csr_array

from gensim_drs.thinning import thinned
from guided_topics.corpus import pack_corpus


def test_long_documents_keep_their_proportions_and_short_ones_every_token():
    counts = np.random.default_rng(0).poisson(np.tile([0.2, 30, 0], 700)[:, None], (2100, 10))
    kept = thinned(pack_corpus(csr_array(counts)), 50).matrix().toarray()
    lengths = counts.sum(axis=1, keepdims=True)
    np.testing.assert_array_equal(kept[::3], counts[::3])
    np.testing.assert_array_equal(kept, kept.round())
    np.testing.assert_allclose(kept[1::3], 50 * counts[1::3] / lengths[1::3], atol=1)
    np.testing.assert_allclose(kept[1::3].sum(axis=1), 50, atol=1)


def test_fractions_of_tokens_stay():
    corpus = pack_corpus([[(0, 0.5), (1, 0.75), (2, 100.25)]])
    np.testing.assert_array_equal(thinned(corpus, 10).counts % 1, [0.5, 0.75, 0.25])


def test_one_huge_document_does_not_take_over_a_topic(fit, planted):
    corpus = [*planted.corpus, [(0, 1), (85, 5000), (86, 5000)]]
    assert fit(corpus=corpus, background=0).get_topics()[:, 85].max() > 0.2
    model = fit(corpus=corpus, background=0.4)
    assert model.get_topics()[:, 85].max() < 0.1
    totals = model.state.sstats.sum(axis=0) + model.state.background_counts
    np.testing.assert_array_equal(totals, pack_corpus(corpus, 100).matrix().sum(axis=0))


def test_the_likelihood_is_per_token_that_was_sampled(fit, planted):
    def likelihood(repeats):
        corpus = [*planted.corpus, [(word, repeats * n) for word, n in planted.corpus[0]]]
        return fit(corpus=corpus, background=0.5).history[-1]["log_likelihood"]

    assert abs(likelihood(200) - likelihood(1)) < 0.2
