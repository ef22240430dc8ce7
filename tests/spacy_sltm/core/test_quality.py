"""Floors on the public data sets, a little under the figures in docs/benchmarks.md."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import accuracy_score, mean_absolute_error, r2_score

from benchmarks import classifier
from benchmarks import sltm_variants as ours
from benchmarks.datasets import newsgroups
from benchmarks.routed import task
from benchmarks.sltm_data import counted, rated_pairs, split
from guided_topics.evaluation import cooccurrence
from guided_topics.evaluation.words import word_similarity
from guided_topics.kernels.arrays import top_words
from spacy_sltm import SltmModel


def test_isear_labels_from_the_predictor_and_from_the_topics_alone(public_data):
    parts = public_data(split, "isear", 0)
    predictions, _, nlp = ours.component(parts)
    assert accuracy_score(parts.test.labels, predictions) > 0.59
    assert ours.accuracy_of_topics(nlp, parts.test) > 0.46


def test_youtube_values(public_data):
    parts = public_data(split, "youtube", 0)
    predictions = ours.component(parts).predictions
    assert r2_score(parts.test.labels, predictions) > 0.44
    assert mean_absolute_error(parts.test.labels, predictions) < 0.1


def test_the_siamese_epochs_make_isear_topics_more_coherent_and_distinct(public_data):
    counts, labels, words, _ = public_data(counted, "isear")
    models = [ours.model(counts, labels, v, id2word=words) for v in (ours.OURS, ours.NO_SIAMESE)]
    top, plain = (top_words(model.get_topics()) for model in models)
    assert cooccurrence.npmi(top, counts) > max(0.06, cooccurrence.npmi(plain, counts))
    assert cooccurrence.distinct_share(top) > max(0.65, cooccurrence.distinct_share(plain))
    assert word_similarity(models[0], public_data(rated_pairs, "men"))["spearman"] > 0.28


def test_five_labels_a_class_and_unlabelled_posts_go_far(public_data):
    data = public_data(newsgroups)
    labels = np.array(data.train_labels, object)
    for label in set(labels):
        labels[np.flatnonzero(labels == label)[5:]] = None
    model = SltmModel(data.train, labels, num_topics=20)
    assert accuracy_score(data.test_labels, model.predict(data.test)) > 0.72


def test_memory_does_not_grow_with_documents_times_words():
    def peak(size):
        tracemalloc.start()
        SltmModel(sparse.eye(size).tocsr(), np.arange(size) % 3, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(16_000) < 5 * peak(4_000)


def test_requests_are_routed_and_those_out_of_scope_stand_out(public_data):
    data = public_data(task, "clinc150", "val")
    classify = classifier.sltm(data, 0)
    aucs = classifier.outside_auc(classify, data)
    assert classifier.accuracy(classify, data) > 0.928
    assert aucs["novelty"] > max(0.94, aucs["score"] + 0.01)


@pytest.mark.parametrize(
    ("config", "least"), [({"threshold": "auto"}, 0.44), ({"class_weight": "balanced"}, 0.34)]
)
def test_rare_codes_are_learned_without_the_common_ones_suffering(public_data, config, least):
    data = public_data(task, "nhs_survey").held_out(1)
    micro, macro = classifier.f1_scores(classifier.sltm(data, 0, **config), data)
    assert micro > 0.7
    assert macro > least
