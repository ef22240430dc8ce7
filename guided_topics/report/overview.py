"""The views that every report has: the topics, their map, their groups and the training curve."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.text.words import Splitter

from . import topic_map
from .charts import Axis, Chart
from .excerpts import Excerpt, excerpt
from .groups import groups_view
from .leanings import leanings_of, membership
from .leftovers import different
from .page import View
from .results import Results, TopicSummary

_TYPICAL = 5
_MOST_LABELS = 30
_SHORT_TEXT = 400


class _Card(NamedTuple):
    topic: TopicSummary
    colour: str
    size: int
    note: str
    typical: list[Excerpt]


def topic_views(
    documents: Documents, topics: Sequence[TopicSummary], results: Results, splitter: Splitter
) -> list[View | None]:
    colours, notes, legend = leanings_of(documents, results)
    sizes, noun = results.members.sum(axis=0).tolist(), noun_of(documents, results)
    cards = [
        _Card(
            topic,
            colours[at],
            sizes[at],
            notes[at],
            _typical(documents, results, at, topic, splitter),
        )
        for at, topic in enumerate(topics)
    ]
    cards.sort(key=lambda card: (-card.size, -card.topic.share))
    listing = {
        "cards": cards, "noun": noun, "total": int(results.answered.sum()),
        "has_mentions": results.mentions is not None,
    }  # fmt: skip
    bubbles = topic_map.bubbles(topics, results.topics[results.known])
    by_id = dict(zip(results.topic_ids, colours, strict=True))
    size, by_size = (topic_map.WIDTH, topic_map.HEIGHT), [card.topic for card in cards]
    views: list[View | None] = [
        View.of("sizes", "At a glance", **listing),
        View.of("topics", "Topics", **listing, shown=2 if noun == "answer" else 1),
    ]
    for number, (column, values) in enumerate(documents.groupings.items(), 1):
        view = groups_view(column, values, by_size, colours, results)
        views.append(view if number == 1 else replace(view, name=f"groups_{number}"))
    return [
        *views,
        labels_view(documents, topics, colours, results),
        View.of("map", "Map", bubbles=bubbles, colours=by_id, legend=legend, size=size),
    ]


def noun_of(documents: Documents, results: Results) -> str:
    """What to call a text: short ones whose mentions are counted are answers."""
    is_short = np.median([len(text) for text in documents.texts]) < _SHORT_TEXT
    return "answer" if is_short and results.mentions is not None else "document"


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


def _typical(
    documents: Documents, results: Results, column: int, topic: TopicSummary, splitter: Splitter
) -> list[Excerpt]:
    """The different texts that have most of a topic and are most like it, where it leads."""
    rows = np.flatnonzero((results.main == column) & results.members[:, column])
    fits = results.topics[rows, column]
    if results.novelty is not None:
        fits = fits * (1 - results.novelty[rows])
    best = rows[np.argsort(-fits, kind="stable")[:1000]].tolist()
    words = [word for word, _ in topic.words]
    chosen = islice(different(documents, best), _TYPICAL)
    return [excerpt(documents, row, words, splitter=splitter) for row in chosen]
