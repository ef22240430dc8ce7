import copy
import multiprocessing
import threading
import tracemalloc

import numpy as np
import pytest
from gensim.test.utils import common_corpus, common_dictionary
from threadpoolctl import threadpool_limits

from gensim_drs import PAPER_SETTINGS, DrsLdaModel, triplets_from_labels
from gensim_drs.core import fitting
from guided_topics import kernels
from guided_topics.core import gibbs


@pytest.mark.parametrize(
    ("num_topics", "documents", "settings", "least_overlap", "most_error"),
    [
        (12, 2500, {"background": 0}, 0.975, 0.19),
        (12, 2500, {}, 0.93, 0.235),  # the background thins repeats, which flattens topics a little
        (3, 2500, {**PAPER_SETTINGS, "iterations": 60, "gibbs_sweeps": 2}, 0.988, 0.11),
        (4, 200, PAPER_SETTINGS, 0.955, 0.14),
    ],
)
def test_planted_topics_are_recovered(
    plant, num_topics, documents, settings, least_overlap, most_error
):
    planted = plant(num_topics, documents)
    model = DrsLdaModel(planted.corpus, num_topics, planted.dictionary, random_state=0, **settings)
    found, overlaps = planted.match(model)
    assert overlaps.min() > least_overlap
    for topics in (model.training_topics, model.transform(planted.corpus)):
        assert np.abs(topics[:, found] - planted.shares).sum(axis=1).mean() < most_error


def test_the_background_takes_the_common_words(plant):
    planted = plant(documents=600, common=0.4)
    plain, model = (
        DrsLdaModel(planted.corpus, 4, planted.dictionary, background=share, random_state=0)
        for share in (0, 0.4)
    )
    assert plain.background_topic is None
    assert model.background_topic[-20:].sum() > 0.78  # it also holds repeats of other words
    assert planted.match(plain)[1].max() < 0.62 < 0.915 < planted.match(model)[1].min()


def test_eight_word_texts_get_no_background_and_still_find_topics(plant):
    planted = plant(documents=2000, length=8)
    model = DrsLdaModel(planted.corpus, 4, planted.dictionary, random_state=0)
    assert model.background_topic is None
    assert planted.match(model)[1].min() > 0.955


def test_nine_tiny_documents_split_into_their_two_subjects():
    for seed in range(10):
        model = DrsLdaModel(common_corpus, 2, common_dictionary, random_state=seed)
        best = model.transform(common_corpus).argmax(axis=1)
        assert best.tolist() == [best[0]] * 5 + [1 - best[0]] * 4


def test_more_topics_than_documents_still_tell_documents_apart():
    seeds = range(100)  # one seed's accuracy has a standard deviation of 0.07
    models = [DrsLdaModel(common_corpus, 100, common_dictionary, random_state=n) for n in seeds]
    triplets = triplets_from_labels(["computing"] * 5 + ["graphs"] * 4, 500, random_state=0)
    assert np.mean([model.triplet_accuracy(common_corpus, triplets) for model in models]) > 0.75


@pytest.mark.parametrize("distance", ["kl", "euclidean"])
@pytest.mark.parametrize("init", ["spectral", "random"])
def test_triplets_choose_what_the_topics_are_about(two_views, distance, init):
    assert two_views.agreement(two_views.fit(init=init), two_views.subject) > 0.95
    triplets = triplets_from_labels(two_views.style, 3000, random_state=0)
    model = two_views.fit(triplets=triplets, distance=distance, init=init)
    assert two_views.agreement(model, two_views.style) > 0.95
    assert model.history[-1]["satisfied"] > 0.98
    unseen = triplets_from_labels(two_views.style, 500, random_state=1)
    assert model.triplet_accuracy(two_views.corpus, unseen) > 0.9


def test_the_hinge_loss_satisfies_triplets_that_the_start_does_not(lee):
    def satisfied(weight):
        model = DrsLdaModel(
            lee.corpus, 20, lee.dictionary,
            triplets=lee.triplets, constraint_weight=weight, random_state=0,
        )  # fmt: skip
        return model.history[-1]["satisfied"]

    assert satisfied(0) < 0.93 < 0.97 < satisfied("auto")


def test_a_few_triplets_nudge_the_topics_without_reshuffling_them(fit, planted):
    guided = fit(triplets=triplets_from_labels(planted.labels, 3, random_state=0))
    assert np.abs(guided.get_topics() - fit().get_topics()).sum(axis=1).max() < 0.1


def test_two_classes_can_spread_over_many_topics(plant):
    planted = plant(num_topics=8, documents=800)
    triplets = triplets_from_labels(planted.labels % 2, 5000, random_state=0)
    model = DrsLdaModel(planted.corpus, 8, planted.dictionary, triplets=triplets, random_state=0)
    assert planted.match(model)[1].min() > 0.9


def test_repeated_and_contradictory_triplets_are_legal(fit, planted):
    model = fit(triplets=[(0, 1, 2), (0, 2, 1)] * 50)
    assert model.history[-1]["satisfied"] == 0.5
    assert planted.match(model)[1].min() > 0.935


def test_embeddings_choose_what_the_topics_are_about(two_views):
    noise = np.random.default_rng(0).normal(0, 0.1, (300, 16))
    model = two_views.fit(embeddings=1e30 * (noise + two_views.style[:, None]), iterations=8)
    assert two_views.agreement(model, two_views.style) > 0.95


@pytest.mark.parametrize("init", ["spectral", "random"])
def test_seed_words_place_and_name_the_first_topics(fit, planted, init):
    model = fit(seed_words={"last": ["w060", "w061"], "second": ["w020", "w021"]}, init=init)
    assert model.topic_names == ["last", "second", "topic 2", "topic 3"]
    assert planted.match(model)[0][[3, 1]].tolist() == [0, 1]


def test_a_rare_seed_word_is_enough_and_an_unknown_one_is_named(fit, planted):
    with pytest.warns(UserWarning, match="'rare' that are not in the dictionary: .'W059'"):
        model = fit(seed_words={"rare": ["w059", "W059"]})
    assert planted.match(model)[0][2] == 0


def test_paper_settings_are_the_published_ones(fit, planted, monkeypatch):
    rounds = []
    run_round = fitting.run_round
    monkeypatch.setattr(
        fitting, "run_round", lambda *a, **k: rounds.append(k["plan"]) or run_round(*a, **k)
    )
    corpus = planted.corpus[:20]
    model = fit(corpus=corpus, triplets=[(0, 1, 2)], **PAPER_SETTINGS)

    assert [(len(plan.sweep_keys), plan.gradient_steps) for plan in rounds] == [(100, 10)] * 200
    assert len({key for plan in rounds for key in plan.sweep_keys}) == 20_000
    assert rounds[0].logit_prior.precision == 1
    assert model.background_topic is None
    np.testing.assert_allclose(model.eta, 0.1)


def test_without_tolerance_every_sweep_runs(fit, monkeypatch):
    sweeps = []
    sweep = gibbs.sweep
    monkeypatch.setattr(gibbs, "sweep", lambda *a: sweeps.append(1) or sweep(*a))
    model = fit(passes=3, iterations=20, gibbs_sweeps=2, tolerance=0)
    assert (len(model.history), len(sweeps)) == (60, 120)


def test_a_plateau_ends_the_whole_fit(fit):
    history = fit(passes=20, iterations=400).history
    assert 2 < len(history) < 15 < len(fit(iterations=400, init="random").history) < 400
    assert history[0].keys() == {"objective", "log_likelihood", "satisfied", "seconds"}
    assert history[-1]["log_likelihood"] > history[0]["log_likelihood"]
    assert history[-1]["satisfied"] is None


def test_a_round_changes_none_of_its_arguments(fit, monkeypatch):
    run_round = fitting.run_round

    def twice(shard, state, **shared):
        before = copy.deepcopy((state, shared["counts"].by_word))
        first, second = (run_round(shard, state, **shared) for _ in range(2))
        np.testing.assert_equal((state, shared["counts"].by_word), before)
        np.testing.assert_equal(first, second)
        return first

    monkeypatch.setattr(fitting, "run_round", twice)
    assert len(fit(triplets=[(0, 1, 2)], iterations=8, gibbs_sweeps=2, tolerance=0).history) == 8


@pytest.fixture(scope="module")
def large(plant):
    """Enough for several blocks, and for several tasks in every kernel."""
    planted = plant(num_topics=9, documents=5000, length=60, common=0.3)
    triplets = triplets_from_labels(planted.labels, 40_000, random_state=0)

    def fitted(**settings):
        model = DrsLdaModel(
            planted.corpus, 9, planted.dictionary, triplets=triplets,
            alpha="auto", eta="auto", iterations=8, random_state=5, **settings,
        )  # fmt: skip
        objectives = [entry["objective"] for entry in model.history]
        inferred = model.transform(planted.corpus)
        return model.state.sstats, model.training_topics, inferred, objectives

    return fitted


def test_one_seed_gives_the_same_bits_for_any_number_of_threads(large):
    with threadpool_limits(1):
        expected = large(workers=1)
    for workers in (2, 7):
        np.testing.assert_equal(large(workers=workers), expected)


@pytest.mark.skipif(len(kernels.available_builds()) < 2, reason="this machine runs one build")
def test_both_builds_give_the_same_bits(large, use_build):
    results = []
    for name in kernels.available_builds():
        use_build(name)
        results.append(large())
    np.testing.assert_equal(*results)


def test_one_worker_starts_no_thread(large, monkeypatch):
    started = []
    monkeypatch.setattr(threading.Thread, "start", started.append)
    large(workers=1)
    assert started == []


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_forked_after_a_fit_can_fit(large):
    expected = large(workers=2)[0]
    context = multiprocessing.get_context("fork")
    child = context.Process(
        target=lambda: np.testing.assert_equal(large(workers=2)[0], expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_memory_grows_by_at_most_sixteen_bytes_a_token():
    def peak(length):
        counts = np.random.default_rng(0).multinomial(length, np.full(3000, 1 / 3000), 300)
        corpus = [
            list(zip(row.nonzero()[0].tolist(), row[row > 0].tolist(), strict=True))
            for row in counts
        ]
        words = dict(enumerate(map(str, range(3000))))
        tracemalloc.start()
        DrsLdaModel(corpus, 4, words, iterations=4, workers=1)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert (peak(4000) - peak(2000)) / (300 * 2000) <= 16
