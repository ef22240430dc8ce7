"""The folder that is being served, and the one step that may be changing it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from werkzeug.exceptions import Conflict

from guided_topics.folder import locks, storage
from guided_topics.folder.base import Folder

from .jobs import Job

STALE = (
    "The folder changed after this page was drawn, in another tab or by a command. "
    "That work is kept, and your step was not taken. Look again, and repeat it if it still fits."
)
_GRACE = 3

Step = Callable[[Any], Folder]
"""Takes the folder, and returns it as it then is."""


class Bench:
    def __init__(self, path: Path, open_folder: Callable[[Path], Folder]) -> None:
        self._open, self._folder = open_folder, open_folder(path)
        self._lock = threading.Lock()
        self.job: Job | None = None
        """The last, whether or not it still runs."""
        self.origin: Folder | None = None
        self.result: Folder | None = None
        """What that job made of `origin`, if it has succeeded."""
        self.told: set[str] = set()
        """The warnings of earlier jobs, which are not shown again."""

    @property
    def is_busy(self) -> bool:
        return self.job is not None and self.job.is_running

    def folder(self) -> Folder:
        """The folder as it is on the disk, or as it was when the running step began."""
        with self._lock:
            path = self._folder.path
            if not self.is_busy and storage.revision_of(path) != self._folder.revision:
                self._folder = self._open(path)
            return self._folder

    def start(self, title: str, step: Step, revision: str, next_page: Callable[[], str]) -> Job:
        """Refuse the step unless the folder is still of this `revision`."""
        with self._lock:
            if self.job and self.job.is_running:
                raise Conflict(
                    f"Another step is still running ({self.job.title}), so yours was not taken. "
                    "Repeat it when that one has finished."
                )
            if revision != (folder := self._folder).revision:
                raise Conflict(STALE)
            self.origin, self.result = folder, None
            self.told.update(self.job.warnings if self.job else ())
            self.job = Job(title, lambda: self._take(step, folder), next_page)
            return self.job

    def warm_up(self) -> threading.Thread:
        """Work out what the first step will need, while a person reads the first page."""

        def work() -> None:
            with suppress(Exception):  # a step would meet the same fault, and report it
                self._folder._warm_up()

        (thread := threading.Thread(target=work, daemon=True)).start()
        return thread

    def close(self) -> None:
        """A step that is slow to stop is left to die with the process, which a folder survives."""
        if self.job:
            self.job.stop()
            self.job.wait(_GRACE)

    def _take(self, step: Step, folder: Folder) -> None:
        with locks.writing(folder.path):
            # A command may have held the lock until now.
            if storage.revision_of(folder.path) != folder.revision:
                raise ValueError(STALE)
            self._folder = self.result = step(folder)
