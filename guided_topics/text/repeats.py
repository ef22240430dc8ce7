"""Texts that occur more than once, which would flatter any score if a split parted them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from guided_topics.core.messages import counted, quoted, warn
from guided_topics.files.table import fingerprint
from guided_topics.kernels.arrays import Longs

__all__ = ["fingerprint", "first_rows", "held_together", "hold_out", "warn_of_repeats"]

_OPENING = 20


def first_rows(texts: Iterable[str]) -> Longs:
    """For each text, the first row that has it: the `groups` of scikit-learn's group splits."""
    texts, rows = list(texts), dict[str, int]()
    # Most texts differ in their first words, which spares reading the rest.
    openings = [" ".join(text.split(None, _OPENING)[:_OPENING]).casefold() for text in texts]
    uses = Counter(openings)
    firsts = (
        rows.setdefault(fingerprint(text), row) if uses[opening] > 1 else row
        for row, (text, opening) in enumerate(zip(texts, openings, strict=True))
    )
    return np.fromiter(firsts, np.int64, len(texts))


def held_together(texts: Sequence[str], row_ids: Sequence[str]) -> Longs:
    """Group what no held-out split may part: the documents of one row, and the repeats of a row."""
    rows = defaultdict(list)
    for at, name in enumerate(row_ids):
        rows[name].append(at)
    firsts = first_rows("\n".join(texts[at] for at in own) for own in rows.values())
    starts = [own[0] for own in rows.values()]
    groups = {name: starts[first] for name, first in zip(rows, firsts.tolist(), strict=True)}
    return np.fromiter(map(groups.__getitem__, row_ids), np.int64, len(texts))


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
