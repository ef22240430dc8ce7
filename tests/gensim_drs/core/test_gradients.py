"""The M-step's and inference's kernels, against NumPy twins and finite differences."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr, softmax

from gensim_drs import DrsLdaModel
from gensim_drs.core.priors import LogitPrior
from gensim_drs.core.steps.hinge import Hinge, TripletLinks, triplet_gaps
from guided_topics import kernels
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import padded_table

pytestmark = pytest.mark.usefixtures("build")

TRIPLETS = np.int32([[0, 1, 2], [0, 1, 2], [0, 2, 1], [3, 0, 4], [4, 2, 0], [1, 4, 3], [2, 3, 1]])
LINKS = TripletLinks.of(TRIPLETS, 6)
SIZES = pytest.mark.parametrize("num_topics", [2, 7, 8, 21])
DISTANCES = pytest.mark.parametrize(("distance", "margin"), [("kl", 0.5), ("euclidean", 0.05)])


def twin_gaps(logits, distance):
    anchor, closer, farther = softmax(logits, axis=1)[TRIPLETS.T]

    def apart(a, b):
        return np.sum(rel_entr(a, b) + rel_entr(b, a) if distance == "kl" else (a - b) ** 2, 1)

    return apart(anchor, farther) - apart(anchor, closer)


def twin_loss(logits, hinge):
    gaps = np.maximum(twin_gaps(logits, hinge.distance), hinge.hopeless_gap)
    return hinge.weight * np.maximum(hinge.margin - gaps, 0).sum()


def twin_objective(logits, counts, prior):
    deviations = logits - prior.mean[: prior.num_topics]
    likelihood = np.sum(counts * np.log(softmax(logits, axis=1)))
    return likelihood - prior.precision / 2 * np.sum(deviations**2)


def finite_differences(function, point):
    nudges = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + nudge) - function(point - nudge)) / 2e-6 for nudge in nudges]
    return np.reshape(slopes, point.shape)


def problem(num_topics):
    """Six documents, of which the last is in no triplet."""
    random = np.random.default_rng(num_topics)
    prior = LogitPrior.of(random.uniform(0.1, 1, num_topics), 1.5)
    counts = random.poisson(random.gamma(0.5, 10, (6, num_topics)))
    return prior, random.normal(0, 1.5, (6, num_topics)), counts


def tables(prior, logits):
    logits = padded_table(logits, len(prior.mask))
    return prior.softmax(logits, Runner(1)), logits


def step(prior, counts, topics, logits, hinge, steps=1):
    gradients = hinge.gradients(LINKS, topics, logits, Runner(1)) if hinge else (None, None)
    counts = padded_table(counts, len(prior.mask))
    counts[:, prior.num_topics] = 99  # the background's tokens, which must not count
    kernels.active.step_logits(
        counts,
        None,
        None,
        prior.mean,
        prior.mask,
        prior.precision,
        *gradients,
        steps,
        logits,
        logits,
        topics,
        np.empty(len(logits), np.float32),
        0,
        len(logits),
    )


@SIZES
@pytest.mark.parametrize("shift", [0, -500, 500])
def test_softmax_matches_its_twin(num_topics, shift):
    prior, logits, _ = problem(num_topics)
    topics, logits = tables(prior, 3 * logits + shift)
    expected = softmax(logits[:, :num_topics].astype(float), axis=1)
    np.testing.assert_allclose(topics[:, :num_topics], expected, rtol=5e-6)
    assert not topics[:, num_topics:].any()


@SIZES
@DISTANCES
def test_distances_and_loss_match_their_definitions(num_topics, distance, margin):
    prior, logits, _ = problem(num_topics)
    expected = twin_gaps(logits, distance)
    gaps = triplet_gaps(TRIPLETS, *tables(prior, logits), distance, Runner(1))
    np.testing.assert_allclose(gaps, expected, atol=1e-5)

    hinge = Hinge(distance, margin, 3)
    measured = hinge.measure(LINKS, *tables(prior, logits), Runner(1))
    assert measured == pytest.approx((twin_loss(logits, hinge), np.sum(expected > 0)), rel=1e-5)


@SIZES
@DISTANCES
def test_triplet_gradient_matches_finite_differences(num_topics, distance, margin):
    prior, logits, _ = problem(num_topics)
    hinge = Hinge(distance, margin, 3)
    gradients, _ = hinge.gradients(LINKS, *tables(prior, logits), Runner(1))
    expected = -finite_differences(lambda point: twin_loss(point, hinge), logits)
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(gradients[:, :num_topics], expected, atol=1e-4)


def test_a_hopeless_triplet_adds_a_fixed_loss_and_no_gradient():
    prior, logits, _ = problem(7)
    gaps = np.sort(twin_gaps(logits, "kl"))
    hinge = Hinge("kl", 99, 3, hopeless_gap=(gaps[0] + gaps[-1]) / 2)
    loss, _ = hinge.measure(LINKS, *tables(prior, logits), Runner(1))
    assert loss == pytest.approx(twin_loss(logits, hinge), rel=1e-5)
    gradients, _ = hinge.gradients(LINKS, *tables(prior, logits), Runner(1))
    expected = -finite_differences(lambda point: twin_loss(point, hinge), logits)
    np.testing.assert_allclose(gradients[:, :7], expected, atol=1e-4)


@SIZES
@pytest.mark.parametrize("weight", [0, 3])
def test_a_step_is_the_gradient_over_the_curvature(num_topics, weight):
    prior, logits, counts = problem(num_topics)
    hinge = Hinge("kl", 0.5, weight)
    topics, stepped = tables(prior, logits)
    _, dampings = hinge.gradients(LINKS, topics, stepped, Runner(1))
    step(prior, counts, topics, stepped, hinge if weight else None)

    push = -finite_differences(lambda point: twin_loss(point, hinge), logits)
    gradient = finite_differences(lambda point: twin_objective(point, counts, prior), logits) + push
    theta = softmax(logits, axis=1)
    curvature = (counts + theta * counts.sum(axis=1, keepdims=True)) / 2 + prior.precision
    curvature += dampings[:, None] * (theta + 1 / num_topics) + 2 * np.abs(push)
    expected = logits + gradient / curvature
    expected -= expected.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(stepped[:, :num_topics], expected, atol=1e-4)
    if weight:
        np.testing.assert_allclose(topics[:, :num_topics], softmax(expected, axis=1), atol=1e-4)


@SIZES
def test_steps_end_where_the_gradient_vanishes(num_topics):
    prior, logits, counts = problem(num_topics)
    topics, logits = tables(prior, logits)
    step(prior, counts, topics, logits, None, steps=100)
    end = logits[:, :num_topics].astype(float)
    gradient = finite_differences(lambda point: twin_objective(point, counts, prior), end)
    assert np.abs(gradient).max() < 1e-3


@pytest.mark.parametrize("background", [0, 0.3])
@pytest.mark.parametrize("num_topics", [4, 11])
def test_inference_finds_the_most_probable_logits(plant, background, num_topics):
    planted = plant(num_topics, documents=400)
    alpha = np.linspace(0.2, 1, num_topics)
    model = DrsLdaModel(
        planted.corpus, num_topics, planted.dictionary,
        alpha=alpha, random_state=0, background=background, prior_scale=1.2,
    )  # fmt: skip
    model.gamma_threshold = 0
    mean = np.log(alpha) - np.log(alpha).mean()

    def cost(logits, words, counts):
        chances = (1 - background) * softmax(logits) @ model.get_topics()[:, words]
        if background:
            chances += background * model.background_topic[words]
        return np.sum((logits - mean) ** 2) / (2 * 1.2**2) - counts @ np.log(chances)

    for document in planted.corpus[:4]:
        best = minimize(cost, mean, tuple(np.transpose(document)), tol=1e-8).x
        np.testing.assert_allclose(model.transform([document])[0], softmax(best), atol=2e-3)


def test_a_documents_words_shift_its_prior_as_an_embedding_would(model, planted):
    inferrer, corpus = model._inferrer(), model._packed(planted.corpus)
    chances = inferrer.word_topics[:, :4]
    odds = np.log(np.maximum(chances, 0.01 * chances.max(axis=1, keepdims=True)))
    counts = corpus.matrix(np.sqrt(corpus.counts))
    shifts = inferrer.prior_shift * (counts @ odds) / counts.sum(axis=1)[:, None] ** (7 / 8)
    centroids = SimpleNamespace(all_evidence=lambda vectors, runner: np.float32(vectors))
    twin = replace(inferrer, prior_shift=0, centroids=centroids)
    expected = twin.topics(corpus, 0, 1, shifts)
    np.testing.assert_allclose(inferrer.topics(corpus, 0, 1), expected, atol=1e-3)
    assert np.abs(twin.topics(corpus, 0, 1) - expected).max() > 0.02
