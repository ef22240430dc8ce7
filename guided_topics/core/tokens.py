"""A shard's tokens, in the order in which the sampler visits them.

The vocabulary is cut into ranges of about equal weight, the blocks. A block is one thread's task:
no two share a word, so none shares a row of counts. The cuts depend on the corpus alone.

A block's tokens are in the order of the corpus: by document, and then by word.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from guided_topics import kernels
from guided_topics.kernels.arrays import Floats, Ids, Longs, Weights, zero_table

from .checks import require_memory
from .corpus import PackedCorpus
from .threads import Runner

# A token of count 1 has this weight. Integer weights keep every sum exact.
TOKEN_WEIGHT: int = kernels.active.TOKEN_WEIGHT

_BYTES_PER_TOKEN = 16
_TOKENS_PER_BLOCK = 2**15
_MAX_BLOCKS = 32


@dataclass(frozen=True)
class Tokens:
    words: Ids
    documents: Ids
    weights: Weights
    """Empty when every token weighs `TOKEN_WEIGHT`."""
    block_starts: Longs
    """The first token of each block, then the end."""
    block_words: Longs
    """The first word of each block, then the end."""
    num_documents: int
    longest: int
    """How many tokens the longest document has."""
    first_place: int = 0
    """How many tokens precede this shard in the corpus; random numbers are keyed by place."""

    @classmethod
    def lay_out(cls, corpus: PackedCorpus, num_blocks: int | None = None) -> Self:
        tokens_per_word = np.zeros(corpus.num_terms, np.int64)
        fractional = kernels.active.count_tokens(corpus.words, corpus.counts, tokens_per_word)
        tokens_before = np.concatenate([[0], np.cumsum(tokens_per_word)])
        total = int(tokens_before[-1])
        require_token_memory(corpus, total)

        cuts = np.linspace(0, total, (num_blocks or _number_of_blocks(total)) + 1)
        block_words = np.searchsorted(tokens_before, cuts)
        block_words[-1] = corpus.num_terms
        block_starts = tokens_before[block_words]
        blocks = np.repeat(np.arange(len(cuts) - 1, dtype=np.int32), np.diff(block_words))

        words, documents = np.empty(total, np.int32), np.empty(total, np.int32)
        weights = np.empty(total if fractional else 0, np.uint32)
        longest = kernels.active.lay_out_tokens(
            corpus.offsets, corpus.words, corpus.counts, blocks, block_starts.copy(),
            words, documents, weights,
        )  # fmt: skip
        return cls(words, documents, weights, block_starts, block_words, len(corpus), longest)

    def __len__(self) -> int:
        return len(self.words)

    def total_count(self) -> float:
        if not len(self.weights):
            return len(self)
        return int(self.weights.sum(dtype=np.int64)) / TOKEN_WEIGHT

    def sum_by_word(self, table: Floats, runner: Runner) -> Longs:
        """For each word, the fixed-point sum of its tokens' rows in a padded table of documents."""
        fixed = np.empty((self.num_terms, table.shape[1]), np.int64)

        def add(block: int) -> None:
            own, words = self.block(block)
            sums = zero_table(words.stop - words.start, table.shape[1])
            kernels.active.add_rows(
                self.words[own] - np.int32(words.start), self.documents[own], self.weights[own],
                table, sums, 0, own.stop - own.start,
            )  # fmt: skip
            sums *= TOKEN_WEIGHT
            fixed[words] = sums

        runner.each(add, self.num_blocks)
        return fixed

    def block(self, number: int) -> tuple[slice, slice]:
        """A block's tokens, and its words."""
        edges = slice(number, number + 2)
        return slice(*self.block_starts[edges]), slice(*self.block_words[edges])

    @property
    def num_blocks(self) -> int:
        return len(self.block_starts) - 1

    @property
    def num_terms(self) -> int:
        return int(self.block_words[-1])


def require_token_memory(corpus: PackedCorpus, total: float) -> None:
    require_memory(
        _BYTES_PER_TOKEN * total,
        f"The corpus's {total:,.0f} tokens",
        f"Its largest count is {corpus.counts.max(initial=0):,.0f}. "
        "Scale the counts down, or fit a part at a time.",
    )


def _number_of_blocks(total: int) -> int:
    """A power of two, which divides evenly among the usual numbers of cores."""
    blocks = min(max(total // _TOKENS_PER_BLOCK, 1), _MAX_BLOCKS)
    return 1 << (blocks.bit_length() - 1)
