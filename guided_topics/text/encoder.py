"""Sentence vectors from an ONNX encoder, without PyTorch."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.core.terminal import progress_bar
from guided_topics.core.threads import Runner

from .encoder_files import find_encoder

_PIECES_IN_BATCH = 512
_TEXTS_AT_ONCE = 8192  # bounds the memory that word pieces take


class Encoder:
    """Turns texts into vectors that lie close when the texts mean the same.

    It follows the model's own pooling, length limit and normalising. A longer text is split,
    and gets the mean of its parts. The model is downloaded and loaded at the first `encode`.
    Needs ``pip install "guided-topics[encoder]"``.

    Parameters
    ----------
    name_or_folder : str or path
        A model on the Hugging Face hub that has an ONNX file, such as
        ``"Xenova/all-MiniLM-L6-v2"``, or a folder that holds one.
    workers : int, optional
        Threads. The default is every core. The vectors do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. The default is to show one on a terminal.

    Attributes
    ----------
    name : str
        The model's name or its folder's absolute path. ``Encoder(name)`` is this encoder again.
    """

    __module__ = "guided_topics"  # so that pickles name the public path

    def __init__(
        self,
        name_or_folder: str | os.PathLike[str],
        *,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> None:
        folder = Path(name_or_folder).expanduser()
        is_folder = isinstance(name_or_folder, os.PathLike) or (name_or_folder and folder.is_dir())
        self.name = os.path.abspath(folder) if is_folder else str(name_or_folder)
        self.workers = None if workers is None else whole_number("workers", workers, 1)
        self.progress = progress

    def __repr__(self) -> str:
        return f"Encoder({self.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_network"}

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """Return a row for each text. No row depends on the other texts in the call.

        Parameters
        ----------
        texts : iterable of str
            One that is repeated is encoded once.
        """
        places: dict[str, int] = {}
        rows = [places.setdefault(text, len(places)) for text in _checked(texts)]
        distinct, network = list(places), self._network
        vectors = np.empty((len(distinct), network.width), np.float32)
        with (
            Runner(self.workers) as runner,
            progress_bar(len(distinct), "text", self.progress) as bar,
        ):
            for first in range(0, len(distinct), _TEXTS_AT_ONCE):
                block = slice(first, first + _TEXTS_AT_ONCE)
                vectors[block] = network.encode(distinct[block], runner, bar)
        return vectors if len(rows) == len(distinct) else vectors[rows]

    @cached_property
    def _network(self) -> "_Network":
        return _Network(self.name)


def digest_of(encoder: Encoder) -> str:
    """Equal for encoders that give the same vectors, wherever their files lie."""
    return encoder._network.digest


class _Network:
    def __init__(self, name: str) -> None:
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise InputError(
                f'An encoder needs {error.name}. Run: pip install "guided-topics[encoder]"'
            ) from error

        self.files = find_encoder(name)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its own threads would be missing after a fork
        options.log_severity_level = 4  # its errors are raised as well
        try:
            tokenizer = Tokenizer.from_file(str(self.files.tokenizer))
            tokenizer.truncation = tokenizer.padding = None
            self.tokenizer = tokenizer.compile()
            self.session = onnxruntime.InferenceSession(
                self.files.network, options, providers=["CPUExecutionProvider"]
            )
            marked, bare = self.tokenizer.encode("a").ids, self._pieces("a")
            start = marked.index(bare[0])
            self.opening, self.closing = marked[:start], marked[start + len(bare) :]
            self.width = self._run([marked]).shape[1]
        except Exception as error:  # neither library has a narrower class
            reason = str(error).partition("\n")[0]
            raise InputError(f"The encoder {name!r} cannot be run: {reason}") from error

    @cached_property
    def digest(self) -> str:
        with self.files.network.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        rules = [value for value in vars(self.files).values() if not isinstance(value, Path)]
        digest.update(self.files.tokenizer.read_bytes() + repr(rules).encode())
        return digest.hexdigest()

    def encode(self, texts: list[str], runner: Runner, bar: Any) -> NDArray[np.float32]:
        split = [self._parts(text) for text in texts]
        parts = [part for each in split for part in each]
        starts = np.cumsum([0, *map(len, split)])
        is_first = np.isin(np.arange(len(parts)), starts)
        batches = _batches_of_one_length(parts)
        pooled = np.empty((len(parts), self.width), np.float32)

        def run(number: int) -> None:
            rows = batches[number]
            pooled[rows] = self._run([parts[row] for row in rows])
            with bar.get_lock():
                bar.update(int(is_first[rows].sum()))

        runner.each(run, len(batches))
        vectors = np.add.reduceat(pooled, starts[:-1]) / np.diff(starts)[:, None].astype("f4")
        if self.files.normalises:
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _pieces(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode()  # the tokenizer refuses half a surrogate pair
        text = text.lower() if self.files.lowercases else text
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def _parts(self, text: str) -> list[list[int]]:
        """As few as fit the limit, and equally long, so that they weigh the same."""
        pieces = self._pieces((self.files.prompt + text).strip())
        room = self.files.limit - len(self.opening) - len(self.closing)
        count = max(1, -(-len(pieces) // room))
        cuts = [len(pieces) * part // count for part in range(count + 1)]
        # A tokenizer that adds no marks leaves an empty text with nothing to run.
        return [
            [*self.opening, *pieces[cuts[part] : cuts[part + 1]], *self.closing] or [0]
            for part in range(count)
        ]

    def _run(self, parts: list[list[int]]) -> NDArray[np.float32]:
        ids = np.array(parts, np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.tile(np.arange(ids.shape[1], dtype=np.int64), (len(ids), 1)),
        }
        wanted = {each.name for each in self.session.get_inputs()}
        found = self.session.run(None, {name: known[name] for name in wanted & known.keys()})[0]
        if found.ndim == 2:  # the graph does its own pooling
            return found
        if self.files.pooling in ("cls", "lasttoken"):
            return found[:, 0 if self.files.pooling == "cls" else -1]
        return found.max(axis=1) if self.files.pooling == "max" else found.mean(axis=1)


def _batches_of_one_length(parts: list[list[int]]) -> list[list[int]]:
    """Padding would waste time, and make a vector's last bits depend on its neighbours."""
    by_length = defaultdict(list)
    for row, part in enumerate(parts):
        by_length[len(part)].append(row)
    batches = []
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(1, _PIECES_IN_BATCH // length)
        batches += [rows[first : first + size] for first in range(0, len(rows), size)]
    return batches


def _checked(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str):
        raise TypeError("encode takes a list of texts. For one text, write encode([text]).")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {row} is of type {type(text).__name__}, not a string.")
        yield text
