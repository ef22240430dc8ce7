import numpy as np
import pytest

from guided_topics.evaluation.cooccurrence import distinct_share, npmi
from guided_topics.kernels.arrays import top_words

CORPUS = [[(0, 5), (1, 1), (3, 1)], [(0, 1), (1, 2)], [(2, 1), (3, 1)], [(2, 1), (3, 1)]]


@pytest.mark.parametrize(
    ("words", "expected"),
    [([0, 1], 1), ([0, 2], -1), ([0, 9], -1), ([0, 3], np.log(2 / 3) / np.log(4))],
)
def test_npmi_of_a_pair(words, expected):
    assert npmi(np.array([words]), CORPUS) == pytest.approx(expected)


def test_repeated_top_words_count_once():
    words = top_words(np.array([[0.5, 0.1, 0.4], [0.3, 0.6, 0.1]]), 2)
    assert words.tolist() == [[0, 2], [1, 0]]
    assert distinct_share(words) == 0.75
