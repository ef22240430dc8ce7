"""Short texts on subjects of very different sizes."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from gensim_drs import DrsLdaModel

SIZES = [600, 350, 200, 100, 50]
# Each subject has twelve words, the next twelve suit them all, and the last are never used.
WORDS = {word: f"w{word}" for word in range(84)}


def texts(sizes, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    words = [[*12 * label + random.choice(12, 4), 60 + random.choice(12)] for label in labels]
    return [[(int(word), each.count(word)) for word in sorted(set(each))] for each in words], labels


def fit(corpus, num_topics=5, **settings):
    return DrsLdaModel(corpus, num_topics, WORDS, random_state=0, **settings)


@pytest.fixture(scope="module")
def model():
    return fit(texts(SIZES)[0])


def test_topics_have_their_subjects_sizes(model):
    corpus, labels = texts(SIZES)
    topics = model.transform(corpus)
    assert adjusted_rand_score(labels, topics.argmax(axis=1)) > 0.99
    np.testing.assert_allclose(
        np.sort(topics.mean(axis=0))[::-1], np.divide(SIZES, 1300), atol=0.04
    )


def test_a_text_mentions_one_topic_two_joined_texts_two_and_an_empty_one_none(model):
    corpus, _ = texts([1, 0, 0, 1], seed=1)
    apart = model.mentions(corpus)
    joined, empty = model.mentions([corpus[0][:-1] + corpus[1], []])
    assert apart.sum(axis=1).tolist() == [1, 1]
    assert np.array_equal(joined, apart.any(axis=0))
    assert not empty.any()


def test_a_subject_that_was_left_out_is_novel():
    model, (corpus, labels) = fit(texts(SIZES[:4])[0], 4), texts([30] * 5, seed=1)
    assert roc_auc_score(labels == 4, model.novelty(corpus)) > 0.99


def test_a_text_repeated_a_thousand_times_takes_no_subjects_topic():
    corpus, labels = texts(SIZES)
    model = fit(corpus + [[(60, 1), (80, 1), (81, 1)]] * 1000)
    assert adjusted_rand_score(labels, model.transform(corpus).argmax(axis=1)) > 0.99


def test_a_seeded_topic_has_the_texts_with_its_word_and_those_in_other_words():
    corpus, labels = texts(SIZES)
    found = fit(corpus, seed_words={"third": ["w24", "w25"]}).mentions(corpus)[:, 0]
    has_seed = np.array([bool({24, 25} & dict(bag).keys()) for bag in corpus])
    assert found[has_seed].all()
    assert has_seed[labels == 2].mean() < 0.6 < 0.95 < found[labels == 2].mean()
    assert found[labels != 2].mean() < 0.005


@pytest.mark.parametrize("uses", [0, 1])
def test_an_absent_or_rare_seed_gives_a_warning_and_a_tiny_topic(uses):
    corpus = texts(SIZES)[0] + [[(0, 1), (83, 1)]] * uses
    with pytest.warns(UserWarning, match="'ghost'"):
        model = fit(corpus, 6, seed_words={"ghost": ["w83"]})
    assert model.transform(corpus)[:, 0].mean() < 0.01


def test_auto_finds_the_number_of_subjects_and_says_why():
    model = fit(texts([150] * 5)[0], "auto")
    assert 5 <= model.num_topics <= 15
    assert model.num_topics_reason.startswith(f"Chose {model.num_topics} topics")


def test_random_triplets_leave_the_topics_as_they_are():
    corpus, labels = texts(SIZES)
    noise = np.random.default_rng(0).permutation(1299).reshape(-1, 3)
    assert (
        adjusted_rand_score(labels, fit(corpus, triplets=noise).transform(corpus).argmax(1)) > 0.98
    )


def test_embeddings_of_noise_leave_it_to_the_words():
    corpus, labels = texts(SIZES)
    noise = np.random.default_rng(0).normal(size=(len(corpus), 64))
    topics = fit(corpus, embeddings=noise).transform(corpus, noise)
    assert adjusted_rand_score(labels, topics.argmax(axis=1)) > 0.97


def test_an_embedding_places_a_text_of_unknown_words_and_finds_a_described_topic():
    (corpus, labels), axes = texts(SIZES), np.eye(5, 32)
    vectors = axes[labels] + np.random.default_rng(0).normal(0, 0.1, (len(labels), 32))
    model = fit(corpus, embeddings=vectors, seed_embeddings={"fourth": axes[[3]]})
    assert model.topic_names[0] == "fourth"
    expected = model.transform(corpus).argmax(axis=1)[np.cumsum(SIZES) - 1]
    assert expected[3] == 0
    assert np.array_equal(model.transform([[]] * 5, axes).argmax(axis=1), expected)
    known, unknown = model.novelty([[], []], np.eye(32)[[0, 20]])
    assert known < 0.5 < unknown
    with pytest.raises(ValueError, match=r"width 3, but .* 32"):
        model.update(corpus[:2], embeddings=np.ones((2, 3)))


def test_an_encoder_that_groups_texts_by_an_accident_of_form_is_left_out():
    corpus, _ = texts(SIZES)
    random = np.random.default_rng(0)
    forms = np.eye(5, 32)[random.integers(5, size=len(corpus))]
    vectors = forms + random.normal(0, 0.1, forms.shape)
    misled, alone = fit(corpus, embeddings=vectors), fit(corpus)
    np.testing.assert_array_equal(misled.transform(corpus, vectors), alone.transform(corpus))
    np.testing.assert_array_equal(misled.novelty(corpus, vectors), alone.novelty(corpus))


def test_a_few_triplets_at_random_are_not_taken_for_one_example_of_each_topic():
    corpus, labels = texts([300] * 5)
    # Three of these five closer pairs are from the first subject.
    triplets = [(0, 1, 300), (2, 3, 600), (4, 5, 900), (301, 302, 6), (601, 602, 7)]
    topics = fit(corpus, triplets=triplets).transform(corpus)
    assert adjusted_rand_score(labels, topics.argmax(axis=1)) > 0.99


@pytest.mark.parametrize("width", [32, 600])
def test_texts_without_an_embedding_are_placed_by_their_words(width):
    (corpus, labels), random = texts(SIZES), np.random.default_rng(0)
    vectors = np.eye(5, width)[labels] + random.normal(0, 0.5 / width**0.5, (len(labels), width))
    vectors[::10] = 0
    topics = fit(corpus, embeddings=vectors).training_topics
    assert adjusted_rand_score(labels, topics.argmax(axis=1)) > 0.99


def test_a_few_texts_whose_words_hardly_meet_follow_their_embeddings():
    labels, random = np.arange(80) % 4, np.random.default_rng(0)
    corpus = [[(row // 2, 1), (40 + row // 2, 1)] for row in range(80)]  # pairs across subjects
    vectors = np.eye(4, 16)[labels] + random.normal(0, 0.05, (80, 16))
    topics = fit(corpus, 4, embeddings=vectors).transform(corpus, vectors)
    assert adjusted_rand_score(labels, topics.argmax(axis=1)) == 1


def test_descriptions_share_out_texts_that_are_near_none_of_them():
    random, classes = np.random.default_rng(0), np.arange(300) % 3
    vectors = np.eye(40)[classes] + 0.15 * random.standard_normal((300, 40))
    corpus = [
        [(int(word), 1) for word in sorted(set(random.integers(30, size=4)))] for _ in classes
    ]
    names = {str(k): np.eye(40)[[k]] + 4 * np.eye(40)[[10 + k]] for k in range(3)}
    model = DrsLdaModel(corpus, 3, embeddings=vectors, seed_embeddings=names, random_state=0)
    assert np.mean(model.transform(corpus, embeddings=vectors).argmax(axis=1) == classes) > 0.85
