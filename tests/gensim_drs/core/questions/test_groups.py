import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, is_valid_linkage, linkage

from gensim_drs.core.questions.groups import ward_tree
from guided_topics.kernels.arrays import unit_rows


@pytest.mark.parametrize("count", [2, 3, 9, 200])
def test_wards_tree_is_scipys(count):
    points = unit_rows(np.random.default_rng(count).normal(size=(count, 6)))
    np.testing.assert_allclose(ward_tree(points), linkage(points, "ward"), atol=1e-4)


def test_copies_and_equal_distances_still_give_a_tree():
    tree = ward_tree(np.tile(np.eye(12, dtype=np.float32), (3, 1)))
    assert is_valid_linkage(tree)
    labels = fcluster(tree, 0.5, "distance").reshape(3, 12)
    assert (labels == labels[0]).all()
    assert len(set(labels[0])) == 12
    assert ward_tree(np.ones((1, 1), np.float32)).shape == (0, 4)
