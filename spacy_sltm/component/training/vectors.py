"""A pipeline's word vectors, as the arrays that give the predictor a head start."""

from collections import Counter

import numpy as np
from spacy.vectors import Vectors
from thinc.api import to_numpy

from guided_topics.kernels.arrays import Floats
from guided_topics.text.spelling import is_word

_MOST_EXTRA_WORDS = 2**17


def common_words(vectors: Vectors) -> set[str]:
    """A table's order says little, but it lists a common word in more cases: rain, Rain, RAIN."""
    words = (vectors.strings[key] for key in vectors.keys() if key in vectors.strings)  # noqa: SIM118
    spellings = Counter(word.lower() for word in words if is_word(word))
    return {word for word, _ in spellings.most_common(_MOST_EXTRA_WORDS)}


def directions(vectors: Vectors, words: list[str]) -> Floats:
    """Each word's unit vector less the mean of those, or zeros if it has none."""
    table = np.array(to_numpy(vectors.get_batch(words)), np.float32)
    if vectors.mode == "default":
        table[to_numpy(vectors.find(keys=words)) < 0] = 0
    lengths = np.linalg.norm(table, axis=1)
    if (found := lengths > 0).any():
        table[found] /= lengths[found, None]
        table[found] -= table[found].mean(axis=0)
    return table
