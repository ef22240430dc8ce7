import copy
import itertools
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gensim.matutils import corpus2csc
from gensim.models import CoherenceModel, KeyedVectors
from scipy.spatial.distance import pdist

from guided_topics import kernels
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.sharding.machine import Machine
from guided_topics.sharding.shards import Shards
from spacy_sltm import SltmModel
from spacy_sltm.core import fitting
from spacy_sltm.core.labels.pseudo_labels import with_pseudo_labels
from spacy_sltm.core.labels.scheme import LabelScheme
from spacy_sltm.core.sampling import hold_out
from spacy_sltm.core.topics import siamese

STOPS = ["the", "a", "of", "and", ",", "."]


@pytest.fixture(scope="module")
def model(toy):
    corpus, labels, dictionary = toy.bags()
    return SltmModel(corpus, labels, num_topics=6, id2word=dictionary, stop_words=STOPS)


def everything_from(model, corpus):
    tables = model.get_topics(), model.label_topics(), model.transform(corpus)
    return [table.tobytes() for table in (*tables, model.predict_proba(corpus))]


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_it_learns_each_task(toy, task, method):
    corpus, labels, dictionary = toy.bags(task, 600)
    model = SltmModel(corpus, labels, id2word=dictionary, task=task, method=method)
    unseen, truth, _ = toy.bags(task, 100, seed=1)
    predicted = model.predict(unseen)
    if task == "regression":
        assert np.mean((predicted - truth) ** 2) < 0.025 * np.var(truth)
    else:
        assert list(predicted) == truth


@pytest.mark.parametrize(
    ("method", "least_own", "most_stray"), [("auto", 0.7, 0.025), ("paper", 0.87, 0.08)]
)
def test_each_label_has_topics_of_its_own_words(toy, method, least_own, most_stray):
    corpus, labels, dictionary = toy.bags()
    model = SltmModel(corpus, labels, id2word=dictionary, stop_words=STOPS, method=method)
    np.testing.assert_allclose(model.get_topics().sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(model.label_topics().sum(axis=0), 1, rtol=1e-5)
    for label, words in toy.themes.items():
        likeliest = dict(model.show_label(label, len(dictionary)))
        shares = {name: sum(likeliest.get(w, 0) for w in own) for name, own in toy.themes.items()}
        assert len({*list(likeliest)[:8]} & {*words}) >= 7
        assert shares.pop(label) > least_own  # every text has filler words too
        assert sum(shares.values()) < most_stray
    unseen, truth, _ = toy.bags(seed=1)
    from_topics = (model.transform(unseen) @ model.label_topics().T).argmax(axis=1)
    assert np.array(model.labels)[from_topics].tolist() == truth


def test_regression_topics_rise_in_value_and_in_the_targets_units(toy):
    corpus, prices, dictionary = toy.bags("regression")
    model = SltmModel(corpus, prices, id2word=dictionary, task="regression", num_topics=6)
    [values] = model.label_topics()
    assert (np.diff(values) >= 0).all()
    assert 1200 < values[0] < 1300 < 2250 < values[-1] < 2350
    assert model.show_topic(0)[0][0] in toy.themes["food"]
    assert model.show_topic(5)[0][0] in toy.themes["space"]


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (-1, 1e9)])
def test_regression_works_on_any_scale(toy, scale, shift):
    corpus, prices, _ = toy.bags("regression")
    plain = SltmModel(corpus, prices, task="regression").predict(corpus)
    scaled = SltmModel(corpus, np.array(prices) * scale + shift, task="regression").predict(corpus)
    np.testing.assert_allclose((scaled - shift) / scale, plain, atol=100)


def test_one_wild_target_does_not_drown_the_others(toy):
    corpus, prices, _ = toy.bags("regression", 600)
    model = SltmModel([*corpus, []], [*prices, 30_000], task="regression")
    assert np.corrcoef(model.predict(corpus), prices)[0, 1] > 0.985


def test_stop_words_stay_out_of_the_topics_but_can_decide_a_label():
    corpus, labels = [[(0, 1), (2, 1)], [(1, 1), (2, 1)]] * 10, ["no", "yes"] * 10
    model = SltmModel(corpus, labels, id2word=["not", "so", "good"], stop_words=["not", 1])
    assert model.show_topic(0) == [("good", 1.0)]
    assert model.to_keyed_vectors().index_to_key == ["good"]
    assert model.predict(corpus[:2]).tolist() == ["no", "yes"]


def test_unlabelled_documents_teach_words_that_no_labelled_one_has():
    labelled, unlabelled = [[(0, 3)], [(2, 3)]] * 5, [[(0, 3), (1, 3)], [(2, 3), (3, 3)]] * 50
    model = SltmModel(labelled + unlabelled, ["a", "b"] * 5 + [None] * 100, num_topics=2)
    assert model.predict([[(1, 1)], [(3, 1)]]).tolist() == ["a", "b"]
    assert model.predict_proba([[(1, 1)]])[0, 0] > 0.7


def test_guesses_spread_along_shared_words_and_leave_known_labels_alone():
    chains = [[(0, 1), (1, 1)], [(1, 1)], [(2, 1), (3, 1)], [(2, 1)]]
    corpus, groups = pack_corpus([[(0, 1)], [(3, 1)], *chains * 5]), np.zeros((22, 3), "f")
    groups[0, 0] = groups[1, 2] = 1
    guessed = with_pseudo_labels(groups, corpus, 0, Runner(1))
    assert np.array_equal(guessed[:2], groups[:2])
    assert guessed[2:].argmax(axis=1).tolist() == [0, 0, 2, 2] * 5
    assert not guessed[:, 1].any()


@pytest.mark.parametrize("rest", [[[]], [[(0, 1)]], [[(1, 1e-30)], [(2, 300)], []]])
def test_few_labels_among_texts_without_variety_still_give_a_model(task, rest):
    model = SltmModel([[(0, 1)], [], *rest * 30], [0, 1, *[None] * len(rest) * 30], task=task)
    outputs = model.predict if task == "regression" else model.predict_proba
    assert np.isfinite(outputs([[(0, 1)], []])).all()


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_history_has_a_loss_for_every_epoch_of_both_stages(toy, method):
    history = SltmModel(*toy.bags()[:2], method=method).history
    assert [stage for stage, _ in itertools.groupby(r["stage"] for r in history)] == [
        "topics",
        "predictions",
    ]
    losses = [row["loss"] for row in history if row["stage"] == "predictions"]
    assert min(losses) < losses[0]


def test_a_hundred_labels_each_get_topics():
    labels = list(range(100)) * 5
    corpus = [[(label, 2), (100 + row % 7, 1)] for row, label in enumerate(labels)]
    model = SltmModel(corpus, labels)
    assert model.num_topics == 200
    assert set(model.label_topics().argmax(axis=0)) == set(range(100))
    assert model.predict(corpus).tolist() == labels


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 20}])
def test_class_weights_move_the_doubtful_cases(class_weight):
    corpus = [[(0, 1)]] * 160 + [[(1, 1)]] * 40
    labels = ["usual"] * 190 + ["rare"] * 10
    assert SltmModel(corpus, labels).predict(corpus[-1:]) == ["usual"]
    weighted = SltmModel(corpus, labels, class_weight=class_weight)
    assert weighted.predict([corpus[0], corpus[-1]]).tolist() == ["usual", "rare"]


@pytest.mark.parametrize("pair", [(7, 3), (True, False), ("b", 1), (2.0, 1.0)])
def test_labels_keep_their_types(pair, tmp_path):
    corpus = [[(0, 1)], [(1, 1)]]
    SltmModel(corpus * 5, pair * 5).save(tmp_path)
    model = SltmModel.load(tmp_path)
    assert {repr(label) for label in model.labels} == set(map(repr, pair))
    assert repr(tuple(model.predict(corpus).tolist())) == repr(pair)


@pytest.mark.parametrize("num_labelled", [9000, 30])
def test_one_seed_gives_one_model_for_any_workers_and_build(toy, use_build, num_labelled):
    corpus, labels, _ = toy.bags(size=9000)
    labels[num_labelled:] = [None] * (9000 - num_labelled)

    def fit(**settings):
        return everything_from(SltmModel(corpus, labels, num_topics=4, **settings), corpus)

    first = fit(workers=1)
    assert fit(workers=1, random_state=1) != first
    use_build(kernels.available_builds()[0])
    assert fit(workers=3) == first


def test_a_stream_a_list_and_a_matrix_give_the_same_model(toy):
    corpus, labels, _ = toy.bags()
    forms = corpus, iter(corpus), corpus2csc(corpus).T
    first, *others = (everything_from(SltmModel(form, iter(labels)), corpus) for form in forms)
    assert others == [first, first]


def test_word_loss_weight_of_zero_leaves_the_words_as_they_started(toy):
    corpus, labels, _ = toy.bags()
    models = [SltmModel(corpus, labels, method="paper", word_loss_weight=w) for w in (0, 0.5)]
    untouched, learned = (model.get_topics().max() for model in models)
    assert untouched < 0.08 < learned


def test_the_siamese_stage_keeps_its_best_epoch_and_stops_early(toy, monkeypatch):
    epochs, losses = [], iter([3.0, 2.0, 1.0, 1.5, 1.2, 1.1, 1.3, 1.4])
    run_epoch = siamese.WordOccurrences.run_epoch
    monkeypatch.setattr(siamese.LabelGuidance, "loss", lambda *_: next(losses))
    monkeypatch.setattr(
        siamese.WordOccurrences,
        "run_epoch",
        lambda *args: epochs.append(run_epoch(*args)) or epochs[-1],
    )
    model = SltmModel(*toy.bags()[:2], num_topics=8, method="paper")
    assert len(epochs) == 7
    assert np.array_equal(np.sort(model.get_topics().T), np.sort(epochs[1].word_topics))


def test_probabilities_are_calibrated_on_noisy_labels(toy):
    def noisy(seed):
        corpus, labels, _ = toy.bags(size=900, seed=seed)
        swapped = np.random.default_rng(seed).random(900) < 0.3
        return corpus, np.where(swapped, np.roll(labels, 1), labels)

    model, (corpus, labels) = SltmModel(*noisy(0), dev=noisy(1)), noisy(2)
    accuracy = np.mean(model.predict(corpus) == labels)
    assert model.predict_proba(corpus).max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)


def held_out(words, labels):
    targets = LabelScheme.learn(labels, "classification").encode(labels)
    return hold_out(
        Shards.read(([(word, 1)] for word in words), None, Machine(1, None)), targets, 0
    )


def test_holding_out_spares_the_rare_classes():
    rows = held_out(range(352), ["common"] * 300 + ["rare"] * 2 + [None] * 50)
    assert 35 < len(rows) < 50
    assert rows.max() < 300
    assert not len(held_out(range(100), [*range(20)] * 5))


def test_repeated_documents_are_held_out_together():
    words = np.tile(np.arange(210), 3)
    counts = np.bincount(words[held_out(words, (words % 2).tolist())])
    assert counts[counts > 0].tolist() == [3] * 30


def test_topic_embeddings_keep_the_distances_between_the_rows_of_w1(toy, monkeypatch):
    fitted, fit = [], fitting.fit_likelihood
    monkeypatch.setattr(fitting, "fit_likelihood", lambda *a: fitted.append(fit(*a)) or fitted[0])
    points = SltmModel(*toy.bags()[:2], num_topics=8).topic_embeddings()
    assert points.shape == (8, 8)
    expected = pdist(fitted[0][0].T)
    np.testing.assert_allclose(np.sort(pdist(points)), np.sort(expected), rtol=1e-4)


def test_word_vectors_put_a_themes_words_together(model, toy):
    vectors = model.to_keyed_vectors()
    assert isinstance(vectors, KeyedVectors)
    assert vectors.vector_size == 6
    assert {word for word, _ in vectors.most_similar("rocket", topn=3)} <= set(toy.themes["space"])


@pytest.mark.parametrize("coherence", ["u_mass", "c_npmi"])
def test_gensim_measures_its_coherence(model, fitted, toy, coherence):
    texts = [text.split() for text in toy.texts()[0]]
    for each in (model, fitted[1].topic_model):
        measure = CoherenceModel(model=each, texts=texts, coherence=coherence, topn=4, processes=1)
        assert measure.get_coherence() > {"u_mass": -1.5, "c_npmi": 0}[coherence]


def test_unknown_words_count_for_nothing(model):
    known, unknown = [(3, 1), (20, 2)], [(10**6, 5)]
    assert everything_from(model, [known + unknown, unknown]) == everything_from(model, [known, []])
    assert model.transform([]).shape == (0, 6)
    assert model.predict([]).shape == (0,)


def test_threads_can_share_a_model_that_was_just_loaded(model, toy):
    batches, loaded = [toy.bags(seed=seed)[0] for seed in range(16)], copy.deepcopy(model)
    with ThreadPoolExecutor(8) as pool:
        shared = list(pool.map(everything_from, [loaded] * 16, batches))
    assert shared == [everything_from(model, batch) for batch in batches]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_forked_after_a_fit_can_fit(toy):
    def fit():
        return everything_from(SltmModel(corpus, few, num_topics=3, workers=2), corpus[:9])

    corpus, labels, _ = toy.bags(size=2100)
    few = labels[:30] + [None] * 2070
    expected = fit()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_equal(fit(), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0
