"""Pretrained word vectors, as a head start for the predictor.

They are folded into its embeddings, so the trained model does not need them.
"""

import numpy as np

from guided_topics.kernels.arrays import Floats
from spacy_sltm.core.pooling import Labelled, keep_words

from .predictor import Predictor

_RIDGE = 10
# Tuning fits the same documents again, so a full share would count their evidence twice.
_SHARE = 0.25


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
