"""How often words meet: the counting behind every measure of coherence."""

import sys
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from guided_topics import kernels
from guided_topics.core.checks import require_memory
from guided_topics.kernels.arrays import Longs

_TOKENS_AT_A_TIME = 2**16
_BYTES_PER_PAIR = 48


class PairCounts:
    """The windows shared by each pair of words within a topic, from one pass over `documents`.

    Other pairs are not counted, so memory follows the topics and never the corpus.
    Without `window_size`, each document is one window. Documents hold the topics' words, or keys
    that `word_ids` maps to them; in documents that `are_bags`, each comes first in a pair.
    """

    def __init__(
        self,
        topics: Collection[Collection[Any]],
        documents: Iterable[Iterable[Any]],
        window_size: int | None = None,
        word_ids: Mapping[Any, Any] | None = None,
        are_bags: bool = False,
    ) -> None:
        num_pairs = sum(len(topic) ** 2 for topic in topics)
        require_memory(_BYTES_PER_PAIR * num_pairs, f"{num_pairs:,} pairs of words", "Lower topn.")
        words = dict.fromkeys(chain.from_iterable(map(_plain, topics)))
        numbers = self.numbers = {word: number for number, word in enumerate(words)}
        keys = [self._keys_of(topic).ravel() for topic in topics]
        self._keys = np.unique(np.concatenate([np.empty(0, np.int64), *keys]))
        firsts, seconds = np.divmod(self._keys, len(numbers))
        starts = np.searchsorted(firsts, np.arange(len(numbers) + 1)).astype(np.int64)
        partners, counts = seconds.astype(np.int32), np.zeros_like(self._keys)

        if word_ids is not None:
            numbers = {key: numbers[word] for key, word in word_ids.items() if word in numbers}
        sieve = np.zeros(2**16, np.uint8)
        sieve[[hash(key) % len(sieve) for key in numbers]] = 1
        self.num_windows, unread = 0, iter(documents)
        size = min(window_size or sys.maxsize, sys.maxsize)
        while True:
            offsets, tokens = kernels.active.look_up_words(
                unread, numbers, sieve, are_bags, _TOKENS_AT_A_TIME
            )
            if len(offsets) == 1:
                break
            self.num_windows += kernels.active.count_windows(
                offsets, tokens, size, starts, partners, counts
            )
        if not self.num_windows:
            raise ValueError(
                "There are no texts to measure coherence on. If they came from a generator, "
                "it is used up: pass a list, or an iterable that can start again."
            )
        # The kernel credits whichever word of a pair left first.
        mirrored = counts[np.searchsorted(self._keys, seconds * len(words) + firsts)]
        self._counts = np.where(firsts == seconds, counts, counts + mirrored)
        self.occurrences = counts[firsts == seconds]

    def absent_words(self) -> list[Any]:
        return [word for word, number in self.numbers.items() if not self.occurrences[number]]

    def covers(self, words: Collection[Any]) -> bool:
        """Whether every pair of these words was counted."""
        if not all(word in self.numbers for word in _plain(words)):
            return False
        keys = self._keys_of(words)
        return np.array_equal(self._keys[np.searchsorted(self._keys, keys)], keys)

    def table(self, words: Collection[Any]) -> Longs:
        """The counts for words that it `covers`, with each one's own on the diagonal."""
        return self._counts[np.searchsorted(self._keys, self._keys_of(words))]

    def _keys_of(self, words: Collection[Any]) -> Longs:
        numbers = np.array([self.numbers[word] for word in _plain(words)], np.int64)
        return numbers[:, None] * len(self.numbers) + numbers


def _plain(words: Collection[Any]) -> Collection[Any]:
    # NumPy's scalars are slow to compare with Python's, which every look-up would do.
    return words.tolist() if isinstance(words, np.ndarray) else words
