import io
import json
import multiprocessing
import pickle
import pickletools
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import spacy

from spacy_sltm import SltmModel
from spacy_sltm.core.storage import FILE_NAME, Archive

TEXTS = ["soup and rocketry", "", "goal of the league"]


def annotate(toy, nlp):
    return [toy.annotations(doc) for doc in nlp.pipe(TEXTS)]


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_pipeline_survives_disk_bytes_and_pickle(toy, task, method, tmp_path):
    nlp, sltm = toy.fitted(task, method=method)
    nlp.to_disk(tmp_path)
    from_bytes = toy.pipeline()[0].from_bytes(nlp.to_bytes())
    for copy in (spacy.load(tmp_path), from_bytes, pickle.loads(pickle.dumps(nlp))):
        assert annotate(toy, copy) == annotate(toy, nlp)
        assert copy.get_pipe("sltm").to_bytes() == sltm.to_bytes()


def test_the_components_folder_loads_alone(fitted, toy, tmp_path):
    nlp, sltm = fitted
    sltm.to_disk(tmp_path)
    blank = spacy.blank("en")
    blank.add_pipe("sltm", "another name").from_disk(tmp_path)
    assert annotate(toy, blank) == annotate(toy, nlp)
    assert SltmModel.load(tmp_path).show_topic(0) == sltm.topic_model.show_topic(0)


def test_a_model_survives_save_and_pickle(toy, tmp_path):
    corpus, labels, dictionary = toy.bags()
    model = SltmModel(corpus, labels, id2word=dictionary, stop_words=["the"])
    model.save(tmp_path / "model")
    for copy in (SltmModel.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(corpus), model.predict_proba(corpus))
        assert np.array_equal(copy.transform(corpus), model.transform(corpus))
        assert np.array_equal(copy.topic_embeddings(), model.topic_embeddings())
        assert copy.id2word.token2id == dictionary.token2id
    with pytest.raises(ValueError, match=r"open it with SltmModel.load"):
        toy.pipeline()[1].from_disk(tmp_path / "model")


def test_pickles_name_only_public_paths(fitted):
    for thing in (fitted[1], fitted[1].topic_model):
        names = [name for _, name, _ in pickletools.genops(pickle.dumps(thing))]
        assert {n for n in names if isinstance(n, str) and "spacy_sltm" in n} == {"spacy_sltm"}


def test_what_is_saved_does_not_grow_with_the_documents(toy):
    small, large = (
        len(toy.pipeline()[1].fit(["red fox", "old owl"] * size, ["a", "b"] * size).to_bytes())
        for size in (50, 2000)
    )
    assert large < 1.05 * small


def test_an_untrained_pipe_saves_with_its_labels(toy, tmp_path):
    nlp, sltm = toy.pipeline()
    sltm.add_label("music")
    nlp.to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe("sltm").labels == ("music",)
    with pytest.raises(ValueError, match="saved before it was trained"):
        SltmModel.load(tmp_path / "sltm")


def test_overrides_at_load_time_apply_or_are_reported(fitted, toy, tmp_path):
    fitted[0].to_disk(tmp_path)
    overrides = {"prefix": "mood", "workers": 1, "num_topics": 4}
    with pytest.warns(UserWarning, match="num_topics=4, but the loaded model was trained with 6"):
        nlp = spacy.load(tmp_path, config={"components": {"sltm": overrides}})
    assert len(nlp("soup")._.mood_topics) == 6
    nlp.get_pipe("sltm").fit(*toy.texts())
    assert len(nlp("soup")._.mood_topics) == 4


def test_a_new_process_loads_and_unpickles_without_importing_us(fitted, tmp_path):
    fitted[0].to_disk(tmp_path / "pipeline")
    (tmp_path / "pickle").write_bytes(pickle.dumps(fitted[0]))
    for load in ("spacy.load('pipeline')", "pickle.load(open('pickle', 'rb'))"):
        script = f"import pickle, spacy; doc = {load}('soup'); print(doc.cats, doc._.sltm_label)"
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        assert printed == f"{fitted[0]('soup').cats} food\n"


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_two_processes_give_the_same_results_right_after_training(toy, start_method, monkeypatch):
    if start_method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"This platform cannot {start_method}.")
    monkeypatch.setattr("spacy.language.mp", multiprocessing.get_context(start_method))
    nlp, sltm = toy.pipeline(workers=2)
    sltm.fit(*toy.texts(size=3000))
    docs = nlp.pipe(TEXTS, n_process=2, batch_size=1)
    assert [toy.annotations(doc) for doc in docs] == annotate(toy, nlp)


def test_a_failed_save_leaves_the_earlier_file(fitted, toy, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    fitted[1].to_disk(tmp_path)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        toy.pipeline()[1].to_disk(tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [fitted[1].to_bytes()]


def test_a_newer_format_asks_for_an_upgrade(toy):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("model.json", json.dumps({"format_version": 4}))
    with pytest.raises(ValueError, match=r"format 4.*upgrade"):
        toy.pipeline()[1].from_bytes(buffer.getvalue())


def test_a_truncated_or_altered_file_is_named(fitted, tmp_path):
    data = fitted[1].to_bytes()
    middle = len(data) // 2
    for damaged in (b"", data[:middle], data[:middle] + b"12345678" + data[middle + 8 :]):
        (tmp_path / FILE_NAME).write_bytes(damaged)
        with pytest.raises(ValueError, match=f"Cannot read an SLTM model from .*{tmp_path.name}"):
            SltmModel.load(tmp_path)


def test_no_wrong_array_or_field_reaches_a_kernel(toy):
    nlp, sltm = toy.fitted()
    data, expected = sltm.to_bytes(), annotate(toy, nlp)
    good = Archive.from_bytes(data)
    faults = []
    for name, array in good.arrays.items():
        wrong = [array[:-1], array.astype(np.float64), array[None], np.full_like(array, 2**40)]
        faults += [Archive(good.header, good.arrays | {name: each}) for each in wrong]
    for name in good.header.keys() - {"is_tfidf", "word_rule", "at_least_one", "cutoff"}:
        faults += [Archive(good.header | {name: each}, good.arrays) for each in (None, [0])]
    for name in ("words", "other_words", "stems"):
        faults.append(Archive(good.header | {name: good.header[name][1:]}, good.arrays))
    for fault in faults:
        with pytest.raises(ValueError, match="Cannot read an SLTM model"):
            sltm.from_bytes(fault.to_bytes())
    assert annotate(toy, nlp) == expected
