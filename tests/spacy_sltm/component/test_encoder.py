"""Sentence vectors in the component, from an encoder or on the Docs."""

import pickle
import shutil

import numpy as np
import pytest
import spacy
from scipy.special import expit, softmax
from spacy.cli.package import package
from spacy.cli.train import train
from spacy.tokens import DocBin

from spacy_sltm import SltmComponent, SltmModel
from tests.encoders import WordEncoder, write_encoder

TEXTS = ["red fox", "old owl", "card refund", "parcel refund", "red owl", "card parcel"] * 5
LABELS = ["wild", "wild", "shop", "shop", "wild", "shop"] * 5


@pytest.fixture
def encoder(tmp_path):
    pytest.importorskip("onnxruntime")
    return write_encoder(tmp_path / "encoder")


def fitted_with(encoder):
    nlp = spacy.blank("en")
    nlp.add_pipe("sltm", config={"encoder": str(encoder), "num_topics": 2}).fit(TEXTS, LABELS)
    return nlp


def test_explanations_end_with_the_vectors_share_and_still_add_up(toy, task):
    nlp = spacy.blank("en")
    sltm = SltmComponent(nlp, task=task, num_topics=6, encoder=WordEncoder())
    sltm.fit(*toy.texts(task))
    doc = nlp("rocket soup , unheard-of")
    shares, [outputs] = sltm.explain(doc), sltm.predict([doc]).outputs
    logits = shares.sum(axis=0) + sltm.bias

    assert len(shares) == len(doc) + 1
    assert shares[-1].any()
    activate = softmax if task == "classification" else expit
    np.testing.assert_allclose(activate(logits), outputs, atol=1e-6)


def test_docs_that_bring_vectors_are_not_encoded(toy):
    nlp, encoder = spacy.blank("en"), WordEncoder()
    sltm = SltmComponent(nlp, num_topics=2, encoder=encoder)
    docs = list(nlp.pipe(TEXTS))
    for doc, vector in zip(docs, WordEncoder().encode(TEXTS), strict=True):
        doc._.sltm_vector = vector
    brought = sltm.fit(docs, LABELS)(docs[0]).cats
    assert not encoder.seen
    assert sltm(nlp(TEXTS[0])).cats == brought

    bare = SltmComponent(nlp, num_topics=2).fit(docs, LABELS)
    assert bare(docs[0]).cats == brought
    with pytest.raises(ValueError, match=r"none in doc\._\.sltm_vector"):
        bare(nlp("red fox"))
    docs[0]._.sltm_vector = np.ones(3)
    with pytest.raises(ValueError, match="has width 3"):
        bare(docs[0])


def test_a_saved_pipeline_takes_its_encoder_along(toy, encoder, tmp_path):
    nlp = fitted_with(encoder)
    expected = [toy.annotations(nlp(text)) for text in TEXTS[:6]]
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(encoder)
    spacy.load(tmp_path / "saved").to_disk(tmp_path / "saved")
    loaded = spacy.load(tmp_path / "saved")

    docs = loaded.pipe(TEXTS[:6], n_process=2, batch_size=2)
    assert list(map(toy.annotations, docs)) == expected
    assert toy.annotations(pickle.loads(pickle.dumps(loaded))(TEXTS[0])) == expected[0]
    assert SltmModel.load(tmp_path / "saved" / "sltm").embedding_width == 6


def test_another_encoder_is_refused_until_the_next_fit(encoder, tmp_path):
    other = write_encoder(tmp_path / "other", {"pooling_mode": "max"})
    nlp = fitted_with(other)
    nlp.get_pipe("sltm").from_bytes(fitted_with(encoder).get_pipe("sltm").to_bytes())
    with pytest.raises(ValueError, match="not the model that this was fitted with"):
        nlp("red fox")
    nlp.get_pipe("sltm").fit(TEXTS, LABELS)
    assert nlp("red fox")._.sltm_label == "wild"


def test_spacy_trains_and_packages_it(encoder, tmp_path):
    nlp = spacy.blank("en")
    docs = list(nlp.pipe(TEXTS))
    for doc, label in zip(docs, LABELS, strict=True):
        doc.cats = {label: 1}
    DocBin(docs=docs).to_disk(data := tmp_path / "docs.spacy")
    nlp.add_pipe("sltm", config={"encoder": str(encoder), "num_topics": 2})
    nlp.config.to_disk(tmp_path / "config.cfg")
    overrides = {"paths.train": str(data), "paths.dev": str(data), "training.max_epochs": 2}
    train(tmp_path / "config.cfg", tmp_path / "out", overrides=overrides)
    package(tmp_path / "out" / "model-best", tmp_path, create_sdist=False)
    shutil.rmtree(encoder)

    [folder] = tmp_path.glob("en_pipeline-*/en_pipeline/en_pipeline-*")
    loaded = spacy.load(folder)
    assert [doc._.sltm_label for doc in loaded.pipe(TEXTS)] == LABELS
    assert loaded.get_pipe("sltm").explain(loaded("red fox"))[-1].any()


@pytest.mark.parametrize(
    ("config", "message"),
    [({"encoder": 3}, "encoder must be"), ({"encoder": "a/b", "method": "paper"}, "words alone")],
)
def test_an_encoder_that_cannot_serve_is_refused_at_once(toy, config, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toy.pipeline(**config)
