import json

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.text.preparation import Preparation, TextOptions
from guided_topics.text.repeats import first_rows, hold_out, warn_of_repeats
from guided_topics.text.spelling import prose, spelled, tokens_in
from guided_topics.text.stream import Stream
from guided_topics.text.words import Splitter, with_short_runs


def vocabulary(texts, keep=(), **options):
    return Preparation.learn(texts, TextOptions(**options), keep)[0].vocabulary


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("en", "I don't like the Cat's 42 MP3s; we'll cope", "cat cope like mp3s"),
        (
            "en",
            "good<br />film &amp; \x1b[31mcast http://a.example/page me@b.example",
            "cast film good",
        ),
        ("en", "ﬁne ＷＩＤＥ hy\u00adphen", "fine hyphen wide"),
        ("fr", "L’été de l'enfant qu'il aime", "aime enfant été"),
        ("de", "Die Straße ist größer", "größer straße"),
        ("hi", "किताब और पानी", "किताब पानी"),
    ],
)
def test_words_of_each_language(lang, text, words):
    assert vocabulary([text], lang=lang) == words.split()


def test_stop_words_and_bounds_filter_but_kept_words_stay():
    texts = ["every rare one pair", "every pair duo acme", "every duo acme", "every"]
    options = {"min_df": 2, "max_df": 0.5, "stop_words": ["ACME"]}
    assert vocabulary(texts, **options) == ["duo", "pair"]
    assert vocabulary(texts, ["rare", "one", "absent"], **options) == ["duo", "one", "pair", "rare"]


def test_nothing_left_names_the_fix():
    with pytest.raises(InputError, match="Lower --min-df"):
        vocabulary(["cat dog", "fish"], min_df=2)
    with pytest.raises(InputError, match="--text-column"):
        vocabulary(["12", "the"])
    with pytest.raises(ValueError, match="--lang 'english'"):
        vocabulary(["cat dog"], lang="english")


def test_another_language_is_noticed():
    with pytest.warns(InputWarning, match="--lang"):
        vocabulary(["Der Hund läuft über die Straße"] * 300, max_df=1)


@pytest.mark.filterwarnings("error")
def test_english_titles_are_not_taken_for_another_language():
    assert "for" not in vocabulary(["Fast streaming XML parser for Ruby programs"] * 300, max_df=1)


def test_phrases_are_learned_saved_and_applied_alike():
    texts = [f"the credit card of word{n} is in a shop. Fee, charge" for n in range(8)]
    texts.append("a card and a credit")
    learned, counts = Preparation.learn(texts, TextOptions(phrases=True))
    preparation = Preparation.from_json(json.loads(json.dumps(learned.to_json())))
    assert preparation.phrases == [("credit", "card")]
    assert np.array_equal(preparation.counts(texts).toarray(), counts.toarray())
    words = preparation.words(["My Credit  Card. Credit", "card unknown", ""])
    assert words == [["credit card", "credit"], ["card"], []]


@given(
    st.lists(st.lists(st.sampled_from("abc"), max_size=8), max_size=4),
    st.sets(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd"))),
)
def test_phrases_join_as_a_plain_loop_would(texts, phrases):
    expected = []
    for words in map(list, texts):
        while words:
            size = 2 if tuple(words[:2]) in phrases else 1
            expected.append(" ".join(words[:size]))
            del words[:size]
        expected.append("")
    stream = Stream.of(texts).joining(list(phrases))
    assert [stream.lexicon[token] for token in stream.tokens] == expected


def test_lemmas_come_from_a_pipeline(tmp_path):
    nlp = spacy.blank("en")
    nlp.to_disk(tmp_path / "bare")
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": "mice"}]], {"LEMMA": "mouse"})
    nlp.to_disk(tmp_path / "ruled")
    texts = ["the Mice " * 5000, "", "a mouse trap"]
    preparation, counts = Preparation.learn(texts, TextOptions(lemmas=str(tmp_path / "ruled")))
    assert preparation.vocabulary == ["mouse", "trap"]
    assert counts.toarray().tolist() == [[5000, 0], [0, 0], [1, 1]]
    with pytest.raises(ValueError, match="no lemmatizer"):
        vocabulary(texts, lemmas=str(tmp_path / "bare"))
    with pytest.raises(ValueError, match="spacy download"):
        vocabulary(texts, lemmas="no_such_pipeline")


def test_long_runs_are_broken_up_for_spacy():
    assert list(map(len, with_short_runs("a " + "!" * 450).split())) == [1, 200, 200, 50]
    assert [with_short_runs(f"a {'!' * size} b").count(" ") for size in (200, 201)] == [2, 3]


def test_repeats_are_reported_and_never_parted():
    texts = ["Same  text", "other", "same text", "", ""] + [f"text {n % 20}" for n in range(60)]
    with pytest.warns(InputWarning, match="41 repeats"):
        warn_of_repeats(texts)
    groups = first_rows(texts)
    assert groups[:3].tolist() == [0, 1, 0]
    held_out = hold_out(groups, 0.3, seed=0)
    assert len(set(groups[held_out])) == 7
    assert not set(groups[held_out]) & set(groups[~held_out])


@given(st.lists(st.text("aB1é٣字 \n\u2003,.)'<>/@&-", max_size=60), max_size=5))
def test_a_whole_corpus_gets_the_tokens_that_each_text_does(texts):
    stream, expected = Splitter().stream(texts), Stream.of(Splitter().split(texts))
    assert (stream.lexicon, stream.tokens.tolist()) == (expected.lexicon, expected.tokens.tolist())
    by_pattern = [
        [t for run in prose(text).split() for t in tokens_in(spelled(run, "en"))] for text in texts
    ]
    assert list(Splitter().split(texts)) == by_pattern


def test_runs_keep_their_numbers_while_their_table_grows(build):
    texts = [" ".join(map(str, range(first, 3000, 7))) + " 字 é" for first in range(20)]
    found, expected = Stream.of_runs(texts), Stream.of(map(str.split, texts))
    assert (found.lexicon, found.tokens.tolist()) == (expected.lexicon, expected.tokens.tolist())
