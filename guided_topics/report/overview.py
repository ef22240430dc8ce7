"""The views that both kinds of report share, and the order in which a reader meets them."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from .analysis import Analysis
from .arrays import largest_first
from .charts import Axis
from .excerpts import Excerpt
from .findings import Finding, findings_of, quoted_series
from .groups import membership, natural_order
from .page import View
from .results import TopicSummary
from .statistics.ratings import spell_rating
from .views import topic_map
from .views.groups import change_view, group_views

_QUOTES, _CANDIDATES = 4, 1000
_TELLING_LENGTH = 50
_MOST_LABELS = 30


class _Card(NamedTuple):
    topic: TopicSummary
    colour: str
    size: int
    main: int
    """The number of texts whose main topic it is."""
    notes: list[str]
    quotes: list[Excerpt]


def figures_of(analysis: Analysis) -> dict[str, str]:
    figures = {f"{analysis.noun}s": f"{analysis.total:,}"}
    if analysis.results.unanswered:
        figures["non-answers, set apart"] = f"{analysis.results.unanswered:,}"
    return figures | {"topics": f"{len(analysis.topics):,}"}


def summary_of(analysis: Analysis) -> str:
    reading = analysis.documents.reading
    columns = reading.questions or [reading.text_column]
    return f"From the column{'s' if len(columns) > 1 else ''} {quoted_series(columns)}."


def findings_view(analysis: Analysis, first: Sequence[Finding] = ()) -> View:
    findings = [*first, *findings_of(analysis)]
    return View.of("findings", "Findings", findings=findings, tests=len(analysis.p_values))


def topic_views(analysis: Analysis) -> list[View | None]:
    """The topics at a glance, one by one, and by group."""
    cards = [_card(analysis, column) for column in analysis.by_size]
    listing = {
        "cards": cards, "noun": analysis.noun, "total": analysis.total,
        "has_mentions": analysis.results.mentions is not None,
    }  # fmt: skip
    shown = 2 if analysis.noun == "answer" or analysis.rating else 1
    return [
        View.of("sizes", "At a glance", **listing),
        change_view(analysis),
        ratings_view(analysis),
        View.of("topics", "Topics", **listing, shown=shown, quoter=analysis.quoter),
        *group_views(analysis, analysis.by_size),
        labels_view(analysis),
    ]


def map_view(analysis: Analysis) -> View:
    results, (colours, _, legend) = analysis.results, analysis.associations
    shares = np.array(analysis.sizes) / analysis.total
    return View.of(
        "map", "Map", legend=legend, size=(topic_map.WIDTH, topic_map.HEIGHT),
        bubbles=topic_map.bubbles(analysis.topics, shares, results.topics[results.known]),
        colours=dict(zip(results.topic_ids, colours, strict=True)),
    )  # fmt: skip


def ratings_view(analysis: Analysis) -> View | None:
    """The topics from the lowest effect on the rating to the highest."""
    if not (ratings := analysis.ratings) or not ratings.counts.any():
        return None
    figures = np.column_stack(ratings.estimates[:3])
    are_clear = analysis.are_clear(ratings.estimates)[:, 0]
    reach = np.nan_to_num(np.abs(figures[:, 0])).max() * 1.25 or 1
    positions = np.clip(Axis(-reach, reach, []).position(figures), 0, 100)
    rows = [
        {
            "topic": analysis.topics[at],
            "colour": analysis.associations.colours[at],
            "size": int(ratings.counts[at]),
            "mean": spell_rating(ratings.means[at]),
            "spread": spell_rating(ratings.deviations[at]),
            "effect": spell_rating(figures[at, 0], "+"),
            "interval": list(map(spell_rating, figures[at, 1:])),
            "positions": None if np.isnan(positions[at]).any() else positions[at].tolist(),
            "is_clear": are_clear[at],
        }
        for at in np.argsort(figures[:, 0], kind="stable").tolist()
    ]
    return View.of(
        "ratings", "Ratings", rows=rows, rating=analysis.rating,
        overall=spell_rating(ratings.overall), is_additive=ratings.is_additive,
    )  # fmt: skip


def labels_view(analysis: Analysis) -> View | None:
    """Each label's mean share of each topic."""
    if not (labels := analysis.documents.labels):
        return None
    results, colours = analysis.results, analysis.associations.colours
    names, members = membership(labels, results.known)
    shown = sorted(range(len(names))[:_MOST_LABELS], key=lambda at: natural_order(names[at]))
    table = members[shown] @ results.topics / members[shown].sum(axis=1)[:, None]
    order = np.lexsort([-table.max(axis=0), table.argmax(axis=0)])
    return View.of(
        "labels",
        "Labels by topic",
        labels=[names[label] for label in shown],
        rows=[(analysis.topics[at], colours[at], table[:, at].tolist()) for at in order],
        largest=float(table.max()),
        left_out=len(names) - len(shown),
    )


def _card(analysis: Analysis, column: int) -> _Card:
    topic, results, rating = analysis.shown_topics[column], analysis.results, analysis.rating
    colours, notes, _ = analysis.associations
    own = [notes[column]] if notes[column] else []
    rows = np.flatnonzero(results.main == column)
    main, rows = len(rows), rows[results.members[rows, column]]
    # A typical text has much of the topic, and is like its other texts. A lone word shows little.
    lengths = analysis.documents.lengths[rows]
    typicality = results.topics[rows, column] * np.minimum(lengths / _TELLING_LENGTH, 1) ** 0.5
    if results.novelty is not None:
        typicality = typicality * (1 - results.novelty[rows])
    rows = rows[largest_first(typicality, len(rows) if rating else _CANDIDATES)]
    if rating and (ratings := analysis.ratings) and ratings.counts[column]:
        own.append(f"mean {rating.name} {spell_rating(ratings.means[column])}")
    ends = (rating and rating.ends(rows)) or [rows]
    words, count = [word for word, _ in topic.words], _QUOTES // len(ends)
    quotes = [analysis.quoter.quotes(end[:_CANDIDATES].tolist(), count, words) for end in ends]
    in_turn = list(filter(None, chain(*zip_longest(*quotes))))
    return _Card(topic, colours[column], analysis.sizes[column], main, own, in_turn)
