"""Which topics go with good ratings, and which with bad ones."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.messages import InputError, listed, quoted
from guided_topics.files.columns import Column
from guided_topics.files.table import key
from guided_topics.report.charts import Scale

from .effects import decimal, rest_contrasts
from .regression import Estimates, estimate

_COLUMNS = ["rating_mean", "rating_sd", "rating_effect", "rating_low", "rating_high"]
# With fewer texts than this that have no topic or several, having a topic means lacking the others.
_LEAST_OVERLAP = 0.1
_END_SHARE, _END_TEXTS = 0.05, 5
# As in "4 stars", "4/5" and "5 - Very good".
_NUMBER_AND_WORDS = re.compile(r"(\d+(?:[.,]\d+)?)(?:\s*/\s*\d+|[\s.:=)(–-]+[^\W\d].*)")


class Rating(NamedTuple):
    column: str
    values: np.ndarray
    """A number for each document, or NaN."""
    scale: Sequence[str] = ()
    """The cells that are scored 1, 2 and so on, if the column's own numbers are not used."""

    @classmethod
    def read(
        cls,
        column: str,
        cells: Sequence[str],
        scale: Sequence[str] = (),
        decimal: str | None = None,
    ) -> "Rating":
        """With a `scale`, from the worst cell to the best, any other cell is no rating."""
        distinct = list(dict.fromkeys(cells))
        if scale:
            scores = {key(cell): float(score) for score, cell in enumerate(scale, 1)}
            found = {cell: scores[key(cell)] for cell in distinct if key(cell) in scores}
        else:
            found = _numbers(column, distinct, decimal)
        if not found:
            held = f"only {listed(filter(None, distinct))}" if any(distinct) else "nothing"
            raise InputError(f"The column {quoted(column)} has no rating. It holds {held}.")
        return cls(column, np.array([found.get(cell, np.nan) for cell in cells]), scale)

    @property
    def name(self) -> str:
        """A score on a scale is not the column's cell, so it does not go by the column's name."""
        return "rating" if self.scale else self.column

    @property
    def description(self) -> str:
        if not self.scale:
            # The range gives away a code such as 99, which is no rating.
            low, high = map(Scale(False).spell, [np.nanmin(self.values), np.nanmax(self.values)])
            return f"“{self.column}” (from {low} to {high})"
        return f"“{self.column}” (rescored from 1, the worst, to {len(self.scale)}, the best)"

    def ends(self, rows: np.ndarray) -> list[np.ndarray]:
        """The lowest rated of these rows and the highest rated, each in the order given."""
        rows = rows[~np.isnan(self.values[rows])]
        if not len(own := self.values[rows]) or own.min() == own.max():
            return []
        ordered = np.sort(own)
        count = min(max(_END_TEXTS, int(_END_SHARE * len(own))), len(own) // 2)
        middle = (ordered[0] + ordered[-1]) / 2
        is_low = (own <= ordered[count - 1]) & (own < middle)
        return [rows[is_low], rows[(own >= ordered[-count]) & (own > middle)]]


class TopicRatings(NamedTuple):
    """The arrays have an entry for each topic, and the estimates a row."""

    counts: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    estimates: Estimates
    overall: float
    is_additive: bool
    """Whether an effect is that of having a topic too, or of having it in place of another."""

    def columns(self) -> dict[str, list[str]]:
        """The cells that the table of topics gains."""
        figures = np.column_stack([self.means, self.deviations, *self.estimates[:3]]).T
        return {name: list(map(decimal, own)) for name, own in zip(_COLUMNS, figures, strict=True)}


def topic_ratings(
    ratings: np.ndarray, members: np.ndarray, counted: np.ndarray, clusters: np.ndarray | None
) -> TopicRatings:
    """Regress the rating on all topics at once, so that none is blamed for another in its texts."""
    rows = np.flatnonzero(counted & ~np.isnan(ratings))
    terms, values = csr_array(members[rows], dtype=float), ratings[rows]
    counts, overall = members[rows].sum(axis=0), values.sum() / max(len(rows), 1)
    centred = values - overall
    shifts = terms.T @ centred / np.where(counts, counts, np.nan)
    squares = np.maximum(terms.T @ centred**2 - counts * shifts**2, 0)
    deviations = np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))

    is_additive = int(np.count_nonzero(terms.sum(axis=1) != 1)) > _LEAST_OVERLAP * len(rows)
    contrasts, sizes = rest_contrasts(counts)
    if is_additive:
        contrasts, sizes = np.eye(len(counts)), np.minimum(counts, len(rows) - counts)
    if clusters is not None:
        clusters = clusters[rows]
        sizes = np.minimum(sizes, [len(np.unique(clusters[own])) for own in members[rows].T])
    design = csr_array(np.pad(members[rows], [(0, 0), (0, 1)], constant_values=True), dtype=float)
    estimates = estimate(
        design, centred[:, None], np.pad(contrasts, [(0, 0), (0, 1)]), sizes, clusters
    )
    return TopicRatings(counts, overall + shifts, deviations, estimates, overall, is_additive)


def _numbers(name: str, cells: Sequence[str], decimal: str | None) -> dict[str, float]:
    """The number in each cell that is not empty, "N/A" or the like."""
    bare = {cell: m[1] if (m := _NUMBER_AND_WORDS.fullmatch(cell)) else cell for cell in cells}
    parsed = Column(name, list(bare.values()), str).parsed(decimal, "day-first")
    numbers = {cell: value for cell, value in parsed.items() if isinstance(value, float)}
    if others := [cell for cell in parsed if cell not in numbers]:
        raise InputError(
            f"The column {quoted(name)} has ratings that are not numbers: {listed(others, 6)}. "
            'List the real ones from worst to best, as in --rating-scale "bad,fair,good".'
        )
    return {cell: numbers[number] for cell, number in bare.items() if number in numbers}


def spell_rating(number: float, sign: str = "") -> str:
    """Two decimals suit a scale of stars, and none suit a scale of hundreds."""
    if np.isnan(number):
        return "–"
    return f"{number:{sign}z,.{2 if abs(number) < 100 else 0}f}".replace("-", "−")
