"""How topics lean to the labels or values that guided them, and so which colour each has."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from guided_topics.files.documents import Documents

from .charts import ACCENT, GREY, PALETTE, Scale, blend
from .page import percent
from .results import Results


class Leanings(NamedTuple):
    colours: list[str]
    notes: list[str]
    legend: dict[str, str]
    """Colours by what they stand for."""


def leanings_of(documents: Documents, results: Results) -> Leanings:
    if documents.labels:
        return _to_labels(documents.labels, results)
    if documents.values:
        return _to_values(documents.values, results, str(documents.reading.value_column))
    count = results.topics.shape[1]
    return Leanings([ACCENT] * count, [""] * count, {})


def membership(labels: Sequence[Any], known: np.ndarray) -> tuple[list[str], csr_array]:
    """The labels, commonest first, and which known texts have each: labels × documents."""
    pairs = [
        (label, row)
        for row, given in enumerate(labels)
        for label in ([given] if isinstance(given, str) else given or ())
        if known[row]
    ]
    sizes = Counter(label for label, _ in pairs)
    names = sorted(sizes, key=lambda label: (-sizes[label], label))
    numbers = {label: number for number, label in enumerate(names)}
    places = [numbers[label] for label, _ in pairs], [row for _, row in pairs]
    return names, csr_array((np.ones(len(pairs)), places), (len(names), len(labels)))


def _to_labels(labels: Sequence[Any], results: Results) -> Leanings:
    names, members = membership(labels, results.known)
    totals = members @ results.topics
    # By each label's mean, or a very common label would claim every topic.
    owners = (totals / members.sum(axis=1)[:, None]).argmax(axis=0).tolist()
    whole = results.topics[members.sum(axis=0) > 0].sum(axis=0, dtype=np.float64)
    coloured = sorted(sorted(set(owners))[: len(PALETTE)], key=names.__getitem__)
    colours = dict(zip(coloured, PALETTE, strict=False))
    legend = {names[owner]: colour for owner, colour in colours.items()}
    notes = [
        f"{percent(totals[owner, topic] / whole[topic])} of it is in texts labelled {names[owner]}"
        for topic, owner in enumerate(owners)
    ]
    return Leanings([colours.get(owner, GREY) for owner in owners], notes, legend)


def _to_values(values: Sequence[Any], results: Results, column: str) -> Leanings:
    scale = Scale.of(values)
    numbers = scale.numbers(values)
    rows = results.known & ~np.isnan(numbers)
    means = numbers[rows] @ results.topics[rows] / results.topics[rows].sum(axis=0)
    parts = (means - means.min()) / (np.ptp(means) or 1)
    legend = {
        f"{column} {scale.spell(means.min())}": blend(0),
        f"{column} {scale.spell(means.max())}": blend(1),
    }
    notes = [f"mean {column} {scale.spell(mean)}" for mean in means]
    return Leanings(list(map(blend, parts)), notes, legend)
