"""What the background takes, besides the tokens that the sampler gives it.

Every rule here grows with the background's share, and does nothing without one.
"""

from dataclasses import replace

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.kernels.arrays import Doubles
from guided_topics.sharding.shards import Size

# These three are for a share of 1.
_LONGEST = 1.5  # times the mean length
_SHARPNESS = 0.6
_RETURNED_TOKENS = 6
# Smaller returns would fill the table, and slow the sparse sampler in a later update.
_LEAST_RETURN = 0.05


def longest_length(size: Size, share: float) -> float:
    """How many of a document's tokens the sampler sees. Without a background, all."""
    mean = size.total_count / size.filled_documents
    return _LONGEST * mean / share if share else np.inf


def thinned(corpus: PackedCorpus, share: float, longest: float) -> PackedCorpus:
    """Leave out whole tokens, evenly spaced: of a word's repeats, then of a long document.

    Otherwise one text that harps on a word, or a few long ones, outvote the rest.
    The n-th use of a word is kept with a chance of about n^-share. Counts may become 0.
    """
    if not share:
        return corpus
    kept = np.empty_like(corpus.counts)
    kernels.active.thin_counts(corpus.offsets, corpus.counts, 1 - share, longest, kept)
    return replace(corpus, counts=kept)


def settled(counts: Doubles, topic_sums: np.ndarray, frequencies: Doubles, share: float) -> Doubles:
    """A sample's (V, K) counts, after an exchange with the background.

    `topic_sums` has, for each word, the topics of the documents that use it. A topic keeps a word
    as far as those are in the topic, so words that several topics share sink in each. The sampler
    tends to put all uses of a rare word in one place, so a few tokens of every word return from
    the background to the topics of its documents.
    """
    settled = np.array(counts, np.float64, order="C")
    kernels.active.settle_counts(
        settled, np.ascontiguousarray(topic_sums, np.float64), frequencies,
        _RETURNED_TOKENS * share, _LEAST_RETURN, _SHARPNESS * share,
    )  # fmt: skip
    return settled
