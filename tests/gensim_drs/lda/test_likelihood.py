import numpy as np
import pytest
from scipy.special import gammaln, softmax

from gensim_drs import DrsLdaModel


def test_with_one_topic_the_bound_is_the_exact_evidence_but_for_the_logits():
    corpus, counts = [[(0, 30), (1, 10)], [(1, 15), (2, 5)]], np.array([30, 25, 5])
    model = DrsLdaModel(corpus, 1, eta=0.5, prior_scale=0.001)
    exact = np.sum(gammaln(counts + 0.5) - gammaln(0.5)) + gammaln(1.5) - gammaln(61.5)
    assert model.bound(corpus) == pytest.approx(exact, abs=1e-3)


def test_a_documents_bound_is_just_below_its_likelihood(fit, plant):
    model = fit(corpus=plant(documents=2000).corpus, background=0.2, prior_scale=1)
    document = [(0, 3), (1, 1), (21, 2), (45, 1)]
    words, counts = np.transpose(document)
    topics = softmax(np.random.default_rng(0).normal(size=(200_000, 4)), axis=1)
    chances = 0.8 * topics @ model.get_topics()[:, words] + 0.2 * model.background_topic[words]
    likelihood = np.log(np.prod(chances**counts, axis=1).mean())
    assert likelihood - 2 < model.bound([document]) - model.bound([]) < likelihood


def test_log_perplexity_is_the_bound_per_word(model, planted):
    corpus = planted.corpus
    assert model.log_perplexity(corpus) == pytest.approx(model.bound(corpus) / 10_000)
    scaled = model.bound(corpus, subsample_ratio=3) / 30_000
    assert model.log_perplexity(iter(corpus), total_docs=600) == pytest.approx(scaled)
    assert -np.log(80) < model.log_perplexity(corpus) < scaled < 0


def test_the_bound_takes_given_pseudo_counts(model, planted):
    gamma, _ = model.inference(planted.corpus)
    assert model.bound(planted.corpus, gamma) == pytest.approx(model.bound(planted.corpus))
    assert model.bound(planted.corpus, gamma[::-1]) < model.bound(planted.corpus)
    with pytest.raises(ValueError, match="gamma has shape"):
        model.bound(planted.corpus, gamma[1:])


def test_perplexity_runs_from_the_vocabularys_size_down_to_the_truths(fit, plant):
    unseen = plant(seed=1).corpus
    assert fit(passes=0).perplexity(unseen) == pytest.approx(100)
    assert 20 < fit().perplexity(unseen) < 28


def test_perplexity_does_not_score_the_tokens_that_it_inferred_from(model):
    # A lone token is either seen or scored, so its topics cannot help to predict it.
    lone = [[(0, 1)]] * 50
    share, unknown = model.state.background_share, model.transform([[]])[0]
    chance = (1 - share) * unknown @ model.get_topics()[:, 0] + share * model.background_topic[0]
    assert model.perplexity(lone) == pytest.approx(1 / chance, rel=1e-4)


@pytest.mark.parametrize("measure", ["perplexity", "log_perplexity"])
def test_no_words_have_no_perplexity(model, measure):
    with pytest.raises(ValueError, match="words to measure"):
        getattr(model, measure)([[]])
