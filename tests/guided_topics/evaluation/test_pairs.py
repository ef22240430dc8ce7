import tracemalloc

import numpy as np
import pytest

from guided_topics.core.checks import TooLargeError
from guided_topics.evaluation.pairs import PairCounts


def twin(texts, size, num_words):
    """A row for each window, which says what words gensim takes it to hold."""
    windows = []
    for text in texts:
        inside = np.isin(np.arange(num_words), text[:size])
        windows.append(inside.copy())
        for leaving, entering in zip(text, text[size:] if size else [], strict=False):
            inside[leaving] = False
            inside[entering] = True
            windows.append(inside.copy())
    return np.array(windows, int)


@pytest.mark.parametrize("size", [1, 2, 7, 30, 10**30, None])
def test_the_counts_are_those_of_the_twin(size, monkeypatch):
    monkeypatch.setattr("guided_topics.evaluation.pairs._TOKENS_AT_A_TIME", 100)
    random = np.random.default_rng(0)
    texts = [random.integers(20, size=length).tolist() for length in range(60)]
    topics = [random.integers(22, size=5) for _ in range(4)]
    counts, windows = PairCounts(topics, iter(texts), size), twin(texts, size, 22)
    assert counts.num_windows == len(windows)
    for topic in topics:
        assert np.array_equal(counts.table(topic), windows[:, topic].T @ windows[:, topic])


def test_a_word_is_forgotten_when_its_first_copy_leaves():
    assert PairCounts(["ab"], ["aaxb"], 3).table("ab").tolist() == [[1, 0], [0, 1]]


def test_words_whose_hashes_end_alike_stay_apart():
    assert PairCounts([[1]], [[1], [1 + 2**16]]).table([1]) == 1


def test_only_pairs_within_a_topic_are_counted():
    counts = PairCounts(["ab", "bc"], ["abc"])
    assert [counts.covers(words) for words in ("ba", "c", "ac", "az")] == [True, True, False, False]


def test_memory_does_not_follow_the_corpus():
    def peak(num_texts):
        tracemalloc.start()
        PairCounts(["ab"], (["a", "b", "c", "d"] * 250 for _ in range(num_texts)), 10)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(2000) < 1.2 * peak(200)


def test_too_many_pairs_are_refused_at_once():
    with pytest.raises(TooLargeError, match="Lower topn"):
        PairCounts([range(10**7)], [[0]])
