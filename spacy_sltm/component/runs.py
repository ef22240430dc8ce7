"""The words in a run of characters between two spaces, which spaCy may cut into several tokens."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from operator import itemgetter
from typing import Any

from guided_topics import kernels
from guided_topics.text.alignment import among_tokens
from guided_topics.text.spelling import TURKIC, is_word
from guided_topics.text.words import Splitter

Tokenize = Callable[[str], Iterable[object]]

_PIECE = re.compile(r"\S+")


def run_splitter(
    lang: str, has_forms: bool = False, splitter: Splitter | None = None
) -> Callable[[list[str]], list[Any]]:
    """Make a quicker `regrouped`. With `has_forms`, it takes each token and then its form."""
    cut = splitter.unfolded().normalised if splitter and "ko" in splitter.languages else None

    def by_rule(strings: list[str]) -> list[Any]:
        tokens, forms = (strings[::2], strings[1::2]) if has_forms else (strings, None)
        words = regrouped(tokens, forms, lang)
        return [(part, *ends) for word, *ends in words for part in cut([word])] if cut else words

    return by_rule if has_forms else partial(kernels.active.split_run, by_rule, lang in TURKIC)


def split_rest(
    split: Callable[[list[str]], list[Any]],
    tokenize: Tokenize,
    has_forms: bool,
    strings: list[str],
    masked: str,
) -> list[Any]:
    """The words in what boilerplate has left of a run, each with the run's tokens that it touches.

    The rest is tokenized anew, since spaCy makes one token of "end.<br", and one of "/>Next".
    """
    tokens, words = strings[:: 1 + has_forms], []
    forms = dict(zip(tokens, strings[1::2], strict=True)) if has_forms else {}
    # These are where the tokens after the first begin, so bisecting finds a character's token.
    starts = list(accumulate(map(len, tokens[:-1])))
    for piece in _PIECE.finditer(masked):
        is_whole = piece[0].isascii() and piece[0].isalnum()  # the rule would join its tokens
        parts = [piece[0]] if is_whole else list(map(str, tokenize(piece[0])))
        ends = list(accumulate(map(len, parts), initial=piece.start()))
        if has_forms:
            parts = [each for part in parts for each in (part, forms.get(part, ""))]
        words += [
            (word, bisect_right(starts, ends[first]), bisect_right(starts, ends[last + 1] - 1))
            for word, first, last in split(parts)
        ]
    return words


def regrouped(tokens: list[str], forms: list[str] | None, lang: str) -> list[Any]:
    """Each word, with its first and its last token."""
    words: list[tuple[str, int, int]] = []
    for word, first, last in among_tokens(tokens, [0] * len(tokens), lang, forms):
        if word == "not" and first < last:
            # The verb helps to predict, but "wo" from "won't" must not pass for a word.
            words += [] if forms else [(f"{tokens[first].lower()}n't", first, first)]
        elif first < last or is_word(word):
            words.append((word, first, last))
    taken = {token for _, first, last in words for token in range(first, last + 1)}
    for at, token in enumerate(tokens):
        if at not in taken and token.strip():
            words.append((((forms and forms[at]) or token).lower().replace("’", "'"), at, at))
    return sorted(words, key=itemgetter(1))
