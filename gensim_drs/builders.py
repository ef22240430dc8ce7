"""Triplets from what people already have."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from guided_topics.arrays import Longs
from guided_topics.checks import require_memory, whole_number

from .randomness import RandomSource, generator


def triplets_from_labels(
    labels: Iterable[Hashable | None], n: int, *, random_state: RandomSource = None
) -> Longs:
    """Draw triplets of a document, another with its label, and one with another label.

    Parameters
    ----------
    labels : iterable
        One label for each row of the corpus. None, NaN and ``pandas.NA`` mean unlabelled,
        and such rows are in no triplet.
    n : int
        How many triplets to draw. They are drawn independently, so some may repeat.
    random_state : int, RandomState, Generator or None
        None uses NumPy's global generator.

    Returns
    -------
    numpy.ndarray
        Row numbers (anchor, closer, farther), of shape (n, 3).
    """
    n = whole_number("n", n, 0)
    require_memory(80 * n, f"{n:,} triplets", "Ask for fewer.")
    classes = _number_classes(labels)
    sizes = np.bincount(classes[classes >= 0])
    if len(sizes) < 2 or sizes.max() < 2:
        raise ValueError(
            "Triplets need two different labels, and two documents that share one. "
            f"Here {sizes.sum()} labelled documents have {len(sizes)} different labels."
        )

    # With the labelled rows sorted by class, each choice is a place in one range, or outside it.
    rows = np.argsort(classes, kind="stable")[np.count_nonzero(classes < 0) :]
    size = sizes[classes[rows]]
    first = (np.cumsum(sizes) - sizes)[classes[rows]]
    random = generator(random_state)
    anchor = random.choice(np.flatnonzero(size > 1), n)
    first, size = first[anchor], size[anchor]
    closer = first + (anchor - first + random.integers(1, size)) % size
    farther = (first + random.integers(size, len(rows))) % len(rows)
    return rows[np.column_stack([anchor, closer, farther])]


def _number_classes(labels: Iterable[Hashable | None]) -> Longs:
    """Number the labels in order of appearance, with -1 for a missing one."""
    if isinstance(labels, str | bytes | dict) or not isinstance(labels, Iterable):
        raise TypeError(
            f"labels must list one label for each document, not be a {type(labels).__name__}."
        )
    numbers: dict[Hashable, int] = {}
    classes = []
    for row, label in enumerate(labels):
        if not isinstance(label, Hashable):
            raise TypeError(f"Label {row} is a {type(label).__name__}; give each row one label.")
        classes.append(-1 if _is_missing(label) else numbers.setdefault(label, len(numbers)))
    return np.array(classes, np.int64)


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True
