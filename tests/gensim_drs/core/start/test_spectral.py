from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

from gensim_drs import DrsLdaModel, triplets_from_labels
from gensim_drs.core.start.clustering import _best, fine_clusters, joins, merge, similarity
from gensim_drs.core.start.triplet_pairs import MustLinks, TripletPairs
from guided_topics.core.products import SparseProducts
from guided_topics.core.start import centred, principal_points
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import unit_rows


def with_some_reversed(triplets, share):
    wrong = np.arange(len(triplets)) < share * len(triplets)
    return np.where(wrong[:, None], triplets[:, [0, 2, 1]], triplets)


@pytest.mark.parametrize("rank", [3, 8])
def test_principal_points_keep_the_cosines_of_a_matrix_of_low_rank(rank):
    random = np.random.default_rng(0)
    matrix = np.float32(random.normal(size=(200, rank)) @ random.normal(size=(rank, 40)))
    points, exact = (
        principal_points(SparseProducts.of(csr_array(matrix), Runner(2)), 8, random),
        unit_rows(matrix),
    )
    np.testing.assert_allclose(points @ points.T, exact @ exact.T, atol=0.05)


def test_centring_gives_no_direction_to_empty_documents_or_to_rounding():
    alike = unit_rows(np.tile([0.1, 0.7, 0.3], (50, 1)))
    assert np.abs(centred(alike)).max() < 0.01
    points = centred(np.float32([[1, 0], [0, 1], [0, 0]]))
    np.testing.assert_allclose(points, np.array([[1, -1], [-1, 1], [0, 0]]) / 2**0.5, rtol=1e-6)


@pytest.mark.parametrize("count", [2, 7, 8, 9, 43])
def test_the_nearest_centre_is_the_first_of_equals(build, count):
    cosines = np.float32(np.random.default_rng(0).integers(-9, 3, (200, count)))
    seconds = np.empty(200, np.float32)
    labels, highest = _best(cosines, np.eye(count, dtype=np.float32), Runner(1), seconds)
    np.testing.assert_array_equal(labels, cosines.argmax(axis=1))
    np.testing.assert_array_equal([seconds, highest], np.sort(cosines).T[-2:])


def test_merging_matches_a_search_of_all_pairs(build):
    sums = np.float32(np.random.default_rng(0).normal(size=(12, 5)))
    ones, expected = np.ones(12, np.float32), np.arange(12)
    while len(set(expected)) > 3:
        joins = (np.where(expected == b, a, expected) for a, b in combinations(set(expected), 2))
        expected = max(joins, key=lambda labels: similarity(sums, ones, labels))
    found = merge(sums, 3)
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)


@pytest.mark.parametrize("seed", range(3))
def test_each_join_is_the_first_of_those_that_lose_least(build, seed):
    sums = np.float32(np.random.default_rng(seed).integers(-2, 3, (40, 3)))  # with ties and zeros
    left = dict(enumerate(sums.astype(float)))

    def loss(pair):
        one, other = (left[cluster] for cluster in pair)
        return np.linalg.norm(other) + np.linalg.norm(one) - np.linalg.norm(one + other)

    for kept, gone in joins(sums):
        assert (kept, gone) == min(combinations(left, 2), key=loss)
        left[kept] = left[kept] + left.pop(gone)
    assert list(left) == [0]


def test_rare_points_get_clusters_among_many_repeats():
    points = np.eye(4, dtype=np.float32)[[0] * 2000 + [1, 2, 3]]
    weights = np.ones(len(points), np.float32)
    assert len(set(fine_clusters(points, weights, 8, np.random.default_rng(0), Runner(1)))) == 4


@pytest.mark.parametrize(("share", "sign"), [(0, -1), (0.3, 1)])
def test_a_farther_document_counts_for_its_cluster_only_if_answers_are_noisy(share, sign):
    labels = np.arange(1000) % 10
    triplets = with_some_reversed(triplets_from_labels(labels, 3000, random_state=0), share)
    # Document 1000 is known only as farther from document 0.
    pairs = TripletPairs(np.vstack([triplets, [0, 10, 1000]]), 1001)
    evidence = pairs.evidence(np.eye(10, dtype=np.float32)[[*labels, 5]])[1000]
    assert sign * (evidence[0] - evidence[1]) > 0.5


def test_reversed_triplets_stay_violated_and_leave_the_topics_alone(plant):
    planted = plant(num_topics=8, documents=800, length=150)
    triplets = with_some_reversed(triplets_from_labels(planted.labels, 1000, random_state=0), 0.2)

    def misplaced(**settings):
        model = DrsLdaModel(
            planted.corpus, 8, planted.dictionary, triplets=triplets, random_state=0, **settings
        )
        found = planted.match(model)[0]
        wrong = model.training_topics[:, found].argmax(axis=1) != planted.labels
        return wrong.mean(), model.history[-1]["satisfied"]

    wrong, satisfied = misplaced()
    assert wrong < 0.07
    assert satisfied < 0.84
    assert misplaced(margin=16)[1] > 0.87  # a margin that is given is enforced


def test_a_few_labels_a_class_choose_which_subjects_share_a_topic(plant):
    planted = plant(num_topics=8, documents=3000)
    classes = planted.labels // 2
    labels = [label if row < 40 else None for row, label in enumerate(classes)]
    triplets = triplets_from_labels(labels, 3000, random_state=0)
    model = DrsLdaModel(planted.corpus, 4, planted.dictionary, triplets=triplets, random_state=0)
    unseen = triplets_from_labels(classes, 1000, random_state=1)
    assert model.triplet_accuracy(planted.corpus, unseen) > 0.9


def test_closer_pairs_decide_which_of_equally_distant_clusters_are_joined():
    clusters = np.arange(1200) % 4
    for classes in np.array([[0, 0, 1, 1], [0, 1, 1, 0]]):
        pairs = TripletPairs(triplets_from_labels(classes[clusters], 60, random_state=0), 1200)
        joined = merge(np.eye(4, dtype=np.float32), 2, MustLinks(pairs, clusters, 0.35))
        assert joined.tolist() == classes.tolist()
