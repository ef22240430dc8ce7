"""Collapsed Gibbs sampling of tokens' topics, given each document's mixture of topics.

Tables have a column for each topic, and are padded to whole vectors (`arrays.padded`).
A mixture is zero in the padding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.kernels.arrays import (
    LANES,
    Assignments,
    Bits,
    Doubles,
    Floats,
    Longs,
    empty_table,
    padded_table,
    rows_in_cache,
)

from .mixtures import Listed, Mixtures, rows_of
from .threads import Runner
from .tokens import TOKEN_WEIGHT, Tokens

MAX_COLUMNS = 2**16

# Up to here, reading a word's whole row is quicker than listing the topics that it is in.
MAX_DENSE_COLUMNS = 128

# Products of a smaller prior with a mixture could underflow in single precision.
LEAST_PRIOR = 1e-15

# Moving one block's counts takes hardly longer than waking a thread.
_BLOCKS_PER_MOVE = 4


@dataclass
class WordPrior:
    """Pseudo-counts for the words of the corpus, and their sums over the whole vocabulary."""

    table: Floats
    totals: Doubles
    num_columns: int
    least: float

    @classmethod
    def of(cls, pseudo_counts: np.ndarray, totals: np.ndarray | None = None) -> "WordPrior":
        """From (words, columns) pseudo-counts; pass `totals` if they leave out unused words."""
        num_columns = pseudo_counts.shape[1]
        table = padded_table(pseudo_counts)
        np.maximum(table, LEAST_PRIOR, out=table)
        padded_totals = np.ones(table.shape[1])
        padded_totals[:num_columns] = np.maximum(
            pseudo_counts.sum(axis=0, dtype=np.float64) if totals is None else totals, LEAST_PRIOR
        )
        return cls(table, padded_totals, num_columns, float(table[:, :num_columns].min()))

    @cached_property
    def floors(self) -> Floats:
        """Each word's least pseudo-count."""
        return self.table[:, : self.num_columns].min(axis=1)

    @cached_property
    def favoured(self) -> Bits:
        """A bit for each pseudo-count that is above its word's floor."""
        return _as_bits(self.table > self.floors[:, None])


def _as_bits(flags: np.ndarray) -> Bits:
    """64 columns to a number, with the first in its lowest bit."""
    packed = np.packbits(flags, axis=1, bitorder="little")
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)


@dataclass
class TopicCounts:
    """Fixed-point counts of words in topics."""

    by_word: Longs
    totals: Longs
    counted: Bits | None = None
    """A bit for each count that is not zero, once a sparse sweep has asked. Moves keep it true."""

    def mark_counted(self) -> Bits:
        if self.counted is None:
            self.counted = _as_bits(self.by_word != 0)
        return self.counted

    def copy(self) -> "TopicCounts":
        return TopicCounts(self.by_word.copy(), self.totals.copy())

    def __add__(self, other: "TopicCounts") -> "TopicCounts":
        return TopicCounts(self.by_word + other.by_word, self.totals + other.totals)

    def __iadd__(self, other: "TopicCounts") -> "TopicCounts":
        self.by_word += other.by_word
        self.totals, self.counted = self.totals + other.totals, None
        return self

    def in_tokens(self, num_columns: int) -> Doubles:
        """The (words, columns) counts, with 1 for a whole token."""
        return self.by_word[:, :num_columns] / TOKEN_WEIGHT


class Moves(NamedTuple):
    """Changes to the counts, held as the tokens' topics before and after.

    That is smaller than a table of changes, which adding them to zeros would give.
    """

    tokens: Tokens
    before: Assignments
    after: Assignments

    def add_to(self, counts: TopicCounts, runner: Runner) -> None:
        tokens = self.tokens
        changes = np.zeros(
            (tokens.num_blocks, len(counts.totals) + LANES), np.int64
        )  # a cache line apart

        def move_blocks(first: int, stop: int) -> None:
            kernels.active.move_counts(
                tokens.words, tokens.weights, self.before, self.after, counts.by_word,
                counts.counted, changes[first], *tokens.block_starts[[first, stop]],
            )  # fmt: skip

        runner.ranges(move_blocks, tokens.num_blocks, _BLOCKS_PER_MOVE)
        counts.totals = counts.totals + changes.sum(axis=0)[:-LANES]


def draw_assignments(
    tokens: Tokens,
    mixtures: Floats,
    word_weights: Floats,
    num_columns: int,
    key: int,
    runner: Runner,
) -> Assignments:
    """Give every token a first topic, in proportion to mixture × word weight."""
    assignments = np.empty(len(tokens), np.uint16)
    draw = partial(
        kernels.active.draw_assignments,
        tokens.words, tokens.documents, word_weights, mixtures,
        num_columns, key, tokens.first_place, assignments,
    )  # fmt: skip
    runner.ranges(draw, len(tokens), 2**16)
    return assignments


def count_words(
    tokens: Tokens, assignments: Assignments, width: int, runner: Runner | None = None
) -> TopicCounts:
    by_word = np.zeros((tokens.num_terms, width), np.int64)
    totals = np.empty((tokens.num_blocks, width), np.int64)

    def count(block: int) -> None:
        own, words = tokens.block(block)
        kernels.active.count_word_topics(
            tokens.words[own], tokens.weights[own], assignments[own], by_word
        )
        totals[block] = by_word[words].sum(axis=0)

    (runner or Runner(1)).each(count, tokens.num_blocks)
    return TopicCounts(by_word, totals.sum(axis=0))


def count_documents(tokens: Tokens, assignments: Assignments, width: int, runner: Runner) -> Floats:
    """How many of each document's tokens each topic holds."""
    counts = empty_table(tokens.num_documents, width)

    def count(start: int, stop: int) -> None:
        counts[start:stop] = count_some_documents(tokens, assignments, width, start, stop)

    runner.ranges(count, len(counts), rows_in_cache(width))
    return counts


def count_some_documents(
    tokens: Tokens, assignments: Assignments, width: int, start: int, stop: int
) -> Floats:
    counts = np.zeros((stop - start, width), np.float32)
    kernels.active.count_document_topics(
        tokens.documents, tokens.weights, tokens.block_starts, assignments, counts, start, stop
    )
    return counts


def sweep(
    tokens: Tokens,
    assignments: Assignments,
    mixtures: Mixtures,
    counts: TopicCounts,
    prior: WordPrior,
    key: int,
    runner: Runner,
) -> tuple[Moves, float]:
    """Resample every token, changing no argument.

    Also returns the tokens' log likelihood, each left out of the counts that predict it.

    With the mixtures fixed, words interact only through the topic totals. Blocks therefore run
    side by side on the totals as they stood before the sweep. A corpus of one block is small
    enough for that lag to matter, so its totals follow every draw, and its sampler is exact.
    """
    rest = counts, prior, key, runner
    if isinstance(mixtures, Listed) or is_sparse(tokens, prior):
        after, log_likelihood = _sparse_sweep(tokens, assignments, mixtures, *rest)
    else:
        after, log_likelihood = dense_sweep(tokens, assignments, mixtures, *rest)
    return Moves(tokens, assignments, after), log_likelihood


def is_sparse(tokens: Tokens, prior: WordPrior) -> bool:
    return tokens.num_blocks > 1 and prior.num_columns > MAX_DENSE_COLUMNS


def dense_sweep(
    tokens: Tokens,
    assignments: Assignments,
    mixtures: Floats,
    counts: TopicCounts,
    prior: WordPrior,
    key: int,
    runner: Runner,
    of_counts: bool = False,
) -> tuple[Assignments, float]:
    """Mixtures `of_counts` are documents' counts plus a prior. They give no log likelihood.

    Each token is left out of those counts too. Otherwise a token of a short text would mostly vote
    for the topic that it already has.
    """
    after = assignments.copy()
    totals: Any = counts.totals / TOKEN_WEIGHT + prior.totals
    kernel: Callable[..., float | None] = kernels.active.sweep_block
    if of_counts:
        # A kernel of its own, since one loop for both draws these a twentieth slower.
        kernel, totals = kernels.active.sweep_collapsed_block, (1 / totals).astype(np.float32)
    elif tokens.num_blocks > 1:
        mixtures, totals = _scaled(mixtures, (1 / totals).astype(np.float32), runner), None
    log_likelihoods = np.zeros(tokens.num_blocks)

    def sweep_block(block: int) -> None:
        start, stop = tokens.block_starts[block : block + 2]
        rows = slice(*tokens.block_words[block : block + 2])
        log_likelihoods[block] = kernel(
            tokens.words, tokens.documents, tokens.weights, start, stop,
            rows.start, counts.by_word[rows], prior.table[rows], mixtures, totals, after,
            prior.num_columns, prior.least, key, tokens.first_place,
        ) or 0  # fmt: skip

    runner.each(sweep_block, tokens.num_blocks)
    return after, float(log_likelihoods.sum())


def _scaled(table: Floats, factors: Floats, runner: Runner) -> Floats:
    scaled = empty_table(*table.shape)

    def scale(start: int, stop: int) -> None:
        np.multiply(table[start:stop], factors, out=scaled[start:stop])

    runner.ranges(scale, len(table), 4 * rows_in_cache(len(factors)))
    return scaled


def _sparse_sweep(
    tokens: Tokens,
    assignments: Assignments,
    mixtures: Mixtures,
    counts: TopicCounts,
    prior: WordPrior,
    key: int,
    runner: Runner,
) -> tuple[Assignments, float]:
    """Each task reads all the mixtures, so a thread takes all its blocks as one task."""
    after, slots = assignments.copy(), np.empty(len(tokens), np.uint16)
    inverse_totals = (1 / (counts.totals / TOKEN_WEIGHT + prior.totals)).astype(np.float32)
    first_groups = np.empty(tokens.num_terms, np.uint32)
    starts, words = tokens.block_starts, tokens.block_words
    tables = counts.by_word, counts.mark_counted(), prior.table, prior.floors, prior.favoured
    log_likelihoods: list[int] = []

    def sweep_blocks(first: int, stop: int) -> None:
        # Room for full lists. Only the pages that short ones reach are ever touched.
        most = (words[stop] - words[first]) * len(inverse_totals) // LANES
        groups, used = empty_table(most + 2, kernels.active.GROUP_WIDTH), 0
        for block in range(first, stop):
            own = slice(starts[block], starts[block + 1])
            used = kernels.active.list_block(
                tokens.words[own], assignments[own], words[block], words[block + 1],
                *tables, used, groups, first_groups, slots[own],
            )  # fmt: skip
        log_likelihood = kernels.active.sweep_listed_blocks(
            tokens.words, tokens.documents, tokens.weights, starts[first : stop + 1],
            tokens.longest, groups, first_groups, slots, after, rows_of(mixtures), inverse_totals,
            key, tokens.first_place,
        )  # fmt: skip
        log_likelihoods.append(log_likelihood)

    runner.ranges(sweep_blocks, tokens.num_blocks, -(-tokens.num_blocks // runner.workers))
    return after, sum(log_likelihoods) / TOKEN_WEIGHT


def sweeps(
    tokens: Tokens,
    assignments: Assignments,
    mixtures: Mixtures,
    counts: TopicCounts,
    prior: WordPrior,
    keys: list[int],
    runner: Runner,
) -> tuple[Moves, float]:
    """`sweep` once for each key. Returns the net moves, and the last log likelihood."""
    moves, log_likelihood = sweep(tokens, assignments, mixtures, counts, prior, keys[0], runner)
    counts = counts.copy() if keys[1:] else counts
    for key in keys[1:]:
        moves.add_to(counts, runner)
        moves, log_likelihood = sweep(tokens, moves.after, mixtures, counts, prior, key, runner)
    return Moves(tokens, assignments, moves.after), log_likelihood
