"""The pages that only read: the topics, their texts, their tree and their map."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from flask import Blueprint, abort, g, request

from guided_topics.report.views.groups import group_views
from guided_topics.report.views.tree import tree_layout
from guided_topics.text.search import ALL_WORDS
from guided_topics.workbench.app import colour_of
from guided_topics.workbench.listing import Page
from guided_topics.workbench.pages import show

from . import document_map
from .explorer import Explorer, explorer_of

_CARDS, _LINES, _TYPICAL = 60, 40, 2
_TIP, _LONGEST_TEXT = 160, 20_000

pages = Blueprint("pages", __name__)


class Listing(NamedTuple):
    rows: np.ndarray
    words: list[str]
    """Those that were searched for."""
    hits: list[Any]
    """The topics nearest to them."""
    complete: np.ndarray
    """Those of the rows that have all of the words."""
    group: str
    """The column and the name of the group that the rows are in, if one was chosen."""


def explorer() -> Explorer:
    return explorer_of(g.folder)


def column_of(topic: int) -> int:
    if topic not in explorer().columns:
        abort(404, f"There is no topic {topic} now. It may have been merged or dropped.")
    return explorer().columns[topic]


def listing_of(filters: Mapping[str, str], topic: int | None) -> Listing:
    """The texts that a list shows, over all its pages."""
    state, order = explorer(), filters.get("show")
    rows, words, hits = np.arange(len(state.main)), list[str](), []
    grades = np.zeros_like(rows)
    if topic is not None:
        rows = (state.doubtful if order == "doubtful" else state.typical)(column_of(topic))
    elif order:
        rows = state.leftovers.get(order, rows)
    if query := filters.get("q", "").strip():
        found = g.folder.search(query, top=len(state.main))
        matches = np.array([hit.row for hit in found.documents], int)
        rows = rows[np.isin(rows, matches)] if order else matches[np.isin(matches, rows)]
        match = g.folder.text_index.match(query)
        words, hits, grades = match.words or query.split(), found.topics[:4], match.grades
    if group := filters.get("group"):
        by = next((by for by, groups in state.groups.items() if group in groups), None)
        if by is None:
            abort(404, "The folder has no such group now.")
        rows = rows[np.isin(rows, state.groups[by][group].rows)]
        group = f"{by}: {state.groups[by][group].name}"
    return Listing(rows, words, hits, rows[grades[rows] >= ALL_WORDS], group or "")


@pages.get("/")
def home() -> str:
    state = explorer()
    page = Page.of(state.by_size, _CARDS)
    cards = [
        (state.topics[column], g.folder.analysis.sizes[column], _typical(state, column))
        for column in page.items
    ]
    return show("home", state=state, page=page, cards=cards)


@pages.get("/topics/<int:topic>")
def topic(topic: int) -> str:
    state, column = explorer(), column_of(topic)
    own = state.topics[column]
    groups = group_views(g.folder.analysis, [column])
    nearest = state.nearest(column)
    sizes = {"size": state.sizes[column], "mentioned": g.folder.analysis.sizes[column]}
    return show("topic", topic=own, groups=groups, nearest=nearest, **sizes, **_list(topic))


@pages.get("/texts")
def texts() -> str:
    return show("texts", **_list(None))


@pages.get("/texts/<int:row>")
def text(row: int) -> str:
    state, results = explorer(), g.folder.results
    if row >= len(state.main):
        abort(404, "There is no such text.")
    shares = results.topics[row] * results.known[row]
    mixture = [
        (state.topics[at], float(shares[at])) for at in np.argsort(-shares)[:5] if shares[at]
    ]
    documents = g.folder.documents
    cells = {name: column[row] for name, column in documents.columns.items() if column[row]}
    cells.pop(documents.reading.text_column, None)
    line = state.line(row, size=_LONGEST_TEXT)
    return show("text", state=state, line=line, mixture=mixture, cells=cells)


@pages.get("/tree")
def tree() -> str:
    state, layout = explorer(), None
    if len(state.topics) > 2:
        layout = tree_layout(g.folder.model.topic_tree(), state.topics, _colours(state))
    return show("branches", state=state, tree=layout)


@pages.get("/map")
def islands() -> str:
    state = explorer()
    islands, colours = document_map.islands_of(state), _colours(state)
    dots: list[list[Any]] = [[] for _ in state.topics]
    for row, point in zip(islands.rows.tolist(), islands.positions.tolist(), strict=True):
        start = " ".join((text := g.folder.documents.texts[row])[:_TIP].split())
        if len(text) > _TIP:
            start += "…"
        rival = colours[state.rivals[row]] if state.is_close[row] else None
        dots[state.main[row]].append((row, round(point.real), round(point.imag), start, rival))
    drawn = zip(
        state.topics,
        islands.names,
        islands.centres.tolist(),
        islands.radii.tolist(),
        dots,
        strict=True,
    )
    size = document_map.WIDTH, document_map.HEIGHT
    return show("islands", state=state, islands=list(drawn), sampled=len(islands.rows), size=size)


def _colours(state: Explorer) -> list[str]:
    return [colour_of(topic.id) for topic in state.topics]


def _typical(state: Explorer, column: int) -> list[Any]:
    # One text can take as many of the first places as it has copies.
    rows = state.distinct(state.typical(column, _TYPICAL * state.most_copies))[:_TYPICAL]
    return [state.line(row, size=130).excerpt for row in rows.tolist()]


def _list(topic: int | None) -> dict[str, Any]:
    state, listing = explorer(), listing_of(request.args, topic)
    page = Page.of(state.distinct(listing.rows), _LINES)
    lines = [state.line(row, listing.words) for row in page.items.tolist()]
    return {"state": state, "listing": listing, "page": page, "lines": lines}
