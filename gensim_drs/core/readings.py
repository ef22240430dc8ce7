"""What a document's topics say to a person: which it mentions, and whether any fits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, unit_rows

from .centroids import PLAIN_WEIGHT, has_embedding
from .counts import Counts

# A second topic needs this share of a document, and as much as one of its words.
_LEAST_SHARE = 0.15
# With none of its seeds or their expansion, a seeded topic needs this share of a document, which
# needs this many words or an embedding.
_CLEAR_SHARE, _CLEAR_LENGTH = 0.8, 5
# Between a topic's commonest words, at 1, and all of its words alike, at 0.
_CENTRE_POWER = 0.75


def mentions(
    state: Counts,
    corpus: PackedCorpus,
    topics: Floats,
    seeds: Sequence[Sequence[int]],
    embeddings: Floats | None,
) -> NDArray[np.bool_]:
    """`seeds` has the seed words of the first topics."""
    counts = corpus.matrix()
    lengths = counts @ state.sstats.any(axis=0).astype(np.float32)
    has_vector = embeddings is not None and has_embedding(embeddings)
    found = (topics >= _LEAST_SHARE) & (topics * lengths[:, None] >= 1)
    found[np.arange(len(topics)), topics.argmax(axis=1)] = (lengths > 0) | has_vector
    for topic, words in enumerate(seeds):
        if not len(words):
            continue
        shares = topics[:, topic]
        found[:, topic] = (shares >= _CLEAR_SHARE) & ((lengths >= _CLEAR_LENGTH) | has_vector)
        found[:, topic] |= counts[:, list(words)].sum(axis=1) > 0
        if state.companions is not None:
            is_fair = (shares >= _LEAST_SHARE) & (lengths > 1)
            found[:, topic] |= is_fair & (counts @ state.companions[topic] > 0)
    return found


def novelty(
    state: Counts,
    corpus: PackedCorpus,
    topics: Floats,
    embeddings: Floats | None,
    runner: Runner | None = None,
) -> Floats:
    """A document fits as far as it is near its main topic, and that topic is clear."""
    main = topics.argmax(axis=1)
    closeness = _word_closeness(state, corpus, main)
    if embeddings is not None and state.meanings:
        with single_threaded_libraries():
            by_vector = (runner or Runner(1)).by_rows(state.meanings.closeness, embeddings, main)
        share = 0.75 * min(state.meanings.weight / PLAIN_WEIGHT, 1)
        closeness += share * (np.maximum(by_vector, 0) - closeness)
    clarity = np.sqrt(topics[np.arange(len(main)), main])
    return np.clip(1 - np.sqrt(closeness * clarity), 0, 1, dtype=np.float32)


def _word_closeness(state: Counts, corpus: PackedCorpus, main: np.ndarray) -> np.ndarray:
    """The cosine of each document to its topic. Rare words weigh most, and unseen ones too."""
    counts = np.maximum(state.sstats, 0, dtype=np.float32)
    frequencies = counts.sum(axis=0) + state.background_counts
    idf = np.log1p(max(state.numdocs, 1) / (frequencies + 1)).astype(np.float32) ** 2
    is_used = np.bincount(main, minlength=len(counts)) > 0  # one text needs only one centre
    centres, cosines = unit_rows((counts[is_used] * idf) ** _CENTRE_POWER), np.empty(len(corpus))
    kernels.active.measure_closeness(
        corpus.offsets, corpus.words, np.log1p(corpus.counts), idf, np.ascontiguousarray(centres),
        np.cumsum(is_used, dtype=np.int64)[main] - 1, cosines,
    )  # fmt: skip
    return cosines
