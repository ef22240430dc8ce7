"""Sentence vectors from an ONNX encoder, without PyTorch."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.core.terminal import progress_bar
from guided_topics.core.threads import Runner

from .files import (
    EncoderSettings,
    cached_revisions,
    find_encoder,
    find_settings,
    settings_in,
)
from .hub import UnknownModelError
from .network import EncoderNetwork

_TEXTS_AT_ONCE = 8192  # bounds the memory that word pieces take
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")


class Encoder:
    """Turns texts into vectors that lie close when the texts mean the same.

    It follows the model's own pooling, length limit, prompt and normalising. A longer text is
    split, and gets the mean of its parts. The model is downloaded and loaded at the first `encode`.
    Needs ``pip install onnxruntime tokenizers huggingface-hub``.

    Parameters
    ----------
    name_or_folder : str or path
        A model on the Hugging Face hub that has an ONNX file, such as
        ``"Xenova/all-MiniLM-L6-v2"``, or a folder that holds one. Add ``@COMMIT`` to choose the
        hub's revision, and a path such as ``/onnx/model_quantized.onnx`` to choose the file.
    prefix : str, optional
        Put before every text, in place of the model's own prompt. e5 needs ``"query: "``.
    workers : int, optional
        Threads. The default is every core. The vectors do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. The default is to show one on a terminal.

    Attributes
    ----------
    name : str
        The model's name, or its absolute path. ``Encoder(name)`` is this model again.
    """

    __module__ = "guided_topics"  # so that pickles name the public path

    def __init__(
        self,
        name_or_folder: str | os.PathLike[str],
        *,
        prefix: str | None = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> None:
        path = Path(name_or_folder).expanduser()
        is_local = isinstance(name_or_folder, os.PathLike) or (name_or_folder and path.exists())
        self.name = os.path.abspath(path) if is_local else str(name_or_folder)
        if not isinstance(prefix, str | None):
            raise TypeError(f"prefix must be a string, not {prefix!r}.")
        self.prefix = prefix
        self.workers = None if workers is None else whole_number("workers", workers, 1)
        self.progress = progress
        self._saved: dict[str, Any] | None = None

    def __repr__(self) -> str:
        prefix = "" if self.prefix is None else f", prefix={self.prefix!r}"
        return f"Encoder({self.name!r}{prefix})"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_network"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"prefix": None, "_saved": {}} | state)  # format 2 has neither

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """Return a row for each text. No row depends on the other texts in the call.

        Parameters
        ----------
        texts : iterable of str
            One that is repeated is encoded once.
        """
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(text, len(numbers)) for text in _checked(texts)]
        distinct, network = list(numbers), self._network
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
    def _network(self) -> EncoderNetwork:
        try:
            for library in _LIBRARIES:
                import_module(library)
        except ImportError as error:
            raise InputError(
                f"An encoder needs {error.name}. "
                "Run: pip install onnxruntime tokenizers huggingface-hub"
            ) from error
        saved = self._saved
        if saved is None:
            files = find_encoder(self.name)
            return EncoderNetwork(self.name, files, self._prefixed(find_settings(files, self.name)))
        # The hub may have moved on since the fit, so earlier revisions are tried too.
        if revision := saved.get("encoder_revision"):
            with suppress(UnknownModelError, _OtherModelError):
                return self._saved_network(saved, revision)
        for revision in cached_revisions(self.name):
            with suppress(InputError):
                return self._saved_network(saved, revision)
        return self._saved_network(saved, None)

    def _saved_network(self, saved: dict[str, Any], revision: str | None) -> EncoderNetwork:
        """Load the model if it is the saved one. An export keeps the settings found at the fit."""
        files, is_format_2 = find_encoder(self.name, revision), "encoder_settings" not in saved
        if saved.get("encoder_settings") and not (files.folder / "modules.json").exists():
            settings = EncoderSettings(**saved["encoder_settings"])
        elif is_format_2 and not files.revision:  # a local export's original was not looked up
            settings = settings_in(files.folder, self.name)
        else:
            settings = find_settings(files, self.name)
        settings = self._prefixed(settings)
        checksum = files.format_2_checksum if is_format_2 else files.checksum
        if saved.get("encoder_sha256") not in (None, checksum(settings)):
            raise _OtherModelError(
                f"The encoder {self.name!r} is not the model that this was fitted with, which was "
                f"at {saved['encoder']!r}. Name that one as the encoder, or fit again."
            )
        return EncoderNetwork(self.name, files, settings, is_format_2)

    def _prefixed(self, settings: EncoderSettings) -> EncoderSettings:
        return settings if self.prefix is None else replace(settings, prompt=self.prefix)


class _OtherModelError(InputError):
    """The files are not those that a saved model was fitted with."""


def record_of(encoder: object, loads: bool = True) -> dict[str, Any]:
    """What a saved model keeps, to make its encoder again and to know it from any other.

    Without `loads`, an encoder that has not run yet is recorded by name alone.
    """
    if not isinstance(encoder, Encoder):
        return {"encoder": None}
    record: dict[str, Any] = {"encoder": encoder.name}
    if encoder.prefix is not None:
        record["encoder_prefix"] = encoder.prefix
    if encoder._saved is not None:
        return encoder._saved | record
    if not loads and "_network" not in vars(encoder):
        return record | {"encoder_settings": None}
    files, settings = encoder._network.files, encoder._network.settings
    return record | {
        "encoder_sha256": files.checksum(settings),
        "encoder_revision": files.revision,
        "encoder_settings": asdict(settings),
    }


def saved_encoder(record: Mapping[str, Any], found: Encoder) -> Encoder:
    """The encoder of `record`, at the place of `found`. It checks its files when it first runs."""
    prefix = record.get("encoder_prefix") if found.prefix is None else found.prefix
    encoder = Encoder(found.name, prefix=prefix, workers=found.workers, progress=found.progress)
    encoder._saved = {key: value for key, value in record.items() if key.startswith("encoder")}
    return encoder


def _checked(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str):
        raise TypeError("encode takes a list of texts. For one text, write encode([text]).")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {row} is of type {type(text).__name__}, not a string.")
        yield text
