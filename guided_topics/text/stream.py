"""All texts' tokens as one array of ids, and the phrases among them."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.kernels.arrays import Ids, Longs

_END = ""
_LEAST_USES, _LEAST_NPMI = 5, 0.5


@dataclass(frozen=True)
class Stream:
    """Each text is followed by an empty token, so that no pair spans two texts."""

    lexicon: list[str]
    tokens: Ids

    @classmethod
    def of(cls, texts: Iterable[Iterable[str]]) -> Self:
        ids: dict[str, int] = defaultdict(count(1).__next__, {_END: 0})
        tokens = array("i")
        for words in texts:
            tokens.extend(map(ids.__getitem__, words))
            tokens.append(0)
        return cls(list(ids), np.array(tokens, np.int32))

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

    def joining(self, phrases: Sequence[Sequence[str]]) -> Self:
        """With each phrase as one token. Of two that overlap, the left one wins."""
        if not phrases:
            return self
        ids, size = {word: at for at, word in enumerate(self.lexicon)}, len(self.lexicon)
        found = {ids[a] * size + ids[b]: f"{a} {b}" for a, b in phrases if a in ids and b in ids}
        keys = np.array(sorted(found), np.int64)
        places = np.flatnonzero(np.isin(self.tokens[:-1], keys // size))
        places = places[np.isin(self._pairs(places), keys)]
        opens_run = np.diff(places, prepend=-2) > 1
        places = places[(places - np.maximum.accumulate(places * opens_run)) % 2 == 0]
        tokens = self.tokens.copy()
        tokens[places] = size + np.searchsorted(keys, self._pairs(places))
        lexicon = self.lexicon + [found[key] for key in keys.tolist()]
        return replace(self, lexicon=lexicon, tokens=np.delete(tokens, places + 1))

    def counts(self, vocabulary: Sequence[str]) -> csr_array:
        """Texts × vocabulary."""
        columns = {word: at for at, word in enumerate(vocabulary)}
        words = np.array([columns.get(word, -1) for word in self.lexicon], np.int32)[self.tokens]
        known = words >= 0
        offsets = np.append(0, np.cumsum(known)[self.tokens == 0])
        ones = np.ones(offsets[-1], np.int32)
        matrix = csr_array((ones, words[known], offsets), (len(offsets) - 1, len(vocabulary)))
        matrix.sum_duplicates()
        return matrix

    def _pairs(self, places: np.ndarray) -> Longs:
        return self.tokens[:-1][places] * np.int64(len(self.lexicon)) + self.tokens[1:][places]
