"""`embeddings=` on SltmModel."""

import pickle

import numpy as np
import pytest

from spacy_sltm import SltmModel

CENTRES = np.random.default_rng(0).normal(size=(3, 12))


def vectors_for(toy, labels, noise=0.3):
    has = np.array([[name in label for name in toy.themes] for label in labels])
    return has @ CENTRES + np.random.default_rng(1).normal(0, noise, (len(labels), 12))


@pytest.fixture(scope="module")
def model(toy):
    corpus, labels, _ = toy.bags()
    return SltmModel(corpus, labels, num_topics=6, embeddings=vectors_for(toy, labels), workers=1)


def test_a_vector_gives_the_label_and_topics_of_a_text_without_known_words(toy, model):
    empty = [[], [], []]
    assert model.predict(empty, CENTRES).tolist() == list(toy.themes)
    by_topics = model.transform(empty, CENTRES) @ model.label_topics().T
    assert by_topics.argmax(axis=1).tolist() == [0, 1, 2]
    assert np.ptp(model.transform(empty), axis=0).max() == 0


def test_vectors_of_noise_do_not_outvote_the_words(toy):
    (corpus, labels, _), (new, truth, _) = toy.bags(), toy.bags(seed=1)
    noise = np.random.default_rng(0).normal(size=(360, 64))
    model = SltmModel(corpus, labels, num_topics=6, embeddings=noise[:180])
    assert model.predict(new, noise[180:]).tolist() == truth


def test_results_depend_on_neither_workers_nor_batch_nor_saving(toy, model):
    corpus, labels, _ = toy.bags()
    vectors = vectors_for(toy, labels)
    again = SltmModel(corpus, labels, num_topics=6, embeddings=vectors, workers=3)
    for name in "predict_proba", "transform", "novelty":
        expected = getattr(model, name)(corpus, vectors)
        np.testing.assert_array_equal(getattr(again, name)(corpus, vectors), expected)
        loaded = getattr(pickle.loads(pickle.dumps(model)), name)
        np.testing.assert_array_equal(loaded(corpus[5:6], vectors[5:6]), expected[5:6])


def test_identical_or_zero_vectors_leave_the_words_to_decide(toy):
    corpus, labels, _ = toy.bags()
    for vectors in np.zeros((180, 4)), np.ones((180, 1)):
        model = SltmModel(corpus, labels, embeddings=vectors, dev=(corpus, labels, vectors))
        assert model.predict(corpus, vectors).tolist() == labels


def test_vectors_that_do_not_fit_are_refused_by_name(toy, model, fitted):
    corpus, labels, _ = toy.bags()
    vectors = vectors_for(toy, labels)
    calls = {
        "embeddings of width 12": lambda: model.predict(corpus),
        "has width 5": lambda: model.predict(corpus, vectors[:, :5]),
        "fitted without embeddings": lambda: fitted[1].topic_model.transform(corpus, vectors),
        "3 rows for 180": lambda: SltmModel(corpus, labels, embeddings=CENTRES),
        "dev must be": lambda: SltmModel(corpus, labels, embeddings=vectors, dev=(corpus, labels)),
        "words alone": lambda: SltmModel(corpus, labels, embeddings=vectors, method="paper"),
    }
    for message, call in calls.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_unlabelled_vectors_draw_a_label_to_its_whole_cluster():
    random, truth = np.random.default_rng(0), np.arange(600) % 6
    vectors = 0.6 * random.normal(size=(6, 40))[truth] + random.normal(size=(600, 40))
    corpus, labels = [[(0, 1)]] * 600, [*truth[:12].tolist(), *[None] * 588]
    alone = SltmModel(corpus[:12], labels[:12], embeddings=vectors[:12])
    helped = SltmModel(corpus, labels, embeddings=vectors)
    before, after = (np.mean(each.predict(corpus, vectors) == truth) for each in (alone, helped))
    assert after > before + 0.05
