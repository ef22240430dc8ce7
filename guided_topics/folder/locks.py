"""How commands share a folder. The system frees a lock when its process ends, however it ends.

Writers take turns for a whole step, which can be long. Readers wait only while files move.
"""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import BaseFileLock, FileLock, Timeout

from guided_topics.core.messages import warn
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
            try:
                stack.enter_context(moving(folder))
            except OSError as error:  # a folder that is only ours to read has room for no lock
                if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                    raise
            finish_move(folder / COMPLETE)
        yield


def moving(folder: Path) -> BaseFileLock:
    return _lock(folder / f"{LOCK}-files")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Within this, nobody else changes the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = _lock(folder / f"{LOCK}-step")
    try:
        held = lock.acquire(_PATIENCE)
    except Timeout:
        warn(f"Waiting for another command, which is changing {folder}.")
        held = lock.acquire()
    with held:
        yield


def _lock(path: Path) -> BaseFileLock:
    return _locks.setdefault(path.resolve(), FileLock(path.resolve()))
