"""All texts' tokens as one array of ids, and the phrases among them."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, repeat
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics import kernels
from guided_topics.core.corpus import select_rows
from guided_topics.kernels.arrays import Ids, Longs

from .phrases import PhraseFinder, outlasts

_TOKENS_AT_ONCE = 2**16
_LEAST_USES, _LEAST_NPMI = 5, 0.5


def columns_of(vocabulary: Sequence[str]) -> dict[str, int]:
    return {word: at for at, word in enumerate(vocabulary)}


@dataclass(frozen=True)
class Stream:
    """Each text is followed by an empty token, so that no pair spans two texts."""

    lexicon: list[str]
    tokens: Ids

    @classmethod
    def of(cls, texts: Iterable[Iterable[str]]) -> Self:
        lexicon, tokens = kernels.active.number_tokens(texts)
        return cls(lexicon, np.array(tokens, np.int32))

    @classmethod
    def of_runs(cls, texts: Iterable[str]) -> Self:
        """``Stream.of(text.split() for text in texts)``, several times as fast."""
        numbers, tokens = kernels.active.RunNumbers(), array("i")
        for text in texts:
            tokens.extend(numbers.of(str(text)))
        return cls(numbers.runs, np.frombuffer(tokens, np.int32))

    def cut(self, pieces_of: Callable[[str], Iterable[str]]) -> Self:
        """With each token replaced by its pieces. Each entry of the lexicon is cut only once."""
        pieces = self.of(map(pieces_of, self.lexicon[1:]))
        is_end = pieces.tokens == 0
        ends = np.flatnonzero(is_end)
        offsets = np.concatenate([[0, 1], ends + 1 - np.arange(len(ends))])
        ids = np.append(np.int32(0), pieces.tokens[~is_end])
        chunks = np.array_split(self.tokens, len(self.tokens) // _TOKENS_AT_ONCE + 1)
        tokens = np.concatenate([ids[select_rows(offsets, chunk)[1]] for chunk in chunks])
        return replace(pieces, tokens=tokens)

    def renamed(self, names: Sequence[str]) -> Self:
        """Give each entry of the lexicon a new name. Entries that get the same one are merged."""
        if names == self.lexicon:
            return self
        ids: dict[str, int] = defaultdict(count().__next__)
        numbers = np.fromiter(map(ids.__getitem__, names), np.int32, len(names))
        return replace(self, lexicon=list(ids), tokens=numbers[self.tokens])

    def phrases(self, is_content: np.ndarray) -> list[tuple[str, str]]:
        """Pairs of content words that are neighbours far more often than by chance."""
        content = is_content[self.tokens]
        pairs, uses = np.unique(self._pairs(content[:-1] & content[1:]), return_counts=True)
        pairs, uses = pairs[uses >= _LEAST_USES], uses[uses >= _LEAST_USES]
        first, second = np.divmod(pairs, len(self.lexicon))
        alone, joint = np.bincount(self.tokens) / len(self.tokens), uses / len(self.tokens)
        npmi = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
        strong = (npmi >= _LEAST_NPMI) & (first != second)
        words = self.lexicon
        return sorted((words[a], words[b]) for a, b in np.column_stack([first, second])[strong])

    def find(self, phrases: Sequence[Sequence[str]]) -> np.ndarray:
        """Return three arrays: each find's start, its size, and its index in `phrases`."""
        ids = {word: at for at, word in enumerate(self.lexicon)} if phrases else {}
        possible = [at for at, phrase in enumerate(phrases) if all(word in ids for word in phrase)]
        if not possible:
            return np.empty((3, 0), np.int64)
        finder = PhraseFinder([[ids[word] for word in phrases[at]] for at in possible])
        starts, sizes, numbers = finder.find(self.tokens)
        return np.array([starts, sizes, np.array(possible)[numbers]])

    def joining(self, phrases: Sequence[Sequence[str]], names: Sequence[str] = ()) -> Self:
        """Make each phrase one token, which is spelled as in `names` or else as its words are."""
        starts, sizes, numbers = self.find(phrases)
        if not len(starts):
            return self
        tokens = self.tokens.copy()
        tokens[starts] = len(self.lexicon) + numbers
        lexicon = [*self.lexicon, *(names or map(" ".join, phrases))]
        return replace(self, lexicon=lexicon, tokens=tokens[outlasts(len(tokens), starts, sizes)])

    def cohesion(self, phrase: Sequence[str]) -> float:
        """The share of its rarest word's uses that are in this phrase."""
        joined = self.joining([phrase])
        if joined is self:
            return 0.0
        rarest = self.uses()[list(map(self.lexicon.index, phrase))].min()
        return float(joined.uses()[-1] / rarest)

    def uses(self) -> Longs:
        """How often each entry of the lexicon occurs."""
        return self._uses

    @cached_property
    def _uses(self) -> Longs:
        return np.bincount(self.tokens, minlength=len(self.lexicon))

    def counts(self, vocabulary: Sequence[str] | Mapping[str, int]) -> csr_array:
        """Texts × vocabulary, which may be a map from each word to its column already."""
        columns = vocabulary if isinstance(vocabulary, Mapping) else columns_of(vocabulary)
        words = np.fromiter(map(columns.get, self.lexicon, repeat(-1)), np.int32)[self.tokens]
        known = np.flatnonzero(words >= 0)
        offsets = np.append(0, known.searchsorted(np.flatnonzero(self.tokens == 0)))
        ones = np.ones(offsets[-1], np.int32)
        matrix = csr_array((ones, words[known], offsets), (len(offsets) - 1, len(vocabulary)))
        matrix.sum_duplicates()
        return matrix

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Add up a number for each entry of the lexicon over each text's tokens."""
        starts = np.append(0, np.flatnonzero(self.tokens == 0) + 1)[:-1]
        return np.add.reduceat(weights[self.tokens], starts, dtype=np.int64)

    def take(self, rows: np.ndarray) -> Self:
        """Keep these texts alone."""
        offsets = np.append(0, np.flatnonzero(self.tokens == 0) + 1)
        return replace(self, tokens=self.tokens[select_rows(offsets, rows)[1]])

    def _pairs(self, chosen: np.ndarray) -> Longs:
        return self.tokens[:-1][chosen] * np.int64(len(self.lexicon)) + self.tokens[1:][chosen]
