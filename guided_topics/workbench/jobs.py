"""A step on a thread of its own, so that pages keep coming while it runs."""

import logging
import secrets
import threading
import time
import warnings
from collections.abc import Callable

from guided_topics.core.messages import InputWarning, cause_of, counted
from guided_topics.core.terminal import watching

logger = logging.getLogger(__name__)


class Job:
    """Starts when it is made. What it has to say afterwards is in `problem` and `warnings`."""

    def __init__(self, title: str, work: Callable[[], None], next_page: Callable[[], str]) -> None:
        self.title, self.key, self.next_page = title, secrets.token_hex(4), next_page
        self.problem: str | None = None
        self.warnings: list[str] = []
        self.is_stopping, self._start, self._bar = False, time.monotonic(), (0, 0, "")
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def progress(self) -> tuple[float | None, str]:
        """The share that is done of its present stage, if known, and a few words."""
        done, total, unit = self._bar
        words = f"{counted(int(time.monotonic() - self._start), 'second')} so far"
        if self.is_stopping:
            return None, "Stopping"
        if done >= total:
            return None, words
        return done / total or None, f"{done:,} of {counted(total, unit)} done · {words}"

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def stop(self) -> None:
        """Interrupt it at its next sign of progress, or at the latest before it saves."""
        self.is_stopping = True

    def _run(self, work: Callable[[], None]) -> None:
        with warnings.catch_warnings(record=True) as caught, watching(self._hear):
            warnings.simplefilter("always", InputWarning)
            try:
                work()
            except KeyboardInterrupt:
                self.problem = "You stopped it."
            except (ValueError, OSError, MemoryError) as error:
                self.problem = cause_of(error)
            except Exception:
                if not self.is_stopping:  # else the interpreter may be shutting down under it
                    logger.exception("%s failed.", self.title)
                self.problem = "It met a fault in the program, which the terminal shows."
        ours = (str(each.message) for each in caught if each.category is InputWarning)
        self.warnings = list(dict.fromkeys(ours))

    def _hear(self, done: int, total: int, unit: str) -> None:
        if self.is_stopping:
            raise KeyboardInterrupt
        if unit:  # a mere chance to stop has none
            self._bar = done, total, unit
