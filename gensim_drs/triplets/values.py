"""Triplets from numbers and dates."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from guided_topics.core.checks import is_missing
from guided_topics.core.randomness import RandomSource, generator
from guided_topics.kernels.arrays import Doubles, Longs

from .drawing import NoTripletsError, check_count, collect, one_per_document


def triplets_from_values(values: Any, n: int, *, random_state: RandomSource = None) -> Longs:
    """Draw triplets in which the closer document's value is nearer to the anchor's.

    A text by a child of 10 is more like one by a child of 12 than like one by an adult of 20.
    Only the order of the differences counts, so the unit does not matter.

    Parameters
    ----------
    values : iterable of numbers, dates, times or durations
        One for each row of the corpus. None, NaN and NaT mean unknown.
        A time without a zone is taken as UTC.
    n, random_state
        As in `triplets_from_labels`.
    """
    n, numbers = check_count(n), _as_numbers(one_per_document("values", values))
    rows = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    ordered = numbers[rows] / 4  # so that no difference overflows
    if len(rows) < 3 or ordered[0] == ordered[-1]:
        raise NoTripletsError(
            f"Triplets need three documents with values, not all equal. Here {len(rows)} have "
            f"one, and {len(np.unique(ordered))} values differ."
        )
    random = generator(random_state)

    def draw(size: int) -> Longs:
        # Draw an anchor and a second document, then a third from those that do not tie with it.
        anchor = random.integers(len(rows), size=size)
        second = (anchor + random.integers(1, len(rows), size)) % len(rows)
        centre, radius = ordered[anchor], np.abs(ordered[second] - ordered[anchor])
        rounding = 4 * np.spacing(np.abs(centre) + radius)  # 0.1 and 0.3 are equally far from 0.2
        inner, outer = radius - rounding, radius + rounding
        first_near = np.searchsorted(ordered, centre - inner, "right")
        near = np.maximum(np.searchsorted(ordered, centre + inner) - first_near - 1, 0)
        first_far = np.searchsorted(ordered, centre + outer, "right")
        far = len(rows) - first_far + np.searchsorted(ordered, centre - outer)

        place = random.integers(np.maximum(near + far, 1))
        nearer = first_near + place + (first_near + place >= anchor)
        further = (first_far + place - near) % len(rows)
        triplets = np.where(place < near, [anchor, nearer, second], [anchor, second, further])
        return rows[triplets.T[near + far > 0]]

    return collect(draw, n, "Too few of these values differ to draw triplets from.")


def _as_numbers(values: list[Any]) -> Doubles:
    numbers = np.full(len(values), np.nan)
    first_kind = None
    for row, value in enumerate(values):
        if is_missing(value):
            continue
        kind, numbers[row] = _as_number(value)
        if not np.isfinite(numbers[row]):
            raise ValueError(f"Value {row} is {value!r}, but must be a finite number or a date.")
        first_kind = first_kind or kind
        if kind != first_kind:
            raise ValueError(f"Value {row} is a {kind}, but those before it are {first_kind}s.")
    return numbers


def _as_number(value: Any) -> tuple[str, float]:
    if isinstance(value, np.datetime64):
        return "date", (value - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if isinstance(value, timedelta | np.timedelta64):
        return "duration", np.timedelta64(value, "us") / np.timedelta64(1, "s")
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return "date", moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return "number", float(value) if isinstance(value, Real | Decimal | np.bool_) else np.nan
