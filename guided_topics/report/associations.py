"""Which of the labels or values that guided a fit each topic goes with, shown by its colour."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from guided_topics.files.documents import Documents

from .charts import ACCENT, GREY, PALETTE, Scale, blend
from .groups import membership
from .page import percent
from .results import Results


class Associations(NamedTuple):
    colours: list[str]
    notes: list[str]
    legend: dict[str, str]
    """The colour of each label, or of the lowest and the highest mean value."""


def associations_of(documents: Documents, results: Results) -> Associations:
    if documents.labels:
        return _to_labels(documents.labels, results)
    if documents.values:
        return _to_values(documents.values, results, str(documents.reading.value_column))
    count = results.topics.shape[1]
    return Associations([ACCENT] * count, [""] * count, {})


def _to_labels(labels: Sequence[Any], results: Results) -> Associations:
    names, members = membership(labels, results.known)
    totals = members @ results.topics
    # Each label's mean decides, or a very common label would claim every topic.
    owners = (totals / members.sum(axis=1)[:, None]).argmax(axis=0).tolist()
    whole = results.topics[members.sum(axis=0) > 0].sum(axis=0, dtype=np.float64)
    coloured = sorted(sorted(set(owners))[: len(PALETTE)], key=names.__getitem__)
    colours = dict(zip(coloured, PALETTE, strict=False))
    legend = {names[owner]: colour for owner, colour in colours.items()}
    notes = [
        f"{percent(totals[owner, topic] / whole[topic])} of it is in texts labelled {names[owner]}"
        for topic, owner in enumerate(owners)
    ]
    return Associations([colours.get(owner, GREY) for owner in owners], notes, legend)


def _to_values(values: Sequence[Any], results: Results, column: str) -> Associations:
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
    return Associations(list(map(blend, parts)), notes, legend)
