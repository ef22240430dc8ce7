"""How topics join into larger themes, and which pairs may be one subject."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list

from guided_topics.report.page import View
from guided_topics.report.results import TopicSummary

_MOST_MERGES, _SHOWN_WORDS = 5, 6


def tree_view(
    tree: np.ndarray,
    topics: Sequence[TopicSummary],
    colours: Sequence[str],
    kept_apart: Collection[int] = (),
) -> View | None:
    if len(topics) < 3:
        return None
    return View.of("tree", "Tree", **tree_layout(tree, topics, colours, kept_apart))


def tree_layout(
    tree: np.ndarray,
    topics: Sequence[TopicSummary],
    colours: Sequence[str],
    kept_apart: Collection[int] = (),
) -> dict[str, Any]:
    """`tree` is a linkage of the topics' columns. Two columns in `kept_apart` are no merge."""
    order, heights = leaves_list(tree), tree[:, 2]
    # The lowest join is near the names, so that the width goes to what differs.
    xs = [0.0] * len(topics) + (8 + 90 * (heights - heights[0]) / (np.ptp(heights) or 1)).tolist()
    ys, lines = (np.argsort(order) + 0.5).tolist(), []
    for join, (one, other) in enumerate(tree[:, :2].astype(int).tolist(), len(topics)):
        ys.append((ys[one] + ys[other]) / 2)
        lines.append(f"M{xs[one]:.1f} {ys[one]:.2f}H{xs[join]:.1f}V{ys[other]:.2f}H{xs[other]:.1f}")
    merges = [
        ([(topics[at], colours[at]) for at in pair], _shared_words(*(topics[at] for at in pair)))
        for pair in tree[heights < np.median(heights), :2].astype(int).tolist()
        if max(pair) < len(topics) and not all(at in kept_apart for at in pair)
    ]
    leaves = [(topics[at], colours[at]) for at in order]
    return {"leaves": leaves, "path": "".join(lines), "merges": merges[:_MOST_MERGES]}


def _shared_words(one: TopicSummary, other: TopicSummary) -> list[str]:
    return [word for word, _ in one.words if word in dict(other.words)][:_SHOWN_WORDS]
