"""Documents stay in their topics, although the model around them changes."""

import numpy as np

from guided_topics.kernels.arrays import Floats, Longs


def held(topics: Floats, columns: Longs) -> Floats:
    """Where another topic leads a document's own, the two exchange shares. -1 holds nothing."""
    leaders = topics.argmax(axis=1)
    rows = np.flatnonzero((columns >= 0) & (columns != leaders))
    own, other, topics = (rows, columns[rows]), (rows, leaders[rows]), topics.copy()
    # Just above, since several topics may lead together.
    topics[own], topics[other] = np.nextafter(topics[other], np.float32(2)), topics[own]
    return topics
