"""What the trained component puts on Docs."""

import gc
import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

import spacy_sltm


def test_it_sets_every_attribute(fitted):
    nlp, sltm = fitted
    doc = nlp.make_doc("The rocket reached orbit")
    cats = doc.cats = {"other": 0.25}
    doc = nlp(doc)

    assert doc.cats is cats
    assert cats.pop("other") == 0.25
    assert sltm.labels == tuple(cats) == ("food", "space", "sport")
    assert {type(value) for value in cats.values()} == {float}
    assert sum(cats.values()) == pytest.approx(1)
    assert (doc._.sltm_label, doc._.sltm_value) == ("space", None)
    for array in (doc._.sltm_topics, doc._.sltm_embedding):
        assert (array.dtype, array.shape) == (np.float32, (6,))
    assert doc._.sltm_topics.sum() == pytest.approx(1)
    assert doc._.sltm_top_topics[0] == (doc._.sltm_topics.argmax(), doc._.sltm_topics.max())
    assert sltm.topic_model.label_topics()[:, doc._.sltm_embedding.argmax()].argmax() == 1
    assert (doc.tensor.size, doc.user_hooks) == (0, {})


def test_multilabel_gives_a_list_and_regression_a_number(toy):
    nlp, _ = toy.fitted("multilabel")
    assert nlp("soup bread oven salad rocket orbit comet lunar")._.sltm_label == ["food", "space"]
    assert nlp("the number of a root")._.sltm_label == []

    nlp, _ = toy.fitted("regression")
    doc = nlp("rocket orbit comet lunar planet launch galaxy of the telescope today")
    assert (type(doc._.sltm_value), doc._.sltm_label, doc.cats) == (float, None, {})
    assert doc._.sltm_value == pytest.approx(2500, abs=150)


def test_the_topic_model_agrees_with_the_docs(fitted):
    nlp, sltm = fitted
    model, text = sltm.topic_model, "the soup , number rocket soup"
    assert {"number", "agent", "root"} <= set(model.id2word.token2id)
    assert not {"the", ","} & set(model.id2word.token2id)
    assert model.get_topics().shape == (6, len(model.id2word))
    topics = model.transform([model.id2word.doc2bow(text.split())])
    assert np.array_equal(topics[0], nlp(text)._.sltm_topics)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_explanations_sum_to_the_logits(toy, task, method):
    nlp, sltm = toy.fitted(task, method=method)
    for text in [*toy.texts(task, 5)[0], "soup soup soup rockets zzz", ""]:
        doc = nlp(text)
        shares = sltm.explain(doc)
        assert shares.shape == (len(doc), len(sltm.labels))
        logits = shares.sum(axis=0) + sltm.bias
        if task == "regression":
            expected = 1000 + (expit(logits[0]) - 0.1) / 0.8 * 1500
            assert doc._.sltm_value == pytest.approx(expected, rel=1e-5)
        else:
            expected = softmax(logits) if task == "classification" else expit(logits)
            np.testing.assert_allclose(list(doc.cats.values()), expected, atol=1e-5)


def test_explanations_point_at_the_deciding_words(fitted):
    nlp, sltm = fitted
    shares = sltm.explain(nlp("the soup zzz rocket referees"))
    assert shares.argmax(axis=0).tolist() == [1, 3, 4]
    assert not shares[2].any()


def test_word_order_can_decide_a_label(toy):
    nlp, sltm = toy.pipeline()
    sltm.fit(["dog bites man", "man bites dog"] * 10, ["dull", "news"] * 10)
    assert [doc._.sltm_label for doc in nlp.pipe(["dog bites", "man bites"])] == ["dull", "news"]


def test_embed_covers_docs_spans_and_tokens(fitted):
    nlp, sltm = fitted
    doc = nlp("the soup and rocket orbit")
    assert np.array_equal(sltm.embed(doc), doc._.sltm_embedding)
    assert np.array_equal(sltm.embed(doc[3:]), nlp("rocket orbit")._.sltm_embedding)
    assert sltm.embed(doc[1]) == pytest.approx(sltm.topic_model.to_keyed_vectors()["soup"])
    assert not sltm.embed(doc[0]).any()
    assert not sltm.embed(doc[2:2]).any()


def test_texts_without_known_words_fall_back_on_the_bias(fitted, toy):
    nlp, sltm = fitted
    empty, unknown = nlp.pipe(["", "zzz qqq 🙂"])
    assert toy.annotations(empty) == toy.annotations(unknown)
    np.testing.assert_allclose(list(empty.cats.values()), softmax(sltm.bias))
    assert empty._.sltm_topics.sum() == pytest.approx(1)
    assert not empty._.sltm_embedding.any()


words = st.one_of(st.text(max_size=6), st.sampled_from(["soup", "rocket", "the", "of", "goal"]))


@given(st.lists(st.lists(words, max_size=8).map(" ".join), max_size=5))
def test_no_text_raises_and_a_batch_gives_what_single_calls_do(fitted, toy, texts):
    nlp, _ = fitted
    batch = [toy.annotations(doc) for doc in nlp.pipe(texts)]
    assert batch == [toy.annotations(nlp(text)) for text in texts]
    assert all(sum(cats.values()) == pytest.approx(1) for cats, *_ in batch)


def test_a_doc_keeps_only_a_little_of_its_batch_and_shares_no_number(fitted):
    first, *others = docs = list(fitted[0].pipe(["soup"] * 200))
    expected = first._.sltm_topics.copy()
    assert max(doc._.sltm_topics.base.nbytes for doc in docs) <= 32 * expected.nbytes
    first._.sltm_topics[:] = first._.sltm_embedding[:] = 0
    assert all(np.array_equal(doc._.sltm_topics, expected) for doc in others)


def test_predict_changes_nothing(fitted):
    nlp, sltm = fitted
    doc, before = nlp.make_doc("soup"), sltm.to_bytes()
    sltm.predict([doc])
    assert (doc.cats, doc.user_data, sltm.to_bytes()) == ({}, {}, before)
    assert sltm.predict([]).outputs.shape == (0, 3)


def test_threads_can_share_the_component(fitted, toy):
    nlp, sltm = fitted
    texts = toy.texts(size=200, seed=3)[0]
    with ThreadPoolExecutor(8) as pool:
        docs = list(pool.map(sltm, [nlp.make_doc(text) for text in texts]))
    assert list(map(toy.annotations, docs)) == list(map(toy.annotations, nlp.pipe(texts)))


def test_memory_stays_flat_while_annotating(fitted, toy):
    def held_after(rounds):
        for _ in range(rounds):
            for doc in fitted[0].pipe(texts, batch_size=50):
                assert doc.cats
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    texts = [*toy.texts(size=200)[0], "unheard-of rocketry"]
    tracemalloc.start()
    early, late = held_after(5), held_after(25)
    tracemalloc.stop()
    assert late - early < 8 * 25 * len(texts)  # not even one pointer for each Doc


def test_docs_of_another_vocab_and_of_a_memory_zone(toy):
    nlp, sltm = toy.pipeline()
    with nlp.memory_zone():
        sltm.fit(*toy.texts())
        inside = toy.annotations(nlp("rocketry soup"))
    assert toy.annotations(nlp("rocketry soup")) == inside
    other = toy.pipeline()[0].make_doc("rocketry soup")
    assert toy.annotations(sltm(other)) == inside


def test_annotations_survive_docbin_bytes_and_json(toy, task):
    nlp, _ = toy.fitted(task)
    doc = nlp("soup and rocket")
    packed = DocBin(docs=[doc], store_user_data=True).to_bytes()
    for suffix in ("label", "value", "topics", "top_topics", "embedding"):
        Doc.remove_extension(f"sltm_{suffix}")
    spacy_sltm.register_extensions()

    for copy in (
        *DocBin().from_bytes(packed).get_docs(Vocab()),
        Doc(Vocab()).from_bytes(doc.to_bytes()),
    ):
        cats, label, *rest = toy.annotations(copy)
        assert (cats, list(label) if task == "multilabel" else label, *rest) == toy.annotations(doc)
    plain = doc.to_json(underscore=["sltm_label", "sltm_value", "sltm_top_topics"])
    assert json.loads(json.dumps(plain))["_"]["sltm_top_topics"][0] == [*doc._.sltm_top_topics[0]]


def test_a_removed_extension_is_registered_again(fitted):
    Doc.remove_extension("sltm_label")
    assert fitted[0]("soup")._.sltm_label == "food"


@pytest.mark.parametrize(
    ("lang", "texts", "kept", "stopped"),
    [
        ("de", ["der Hund und die Katze", "die Sonne und der Mond"], "hund", "und"),
        ("ru", ["кошка и собака", "солнце и луна"], "луна", "и"),
        ("zh", ["猫和狗", "星和月"], "猫", "和"),
    ],
)
def test_each_language_brings_its_stop_words(toy, lang, texts, kept, stopped):
    nlp, sltm = toy.pipeline(lang)
    sltm.fit(texts * 5, ["pets", "sky"] * 5)
    assert [doc._.sltm_label for doc in nlp.pipe(texts)] == ["pets", "sky"]
    assert kept in sltm.topic_model.id2word.token2id
    assert stopped not in sltm.topic_model.id2word.token2id


def test_stop_words_in_the_config_replace_the_languages(toy):
    words = toy.fitted(stop_words=["Soup"])[1].topic_model.id2word.token2id
    assert "the" in words
    assert "soup" not in words


def test_norms_merge_spellings(toy):
    nlp, sltm = toy.pipeline(attr="NORM", stop_words=[])
    sltm.fit(["it is not good", "it is good"] * 10, ["no", "yes"] * 10)
    assert nlp("it isn't good").cats == nlp("it is not good").cats
