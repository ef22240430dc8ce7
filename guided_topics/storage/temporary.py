"""Private folders for fits that nobody has saved yet."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

_by_path: weakref.WeakValueDictionary[Path, "TemporaryFolder"] = weakref.WeakValueDictionary()


class TemporaryFolder:
    """A path to write to, which is deleted when this object is, or when the program ends."""

    def __init__(self) -> None:
        # Staging folders lie beside the path, so they are inside the private parent too.
        parent = Path(tempfile.mkdtemp(prefix="guided-topics-")).resolve()
        self.path = parent / "unsaved"
        weakref.finalize(self, _remove, parent, os.getpid())
        _by_path[self.path] = self

    @staticmethod
    def at(path: Path) -> "TemporaryFolder | None":
        """Whoever keeps the result keeps the path alive. A person's own path gives None."""
        return _by_path.get(path)


def _remove(folder: Path, process: int) -> None:
    if os.getpid() == process:  # A forked child must not delete its parent's folder.
        shutil.rmtree(folder, ignore_errors=True)
