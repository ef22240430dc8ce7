"""λ as lists, against λ as a table."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from gensim_drs import DrsLdaModel
from gensim_drs.core.priors import LogitPrior
from gensim_drs.core.steps.listed_logits import PriorCounts, stepped
from guided_topics.core import gibbs, tokens
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import Tokens
from guided_topics.kernels.arrays import padded_table

LENGTHS = [0, 1, 5, 30, 400] * 14


@pytest.mark.parametrize("num_topics", [7, 64, 70])
def test_steps_reach_the_most_probable_topics_of_those_that_a_list_can_hold(build, num_topics):
    random = np.random.default_rng(0)
    laid_out = Tokens.lay_out(pack_corpus([[(w, 1.0) for w in range(n)] for n in LENGTHS]), 3)
    assignments = random.integers(num_topics + 1, size=len(laid_out), dtype=np.uint16)
    prior_counts = PriorCounts(np.uint16(np.arange(70) % 7), np.full(70, 2, np.float32))
    prior = LogitPrior.of(random.uniform(0.1, 1, num_topics), 1.5)
    counts = gibbs.count_documents(laid_out, assignments, len(prior.mask), Runner(1))
    counts = np.float64(counts[:, :num_topics]) + 2 * np.eye(num_topics)[prior_counts.topics]

    found = prior.softmax(
        padded_table(random.normal(size=counts.shape), len(prior.mask)), Runner(1)
    )
    for _ in range(8):
        found, log_prior = stepped(laid_out, assignments, prior_counts, found, prior, 20, Runner(2))
    topics, mean = found.table(Runner(1)), prior.mean[:num_topics]
    assert not topics[:, num_topics:].any()

    for own, shares in zip(counts[-5:], topics[-5:], strict=True):
        places = np.cumsum(own > 0) * (own > 0)

        def loss(free, own=own, places=places):
            likelihood = own @ np.log(softmax(mean + free[places]))
            return prior.precision / 2 * np.sum(free[places] ** 2) - likelihood

        best = minimize(loss, np.zeros(places.max() + 1)).x[places]
        np.testing.assert_allclose(shares[:num_topics], softmax(mean + best), rtol=2e-3)

    deviations = np.log(topics[:, :num_topics]) - mean
    expected = 2 * np.log(topics[range(70), prior_counts.topics]).sum()
    expected -= prior.precision / 2 * num_topics * deviations.var(axis=1).sum()
    assert log_prior == pytest.approx(expected, rel=1e-3)


@pytest.fixture
def fit(plant, monkeypatch):
    planted = plant(num_topics=8, documents=400)
    monkeypatch.setattr(tokens, "_TOKENS_PER_BLOCK", 1000)
    monkeypatch.setattr(gibbs, "MAX_DENSE_COLUMNS", 4)

    def fit(**settings):
        settings = {
            "random_state": 0,
            "iterations": 12,
            "tolerance": 0,
            "background": 0.2,
        } | settings
        return DrsLdaModel(planted.corpus, 8, planted.dictionary, **settings)

    return fit


def test_a_fit_with_lists_is_as_good_as_one_with_a_table(fit, monkeypatch):
    listed = fit()
    monkeypatch.setattr(gibbs, "MAX_DENSE_COLUMNS", 128)
    dense = fit()
    np.testing.assert_allclose(listed.training_topics.sum(axis=1), 1, rtol=1e-5)
    assert np.abs(listed.training_topics - dense.training_topics).sum(axis=1).mean() < 0.15
    assert listed.history[-1]["objective"] == pytest.approx(
        dense.history[-1]["objective"], abs=0.03
    )


def test_lists_give_the_same_bits_on_threads_and_after_a_checkpoint(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("guided_topics.storage.checkpoints.Checkpoints.is_due", lambda _: True)
    alone, resumed = fit(workers=1), fit(workers=3, checkpoint=tmp_path)
    assert "listed_shares" in np.load(next(tmp_path.glob("*/shard*.npz")))
    np.testing.assert_array_equal(resumed.training_topics, alone.training_topics)


def test_shards_with_lists_work_beside_shards_with_triplets(fit, small_shards):
    model = fit(triplets=[(0, 399, 1), (398, 2, 3)])
    np.testing.assert_allclose(model.training_topics.sum(axis=1), 1, rtol=1e-5)
