import pickle
import string
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, product
from random import Random

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from guided_topics import kernels
from guided_topics.text.boilerplate import Boilerplate
from guided_topics.text.words import Splitter
from spacy_sltm.component.runs import RunSplitter, regrouped
from spacy_sltm.component.training.learning import learn_features
from spacy_sltm.component.words import WordReader

TEXTS = ["C# on wi-fi: credit card fee!", "Thank you, e-mail the card desk", "credit", "card :)"]
LABELS = ["a", "b", "a", "b"]


def fitted(**config):
    nlp = spacy.blank("en")
    return nlp, nlp.add_pipe("sltm", config={"num_topics": 2, **config}).fit(TEXTS, LABELS)


def topic_words(sltm):
    features = sltm._fitted.features
    return features.words[: features.num_topic_words]


def test_lists_of_words_go_through_the_rule_and_are_saved():
    listed = ["Wi-Fi", "C#", "Credit Card", "card", "thank", "mail"]
    nlp, sltm = fitted(topic_words=listed, stop_words=["Thank you"])
    assert topic_words(sltm) == ["c#", "card", "credit card", "wi-fi"]
    other = spacy.blank("en")
    other.add_pipe("sltm").from_bytes(sltm.to_bytes())
    assert other(TEXTS[0]).cats == nlp(TEXTS[0]).cats


def test_the_rule_can_be_switched_off():
    assert {"wi", "fi", "mail"} <= set(topic_words(fitted(word_rule=False)[1]))


def test_phrases_stay_within_a_document_and_other_tokens_stay():
    tokens = WordReader("LOWER", "en", ["credit card"]).read(
        spacy.blank("en").pipe(["", *TEXTS[2:], "credit\ncard"])
    )
    assert tokens.texts_of(tokens.keys) == [
        "credit",
        "card",
        ":)",
        "credit card",
    ]
    assert tokens.offsets.tolist() == [0, 0, 1, 3, 4]


def test_a_merged_name_is_one_word():
    doc = spacy.blank("en")("In New York.")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[1:3])
    tokens = WordReader("LOWER", "en").read([doc])
    assert tokens.texts_of(tokens.keys) == ["in", "new york", "."]


def test_a_word_is_explained_by_all_its_tokens():
    nlp, sltm = fitted()
    shares = sltm.explain(doc := nlp("on wi-fi"))
    assert shares.shape == (4, 2)
    assert shares[1].any()
    assert np.allclose(shares[1], shares[3])
    assert np.allclose(sltm.embed(doc[1]), nlp("wi-fi")._.sltm_embedding)


@pytest.mark.parametrize("word_rule", [True, False])
def test_a_features_part_is_shared_evenly_among_its_tokens(word_rule):
    nlp = spacy.blank("en")
    sltm = nlp.add_pipe("sltm", config={"word_rule": word_rule}).fit(TEXTS * 3, LABELS * 3)
    doc, model = nlp("on wi-fi: credit card, credit card creditor zzz fee"), sltm._fitted
    predictor, words = model.network.predictor, model.reader.placed(doc)
    found, expected = model.features.find(words.tokens), np.zeros((len(doc), 2))
    assert (found >= 0).any(axis=1).all()
    for feature, weight in next(iter(predictor.weigh(model.features.bags(words.tokens)))):
        logits = predictor.project(predictor.embeddings[[feature]])[0]
        kinds, places = np.nonzero(found == feature)
        places = [*places, *places[kinds == 2] + 1]
        for first, last in words.ranges[places]:
            share = predictor.sharpness * weight / len(places) / (last + 1 - first)
            expected[first : last + 1] += share * logits
    assert np.allclose(sltm.explain(doc), expected)


@pytest.mark.parametrize("word_rule", [True, False])
def test_no_address_or_long_number_is_saved(toy, tmp_path, word_rule):
    private = ["zq.xv@kwzj.org", "https://kwzj.org/zq", "www.kwzj.org", "07700900123", "zq70055123"]
    texts, labels = toy.texts()
    texts = [f"{text} ({' '.join(private)}), 4929 8817" for text in texts]
    nlp, sltm = toy.pipeline(word_rule=word_rule)
    sltm.fit(texts, labels)
    if not word_rule:  # spaCy has then seen every token
        nlp, fresh = toy.pipeline(word_rule=False)
        fresh.from_bytes(sltm.to_bytes())
    nlp.to_disk(tmp_path)
    saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not [part for part in (b"kwzj", b"zq.x", b"7700", b"70055") if part in saved]
    alone, together = (sltm.predict([nlp(text)]).outputs for text in ("4929 zzz 8817", "4929 8817"))
    assert np.array_equal(alone, together)
    assert spacy.load(tmp_path)("soup and bread")._.sltm_label == "food"


def test_strings_give_the_model_that_their_docs_give(toy):
    texts, labels = toy.texts()
    texts = [f"Wi-Fi won't\n{text}  (U.S.)\tgoal match :)" for text in texts]
    nlp, sltm = toy.pipeline(stop_words=["goal match"])
    from_strings = sltm.fit(texts, labels).to_bytes()
    assert sltm.fit(map(nlp.make_doc, texts), labels).to_bytes() == from_strings


def test_bags_hold_each_word_stem_and_pair_as_often_as_it_occurs():
    random, nlp = np.random.default_rng(0), spacy.blank("en")
    lexicon = [f"{stem}{end}" for stem in ("abcd", "efgh", "x") for end in "stuvwxyz"]
    texts = [random.choice(lexicon, size).tolist() for size in (0, 1, 5, 400, 2, 900)]
    reader = WordReader("LOWER", "en")
    tokens = reader.read([nlp(" ".join(words)) for words in texts])
    known = reader.read([nlp(" ".join(w for w in texts[3] if w[-1] != "z"))])
    table = learn_features(known, lambda words: np.ones(len(words), bool), False)
    pairs = [
        (table.words[a], table.words[b])
        for a, b in zip(*divmod(table.pairs, len(table.words)), strict=True)
    ]
    ids = {
        name: id for id, name in enumerate([*table.words, *(s + "…" for s in table.stems), *pairs])
    }
    for words, bag in zip(texts, table.bags(tokens), strict=True):
        found = [*words, *(word[:4] + "…" for word in words), *pairwise(words)]
        assert bag == sorted(Counter(ids[name] for name in found if name in ids).items())


def words_of(tokens):
    return [tokens.texts_of(tokens.keys[start:stop]) for start, stop in pairwise(tokens.offsets)]


def random_texts(pieces, count, longest):
    random = np.random.default_rng(0)
    return ["".join(random.choice(pieces, size)) for size in random.integers(longest, size=count)]


@pytest.mark.usefixtures("build")
def test_docs_give_the_words_that_their_strings_give_whatever_was_read_before():
    pieces = ["card", "Wi-Fi", "won't", ",", ".", " ", " ", " ", "\n", "\xa0", "  ", "\n> ", "é"]
    pieces += ["Sent from my phone", "12 High Street", "Kind regards", "a@b.org", "<b>", "</b>"]
    texts = random_texts([*pieces, "<br />", "Mr."], 400, 14)
    nlp, splitter = spacy.blank("en"), Splitter(boilerplate=Boilerplate())
    assert 50 < sum(splitter.boilerplate.masked(text) != text for text in texts) < 350

    reader, docs = WordReader("LOWER", "en", (), splitter, nlp.make_doc), list(nlp.pipe(texts))
    expected = words_of(reader.read_texts(texts, nlp.tokenizer))
    assert [words_of(reader.read([doc]))[0] for doc in docs[:100]] == expected[:100]
    assert words_of(reader.read(docs)) == words_of(reader.read(iter(docs))) == expected


@pytest.mark.parametrize("gap", ["\n", "\t", "\x85", "\u2028", "\x1c", "\x1f\n"])
def test_a_doc_is_cut_only_where_the_rule_would_cut_it(gap):
    doc = spacy.blank("en")(f"}}&nbsp;{gap}Card")
    expected = [word for word, _, _ in regrouped([token.text for token in doc], None, "en")]
    assert words_of(WordReader("LOWER", "en").read([doc])) == [expected]


@pytest.mark.parametrize("attr", ["LOWER", "NORM"])
def test_markup_that_is_glued_to_words_changes_no_prediction(attr, tmp_path):
    fitted(attr=attr)[0].to_disk(tmp_path)
    nlp = pickle.loads(pickle.dumps(spacy.load(tmp_path)))
    doc, clean = nlp("The fee.<br /><br />Credit card"), nlp("The fee. Credit card")
    assert doc.cats == clean.cats
    assert [token.text for token in doc] == ["The", "fee.<br", "/><br", "/>Credit", "card"]
    shares, expected = (nlp.get_pipe("sltm").explain(each) for each in (doc, clean))
    assert np.allclose(shares, [expected[0], expected[1:3].sum(axis=0), [0, 0], *expected[3:]])


@pytest.mark.usefixtures("build")
@pytest.mark.parametrize("lang", ["en", "fr"])
def test_plain_runs_get_the_words_that_the_rule_gives(lang):
    pieces = ["card", "Card", "I", "x", "l", "s", "7", "no", "t", "n't", "'s", "www", "amp", "é"]
    pieces += [*"--..'", *string.punctuation, *"ЖßΣİĳ’"]
    random, runs, by_rule = Random(0), RunSplitter(lang, Splitter(lang), str.split), []
    for _ in range(10_000):
        run = "".join(random.choices(pieces[: random.choice([19, 99])], k=random.randint(1, 6)))
        assert runs.split(run) == runs.by_rule(run), run
        kernels.active.split_run(lambda run, _: by_rule.append(run), run)
    assert 2000 < len(by_rule) < 7000


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("(Wi-Fi)...", "( wi-fi ) ..."),
        ("John's!!", "john 's ! !"),
        ("won't:-)", "won't n't :-)"),
        ("$1,200.50", "$ 1,200.50"),
        ("yes/no--C++", "yes / no -- c++"),
        ("«Привет»👍🏽👍", "« привет » 👍🏽 👍"),
    ],
)
def test_a_run_has_its_words_and_marks_however_it_was_tokenized(run, words):
    nlp, reader = spacy.blank("en"), partial(WordReader, "LOWER", "en", (), Splitter())
    docs = [Doc(nlp.vocab, own, [False] * len(own)) for own in ([run], list(run))]
    assert words_of(reader().read([nlp(run), *docs])) == [words.split()] * 3
    assert words_of(reader().read_texts([run], nlp.tokenizer)) == [words.split()]


@pytest.mark.parametrize("splitter", [Splitter(), None])
@pytest.mark.parametrize("lang", ["en", "de", "tr"])
def test_strings_and_docs_agree_beside_marks_addresses_and_ideographs(lang, splitter):
    words = ["card", "Inc", "usw", "IRIS", "3.5", "cannot", "a@b.org", "www.b.org", "卡,卡", "<b>"]
    marks = ["", ".", ",", "...", ".)", "'s", '."', "?!", ":)", "&amp;"]
    runs, nlp = list(map("".join, product(["", "(", "'"], words, marks))), spacy.blank(lang)
    reader = WordReader("LOWER", lang, (), splitter)
    assert words_of(reader.read_texts(runs, nlp.tokenizer)) == words_of(reader.read(nlp.pipe(runs)))


def test_a_model_of_an_earlier_format_keeps_the_pipelines_marks():
    doc = spacy.blank("en")("fee <3 :D")
    assert words_of(WordReader("LOWER", "en").read([doc])) == [["fee", "<3", ":d"]]


def test_threads_share_a_component_while_its_tables_grow_and_are_replaced(monkeypatch):
    monkeypatch.setattr("spacy_sltm.component.words._MOST_RUNS", 300)
    nlp, sltm = fitted()
    texts = random_texts(["card", "fee", "on", "x", "-", " ", " "], 400, 30)
    expected = fitted()[1].predict(nlp.pipe(texts)).outputs
    docs, interval = list(map(nlp.make_doc, texts)), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda doc: sltm.predict([doc]).outputs[0], docs))
    finally:
        sys.setswitchinterval(interval)
    assert np.array_equal(found, expected)


def test_texts_without_spaces_are_not_all_remembered(monkeypatch):
    monkeypatch.setattr("spacy_sltm.component.words._MOST_CHARACTERS", 200)
    docs = list(spacy.blank("zh").pipe(random_texts(list("银行卡丢了转账"), 100, 50)))
    reader, expected = WordReader("LOWER", "zh"), words_of(WordReader("LOWER", "zh").read(docs))
    assert [words_of(reader.read([doc]))[0] for doc in docs] == expected
    assert len(reader._runs.characters) <= 250
