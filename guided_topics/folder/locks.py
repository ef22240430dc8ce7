"""How commands share a folder. The system frees a lock when its process ends, however it ends.

Writers take turns for a whole step, which can be long. Readers wait only while files move.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import BaseFileLock, FileLock, Timeout

from guided_topics.core.messages import InputError, warn
from guided_topics.storage.staging import COMPLETE, LOCK, finish_move

MANIFEST = "guided-topics.json"

_PATIENCE = 5
# One object for each file, since that is what lets a thread take a lock that it already holds.
_locks: WeakValueDictionary[Path, BaseFileLock] = WeakValueDictionary()


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Within this, the folder's files are those of one whole fit, and stay so."""
    with ExitStack() as stack:
        if (folder / COMPLETE).is_dir() or (folder / MANIFEST).is_file():
            if _is_writable(folder):  # a folder that is only ours to read has room for no lock
                stack.enter_context(moving(folder))
            finish_move(folder / COMPLETE)
        yield


def moving(folder: Path) -> BaseFileLock:
    return _lock(folder / f"{LOCK}-files")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Within this, nobody else changes the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    require_writable(folder)
    lock = _lock(folder / f"{LOCK}-step")
    try:
        held = lock.acquire(_PATIENCE)
    except Timeout:
        warn(f"Waiting for another command, which is changing {folder}.")
        held = lock.acquire()
    with held:
        yield


def require_writable(folder: Path) -> None:
    if not _is_writable(folder):
        raise InputError(
            f"{folder} is read-only, so nothing in it can be changed. Work on a copy of it, or "
            "ask for permission to write there."
        )


def _is_writable(folder: Path) -> bool:
    """Only an attempt can tell on Windows, where filelock would retry for ever."""
    try:
        for kind in ("files", "step"):
            os.close(os.open(folder / f"{LOCK}-{kind}", os.O_RDWR | os.O_CREAT, 0o666))
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _lock(path: Path) -> BaseFileLock:
    return _locks.setdefault(path.resolve(), FileLock(path.resolve()))
