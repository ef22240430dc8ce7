"""A sample of the documents as islands, one for each topic.

Topics that share documents lie near each other. An island's area is its number of documents. The
surest lie in its middle, and the doubtful on the shore that faces their second topic.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from guided_topics.report.views.topic_map import principal_components

from .explorer import Explorer

WIDTH, HEIGHT = 1160, 560
MOST_DOTS = 2500
_LAND = 0.25
"""The share of the map that the islands cover."""
_SHORE, _LETTER, _LINE = 5, 8, 16
_MOST_NAMES, _NAME_LENGTH = 40, 22


class Islands(NamedTuple):
    centres: np.ndarray
    radii: np.ndarray
    names: list[str]
    """Where there are many topics, the smaller go by their ids."""
    rows: np.ndarray
    positions: np.ndarray
    """Of the sampled rows."""


def islands_of(explorer: Explorer) -> Islands:
    random = np.random.default_rng(0)
    drawn = random.permutation(len(explorer.main))
    rows = drawn[explorer.main[drawn] >= 0][:MOST_DOTS]
    shares = np.array(explorer.sizes) / max(sum(explorer.sizes), 1)
    radii = np.clip(np.sqrt(shares * _LAND * WIDTH * HEIGHT / np.pi), 5, HEIGHT / 3)
    named = explorer.by_size[: _MOST_NAMES if len(radii) <= _MOST_NAMES else _MOST_NAMES // 2]
    names = [
        _shortened(topic.name) if column in named else str(topic.id)
        for column, topic in enumerate(explorer.topics)
    ]
    centres = _apart(principal_components(explorer.folder.results.topics[rows]), radii, names)
    positions = np.empty(len(rows), complex)
    for column in np.unique(explorer.main[rows]):
        own = np.flatnonzero(explorer.main[rows] == column)
        own = own[np.argsort(-explorer.leads[rows[own]], kind="stable")]
        towards = np.angle(centres[explorer.rivals[rows[own]]] - centres[column])
        positions[own] = centres[column] + radii[column] * _sunflower(towards)
    return Islands(centres, radii, names, rows, positions)


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…"


def _sunflower(angles: np.ndarray) -> np.ndarray:
    """Spread points evenly over the unit disc from the middle outwards, each near its angle."""
    steps = np.arange(len(angles))
    grid = np.sqrt((steps + 0.5) / len(steps)) * np.exp(1j * steps * np.pi * (3 - 5**0.5))
    positions = np.empty_like(grid)
    for ring in np.split(steps, 3 * np.arange(1, int((len(steps) / 3) ** 0.5) + 1) ** 2):
        points, taken = linear_sum_assignment(-np.cos(angles[ring, None] - np.angle(grid[ring])))
        positions[ring[points]] = grid[ring[taken]]
    return positions


def _apart(components: np.ndarray, radii: np.ndarray, names: list[str]) -> np.ndarray:
    """Spread the centres over the map, then part the boxes that hold an island and its name."""
    ranks = (np.argsort(np.argsort(components, axis=0), axis=0) + 0.5) / len(radii)
    points = ranks * [WIDTH, HEIGHT]
    widths = np.maximum(radii + _SHORE, [_LETTER * len(name) / 2 + 3 for name in names])
    halves = np.column_stack([widths, radii + _SHORE + _LINE / 2])
    for _ in range(min(150, 1_000_000 // len(radii) ** 2)):
        offsets = points.T[:, :, None] - points.T[:, None]
        overlaps = np.maximum(halves.T[:, :, None] + halves.T[:, None] - np.abs(offsets), 0)
        pushes = offsets * (overlaps.min(axis=0) / (np.hypot(*offsets) + 1e-9))
        points = np.clip(points + 0.6 * pushes.sum(axis=2).T, halves, [WIDTH, HEIGHT] - halves)
    return points @ [1, 1j] - 0.5j * _LINE
