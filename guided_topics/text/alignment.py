"""Our words among other pieces of a text: spaCy's tokens, which cut "wi-fi" in three and leave
"a=b" whole; or its characters, which spelling can drop, join or expand."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import regex

from .spelling import UNSPACED, places_in, prose, spelled, tokens_in, words_among

STANDS_ALONE = regex.compile(rf"\s|{UNSPACED}")
"""A token with one of these is never joined to its neighbours."""
_ASCII_RUN = re.compile("[!-~]+")
# The work on a run grows with the square of its pieces.
_MOST_PIECES = 64


class Placed(NamedTuple):
    word: str
    first: int
    last: int
    """The first and the last piece that it touches."""


def words_of(doc: Any, lang: str, lemmas: bool) -> Iterator[Placed]:
    """The words and phrase-ending punctuation among a Doc's tokens."""
    forms = [token.lemma_ for token in doc] if lemmas else None
    return among_tokens([token.text for token in doc], doc.to_array("SPACY"), lang, forms)


def among_tokens(
    tokens: Sequence[str], spaces: Sequence[int], lang: str, forms: Sequence[str] | None = None
) -> Iterator[Placed]:
    """A word that is exactly one token gives way to that token's form, such as its lemma.

    A token with spaces in it, such as a merged name, is one phrase.
    """
    is_one_run = len(tokens) <= _MOST_PIECES and not any(spaces)
    if is_one_run and not forms and _ASCII_RUN.fullmatch("".join(tokens)):
        return iter(among_pieces(tuple(tokens), lang))
    return _among_runs(tokens, spaces, lang, forms)


def _among_runs(
    tokens: Sequence[str], spaces: Sequence[int], lang: str, forms: Sequence[str] | None
) -> Iterator[Placed]:
    alone, start = list(map(_stands_alone, tokens)), 0
    for stop in range(1, len(tokens) + 1):
        goes_on = stop < len(tokens) and not (spaces[stop - 1] or alone[stop - 1] or alone[stop])
        if goes_on and stop - start < _MOST_PIECES:
            continue
        if " " in tokens[start].strip() and (phrase := _term(tokens[start], lang)):
            yield Placed(_term(forms[start] if forms else "", lang) or phrase, start, start)
        else:
            for word, first, last in among_pieces(tuple(tokens[start:stop]), lang):
                if forms and first == last and word == _term(tokens[start + first], lang):
                    word = _term(forms[start + first], lang) or word
                yield Placed(word, start + first, start + last)
        start = stop


@lru_cache(2**16)
def among_pieces(pieces: Sequence[str], lang: str) -> list[Placed]:
    """For the pieces of a run without spaces: a tuple of them, or a string of characters."""
    run = "".join(pieces)
    if run.isascii() and run.isalnum() and all(pieces):  # the commonest case needs no rule
        return [Placed(spelled(run, lang), 0, len(pieces) - 1)]
    if (plain := prose(run)) == run and run.isascii():
        ends = list(accumulate(map(len, pieces)))
    else:
        lengths = (len(spelled(prose(start), lang)) for start in accumulate(pieces))
        ends = list(accumulate(lengths, max))
    return [
        Placed(word, bisect_right(ends, start), bisect_right(ends, stop - 1))
        for word, start, stop in places_in(spelled(plain, lang))
    ]


@lru_cache(2**16)
def _stands_alone(token: str) -> bool:
    return bool(STANDS_ALONE.search(token))


@lru_cache(2**16)
def _term(text: str, lang: str) -> str:
    return " ".join(words_among(tokens_in(spelled(text, lang))))
