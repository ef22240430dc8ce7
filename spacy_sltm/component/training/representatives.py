"""The words of many runs between spaces, of which spaCy need tokenize only a few."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, NamedTuple

from spacy.tokenizer import Tokenizer
from spacy.util import (
    compile_infix_regex,
    compile_prefix_regex,
    compile_suffix_regex,
    get_lang_class,
    minibatch,
)
from spacy.vocab import Vocab

from guided_topics.text.spelling import TURKIC
from spacy_sltm.component.runs import run_splitter

_RUNS_IN_A_DOC = 256  # a Doc is slow to make
# A run's shape has one letter for each case, and one digit.
_SHAPES = bytes.maketrans(
    (ascii_lowercase + ascii_uppercase + digits).encode(), b"z" * 26 + b"Z" * 26 + b"7" * 10
)
# The rule makes one word of this, whatever the tokens.
_WHOLE = re.compile(r"[zZ]+|(?!.{61})[zZ7]+(?:(?:[-&_]|(?<=7)\.(?=7))[zZ7]+)*")
# These begin no address, tag or entity, and no language cuts them by the word that they touch.
_MARKS = r'[-!"#%()*+,.:;=>?\[\]^_`{|}~]*'
_MARKED = re.compile(rf"({_MARKS})([zZ]{{3,20}}|7{{2,20}})({_MARKS})")
_LETTERS_OR_DIGITS = re.compile("[A-Za-z]+|[0-9]+")
_LINK_STARTS = ("www", "http", "https")
# Indonesian and Malay cut off currencies by their names, and Greek counts a number's digits.
_CUT_BY_WORD = ("el", "id", "ms")
_TAIL, _LOOK_BEHIND = 12, 4  # characters
_TOKENIZER_PARTS = (
    "rules", "prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match",
)  # fmt: skip


class _Representative(NamedTuple):
    """A made-up run that is tokenized in place of all the runs of one shape."""

    run: str
    word: str
    """Its word, in lower case."""
    place: slice
    """Where those runs have their own word."""


def words_in_runs(runs: list[str], tokenizer: Tokenizer, lang: str) -> Iterator[list[str]]:
    """Yield the words that each run has in a Doc. Most need no tokenizing of their own."""
    parts = {name: getattr(tokenizer, name) for name in _TOKENIZER_PARTS}
    shapes = _shapes_of(runs, lang)
    whole = set(filter(_WHOLE.fullmatch, set(shapes)))
    by_shape = {}
    if _cuts_by_shape(tokenizer):
        by_shape = {shape: own for shape in set(shapes) - whole if (own := _representative(shape))}
        parts["suffix_search"] = partial(_suffix_of, parts["suffix_search"])

    special = set(_LETTERS_OR_DIGITS.findall(" ".join(tokenizer.rules or ())))
    representatives: list[_Representative | None] = list(map(by_shape.get, shapes))
    asked = {own.run for own in by_shape.values()}
    for at, (run, shape, own) in enumerate(zip(runs, shapes, representatives, strict=True)):
        if own and not ((word := run[own.place]) in special or word.endswith(_LINK_STARTS)):
            continue
        if shape not in whole:
            representatives[at] = None
            asked.add(run)
    # A bare vocabulary works out no shape or flags for each new token.
    found = dict(_tokenized(sorted(asked), Tokenizer(Vocab(), **parts), lang))
    for run, own in zip(runs, representatives, strict=True):
        if own:
            word = run[own.place].lower()
            yield [each.replace(own.word, word) for each in found[own.run]]
        else:
            yield found[run] if run in found else [run.lower()]


def _shapes_of(runs: list[str], lang: str) -> list[str]:
    joined = "\n".join(runs).encode(errors="surrogatepass")
    if lang in TURKIC:  # where this letter has a small one of its own
        joined = joined.replace(b"I", b"\0")
    return joined.translate(_SHAPES).decode(errors="surrogatepass").split("\n")[: len(runs)]


def _cuts_by_shape(tokenizer: Tokenizer) -> bool:
    """Only a language's own patterns are known to. A user's may name words, or be long."""
    try:
        usual = get_lang_class(lang := tokenizer.vocab.lang).Defaults
    except ImportError:
        return False
    if lang in _CUT_BY_WORD or not (usual.prefixes and usual.suffixes and usual.infixes):
        return False
    expected = (
        compile_prefix_regex(usual.prefixes).search,
        compile_suffix_regex(usual.suffixes).search,
        compile_infix_regex(usual.infixes).finditer,
        usual.token_match,
        usual.url_match,
    )
    own = (getattr(tokenizer, name) for name in _TOKENIZER_PARTS[1:])
    return list(map(_pattern_of, own)) == list(map(_pattern_of, expected))


def _pattern_of(method: Any) -> object:
    """A loaded tokenizer has equal patterns, but methods of its own."""
    return getattr(method, "__self__", method)


def _representative(shape: str) -> _Representative | None:
    """Only a word with marks around it has one.

    Outside of its special cases, a tokenizer cuts the marks off by the case of the word's first
    letter and its last two.
    """
    if not (parts := _MARKED.fullmatch(shape)):
        return None
    before, word, after = parts.groups()
    word = f"{word[0]}{'9' if word.isdigit() else 'q'}{word[-2:]}"
    return _Representative(before + word + after, word.lower(), slice(*parts.span(2)))


def _tokenized(runs: list[str], tokenizer: Tokenizer, lang: str) -> Iterator[tuple[str, list[str]]]:
    strings, split = tokenizer.vocab.strings, run_splitter(lang)
    line_break = strings.add("\n")
    for batch in minibatch(runs, _RUNS_IN_A_DOC):
        # A special case such as ":)" can match across a space, and would tie a run to the next.
        orths = tokenizer("\n".join(batch)).to_array("ORTH")
        tokens = list(map(strings.__getitem__, orths.tolist()))
        bounds = pairwise([-1, *(orths == line_break).nonzero()[0].tolist(), len(tokens)])
        for run, (before, stop) in zip(batch, bounds, strict=True):
            yield run, [word for word, _, _ in split(tokens[before + 1 : stop])]


def _suffix_of(search: Callable[[str], Any], run: str) -> Any:
    """The pattern is tried at every character, so it first sees only the run's end.

    In ASCII, spaCy's only long suffixes repeat a mark or a digit, and those fill the end too.
    """
    if len(run) > _TAIL and run.isascii():
        suffix = search(run[-_TAIL:])
        if not suffix or suffix.start() >= _LOOK_BEHIND:
            return suffix
    return search(run)
