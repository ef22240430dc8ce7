import numpy as np
import pytest
from scipy.sparse import csr_array

from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner


def products(matrix, left, right, workers):
    with Runner(workers) as runner:
        sparse = SparseProducts.of(csr_array(matrix), runner)
        return sparse @ right, sparse.T @ left


@pytest.mark.parametrize("width", [0, 1, 16, 20, 70])
@pytest.mark.parametrize("density", [0, 0.2])
def test_products_match_numpy_and_repeat_on_any_threads(build, width, density):
    random = np.random.default_rng(0)
    matrix = random.random((2500, 30)) * (random.random((2500, 30)) < density)
    left, right = random.random((2500, width)), random.random((30, width))
    alone, shared = (products(matrix, left, right, workers) for workers in (1, 3))
    for one, other, expected in zip(alone, shared, [matrix @ right, matrix.T @ left], strict=True):
        np.testing.assert_allclose(one, expected, rtol=1e-5)
        np.testing.assert_array_equal(one, other)


def test_shapes_that_do_not_meet_are_refused():
    with pytest.raises(ValueError, match=r"shape \(2, 3\) by 2 rows"):
        SparseProducts.of(csr_array((2, 3)), Runner(1)) @ np.ones((2, 4))
