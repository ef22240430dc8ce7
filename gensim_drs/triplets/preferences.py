"""Triplets from ratings and rankings, which both score other documents for an anchor."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from guided_topics.core.checks import number
from guided_topics.core.randomness import RandomSource, generator
from guided_topics.kernels.arrays import Doubles, Longs

from .drawing import MAX_ROW, NoTripletsError, check_count, row_numbers


def triplets_from_ratings(
    ratings: Any, n: int, *, min_difference: float = 0.0, random_state: RandomSource = None
) -> Longs:
    """Draw triplets in which the anchor was rated more similar to the closer document.

    Parameters
    ----------
    ratings : rows of (a, b, rating), a dict from (a, b) to a rating, or a square matrix
        Higher means more similar. A rating counts for both orders of its pair, and a pair's
        ratings are averaged. In a matrix, NaN (or, if sparse, no entry) means unrated, and a
        triangle that is all zero is ignored. A 3 × 3 array is a matrix only if it is symmetric.
    min_difference : float
        Compare two ratings only if they differ by at least this much.
    n, random_state
        As in `triplets_from_labels`.
    """
    n, min_difference = check_count(n), number("min_difference", min_difference, 0)
    pairs, scores = _as_rated_pairs(ratings)
    if np.isinf(scores).any():
        raise ValueError(f"The pair {pairs[np.isinf(scores)][0].tolist()} has an infinite rating.")
    rated = ~np.isnan(scores) & (pairs[:, 0] != pairs[:, 1])
    pairs, scores = np.vstack([pairs[rated], pairs[rated, ::-1]]), np.tile(scores[rated], 2)
    keys, inverse = np.unique(pairs @ [2**31, 1], return_inverse=True)
    anchors, others = np.divmod(keys, 2**31)
    means = np.bincount(inverse, scores) / np.bincount(inverse)
    hopeless = "Triplets need a document with two ratings that differ enough."
    return _draw(anchors, anchors, others, means, min_difference, n, random_state, hopeless)


def triplets_from_rankings(rankings: Any, n: int, *, random_state: RandomSource = None) -> Longs:
    """Draw triplets from ranked or clicked results for a document, such as "related articles".

    Parameters
    ----------
    rankings : iterable of (anchor, results) or (anchor, results, clicked), or a dict of the first
        All are row numbers, so a search query must be a document of the corpus. Without clicks,
        each result is closer than those after it. With clicks, a clicked result is closer than
        the unclicked ones that the person saw: those down to just below the last click.
    n, random_state
        As in `triplets_from_labels`.
    """
    n = check_count(n)
    entries = []
    for group, ranking in enumerate(
        rankings.items() if isinstance(rankings, Mapping) else rankings
    ):
        anchor, results = _scored_results(group, ranking)
        entries += [(group, anchor, *scored) for scored in results.items() if scored[0] != anchor]
    groups, anchors, others, scores = np.array(entries, np.int64).reshape(-1, 4).T
    hopeless = "Triplets need a ranking of two results, or a clicked result and an unclicked one."
    return _draw(groups, anchors, others, scores.astype(float), 0, n, random_state, hopeless)


def _as_rated_pairs(ratings: Any) -> tuple[Longs, Doubles]:
    if issparse(ratings):
        entries = ratings.tocoo()
        return np.column_stack([entries.row, entries.col]).astype(np.int64), entries.data + 0.0
    if isinstance(ratings, Mapping):
        ratings = [(*pair, rating) for pair, rating in ratings.items()]
    table = np.array(ratings if hasattr(ratings, "shape") else list(ratings), np.float64)
    is_square = table.ndim == 2 and len(table) == table.shape[1]
    if is_square and (len(table) != 3 or np.array_equal(table, table.T, equal_nan=True)):
        for triangle in (np.tril_indices_from(table, -1), np.triu_indices_from(table, 1)):
            if not table[triangle].any():
                table[triangle] = np.nan
        return np.argwhere(~np.isnan(table)), table[~np.isnan(table)]
    if table.shape[1:] != (3,):
        raise ValueError(
            f"ratings must be rows of (a, b, rating) or a square matrix, not shape {table.shape}."
        )
    return row_numbers("ratings", table[:, :2]), table[:, 2]


def _scored_results(position: int, ranking: Any) -> tuple[int, dict[int, int]]:
    name = f"Ranking {position}"
    parts = list(ranking) if np.iterable(ranking) else []
    if len(parts) not in (2, 3) or np.iterable(parts[0]) or not all(map(np.iterable, parts[1:])):
        raise ValueError(
            f"{name} is {ranking!r}, not (anchor, results) or (anchor, results, clicked)."
        )
    (anchor,), results = _rows(name, parts[:1]), list(dict.fromkeys(_rows(name, parts[1])))
    if len(parts) == 2:
        return anchor, {result: -place for place, result in enumerate(results)}
    clicked = set(_rows(name, parts[2]))
    if unknown := clicked.difference(results):
        raise ValueError(f"{name} has clicks on {sorted(unknown)}, which are not in its results.")
    last = max((place for place, result in enumerate(results) if result in clicked), default=-1)
    return anchor, {result: int(result in clicked) for result in results[: last + 2]}


def _rows(name: str, values: Any) -> list[int]:
    """An array for each short list would take most of the time."""
    rows = list(values)
    are_plain = all(type(row) is int and 0 <= row < MAX_ROW for row in rows)
    return rows if are_plain else row_numbers(name, rows).tolist()


def _draw(
    groups: Longs,
    anchors: Longs,
    others: Longs,
    scores: Doubles,
    min_difference: float,
    n: int,
    random_state: RandomSource,
    hopeless: str,
) -> Longs:
    """Draw evenly from all pairs within a group whose scores differ enough."""
    levels, level = np.unique(scores, return_inverse=True)
    rounding = 1e-9 * np.abs(levels)  # 0.3 − 0.1 falls just short of 0.2
    reach = np.searchsorted(levels, levels - min_difference + rounding, "right")
    reach = np.minimum(reach, np.searchsorted(levels, levels - rounding))[level]

    # Sorted by group and score, the entries that an entry beats are the first of its group.
    keys = groups * len(levels) + level
    order = np.argsort(keys, kind="stable")
    firsts = np.searchsorted(keys[order], groups * len(levels))
    beaten = np.searchsorted(keys[order], groups * len(levels) + reach) - firsts
    if not beaten.any():
        raise NoTripletsError(hopeless)
    random = generator(random_state)
    closer = random.choice(len(beaten), n, p=beaten / beaten.sum())
    farther = order[firsts[closer] + random.integers(beaten[closer])]
    return np.column_stack([anchors[closer], others[closer], others[farther]])
