"""Fits from the names of codes, and abstaining."""

import pickle

import numpy as np
import pytest
import spacy
from sklearn.feature_extraction.text import CountVectorizer

from spacy_sltm import SltmComponent, SltmModel
from spacy_sltm.sklearn import SltmClassifier

CODES = {"food": "soup", "space": "rocket, comets", "sport": "the goal of a match"}


class Themes:
    """An encoder for which a theme's name means its words."""

    def __init__(self, themes):
        self.words = [{name, *words} for name, words in themes.items()]

    def encode(self, texts):
        counts = [[len(own.intersection(text.split())) for own in self.words] for text in texts]
        return np.column_stack([counts, np.ones(len(texts))])


def answers(sltm, texts):
    return sltm.predict(map(spacy.blank("en").make_doc, texts)).answers


def test_keywords_alone_reach_texts_that_lack_them(toy):
    nlp, sltm = toy.pipeline()
    with pytest.warns(UserWarning, match="An encoder would"):
        sltm.fit(toy.texts()[0], codes=CODES)
    texts = "bread and cheese", "a lunar orbit", "the tennis coach"
    assert [doc._.sltm_label for doc in nlp.pipe(texts)] == list(CODES)


@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_an_encoder_matches_bare_names_that_no_text_has(toy, task):
    texts, labels = toy.texts()
    sltm = SltmComponent(spacy.blank("en"), task=task, encoder=Themes(toy.themes))
    expected = labels if task == "classification" else [[label] for label in labels]
    assert answers(sltm.fit(iter(texts), codes=list(CODES)), texts) == expected


def test_labels_outweigh_names_and_a_code_without_labels_is_still_given(toy):
    texts, labels = toy.texts()
    given = [{"food": "space", "space": "food"}.get(label) for label in labels[:90]] + [None] * 90
    sltm = SltmComponent(spacy.blank("en"), encoder=Themes(toy.themes))
    sltm.fit(texts, given, codes=list(CODES))
    assert answers(sltm, texts[-3:]) == ["space", "food", "sport"]


def test_the_model_and_the_estimator_take_codes(toy):
    texts, labels = toy.texts()
    counts = (vectorizer := CountVectorizer()).fit_transform(texts)
    model = SltmModel(counts, codes=CODES, id2word=vectorizer.get_feature_names_out())
    assert model.predict(counts).tolist() == labels
    estimator = SltmClassifier(codes=CODES, vocabulary=vectorizer.vocabulary_, random_state=0)
    for y in None, [*labels[:2], *[None, -1] * 89]:
        assert estimator.fit(counts, y).predict(counts).tolist() == labels
    with pytest.raises(ValueError, match=r"pass vocabulary="):
        SltmClassifier(codes=CODES).fit(counts)


@pytest.mark.filterwarnings("ignore:The codes are matched")
@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"task": "regression"}, "regression does not have"),
        ({"method": "paper"}, "labels alone"),
        ({"abstain": 0.9}, "needs held-out labels"),
    ],
)
def test_what_codes_cannot_do_is_refused(toy, config, message):
    with pytest.raises(ValueError, match=message):
        toy.pipeline(**config)[1].fit(toy.texts()[0], codes=CODES)


@pytest.mark.filterwarnings("ignore:The codes are matched")
def test_names_that_match_nothing_are_refused(toy):
    with pytest.raises(ValueError, match="No text has a word of any code"):
        toy.pipeline()[1].fit(toy.texts()[0], codes=["zzz", "qqq"])


def noisy(toy, seed):
    """A third of the texts are about two themes, of which the label is either."""
    texts, labels = toy.texts(size=900, seed=seed)
    others = np.random.default_rng(seed).permutation(texts)
    return [t if row % 9 > 2 else f"{t} {others[row]}" for row, t in enumerate(texts)], labels


@pytest.mark.parametrize("route", ["fit", "update"])
def test_abstaining_gives_the_accuracy_and_is_saved(toy, route):
    nlp, sltm = toy.pipeline(abstain=0.97)
    if route == "fit":
        sltm.fit(*noisy(toy, 0))
    else:
        train, dev = (
            [
                spacy.training.Example.from_dict(nlp.make_doc(text), {"cats": {label: 1}})
                for text, label in zip(*noisy(toy, seed), strict=True)
            ]
            for seed in (0, 2)
        )
        sltm.initialize(lambda: train, nlp=nlp, dev=lambda _: dev)
        toy.update(nlp, train, epochs=2)
    texts, labels = noisy(toy, 1)
    said = np.array([doc._.sltm_label or "" for doc in pickle.loads(pickle.dumps(nlp)).pipe(texts)])
    assert 0.6 < np.mean(said != "") < 0.95
    assert np.mean((said == labels)[said != ""]) > 0.95
    assert nlp("zzz")._.sltm_label is None
