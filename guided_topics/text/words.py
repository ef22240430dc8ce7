"""Texts cut into lower-case words, in time proportional to their length."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, groupby
from typing import Any

import regex

from . import first_rule
from .alignment import Placed, among_pieces, words_of
from .languages import SEGMENTED, blank, language, lemmatizer, with_short_runs
from .spelling import is_word, prose, spelled, tokens_in, words_among
from .stream import Stream

__all__ = ["Splitter", "blank", "is_word", "language", "lemmatizer", "prose", "with_short_runs"]

_RUN = re.compile(r"\S{1,200}")
_MARKS = regex.compile(r"\p{M}*")
_PIECE = 10_000
_MOST_RUNS = 2**19
# spaCy's list lacks these, which are words here since their punctuation is kept.
_ABBREVIATIONS = {"en": ["e.g", "i.e", "n/a", "w/o", "b/c"]}


@dataclass(frozen=True)
class Splitter:
    lang: str = "en"
    lemmas: str | None = None
    """The name or folder of a spaCy pipeline."""
    rule: int = 2
    """1 for what the first release fitted."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"rule": 1} | state)

    def __getstate__(self) -> dict[str, Any]:
        return {"lang": self.lang, "lemmas": self.lemmas, "rule": self.rule}

    def split(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Each text's words and numbers, with the punctuation that ends a phrase."""
        if self.rule == 1:
            return self._by_first_rule(map(first_rule.prose, texts))
        if self._nlp:
            return (
                [found.word for doc in docs for found in words_of(doc, self.lang, self.has_lemmas)]
                for docs in self._docs(map(prose, texts))
            )
        tokens_of = _Runs(self.lang).__getitem__
        return ([*chain.from_iterable(map(tokens_of, prose(text).split()))] for text in texts)

    def stream(self, texts: Iterable[str]) -> Stream:
        """``Stream.of(self.split(texts))``, which is far quicker for a whole corpus."""
        if self.rule == 1 or self._nlp:
            return Stream.of(self.split(texts))
        return Stream.of_runs(map(prose, texts)).cut(partial(_tokens_of, self.lang))

    def terms(self, entries: Iterable[str]) -> list[str]:
        """Seeds, stop entries or queries as a vocabulary would spell them.

        An entry of several words becomes a phrase, with spaces between them. One without any is
        left out.
        """
        return _as_terms(self.split(entries))

    def stop_words(self, more: Iterable[str] = ()) -> set[str]:
        """The terms of the language's list and of `more`."""
        usual, more = language(self.lang).Defaults.stop_words, list(more)
        if self.rule == 1:
            return {*chain(*map(first_rule.tokens, [*usual, *more]), *self.split(more))}
        return {*usual_stop_terms(usual, self.lang), *as_typed(more, self.lang), *self.terms(more)}

    def marks(self, text: str, terms: Collection[str]) -> list[tuple[int, int]]:
        """Where `text` has these words and phrases, however it spells them: starts and ends."""
        wanted, placed = set(terms), list(self._placed(text))
        words = [found.word for found in placed]
        sizes = sorted({1, *(term.count(" ") + 1 for term in wanted)}, reverse=True)
        marks = [(0, 0)]
        for at, found in enumerate(placed):
            for size in sizes if found.first >= marks[-1][1] else ():
                if at + size <= len(words) and " ".join(words[at : at + size]) in wanted:
                    rest: Any = _MARKS.match(text, placed[at + size - 1].last + 1)
                    marks.append((found.first, rest.end()))
                    break
        return marks[1:]

    def _placed(self, text: str) -> Iterator[Placed]:
        """The tokens, each with its first and last character."""
        placed = self._in_docs(text) if self._nlp else self._in_runs(text)
        if self.rule > 1:
            return placed
        return (Placed(old, *ends) for word, *ends in placed for old in first_rule.tokens(word))

    def _in_runs(self, text: str) -> Iterator[Placed]:
        for run in _RUN.finditer(text):
            for word, first, last in among_pieces(run[0], self.lang):
                yield Placed(word, run.start() + first, run.start() + last)

    def _in_docs(self, text: str) -> Iterator[Placed]:
        start = 0
        for piece in _pieces(text):
            doc = self._nlp(piece)
            for word, first, last in words_of(doc, self.lang, self.has_lemmas):
                span = doc[first : last + 1]
                yield Placed(word, start + span.start_char, start + span.end_char - 1)
            start += len(piece)

    @property
    def has_lemmas(self) -> bool:
        """Japanese's segmenter gives dictionary forms, without which verbs would be stumps."""
        return bool(self.lemmas) or (self.lang == "ja" and self.rule > 1)

    def pipeline(self) -> Any:
        """A new spaCy pipeline, with the tokens and lemmas that these words come from."""
        return lemmatizer(self.lemmas) if self.lemmas else blank(self.lang, self.rule)

    @cached_property
    def _nlp(self) -> Any:
        return self.pipeline() if self.lemmas or self.lang in SEGMENTED else None

    def _docs(self, texts: Iterable[str]) -> Iterator[Iterator[Any]]:
        """Each text's pieces, through the pipeline."""
        if self.rule == 1 or self.lang not in SEGMENTED:
            texts = map(with_short_runs, texts)
        pieces = ((piece, row) for row, text in enumerate(texts) for piece in _pieces(text))
        docs = self._nlp.pipe(pieces, as_tuples=True, batch_size=32)
        return ((doc for doc, _ in parts) for _, parts in groupby(docs, key=lambda part: part[1]))

    def _by_first_rule(self, texts: Iterable[str]) -> Iterator[list[str]]:
        if self._nlp:
            texts = (
                " ".join((self.lemmas and token.lemma_) or token.text for token in chain(*docs))
                for docs in self._docs(texts)
            )
        return map(first_rule.tokens, texts)


class _Runs(dict[str, list[str]]):
    """The tokens in each run between spaces. Most runs recur, and the rule sees each only once."""

    def __init__(self, lang: str) -> None:
        self._lang = lang

    def __missing__(self, run: str) -> list[str]:
        if len(self) > _MOST_RUNS:
            self.clear()
        tokens = self[run] = _tokens_of(self._lang, run)
        return tokens


def _tokens_of(lang: str, run: str) -> list[str]:
    spelling = spelled(run, lang)
    if spelling.isascii() and spelling[:-1].isalnum():  # the commonest cases need no pattern
        if spelling[-1].isalnum():
            return [spelling]
        if spelling[-1] in ",.:;?!)":
            return [spelling[:-1], spelling[-1]]
    return tokens_in(spelling)


def as_typed(entries: Iterable[str], lang: str) -> list[str]:
    """The entries' terms, with no segmenter or lemmatizer."""
    return _as_terms(tokens_in(spelled(entry, lang)) for entry in entries)


def usual_stop_terms(entries: Iterable[str], lang: str) -> set[str]:
    """For one of spaCy's lists, which write some phrases with underscores."""
    spaced = [entry.replace("_", " ") for entry in entries]
    terms = set(as_typed([*spaced, *_ABBREVIATIONS.get(lang, ())], lang))
    return {term for term in terms if " " not in term or not terms.issuperset(term.split())}


def _as_terms(entries: Iterable[list[str]]) -> list[str]:
    return [" ".join(words) for words in map(words_among, entries) if words]


def _pieces(text: str) -> Iterator[str]:
    """At least one piece, cut at spaces, since a pipeline's memory grows with a text's length."""
    start = 0
    while len(text) - start > _PIECE:
        stop = text.rfind(" ", start, start + _PIECE) + 1 or start + _PIECE
        yield text[start:stop]
        start = stop
    yield text[start:]
