"""Small encoders, for tests that need no pretrained one."""

import hashlib
import json
import zlib

import numpy as np

WORDS = ["[UNK]", "[CLS]", "[SEP]", "red", "fox", "old", "owl", "card", "refund", "parcel"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)


class WordEncoder:
    """Sums a fixed random vector for each word, and notes what it was asked to encode."""

    def __init__(self, width=16):
        self.width, self.seen = width, []

    def encode(self, texts):
        self.seen += texts
        return np.array([sum(map(self._vector, ["", *text.lower().split()])) for text in texts])

    def _vector(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=self.width)


def write_encoder(folder, pooling=None, steps=("Normalize",), limit=8, table=TABLE, weights=None):
    """An ONNX model that looks each word up in TABLE. With no `pooling`, a bare export.

    `weights` names a file to keep the table in, outside the graph.
    """
    from onnx import TensorProto, helper, numpy_helper, save

    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["hidden"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["text", "piece"])],
        [helper.make_tensor_value_info("hidden", TensorProto.FLOAT, ["text", "piece", 6])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    (folder / "1_Pooling").mkdir(parents=True)
    outside = {"save_as_external_data": True, "location": weights, "size_threshold": 0}
    save(model, folder / "model.onnx", **(outside if weights else {}))
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    files = {
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
        }
    }
    if pooling:
        paths = {"Transformer": "", "Pooling": "1_Pooling", **dict.fromkeys(steps, "")}
        files["modules.json"] = [{"type": f"models.{key}", "path": paths[key]} for key in paths]
        files["1_Pooling/config.json"] = pooling
        files["sentence_bert_config.json"] = {"max_seq_length": limit}
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def format_2_record(folder, limit, prompt=""):
    """What a folder or a pipeline of format 2 holds for a model that averages and normalises."""
    content = [(folder / name).read_bytes() for name in ("model.onnx", "tokenizer.json")]
    content.append(repr([limit, "mean", True, False, prompt]).encode())
    return {"encoder": str(folder), "encoder_sha256": hashlib.sha256(b"".join(content)).hexdigest()}
