from itertools import product

import pytest
import spacy

from spacy_sltm.component.runs import regrouped
from spacy_sltm.component.training.stand_ins import words_in_runs

WORDS = "Card cArD Inc usw IRIS http ex-wife R&D 5km 50 3.5 a.b not cannot dell a/b=1234567km/h"


@pytest.mark.parametrize("lang", ["en", "da", "pt", "tr"])
def test_a_run_has_the_words_that_tokenizing_it_alone_gives(lang):
    before = ["", "*", ":>", "[", "#", "-", "'", "<", "..."]
    after = ["", ".", "*", "+", "]:", "--", "'", ">", ":(", "%.", "." * 14]
    runs, nlp = list(map("".join, product(before, WORDS.split(), after))), spacy.blank(lang)
    placed = (regrouped([token.text for token in doc], None, lang) for doc in nlp.pipe(runs))
    expected = [[word for word, _, _ in own] for own in placed]
    assert list(words_in_runs(runs, nlp.tokenizer, lang)) == expected
