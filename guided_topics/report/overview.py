"""The views that every report has: the topics, their map, their groups and the training curve."""

from collections.abc import Mapping, Sequence

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.text.repeats import fingerprint

from . import topic_map
from .charts import Axis, Chart
from .excerpts import Excerpt, excerpt
from .groups import groups_view
from .leanings import leanings_of, membership
from .page import View
from .results import Results, TopicSummary

_TYPICAL = 4
_MOST_LABELS = 30


def topic_views(
    documents: Documents, topics: Sequence[TopicSummary], results: Results
) -> list[View | None]:
    colours, notes, legend = leanings_of(documents, results)
    by_size = sorted(topics, key=lambda topic: -topic.share)
    cards = [
        (topic, colours[topic.id], notes[topic.id], _typical(documents, topic, results))
        for topic in by_size
    ]
    bubbles = topic_map.bubbles(topics, results.topics[results.known])
    size = topic_map.WIDTH, topic_map.HEIGHT
    views: list[View | None] = [
        View.of("topics", "Topics", cards=cards),
        View.of("map", "Map", bubbles=bubbles, colours=colours, legend=legend, size=size),
        labels_view(documents, topics, colours, results),
    ]
    if documents.groups is not None:
        column = str(documents.reading.by)
        views.append(groups_view(column, documents.groups, by_size, colours, results))
    return views


def labels_view(
    documents: Documents, topics: Sequence[TopicSummary], colours: Sequence[str], results: Results
) -> View | None:
    """Each label's mean share of each topic."""
    if not documents.labels:
        return None
    names, members = membership(documents.labels, results.known)
    shown = sorted(range(len(names))[:_MOST_LABELS], key=names.__getitem__)
    table = members[shown] @ results.topics / members[shown].sum(axis=1)[:, None]
    order = np.lexsort([-table.max(axis=0), table.argmax(axis=0)])
    return View.of(
        "labels",
        "Labels by topic",
        labels=[names[label] for label in shown],
        rows=[(topics[at], colours[at], table[:, at].tolist()) for at in order],
        largest=float(table.max()),
        left_out=len(names) - len(shown),
    )


def training_view(
    step: str, curves: Mapping[str, Sequence[float]], note: str, shares: Sequence[str] = ()
) -> View:
    """A chart for each curve. Those named in `shares` run from 0 to 1."""
    charts = []
    for title, values in curves.items():
        steps = np.arange(1, len(values) + 1)
        y = Axis.of_shares([*values, 0.9, 1]) if title in shares else Axis.over(values)
        charts.append(
            Chart(title, Axis.over([0, max(len(values), 5)], step), y).line(steps, values)
        )
    return View.of("training", "Training", charts=charts, note=note)


def _typical(documents: Documents, topic: TopicSummary, results: Results) -> list[Excerpt]:
    """The different texts that have most of a topic, among those in which it leads."""
    shares = results.topics[:, topic.id] * results.known
    words = [word for word, _ in topic.words]
    chosen: dict[str, Excerpt] = {}
    for row in np.argsort(-shares, kind="stable")[:1000].tolist():
        if len(chosen) == _TYPICAL or not shares[row]:
            break
        text = fingerprint(documents.texts[row])
        if text not in chosen and results.topics[row].argmax() == topic.id:
            chosen[text] = excerpt(documents, row, words)
    return list(chosen.values())
