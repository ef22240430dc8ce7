"""What gensim's users count on, and the faults of LdaModel that they report."""

import inspect
import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gensim.models import LdaModel, LdaMulticore, TfidfModel
from gensim.models.ldamodel import LdaState

from gensim_drs import DrsLdaModel, triplets_from_labels
from gensim_drs.core.inference import Inferrer


@pytest.mark.parametrize("method", ["__init__", "update", "inference", "bound", "show_topics"])
def test_arguments_keep_gensims_order_and_defaults(method):
    def positional(cls):
        parameters = inspect.signature(getattr(cls, method)).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind is not p.KEYWORD_ONLY]

    assert positional(DrsLdaModel) == positional(LdaModel)


def test_it_is_an_lda_model_that_takes_multicores_arguments_too(model):
    assert isinstance(model, LdaModel)
    assert isinstance(model.state, LdaState)
    assert type(DrsLdaModel) is type
    ours = inspect.signature(DrsLdaModel).parameters
    assert inspect.signature(LdaMulticore).parameters.keys() <= ours.keys()


@pytest.mark.filterwarnings("error")
def test_online_settings_are_stored_and_change_nothing(fit, model, caplog):
    online = {"chunksize": 7, "update_every": 0, "decay": 0.9, "offset": 9, "batch": True}
    with caplog.at_level(logging.INFO):
        other = fit(ns_conf={}, eval_every=1, **online)
    assert {name: getattr(other, name) for name in online} == online
    np.testing.assert_array_equal(other.state.sstats, model.state.sstats)
    assert caplog.text.count("round ") == len(other.history)
    assert "WARNING" not in caplog.text


def test_a_document_gets_the_same_topics_alone_and_in_any_batch(model, planted):
    corpus = planted.corpus * 12
    dense = model.transform(corpus)
    assert list(model[corpus]) == [model[bag] for bag in corpus]
    assert model[corpus][3] == model[corpus[3]] == model[corpus[3][::-1]]
    assert list(model[corpus][2:4]) == [model[corpus[2]], model[corpus[3]]]
    assert len(model[corpus]) == len(corpus)
    np.testing.assert_array_equal(dense[-1], model.transform(corpus[-1:])[0])
    np.testing.assert_array_equal(dense[0], [p for _, p in model.get_document_topics(corpus[0], 0)])


def test_a_query_that_overlaps_an_update_leaves_no_stale_answers(model, planted, monkeypatch):
    arrange = Inferrer.of

    def overtaken(*arguments):
        monkeypatch.undo()
        model.update(planted.corpus[:20])  # as another thread could
        return arrange(*arguments)

    monkeypatch.setattr(Inferrer, "of", overtaken)
    model.transform(planted.corpus)
    afterwards = model.transform(planted.corpus)
    model.sync_state()
    np.testing.assert_array_equal(afterwards, model.transform(planted.corpus))


def test_threads_can_share_a_model(model, planted):
    def query(bow):
        many = model.transform([bow] * 300)  # enough to start threads of its own
        return model.get_document_topics(bow, per_word_topics=True), many.tolist(), model[bow]

    with ThreadPoolExecutor(8) as pool:
        shared = list(pool.map(query, planted.corpus[:40]))
    assert shared == list(map(query, planted.corpus[:40]))


def test_reading_a_model_draws_no_random_number(model, planted):
    before = model.random_state.get_state(legacy=False)
    model.show_topics(2), model[planted.corpus[0]], model.inference(planted.corpus)
    model.log_perplexity(planted.corpus), model.perplexity(planted.corpus)
    np.testing.assert_equal(model.random_state.get_state(legacy=False), before)


def global_generator(seed):
    return np.random.seed(seed)


@pytest.mark.parametrize(
    "source", [int, np.int64, np.random.RandomState, np.random.default_rng, global_generator]
)
def test_every_form_of_random_state_repeats(fit, source):
    first, again, other = (
        fit(random_state=source(s), init="random").state.sstats for s in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("with_dictionary", [True, False])
def test_a_generator_is_read_once(fit, planted, with_dictionary):
    id2word = planted.dictionary if with_dictionary else None
    model = fit(corpus=iter(planted.corpus), id2word=id2word, passes=3)
    assert model.state.sstats.sum() + model.state.background_counts.sum() == 200 * 50
    assert model.state.numdocs == model.num_updates == 200
    assert model.num_terms == (100 if with_dictionary else 80)
    assert list(model[iter(planted.corpus)]) == list(model[planted.corpus])


def test_a_dictionary_may_have_gaps():
    model = DrsLdaModel([[(0, 3), (5.0, 1)], [(9, 2)]], 2, {0: "a", 5: "b", 9: "c"}, random_state=0)
    assert model.get_topics().shape == (2, 10)
    assert {word for word, _ in model.show_topic(0)} == {"a", "b", "c"}
    assert model.get_term_topics("b") == model.get_term_topics(5)


def test_an_empty_document_keeps_its_row_and_gets_the_prior(fit, planted):
    corpus = [planted.corpus[0], [], *planted.corpus[1:]]
    model = fit(corpus=corpus, alpha=[1, 1, 2, 4], triplets=[(0, 1, 2)])
    assert model.training_topics.shape == (201, 4)
    np.testing.assert_allclose(model.transform(corpus)[1], [1 / 8, 1 / 8, 1 / 4, 1 / 2], rtol=1e-5)


def test_fractional_weights_are_not_rounded(fit, planted):
    assert DrsLdaModel([[(0, 0.3), (1, 0.4)]], 2).state.sstats.sum() == pytest.approx(0.7)
    _, overlaps = planted.match(fit(corpus=TfidfModel(planted.corpus)[planted.corpus]))
    assert overlaps.min() > 0.79


@pytest.mark.parametrize("nothing", [{"passes": 0}, {"iterations": 0}, {"corpus": [[], []]}])
def test_a_fit_of_nothing_is_legal(fit, planted, nothing):
    model = fit(**nothing)
    assert not model.state.sstats.any()
    assert model[planted.corpus[0]] == [(topic, 0.25) for topic in range(4)]


def test_settings_are_read_when_they_are_used(fit, planted):
    model = fit(corpus=None, random_state=99)
    model.passes, model.tolerance, model.random_state = 2, 0, 0
    model.alpha, model.eta = 0.5, 0.2
    model.update(planted.corpus, iterations=7)
    expected = fit(passes=2, iterations=7, tolerance=0, alpha=0.5, eta=0.2)
    np.testing.assert_array_equal(model.state.sstats, expected.state.sstats)
    assert model.iterations == 50

    peaked = model.transform(planted.corpus).max(axis=1)
    model.prior_scale = 0.1
    assert (model.transform(planted.corpus).max(axis=1) < peaked).all()


def test_gamma_threshold_is_the_tolerance_of_inference(model, planted):
    def error(threshold):
        model.gamma_threshold = threshold
        return np.abs(model.transform(planted.corpus) - exact).max()

    model.gamma_threshold = 0
    exact = model.transform(planted.corpus)
    assert error(0.001) < 0.002 < error(10)


def test_a_small_alpha_gives_peaked_topics(fit, planted):
    small, large = (fit(alpha=a).transform(planted.corpus).max(axis=1).mean() for a in (0.01, 50))
    assert small > large + 0.05


def test_automatic_alpha_finds_the_common_topic(fit, planted):
    corpus = planted.corpus + 5 * [
        planted.corpus[row] for row in np.flatnonzero(planted.labels == 2)
    ]
    model = fit(corpus=corpus, alpha="auto")
    common = planted.match(model)[0][2]
    assert model.alpha[common] > 2 * np.delete(model.alpha, common).max()
    assert model.transform([[]]).argmax() == common


def test_automatic_eta_reaches_the_topics(fit):
    model = fit(eta="auto")
    assert model.eta is model.state.eta
    assert model.eta[80:].max() < model.eta[:80].min()  # the last 20 words are never used
    table = model.state.sstats + model.eta
    np.testing.assert_allclose(model.get_topics(), table / table.sum(axis=1)[:, None], rtol=1e-5)


@pytest.mark.parametrize("word", [5, 25, 45, 65])
@pytest.mark.parametrize(("usual", "seeded"), [(0.01, 50), (1e-7, 1)])
def test_an_eta_matrix_seeds_a_topic(fit, planted, word, usual, seeded):
    eta = np.full((4, 100), usual)
    eta[0, word] = seeded
    assert planted.match(fit(eta=eta))[0][word // 20] == 0


def test_a_tiny_eta_does_not_spoil_inference(fit, planted):
    model = fit(eta=1e-4)
    assert model.expElogbeta.min() == 0
    found, _ = planted.match(model)
    assert np.mean(model.transform(planted.corpus).argmax(axis=1) == found[planted.labels]) > 0.9
    np.testing.assert_allclose(model.transform([[(99, 1)]]).sum(), 1, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_dtype_is_that_of_the_outputs(fit, planted, dtype):
    model, bag = fit(dtype=dtype, background=0.1), planted.corpus[0]
    outputs = [
        model.get_topics(), model.transform([bag]), model.training_topics, model.expElogbeta,
        model.background_topic, *model.inference([bag], True), model[bag][0][1],
        model.show_topic(0)[0][1], model.get_term_topics(0)[0][1], model.topics_given_word(0),
    ]  # fmt: skip
    assert {output.dtype for output in outputs} == {np.dtype(dtype)}


def test_a_threshold_of_zero_gives_every_topic(fit, planted):
    model = fit(num_topics=200, minimum_probability=0, prior_scale=100, iterations=4)
    topics = model[[(0, 1e9)]]
    assert len(topics) == 200
    assert min(share for _, share in topics) > 1e-8


def test_inference_returns_pseudo_counts_and_expected_word_counts(fit, planted):
    model, corpus = fit(background=0.2), planted.corpus * 2
    gamma, counts = model.inference(iter(corpus), collect_sstats=True)
    np.testing.assert_allclose(gamma, model.transform(corpus) * 51, rtol=1e-5)
    fitted = model.state.sstats.sum(axis=0) + model.state.background_counts
    np.testing.assert_allclose(counts.sum(axis=0), 2 * fitted, rtol=1e-5)


def test_options_last_for_one_call(fit, planted):
    model, bag = fit(background=0, tolerance=0, iterations=20), planted.corpus[0]
    plain = model[bag]
    detailed = model.get_document_topics(planted.corpus, 0, 0, per_word_topics=True)
    assert model[bag] == plain

    topics, ranked, shares = next(iter(detailed))
    assert len(topics) == 4
    assert [(word, pytest.approx(sum(dict(s).values()))) for word, s in shares] == bag
    found, _ = planted.match(model)
    assert [order[0] for _, order in ranked] == [found[word // 20] for word, _ in bag]


def test_a_words_topics_come_both_ways_round(model, planted):
    topic = planted.match(model)[0][1]
    assert model.get_term_topics("w020") == [(topic, model.get_topics()[topic, 20])]
    assert model.topics_given_word("w020")[topic] > 0.95
    assert model.topics_given_word(20).sum() == pytest.approx(1)
    for unknown in ("nowhere", 100, -1):
        with pytest.raises(IndexError, match="not among the model's 100 words"):
            model.get_term_topics(unknown)


def test_showing_some_topics_shows_the_largest(model):
    largest = np.argsort(-model.state.sstats.sum(axis=1))[:2].tolist()
    assert model.show_topics(2, 3) == [(topic, model.print_topic(topic, 3)) for topic in largest]


def test_update_adds_counts_and_keeps_topic_ids(model, plant, planted):
    found, _ = planted.match(model)
    earlier = model.state.sstats.copy()
    more = plant(seed=1, documents=300)
    model.update(more.corpus, triplets=triplets_from_labels(more.labels, 900, random_state=0))

    np.testing.assert_array_equal(planted.match(model)[0], found)
    assert (model.state.sstats >= earlier).all()
    assert model.state.sstats.sum() + model.state.background_counts.sum() == 500 * 50
    assert model.state.numdocs == model.num_updates == 500
    assert np.mean(model.training_topics.argmax(axis=1) == found[more.labels]) > 0.95
    assert model.history[-1]["satisfied"] > 0.98


def test_update_gives_new_words_to_the_topic_that_they_come_with(model, planted):
    model.update([[(20, 5), (21, 5), (99, 5)]] * 30)
    assert model.topics_given_word(99).argmax() == planted.match(model)[0][1]


def test_the_state_is_all_that_inference_reads(fit, planted):
    source, target = fit(alpha="auto", eta="auto", background=0.3), fit(passes=0)
    target[planted.corpus[0]]
    target.state = source.state
    target.sync_state()
    target.clear()
    assert list(target[planted.corpus]) == list(source[planted.corpus])
    np.testing.assert_array_equal(target.expElogbeta, source.expElogbeta)


def test_a_plain_lda_model_can_be_continued(planted):
    lda = LdaModel(planted.corpus, 4, planted.dictionary, passes=10, random_state=1)
    before = lda.get_topics()
    model = DrsLdaModel.from_lda(lda, random_state=0)
    np.testing.assert_allclose(model.get_topics(), before, rtol=1e-5)
    model.update(planted.corpus)
    np.testing.assert_array_equal(planted.match(model)[0], planted.match(lda)[0])
    np.testing.assert_array_equal(lda.get_topics(), before)


@pytest.mark.parametrize("step", ["do_estep", "do_mstep", "update_alpha", "update_eta"])
def test_variational_steps_are_refused(model, step):
    with pytest.raises(NotImplementedError, match="Call update"):
        getattr(model, step)(None, None)


def test_the_progress_bar_shows_the_share_of_triplets_satisfied(fit, capsys):
    fit(triplets=[(0, 1, 2)])
    assert capsys.readouterr() == ("", "")
    fit(triplets=[(0, 1, 2), (0, 2, 1)], progress=True)
    assert "50.0% of triplets satisfied" in capsys.readouterr().err


@pytest.mark.parametrize("settings", [{}, {"seed_words": {"first": ["w000"]}}, {"passes": 0}])
def test_exp_elogbeta_is_gensims(fit, settings):
    model = fit(dtype=np.float64, **settings)
    np.testing.assert_allclose(model.expElogbeta, np.exp(model.state.get_Elogbeta()))


@pytest.mark.parametrize("settings", [{}, {"eta": "auto"}, {"seed_words": {"first": ["w000"]}}])
def test_a_few_top_words_are_the_first_of_all(build, fit, settings):
    model = fit(**settings)
    expected = model.state.get_lambda() / model.state.get_lambda().sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.get_topics(), expected, rtol=1e-6)
    for count in (1, 60, 100):
        assert model.get_topic_terms(-1, count) == model.get_topic_terms(3, None)[:count]


def test_exp_elogbeta_follows_an_update(model, planted):
    before = model.expElogbeta
    model.update(planted.corpus[:20])
    assert (model.expElogbeta != before).any()
    np.testing.assert_allclose(model.expElogbeta, np.exp(model.state.get_Elogbeta()), rtol=1e-5)
