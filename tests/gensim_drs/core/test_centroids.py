import numpy as np

from gensim_drs.core.centroids import Centroids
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
