"""How well a model's view of words agrees with people's."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def word_similarity(model: Any, pairs: Iterable[tuple[str, str, float]]) -> dict[str, float]:
    """Spearman's correlation of people's scores with the cosines of the words' embeddings.

    Returns ``spearman``, how many ``pairs`` the model knows both words of, and their ``coverage``.

    Parameters
    ----------
    model : KeyedVectors, a model with ``to_keyed_vectors()``, or any topic model
        In the last, a word's embedding is the centred square root of its share in each topic.
    pairs : iterable of (word, word, score)
        Case is ignored where the model lacks a word as written.
    """
    from scipy.stats import spearmanr

    ids, vectors = _embeddings(model)
    given = [(*(ids.get(w, ids.get(w.lower())) for w in (a, b)), score) for a, b, score in pairs]
    known = [pair for pair in given if None not in pair]
    if len(known) < 3:
        raise ValueError(
            f"The model knows both words in {len(known)} of the {len(given):,} pairs, "
            "which is too few for a correlation."
        )
    first, second, scores = map(list, zip(*known, strict=True))
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    cosines = np.sum(vectors[first] * vectors[second], axis=1)
    varies = np.ptp(cosines) and np.ptp(scores)
    return {
        "spearman": float(spearmanr(cosines, scores).statistic) if varies else np.nan,
        "pairs": len(known),
        "coverage": len(known) / len(given),
    }


def _embeddings(model: Any) -> tuple[dict[str, int], np.ndarray]:
    if hasattr(model, "to_keyed_vectors"):
        model = model.to_keyed_vectors()
    if hasattr(model, "key_to_index"):
        return model.key_to_index, model.vectors
    weights = model.get_topics().T.astype(np.float64)
    if weights.min() >= 0:  # LSI's signed weights are an embedding as they are
        weights = np.sqrt(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))
        weights -= weights.mean(axis=1, keepdims=True)
    return {model.id2word[at]: at for at in range(len(weights)) if at in model.id2word}, weights
