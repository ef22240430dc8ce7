import re
from itertools import product

import pytest
import spacy
from spacy.util import compile_suffix_regex

from spacy_sltm.component.runs import regrouped
from spacy_sltm.component.training.representatives import _cuts_by_shape, words_in_runs

WORDS = "Card cArD Inc usw IRIS http ex-wife R&D 5km 50 3.5 a.b not cannot dell a/b=1234567km/h"


def assert_words_are_those_of_docs(runs, nlp):
    placed = (regrouped([token.text for token in doc], None, nlp.lang) for doc in nlp.pipe(runs))
    expected = [[word for word, _, _ in own] for own in placed]
    assert list(words_in_runs(runs, nlp.tokenizer, nlp.lang)) == expected


@pytest.mark.parametrize("lang", ["en", "da", "pt", "tr"])
def test_a_run_has_the_words_that_tokenizing_it_alone_gives(lang):
    before = ["", "*", ":>", "[", "#", "-", "'", "<", "..."]
    after = ["", ".", "*", "+", "]:", "--", "'", ">", ":(", "%.", "." * 14]
    runs, nlp = list(map("".join, product(before, WORDS.split(), after))), spacy.blank(lang)
    assert _cuts_by_shape(nlp.tokenizer)
    assert _cuts_by_shape(nlp.tokenizer.from_bytes(nlp.tokenizer.to_bytes()))
    assert_words_are_those_of_docs(runs, nlp)


@pytest.mark.parametrize(("lang", "run"), [("el", "(50.)"), ("id", "+USD%.")])
def test_a_language_may_cut_marks_off_by_the_word(lang, run):
    assert_words_are_those_of_docs([run], spacy.blank(lang))


@pytest.mark.parametrize(
    ("part", "function"),
    [
        ("token_match", re.compile(r"\[MASK\]$").match),
        ("token_match", lambda run: run == "[MASK]"),
        ("suffix_search", compile_suffix_regex([r"\[citation-needed\]", r"\]"]).search),
        ("suffix_search", None),
    ],
)
def test_a_users_own_patterns_are_followed(part, function):
    setattr((nlp := spacy.blank("en")).tokenizer, part, function)
    assert_words_are_those_of_docs(["[MASK]", "[CARD]", "card[citation-needed]"], nlp)
