"""Errors and warnings about a person's files."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable


class InputError(ValueError):
    """A file cannot be read as it is, or could mean two things."""


class InputWarning(UserWarning):
    """A file was read, in a way that its owner should know of."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def quoted(text: str) -> str:
    """A person's text inside a message: short, and with control codes spelled out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[str], most: int = 12) -> str:
    texts = list(texts)
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats among names, as in "topic (2)"."""
    taken: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for name in names:
        free = name
        while free in taken:
            uses[name] += 1
            free = f"{name} ({uses[name] + 1})"
        taken[free] = name
    return list(taken)


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        hint = ""
        if isinstance(error, PermissionError):
            hint = " It or its folder is read-only, or belongs to another user."
            if sys.platform == "win32":  # only there does an open file keep others out
                hint = " If another program has it open, close it. It may also be read-only."
        return f"{name}: {error.strerror}.{hint}" if name else f"{error.strerror}."
    return str(error) or "There is not enough memory. Use fewer documents or topics."
