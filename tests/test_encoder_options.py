import numpy as np
import pytest
import spacy
from typer.testing import CliRunner

import spacy_sltm.cli
from guided_topics import Encoder
from tests.encoders import write_encoder
from tests.tickets import tickets, write_csv


def test_a_prefix_and_a_named_file_reach_the_folder_and_its_moved_pipeline(tmp_path):
    pytest.importorskip("onnxruntime")
    model = write_encoder(tmp_path / "model", {"pooling_mode": "mean"}, weights="model.onnx.data")
    graph = (model / "model.onnx").rename(model / "small.onnx")
    file, out = write_csv(tmp_path / "in.csv", tickets(30)), tmp_path / "out"
    fit = ["fit", file, "--out", out, "--label-column", "team", "--encoder-prefix", "old owl "]
    refused = CliRunner().invoke(spacy_sltm.cli.app, map(str, fit))
    assert "Error: --encoder-prefix needs --encoder." in refused.output
    assert (
        not CliRunner().invoke(spacy_sltm.cli.app, map(str, [*fit, "--encoder", graph])).exit_code
    )

    folder, text = spacy_sltm.open_folder(out), "refund the red card"
    vectors = Encoder(graph).encode([f"old owl {text}"])
    expected = folder.predict([text], vectors).probabilities
    np.testing.assert_array_equal(folder.predict([text]).probabilities, expected)
    model.rename(tmp_path / "gone")
    cats = spacy.load(out / "pipeline")(text).cats
    np.testing.assert_allclose(list(cats.values()), expected[0], atol=1e-6)
