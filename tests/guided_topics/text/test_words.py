import json
import pickle
import string
import sys
from random import Random

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.text.alignment import among_pieces
from guided_topics.text.languages import SEGMENTED, blank
from guided_topics.text.preparation import Preparation, TextOptions
from guided_topics.text.spelling import is_word, spelled, tokens_in
from guided_topics.text.words import Splitter, _cutter, _placer
from spacy_sltm.component.words import WordReader

ENGLISH = spacy.blank("en")
SENTENCES = [
    ("en", "C++ and C# for R&D on Wi-Fi, 5G", "c++ and c# for r&d on wi-fi 5g"),
    (
        "en",
        "credit_card late_fee—node.js; O’Brien's café",
        "credit_card late_fee node.js o'brien café",
    ),
    (
        "en",
        "hy\u00adphen zero\u200bwidth cafe\u0301 Acme™ H₂O slow.Very",
        "hyphen zerowidth café acme h2o slow very",
    ),
    ("en", "L’Oréal hires for C/C++ and I/O", "l'oréal hires for c++ and i/o"),
    ("fa", "كتاب علي، کتاب علی", "کتاب علی کتاب علی"),
    ("uk", "м`яч і м’яч", "м'яч м'яч"),
    ("fr", "L’hôtel qu'il aime aujourd'hui", "hôtel qu il aime aujourd'hui"),
    ("ca", "El col·legi d'Olot", "el col·legi olot"),
    ("tr", "IŞIK İstanbul'da ılık", "ışık istanbul da ılık"),
    ("vi", "Tie\u0302\u0301ng Việt rất đẹp", "tiếng việt rất đẹp"),
    ("el", "Ο ΔΡΟΜΟΣ είναι στενός", "δρομος είναι στενός"),
    ("ru", "Большо́й за́мок, кто-то мой", "большой замок кто-то мой"),
    ("uk", "Моя сімʼя і сім'я", "моя сім'я сім'я"),
    ("hy", "Ինչո՞ւ է գիրքը լավ։", "ինչու գիրքը լավ"),
    ("xx", "თბილისი ლამაზი ქალაქია.", "თბილისი ლამაზი ქალაქია"),
    ("ar", "كِتَاب، كتاب كتـــاب جديد", "كتاب كتاب كتاب جديد"),
    ("fa", "من کتاب\u200cها را می\u200cخوانم", "من کتاب\u200cها را می\u200cخوانم"),
    ("he", "שָׁלוֹם שלום צה״ל", 'שלום שלום צה"ל'),
    ("hi", "अच्छी नदी पानी।", "अच्छी नदी पानी"),
    ("bn", "নদীর পানি ঠান্ডা।", "নদীর পানি ঠান্ডা"),
    ("ta", "தண்ணீர் மிகவும் நல்லது", "தண்ணீர் மிகவும் நல்லது"),
    ("si", "ශ්\u200dරී ලංකාව ලස්සනයි", "ශ්\u200dරී ලංකාව ලස්සනයි"),
    ("am", "ውሃው፡ጥሩ፡ነው።", "ውሃው ጥሩ ነው"),
    ("ko", "이 호텔 방 좋아요.", "이 호텔 방 좋다"),
    ("zh", "这家酒店的服务很好，Wi-Fi很快", "这家 酒店 的 服务 很 好 wi-fi 很快"),
    ("ja", "ホテルの部屋は広かった。", "ホテル の 部屋 は 広い た"),
    ("th", "โรงแรมสะอาดและน้ำเย็น", "โรงแรม สะอาด และ น้ำเย็น"),
]


def learn(texts, keep=(), **options):
    return Preparation.learn(texts, TextOptions(**options), keep)[0]


@pytest.mark.parametrize(("lang", "text", "words"), SENTENCES)
def test_both_plugins_find_and_mark_the_same_words(lang, text, words):
    splitter, expected = Splitter(lang), list(filter(is_word, words.split()))
    assert list(filter(is_word, next(splitter.split([text])))) == expected
    marked = [text[start:end] for start, end in splitter.marks(text, expected)]
    assert len(marked) == len(expected)
    assert splitter.has_lemmas or splitter.terms(marked) == expected
    nlp = splitter.pipeline() if lang in SEGMENTED else ENGLISH
    attr = "LEMMA" if splitter.has_lemmas else "LOWER"
    tokens = WordReader(attr, lang, splitter=splitter).read([nlp(text)])
    found = tokens.texts_of(tokens.keys)
    assert [word for word in found if is_word(word) and word[0].isalnum()] == expected


@settings(max_examples=150, derandomize=True)
@given(
    st.lists(st.sampled_from([*"aZé5 -_'.&+<>@;\n\u0301\u200dﬁ™İك", "&amp;", "www."])).map("".join)
)
def test_places_stay_within_any_text(text):
    words = next(Splitter().split([text]))
    assert all(0 <= start < end <= len(text) for start, end in Splitter().marks(text, words))
    first, last = WordReader("LOWER", "en").placed(doc := ENGLISH(text)).ranges.T
    assert ((first <= last) & (last < len(doc))).all()


def test_marks_take_phrases_whole_and_no_parts_of_words():
    text = "My Credit  Card, e-mail; credit. Card mail"
    marks = Splitter().marks(text, ["credit card", "card", "mail"])
    assert [text[start:end] for start, end in marks] == ["Credit  Card", "Card", "mail"]


def test_only_the_stop_entry_is_removed():
    texts = ["E-mail the mail room", "Sent from my phone", "phone bill sent"]
    preparation = learn(texts, stop_words=["e-mail", "sent from my phone"])
    assert preparation.words(texts) == [["mail", "room"], [], ["phone", "bill", "sent"]]


def test_a_line_of_words_that_is_no_phrase_is_a_list():
    texts = ["acme sells red boxes", "corp buys boxes"]
    assert "acme" not in learn(texts, stop_words=["acme corp"]).vocabulary
    with pytest.warns(InputWarning, match="stop phrases: 'acme corp'"):
        assert "acme" in learn(texts, stop_words=["acme corp", "red"]).vocabulary


def test_a_named_phrase_outranks_a_learned_one():
    texts = [f"great customer service desk, word{n} is in the shop" for n in range(8)]
    assert (
        "customer service desk" in learn(texts, ["customer service desk"], phrases=True).vocabulary
    )


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("这家酒店的服务很好", "--lang zh"),
        ("ホテルの部屋は広かった", "--lang ja"),
        ("โรงแรมสะอาดและน้ำเย็น", "--lang th"),
        ("សណ្ឋាគារនេះស្អាតណាស់", "Put spaces"),
    ],
)
def test_unspaced_text_names_the_language(text, fix):
    with pytest.raises(InputError, match=fix):
        learn([text, "ok"])


def test_text_that_was_segmented_before_is_read():
    assert learn(["这家 酒店 服务"], lang="xx").vocabulary == ["服务", "这家", "酒店"]


def test_a_missing_segmenter_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jieba", None)
    with pytest.raises(ValueError, match=r"^[^\n]*pip install jieba$"):
        blank("zh")


def test_what_the_first_release_saved_keeps_its_rule():
    saved = {"lang": "en", "lemmas": None, "phrases": [], "vocabulary": ["fi", "wi"]}
    old = Preparation.from_json(saved)
    again = Preparation.from_json(json.loads(json.dumps(old.to_json())))
    for preparation in old, again, pickle.loads(pickle.dumps(old)):
        assert preparation.words(["Wi-Fi"]) == [["wi", "fi"]]
    assert next(Splitter("zh", rule=1).split(["酒店"])) == ["酒", "店"]
    assert old.splitter.marks("a Wi-Fi", ["wi"]) == [(2, 7)]


def test_new_texts_add_words_after_the_old_ones():
    fitted, more = ["zoo keeper", "zoo keeper rare"], ["acme parking fee", "acme parking rare once"]
    saved = json.dumps(learn(fitted, min_df=2, stop_words=["Acme"]).to_json())
    grown, counts = Preparation.from_json(json.loads(saved)).extended(fitted, more, ["fee"])
    assert grown.vocabulary == ["keeper", "zoo", "fee", "parking", "rare"]
    assert (counts != grown.counts(fitted + more)).nnz == 0


def test_words_that_the_first_release_left_out_stay_out():
    old = Preparation(Splitter(rule=1), [], ["keeper", "zoo"])
    assert old.extended(["acme zoo keeper"], ["acme cage"])[0].vocabulary == [
        "keeper",
        "zoo",
        "cage",
    ]


@pytest.mark.usefixtures("build")
@pytest.mark.parametrize("lang", ["en", "fr"])
def test_the_kernels_cut_and_place_a_run_as_the_rule_does(lang):
    pieces, random = [*"aaZ7lsЖé--..''", "n't", "www", *string.punctuation], Random(0)
    runs = [
        "".join(random.choices(pieces[: random.choice([16, 99])], k=random.randint(1, 7)))
        for _ in range(5000)
    ]
    runs += [f"ab{letter}.{letter}" for letter in map(chr, range(0xA1, 0x600))]
    for run in runs:
        assert _cutter(lang)(run) == tokens_in(spelled(run, lang)), run
        assert _placer(lang)(run, 0) == among_pieces(run, lang), run
