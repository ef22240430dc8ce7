"""Copies of one text, which would otherwise buy a topic by their number alone."""

from dataclasses import replace

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.kernels.arrays import Floats, Longs

_MOST_COPIES = 2


def representatives(corpus: PackedCorpus, embeddings: Floats | None = None) -> Longs:
    """Each document's own row or, for a copy beyond the first few, that of the first copy."""
    random = np.random.default_rng(0)
    prints = corpus.dot(random.random(corpus.num_terms))
    if embeddings is not None:
        prints += np.einsum("ij,j->i", embeddings, random.random(embeddings.shape[1]))
    order = np.argsort(prints, kind="stable")
    firsts = np.searchsorted(prints[order], prints[order])
    is_surplus = np.arange(len(order)) - firsts >= _MOST_COPIES
    rows = np.arange(len(order))
    rows[order[is_surplus]] = order[firsts[is_surplus]]
    return rows


def without_surplus(corpus: PackedCorpus) -> PackedCorpus:
    """The same rows and entries, with counts of 0 in the copies beyond the first few."""
    counts = representatives(corpus) == np.arange(len(corpus))
    return replace(corpus, counts=corpus.counts * np.repeat(counts, np.diff(corpus.offsets)))
