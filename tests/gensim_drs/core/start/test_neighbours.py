import numpy as np
import pytest
from scipy.sparse import csr_array

from gensim_drs.core.start import neighbours
from gensim_drs.core.start.neighbours import NeighbourGraph
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import unit_rows


def scattered_words(random, size):
    return np.float32(random.random((size, 40)) * (random.random((size, 40)) < 0.05))


def best_of(products, count, merits=None):
    np.fill_diagonal(products, 0)
    merits = products if merits is None else merits
    return np.maximum(products, 0) * (merits >= np.sort(merits, axis=1)[:, [-count]])


def test_the_graph_matches_a_search_of_all_pairs(build):
    words = scattered_words(np.random.default_rng(0), 301)
    found = NeighbourGraph.by_words(csr_array(words), 5, Runner(1)).links.toarray()
    best = best_of(words @ words.T, 5)
    np.testing.assert_allclose(found, best + best.T, atol=1e-5)


@pytest.mark.parametrize("cell_size", [16, 1000])
def test_meanings_add_to_the_words_and_hubs_count_for_less(build, monkeypatch, cell_size):
    monkeypatch.setattr(neighbours, "_CELL_SIZE", cell_size)
    random = np.random.default_rng(0)
    words, vectors = scattered_words(random, 301), np.float32(random.normal(size=(301, 3)))
    found = NeighbourGraph.by_both(csr_array(words), vectors, unit_rows(vectors), 5, Runner(1))

    products = words @ words.T + vectors @ vectors.T
    crowding = best_of(products, 5).sum(axis=1) / 5
    merits = np.where(best_of(products, 10) > 0, products - 0.6 * crowding, -np.inf)
    best = best_of(products, 5, merits)
    np.testing.assert_allclose(found.links.toarray(), (best + best.T) ** 2, rtol=1e-4)


def test_a_search_of_the_nearest_cells_finds_most_of_the_links(monkeypatch):
    random = np.random.default_rng(0)
    points = random.normal(size=(40, 16))[np.arange(2000) % 40] + random.normal(size=(2000, 16))
    given = csr_array((2000, 1), dtype=np.float32), unit_rows(points), unit_rows(points), 5

    whole = NeighbourGraph.by_both(*given, Runner(1)).links > 0
    monkeypatch.setattr(neighbours, "_CELL_SIZE", 32)
    monkeypatch.setattr(neighbours, "_CANDIDATES", 300)
    near = NeighbourGraph.by_both(*given, Runner(2)).links > 0
    assert 0.85 < whole.multiply(near).sum() / whole.sum() < 1
