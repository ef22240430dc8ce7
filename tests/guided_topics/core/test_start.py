import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.corpus import pack_corpus
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import tfidf, word_evidence
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import unit_rows


def test_a_document_is_judged_nearly_as_if_its_words_were_left_out():
    random = np.random.default_rng(0)
    weights = random.random((200, 30)) * (random.random((200, 30)) < 0.5)
    groups = np.eye(3, dtype=np.float32)[np.arange(200) % 3]
    evidence = word_evidence(SparseProducts.of(csr_array(weights), Runner(1)), groups, 0.1)

    counts = weights.T @ groups + 0.1
    others = counts - np.outer(weights[0], groups[0])
    left_out, kept_in = (weights[0] @ np.log(c / counts.sum(axis=0)) for c in (others, counts))
    np.testing.assert_allclose(evidence[0], left_out, atol=(kept_in - left_out).max() / 10)


def test_tfidf_matches_numpy_for_counts_of_any_size(build):
    random = np.random.default_rng(0)
    counts = (
        random.choice([0, 0, 1, 3, 0.25, 63, 64, 5000], (40, 9)) * (np.arange(40) % 7 > 0)[:, None]
    )
    corpus, weights = pack_corpus(csr_array(counts)), random.random(9)
    idf = np.log(41 / (np.count_nonzero(counts, axis=0) + 0.5))
    expected = unit_rows(np.log1p(counts) * idf**0.5 * weights)
    np.testing.assert_allclose(tfidf(corpus, 0.5, weights).matrix().toarray(), expected, rtol=1e-5)
    np.testing.assert_array_equal(corpus.frequencies(), counts.sum(axis=0))
    np.testing.assert_array_equal(corpus.lengths(in_tokens=True), np.ceil(counts).sum(axis=1))


def test_each_group_has_its_own_prior_in_any_strip():
    random = np.random.default_rng(0)
    weights, groups = csr_array(random.random((50, 30))), np.float32(random.random((50, 43)))
    priors = np.float32(random.random(43))
    with Runner(3) as runner:
        words = SparseProducts.of(weights, runner)
        alone = [word_evidence(words, groups[:, [k]], float(p)) for k, p in enumerate(priors)]
        np.testing.assert_allclose(
            word_evidence(words, groups, priors), np.hstack(alone), rtol=1e-5
        )
