"""A pipeline's word vectors, as the arrays that give the predictor a head start."""

from itertools import islice

import numpy as np
from spacy.vectors import Vectors
from thinc.api import to_numpy

from guided_topics.kernels.arrays import Floats

_MOST_EXTRA_WORDS = 2**15


def common_words(vectors: Vectors) -> set[str]:
    """The first words of the table, which lists the commonest first."""
    keys = islice(vectors.keys(), _MOST_EXTRA_WORDS)
    return {vectors.strings[key].lower() for key in keys if key in vectors.strings}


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
