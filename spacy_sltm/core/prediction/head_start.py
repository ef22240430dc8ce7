"""A pipeline's word vectors, as a head start for the predictor.

They are folded into its embeddings, so the trained model does not need them.
"""

from itertools import islice

import numpy as np
from spacy.vectors import Vectors
from thinc.api import to_numpy

from guided_topics.kernels.arrays import Floats
from spacy_sltm.core.pooling import Labelled, keep_words

from .predictor import Predictor

_MOST_EXTRA_WORDS = 2**15
_RIDGE = 10
# Tuning fits the same documents again, so a full share would count their evidence twice.
_SHARE = 0.25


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


def add_head_start(predictor: Predictor, word_vectors: Floats, train: Labelled) -> None:
    """Fit logits to the documents' pooled vectors by ridge regression, then share them out."""
    values, is_known = train.targets.values, train.targets.importance > 0
    weighted = keep_words(predictor.weigh(train.corpus), np.abs(word_vectors).max(axis=1) > 0)
    pooled = weighted.matrix() @ word_vectors
    pooled -= pooled.mean(axis=0)
    means = ((values * is_known).sum(axis=0) + 0.5) / (is_known.sum(axis=0) + 1)
    logits = is_known * (values - means) / np.mean(means * (1 - means))
    gram = pooled.T @ pooled + _RIDGE * np.eye(pooled.shape[1])
    to_logits = _SHARE * np.linalg.solve(gram, pooled.T @ logits)
    to_topics = np.linalg.pinv(predictor.label_weights, rcond=0.1).T
    predictor.embeddings[: len(word_vectors)] += word_vectors @ np.float32(to_logits @ to_topics)
