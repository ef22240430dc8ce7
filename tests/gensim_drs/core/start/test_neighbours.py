import numpy as np
import pytest
from scipy.sparse import csr_array

from gensim_drs.core.start import neighbours
from gensim_drs.core.start.neighbours import NeighbourGraph, neighbour_links
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import unit_rows


def scattered_words(random, size):
    return np.float32(random.uniform(0.1, 1, (size, 40)) * (random.random((size, 40)) < 0.05))


def best_of(products, count, merits=None):
    np.fill_diagonal(products, 0)
    merits = products if merits is None else merits
    return np.maximum(products, 0) * (merits >= np.sort(merits, axis=1)[:, [-count]])


def test_the_graph_matches_a_search_of_all_pairs(build):
    words = scattered_words(np.random.default_rng(0), 301)
    found = neighbour_links(csr_array(words), 5, Runner(1)).toarray()
    best = best_of(words @ words.T, 5)
    np.testing.assert_allclose(found, (best + best.T) ** 2, atol=1e-5)


@pytest.mark.parametrize("cell_size", [16, 1000])
def test_embeddings_add_to_the_words(build, monkeypatch, cell_size):
    monkeypatch.setattr(neighbours, "_CELL_SIZE", cell_size)
    random = np.random.default_rng(0)
    words, vectors = scattered_words(random, 301), np.float32(random.normal(size=(301, 3)))
    found = neighbour_links(csr_array(words), 5, Runner(1), vectors, 0.75)
    best = best_of(0.25 * words @ words.T + 0.75 * vectors @ vectors.T, 5)
    np.testing.assert_allclose(found.toarray(), (best + best.T) ** 2, rtol=1e-4)


@pytest.mark.parametrize("workers", [1, 3])
def test_smoothing_sums_the_steps_of_a_walk_and_leaves_a_lone_document(build, workers):
    random = np.random.default_rng(0)
    links, points = scattered_words(random, 40) + np.eye(40, k=1), random.normal(size=(40, 43))
    links[7] = 0
    walk = links / np.maximum(links.sum(axis=1, keepdims=True), 1e-9)
    expected = sum(np.linalg.matrix_power(walk, steps) for steps in (1, 2, 3)) @ points
    expected[7] = points[7]
    with Runner(workers) as runner:
        found = NeighbourGraph(csr_array(np.float32(links)), runner).smooth(np.float32(points), 3)
    np.testing.assert_allclose(found, unit_rows(expected), atol=1e-5)


def test_balancing_scales_both_ends_of_a_link_and_leaves_the_graph_as_it_was():
    links = scattered_words(np.random.default_rng(0), 40)
    links += links.T
    links[7] = links[:, 7] = 0
    graph, roots = NeighbourGraph(csr_array(links), Runner(1)), np.sqrt(links.sum(axis=1) + 1e-9)
    found = graph.balanced().links.toarray()
    np.testing.assert_allclose(found, links / np.outer(roots, roots), rtol=1e-5)
    np.testing.assert_array_equal(graph.links.toarray(), links)


def test_a_search_of_the_nearest_cells_finds_most_of_the_links(monkeypatch):
    random = np.random.default_rng(0)
    points = random.normal(size=(40, 16))[np.arange(2000) % 40] + random.normal(size=(2000, 16))
    given = csr_array((2000, 1), dtype=np.float32), 5, Runner(2), unit_rows(points), 1

    whole = neighbour_links(*given) > 0
    monkeypatch.setattr(neighbours, "_CELL_SIZE", 32)
    monkeypatch.setattr(neighbours, "_CANDIDATES", 300)
    near = neighbour_links(*given) > 0
    assert 0.85 < whole.multiply(near).sum() / whole.sum() < 1
