"""The words of many runs between spaces, of which spaCy need tokenize only a few."""

import re
from collections.abc import Iterator
from itertools import pairwise

from spacy.tokenizer import Tokenizer
from spacy.util import minibatch
from spacy.vocab import Vocab

from .runs import regrouped

_RUNS_IN_A_DOC = 256  # a Doc is slow to make
# Turkic languages have their own rule for the capital I.
_LETTERS = re.compile("[A-HJ-Za-z]+")
_MARKED = re.compile(r'([("]?)([A-HJ-Za-z]{3,20}(?<!www))([,.;:?!)"]*)')
_TOKENIZER_PARTS = (
    "rules", "prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match",
)  # fmt: skip


def words_in_runs(runs: list[str], tokenizer: Tokenizer, lang: str) -> Iterator[list[str]]:
    """Yield the words that each run has in a Doc. Most need no tokenizing of their own.

    However a tokenizer cuts a run of letters, the rule joins it again. And outside of its special
    cases, it cuts the marks off a word by the case of the last two letters alone.
    """
    special = set(_LETTERS.findall(" ".join(tokenizer.rules or ())))
    # For each run, the one that is tokenized in its place, that one's word, and its own.
    stand_ins: dict[str, tuple[str, str, str]] = {}
    for run in runs:
        if _LETTERS.fullmatch(run):
            continue
        if (parts := _MARKED.fullmatch(run)) and (word := parts[2]) not in special:
            letters = f"zq{'zZ'[word[-2] < 'a']}{'zZ'[word[-1] < 'a']}"
            stand_ins[run] = f"{parts[1]}{letters}{parts[3]}", "zqzz", word.lower()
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
    for batch in minibatch(runs, _RUNS_IN_A_DOC):
        doc = bare(" ".join(batch))
        orths, spaces = doc.to_array(["ORTH", "SPACY"]).T
        tokens = list(map(doc.vocab.strings.__getitem__, orths.tolist()))
        bounds = pairwise([0, *(spaces.nonzero()[0] + 1).tolist(), len(tokens)])
        for run, (start, stop) in zip(batch, bounds, strict=True):
            yield run, [word for word, _, _ in regrouped(tokens[start:stop], None, lang)]
