"""The default's Siamese epochs against a twin that visits every word and document."""

import numpy as np
import pytest
from scipy import sparse

from guided_topics.core.corpus import pack_corpus
from spacy_sltm.core.topics import contrast


def lift(values, sizes, has_word, others, prior):
    """The mean value for a unit of size, in documents with the word over that in the rest."""
    average = prior * values.sum(axis=0) / sizes.sum()
    inside = (others[0][has_word].sum(axis=0) + average) / (others[1][has_word].sum() + prior)
    return inside / ((values[~has_word].sum(axis=0) + average) / (sizes[~has_word].sum() + prior))


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_an_epoch_minimises_the_loss_for_the_twins_lifts(alpha, monkeypatch):
    generator = np.random.default_rng(0)
    counts = generator.poisson(0.6, (40, 7))
    counts[:, 0] += 1  # a word without negative documents
    w2, present = generator.dirichlet(np.ones(7), 3).T, counts > 0
    monkeypatch.setattr(contrast, "EPOCHS", 1)
    corpus = pack_corpus(sparse.csr_array(counts))
    found, [loss] = contrast.fit_contrast(w2, corpus, alpha)

    gains = np.empty_like(w2)
    for word, has_word in enumerate(present.T):
        rest = np.delete(present, word, axis=1)
        others = rest @ np.delete(w2, word, axis=0), rest.sum(axis=1)
        by_words = lift(present @ w2, present.sum(axis=1), has_word, others, 250)
        gains[word] = 2 * alpha * np.log(by_words)

    def loss_of(table):
        return (table * (np.log(table / w2) - gains)).sum(axis=0).mean()

    assert loss == pytest.approx(loss_of(found), abs=1e-6)
    for _ in range(20):
        moved = found * np.exp(generator.normal(0, 0.01, found.shape))
        assert loss_of(moved / moved.sum(axis=0)) > loss


def test_a_word_that_never_meets_its_topic_falls_behind_one_that_does():
    # Words 0 and 1 meet, 2 goes with 3, and topic 0 starts out unable to tell 1 from 2.
    corpus = pack_corpus([[(0, 1), (1, 1)], [(2, 1), (3, 1)]] * 200)
    start = np.array([[0.5, 0.2, 0.2, 0.1], [0.1, 0.2, 0.2, 0.5]]).T
    found, _ = contrast.fit_contrast(start, corpus, 0.5)
    assert found[1, 0] > 2 * found[2, 0]
    assert found[2, 1] > 2 * found[1, 1]
