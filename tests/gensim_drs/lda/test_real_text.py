import numpy as np
import pytest

from benchmarks import datasets, labelled, sentences
from gensim_drs import DrsLdaModel, triplets_from_labels
from guided_topics.evaluation.cooccurrence import distinct_share, npmi
from guided_topics.kernels.arrays import top_words


def test_lee_folds_keep_held_out_items_out_of_training(lee):
    assert (len(lee.corpus), len(lee.triplets)) == (350, 13_172)
    folds = list(lee.folds(0))
    assert sum(len(test) for _, test in folds) == len(lee.triplets)
    assert not any(np.isin(test[:, 0], train).any() for train, test in folds)


def test_peoples_triplets_raise_agreement_with_held_out_ratings(lee):
    without, guided = np.mean([lee.agreement(seed) for seed in range(3)], axis=0)
    assert guided > max(0.78, without + 0.02)


@pytest.fixture(scope="module")
def newsgroups(public_data):
    return public_data(datasets.newsgroups)


@pytest.mark.parametrize(("count", "accuracy"), [(0, 0.68), (100_000, 0.78)])
def test_newsgroups_give_accurate_coherent_and_distinct_topics(newsgroups, count, accuracy):
    data = newsgroups
    triplets = triplets_from_labels(data.train_labels, count, random_state=0)
    model = DrsLdaModel(data.train, 20, data.dictionary, triplets=triplets, random_state=0)
    assert datasets.topic_accuracy(data, lambda bags: np.sqrt(model.transform(bags))) > accuracy
    words = top_words(model.get_topics())
    assert npmi(words, data.train + data.test) > 0.33
    assert distinct_share(words) > 0.89


def test_a_few_thousand_posts_keep_their_loosely_linked_subjects(public_data):
    """Without the balancing of links, these score about 0.56."""
    posts, scores = public_data(labelled.collection, "20newsgroups"), []
    for part in range(3):
        data = posts.take(np.arange(2000) + 2000 * part)
        model = DrsLdaModel(data.counts, data.num_classes, random_state=0)
        scores.append(data.agreement(model.transform(data.counts).argmax(axis=1))[0])
    assert np.mean(scores) > 0.59


FLOORS = {  # from words alone, and with MiniLM
    "banking77": (0.45, 0.66),
    "clinc150": (0.57, 0.82),
    "searchsnippets": (0.75, 0.83),
    "stackoverflow": (0.81, 0.88),
    "tweets": (0.75, 0.82),
}


@pytest.mark.parametrize("with_encoder", [False, True])
@pytest.mark.parametrize("name", FLOORS)
def test_short_texts_fall_into_their_classes(public_data, name, with_encoder):
    data = public_data(labelled.collection, name)
    if with_encoder and not sentences.cache_file(labelled.texts_of(name)).exists():
        pytest.skip("Encoding takes minutes. `python -m benchmarks.encoders` keeps the vectors.")
    vectors = data.vectors if with_encoder else None
    model = DrsLdaModel(data.counts, data.num_classes, embeddings=vectors, random_state=0)
    topics = model.transform(data.counts, vectors).argmax(axis=1)
    assert data.agreement(topics)[0] > FLOORS[name][with_encoder]
