import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest

from guided_topics import Encoder
from guided_topics.core.embeddings import check_embeddings
from guided_topics.text.vectors import encode_texts
from tests.encoders import TABLE, WORDS, WordEncoder, write_encoder

pytest.importorskip("onnxruntime")
hub = pytest.importorskip("huggingface_hub")

MEAN = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False, "include_prompt": True}


def pieces(text):
    return TABLE[[WORDS.index(word) for word in ["[CLS]", *text.split(), "[SEP]"]]]


@pytest.fixture(scope="module")
def minilm():
    encoder = Encoder("Xenova/all-MiniLM-L6-v2")
    try:
        encoder.encode([])
    except ValueError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("the Hugging Face hub is out of reach")
    return encoder


def test_minilm_gives_the_vectors_of_sentence_transformers(minilm):
    expected = {  # the first three numbers, from sentence-transformers 6.3.0 on PyTorch
        "My card hasn't come yet.": [-0.033432, -0.003970, 0.003961],
        "": [-0.118838, 0.048299, -0.002548],
        "Crème brûlée 🙂 駐車場": [0.046508, 0.012418, 0.039496],
        "the nurse was kind " * 60: [-0.029979, -0.008628, 0.011179],
    }
    vectors = minilm.encode(expected)
    assert (vectors.shape, vectors.dtype) == ((4, 384), np.float32)
    np.testing.assert_allclose(vectors[:, :3], list(expected.values()), atol=1e-5)


def test_a_vector_does_not_depend_on_the_other_texts(minilm):
    texts = ["rude staff", "kind staff", "no parking", "we waited for four hours", "rude staff"]
    alone = [minilm.encode([text])[0] for text in texts]
    np.testing.assert_array_equal(minilm.encode(texts), alone)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (MEAN, lambda rows: rows.mean(axis=0)),
        ({"pooling_mode_cls_token": True}, lambda rows: rows[0]),
        ({"pooling_mode_max_tokens": True}, lambda rows: rows.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda rows: rows[-1]),
    ],
)
def test_the_models_own_pooling_is_followed(tmp_path, pooling, pool):
    vectors = Encoder(write_encoder(tmp_path, pooling, steps=())).encode(["red fox", "owl"])
    np.testing.assert_allclose(vectors, [pool(pieces("red fox")), pool(pieces("owl"))], atol=1e-6)


def test_a_bare_export_is_averaged_and_normalised(tmp_path):
    mean = pieces("old owl").mean(axis=0)
    vectors = Encoder(write_encoder(tmp_path)).encode(["old owl\ud83d"])
    np.testing.assert_allclose(vectors[0], mean / np.linalg.norm(mean), atol=1e-6)


def test_a_long_text_is_split_and_not_cut(tmp_path):
    encoder = Encoder(write_encoder(tmp_path, MEAN, steps=(), limit=5))
    halves = [pieces("red fox").mean(axis=0), pieces("old owl").mean(axis=0)]
    vectors = encoder.encode(["card", "red fox old owl", "red fox old"])
    np.testing.assert_allclose(vectors[1], np.mean(halves, axis=0), atol=1e-6)
    np.testing.assert_allclose(vectors[2], pieces("red fox old").mean(axis=0), atol=1e-6)


def test_it_is_made_again_from_its_name_or_a_pickle_and_works_after_a_fork(tmp_path, monkeypatch):
    monkeypatch.chdir(write_encoder(tmp_path / "model").parent)
    encoder, texts = Encoder("model", workers=2), ["red", "red fox", "old red fox"]
    vectors = encoder.encode(texts)
    monkeypatch.chdir("model")
    assert b"text.encoder" not in pickle.dumps(encoder)
    for copy in Encoder(encoder.name, workers=1), pickle.loads(pickle.dumps(encoder)):
        np.testing.assert_array_equal(copy.encode(texts), vectors)
    if "fork" in multiprocessing.get_all_start_methods():
        child = multiprocessing.get_context("fork").Process(
            target=lambda: np.testing.assert_array_equal(encoder.encode(texts), vectors)
        )
        child.start()
        child.join()
        assert child.exitcode == 0


def test_what_cannot_be_run_is_refused_in_a_line(tmp_path, monkeypatch):
    def refusal(name):
        with pytest.raises(ValueError, match="ncoder") as caught:
            Encoder(name).encode(["red"])
        assert "\n" not in str(caught.value)
        return str(caught.value)

    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr(hub, "snapshot_download", offline)
    assert "Check the name and the network" in refusal("some/model")
    assert "neither a folder" in refusal(tmp_path / "absent")
    assert "no ONNX file" in refusal(tmp_path)
    assert "'Dense'" in refusal(write_encoder(tmp_path / "dense", MEAN, steps=["Dense"]))
    (write_encoder(tmp_path / "cut") / "model.onnx").write_bytes(b"half a file")
    assert "cannot be run" in refusal(tmp_path / "cut")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "guided-topics[encoder]" in refusal("some/model")


@pytest.mark.parametrize(("texts", "cause"), [("red", "a list"), (["red", None], "Text 1")])
def test_only_a_list_of_strings_is_encoded(texts, cause):
    with pytest.raises(TypeError, match=cause):
        Encoder("some/model").encode(texts)


def test_naming_an_encoder_loads_nothing_heavy():
    script = "import sys, guided_topics; guided_topics.Encoder('a/b'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"onnxruntime", "tokenizers", "huggingface_hub", "gensim", "sklearn"} & set(loaded)


def test_any_object_that_encodes_will_do():
    assert encode_texts(WordEncoder(), ["red", "fox"]).dtype == np.float32
    assert encode_texts(WordEncoder(), [], 16).shape == (0, 16)
    with pytest.raises(ValueError, match=r"encoder's output has width 16, but .* width 8"):
        encode_texts(WordEncoder(), ["red"], 8)
    with pytest.raises(TypeError, match="encode"):
        encode_texts(3, ["red"])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (np.ones((3, 2)), "3 rows for 2 documents"),
        (np.ones(2), "dense matrix"),
        ([[1, 2], [3]], "different widths"),
        ([[1, 2], [3, np.nan]], "NaN or infinity in row 1"),
        ([[1e300, 2], [3, 4]], "beyond float32 in row 0"),
    ],
)
def test_bad_vectors_are_refused_by_name(table, cause):
    with pytest.raises(ValueError, match=f"mine.npy .*{cause}"):
        check_embeddings(table, 2, name="mine.npy")
