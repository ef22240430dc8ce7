"""Where each topic lies on the map, and where its name fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from guided_topics.core.projection import topic_coordinates
from guided_topics.report.results import TopicSummary

# In pixels: the map on a wide screen, where it shows names. Narrower maps scale down without them.
WIDTH, HEIGHT = 960, 520
_MARGIN, _LETTER, _LINE = 44, 6.6, 15
_NAME_LENGTH = 30


class Bubble(NamedTuple):
    topic: TopicSummary
    share: float
    x: float
    y: float
    radius: float
    name: tuple[float, float, str] | None
    """The centre and text of its name, if there is room."""


def bubbles(
    topics: Sequence[TopicSummary], shares: np.ndarray, mixtures: np.ndarray
) -> list[Bubble]:
    radii = np.clip(np.sqrt(shares) * 95, min(14, 140 / len(topics) ** 0.5), _MARGIN - 4)
    points = _spread(principal_components(mixtures), radii)
    taken = [np.r_[p - r, p + r] for p, r in zip(points, radii, strict=True)]
    return [
        Bubble(
            topics[at],
            share=float(shares[at]),
            x=float(points[at, 0]),
            y=float(points[at, 1]),
            radius=float(radii[at]),
            name=_place_name(topics[at].name, points[at], radii[at], taken),
        )
        for at in np.argsort(-shares, kind="stable")
    ]


def principal_components(mixtures: np.ndarray) -> np.ndarray:
    """Two for each topic, from its shares of the documents, as in the SLTM paper's Figure 3.

    Shares are first made into standard scores of their roots. Raw, the largest two or three
    topics would take an axis each, and leave the rest in one heap.
    """
    roots = np.sqrt(mixtures[:: len(mixtures) // 20_000 + 1], dtype=np.float64)
    points = topic_coordinates((roots - roots.mean(axis=0)) / (roots.std(axis=0) + 1e-12))
    points *= np.sign(points[np.abs(points).argmax(axis=0), range(len(points))])
    return np.pad(points, ((0, 0), (0, 1)))[:, :2]


def _spread(components: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Fill the map, then nudge apart the bubbles that overlap."""
    size = np.array([WIDTH, HEIGHT])
    centred = components - (components.max(axis=0) + components.min(axis=0)) / 2
    spans = np.maximum(np.ptp(components, axis=0), 1e-3 * np.ptp(components) + 1e-12)
    points = size / 2 + centred / spans * (size - [5 * _MARGIN, 3 * _MARGIN])
    turns = np.arange(len(points)) * 2.4  # topics in the very same place must part somehow
    points += 0.01 * np.column_stack([np.cos(turns), np.sin(turns)])
    wanted = radii[:, None] + radii + min(22, 400 / len(radii))
    for _ in range(60 if len(points) <= 500 else 0):
        axes = points.T.copy()
        offsets = axes[:, None] - axes[:, :, None]  # axes × others × topics
        distances = np.sqrt(offsets[0] ** 2 + offsets[1] ** 2) + 1e-9
        points += 0.3 * (offsets * (np.maximum(wanted - distances, 0) / distances)).sum(axis=1).T
        points = np.clip(points, _MARGIN, size - _MARGIN)
    return points


def _place_name(
    name: str, point: np.ndarray, radius: float, taken: list[np.ndarray]
) -> tuple[float, float, str] | None:
    """The first free side of a bubble, for the whole name or else its first word."""
    boxes = np.array(taken)
    for text in (name[:_NAME_LENGTH], name.partition(", ")[0][:_NAME_LENGTH]):
        half = np.array([_LETTER * sum(1 + (c >= "\u2e80") for c in text), _LINE]) / 2
        for side in ([0, 1], [0, -1], [1, 0], [-1, 0]):
            centre = point + side * (half + radius + 2)
            low, high = centre - half, centre + half
            is_free = not ((low < boxes[:, 2:]) & (high > boxes[:, :2])).all(axis=1).any()
            if is_free and (low >= 0).all() and (high <= [WIDTH, HEIGHT]).all():
                taken.append(np.r_[low, high])
                return float(centre[0]), float(centre[1]), text
    return None
