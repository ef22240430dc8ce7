"""How alike documents are, by their words and any embeddings."""

import numpy as np
from scipy.sparse import csr_array

from gensim_drs.core.centroids import directions
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs, unit_rows

_WORD_SHARE = 0.3
_CELLS_AT_ONCE = 4_000_000


class Similarity:
    """Cosines to the documents of a corpus."""

    def __init__(self, corpus: PackedCorpus, vectors: Floats | None) -> None:
        spread = np.bincount(corpus.words, minlength=corpus.num_terms)
        self._idf = np.log((len(corpus) + 1) / (spread + 0.5)).astype(np.float32)
        self.words, self.units = self._weighted(corpus), None
        self._by_word = self.words.T.tocsr()
        if vectors is not None:
            units = directions(vectors)
            self._mean = units.sum(axis=0) / max(int(units.any(axis=1).sum()), 1)
            self.units = self._centred(vectors)

    def to(self, corpus: PackedCorpus, vectors: Floats | None) -> Floats:
        """Of other texts: (texts, documents)."""
        return self._to(self._weighted(corpus), None if vectors is None else self._centred(vectors))

    def nearest(self, rows: Longs, count: int) -> csr_array:
        """For each of these documents, the cosines of the `count` that are most like it."""
        size = self.words.shape[0]
        count, step = min(count, size), _CELLS_AT_ONCE // size + 1
        found, cosines = np.empty((len(rows), count), np.int64), np.empty((len(rows), count))
        for first in range(0, len(rows), step):
            part, own = slice(first, first + step), rows[first : first + step]
            every = self._to(self.words[own], None if self.units is None else self.units[own])
            found[part] = np.argpartition(-every, count - 1, axis=1)[:, :count]
            cosines[part] = np.maximum(np.take_along_axis(every, found[part], axis=1), 0)
        offsets = np.arange(len(rows) + 1) * count
        return csr_array((cosines.ravel(), found.ravel(), offsets), (len(rows), size))

    def _to(self, words: csr_array, units: Floats | None) -> Floats:
        by_words = (words @ self._by_word).toarray()
        if units is None or self.units is None:
            return by_words
        with single_threaded_libraries():
            return _WORD_SHARE * by_words + (1 - _WORD_SHARE) * (units @ self.units.T)

    def _weighted(self, corpus: PackedCorpus) -> csr_array:
        values = np.log1p(corpus.counts) * self._idf[corpus.words]
        lengths = np.sqrt(corpus.matrix(np.square(values)).sum(axis=1))
        return corpus.matrix(
            values / np.repeat(np.maximum(lengths, 1e-20), np.diff(corpus.offsets))
        )

    def _centred(self, vectors: Floats) -> Floats:
        return unit_rows(directions(vectors) - vectors.any(axis=1, keepdims=True) * self._mean)
