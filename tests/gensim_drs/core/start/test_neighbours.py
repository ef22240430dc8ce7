import numpy as np
import pytest
from scipy.sparse import csr_array

from gensim_drs.core.start.neighbours import Neighbours
from guided_topics.core.threads import Runner


@pytest.mark.parametrize("with_meanings", [False, True])
def test_the_graph_matches_a_search_of_all_pairs(build, with_meanings):
    random = np.random.default_rng(0)
    words = np.float32(random.random((301, 40)) * (random.random((301, 40)) < 0.05))
    meanings = np.float32(random.normal(size=(301, 3))) if with_meanings else None
    found = Neighbours.find(csr_array(words), meanings, 5, Runner(1)).links.toarray()

    products = words @ words.T + (meanings @ meanings.T if with_meanings else 0)
    np.fill_diagonal(products, 0)
    best = np.maximum(products, 0) * (products >= np.sort(products, axis=1)[:, [-5]])
    np.testing.assert_allclose(found, best + best.T, atol=1e-5)
