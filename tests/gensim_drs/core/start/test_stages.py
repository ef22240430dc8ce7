"""The start's stages, on texts whose subject is one keyword."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

from gensim_drs import DrsLdaModel, triplets_from_labels
from gensim_drs.core import space
from gensim_drs.core.start import clustering
from gensim_drs.core.start.settings import DEFAULT_START, StartSettings
from gensim_drs.core.start.topic_count import AtLeast
from gensim_drs.core.start.weighting import topicality
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import unit_rows

SUBJECTS = np.arange(1200) % 8


def titles():
    """Each has one of 8 keywords and three of 60 everyday words. A fifth have a set phrase too."""
    random, counts = np.random.default_rng(0), np.zeros((len(SUBJECTS), 70))
    for row, subject in enumerate(SUBJECTS):
        counts[row, [subject, *8 + random.choice(60, 3, replace=False)]] = 1
        counts[row, 68:] = random.random() < 0.2
    return csr_array(counts)


def test_a_keyword_is_more_topical_than_an_everyday_word_or_a_set_phrase():
    found = topicality(pack_corpus(titles()), Runner(1))
    assert found[:8].min() > 0.08 > 0.03 > found[8:68].mean()
    assert found[:8].min() > found[68:].max()


def test_titles_follow_their_keywords_because_of_topicality():
    def agreement(**changes):
        model = DrsLdaModel(titles(), 8, init=StartSettings(**changes), random_state=0)
        return adjusted_rand_score(SUBJECTS, model.transform(titles()).argmax(axis=1))

    assert agreement(topicality_power=0) < 0.9 < 0.98 < agreement()


def test_a_cluster_whose_points_belong_to_many_others_dissolves():
    # The first two subjects are alike. A fifth of every subject's points lean to one more axis.
    axes, random = np.eye(9), np.random.default_rng(0)
    axes[1] += axes[0]
    points = unit_rows(axes)[SUBJECTS] + 1.2 * axes[8] * (np.arange(1200) % 5 == 0)[:, None]
    points = unit_rows(points + random.normal(0, 0.02, points.shape))
    labels = np.where(np.arange(1200) % 5, SUBJECTS, 8)
    ones = np.ones(1200, np.float32)
    sums = clustering.cluster_sums(points, ones, labels)
    left = clustering._dissolve(points, ones, sums, 8, DEFAULT_START, Runner(1))
    assert adjusted_rand_score(SUBJECTS, clustering.nearest(points, left, Runner(1))) > 0.99


def test_a_consensus_makes_seeds_agree_more():
    counts = csr_array(np.random.default_rng(0).random((600, 60)) < 0.06)

    def agreement(consensus):
        fits = [
            DrsLdaModel(counts, 12, consensus=consensus, random_state=seed).training_topics
            for seed in range(6)
        ]
        labels = np.argmax(fits, axis=2)
        return np.mean(list(map(adjusted_rand_score, labels, np.roll(labels, 1, axis=0))))

    assert agreement(8) > agreement(1) + 0.03
    with pytest.raises(ValueError, match="consensus"):
        agreement(0)


def test_spare_topics_divide_the_classes_and_none_is_nearly_empty():
    triplets = triplets_from_labels(SUBJECTS, 12_000, random_state=0)
    model = DrsLdaModel(titles(), 14, triplets=triplets, random_state=0)
    assert np.bincount(model.training_topics.argmax(axis=1), minlength=14).min() > 20


def test_choosing_the_number_of_topics_builds_the_only_graph(monkeypatch):
    searches, search = [], space.neighbour_links
    monkeypatch.setattr(space, "neighbour_links", lambda *a: searches.append(1) or search(*a))
    chosen = DrsLdaModel(titles(), AtLeast(30), random_state=0)
    assert (chosen.num_topics, len(searches)) == (30, 1)
    given = DrsLdaModel(titles(), 30, random_state=0)
    np.testing.assert_array_equal(chosen.state.sstats, given.state.sstats)
