"""Texts that occur more than once, which would flatter any score if a split parted them."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np

from guided_topics.core.messages import counted, quoted, warn
from guided_topics.kernels.arrays import Longs


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in case and spacing."""
    plain = " ".join(text.casefold().split())
    return blake2b(plain.encode(errors="replace"), digest_size=8).hexdigest()


def first_rows(texts: Iterable[str]) -> Longs:
    """For each text, the first row that has it: the `groups` of scikit-learn's group splits."""
    rows: dict[str, int] = {}
    return np.array([rows.setdefault(fingerprint(t), row) for row, t in enumerate(texts)], np.int64)


def warn_of_repeats(texts: Sequence[str]) -> None:
    uses = np.bincount(first_rows(filled := [text for text in texts if text]), minlength=1)
    if repeats := len(filled) - np.count_nonzero(uses):
        warn(
            f"Found {counted(int(repeats), 'repeat')} of earlier texts; "
            f"{quoted(filled[uses.argmax()])} occurs {uses.max():,} times. "
            "All keep their rows, and no split parts a text from its repeats."
        )


def hold_out(groups: Longs, share: float, seed: int) -> np.ndarray:
    """Mark about `share` of the groups at random, with all their rows."""
    names = np.unique(groups)
    chosen = np.random.default_rng(seed).permutation(names)[: round(share * len(names))]
    return np.isin(groups, chosen)
