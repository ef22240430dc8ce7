import numpy as np
import pytest
from scipy.sparse import csr_array

from gensim_drs import DrsLdaModel
from gensim_drs.core import readings
from guided_topics.core.corpus import pack_corpus


@pytest.fixture(scope="module", params=[3, 13])
def fitted(request):
    """The documents have from no word to hundreds, and so need different numbers of steps."""
    random = np.random.default_rng(0)
    counts = random.poisson(random.choice([0, 0.002, 0.01, 0.1, 2], 90)[:, None], (90, 900))
    model = DrsLdaModel(csr_array(counts), request.param, random_state=0, iterations=3)
    return model, pack_corpus(csr_array(counts))


def test_a_document_gets_the_same_bits_beside_any_others(fitted):
    model, corpus = fitted
    shifts = np.random.default_rng(1).random((len(corpus), model.num_topics), np.float32)
    for rows in np.arange(len(corpus)), np.flatnonzero(np.diff(corpus.offsets) < 200):
        infer = model._inferrer().topics
        alone = [infer(corpus.rows(at, at + 1), 1e-3, 1, None, shifts[[at]])[0] for at in rows]
        np.testing.assert_array_equal(infer(corpus.take(rows), 1e-3, 1, None, shifts[rows]), alone)


def test_word_counts_are_the_sums_of_the_entries(fitted):
    model, corpus = fitted
    inferrer, topics = model._inferrer(), model.transform(corpus)
    expected = np.zeros((corpus.num_terms, model.num_topics))
    np.add.at(expected, corpus.words, inferrer.entry_counts(corpus, topics))
    np.testing.assert_allclose(inferrer.word_counts(corpus, topics), expected.T, rtol=1e-12)


def test_closeness_is_the_cosine_to_the_main_topic(fitted):
    (model, corpus), main = fitted, np.arange(90) % 2 * 2
    state, counts = model.state, corpus.matrix().toarray()
    idf = np.log1p(state.numdocs / (state.sstats.sum(axis=0) + state.background_counts + 1)) ** 2
    documents, centres = np.log1p(counts) * idf, (state.sstats[main] * idf) ** 0.75
    norms = np.linalg.norm(documents, axis=1) * np.linalg.norm(centres, axis=1) + 1e-20
    expected = (documents * centres).sum(axis=1) / norms
    np.testing.assert_allclose(readings._word_closeness(state, corpus, main), expected, atol=1e-5)
