import json
import pickle

import pytest

from guided_topics.core.messages import InputWarning
from guided_topics.text.preparation import Preparation, TextOptions
from guided_topics.text.search import ALL_WORDS, NEARBY, PHRASE, SOME_WORDS, TextIndex
from guided_topics.text.words import Splitter

ENGLISH = ["the order came with no care for the cars", "my orders and the car were late"] * 15
SPANISH = ["el pedido de la tienda no llega", "los pedidos de las tiendas y el pedido"] * 5


def learn(texts, keep=(), **options):
    return Preparation.learn(texts, TextOptions(**options), keep)[0]


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("en", "rates rate rates, studies studied study study, stop stopped", "rates stop study"),
        ("en", "customer custom customers position positive", "custom customer position positive"),
        ("de", "Lieferungen Lieferung Lieferung Haus Häuser", "haus lieferung"),
        ("ko", "배송이 배송은 배송도 빨라요 빠르고 wi-fi가", "wi-fi 배송 빠르다"),
    ],
)
def test_inflections_become_their_commonest_form(lang, text, words):
    assert learn([text], lang=lang).vocabulary == words.split()


def test_forms_are_saved_and_take_in_inflections_that_no_text_had():
    learned = learn(["refunds of calls"])
    saved = Preparation.from_json(json.loads(json.dumps(learned.to_json())))
    for preparation in saved, pickle.loads(pickle.dumps(learned)):
        assert preparation == learned
        assert preparation.words(["Refunded calling, call"]) == [["refunds", "calls"]]
        assert preparation.splitter.marks("a Refunded fee", ["refund"]) == [(2, 10)]
    assert learn(["refunds of calls, a call"], ["call", "refund"]).vocabulary == ["call", "refunds"]


def test_the_release_keeps_its_words_apart():
    old = learn(["rate rates"], rule=2).extended(["rate rates"], ["rated <style>x{a:b}</style>"])[0]
    assert old.vocabulary[:2] == ["rate", "rates"]
    assert "rated" in old.vocabulary
    assert old.splitter.boilerplate is None


def test_a_phrase_is_shown_as_most_texts_spell_it():
    texts = [
        f"the waiting time{'s' if n < 3 else ''} of it. I wait. We wait word{n}" for n in range(9)
    ]
    preparation = learn(texts, phrases=True)
    assert preparation.words(["wait times"]) == [["waiting time"]]
    assert preparation.splitter.terms(["Waited times"]) == ["waiting time"]
    left, counts, _ = preparation.restricted(texts[:1])
    assert "waiting times" in left.vocabulary
    assert (left.counts(texts[:1]) != counts).nnz == 0


def test_a_stop_word_takes_its_inflections_and_a_star_any_ending():
    texts = ["refunds refundable fees fee bank card"]
    assert learn(texts, stop_words=["refund*", "fee"]).vocabulary == ["bank", "card"]


def test_hidden_words_stay_out():
    texts = ["credit cards and a bank", "the card fees"]
    learned = learn(texts, ["credit card"])
    left, counts = learned.without(["Cards"], texts, learned.counts(texts))
    assert (left.vocabulary, counts.toarray().tolist()) == (["bank", "fees"], [[1, 0], [0, 1]])
    assert left.extended(texts, ["carded gift"])[0].vocabulary == ["bank", "fees", "gift"]


def test_a_hidden_phrase_takes_its_words_out_of_the_counts():
    texts = ["gift card fees", "the card and a gift"]
    learned = learn(texts)
    left, counts = learned.without(["gift card"], texts, learned.counts(texts))
    assert left.vocabulary == ["card", "fees", "gift"]
    assert counts.toarray().tolist() == [[0, 1, 0], [1, 0, 1]]


def test_nothing_is_left_of_an_erased_text():
    texts = ["refunded zanzibar refunded", "refund fee"]
    left, counts, columns = learn(texts).restricted(texts[1:])
    assert (left.vocabulary, columns.tolist(), counts.sum()) == (["fee", "refund"], [0, 1], 2)
    assert not [word for word in ("zanzibar", "refunded") if word in json.dumps(left.to_json())]


def test_each_language_brings_its_stop_words_and_folds_its_own_words():
    expected = ["came", "car", "care", "late", "llega", "order", "pedido", "tienda"]
    assert learn(ENGLISH + SPANISH, lang=["EN", "es"]).vocabulary == expected
    with pytest.warns(InputWarning, match="About 10 texts .* --lang en,es"):
        assert learn(ENGLISH + SPANISH).vocabulary == expected


@pytest.mark.parametrize(
    ("query", "text", "grade"),
    [
        ("not helpful", "They weren't helpful", PHRASE),
        ("not helpful", "not very helpful", NEARBY),
        ("not helpful", "Helpful? I think not", ALL_WORDS),
        ("not helpful", "Very helpful", SOME_WORDS),
        ("not helpful", "not kind", 0),
        ("refunds", "It was refunded", PHRASE),
        ("refund*", "non-refundable", PHRASE),
        ("covid", "Covid-19 and covid19", PHRASE),
        ("covid 19", "COVID-19", PHRASE),
        ('"waiting time"', "Waiting times", PHRASE),
        ("“waiting time”", "time spent waiting. Time!", 0),
        ('"waiting time" long', "a long waiting time", ALL_WORDS),
        ("?", "?", 0),
    ],
)
def test_search_grades_texts_by_how_they_hold_the_query(query, text, grade):
    assert TextIndex(["", text], Splitter()).match(query).grades.tolist() == [0, grade]
