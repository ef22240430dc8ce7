import numpy as np
import pytest

from gensim_drs.core import centroids
from gensim_drs.core.centroids import Centroids, has_embedding
from guided_topics.core.threads import Runner


def lopsided(seed):
    """The first subject has a small second wording, which lies nearer to the other's mean."""
    random = np.random.default_rng(seed)
    kinds = random.choice(3, 3000, p=[0.42, 0.08, 0.5])
    centres = np.zeros((3, 16))
    centres[:, :3] = [[1, 0, 0], [0.25, 0.75, 0.2], [0, 1, 0]]
    return np.float32(centres[kinds] + random.normal(0, 0.08, (3000, 16))), kinds // 2


def test_moved_centres_place_more_new_documents_than_the_means_do():
    fitted, (vectors, topics) = lopsided(0), lopsided(1)
    means = Centroids.of(*fitted, 2, Runner(1))
    moved = means.sharpened(*fitted, Runner(1))
    before, after = (np.mean(m.evidence(vectors).argmax(axis=1) != topics) for m in (means, moved))
    assert after < before / 2
    np.testing.assert_allclose(moved._within, means._within, atol=1e-6)


def units_of(vectors):
    return vectors / np.linalg.norm(np.float64(vectors), axis=1, keepdims=True)


def test_the_sums_leave_out_documents_without_a_topic_or_an_embedding():
    vectors, topics = lopsided(0)
    topics[:100], vectors[100:200] = -1, 0
    found, units = Centroids.of(vectors, topics, 3, Runner(2)), units_of(vectors[200:])
    members = np.eye(3)[topics[200:]]
    np.testing.assert_array_equal(found.sizes, members.sum(axis=0))
    np.testing.assert_allclose(found.sums, members.T @ units, atol=1e-2)
    np.testing.assert_allclose(found.scatter, units.T @ units, atol=1e-2)
    moved = found.sharpened(vectors, topics, Runner(1))
    alone = found.sharpened(vectors[200:], topics[200:], Runner(1))
    np.testing.assert_allclose(moved.sums, alone.sums, atol=1e-2)


def test_a_sample_tells_the_covariance_of_documents_that_are_sorted(monkeypatch):
    vectors, topics = lopsided(0)
    order = np.argsort(topics)
    whole = Centroids.of(vectors[order], topics[order], 2, Runner(1))
    monkeypatch.setattr(centroids, "_COVARIANCE_SAMPLE", 1000)
    sampled = Centroids.of(vectors[order], topics[order], 2, Runner(1))
    error = np.linalg.norm(sampled._within - whole._within) / np.linalg.norm(whole._within)
    assert 0 < error < 0.15
    np.testing.assert_array_equal(sampled.sums, whole.sums)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_only_an_embeddings_direction_counts(scale):
    vectors, topics = lopsided(0)
    fitted, units = Centroids.of(vectors, topics, 2, Runner(1)), units_of(vectors)
    centres = np.array([units[topics == topic].mean(axis=0) for topic in (0, 1)])
    offsets, towards = units - units.mean(axis=0), (centres - units.mean(axis=0))[topics]
    cosines = (units_of(offsets) * units_of(towards)).sum(axis=1)
    scaled = vectors * np.float32(scale)
    np.testing.assert_allclose(fitted.closeness(scaled, topics), cosines, atol=1e-3)
    np.testing.assert_allclose(fitted.evidence(scaled), fitted.evidence(vectors), atol=1e-3)


def test_zeros_are_no_embedding():
    fitted, vectors = Centroids.of(*lopsided(0), 2, Runner(1)), np.eye(3, 16, dtype=np.float32)
    vectors[2] = 0
    assert has_embedding(vectors).tolist() == [True, True, False]
    assert not fitted.evidence(vectors)[2].any()
    assert fitted.closeness(vectors, np.zeros(3, int))[2] == 0
