"""What an earlier release saved must open in this one, and give what it gave then.

A new format version adds a folder to tests/saved, and leaves the earlier ones as they are:
``python -m tests.test_saved_formats drs-model-2``. Write pickles under the oldest NumPy that is
allowed, which cannot read a newer one's.
"""

import json
import pickle
import shutil
import sys
from contextlib import chdir, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import TestCase, mock

import numpy as np
import pytest
import spacy
from gensim.corpora import Dictionary
from gensim.matutils import corpus2csc, corpus2dense

import gensim_drs
import spacy_sltm
from gensim_drs import DrsLdaModel
from gensim_drs.sklearn import DrsTransformer
from guided_topics.evaluation import sweep_topics
from guided_topics.storage.checkpoints import Checkpoints
from spacy_sltm import SltmModel
from spacy_sltm.sklearn import SltmClassifier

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
MATRIX = corpus2csc(CORPUS, len(WORDS)).T.tocsr()
VECTORS = np.cos(np.arange(64).reshape(16, 4)) + 2 * np.eye(4)[np.arange(16) // 4 % 2]


def drs(**more):
    settings = {"triplets": [(0, 1, 4)], "seed_words": {"money": ["refund"]}, "background": 0.1}
    return DrsLdaModel(
        CORPUS, 2, dict(enumerate(WORDS)), iterations=8, random_state=0, **settings, **more
    )


def sltm(**more):
    return SltmModel(CORPUS, LABELS, num_topics=2, id2word=WORDS, **more)


def anonymous(model):
    model.lifecycle_events = None  # they describe the machine
    return model


def write_half_of(fit, rounds):
    write = Checkpoints.write

    def write_then_stop(checkpoints, done, *more):
        saved = write(checkpoints, done, *more)
        if done == rounds:
            raise KeyboardInterrupt
        return saved

    always = mock.patch.multiple(Checkpoints, write=write_then_stop, is_due=lambda _: True)
    with always, suppress(KeyboardInterrupt):
        fit(checkpoint=".")


def resumed(fit):
    """A fit that began afresh could give the same topics."""
    with TestCase().assertLogs("guided_topics") as logs:
        model = fit(checkpoint=".")
    assert any("resuming from" in line for line in logs.output)
    return model


def write_component():
    nlp = spacy.blank("xx")
    nlp.add_pipe("sltm", config={"num_topics": 2}).fit(TEXTS, LABELS)
    nlp.to_disk("pipeline")


def write_folder(package, **options):
    rows = (
        f"{text} no{row},{label}\n"
        for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
    )
    Path("in.csv").write_text("".join(["text,team\n", *rows]))
    options |= {"label_column": "team", "topics": 2, "lang": "xx", "min_df": 2}
    folder = package.fit_file("in.csv", "out", **options)
    Path("in.csv").unlink()
    if package is gensim_drs:
        folder.add_answer(0, 1, 4)
    return folder


def write_steered_folder():
    folder = write_folder(gensim_drs, embeddings=VECTORS)
    folder.rename(0, "first").add("couriers", ["courier"]).move(0, ["5"])


def read_steered_folder():
    folder = gensim_drs.open_folder("out")
    return {
        "ids": folder.topic_ids,
        "names": [topic.name for topic in folder.topics],
        "results": folder.results.topics,
        "new topics": folder.annotate(NEW_TEXTS, VECTORS[3:5]).topics,
        "undone": folder.undo().undo().results.topics,
    }


def read_multilabel():
    model, given = SltmModel.load("model"), (NEW, VECTORS[3:5])
    return {
        "probabilities": model.predict_proba(*given),
        "topics": model.transform(*given),
        "novelty": model.novelty(*given),
        "thresholds": model.thresholds,
    }


def write_pipeline_with_terms():
    rows = [f"{text},{label}\n" for text, label in zip(TEXTS, LABELS, strict=True)]
    rows += [f"credit card no{row},billing\n" for row in range(12)]
    Path("in.csv").write_text("".join(["text,team\n", *rows]))
    options = {"label_column": "team", "topics": 2, "lang": "xx", "min_df": 2, "phrases": True}
    spacy_sltm.fit_file("in.csv", "out", **options)
    Path("in.csv").unlink()
    Path("out/pipeline").rename("pipeline")
    shutil.rmtree("out")


def write_pickle(make):
    Path("saved.pickle").write_bytes(pickle.dumps(make()))


def folder_to_pickle(package):
    folder = replace(write_folder(package), path=Path("out"))
    if package is gensim_drs:
        anonymous(folder.model)
    return folder, folder.report(), package.evaluate_folder(folder, seeds=1, sweep=[2, 3])


def corpora_to_pickle():
    model = anonymous(drs())
    return model[NEW], model[MATRIX], model.get_document_topics(NEW, per_word_topics=True)


def estimators_to_pickle():
    transformer = DrsTransformer(2, random_state=0).fit(MATRIX, LABELS)
    anonymous(transformer.model_)
    return transformer, SltmClassifier(2, random_state=0).fit(MATRIX, LABELS)


def sweep_to_pickle():
    fit = partial(DrsLdaModel, CORPUS, id2word=DICTIONARY, random_state=0)
    return sweep_topics(fit, [2, 3], [text.split() for text in TEXTS])


def models_to_pickle():
    model, texts = anonymous(drs(embeddings=VECTORS)), [text.split() for text in TEXTS]
    words = anonymous(Dictionary([WORDS]))
    scorer = gensim_drs.CoherenceModel(model, texts=texts, dictionary=words, topn=4)
    scorer.get_coherence()
    return model, scorer, sltm(embeddings=VECTORS)


def read_models(saved):
    return {
        "topics": saved[0].transform(NEW, VECTORS[3:5]),
        "novelty": saved[0].novelty(NEW, VECTORS[3:5]),
        "coherence": saved[1].get_coherence_per_topic(),
        "probabilities": saved[2].predict_proba(NEW, VECTORS[3:5]),
    }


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


def read_terms():
    nlp = spacy.load("pipeline")
    doc = nlp("my credit card")
    return read_pipeline(nlp) | {"norms": [t.norm_ for t in doc], "card": doc._.sltm_topics}


def read_folder(folder):
    is_drs = folder.command == "gensim-drs"
    own = {"triplets": folder.triplets()} if is_drs else read_pipeline(folder.nlp)
    return own | {
        "texts": folder.documents.texts,
        "names": [topic.name for topic in folder.topics],
        "results": folder.results.topics,
        "new topics": folder.annotate(NEW_TEXTS).topics,
    }


def read_pickled_folder(saved):
    folder, report, evaluation = saved
    return read_folder(folder) | {
        "reports": ["refund" in page.html() for page in (report, folder.report())],
        "scores": [score for group in evaluation.scores.values() for score in group.values()],
        **read_sweep(evaluation.sweep),
    }


def read_corpora(saved):
    listed, from_matrix, with_words = saved
    return {
        "listed": corpus2dense(listed, 2),
        "from a matrix": corpus2dense(from_matrix, 2),
        "by row": listed[1],
        "words' topics": [topics[0] for _, words, _ in with_words for _, topics in words],
    }


def read_estimators(saved):
    return {"topics": saved[0].transform(MATRIX), "labels": saved[1].predict(MATRIX)}


def read_sweep(sweep):
    scores = [list(row.values()) for row in sweep.rows]
    return {"sweep": scores, "plot": "3 topics" in sweep._repr_html_()}


def folder_kind(package):
    return partial(write_folder, package), lambda: read_folder(package.open_folder("out"))


def pickle_kind(make, read):
    return partial(write_pickle, make), lambda: read(
        pickle.loads(Path("saved.pickle").read_bytes())
    )


KINDS = {
    "drs-model": (
        lambda: anonymous(drs()).save("model"),
        lambda: read_drs(DrsLdaModel.load("model")),
    ),
    "drs-checkpoint": (partial(write_half_of, drs, 2), lambda: read_drs(resumed(drs))),
    "drs-folder": folder_kind(gensim_drs),
    "drs-steered": (write_steered_folder, read_steered_folder),
    "sltm-multilabel": (
        lambda: sltm(task="multilabel", threshold=0.3, embeddings=VECTORS).save("model"),
        read_multilabel,
    ),
    "sltm-model": (lambda: sltm().save("model"), lambda: read_sltm(SltmModel.load("model"))),
    "sltm-checkpoint": (
        lambda: sltm(checkpoint="."),
        lambda: {"topics": resumed(sltm).get_topics()},
    ),
    "sltm-half-checkpoint": (
        partial(write_half_of, sltm, 150),
        lambda: {"topics": resumed(sltm).get_topics()},
    ),
    "sltm-component": (write_component, lambda: read_pipeline(spacy.load("pipeline"))),
    "sltm-terms": (write_pipeline_with_terms, read_terms),
    "sltm-folder": folder_kind(spacy_sltm),
    "pickled-corpora": pickle_kind(corpora_to_pickle, read_corpora),
    "pickled-drs-folder": pickle_kind(partial(folder_to_pickle, gensim_drs), read_pickled_folder),
    "pickled-sltm-folder": pickle_kind(partial(folder_to_pickle, spacy_sltm), read_pickled_folder),
    "pickled-estimators": pickle_kind(estimators_to_pickle, read_estimators),
    "pickled-models": pickle_kind(models_to_pickle, read_models),
    "pickled-sweep": pickle_kind(sweep_to_pickle, read_sweep),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings(r"ignore:\[W095\]")  # spaCy notes that another version saved it
@pytest.mark.parametrize("kind", KINDS)
def test_every_saved_version_opens_and_gives_what_it_gave(kind, tmp_path):
    versions = sorted(SAVED.glob(f"{kind}-[0-9]*"))
    assert versions
    for version in versions:
        with chdir(shutil.copytree(version, tmp_path / version.name)):
            found, expected = KINDS[kind][1](), json.loads(Path("expected.json").read_text())
        # These hold the sampler alone, and the Siamese epochs after it no longer lift by label.
        is_lifted = version.name in ("sltm-checkpoint-1", "sltm-half-checkpoint-1")
        tolerance = 5e-3 if is_lifted else 1e-4
        for name, values in expected.items():
            if np.asarray(values).dtype.kind == "f":
                np.testing.assert_allclose(found[name], values, atol=tolerance, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], values, err_msg=name)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        (SAVED / name).mkdir(parents=True)
        write, read = KINDS[name.rpartition("-")[0]]
        with chdir(SAVED / name):
            write()
        # Reading a checkpoint finishes it.
        with TemporaryDirectory() as copy, chdir(shutil.copytree(SAVED / name, Path(copy, name))):
            outputs = {key: np.asarray(values).tolist() for key, values in read().items()}
        (SAVED / name / "expected.json").write_text(json.dumps(outputs) + "\n")
