"""What spaCy expects of any component, and what other components do to this one."""

import pickle

import numpy as np
import pytest
import spacy
from spacy.training import Example
from spacy.util import ignore_error

from spacy_sltm.component.training import vectors

TEXTS, LABELS = ["snow in New York", "a new cake from York"] * 5, ["city", "food"] * 5


def words_of(sltm):
    return set(sltm.topic_model.id2word.token2id)


@pytest.mark.parametrize("way", ["texts", "processed Docs", "examples"])
def test_training_sees_the_tokens_that_earlier_pipes_merge(way):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "New York"}])
    nlp.add_pipe("merge_entities")
    docs = list(nlp.pipe(TEXTS))
    sltm = nlp.add_pipe("sltm")
    if way == "examples":
        examples = [
            Example.from_dict(nlp.make_doc(text), {"cats": {label: 1}})
            for text, label in zip(TEXTS, LABELS, strict=True)
        ]
        sltm.initialize(lambda: examples, nlp=nlp)
        sltm.update(examples, sgd=True)
        assert len(examples[0].predicted) == 4
    else:
        sltm.fit(TEXTS if way == "texts" else docs, LABELS)
    assert "new york" in words_of(sltm)
    assert nlp("New York")._.sltm_label == "city"


@pytest.mark.parametrize("word_rule", [True, False])
def test_lemmas_that_a_doc_lacks_are_filled_in(word_rule):
    nlp = spacy.blank("en")
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": "mice"}]], {"LEMMA": "mouse"})
    sltm = nlp.add_pipe("sltm", config={"attr": "LEMMA", "word_rule": word_rule})
    docs = [nlp.make_doc(text) for text in ["ran mice", "fell Rain"] * 5]
    for doc, lemma in zip(docs, ["run", "fall"] * 5, strict=True):
        doc[0].lemma_ = lemma
    assert words_of(sltm.fit(docs, LABELS)) == {"run", "mouse", "fall", "rain"}


def test_a_sourced_component_takes_the_language_of_its_new_pipeline(toy):
    german = spacy.blank("de")
    sltm = german.add_pipe("sltm", source=toy.fitted()[0])
    sltm.fit(["der Hut und die Uhr", "the Tee und der Zucker"] * 5, LABELS, nlp=german)
    assert words_of(sltm) == {"hut", "the", "tee", "zucker"}


def test_a_development_path_from_another_machine_is_passed_over(toy, tmp_path):
    nlp, sltm = toy.pipeline()
    nlp.config["paths"]["dev"] = str(tmp_path / "gone" / "dev.spacy")
    nlp.initialize(lambda: toy.examples(nlp))
    assert sltm.labels == tuple(toy.themes)


def test_textcat_keeps_its_own_scores(toy):
    nlp = spacy.blank("en")
    nlp.add_pipe("textcat")
    nlp.add_pipe("sltm")
    examples = toy.examples(nlp)
    nlp.initialize(lambda: examples)
    assert set(nlp.get_pipe("sltm").score(examples)) == {"sltm_score"}


def test_a_pickle_keeps_the_error_handler(toy):
    sltm = toy.pipeline()[1]
    sltm.set_error_handler(ignore_error)
    assert pickle.loads(pickle.dumps(sltm)).get_error_handler() is ignore_error


def test_the_model_can_be_excluded(toy, fitted, tmp_path):
    sltm = fitted[1]
    sltm.to_disk(tmp_path, exclude=["model"])
    assert toy.pipeline()[1].from_disk(tmp_path).labels == ()
    assert toy.pipeline()[1].from_bytes(sltm.to_bytes(), exclude=["model"]).labels == ()
    assert toy.pipeline()[1].from_bytes(sltm.to_bytes(), exclude=["vocab"]).labels == sltm.labels


def test_saving_through_a_link_keeps_the_link(fitted, tmp_path):
    (tmp_path / "sltm.npz").symlink_to(tmp_path / "real.npz")
    fitted[1].to_disk(tmp_path)
    assert (tmp_path / "sltm.npz").is_symlink()
    assert (tmp_path / "real.npz").read_bytes() == fitted[1].to_bytes()


def test_common_words_need_not_come_first_among_the_vectors(monkeypatch):
    vocab = spacy.blank("en").vocab
    for word in ["1-800-398", "stitchdown", "rain", "Rain", "RAIN", "sun", "Sun"]:
        vocab.set_vector(word, np.ones(3, "f"))
    monkeypatch.setattr(vectors, "_MOST_EXTRA_WORDS", 2)
    assert vectors.common_words(vocab.vectors) == {"rain", "sun"}
