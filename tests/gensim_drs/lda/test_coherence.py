"""Ours beside gensim's CoherenceModel. test_gensim_suite.py runs gensim's own tests too."""

import pickle
import warnings
from itertools import product

import numpy as np
import pytest
from gensim import models
from gensim.corpora import Dictionary, HashDictionary
from gensim.test.utils import common_corpus, common_dictionary, common_texts

from gensim_drs import CoherenceModel
from tests.test_pickled_names import PUBLIC, Watcher

MEASURES = ["c_v", "c_npmi", "c_uci", "u_mass"]
TOPICS = [["human", "computer", "system", "interface"], ["graph", "minors", "trees", "eps"]]
COMMON = {"texts": common_texts, "dictionary": common_dictionary, "processes": 1}


def assert_alike(job):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        np.testing.assert_allclose(job(CoherenceModel), job(models.CoherenceModel), 1e-9, 1e-9)


@pytest.mark.parametrize(("measure", "seed"), list(product(MEASURES, range(12))))
def test_random_inputs_give_gensims_numbers(measure, seed):
    """With empty texts, gaps in the ids, and topics of any length with repeated or absent words."""
    random = np.random.default_rng(seed)
    words = [f"w{number}" for number in range(14)]
    texts = [random.choice(words[:13], random.integers(25)).tolist() for _ in range(12)] + [[]]
    dictionary = Dictionary([words])
    del dictionary.token2id["w0"]
    topics = [random.choice(words[1:], random.integers(1, 7)).tolist() for _ in range(4)]
    settings = {"window_size": [None, 1, 2, 5, 12][seed % 5], "topn": random.integers(2, 8)}
    if measure == "u_mass" and seed % 2:
        settings["corpus"] = [[(at, n - 2) for at, n in dictionary.doc2bow(t)] for t in texts]
    assert_alike(
        lambda kind: kind(
            None, topics, texts, dictionary=dictionary, coherence=measure, processes=1, **settings
        ).get_coherence_per_topic(with_std=True, with_support=True)
    )


@pytest.mark.parametrize("measure", MEASURES)
def test_models_are_compared_as_in_gensim(measure):
    fits = [models.LdaModel(common_corpus, 3, common_dictionary, random_state=s) for s in (0, 1)]

    def compare(kind):
        scorer = kind.for_models(fits, topn=10, coherence=measure, **COMMON)
        assert type(scorer) is kind
        return [scorer.get_coherence(), *np.hstack(sum(scorer.compare_models(fits), ()))]

    assert_alike(compare)


@pytest.mark.parametrize("measure", MEASURES)
def test_words_of_different_topics_can_be_paired_later(measure):
    def regroup(kind):
        scorer = kind(topics=TOPICS, coherence=measure, **COMMON)
        scorer.get_coherence()
        scorer.topics = [["system", "eps", "trees"]]
        return scorer.get_coherence()

    def look_up(kind):
        counts = kind(topics=TOPICS, coherence=measure, **COMMON).estimate_probabilities()
        ids = sorted(counts.relevant_ids)
        return [counts.num_docs, *(counts[key] for key in [*ids, *product(ids, ids)])]

    def segment(kind):
        scorer = kind(topics=TOPICS, coherence=measure, **COMMON)
        return scorer.get_coherence_per_topic([some[1:] for some in scorer.segment_topics()])

    for job in (regroup, look_up, segment):
        assert_alike(job)


def test_a_hash_dictionary_and_word_vectors_work_as_in_gensim():
    hashed = COMMON | {"dictionary": HashDictionary(common_texts, id_range=50)}
    vectors = models.Word2Vec(common_texts, min_count=1, workers=1).wv
    for settings in (
        {"topics": TOPICS, "coherence": "c_v", **hashed},
        {"topics": TOPICS, "coherence": "u_mass", **hashed},
        {"topics": TOPICS, "coherence": "c_w2v", "keyed_vectors": vectors, **COMMON},
    ):
        assert_alike(lambda kind, settings=settings: kind(**settings).get_coherence_per_topic())


@pytest.mark.parametrize(
    ("measure", "name", "documents"),
    [*((each, "texts", common_texts) for each in MEASURES), ("u_mass", "corpus", common_corpus)],
)
def test_a_generator_is_read_once_and_whole(measure, name, documents):
    listed, streamed = (
        CoherenceModel.for_topics(
            [TOPICS], dictionary=common_dictionary, coherence=measure, **{name: form(documents)}
        )
        for form in (list, iter)
    )
    listed.topics = streamed.topics = TOPICS
    assert streamed.get_coherence() == listed.get_coherence()
    streamed.topics = [["user", "time"]]
    with pytest.raises(ValueError, match="used up"):
        streamed.get_coherence()


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="window_size"):
        CoherenceModel(topics=TOPICS, window_size=0, **COMMON).get_coherence()
    with pytest.raises(ValueError, match=r"'c_npmi'.*not 'npmi'"):
        CoherenceModel(topics=TOPICS, coherence="npmi", **COMMON)
    untokenized = COMMON | {"texts": list(map(" ".join, common_texts))}
    with pytest.warns(RuntimeWarning, match=r"8 top words: 'computer'.*lists of words"):
        assert np.isnan(CoherenceModel(topics=TOPICS, **untokenized).get_coherence())


def test_a_pickle_keeps_the_counts_and_names_only_public_paths():
    scorer = CoherenceModel(topics=TOPICS, **COMMON)
    score, scorer.texts = scorer.get_coherence(), None
    watcher = Watcher(pickle.dumps(scorer))
    assert watcher.load().get_coherence() == score
    assert watcher.ours <= PUBLIC
