"""Run an ONNX encoder: texts to word pieces, pieces to batches, and outputs to vectors."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guided_topics.core.messages import InputError
from guided_topics.core.threads import Runner

from .files import EncoderFiles, EncoderSettings

_PIECES_IN_BATCH = 512


class EncoderNetwork:
    """Format 2 gave the prompt only to a long text's first part, and always pooled over it."""

    def __init__(
        self, name: str, files: EncoderFiles, settings: EncoderSettings, is_format_2: bool = False
    ) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.files, self.settings = files, settings
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its own threads would be missing after a fork
        options.log_severity_level = 4  # its errors are raised as well
        try:
            rules = json.loads(files.tokenizer.read_bytes()) | {"truncation": None, "padding": None}
            tokenizer: Any = Tokenizer.from_str(json.dumps(rules))
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            self._session = onnxruntime.InferenceSession(
                files.graph, options, providers=["CPUExecutionProvider"]
            )
            self._inputs = {each.name for each in self._session.get_inputs()}
            marked, bare = self._tokenizer.encode("a").ids, self._pieces("a")
            start = marked.index(bare[0])
            self._opening, self._closing = marked[:start], marked[start + len(bare) :]
            self.width = self._run([marked]).shape[1]
        except Exception as error:  # neither library has a narrower class
            reason = str(error).partition("\n")[0]
            raise InputError(f"The encoder {name!r} cannot be run: {reason}") from error
        self._prompt_length = 0 if is_format_2 else len(self._pieces(settings.prompt.strip()))
        self._room = settings.limit - len(marked) + len(bare) - self._prompt_length
        if self._room < 1:
            raise InputError(f"The prefix leaves no room in {name!r}'s {settings.limit} pieces.")

    def encode(self, texts: list[str], runner: Runner, bar: Any) -> NDArray[np.float32]:
        split = [self._parts(text) for text in texts]
        parts = [part for each in split for part in each]
        starts = np.cumsum([0, *map(len, split)])
        is_first = np.isin(np.arange(len(parts)), starts)
        # An 8-bit graph rounds a batch as a whole, so a text's vector would depend on the others.
        batches = _batches(parts, 1 if self.files.is_quantized else _PIECES_IN_BATCH)
        pooled = np.empty((len(parts), self.width), np.float32)
        leaves_prompt_out = self._prompt_length and not self.settings.pools_prompt
        first = len(self._opening) + self._prompt_length if leaves_prompt_out else 0

        def run(number: int) -> None:
            rows = batches[number]
            pooled[rows] = self._run([parts[row] for row in rows], first)
            with bar.get_lock():
                bar.update(int(is_first[rows].sum()))

        runner.each(run, len(batches))
        vectors = np.add.reduceat(pooled, starts[:-1]) / np.diff(starts)[:, None].astype("f4")
        if self.settings.normalises:
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _pieces(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode()  # the tokenizer refuses half a surrogate pair
        text = text.lower() if self.settings.lowercases else text
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _parts(self, text: str) -> list[list[int]]:
        """Cut a text into as few parts as fit the limit, equally long so that they weigh alike."""
        pieces = self._pieces((self.settings.prompt + text).strip())
        prompt, body = pieces[: self._prompt_length], pieces[self._prompt_length :]
        count = max(1, -(-len(body) // self._room))
        cuts = [len(body) * part // count for part in range(count + 1)]
        # A tokenizer that adds no marks leaves an empty text with nothing to run.
        return [
            [*self._opening, *prompt, *body[cuts[part] : cuts[part + 1]], *self._closing] or [0]
            for part in range(count)
        ]

    def _run(self, parts: list[list[int]], first: int = 0) -> NDArray[np.float32]:
        """Give a vector for each part, pooled over its pieces from `first` on."""
        ids = np.array(parts, np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.zeros_like(ids) + np.arange(ids.shape[1]),
        }
        found = self._session.run(None, {key: known[key] for key in self._inputs & known.keys()})[0]
        if found.ndim == 2:  # the graph does its own pooling
            return found
        found, pooling = found[:, min(first, ids.shape[1] - 1) :], self.settings.pooling
        if pooling in ("cls", "lasttoken"):
            return found[:, 0 if pooling == "cls" else -1]
        return found.max(axis=1) if pooling == "max" else found.mean(axis=1)


def _batches(parts: list[list[int]], pieces: int) -> list[list[int]]:
    """Group parts of one length, since padding wastes time and changes a vector's last bits."""
    by_length = defaultdict(list)
    for row, part in enumerate(parts):
        by_length[len(part)].append(row)
    batches = []
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(1, pieces // length)
        batches += [rows[first : first + size] for first in range(0, len(rows), size)]
    return batches
