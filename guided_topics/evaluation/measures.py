"""The measures of coherence, from counts of pairs.

"npmi" and "pmi" are those of the SLTM and DRS papers. The rest are gensim's, down to its results
for words that never occur.
"""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from guided_topics.kernels.arrays import Doubles

from .pairs import PairCounts

# With None, words meet when they share a document.
WINDOW_SIZES = {"npmi": None, "pmi": None, "c_v": 110, "c_npmi": 10, "c_uci": 10, "u_mass": None}

# The probability that gensim adds, so that a pair that never meets has a logarithm.
_EPSILON = 1e-12


@np.errstate(divide="ignore", invalid="ignore")
def segment_scores(measure: str, counts: PairCounts, words: Collection[Any]) -> Doubles:
    """The scores whose mean is a topic's coherence: one for each pair, or in c_v for each word."""
    joint = counts.table(words) / counts.num_windows
    alone = joint.diagonal()
    if measure == "u_mass":
        scores = np.where(alone > 0, np.log((joint + _EPSILON) / alone), 0)
        return scores[np.tri(len(words), k=-1, dtype=bool)]

    pairs, by_chance = ~np.eye(len(words), dtype=bool), np.outer(alone, alone)
    if measure == "npmi":
        scores = np.log(joint / by_chance) / -np.log(joint)
        return np.select([joint == 0, joint == 1], [-1, 1], scores)[pairs]

    pmi = np.log((joint + _EPSILON) / by_chance)
    if measure in ("pmi", "c_uci"):
        return pmi[pairs]
    npmi = pmi / -np.log(joint + _EPSILON)
    if measure == "c_npmi":
        return npmi[pairs]

    # gensim adds up the columns of a word that a topic lists more than once.
    copies = Counter(words)
    vectors = npmi * np.sqrt([copies[word] for word in words])
    whole = vectors.sum(axis=0)
    return (vectors * whole).sum(axis=1) / np.sqrt((vectors**2).sum(axis=1) * (whole**2).sum())
