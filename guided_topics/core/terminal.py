"""What we show on a terminal."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

Watcher = Callable[[int, int, str], None]
"""Is told how many units are done, of how many, and what the unit is."""
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class _Bar(tqdm):
    monitor_interval = 0  # tqdm's monitor thread would outlive the fit, and trouble a later fork

    def __init__(self, unit: str, **options: Any) -> None:
        super().__init__(unit=unit, **options)
        self._watcher, self._unit, self._done = _watcher.get(), unit, 0
        self.update(0)

    def update(self, n: int = 1) -> None:
        super().update(n)
        if self._watcher:
            self._done += n  # a hidden bar keeps no count
            self._watcher(self._done, self.total, self._unit)


def progress_bar(total: int, unit: str, show: bool | None) -> tqdm:
    """With `show=None`, the bar appears only on a terminal, and only after a second."""
    if show is None:
        return _Bar(total=total, unit=unit, disable=None, delay=1, leave=False)
    return _Bar(total=total, unit=unit, disable=not show)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Within this, `watcher` hears of each bar that this thread opens, shown or not."""
    earlier = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(earlier)


def check_stop() -> None:
    """Give the watcher a chance to interrupt, as before a change is saved."""
    if watcher := _watcher.get():
        watcher(0, 0, "")


def printable(text: object) -> str:
    """Spell out control codes, so that a user's text cannot drive the terminal."""
    return "".join(
        ascii(character)[1:-1] if _steers_terminal(character) else character
        for character in str(text)
    )


def _steers_terminal(character: str) -> bool:
    reorders = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    return reorders or unicodedata.category(character) in ("Cc", "Cs")
