import json
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest

from guided_topics import Encoder
from guided_topics.core.embeddings import check_embeddings
from guided_topics.text.encoder.files import find_encoder
from guided_topics.text.vectors import as_encoder, encode_texts, fitted_encoder, record_of
from tests.encoders import TABLE, WORDS, WordEncoder, format_2_record, write_encoder

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:.*does not say how it is to be run")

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


def test_the_8_bit_file_gives_close_vectors_that_depend_on_no_other_text(minilm):
    texts = ["rude staff", "kind staff", "no parking"]
    small = Encoder(f"{minilm.name}/onnx/model_quantized.onnx")
    vectors = small.encode(texts)
    np.testing.assert_array_equal(vectors, [small.encode([text])[0] for text in texts])
    assert all(0.97 < cosine < 0.9999 for cosine in (vectors * minilm.encode(texts)).sum(axis=1))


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


def with_prompt(folder, prompt):
    settings = {"prompts": {"query": prompt}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    return folder


@pytest.mark.parametrize(("is_pooled", "first"), [(True, 0), (False, 2)])
def test_every_part_gets_the_prompt_or_the_prefix(tmp_path, is_pooled, first):
    pooling = MEAN | {"include_prompt": is_pooled}
    folder = with_prompt(write_encoder(tmp_path, pooling, steps=(), limit=5), "card ")
    prefixed = as_encoder({"name": folder, "prefix": "parcel "})
    for word, encoder in [
        ("card", Encoder(folder)),
        ("parcel", prefixed),
        ("parcel", fitted_encoder(record_of(prefixed), folder)),
    ]:
        halves = [pieces(f"{word} {half}")[first:].mean(axis=0) for half in ("red fox", "old owl")]
        vector = encoder.encode(["red fox old owl"])[0]
        np.testing.assert_allclose(vector, np.mean(halves, axis=0), atol=1e-6)


def test_a_format_2_fit_keeps_its_way_with_the_prompt(tmp_path):
    folder = write_encoder(tmp_path, MEAN | {"include_prompt": False}, limit=4)
    encoder = fitted_encoder(format_2_record(with_prompt(folder, "card "), 4, "card "))
    mean = pieces("card red").mean(axis=0) + pieces("old owl").mean(axis=0)
    vector = encoder.encode(["red old owl"])[0]
    np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-6)


@pytest.mark.parametrize("weights", ["model.onnx_data", "model.onnx.data", "weights.bin"])
def test_weights_outside_the_graph_are_checked_and_copied(tmp_path, weights):
    encoder = Encoder(write_encoder(tmp_path / "one", MEAN, weights=weights) / "model.onnx")
    other = write_encoder(tmp_path / "other", MEAN, table=-TABLE, weights=weights)
    with pytest.raises(ValueError, match="is not the model that this was fitted with"):
        fitted_encoder(record_of(encoder), other).encode(["red"])
    find_encoder(encoder.name).copy_to(copy := tmp_path / "copy")
    (copy / "tokenizer.json").write_text((copy / "tokenizer.json").read_text() + "\n")
    again = fitted_encoder(record_of(encoder), copy)
    np.testing.assert_array_equal(again.encode(["red"]), encoder.encode(["red"]))
    (copy / weights).unlink()
    with pytest.raises(ValueError, match=f"lacks '{weights}'"):
        Encoder(copy).encode(["red"])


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

    assert "neither a folder" in refusal(tmp_path / "absent")
    assert "no ONNX file" in refusal(tmp_path)
    assert "'Dense'" in refusal(write_encoder(tmp_path / "dense", MEAN, steps=["Dense"]))
    (write_encoder(tmp_path / "cut") / "model.onnx").write_bytes(b"half a file")
    assert "cannot be run" in refusal(tmp_path / "cut")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "pip install onnxruntime tokenizers" in refusal("some/model")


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
