"""Two chat servers on this machine: a mock that does as it is told, and llama.cpp."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "headers": dict(self.headers)})
        answer = self.server.answer(request["messages"][0]["content"])
        if isinstance(answer, str):
            answer = 200, {"choices": [{"message": {"role": "assistant", "content": answer}}]}
        status, body = answer
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if type(body) is bytes else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body if type(body) is bytes else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def mock_server(answer):
    """`answer` takes a prompt, and gives a reply, or a status with a body."""
    pytest.importorskip("openai")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def llama_server():
    """Yield the address of llama.cpp's server, with the small model."""
    if not (program := shutil.which("llama-server")):
        pytest.skip("There is no llama-server on the PATH.")
    model = Path.home() / ".cache/guided-topics/SmolLM2-135M-Instruct.gguf"
    if not model.exists():
        _convert(model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 4096 --parallel 1 --threads 1 --offline"
    command = [program, "--model", model, *options.split()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_ready(port):
                assert server.poll() is None
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(port):
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def _convert(target):
    """Write the hub's weights in llama.cpp's format, whose own converter needs PyTorch."""
    gguf, hub = pytest.importorskip("gguf"), pytest.importorskip("huggingface_hub")
    try:
        folder = Path(hub.snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "model.*"]))
    except OSError:
        pytest.skip("The Hugging Face hub is out of reach.")
    config, tokenizer = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer")
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(target.with_suffix(".partial"), "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    tokens = sorted(vocabulary := tokenizer["model"]["vocab"], key=vocabulary.get)
    special, kinds = {each["content"] for each in tokenizer["added_tokens"]}, gguf.TokenType
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    content = np.memmap(folder / "model.safetensors", np.uint8, "r")
    start = 8 + int(content[:8].view("<u8")[0])
    tensors = json.loads(bytes(content[8:start]))
    tensors.pop("__metadata__", None)
    for name, about in tensors.items():
        halves = content[start:][slice(*about["data_offsets"])].view("<u2")  # of bfloat16
        weights = (halves.astype("<u4") << 16).view("<f4").reshape(about["shape"])
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbouring pairs
            pairs = config["hidden_size"] // config["num_attention_heads"] // 2
            by_head = weights.reshape(-1, 2, pairs, weights.shape[1])
            weights = by_head.swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        packed = gguf.quantize(weights, kind)
        writer.add_tensor(names.get_name(name, [".weight"]), packed, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    target.with_suffix(".partial").rename(target)
