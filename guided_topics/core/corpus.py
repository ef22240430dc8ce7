"""A bag-of-words corpus as three flat arrays, checked once on the way in."""

from __future__ import annotations

import itertools
import reprlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from guided_topics import kernels
from guided_topics.kernels.arrays import Doubles, Floats, Ids, Longs

from .checks import TooLargeError, require_memory
from .threads import Runner

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Document = Iterable[tuple[int, float]]
Corpus = Iterable[Document]

MAX_TERMS = 2**31 - 1
MAX_COUNT = 1e12
_CHUNK = 1024
# In entries. A matrix over memory-mapped files may be larger than memory.
_MATRIX_CHUNK = 2**24
_ENTRIES_IN_CACHE, _ROWS_PER_TASK = 2**18, 8192


class WordIdError(IndexError, ValueError):
    """A word id lies outside the vocabulary."""


@dataclass(frozen=True)
class PackedCorpus:
    """Compressed sparse rows. Ids rise strictly within a document, and counts are positive."""

    offsets: Longs
    words: Ids
    counts: Floats
    num_terms: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[tuple[int, float]]]:
        for start, stop in itertools.pairwise(self.offsets):
            words, counts = self.words[start:stop].tolist(), self.counts[start:stop].tolist()
            yield list(zip(words, counts, strict=True))

    def lengths(self, in_tokens: bool = False) -> Doubles:
        """The summed counts of each document. `in_tokens` rounds each count up."""
        lengths = np.empty(len(self))
        kernels.active.sum_by_document(self.offsets, self.counts, in_tokens, lengths)
        return lengths

    def dot(self, values: Doubles) -> Doubles:
        """For each document, the sum of its counts times their words' values."""
        sums = np.empty(len(self))
        kernels.active.dot_rows(self.offsets, self.words, self.counts, values, sums)
        return sums

    def frequencies(self, in_documents: bool = False) -> Doubles:
        """The summed counts of each word, or how many documents use it."""
        sums = np.zeros(self.num_terms)
        kernels.active.sum_by_word(self.words, None if in_documents else self.counts, sums)
        return sums

    def rows(self, start: int, stop: int) -> PackedCorpus:
        """A view of documents `start` to `stop`."""
        offsets = self.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        words, counts = self.words[entries], self.counts[entries]
        return PackedCorpus(offsets - offsets[0], words, counts, self.num_terms)

    def take(self, rows: np.ndarray) -> PackedCorpus:
        """A copy of these documents."""
        starts, offsets = _row_spans(self.offsets, rows)
        words, counts = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
        kernels.active.copy_rows(starts, self.words, self.counts, offsets, words, counts)
        return PackedCorpus(offsets, words, counts, self.num_terms)

    def chunks(self, size: int) -> Iterator[tuple[slice, PackedCorpus]]:
        """Views of `size` documents at a time, each with its rows."""
        for start in range(0, len(self), size):
            yield slice(start, start + size), self.rows(start, start + size)

    def matrix(self, values: np.ndarray | None = None) -> csr_array:
        """A documents × terms view, with `values` in place of the counts if they are given."""
        from scipy.sparse import csr_array

        # SciPy would copy the ids to match 64-bit offsets.
        offsets = self.offsets.astype(np.int32) if len(self.words) < 2**31 else self.offsets
        values = self.counts if values is None else values
        return csr_array((values, self.words, offsets), shape=(len(self), self.num_terms))

    def over(self, word_ids: Longs) -> PackedCorpus:
        """Number the words by their places in `word_ids`, which rise and include all in use."""
        if len(word_ids) == self.num_terms:
            return self
        new_ids = np.zeros(self.num_terms, np.int32)
        new_ids[word_ids] = np.arange(len(word_ids))
        return PackedCorpus(self.offsets, new_ids[self.words], self.counts, len(word_ids))


def concatenate(parts: Sequence[PackedCorpus]) -> PackedCorpus:
    if len(parts) == 1:
        return parts[0]
    return PackedCorpus(
        np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])),
        np.concatenate([part.words for part in parts]),
        np.concatenate([part.counts for part in parts]),
        max(part.num_terms for part in parts),
    )


def pack_chunks(
    corpus: Any, num_terms: int | None, runner: Runner | None = None
) -> Iterator[PackedCorpus]:
    """`pack_corpus`, a few documents at a time. There is at least one chunk."""
    if hasattr(corpus, "tocsr"):
        yield from _pack_matrix(corpus, num_terms, runner or Runner(1), _MATRIX_CHUNK)
        return
    if isinstance(corpus, PackedCorpus) or not _is_corpus(corpus):
        yield pack_corpus(corpus, num_terms)
        return
    # Joining chunks copies them, and a list takes far more memory than its packed form anyway.
    documents, size = iter(corpus), _CHUNK * (32 if isinstance(corpus, list) else 1)
    for first_row in itertools.count(0, size):
        chunk = pack_corpus(itertools.islice(documents, size), num_terms, first_row)
        yield chunk
        if len(chunk) < size:
            return


def pack_corpus(corpus: Any, num_terms: int | None = None, first_row: int = 0) -> PackedCorpus:
    """Read a gensim-style corpus once, or a SciPy matrix whose rows are documents.

    Empty documents keep their row, and an id repeated in a document is summed.
    Without `num_terms`, the vocabulary ends at the largest id. Errors number the documents
    from `first_row`, for a corpus that is read in chunks.
    """
    if isinstance(corpus, PackedCorpus) and num_terms in (None, corpus.num_terms):
        return corpus
    if hasattr(corpus, "tocsr"):
        return next(_pack_matrix(corpus, num_terms, Runner(1), sys.maxsize))
    if not _is_corpus(corpus):
        raise TypeError(
            f"The corpus must be an iterable of documents, each a list of (word id, count) "
            f"pairs as Dictionary.doc2bow returns, not {reprlib.repr(corpus)}."
        )
    limit = MAX_TERMS if num_terms is None else num_terms
    offsets, words, counts, ordered = kernels.active.pack_documents(
        corpus, limit, MAX_COUNT, lambda row, *culprits: _refuse(limit, first_row + row, *culprits)
    )
    ids = np.frombuffer(words, np.int32)
    if num_terms is None:
        num_terms = int(ids.max(initial=-1)) + 1
    packed = PackedCorpus(
        np.frombuffer(offsets, np.int64), ids, np.frombuffer(counts, np.float32), num_terms
    )
    return packed if ordered else _canonical(packed, Runner(1))


def _is_corpus(corpus: Any) -> bool:
    # Calling iter() to find out could open a stream that can be read only once.
    can_iterate = hasattr(corpus, "__iter__") or hasattr(corpus, "__getitem__")
    return can_iterate and not isinstance(corpus, str | bytes)


def refuse_transposed(shape: tuple[int, int], num_terms: int, advice: str) -> None:
    """With fewer documents than words, a matrix that lies the wrong way would fit silently."""
    if shape[0] == num_terms != shape[1]:
        raise ValueError(
            f"The matrix gives {shape[0]:,} documents of {shape[1]:,} words, but the vocabulary "
            f"has {num_terms:,} words, so its orientation looks transposed. {advice}"
        )


def _pack_matrix(
    matrix: Any, num_terms: int | None, runner: Runner, size: int
) -> Iterator[PackedCorpus]:
    """Chunks of about `size` entries. There is at least one."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"A sparse corpus needs real counts in rows of documents and columns of words, "
            f"not shape {matrix.shape} of {matrix.dtype}."
        )
    if num_terms is not None:
        advice = "Pass documents × words, with a column for every word: matrix.T."
        refuse_transposed(matrix.shape, num_terms, advice)
    require_memory(8 * matrix.shape[0], f"{matrix.shape[0]:,} documents", "Pass fewer rows.")
    matrix = matrix.tocsr()
    offsets, ids, data = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
    if offsets[0] or (np.diff(offsets) < 0).any() or offsets[-1] > min(len(ids), len(data)):
        raise ValueError("The sparse matrix is damaged: its indptr does not match its entries.")
    limit = min(matrix.shape[1], MAX_TERMS) if num_terms is None else num_terms
    cuts = np.searchsorted(offsets, range(size, offsets[-1], size)).tolist()
    for first, stop in itertools.pairwise([0, *cuts, len(offsets) - 1]):
        entries, own = slice(offsets[first], offsets[stop]), offsets[first : stop + 1]
        yield _pack_rows(own - own[0], ids[entries], data[entries], limit, first, runner)


def _pack_rows(
    offsets: Longs, ids: np.ndarray, data: np.ndarray, limit: int, first_row: int, runner: Runner
) -> PackedCorpus:
    words, counts = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)

    def copy(start: int, stop: int) -> bool:
        """Return whether all entries are good."""
        own_ids, own_data = ids[start:stop], data[start:stop]
        are_known = own_ids.min() >= 0 and own_ids.max() < limit
        if is_good := are_known and own_data.min() >= 0 and own_data.max() <= MAX_COUNT:
            words[start:stop], counts[start:stop] = own_ids, own_data
        return bool(is_good)

    edges = [*range(0, len(words), _ENTRIES_IN_CACHE), len(words)]
    if not all(runner.results(*(partial(copy, *ends) for ends in itertools.pairwise(edges)))):
        entry = ((ids >= 0) & (ids < limit) & (data >= 0) & (data <= MAX_COUNT)).argmin()
        row = first_row + int(np.searchsorted(offsets, entry, side="right")) - 1
        _refuse(limit, row, None, (ids[entry].item(), data[entry].item()))
    return _canonical(PackedCorpus(offsets, words, counts, limit), runner)


def _canonical(corpus: PackedCorpus, runner: Runner) -> PackedCorpus:
    """Sort each document's ids, in place, then sum those that repeat and drop counts of 0."""

    def sort(start: int, stop: int) -> bool:
        part = corpus.rows(start, stop)
        if not (matrix := part.matrix()).has_canonical_format:
            matrix.sort_indices()
            part.words[:], part.counts[:] = matrix.indices, matrix.data  # SciPy may have copied
            matrix = part.matrix()
        return bool(matrix.has_canonical_format and part.counts.min(initial=1) > 0)

    starts = range(0, len(corpus), _ROWS_PER_TASK)
    if all(runner.results(*(partial(sort, start, start + _ROWS_PER_TASK) for start in starts))):
        return corpus
    matrix = corpus.matrix()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    words = matrix.indices.astype(np.int32, copy=False)
    return PackedCorpus(matrix.indptr.astype(np.int64), words, matrix.data, corpus.num_terms)


def _refuse(num_terms: int, row: int, document: Any, entry: Any) -> NoReturn:
    """Say what is wrong with an entry that could not be packed."""
    is_pair = isinstance(entry, tuple | list | np.ndarray) and np.iterable(entry)
    if not (is_pair and len(entry) == 2 and all(isinstance(part, Real) for part in entry)):
        verb = "is" if entry is document else "holds"
        raise _NotPairsError(
            f"Document {row} {verb} {reprlib.repr(entry)}, but a corpus is a list of documents, "
            "each a list of (word id, count) pairs. Convert tokens with Dictionary.doc2bow."
        )
    word, count = entry
    if word != word or abs(word) == np.inf or word % 1:
        raise ValueError(f"Document {row} has word id {word}, but ids must be whole numbers.")
    if not 0 <= word < num_terms:
        raise WordIdError(
            f"Document {row} has word id {word}, but the vocabulary has {num_terms} words "
            f"(ids 0 to {num_terms - 1}). Rebuild the corpus with the model's dictionary."
        )
    if MAX_COUNT < count < np.inf:
        raise TooLargeError(
            f"Document {row} counts word {word} {count} times, which could not fit in memory. "
            "Check that the pairs are (word id, count), or scale the counts down."
        )
    raise ValueError(
        f"Document {row} has count {count} for word {word}, but counts must be finite "
        "and not negative."
    )


class _NotPairsError(TypeError, ValueError):
    """gensim raises either type here, depending on the length of the first token."""


def select_rows(offsets: Longs, rows: np.ndarray) -> tuple[Longs, Longs]:
    """The offsets of these rows alone, and where each of their entries lies among all."""
    starts, selected = _row_spans(offsets, rows)
    entries = np.repeat(starts - selected[:-1], np.diff(selected))
    entries += np.arange(len(entries))
    return selected, entries


def _row_spans(offsets: Longs, rows: np.ndarray) -> tuple[Longs, Longs]:
    """Where these rows start among all, and their offsets when they stand alone."""
    starts = offsets[:-1][rows]
    return starts, np.concatenate([[0], np.cumsum(offsets[1:][rows] - starts)])
