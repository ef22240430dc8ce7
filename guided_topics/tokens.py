"""A shard's tokens, in the order in which the sampler visits them.

The vocabulary is cut into ranges of about equal weight, the blocks. A block is one thread's task:
no two share a word, so none shares a row of counts. The cuts depend on the corpus alone.

A block's tokens are sorted by word and cut into 32 equal streams. Each stream is put in document
order, and the streams are interleaved. The sampler draws 32 neighbouring tokens at once, and they
are of different words, except where a word is frequent enough to run across a cut.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from . import kernels
from .arrays import Ids, Longs, Weights
from .checks import require_memory
from .corpus import PackedCorpus

# A token of count 1 has this weight. Integer weights keep every sum exact.
TOKEN_WEIGHT: int = kernels.active.TOKEN_WEIGHT

_STREAMS: int = kernels.active.BATCH_SIZE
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
    first_place: int = 0
    """How many tokens precede this shard in the corpus; random numbers are keyed by place."""

    @classmethod
    def lay_out(cls, corpus: PackedCorpus, num_blocks: int | None = None) -> Self:
        require_token_memory(corpus)
        tokens_per_word = np.zeros(corpus.num_terms, np.int64)
        fractional = kernels.active.count_tokens(corpus.words, corpus.counts, tokens_per_word)
        tokens_before = np.concatenate([[0], np.cumsum(tokens_per_word)])
        total = int(tokens_before[-1])

        cuts = np.linspace(0, total, (num_blocks or _number_of_blocks(total)) + 1)
        block_words = np.searchsorted(tokens_before, cuts)
        block_words[-1] = corpus.num_terms
        block_starts = tokens_before[block_words]
        stream_starts = block_starts[:-1, None] + np.arange(_STREAMS)
        stream_ends = np.cumsum((block_starts[1:, None] - stream_starts + _STREAMS - 1) // _STREAMS)
        first_streams = np.searchsorted(stream_ends, tokens_before, side="right")

        words, documents = np.empty(total, np.int32), np.empty(total, np.int32)
        weights = np.empty(total if fractional else 0, np.uint32)
        kernels.active.lay_out_tokens(
            corpus.offsets, corpus.words, corpus.counts,
            stream_ends, tokens_before, first_streams, stream_starts.ravel(),
            words, documents, weights,
        )  # fmt: skip
        return cls(words, documents, weights, block_starts, block_words, len(corpus))

    def __len__(self) -> int:
        return len(self.words)

    def total_count(self) -> float:
        if not len(self.weights):
            return len(self)
        return int(self.weights.sum(dtype=np.int64)) / TOKEN_WEIGHT

    @property
    def num_blocks(self) -> int:
        return len(self.block_starts) - 1

    @property
    def num_terms(self) -> int:
        return int(self.block_words[-1])


def require_token_memory(corpus: PackedCorpus) -> None:
    total = float(corpus.counts.sum(dtype=np.float64))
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
