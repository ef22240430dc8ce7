"""What we show on a terminal."""

import unicodedata


def printable(text: object) -> str:
    """Spell out control codes, so that a user's text cannot drive the terminal."""
    return "".join(
        ascii(character)[1:-1] if _steers_terminal(character) else character
        for character in str(text)
    )


def _steers_terminal(character: str) -> bool:
    reorders = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    return reorders or unicodedata.category(character) in ("Cc", "Cs")
