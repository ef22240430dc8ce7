"""Which texts have the words of a query, and how nearly they have them as a phrase."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .inflections import stems
from .stream import Stream
from .words import Splitter, is_wildcard

SOME_WORDS, ALL_WORDS, NEARBY, PHRASE = 1, 2, 3, 4

_QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')
# A compound is also found by its parts: "covid" finds "Covid-19" and "covid19".
_BETWEEN_PARTS = re.compile(r"[-_.]+(?=\w)|(?<=[^\W\d_]{3})(?=\d)")
_NEGATIONS = {"not": {"not", "never", "cannot"}, "no": {"no"}, "never": {"never"}}
_MOST_BETWEEN = 2


class QueryMatches(NamedTuple):
    """Each array has an item for each text."""

    grades: np.ndarray
    """From `SOME_WORDS` to `PHRASE`, or 0."""
    closeness: np.ndarray
    """From 0 to 1: higher with more of the query's words, rarer ones, and a shorter text."""
    allowed: np.ndarray
    """Whether the text has all that the query puts between quotation marks."""
    words: list[str]
    """The words that were found, as the texts spell them."""


class TextIndex:
    """Holds every word, since the fit leaves out stop words and the words of few or many texts."""

    def __init__(self, texts: Iterable[str], splitter: Splitter) -> None:
        self._splitter = splitter.unfolded()
        self._whole = whole = self._splitter.stream(texts)
        self.words, self._stream = whole.lexicon, whole.cut(_parts)
        self._ends = np.flatnonzero(self._stream.tokens == 0)
        self._last: tuple[str, QueryMatches] | None = None

    def match(self, query: str) -> QueryMatches:
        # A page of results asks twice, and the next page asks again.
        if (last := self._last) is None or last[0] != query:
            last = self._last = query, self._match(query)
        return last[1]

    def warm_up(self) -> object:
        """Work out what every search needs."""
        return self._stems, self._lengths, self._compounds

    def stream(self, is_blank: np.ndarray) -> Stream:
        """The texts' unfolded tokens, with none for those that are marked."""
        tokens = self._whole.tokens
        is_end = tokens == 0
        sizes = np.diff(np.flatnonzero(is_end), prepend=-1)
        return replace(self._whole, tokens=tokens[is_end | np.repeat(~is_blank, sizes)])

    def _match(self, query: str) -> QueryMatches:
        count = len(self._ends)
        allowed = np.ones(count, bool)
        for quoted in _QUOTED.findall(query):
            # The last word may be inflected, so that "exchange rate" finds "exchange rates".
            if words := self._words_of(quoted):
                marks = [*map(self._exactly, words[:-1]), self._forms_of(words[-1])]
                allowed &= self._in_order(marks, 0)
        words, grades = self._words_of(query), np.zeros(count, int)
        if not words:
            return QueryMatches(grades, np.zeros(count), allowed, [])

        marks = list(map(self._forms_of, words))
        has = np.array([self._in_order([own], 0) for own in marks])
        stop_words = self._stop_words if len(words) > 1 else set()
        is_content = np.array([word not in stop_words for word in words])
        is_content |= not is_content.any()
        is_needed = is_content | np.isin(words, list(_NEGATIONS))
        needed = [own for own, is_so in zip(marks, is_needed, strict=True) if is_so]
        grades[has[is_content].any(axis=0)] = SOME_WORDS
        grades[has[is_needed].all(axis=0)] = ALL_WORDS
        grades[self._in_order(needed, _MOST_BETWEEN)] = NEARBY
        grades[self._in_order(marks, 0)] = PHRASE
        found = {self._stream.lexicon[at] for at in np.flatnonzero(np.any(needed, axis=0))}
        holders = found.union(w for w, parts in self._compounds if not found.isdisjoint(parts))
        spellings = list(filter(holders.__contains__, self.words))
        idf = np.log((count + 1) / (has[is_needed].sum(axis=1) + 0.5))
        shares = (idf[:, None] * has[is_needed]).sum(axis=0) / idf.sum() * (grades > 0)
        density = len(words) / np.maximum(self._lengths, len(words))
        return QueryMatches(grades * allowed, shares * (1 + density**0.5) / 2, allowed, spellings)

    def _words_of(self, query: str) -> list[str]:
        """Cut a query as the texts were cut, but keep the star of a wildcard."""
        words: list[str] = []
        for piece in re.split(r"(\S+\*)(?!\S)", _QUOTED.sub(r" \1 ", query)):
            own = [
                part
                for term in self._splitter.terms([piece])
                for w in term.split()
                for part in _parts(w)
            ]
            words += [*own[:-1], f"{own[-1]}*"] if own and is_wildcard(piece) else own
        return words

    def _exactly(self, word: str) -> np.ndarray:
        lexicon = self._stream.lexicon
        if is_wildcard(word):
            return np.array([own.startswith(word[:-1]) for own in lexicon])
        return np.array(lexicon, object) == word

    def _forms_of(self, word: str) -> np.ndarray:
        """Mark the entries of the lexicon that are this word, or inflections of it."""
        if word in _NEGATIONS:
            return np.any(list(map(self._exactly, _NEGATIONS[word])), axis=0)
        marks = self._exactly(word)
        for lang, known in self._stems.items():
            [stem] = stems([word], lang)
            marks |= known == stem
        return marks

    def _in_order(self, marks: list[np.ndarray], most_between: int) -> np.ndarray:
        """Mark the texts in which the words follow each other, with no punctuation between."""
        tokens = self._stream.tokens
        positions = np.flatnonzero(marks[0].take(tokens))
        for wanted in marks[1:]:
            found = []
            for _ in range(most_between + 1):
                positions = positions + 1  # each text ends in a token that is no word
                found.append(positions[wanted[tokens[positions]]])
                positions = positions[self._is_word[tokens[positions]]]
            positions = np.unique(np.concatenate(found))
        return np.bincount(self._ends.searchsorted(positions), minlength=len(self._ends)) > 0

    @cached_property
    def _stems(self) -> dict[str, np.ndarray]:
        # A search folds inflections even in a folder whose topics do not.
        lexicon, languages = self._stream.lexicon, self._splitter.stemmable
        return {lang: np.array(stems(lexicon, lang), object) for lang in languages}

    @cached_property
    def _lengths(self) -> np.ndarray:
        return self._stream.sums(self._is_word)

    @cached_property
    def _compounds(self) -> list[tuple[str, list[str]]]:
        return [(word, _parts(word)) for word in self.words if not word.isalpha()]

    @cached_property
    def _is_word(self) -> np.ndarray:
        return np.array([word[:1].isalnum() for word in self._stream.lexicon])

    @cached_property
    def _stop_words(self) -> set[str]:
        return self._splitter.stop_words()


def _parts(word: str) -> list[str]:
    return [word] if word.isalpha() else [part for part in _BETWEEN_PARTS.split(word) if part]
