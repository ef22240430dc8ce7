"""The background takes its share of the corpus first from the longest documents.

Otherwise a few of them make topics of their own, and outvote the rest on every topic's words.
"""

from dataclasses import replace

import numpy as np

from guided_topics.corpus import PackedCorpus
from guided_topics.sharding.shards import Size

_DOCUMENTS_AT_ONCE = 1024


def longest_length(size: Size, background_share: float) -> float:
    """How many of a document's tokens the sampler sees. Without a background, all."""
    mean = size.total_count / size.filled_documents
    return mean / background_share if background_share else np.inf


def thinned(corpus: PackedCorpus, longest: float) -> PackedCorpus:
    """Leave evenly spaced whole tokens out of each longer document. Counts may become 0."""
    excess = np.maximum(1 - longest / np.maximum(corpus.lengths(), 1e-30), 0)
    if not excess.any():
        return corpus
    kept = []
    for rows, part in corpus.chunks(_DOCUMENTS_AT_ONCE):
        owed = np.cumsum(np.repeat(excess[rows], np.diff(part.offsets)) * part.counts)
        left_out = np.minimum(np.diff(np.floor(owed), prepend=0), np.floor(part.counts))
        kept.append(np.subtract(part.counts, left_out, dtype=np.float32))
    return replace(corpus, counts=np.concatenate(kept))
