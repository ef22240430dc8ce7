"""The prediction stage's kernels against slow NumPy twins."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, log_softmax, softmax
from sklearn.feature_extraction.text import TfidfTransformer

from guided_topics import kernels
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import padded_table
from spacy_sltm.core.labels.scheme import LabelScheme, Targets
from spacy_sltm.core.pooling import Pooling, keep_words, pool
from spacy_sltm.core.prediction.calibration import activate, best_factors
from spacy_sltm.core.vector_head import projected

pytestmark = pytest.mark.usefixtures("build")

DOCUMENTS, FEATURES, TOPICS, LABELS = 6, 8, 11, 9
RATES = 0.05, 0.02, 0.01


class Batch:
    def __init__(self, exclusive):
        generator = np.random.default_rng(0)
        self.exclusive, self.rows = exclusive, np.array([4, 0, 2, 3])
        self.pooling = generator.random((DOCUMENTS, FEATURES))
        self.pooling[self.pooling < 0.5] = self.pooling[2] = self.pooling[:, 5] = 0
        if exclusive:
            self.targets = np.eye(LABELS)[generator.integers(LABELS, size=DOCUMENTS)]
            self.importance = generator.random((DOCUMENTS, 1)) * np.ones(LABELS)
        else:
            self.targets, self.importance = generator.random((2, DOCUMENTS, LABELS))
        shapes = (FEATURES, TOPICS), (LABELS, TOPICS), (1, LABELS)
        self.weights = [generator.normal(0, 0.5, shape) for shape in shapes]

    def loss(self, embeddings, label_weights, bias):
        logits = self.pooling @ embeddings @ label_weights.T + bias
        if self.exclusive:
            losses = -self.targets * log_softmax(logits, axis=1)
        else:
            losses = np.logaddexp(0, logits) - self.targets * logits
        return (losses * self.importance)[self.rows].sum()

    def descent(self, negligible=0):
        """Also its weights, gradients and mean squares, and the features that it touches."""
        weights = list(map(padded_table, self.weights))
        gradients, squares = ([0 * table for table in weights] for _ in range(2))
        touched = np.empty(FEATURES + 1, "i")
        descent = kernels.active.Descent(
            list(zip(weights, gradients, squares, RATES, strict=True)),
            touched, np.full(FEATURES, -1, "i"),
            (LABELS, self.exclusive, 2, 40), (3, negligible, 0.9, 0.3), (4, 0.8, 0.1),
        )  # fmt: skip
        return descent, weights, gradients, squares, touched

    def learn(self, descent, rows, dropout=0.0, key=0, steps=False):
        corpus = pack_corpus(sparse.csr_array(self.pooling))
        return descent.learn(
            rows, corpus.offsets, corpus.words, corpus.counts,
            self.targets.astype("f"), self.importance.astype("f"), dropout, key, steps, 0,
        )  # fmt: skip

    def gather(self, dropout=0.0, key=0, negligible=0):
        descent, _, gradients, _, touched = self.descent(negligible)
        loss, count = self.learn(descent, self.rows, dropout, key), descent.num_touched
        by_place, gradients[0] = gradients[0], np.zeros_like(gradients[0])
        gradients[0][touched[:count]] = by_place[:count]
        return loss, gradients, touched[:count]


@pytest.mark.parametrize("exclusive", [True, False])
def test_gradients_match_finite_differences(exclusive):
    batch = Batch(exclusive)
    loss, gradients, touched = batch.gather()

    assert loss == pytest.approx(batch.loss(*batch.weights), rel=1e-5)
    assert sorted(touched) == np.flatnonzero(batch.pooling[batch.rows].any(axis=0)).tolist()
    for which, table in enumerate(batch.weights):
        expected = np.zeros_like(table)
        for cell in np.ndindex(table.shape):
            for sign in (1, -1):
                moved = [weights.copy() for weights in batch.weights]
                moved[which][cell] += sign * 1e-6
                expected[cell] += sign * batch.loss(*moved) / 2e-6
        np.testing.assert_allclose(gradients[which], padded_table(expected), atol=1e-5)


def test_negligible_errors_are_skipped_but_still_count_in_the_loss():
    batch = Batch(exclusive=True)
    batch.rows = np.array([0])
    loss, (_, by_label, errors), _ = batch.gather()
    sizes = np.abs(errors[0, :LABELS])
    same_loss, (_, fewer, _), _ = batch.gather(negligible=np.median(sizes))

    assert same_loss == loss
    np.testing.assert_array_equal(fewer, by_label * (sizes > np.median(sizes))[:, None])
    assert not len(batch.gather(negligible=1)[2])


def test_dropout_leaves_features_out_but_keeps_the_mean_gradient():
    batch = Batch(exclusive=True)
    batch.rows, batch.weights[0] = np.array([0]), 0 * batch.weights[0]
    _, (whole, *_), all_touched = batch.gather()
    runs = [batch.gather(0.25, key << 32) for key in range(2000)]
    kept = np.mean([len(touched) for *_, touched in runs]) / len(all_touched)
    assert kept == pytest.approx(0.75, abs=0.02)
    np.testing.assert_allclose(np.mean([run[1][0] for run in runs], axis=0), whole, rtol=0.05)


def test_pooling_and_projection_match_matrix_products():
    batch = Batch(exclusive=True)
    embeddings, label_weights, _ = batch.weights
    pooled = pool(pack_corpus(sparse.csr_array(batch.pooling)), padded_table(embeddings), Runner(1))
    logits = projected(pooled, padded_table(label_weights), np.ones(LABELS, "f"), 2)
    np.testing.assert_allclose(pooled[:, :TOPICS], batch.pooling @ embeddings, atol=1e-6)
    expected = 2 * (batch.pooling @ embeddings @ label_weights.T + 1)
    np.testing.assert_allclose(logits, expected, atol=1e-5)
    np.testing.assert_allclose(activate(logits, exclusive=True), softmax(logits, axis=1))
    np.testing.assert_allclose(activate(logits, exclusive=False), expit(logits))


@pytest.mark.parametrize("is_tfidf", [True, False])
def test_pooling_in_one_step_and_novelty_skip_unknown_features(is_tfidf):
    random, runner = np.random.default_rng(0), Runner(1)
    counts, weights = random.poisson(0.8, (9, 12)), np.float32(random.integers(3, size=10))
    corpus, pooling = pack_corpus(sparse.csr_array(counts)), Pooling(weights, is_tfidf)
    table, logits, novelty = (
        padded_table(random.random((10, 5))),
        random.random((9, 3)),
        np.empty(9),
    )
    expected = pool(pooling.weigh(keep_words(corpus, weights > 0)), table, runner)
    assert np.array_equal(pooling.pooled(corpus, table, runner), expected)

    arrays = corpus.offsets, corpus.words, corpus.counts, weights
    kernels.active.measure_novelty(*arrays, 7, np.empty(0, np.int64), 0, logits, novelty)
    mass, unknown = counts[:, :10] @ weights**2, counts @ np.append(weights == 0, [1, 1])
    lead = np.sqrt(mass / (mass + 7 * unknown)) * (logits.max(1) - logits.mean(1)) / np.log(3)
    np.testing.assert_allclose(novelty, 1 / (1 + lead**2))


def test_pooling_weights_are_sublinear_tfidf():
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.8, (9, FEATURES)))
    corpus = pack_corpus(counts)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    found = Pooling.tfidf(corpus).weigh(corpus).matrix().toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_attention_goes_to_features_that_tell_groups_apart_in_many_documents():
    # Feature 0 is in one group, 1 in one document, and 2 in both groups alike.
    bags = [[(0, 1), (1, 1), (2, 1)], *[[(0, 1), (2, 1)]] * 19, *[[(2, 1)]] * 20]
    groups, even = np.repeat(np.eye(2, dtype="f"), 20, axis=0), Pooling(np.ones(3, "f"), True)
    weights = even.attending_to(groups, pack_corpus(bags)).feature_weights
    assert weights[0] > weights[1] > weights[2] > 0


def test_rmsprop_moves_only_the_rows_with_a_gradient_and_damps_less_as_the_loss_falls():
    batch = Batch(exclusive=True)
    batch.rows = np.array([4, 0])
    loss, gradients, touched = batch.gather()
    descent, weights, waiting, squares, _ = batch.descent()
    for table in squares:
        table += 0.5
    batch.learn(descent, batch.rows)
    descent.step()

    assert descent.loss_left == pytest.approx(0.5 + 0.5 * loss / 2 / 40)
    damping, size = 0.3 * descent.loss_left / 0.8, 2 * np.sqrt(2 / 3)
    moved = zip([touched, slice(None), slice(None)], [1, size, size], strict=True)
    for at, (rows, factor) in enumerate(moved):
        expected, gradient = padded_table(batch.weights[at]), gradients[at][rows]
        expected_squares = np.full_like(expected, 0.5)
        expected_squares[rows] = square = 0.9 * 0.5 + 0.1 * gradient**2
        expected[rows] -= factor * RATES[at] * gradient / (np.sqrt(square) + damping)
        np.testing.assert_allclose(weights[at], expected, atol=1e-6)
        np.testing.assert_allclose(squares[at], expected_squares, atol=1e-6)
        assert not waiting[at].any()


def test_batches_in_one_call_give_the_bits_of_separate_steps_and_of_a_copy():
    batch = Batch(exclusive=False)
    (at_once, expected, *_), (descent, weights, *_) = batch.descent(), batch.descent()
    loss = batch.learn(at_once, batch.rows, 0.2, 7, steps=True)
    first = batch.learn(descent, batch.rows[:3], 0.2, 7)
    descent, weights = pickle.loads(pickle.dumps((descent, weights)))
    descent.step()

    assert first + batch.learn(descent, batch.rows[3:], 0.2, 7, steps=True) == loss
    assert all(map(np.array_equal, weights, expected))


def test_an_average_approaches_the_weights():
    average, weights = np.random.default_rng(0).random((2, 5, 16), "f")
    expected = average + np.float32(0.3) * (weights - average)
    kernels.active.approach_rows(average, weights, 0.3)
    assert np.array_equal(average, expected)


@pytest.mark.parametrize("true_sharpness", [0.2, 1, 5])
@pytest.mark.parametrize("exclusive", [True, False])
def test_calibration_finds_the_temperature_that_made_the_labels(exclusive, true_sharpness):
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, (5000, 4))
    if exclusive:
        values = generator.multinomial(1, softmax(logits, axis=1))
    else:
        values = generator.random(logits.shape) < expit(logits)
    targets = Targets(values.astype("f"), np.ones(logits.shape, "f"))
    scheme = LabelScheme("classification" if exclusive else "multilabel", (0, 1, 2, 3), (1,) * 4)
    [found] = best_factors([logits / true_sharpness], [1], targets, scheme)
    assert found == pytest.approx(true_sharpness, rel=0.06)


@pytest.mark.parametrize(("logit", "sharpness"), [(1e-2, 20), (1e3, 0.05), (-1, 0.05), (0, 1)])
def test_calibration_stops_at_its_bounds_and_leaves_silent_logits_alone(logit, sharpness):
    targets = Targets(np.eye(2, dtype="f"), np.ones((2, 2), "f"))
    scheme = LabelScheme("classification", (0, 1), (1, 1))
    assert best_factors([logit * np.eye(2)], [1], targets, scheme) == [sharpness]


@pytest.mark.parametrize("size", [1, 7, 5000])
def test_numbering_keys_matches_a_dict(size):
    random, table, known = np.random.default_rng(0), kernels.active.KeyTable(), {}
    distinct = np.append(np.uint64([0, 2**64 - 1]), random.integers(2**64, size=size, dtype="u8"))
    for keys in (random.choice(distinct, length) for length in (0, 9, 4000, 4000)):
        expected = [known.setdefault(key, len(known)) for key in keys.tolist()]
        assert table.number(keys).tolist() == expected
        assert table.size == len(known)


@pytest.mark.parametrize(("labels", "answers"), [("abc", 1), ("ab", 2)])
def test_predictions_of_another_shape_are_refused_before_they_are_read(labels, answers):
    docs = [SimpleNamespace(cats={}, user_data={}) for _ in range(answers)]
    outputs, shares = np.zeros((1, 2)), np.zeros((1, 4), "f")
    arrays = outputs, shares, shares, np.zeros(1), [None] * answers
    with pytest.raises(ValueError, match="predictions"):
        kernels.active.set_values(docs, dict.fromkeys(labels), tuple("abcde"), *arrays)
    assert not docs[0].cats


@pytest.mark.parametrize("num_topics", [2, 3, 20])
def test_top_topics_are_those_of_a_stable_sort(num_topics):
    shares = np.random.default_rng(0).integers(4, size=(30, num_topics)).astype("f") / 4
    docs, nothing = [SimpleNamespace(cats={}, user_data={}) for _ in shares], np.zeros((30, 1))
    kernels.active.set_values(
        docs, {}, tuple("abcde"), nothing, shares, shares, nothing[:, 0], [None] * 30
    )
    for doc, row in zip(docs, shares.tolist(), strict=True):
        assert doc.user_data["c"] == sorted(enumerate(row), key=lambda pair: -pair[1])[:3]
