"""Chooses the texts that a report quotes, and masks what could identify their writers."""

import weakref
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import islice

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.text.boilerplate import Boilerplate
from guided_topics.text.masking import Masker
from guided_topics.text.preparation import Preparation
from guided_topics.text.repeats import fingerprint
from guided_topics.text.words import Splitter

from .charts import Scale
from .excerpts import SEARCHED, Excerpt, marked_part, row_number, source_of
from .statistics.ratings import Rating

QUOTES = ("masked", "all", "none")

# A quote that needs no mask may come from this many times as far down the list.
_DEPTH, _CHECKED_CHARACTERS = 6, 600
_MOST_COUNTED, _COUNTED_CHARACTERS = 12, 60
_REMEMBERED = 10_000


@dataclass(frozen=True)
class Quoter:
    """Every text that a report shows passes through this class."""

    documents: Documents
    preparation: Preparation
    mode: str = "masked"
    struck: Collection[int] = ()
    rating: Rating | None = None
    quoted: dict[int, Excerpt] = field(default_factory=dict, init=False)
    """The quotes that have been handed out, by their rows, for a person to check."""

    def quotes(
        self, rows: Iterable[int], count: int, words: Collection[str] = (), size: int = 240
    ) -> list[Excerpt]:
        """Quote the first different texts of `rows`, preferring those that need no mask."""
        clean, others = list[int](), list[int]()
        for row in islice(self._different(rows), _DEPTH * count):
            (others if self.needs_mask(row) else clean).append(row)
            if len(clean) == count:
                break
        return [self.quote(row, words, size) for row in [*clean, *others][:count]]

    def quote(self, row: int, words: Collection[str] = (), size: int = 240) -> Excerpt:
        """A row that `allows` has passed, with `words` marked."""
        text = self._masked(self._text(row)[: size + SEARCHED])
        parts = self._memory.parts(text, frozenset(words), size)
        self.quoted[row] = Excerpt(self.source(row), list(parts))
        return self.quoted[row]

    def source(self, row: int) -> str:
        """An id may be a name or a patient's number, so a masked quote has its row's number."""
        source = source_of(self.documents, row, f"row {row_number(self.documents, row)}")
        if self.mode == "all" and self.documents.reading.id_column:
            source = f"{self.documents.ids[row]} · {source}"
        if self.rating and not np.isnan(value := self.rating.values[row]):
            source += f" · {self.rating.name} {Scale(False).spell(value)}"
        return source

    def allows(self, row: int) -> bool:
        return self.mode != "none" and not self.is_struck(row)

    def is_struck(self, row: int) -> bool:
        return bool(self.struck) and self._key(row) in self._struck

    def needs_mask(self, row: int) -> bool:
        return self.mode != "all" and self._memory.changes(self._text(row)[:_CHECKED_CHARACTERS])

    def shows(self, term: str) -> bool:
        """Whether a word of the vocabulary may be shown. A rare surname can be a top word."""
        return self.mode == "all" or not self._masker.hides(term)

    def commonest(self, rows: Iterable[int]) -> list[tuple[str, int]]:
        """The beginnings of the commonest texts among `rows`, with their counts.

        A text that only one person wrote is left out, unless all may be quoted.
        """
        texts = Counter(self._text(row)[:SEARCHED] for row in filter(self.allows, rows))
        uses: Counter[str] = Counter()
        for text, count in texts.most_common(40 * _MOST_COUNTED):
            text = " ".join(self._masked(text).lower().split())
            uses[text.rstrip(" .!") or text] += count
        return [
            (text if len(text) <= _COUNTED_CHARACTERS else text[: _COUNTED_CHARACTERS - 1] + "…", n)
            for text, n in uses.most_common(_MOST_COUNTED)
            if n > 1 or self.mode == "all"
        ]

    def weighted(self, row: int, pieces: Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
        """Mask a stretch of a row's text that is cut into tokens, each with a weight."""
        shown = list(pieces) if self.mode == "all" else self._masked_pieces(row, pieces)
        self.quoted[row] = Excerpt(self.source(row), ["".join(piece for piece, _ in shown)])
        return shown

    def _masked_pieces(
        self, row: int, pieces: Sequence[tuple[str, float]]
    ) -> list[tuple[str, float]]:
        # The stretch may begin or end inside a number, or after the title that marks a name.
        stretch = "".join(piece for piece, _ in pieces)
        text, inner = " ".join(self._text(row)[: 3 * SEARCHED].split()), stretch.strip("… ")
        before, _, after = text.partition(inner) if inner and inner in text else ("", "", "")
        spans = self._masker.spans(before[-SEARCHED:] + inner + after[:SEARCHED])
        start, last = len(before[-SEARCHED:]) - stretch.index(inner), None
        shown: list[tuple[str, float]] = []
        for piece, weight in pieces:
            stop = start + len(piece.rstrip())
            span = next((each for each in spans if each.start < stop and start < each.stop), None)
            if span is None:
                shown.append((piece, weight))
            else:
                if span == last:
                    shown.pop()
                shown.append((span.mask + piece[stop - start :], 0.0))
            start, last = start + len(piece), span
        return shown

    def _masked(self, text: str) -> str:
        return text if self.mode == "all" else self._memory.masked(text)

    def _different(self, rows: Iterable[int]) -> Iterator[int]:
        seen = set(self._struck)
        for row in rows if self.mode != "none" else ():
            if (key := self._key(row)) not in seen:
                seen.add(key)
                yield row

    def _key(self, row: int) -> str:
        return self._memory.key(self.documents.texts[row])

    def _text(self, row: int) -> str:
        """The text without its signature and quoted replies."""
        return self._memory.message(self.documents.texts[row])

    @cached_property
    def _struck(self) -> set[str]:
        """A text that is struck out is not quoted from another row either."""
        return set(map(self._key, self.struck))

    @property
    def _masker(self) -> Masker:
        return masker_of(self.documents, self.preparation.splitter)

    @cached_property
    def _memory(self) -> "_QuoteMemory":
        return self.documents.once(_QuoteMemory, self.preparation.splitter)


class _QuoteMemory:
    """What was worked out for recent quotes. After a step, a report has mostly the same ones."""

    def __init__(self, documents: Documents, splitter: Splitter) -> None:
        # The documents hold this, and a cycle would keep them long after their last use.
        documents, recent = weakref.proxy(documents), lru_cache(_REMEMBERED)
        self.message = message = recent(lambda text: splitter.messages([text])[0])
        self.key = recent(lambda text: fingerprint(message(text)[:SEARCHED]))
        self.masked = recent(lambda text: masker_of(documents, splitter).mask(text))
        self.changes = recent(lambda text: masker_of(documents, splitter).changes(text))
        self.parts = recent(partial(marked_part, splitter=splitter))


def masker_of(documents: Documents, splitter: Splitter) -> Masker:
    return documents.once(_learned_masker, splitter.boilerplate)


def _learned_masker(documents: Documents, boilerplate: Boilerplate | None) -> Masker:
    return Masker.of(documents.texts, boilerplate.messages if boilerplate else list)
