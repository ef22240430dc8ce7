"""Changes to the counts, in the form in which they cross the network."""

from typing import NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.core.gibbs import Moves, TopicCounts
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import TOKEN_WEIGHT

_MOST_IN_32_BITS = 2**31 - 1


class Changes(NamedTuple):
    table: np.ndarray
    """Whole tokens in 32 bits where that is exact, and otherwise fixed-point like the counts."""
    num_tokens: int

    @classmethod
    def of(cls, moves: Moves, width: int) -> "Changes":
        tokens, before, after = moves
        shape = tokens.num_terms, width
        if len(tokens.weights) or len(tokens) > _MOST_IN_32_BITS:
            counts = TopicCounts(np.zeros(shape, np.int64), np.zeros(width, np.int64))
            moves.add_to(counts, Runner(1))
            return cls(counts.by_word, len(tokens))
        table = np.zeros(shape, np.int32)
        kernels.active.count_moves(tokens.words, before, after, table)
        return cls(table, len(tokens))

    @classmethod
    def total(cls, parts: list["Changes"]) -> "Changes":
        num_tokens = sum(part.num_tokens for part in parts)
        is_narrow = num_tokens <= _MOST_IN_32_BITS and all(part._is_narrow for part in parts)
        first, *rest = (part.table if is_narrow else part._fixed_point() for part in parts)
        table = first + rest.pop() if rest else first
        for other in rest:
            table += other
        return cls(table, num_tokens)

    def applied_to(self, counts: TopicCounts) -> TopicCounts:
        if not self._is_narrow:
            return counts + TopicCounts(self.table, self.table.sum(axis=0))
        by_word, totals = np.empty_like(counts.by_word), np.zeros_like(counts.totals)
        kernels.active.add_changes(counts.by_word, self.table, by_word, totals)
        return TopicCounts(by_word, totals)

    @property
    def _is_narrow(self) -> bool:
        return self.table.dtype == np.int32

    def _fixed_point(self) -> np.ndarray:
        return self.table.astype(np.int64) * TOKEN_WEIGHT if self._is_narrow else self.table
