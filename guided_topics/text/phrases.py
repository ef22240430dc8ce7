"""Where phrases stand in an array of words' ids."""

from collections.abc import Iterator, Sequence

import numpy as np


class PhraseFinder:
    """Of two phrases that overlap the left one wins, and of two that start together, the longer."""

    def __init__(self, phrases: Sequence[Sequence[int]]) -> None:
        self._numbers = {tuple(phrase): number for number, phrase in enumerate(phrases)}
        self._sizes = sorted(set(map(len, phrases)), reverse=True)
        self._openings = np.array([phrase[:2] for phrase in phrases], np.uint64).reshape(-1, 2).T

    def find(self, words: np.ndarray) -> np.ndarray:
        """Three arrays: each find's start, its size, and the number of its phrase."""
        return np.fromiter(self._finds(words), (np.int64, 3)).T

    def _finds(self, words: np.ndarray) -> Iterator[tuple[int, int, int]]:
        firsts, seconds = self._openings.astype(words.dtype)
        starts, free = np.flatnonzero(np.isin(words[:-1], firsts)), 0
        likely = np.isin(_mixed(words[starts], words[starts + 1]), _mixed(firsts, seconds))
        for start in starts[likely].tolist():
            for size in self._sizes if start >= free else ():
                phrase = tuple(words[start : start + size].tolist())
                if (number := self._numbers.get(phrase)) is not None:
                    yield start, len(phrase), number
                    free = start + len(phrase)
                    break


def outlasts(length: int, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which words are left once each find's first has taken in the others."""
    stays = np.ones(length, bool)
    for later in range(1, sizes.max(initial=0)):
        stays[starts[sizes > later] + later] = False
    return stays


def _mixed(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return firsts.astype(np.uint64) * np.uint64(2**32 + 15) + seconds.astype(np.uint64)
