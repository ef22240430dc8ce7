"""What an earlier release saved must open in this one, and give what it gave then.

A new format version adds a folder to tests/saved, and leaves the earlier ones as they are:
``python -m tests.test_saved_formats drs-model-2``. Write pickles under the oldest NumPy that is
allowed, which cannot read a newer one's.
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import spacy
from gensim.corpora import Dictionary

import gensim_drs
import spacy_sltm
from gensim_drs import DrsLdaModel
from spacy_sltm import SltmModel

SAVED = Path(__file__).with_name("saved")

# The saved files were made from these, so they must not change.
TEXTS = [
    "refund my invoice", "invoice charged twice", "refund not charged", "charged for the refund",
    "parcel is late", "courier lost the parcel", "late courier again", "parcel lost or late",
] * 2  # fmt: skip
LABELS = (["billing"] * 4 + ["delivery"] * 4) * 2
NEW_TEXTS = ["where is the refund", "the courier is late"]
WORDS = sorted({word for text in TEXTS for word in text.split()})
DICTIONARY = Dictionary([WORDS])
CORPUS, NEW = ([DICTIONARY.doc2bow(t.split()) for t in texts] for texts in (TEXTS, NEW_TEXTS))


def drs(**more):
    settings = {"triplets": [(0, 1, 4)], "seed_words": {"money": ["refund"]}, "background": 0.1}
    return DrsLdaModel(
        CORPUS, 2, dict(enumerate(WORDS)), iterations=8, random_state=0, **settings, **more
    )


def sltm(**more):
    return SltmModel(CORPUS, LABELS, num_topics=2, id2word=WORDS, **more)


def write_drs_model():
    model = drs()
    model.lifecycle_events = None  # they describe the machine
    model.save("model")


def write_component():
    nlp = spacy.blank("xx")
    nlp.add_pipe("sltm", config={"num_topics": 2}).fit(TEXTS, LABELS)
    nlp.to_disk("pipeline")


def write_folder(package):
    rows = (
        f"{text} no{row},{label}\n"
        for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
    )
    Path("in.csv").write_text("".join(["text,team\n", *rows]))
    folder = package.fit_file("in.csv", "out", label_column="team", topics=2, lang="xx", min_df=2)
    Path("in.csv").unlink()
    if package is gensim_drs:
        folder.add_answer(0, 1, 4)


def read_drs(model):
    return {
        "counts": model.state.sstats,
        "background": model.background_topic,
        "training topics": model.training_topics,
        "objectives": [entry["objective"] for entry in model.history],
        "new topics": model.transform(NEW),
        "names": model.topic_names,
    }


def read_sltm(model):
    return {
        "topics": model.get_topics(),
        "label topics": model.label_topics(),
        "new topics": model.transform(NEW),
        "probabilities": model.predict_proba(NEW),
        "labels": model.labels,
    }


def read_pipeline(nlp):
    docs = list(nlp.pipe(NEW_TEXTS))
    return {
        "labels": [doc._.sltm_label for doc in docs],
        "probabilities": [list(doc.cats.values()) for doc in docs],
        "topics": [doc._.sltm_topics for doc in docs],
        "embeddings": [doc._.sltm_embedding for doc in docs],
    }


def read_folder(package):
    folder = package.open_folder("out")
    own = {"triplets": folder.triplets()} if package is gensim_drs else read_pipeline(folder.nlp)
    return own | {
        "texts": folder.documents.texts,
        "names": [topic.name for topic in folder.topics],
        "results": folder.results.topics,
        "new topics": folder.annotate(NEW_TEXTS).topics,
    }


KINDS = {
    "drs-model": (write_drs_model, lambda: read_drs(DrsLdaModel.load("model"))),
    "drs-checkpoint": (lambda: drs(checkpoint="."), lambda: read_drs(drs(checkpoint="."))),
    "drs-folder": (lambda: write_folder(gensim_drs), lambda: read_folder(gensim_drs)),
    "sltm-model": (lambda: sltm().save("model"), lambda: read_sltm(SltmModel.load("model"))),
    "sltm-checkpoint": (
        lambda: sltm(checkpoint="."),
        lambda: {"topics": sltm(checkpoint=".").get_topics()},
    ),
    "sltm-component": (write_component, lambda: read_pipeline(spacy.load("pipeline"))),
    "sltm-folder": (lambda: write_folder(spacy_sltm), lambda: read_folder(spacy_sltm)),
}


@pytest.mark.filterwarnings(r"ignore:\[W095\]")  # spaCy notes that another version saved it
@pytest.mark.parametrize("kind", KINDS)
def test_every_saved_version_opens_and_gives_what_it_gave(kind, tmp_path):
    versions = sorted(SAVED.glob(f"{kind}-[0-9]*"))
    assert versions
    for version in versions:
        with chdir(shutil.copytree(version, tmp_path / version.name)):
            found, expected = KINDS[kind][1](), json.loads(Path("expected.json").read_text())
        for name, values in expected.items():
            if np.asarray(values).dtype.kind == "f":
                np.testing.assert_allclose(found[name], values, atol=1e-4, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], values, err_msg=name)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        (SAVED / name).mkdir(parents=True)
        write, read = KINDS[name.rpartition("-")[0]]
        with chdir(SAVED / name):
            write()
            outputs = {key: np.asarray(values).tolist() for key, values in read().items()}
            Path("expected.json").write_text(json.dumps(outputs) + "\n")
