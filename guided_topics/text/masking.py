"""Hides what could identify a person: addresses, long numbers and names.

Addresses and numbers are found by their shape. A name is a capitalised word that few of the texts
use, which needs no dictionary and works in any language that has capitals.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import regex

from .stream import Stream

ADDRESS, NUMBER, NAME = "[address]", "[number]", "[name]"

# Words are counted in the beginnings of evenly spread texts. One that is missed counts as rare.
_CHARACTERS_A_TEXT, _CHARACTERS_IN_ALL = 3000, 2_000_000
_FEW_TEXTS = 5

_LETTER = r"\p{LC}\p{M}\p{Nd}"
_WORD = regex.compile(rf"[{_LETTER}]+")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")  # which takes half the time
_WORD_OR_STOP = regex.compile(rf"[{_LETTER}]+|[.!?:]")
_QUANTITY = regex.compile(r"\d+|\d{1,3}\p{L}{1,8}")  # such as 10am and 3rd
_SENTENCE_END = regex.compile(r"[.!?:\n]")
_WITHIN_NAME = regex.compile(r"[ '’-]")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\p{L}{0,6}\.?"
# Every repeat that can fail is bounded, so that the time grows with the text's length only.
_SHAPES = regex.compile(
    rf"""
    (?<![{_LETTER}])
    # Most words are passed over at once: no digit, @, dot or colon is in them or starts the next.
    (?! (?!\p{{Lu}}[.\s]) [^\s\d@.:]{{0,64}}+ [.:]? \s (?![\d@]) ) (?:
      (?P<address>
          (?i:https?://|www\.) \S+
        | [{_LETTER}_.+'%-]{{0,64}}+ @ [{_LETTER}_]+ (?:[.-][{_LETTER}_]+)*       # mail, handles
        | [{_LETTER}_.+'%-]{{1,64}}+ \s?@\s? [{_LETTER}-]{{1,64}}+ (?:\.[{_LETTER}-]+)+
        | (?:[{_LETTER}-]{{1,64}}+\.){{1,5}} (?i:com|org|net|gov|edu|io|uk)\b (?:/\S*)?
        | (?:[0-9a-fA-F]{{1,4}}::?){{3,7}} [0-9a-fA-F]{{1,4}}                      # IPv6, MAC
        | (?i: [a-z]{{1,2}}\d[a-z\d]?\s{{0,2}}\d[a-z]{{2}} | [a-z]\d[a-z]\s?\d[a-z]\d )\b
        | \d{{4}}\s?(?![AP]M)[A-Z]{{2}}\b                                    # Dutch postcodes
        | \d{{1,5}}\p{{L}}?,?\s (?:
            (?:[\p{{L}}'’.-]{{1,30}}+\s){{1,3}}
              (?i:street|st|road|rd|avenue|ave|lane|crescent|terrace|boulevard|blvd|gardens|grove)
          | (?:\p{{Lu}}[\p{{L}}'’.-]{{0,30}}+\s){{1,3}}
              (?i:close|court|drive|hill|park|place|row|square|view|walk|way)
          | (?:(?!\w*(?:min|hour|hr|mile|km|day|way))\p{{L}}{{3,30}}+\s){{1,2}} (?:close|drive)
          )\b
      )
    | (?=\p{{Lu}}[.\s]) (?<=\b(?i:mr|mrs|ms|miss|dr|prof|nurse|sister)\.?\s)        # Dr A. Young
      (?P<name> (?:\p{{Lu}}(?:\.\s?|\s)){{1,3}} \p{{Lu}}[\p{{L}}'’-]+ )
    | (?:\d\d?\p{{L}}{{0,2}}\s(?:of\s)?{_MONTH} | {_MONTH}\s\d\d?\p{{L}}{{0,2}}),?\s\d{{4}}\b
    | \d\d?(?P<mark>[./-])\d\d?\g<mark>\d{{2,4}}\b
    | (?:\+|\(|\p{{LC}}{{1,8}}+-?)? \d (?:[\s().\p{{Pd}}/]{{0,3}}+\d){{4,}} [{_LETTER}]*
    | (?!(?:19|20)\d\d(?!\d)) \p{{LC}}{{0,8}}+\d{{4}} [{_LETTER}]*                # but not years
    )
    """,
    regex.VERBOSE,
)
# The words that come before a name, each with the punctuation that may follow it.
_TITLES = {
    **dict.fromkeys(["mr", "mrs", "ms", "mx", "dr", "prof", "mme", "mlle", "sr", "sra"], "."),
    **dict.fromkeys(["miss", "sir", "dame", "herr", "frau", "monsieur", "madame", "señor"], ""),
    **dict.fromkeys(["señora", "doctor", "nurse", "sister", "matron", "officer", "professor"], ""),
    **dict.fromkeys(["dear", "named", "regards", "sincerely"], ","),
}
# In a small file even these are used by few texts. Months that are also names are left out.
_NEVER_NAMES = frozenset(
    """a about after all also although always am an and any are as at be because been before being
    both but by can could did didn do does doesn don during each even every everyone everything
    excellent for from good great had has have having he hello her here hi his how however i if in
    is isn it its just keep make many maybe me more most much my need never no none not nothing now
    of ok on once one only or our overall perhaps please really she should since so some sometimes
    sorry still thank thanks that the their then there these they this those to too very was wasn
    we well were what when where which while who why with would yes yesterday you your
    monday tuesday wednesday thursday friday saturday sunday
    january february march july september october november december""".split()  # noqa: SIM905
)


class Span(NamedTuple):
    start: int
    stop: int
    mask: str


@dataclass(frozen=True)
class Masker:
    """What a collection's texts show about each word. All the words are in lower case."""

    common: frozenset[str]
    """Many texts use these, so they single out nobody."""
    ordinary: frozenset[str]
    """These are mostly written in lower case, so a capital at a sentence's start means nothing."""
    names: frozenset[str]
    """These are hidden however they are written."""
    capitalised: frozenset[str]
    """Few texts use these, and none in lower case."""

    @classmethod
    def of(
        cls, texts: Sequence[str], messages: Callable[[Sequence[str]], list[str]] = list
    ) -> "Masker":
        """Learn from a collection. A text that is repeated counts once.

        `messages` may take signatures out of the texts, in which a name would seem common.
        """
        starts = {text[:_CHARACTERS_A_TEXT]: text for text in texts}
        step = sum(map(len, starts)) // _CHARACTERS_IN_ALL + 1
        many = max(_FEW_TEXTS, len(starts) ** 0.5 / 4 / step)
        sample = messages(list(starts.values())[::step])
        return _learn(tuple(message[:_CHARACTERS_A_TEXT] for message in sample), many)

    def mask(self, text: str) -> str:
        """The text with "[address]", "[number]" and "[name]" in place of what they hide."""
        pieces, done = [], 0
        for start, stop, mask in self.spans(text):
            pieces += [text[done:start], mask]
            done = stop
        return "".join([*pieces, text[done:]])

    def spans(self, text: str) -> list[Span]:
        """The stretches to hide, in order."""
        spans: list[Span] = []
        done = 0
        for match in _SHAPES.finditer(text):
            spans += self._words(text, done, match.start())
            mask = ADDRESS if match["address"] else NAME if match["name"] else NUMBER
            spans.append(Span(*match.span(), mask))
            done = match.end()
        return [*spans, *self._words(text, done, len(text))]

    def changes(self, text: str) -> bool:
        """Whether `mask` would hide anything. It stops at the first find."""
        return any(self._words(text, 0, len(text))) or bool(_SHAPES.search(text))

    def hides(self, term: str) -> bool:
        """Whether a word or phrase of a vocabulary, which has lost its capitals, is private."""
        return self.changes(term) or not self.capitalised.isdisjoint(_WORD.findall(term))

    def _words(self, text: str, start: int, stop: int) -> Iterator[Span]:
        """The names and codes in a stretch of the text. The words of one name share a mask."""
        name: Span | None = None
        before, end, first_name = "", start, None
        words: Any = _ASCII_WORD if text.isascii() else _WORD
        for match in words.finditer(text, start, stop):
            word = match[0]
            is_plain = word.islower() and word.isalpha() and word not in self.names
            if is_plain and not name and before not in _TITLES:  # Nearly every word is such.
                before, end, first_name = word, match.end(), None
                continue
            gap = text[end : match.start()]
            # A surname may be an ordinary word, as in "Priya Green".
            is_joined = _WITHIN_NAME.fullmatch(gap) is not None
            goes_on = is_joined and name is not None
            is_titled = before in _TITLES and gap.strip() in ("", _TITLES[before])
            is_first = not end or _SENTENCE_END.search(gap)
            mask = self._mask_of(word, bool(is_first), is_titled, goes_on)
            if name and goes_on and mask == NAME:
                name = name._replace(stop=match.end())
            else:
                if name:
                    yield name
                opening = first_name if is_joined and first_name is not None else match.start()
                name = Span(opening, match.end(), NAME) if mask == NAME else None
                if mask == NUMBER:
                    yield Span(match.start(), match.end(), NUMBER)
            before, end = word.lower(), match.end()
            # Many texts may have a John, but he is part of "John Okonkwo".
            is_usual = before in self.ordinary or before in _NEVER_NAMES or before in _TITLES
            first_name = match.start() if word.istitle() and not (mask or is_usual) else None
        if name:
            yield name

    def _mask_of(self, word: str, is_first: bool, is_titled: bool, goes_on: bool) -> str | None:
        lower = word.lower()
        if lower in _NEVER_NAMES or lower in _TITLES or _QUANTITY.fullmatch(word):
            return None
        if word.istitle() and (is_titled or goes_on):
            return NAME
        if len(word) == 1 or (lower in self.common and lower not in self.names):
            return None
        if any(map(str.isdigit, word)):
            return NUMBER
        if is_titled or lower in self.names:
            return NAME
        is_explained = (is_first or word.isupper()) and lower in self.ordinary
        return None if word == lower or is_explained else NAME


def masked(texts: Sequence[str]) -> list[str]:
    """Each text without addresses, long numbers and names.

    Pass the whole collection, since it shows which capitalised words are common. To mask only a
    few of its texts, use ``Masker.of(texts).mask``.
    """
    return list(map(Masker.of(texts).mask, texts))


def _learn(texts: tuple[str, ...], many: float) -> Masker:
    stream = Stream.of_runs(dict.fromkeys(texts)).cut(_WORD_OR_STOP.findall)
    tokens = stream.tokens
    words, word_of = np.unique(
        np.array([token.lower() for token in stream.lexicon], object), return_inverse=True
    )
    uses = np.cumsum(tokens == 0) * len(words) + word_of[tokens]

    def where(is_so: list[bool]) -> np.ndarray:
        return np.array(is_so)[tokens]

    def texts_with(chosen: np.ndarray | slice) -> np.ndarray:
        pairs = np.sort(uses[chosen])
        return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % len(words), minlength=len(words))

    is_capital = where([token.istitle() for token in stream.lexicon])
    is_title = where([token.lower() in _TITLES for token in stream.lexicon])
    is_word = where([token not in ("", ".", "!", "?", ":") for token in stream.lexicon])
    is_abbreviation = where([_TITLES.get(token.lower()) == "." for token in stream.lexicon])
    after_title = np.roll(is_title, 1) | np.roll(is_abbreviation, 2) & np.roll(~is_word, 1)
    total = texts_with(slice(None))
    lower = texts_with(where([token.islower() for token in stream.lexicon]))
    inner = texts_with(is_capital & np.roll(is_word, 1))

    is_common = total >= many
    is_ordinary = (lower >= 2) & (lower > inner)
    # One "Dear God" among a hundred texts about God makes no name.
    is_name = (texts_with(is_capital & after_title) > total / 10) & ~is_ordinary
    is_name |= ~is_common & (inner > 0) & (inner >= lower)
    kinds = is_common, is_ordinary, is_name, ~is_common & (lower == 0)
    common, ordinary, names, capitalised = (frozenset(words[kind]) for kind in kinds)
    return Masker(common, ordinary, names, capitalised - _NEVER_NAMES)
