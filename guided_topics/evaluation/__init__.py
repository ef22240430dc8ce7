"""Measures for any topic model that has ``get_topics()`` and ``id2word``, as gensim's do.

Models are compared by their words' text, so they need not share a dictionary.
"""

from .pairs import PairCounts
from .predictions import label_scores, value_scores
from .summary import Evaluation
from .sweep import Sweep, sweep_topics
from .topics import coherence, distinct_words, stability
from .words import word_similarity

__all__ = [
    "Sweep",
    "coherence",
    "distinct_words",
    "label_scores",
    "stability",
    "sweep_topics",
    "value_scores",
    "word_similarity",
]

# Pickles then name only this path, and files can move.
Evaluation.__module__ = PairCounts.__module__ = Sweep.__module__ = __name__
