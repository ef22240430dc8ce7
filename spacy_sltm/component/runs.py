"""The words in a run of characters between two spaces, which spaCy may cut into several tokens."""

import re
from operator import itemgetter
from typing import Any

from guided_topics.text.alignment import Placed, among_tokens
from guided_topics.text.spelling import is_word

# Turkic languages have their own rule for the capital I.
_PLAIN = re.compile(r'(?:[("]\0)?[A-HJ-Za-z]+(?:\0[,.;:?!)"])*')


def regrouped(tokens: list[str], forms: list[str] | None, lang: str) -> list[Any]:
    """Each word, with its first and its last token."""
    # The commonest runs need no rule: one word of ASCII letters, and marks that join nothing.
    if not forms and _PLAIN.fullmatch("\0".join(tokens)):
        return [(token.lower(), at, at) for at, token in enumerate(tokens)]
    words = []
    for word, first, last in among_tokens(tokens, [0] * len(tokens), lang, forms):
        if word == "not" and first < last:
            # The verb helps to predict, but "wo" from "won't" must not pass for a word.
            words += [] if forms else [Placed(f"{tokens[first].lower()}n't", first, first)]
        elif is_word(word) or first < last:
            words.append(Placed(word, first, last))
    taken = {token for _, first, last in words for token in range(first, last + 1)}
    for at, token in enumerate(tokens):
        if at not in taken and token.strip():
            words.append(Placed(((forms and forms[at]) or token).lower().replace("’", "'"), at, at))
    return sorted(words, key=itemgetter(1))
