"""The words of many runs between spaces, of which spaCy need tokenize only a few."""

import re
from collections.abc import Iterator
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase, digits

from spacy.tokenizer import Tokenizer
from spacy.util import minibatch
from spacy.vocab import Vocab

from guided_topics.text.spelling import TURKIC

from .runs import run_splitter

_RUNS_IN_A_DOC = 256  # a Doc is slow to make
# The rule makes one word of this, whatever the tokens.
_WHOLE = re.compile(r"[A-Za-z\d]+(?:(?:[-&_]|(?<=\d)\.(?=\d))[A-Za-z\d]+)*", re.ASCII)
# These begin no address, tag or entity, and no language cuts them by the word that they touch.
_MARKS = r'[-!"#%()*+,.:;=>?\[\]^_`{|}~]*'
_MARKED = re.compile(rf"({_MARKS})(?!.*(?:www|http))([A-Za-z]{{3,20}}|[0-9]{{2,20}})({_MARKS})")
_LETTERS_OR_DIGITS = re.compile(r"[A-Za-z]+|\d+")
_LONGEST_WHOLE = 60
_SHAPES = str.maketrans(ascii_lowercase + ascii_uppercase + digits, "z" * 26 + "Z" * 26 + "7" * 10)
_TOKENIZER_PARTS = (
    "rules", "prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match",
)  # fmt: skip


def words_in_runs(runs: list[str], tokenizer: Tokenizer, lang: str) -> Iterator[list[str]]:
    """Yield the words that each run has in a Doc. Most need no tokenizing of their own.

    Outside of its special cases, a tokenizer cuts the marks off a word by the case of the word's
    first letter and its last two. So one made-up word stands in for all that are alike in that.
    """
    special = set(_LETTERS_OR_DIGITS.findall(" ".join(tokenizer.rules or ())))
    # For each run, the one that is tokenized in its place, that one's word, and its own.
    stand_ins: dict[str, tuple[str, str, str]] = {}
    for run in runs:
        if lang in TURKIC and "I" in run:  # which has a small letter of its own there
            stand_ins[run] = run, "", ""
        elif (run.isascii() and run.isalpha()) or (
            len(run) <= _LONGEST_WHOLE and _WHOLE.fullmatch(run)
        ):
            continue
        elif (parts := _MARKED.fullmatch(run)) and (word := parts[2]) not in special:
            shape = (word[0] + word[-2:]).translate(_SHAPES)
            shape = f"{shape[0]}{'9' if word.isdigit() else 'q'}{shape[1:]}"
            stand_ins[run] = f"{parts[1]}{shape}{parts[3]}", shape.lower(), word.lower()
        else:
            stand_ins[run] = run, "", ""
    found = dict(_tokenized(list({own[0]: 0 for own in stand_ins.values()}), tokenizer, lang))
    for run in runs:
        if run not in stand_ins:
            yield [run.lower()]
        else:
            stand_in, its_word, word = stand_ins[run]
            yield [each.replace(its_word, word) for each in found[stand_in]]


def _tokenized(runs: list[str], tokenizer: Tokenizer, lang: str) -> Iterator[tuple[str, list[str]]]:
    # A bare vocabulary works out no shape or flags for each new token.
    bare = Tokenizer(Vocab(), **{name: getattr(tokenizer, name) for name in _TOKENIZER_PARTS})
    line_break, split = bare.vocab.strings.add("\n"), run_splitter(lang)
    for batch in minibatch(runs, _RUNS_IN_A_DOC):
        # A special case such as ":)" can match across a space, and would tie a run to the next.
        orths = bare("\n".join(batch)).to_array("ORTH")
        tokens = list(map(bare.vocab.strings.__getitem__, orths.tolist()))
        bounds = pairwise([-1, *(orths == line_break).nonzero()[0].tolist(), len(tokens)])
        for run, (before, stop) in zip(batch, bounds, strict=True):
            yield run, [word for word, _, _ in split(tokens[before + 1 : stop])]
