"""A folder in which a fit saves its progress, so that it can resume after a kill.

Each checkpoint is a subfolder that gets its name only once it is whole. The one before it is
removed only after that.
"""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from guided_topics.core.corpus import PackedCorpus
from guided_topics.sharding.executors import Future
from guided_topics.sharding.shards import Shards

from . import arrays as npz
from .staging import new_folder, sync

logger = logging.getLogger("guided_topics")

FORMAT_VERSION = 3

Arrays = dict[str, np.ndarray]
Kind = TypeVar("Kind")

_PREFIX, _PARTIAL, _RECORD = "round-", "unfinished-round", "checkpoint.json"
# A fit works this many times as long as its last checkpoint took before it writes the next.
_WORK_PER_WRITE = 20


class Saved(NamedTuple):
    folder: Path
    progress: dict[str, Any]

    def record(self, kind: Callable[..., Kind]) -> Kind:
        with _reading(self.folder / _RECORD):
            return kind(**self.progress)

    def shared(self) -> Arrays:
        return read_arrays(self.folder / "shared.npz")

    def shard_files(self, count: int) -> list[Path]:
        return [self.folder / f"shard-{number}.npz" for number in range(count)]


class Checkpoints:
    def __init__(self, folder: Any, shards: Shards, inputs: dict[str, Any]) -> None:
        """`inputs` holds JSON values for all, besides the corpus, that decides the result."""
        self.folder, self._executor = check_folder(folder), shards.executor
        self.folder.mkdir(parents=True, exist_ok=True)
        self._executor.require_access(self.folder)
        corpus = self._executor.collect(_corpus_digest, shards.parts)
        self._inputs = {"corpus, or its shards": digest(np.array(corpus))} | inputs
        self._next_due = 0.0

    def latest(self) -> Saved | None:
        if not (found := self._whole_ones()):
            return None
        with _reading(found[-1] / _RECORD):
            record = json.loads((found[-1] / _RECORD).read_text("utf-8"))
            is_newer = record["format_version"] > FORMAT_VERSION
            inputs, progress = ({}, {}) if is_newer else (record["inputs"], record["progress"])
        if is_newer:
            raise ValueError(
                f"The checkpoint in {self.folder} has format {record['format_version']}, and this "
                f"release reads up to format {FORMAT_VERSION}. Upgrade guided-topics."
            )
        # A setting that is newer than the checkpoint is no difference. One that this fit lacks is.
        if changed := [name for name in inputs if (name, inputs[name]) not in self._inputs.items()]:
            raise ValueError(
                f"{self.folder} holds the checkpoint of a fit that differs from this one in: "
                f"{'; '.join(changed)}. Choose another folder, or delete this one to start again."
            )
        logger.info("resuming from %s", found[-1])
        return Saved(found[-1], progress)

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_due

    def write(
        self,
        rounds: int,
        progress: dict[str, Any],
        shared: Arrays,
        arrays_of: Callable[..., Arrays],
        *columns: list[Future],
    ) -> Saved:
        """Save JSON values, arrays that all shards share, and ``arrays_of(*row)`` for each."""
        began, earlier = time.monotonic(), self._whole_ones()
        whole = self.folder / f"{_PREFIX}{rounds:09}"
        record = {"format_version": FORMAT_VERSION, "inputs": self._inputs, "progress": progress}
        try:
            with new_folder(self.folder / _PARTIAL, whole) as stage:
                files = Saved(stage, progress).shard_files(len(columns[0]))
                self._executor.collect(_write_shard, files, *columns, arrays_of=arrays_of)
                npz.write_arrays(stage / "shared.npz", shared)
                (stage / _RECORD).write_text(json.dumps(record), "utf-8")
        except OSError as error:
            outcome = f"resume from {earlier[-1].name}, which is intact" if earlier else "start"
            message = f"Could not write a checkpoint ({error.strerror}). Run again to {outcome}"
            raise OSError(error.errno, message, str(self.folder)) from error
        for folder in earlier:
            shutil.rmtree(folder, ignore_errors=True)
        self._next_due = time.monotonic() + _WORK_PER_WRITE * (time.monotonic() - began)
        return Saved(whole, progress)

    def _whole_ones(self) -> list[Path]:
        return sorted(self.folder.glob(_PREFIX + "[0-9]" * 9))


def check_folder(folder: Any) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise TypeError(f"checkpoint must be the path of a folder, not {folder!r}.")
    path = Path(folder).resolve()
    if path.exists() and not path.is_dir():
        raise ValueError(f"checkpoint must be a folder, but {path} is a file.")
    return path


def digest(*arrays: np.ndarray | None) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(repr(array is None or (array.shape, array.dtype.str)).encode())
        hashed.update(b"" if array is None else np.ascontiguousarray(array).data)
    return hashed.hexdigest()


def read_arrays(path: Path) -> Arrays:
    with _reading(path):
        return npz.read_arrays(path)


def checked(
    arrays: Arrays, name: str, shape: tuple[int, ...], dtype: DTypeLike, below: float = np.inf
) -> np.ndarray:
    """An array from a checkpoint, which must be safe for the kernels."""
    problem = f"The checkpoint's {name} do not match this fit"
    with npz.naming_damage(problem, "Delete the checkpoint."):
        return npz.require_array(arrays, name, dtype, shape, most=below - 1)


def _reading(path: Path) -> AbstractContextManager[None]:
    problem = f"The checkpoint file {path} is missing, cut short or damaged"
    return npz.naming_damage(problem, f"Delete {path.parent} to start again.")


def _corpus_digest(corpus: PackedCorpus) -> str:
    return digest(corpus.offsets, corpus.words, corpus.counts)


def _write_shard(path: Path, *row: Any, arrays_of: Callable[..., Arrays]) -> None:
    npz.write_arrays(path, arrays_of(*row))
    sync(path)  # on a cluster, only this machine can
