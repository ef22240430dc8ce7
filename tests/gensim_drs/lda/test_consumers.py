"""The real libraries that take an LdaModel, given ours."""

import copy
import gc
import pickle
from itertools import product

import joblib
import numpy as np
import pyLDAvis.gensim_models
import pytest
import tmplot
from gensim.models import CoherenceModel, EnsembleLda, LdaModel, LdaSeqModel, callbacks
from gensim.similarities import MatrixSimilarity

from gensim_drs import DrsLdaModel


@pytest.fixture(scope="module")
def texts(planted):
    shuffle = np.random.default_rng(0).permutation
    return [
        shuffle([planted.dictionary[word] for word, count in bag for _ in range(count)]).tolist()
        for bag in planted.corpus
    ]


@pytest.mark.parametrize("measure", ["u_mass", "c_v", "c_uci", "c_npmi"])
def test_coherence_model(fit, model, planted, texts, measure):
    options = {"texts": texts, "coherence": measure, "topn": 5, "processes": 1}
    unfinished = fit(init="random", iterations=1)
    score = CoherenceModel(model=model, **options).get_coherence()
    both = CoherenceModel.for_models([model, unfinished], planted.dictionary, **options)
    (_, ours), (_, worse) = both.compare_models([model, unfinished])
    assert score == pytest.approx(ours, abs=0.05)
    assert ours > worse


def test_coherence_with_a_word_in_no_text_is_gensims_own_nan(model, planted, texts):
    top_word = model.show_topic(0, 1)[0][0]
    without = [[word for word in text if word != top_word] for text in texts]
    with np.errstate(all="ignore"):
        scores = CoherenceModel(model=model, texts=without, topn=5, processes=1)
        assert np.isnan(scores.get_coherence_per_topic()).tolist() == [True, False, False, False]


def real_map(topics):
    """From NumPy 2.5, pyLDAvis's own map of any model is complex, and JSON cannot hold that."""
    return pyLDAvis.js_PCoA(topics).real


def test_pyldavis(fit, planted):
    model = fit(background=0.2)
    prepared = pyLDAvis.gensim_models.prepare(
        model, planted.corpus, planted.dictionary, sort_topics=False, n_jobs=1, mds=real_map
    )
    sizes = 100 * model.transform(planted.corpus).mean(axis=0)
    np.testing.assert_allclose(prepared.topic_coordinates["Freq"], sizes, rtol=1e-3)
    assert model.show_topic(0, 1)[0][0] in pyLDAvis.prepared_data_to_html(prepared)


def test_tmplot(model, planted):
    np.testing.assert_allclose(tmplot.get_phi(model).T, model.get_topics())
    theta = tmplot.get_theta(model, planted.corpus)
    np.testing.assert_allclose(theta.T, model.transform(planted.corpus), atol=0.01)


def count_models():
    gc.collect()
    return sum(type(thing) is DrsLdaModel for thing in gc.get_objects())


@pytest.mark.parametrize("workers", [1, 2])
def test_metrics_run_once_a_pass_and_leave_no_copies(fit, planted, workers):
    metrics = [
        callbacks.PerplexityMetric(planted.corpus),
        callbacks.CoherenceMetric(planted.corpus, coherence="u_mass", topn=5),
        callbacks.DiffMetric(),
        callbacks.ConvergenceMetric(distance="hellinger", normed=False),
    ]
    before = count_models()
    schedule = {"passes": 40, "iterations": 3, "init": "random", "workers": workers}
    model = fit(callbacks=metrics, **schedule)

    assert count_models() == before + 1
    assert model.callbacks is metrics
    assert {name: len(values) for name, values in model.metrics.items()} == dict.fromkeys(
        ["Perplexity", "Coherence", "Diff", "Convergence"], 40
    )
    assert model.metrics["Perplexity"][-1] < model.metrics["Perplexity"][0]
    assert model.metrics["Convergence"][-1] == 0 < model.metrics["Convergence"][1]
    np.testing.assert_array_equal(model.state.sstats, fit(**schedule).state.sstats)


def test_callbacks_copies_leave_out_the_training_topics(model, planted):
    class Copied(callbacks.DiffMetric):
        def get_value(self, other_model, **_):
            return other_model.training_topics

    model.callbacks = [Copied(title="copied")]
    model.update(planted.corpus, passes=2)
    assert model.metrics["copied"] == [None, None]
    assert model.training_topics.shape == (200, 4)


def test_diff_works_in_both_directions(model, planted):
    lda = LdaModel(planted.corpus, 3, planted.dictionary, random_state=0)
    ours, annotations = model.diff(lda, "hellinger")
    assert annotations.shape == (4, 3)
    np.testing.assert_allclose(ours, lda.diff(model, "hellinger")[0].T)
    with pytest.raises(ValueError, match="must be an LdaModel"):
        model.diff("lda")
    for distance, diagonal in product(["kullback_leibler", "jensen_shannon"], [False, True]):
        found, words = model.diff(model, distance, diagonal=diagonal, normed=False)
        expected, their_words = LdaModel.diff(
            model, model, distance, 100, 10, diagonal, True, False
        )
        np.testing.assert_allclose(found, expected, atol=1e-5)
        assert words.tolist() == their_words.tolist()
    assert model.diff(lda)[0].max() == 1


def test_ensemble_lda(planted):
    ensemble = EnsembleLda(
        corpus=planted.corpus, id2word=planted.dictionary, num_topics=5,
        topic_model_class=DrsLdaModel, num_models=4, random_state=0,
    )  # fmt: skip
    stable = ensemble.generate_gensim_representation()
    assert isinstance(stable, DrsLdaModel)
    np.testing.assert_allclose(stable.get_topics(), ensemble.get_topics(), atol=1e-5)
    found, overlaps = planted.match(stable)
    assert overlaps.min() > 0.8  # the fifth topic takes half of a planted one
    best = [max(ensemble[bag], key=lambda pair: pair[1])[0] for bag in planted.corpus]
    assert np.mean(best == found[planted.labels]) > 0.96


@pytest.mark.filterwarnings("ignore::RuntimeWarning:gensim")
def test_lda_seq_model(plant):
    planted = plant(num_topics=2, documents=20)
    model = DrsLdaModel(planted.corpus, 2, planted.dictionary, random_state=0)
    sequence = LdaSeqModel(
        planted.corpus, [10, 10], planted.dictionary, num_topics=2, initialize="ldamodel",
        lda_model=model, em_min_iter=1, em_max_iter=1, passes=1,
    )  # fmt: skip
    for topic in range(2):
        assert sequence.print_topic(topic, 0, 1)[0][0] in dict(model.show_topic(topic, 3))


def test_matrix_similarity(model, planted):
    index = MatrixSimilarity(model[planted.corpus])
    assert index.index.shape == (200, 4)
    assert index[model[planted.corpus[7]]][7] == pytest.approx(1)


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


@pytest.mark.parametrize(
    "duplicate",
    [lambda m, _: pickle.loads(pickle.dumps(m)), lambda m, _: copy.deepcopy(m), through_joblib],
)
def test_copies_infer_and_update_alike(model, planted, duplicate, tmp_path):
    expected = model.transform(planted.corpus)
    twin = duplicate(model, tmp_path / "model")
    np.testing.assert_array_equal(twin.transform(planted.corpus), expected)
    for each in (model, twin):
        each.update(planted.corpus[:20])
    np.testing.assert_array_equal(twin.state.sstats, model.state.sstats)
