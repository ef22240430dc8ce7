"""Floors on the public data sets, a little under the figures in docs/sltm-benchmarks.md."""

import tracemalloc

import numpy as np
from scipy import sparse
from sklearn.metrics import accuracy_score, mean_absolute_error, r2_score

from benchmarks import sltm as benchmark
from spacy_sltm import SltmModel


def test_isear_labels_from_the_predictor_and_from_the_topics_alone(public_data):
    parts = public_data(benchmark.split, "isear", 0)
    outcome = benchmark.sltm(parts)
    assert accuracy_score(parts.test.labels, outcome.predictions) > 0.575
    assert benchmark.accuracy_of_topics(outcome, parts.test) > 0.46


def test_youtube_values(public_data):
    parts = public_data(benchmark.split, "youtube", 0)
    predictions = benchmark.sltm(parts).predictions
    assert r2_score(parts.test.labels, predictions) > 0.42
    assert mean_absolute_error(parts.test.labels, predictions) < 0.103


def test_isear_topics_are_coherent_and_the_siamese_epochs_set_them_apart(public_data):
    _, at_ten, _, distinct, men = public_data(benchmark.topic_quality, "SLTM", 0)
    *_, distinct_without, _ = benchmark.topic_quality("control: no Siamese epochs", 0)
    assert at_ten > 0.04
    assert distinct > max(0.6, distinct_without)
    assert men > 0.28


def test_memory_does_not_grow_with_documents_times_words():
    def peak(size):
        tracemalloc.start()
        SltmModel(sparse.eye_array(size).tocsr(), np.arange(size) % 3, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(16_000) < 5 * peak(4_000)
