"""A corpus cut into shards. The cuts depend on the corpus, never on memory or workers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from guided_topics.core.corpus import PackedCorpus, concatenate, pack_chunks, pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import require_token_memory
from guided_topics.kernels.arrays import Doubles, Longs, sorted_distinct

from .bags import is_bag, stream
from .executors import Executor, Future, Task

# A shard's load is its tokens, plus this many for each document's rows in the tables.
DOCUMENT_LOAD = 32
SHARD_LOAD = 2**22

# A cluster joins small pieces into a multiple of this many shards, which workers share evenly.
_CLUSTER_SHARDS = 4
_PIECES_PER_SHARD = 64

_SAMPLED_PER_TOPIC = 20
_ROWS_PER_TASK = 2**14


class Size(NamedTuple):
    documents: int
    filled_documents: int
    entries: int
    tokens: int
    total_count: float

    @classmethod
    def of(cls, corpus: PackedCorpus) -> Self:
        return cls(
            len(corpus),
            int(np.count_nonzero(np.diff(corpus.offsets))),
            len(corpus.words),
            int(corpus.lengths(in_tokens=True).sum()),
            float(corpus.lengths().sum()),
        )

    @classmethod
    def total(cls, sizes: Iterable["Size"]) -> Self:
        return cls._make(map(sum, zip(*sizes, strict=True)))

    @property
    def load(self) -> int:
        return self.tokens + DOCUMENT_LOAD * self.documents


@dataclass
class Shards:
    executor: Executor
    parts: list[Future[PackedCorpus]]
    """One for each shard; there is at least one."""
    sizes: list[Size]
    num_terms: int
    from_bag: bool

    @classmethod
    def read(cls, corpus: Any, num_terms: int | None, executor: Executor) -> Self:
        """Read and check a corpus once. Without `num_terms`, it ends at its largest id."""
        from_bag, on_cluster = is_bag(corpus), executor.is_cluster
        if from_bag and on_cluster:
            parts = executor.map_partitions(_pack_partition, corpus, num_terms=num_terms)  # type: ignore[attr-defined]
        else:
            chunks = pack_chunks(stream(corpus) if from_bag else corpus, num_terms, executor.runner)
            load = SHARD_LOAD // _PIECES_PER_SHARD if on_cluster else SHARD_LOAD
            parts = list(map(executor.keep, _cut(chunks, load, executor.runner)))
        sizes, widths = zip(*executor.collect(_measure, parts), strict=True)

        groups = _groups(sizes) if on_cluster else [slice(n, n + 1) for n in range(len(parts))]
        if on_cluster or min(widths) < max(widths):
            parts = executor.map(_join, [parts[group] for group in groups], num_terms=max(widths))
        sizes = tuple(Size.total(sizes[group]) for group in groups)
        return cls(executor, parts, list(sizes), max(widths), from_bag)

    @classmethod
    def whole(cls, corpus: PackedCorpus, executor: Executor) -> Self:
        """One shard, of any size, which stays in memory."""
        return cls(executor, [executor.share(corpus)], [Size.of(corpus)], corpus.num_terms, False)

    def changed(self, change: Task[PackedCorpus], **shared: Any) -> "Shards":
        """The same documents in the same shards, after ``change(part)``."""
        parts = self.executor.map(change, self.parts, **shared)
        sizes, widths = zip(*self.executor.collect(_measure, parts), strict=True)
        return replace(self, parts=parts, sizes=list(sizes), num_terms=max(widths))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def size(self) -> Size:
        return Size.total(self.sizes)

    @property
    def first_rows(self) -> Longs:
        """The first document of each shard, then the end."""
        return np.cumsum([0, *(size.documents for size in self.sizes)])

    @property
    def first_places(self) -> list[int]:
        """How many tokens precede each shard."""
        return np.cumsum([0, *(size.tokens for size in self.sizes[:-1])]).tolist()

    def frequencies(self) -> Doubles:
        """Each word's summed counts."""
        return self.executor.fetch(self.executor.total(PackedCorpus.frequencies, self.parts))

    def split(self, rows: Longs) -> list[Longs]:
        """Rising row numbers of the corpus, as row numbers of each shard."""
        firsts = self.first_rows
        pieces = np.split(rows, np.searchsorted(rows, firsts[1:-1]))
        return [piece - first for piece, first in zip(pieces, firsts, strict=False)]

    def spans(self, rows: Longs | None = None) -> list[slice]:
        """Each shard's part of a table with a row for each document, or for each of `rows`."""
        ends = self.first_rows if rows is None else np.searchsorted(rows, self.first_rows)
        return [slice(start, stop) for start, stop in pairwise(ends.tolist())]

    def sample_size(self, num_topics: int = 0) -> int:
        """How many documents make about one shard; all, if there is only one."""
        size, least = self.size, max(_SAMPLED_PER_TOPIC * num_topics, 1)
        wanted = max(size.documents * SHARD_LOAD // max(size.load, 1), least)
        return size.documents if len(self) == 1 else min(wanted, size.documents)

    def sample(self, chosen: np.ndarray, size: int, random: np.random.Generator) -> Longs:
        """Rising rows: those `chosen`, and random ones up to about `size`. Some have words."""
        others = random.choice(self.size.documents, max(size - len(chosen), 0), replace=False)
        rows = sorted_distinct(np.concatenate([chosen, others]))
        if any(self.executor.collect(_has_words, self.parts, self.split(rows))):
            return rows
        fullest = np.argmax([size.entries for size in self.sizes])
        return np.union1d(rows, np.arange(*self.first_rows[fullest : fullest + 2]))

    def take(self, rows: Longs) -> Future[PackedCorpus]:
        """The documents at these rising row numbers, as one corpus."""
        return self.executor.run(concatenate, self.pieces(rows))

    def pieces(self, rows: Longs) -> list[Future[PackedCorpus]]:
        """`take`, shard by shard."""
        if len(rows) == self.size.documents:
            return self.parts
        return self.executor.map(PackedCorpus.take, self.parts, self.split(rows))


def _cut(chunks: Iterable[PackedCorpus], limit: int, runner: Runner) -> Iterator[PackedCorpus]:
    """End a shard with the document that fills it, however the corpus was read."""
    waiting: list[PackedCorpus] = []
    room = limit
    for chunk in chunks:
        parts = (partial(part.lengths, in_tokens=True) for _, part in chunk.chunks(_ROWS_PER_TASK))
        loads = np.concatenate([[0], *runner.results(*parts)])
        loads = np.cumsum(loads) + DOCUMENT_LOAD * np.arange(len(loads))
        start = 0
        while (stop := int(np.searchsorted(loads, loads[start] + room))) < len(chunk):
            stop = max(start, stop)  # the chunk before may have filled the shard
            waiting.append(chunk.rows(start, stop))
            yield concatenate(waiting)
            waiting, room, start = [], limit, stop
        waiting.append(chunk.rows(start, len(chunk)))
        room -= loads[-1] - loads[start]
    yield concatenate(waiting)


def _pack_partition(documents: Any, number: int, num_terms: int | None) -> PackedCorpus:
    try:
        return pack_corpus(documents, num_terms)
    except Exception as error:
        error.add_note(f"This is in partition {number} of the bag, whose documents count from 0.")
        raise


def _measure(corpus: PackedCorpus) -> tuple[Size, int]:
    size = Size.of(corpus)
    require_token_memory(corpus, size.total_count)
    return size, corpus.num_terms


def _has_words(corpus: PackedCorpus, rows: Longs) -> bool:
    return bool(np.diff(corpus.offsets)[rows].any())


def _groups(sizes: Iterable[Size]) -> list[slice]:
    """Runs of pieces of about equal load."""
    loads = np.array([size.load for size in sizes])
    count = _CLUSTER_SHARDS * max(-(-loads.sum() // (_CLUSTER_SHARDS * SHARD_LOAD)), 1)
    middles = np.cumsum(loads) - loads / 2
    filled = np.flatnonzero(loads)
    shards = middles[filled] * count // max(loads.sum(), 1)
    cuts = [0, *filled[1:][np.diff(shards) > 0].tolist(), len(loads)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def _join(pieces: list[PackedCorpus], num_terms: int) -> PackedCorpus:
    return replace(concatenate(pieces), num_terms=num_terms)
