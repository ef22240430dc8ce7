"""The words in a run of characters between two spaces, which spaCy may cut into several tokens."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from operator import itemgetter

import regex

from guided_topics import kernels
from guided_topics.text.alignment import STANDS_ALONE, among_tokens
from guided_topics.text.spelling import TURKIC, is_word, prose
from guided_topics.text.words import Splitter

Tokenize = Callable[[str], Iterable[object]]
Span = tuple[str, int, int]
"""A word or a mark, with its start and its end among the run's characters."""

_RUN = re.compile(r"\S+")
_PIECE = regex.compile(
    r"""
        \d+(?:[,.:/]\d+)+                           # whole, so that a long one is seen as private
      | [\p{L}\p{N}\p{M}]+?(?=[nN]['’][tT]\b) | [nN]['’][tT]\b
      | ['’]?[\p{L}\p{N}][\p{L}\p{N}\p{M}]*
      | [:;]-?[()]
      | ([\#*\-.=_~])\1*
      | \X
    """,
    regex.X,
)


@dataclass(frozen=True)
class RunSplitter:
    lang: str
    splitter: Splitter | None
    """Without one, as in models of earlier formats, each mark is a token of the pipeline's."""
    tokenize: Tokenize
    has_forms: bool = False
    """Whether a run's strings are each token and then its form, such as its lemma."""

    @cached_property
    def split(self) -> Callable[..., list[Span]]:
        """Takes a run, and its strings if it is a Doc's."""
        is_plain = self._cuts_marks and self.lang not in TURKIC
        return partial(kernels.active.split_run, self.by_rule) if is_plain else self.by_rule

    def by_rule(self, run: str, strings: list[str] | None = None) -> list[Span]:
        """Most runs need no tokenizer, which takes far longer than finding their words."""
        forms = strings[1::2] if strings and self.has_forms else None
        if self._cuts_marks and not STANDS_ALONE.search(run) and prose(run) == run:
            tokens = [piece[0] for piece in _PIECE.finditer(run)]
        else:
            tokens = strings[:: 1 + self.has_forms] if strings else self._tokens(run)
        ends = list(accumulate(map(len, tokens), initial=0))
        return [
            (part, ends[first], ends[last + 1])
            for word, first, last in regrouped(tokens, forms, self.lang)
            for part in self._segment([word])
        ]

    def split_rest(self, masked: str, strings: list[str]) -> list[Span]:
        """The words in what boilerplate has left of a run.

        The Doc's tokens are no use here: spaCy makes one of "end.<br", and one of "/>Next".
        """
        forms = dict(zip(strings[::2], strings[1::2], strict=True)) if self.has_forms else None
        words = []
        for run in _RUN.finditer(masked):
            own = forms and [s for t in self._tokens(run[0]) for s in (t, forms.get(t, ""))]
            at = run.start()
            words += [(word, at + start, at + end) for word, start, end in self.split(run[0], own)]
        return words

    @cached_property
    def _cuts_marks(self) -> bool:
        return self.splitter is not None and not self.has_forms

    @cached_property
    def _segment(self) -> Callable[[list[str]], list[str]]:
        is_korean = self.splitter and "ko" in self.splitter.languages
        return self.splitter.unfolded().normalised if self.splitter and is_korean else list

    def _tokens(self, run: str) -> list[str]:
        return list(map(str, self.tokenize(run)))


def regrouped(tokens: list[str], forms: list[str] | None, lang: str) -> list[tuple[str, int, int]]:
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
