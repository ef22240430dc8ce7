"""Fits of several shards: in memory, from disk, from a checkpoint and on a cluster."""

import numpy as np
import psutil
import pytest

from guided_topics.core import gibbs
from guided_topics.sharding import scratch, shards
from guided_topics.storage import checkpoints
from spacy_sltm import SltmModel
from spacy_sltm.core.prediction import tuning
from spacy_sltm.core.topics import likelihood


@pytest.fixture(autouse=True)
def _few_sweeps_on_small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_LOAD", 4000)
    monkeypatch.setattr(likelihood, "_LEAST_SWEEPS", 10)
    monkeypatch.setattr(likelihood, "_MOST_SWEEPS", 10)


@pytest.fixture
def fit(toy):
    def fitted(task="classification", as_corpus=iter, **settings):
        corpus, labels, dictionary = toy.bags(task, 400)
        labels = [label if row % 4 else None for row, label in enumerate(labels)]
        return SltmModel(
            as_corpus(corpus), labels, id2word=dictionary, num_topics=4, task=task, **settings
        )

    return fitted


def weights(model):
    return model._archive().arrays


def test_the_budget_changes_where_data_lives_and_never_the_result(fit, task, monkeypatch):
    written, write = [], scratch.Scratch.write
    monkeypatch.setattr(scratch.Scratch, "write", lambda *a: written.append(1) or write(*a))
    in_memory = fit(task, workers=2)
    assert not written
    np.testing.assert_equal(weights(fit(task, max_memory=1, workers=1)), weights(in_memory))
    assert written


def test_a_corpus_sorted_by_label_is_learned_as_a_whole(toy):
    corpus, labels, dictionary = toy.bags(size=900)
    order = np.argsort(labels, kind="stable")
    corpus, labels = [corpus[row] for row in order], [labels[row] for row in order]
    model = SltmModel(corpus, labels, id2word=dictionary, num_topics=3)

    new, truth, _ = toy.bags(seed=1)
    assert model.predict(new).tolist() == truth
    assert model.predict_proba([[]]).max() < 0.41
    for label in model.labels:
        assert {word for word, _ in model.show_label(label, 8)} == {*toy.themes[label]}


def test_a_rare_label_and_a_rare_word_beyond_the_sample_are_kept(toy):
    corpus, labels, dictionary = toy.bags(size=900)
    rare = len(dictionary)
    corpus[800:803], labels[800:803] = [[(rare, 4)]] * 3, ["rare"] * 3
    corpus += [[(rare + 1 + n, 1)] for n in range(20)]
    model = SltmModel(corpus, labels + [None] * 20, num_topics=4)
    assert model.predict([[(rare, 4)]]).tolist() == ["rare"]
    assert model.get_topics().min() > 0


@pytest.mark.parametrize("stage", ["topics", "predictions"])
def test_a_fit_resumes_to_the_same_result(fit, tmp_path, monkeypatch, stage):
    monkeypatch.setattr(checkpoints, "_WORK_PER_WRITE", 0)
    keys, sweep = [], gibbs.dense_sweep

    def counted(*arguments, **options):
        keys.append(arguments[-2])
        if stage == "topics" and len(set(keys)) == 9:
            raise KeyboardInterrupt
        return sweep(*arguments, **options)

    unbroken = fit()
    with monkeypatch.context() as patch:
        patch.setattr(gibbs, "dense_sweep", counted)
        patch.setattr(tuning.Tuner, "run_pass", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            fit(checkpoint=tmp_path)
    resumed = []
    monkeypatch.setattr(
        gibbs, "dense_sweep", lambda *a, **k: resumed.append(a[-2]) or sweep(*a, **k)
    )
    np.testing.assert_equal(weights(fit(checkpoint=tmp_path)), weights(unbroken))
    assert len(set(resumed)) == (2 if stage == "topics" else 0)
    with pytest.raises(ValueError, match="differs from this one in: random_state"):
        fit(checkpoint=tmp_path, random_state=1)


def test_the_published_method_says_that_it_cannot_resume(fit, tmp_path):
    with pytest.raises(ValueError, match="neither a cluster nor a checkpoint"):
        fit(method="paper", checkpoint=tmp_path)


def test_a_bag_on_a_cluster_survives_a_killed_worker(fit, toy, client, monkeypatch):
    bag = pytest.importorskip("dask.bag")
    settings = {"as_corpus": lambda corpus: bag.from_sequence(corpus, npartitions=8)}
    unbroken = fit(client=client, **settings)

    def kill_at_the_sixth(seed, purpose, *step, key_for=likelihood.key_for):
        if step == (6,):
            held = client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            psutil.Process(client.run(lambda: psutil.Process().pid)[busiest]).kill()
        return key_for(seed, purpose, *step)

    monkeypatch.setattr(likelihood, "key_for", kill_at_the_sixth)
    np.testing.assert_equal(weights(fit(client=client, **settings)), weights(unbroken))

    new, truth, _ = toy.bags(seed=1)
    assert np.mean(unbroken.predict(new) == truth) > 0.98
    for method in (unbroken.transform, unbroken.predict, unbroken.predict_proba):
        rows = client.compute(method(bag.from_sequence(new, npartitions=3))).result()
        np.testing.assert_equal(rows, list(method(new)))


def test_the_component_trains_on_a_cluster(toy, client):
    nlp, sltm = toy.pipeline()
    sltm.fit(*toy.texts(), client=client)
    assert nlp("the rocket launch")._.sltm_label == "space"


def test_a_sample_that_would_hold_only_stop_words_gets_some_others():
    corpus = [[(0, 1)]] * 3000 + [[(1, 2)], [(2, 2)]]
    model = SltmModel(corpus, ["a", "b"] * 1501, num_topics=2, stop_words=[0])
    np.testing.assert_allclose(model.get_topics().sum(axis=1), 1, rtol=1e-5)


def test_the_published_method_reads_a_bag_here_although_a_client_is_current(fit, client):
    bag = pytest.importorskip("dask.bag")
    with client.as_current():
        model = fit(method="paper", as_corpus=bag.from_sequence)
    np.testing.assert_equal(weights(model), weights(fit(method="paper")))
