"""The words in a run of characters between two spaces, which spaCy may cut into several tokens."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

from guided_topics import kernels
from guided_topics.text.alignment import among_tokens
from guided_topics.text.spelling import TURKIC, is_word
from guided_topics.text.words import Splitter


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
