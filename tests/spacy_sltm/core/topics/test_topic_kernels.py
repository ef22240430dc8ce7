"""The topic stage's kernels against slow NumPy twins."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import chisquare

from guided_topics import kernels
from guided_topics.core import gibbs
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.randomness import key_for
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import Tokens
from guided_topics.kernels.arrays import padded_table, row_shares
from spacy_sltm.core.topics.likelihood import allot_topics

pytestmark = pytest.mark.usefixtures("build")

DOCUMENTS, WORDS, TOPICS, PAIRS, ALPHA = 7, 6, 11, 12, 0.6


class Siamese:
    """A small batch, with repeated rows, an unlabelled document and a pair without a negative."""

    def __init__(self, real_valued):
        generator = np.random.default_rng(1)
        self.real_valued = real_valued
        self.documents, self.negatives = generator.integers(DOCUMENTS, size=(2, PAIRS), dtype="i")
        self.negatives[0] = -1
        self.words = generator.integers(WORDS, size=PAIRS, dtype="i")
        self.frequencies = generator.uniform(-0.1, 0.3, PAIRS).astype("f")
        self.targets = generator.uniform(0.1, 0.9, (DOCUMENTS, 1 if real_valued else 3))
        self.targets[2] = 0
        self.weights = [
            generator.dirichlet(np.ones(TOPICS), DOCUMENTS),
            generator.dirichlet(np.ones(WORDS), TOPICS).T,
            generator.dirichlet(np.ones(3), TOPICS).T[: self.targets.shape[1]],
        ]

    def pairs(self):
        return zip(self.documents, self.words, self.negatives, self.frequencies, strict=True)

    def loss(self, w1, w2, w3):
        """Equations 7 and 8, summed over the batch."""
        if self.real_valued:
            label_losses = (np.abs(w1 @ w3.T - self.targets) * (self.targets > 0)).sum(axis=1)
        else:
            label_losses = -(self.targets * np.log(w1 @ w3.T)).sum(axis=1)
        total = 0
        for document, word, negative, frequency in self.pairs():
            gap = frequency - w2[word] @ w1[document] + (negative >= 0) * w2[word] @ w1[negative]
            labels = label_losses[document] + (negative >= 0) * label_losses[negative]
            total += ALPHA * abs(gap) + (1 - ALPHA) * labels
        return total

    def finite_differences(self, which):
        gradient = np.zeros_like(self.weights[which])
        for cell in np.ndindex(gradient.shape):
            for sign in (1, -1):
                moved = [table.copy() for table in self.weights]
                moved[which][cell] += sign * 1e-7
                gradient[cell] += sign * self.loss(*moved) / 2e-7
        return gradient

    def step(self, rate, scale=1.0):
        """Run the kernel, on a W2 whose columns sum to `scale`."""
        w1, w2, w3 = map(padded_table, self.weights)
        w2 *= scale
        totals = w2.sum(axis=0, dtype=float)
        rows, labels = np.nonzero(self.targets)
        loss, kept = kernels.active.siamese_steps(
            self.documents, self.words, self.negatives, self.frequencies,
            np.searchsorted(rows, np.arange(DOCUMENTS + 1)), labels.astype("i"),
            self.targets[rows, labels].astype("f"), self.real_valued, ALPHA,
            rate, rate, rate, 100, TOPICS, w1, w2, totals, w3,
        )  # fmt: skip
        assert not any(table[:, TOPICS:].any() for table in (w1, w2, w3))
        return loss, kept, [w1[:, :TOPICS], w2[:, :TOPICS] / totals[:TOPICS], w3[:, :TOPICS]]


@pytest.mark.parametrize("scale", [1.0, 2.0, 100.0])
@pytest.mark.parametrize("real_valued", [False, True])
def test_a_siamese_step_follows_the_finite_difference_gradient(real_valued, scale):
    batch, rate = Siamese(real_valued), 0.02
    loss, kept, moved = batch.step(rate, scale)

    assert (loss, kept) == (pytest.approx(batch.loss(*batch.weights), rel=1e-5), 1)
    for which, axis in enumerate([1, 0, None if real_valued else 0]):
        expected = batch.weights[which] * np.exp(-rate * batch.finite_differences(which))
        expected /= 1 if axis is None else expected.sum(axis=axis, keepdims=True)
        assert np.abs(expected / batch.weights[which] - 1).max() > 1e-3
        np.testing.assert_allclose(moved[which], expected, rtol=1e-5)


@pytest.mark.parametrize("real_valued", [False, True])
def test_a_step_that_raises_the_loss_is_undone(real_valued):
    batch = Siamese(real_valued)
    _, kept, moved = batch.step(rate=-0.02)
    assert kept == 0
    for after, before in zip(moved, batch.weights, strict=True):
        np.testing.assert_allclose(after, before, rtol=1e-6)


def draw_negatives(holders, num_documents, draws):
    negatives = np.empty(draws, "i")
    kernels.active.draw_negatives(
        np.ones(draws, "i"), np.array([0, 1, 1 + len(holders)]), np.array([4, *holders], "i"),
        num_documents, 7, negatives, 0, draws,
    )  # fmt: skip
    return negatives


@pytest.mark.parametrize("holders", [[0], [9], [0, 1, 5, 6, 9], [1, 2, 3, 4, 5, 6, 7, 8]])
def test_negatives_come_evenly_from_the_documents_that_lack_the_word(holders):
    drawn, counts = np.unique(draw_negatives(holders, 10, 5000), return_counts=True)
    assert drawn.tolist() == np.setdiff1d(range(10), holders).tolist()
    assert chisquare(counts).pvalue > 1e-3


def test_a_word_in_every_document_has_no_negative():
    assert draw_negatives(range(10), 10, 3).tolist() == [-1, -1, -1]


@pytest.mark.parametrize("count", [1.0, 0.5])
@pytest.mark.parametrize("num_documents", [5, 128], ids=["one at a time", "in batches"])
def test_a_collapsed_sweep_leaves_each_token_out_of_both_counts(num_documents, count):
    # Each word occurs once, so no draw changes the counts that another one sees.
    size, runner, generator = 2 * num_documents, Runner(1), np.random.default_rng(0)
    corpus = pack_corpus([[(2 * row, count), (2 * row + 1, count)] for row in range(num_documents)])
    tokens = Tokens.lay_out(corpus)
    before = generator.integers(3, size=size).astype(np.uint16)
    word_prior, document_prior = generator.uniform(0.1, 1, (size, 3)), np.array([0.1, 0.5, 0.3])
    counts, prior = gibbs.count_words(tokens, before, 8), gibbs.WordPrior.of(word_prior)
    mixtures = gibbs.count_documents(tokens, before, 8, runner)
    mixtures[:, :3] += document_prior

    own = count * np.eye(3)[before]
    expected = (mixtures[tokens.documents, :3] - own) * word_prior[tokens.words]
    expected /= own.sum(axis=0) + word_prior.sum(axis=0)
    expected /= expected.sum(axis=1, keepdims=True)
    keys = [key_for(0, sweep) for sweep in range(4000)]
    draws = [
        gibbs.dense_sweep(tokens, before, mixtures, counts, prior, k, runner, of_counts=True)[0]
        for k in keys
    ]
    np.testing.assert_allclose(np.eye(3)[np.array(draws)].mean(axis=0), expected, atol=0.03)


def test_expected_topic_counts_match_em():
    generator = np.random.default_rng(0)
    counts = generator.poisson(0.7, (5, WORDS)) * 0.5
    counts[3] = 0
    word_topics, prior = generator.dirichlet(np.ones(WORDS), TOPICS).T, generator.random(TOPICS)
    corpus, found = pack_corpus(sparse.csr_array(counts)), np.empty((5, TOPICS), "f")
    is_topical = np.arange(WORDS - 1) != 1
    kernels.active.estimate_mixtures(
        corpus.offsets, corpus.words, corpus.counts, padded_table(word_topics),
        np.float32(is_topical), padded_table(np.array([prior, prior / 9])), 6, found, 0, 5,
    )  # fmt: skip

    counts *= np.append(is_topical, False)
    expected = np.zeros((5, TOPICS))
    for _ in range(6):
        joint = (expected + prior)[:, None, :] * word_topics
        expected = (counts[:, :, None] * joint / joint.sum(axis=2, keepdims=True)).sum(axis=1)
    np.testing.assert_allclose(found, row_shares(expected + prior / 9), rtol=1e-5)


def test_every_group_with_documents_owns_a_topic():
    owned = allot_topics(np.array([98, 0, 2]), 8)
    assert np.count_nonzero(owned, axis=1).tolist() == [7, 0, 1]
    np.testing.assert_allclose(allot_topics(np.ones(5), 2).sum(axis=1), 1)
