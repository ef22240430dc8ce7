"""Topics as points, placed by the documents that they share."""

import numpy as np

from guided_topics.kernels.arrays import Doubles

from .threads import single_threaded_libraries


def topic_coordinates(document_topics: np.ndarray) -> Doubles:
    """The topics' principal components, the largest first, which keep every distance."""
    centred = document_topics - document_topics.mean(axis=1, keepdims=True, dtype=np.float64)
    with single_threaded_libraries():
        variances, axes = np.linalg.eigh(centred.T @ centred)
    return (axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1]
