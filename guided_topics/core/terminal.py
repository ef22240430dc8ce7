"""What we show on a terminal."""

import unicodedata

from tqdm import tqdm


class _Bar(tqdm):
    monitor_interval = 0  # tqdm's monitor thread would outlive the fit, and trouble a later fork


def progress_bar(total: int, unit: str, show: bool | None) -> tqdm:
    """With `show=None`, the bar appears only on a terminal, and only after a second."""
    if show is None:
        return _Bar(total=total, unit=unit, disable=None, delay=1, leave=False)
    return _Bar(total=total, unit=unit, disable=not show)


def printable(text: object) -> str:
    """Spell out control codes, so that a user's text cannot drive the terminal."""
    return "".join(
        ascii(character)[1:-1] if _steers_terminal(character) else character
        for character in str(text)
    )


def _steers_terminal(character: str) -> bool:
    reorders = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    return reorders or unicodedata.category(character) in ("Cc", "Cs")
