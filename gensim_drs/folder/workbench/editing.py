"""The forms that change the topics. Each calls the folder's method of the same name."""

import numpy as np
from flask import abort, g, request, url_for
from werkzeug import Response

from gensim_drs.folder.drs_folder import DrsFolder
from guided_topics.core.messages import counted
from guided_topics.workbench.bench import Step
from guided_topics.workbench.listing import Page
from guided_topics.workbench.pages import back, require_fresh, show, take

from .browsing import explorer, listing_of, pages

_STEPS = 30


def _step(title: str, step: Step) -> Response:
    """Stay on the form's page, unless that is of a topic which the step takes away."""
    origin, earlier = back(), g.folder.topic_ids

    def next_page(folder: DrsFolder) -> str:
        gone = (url_for("pages.topic", topic=id) for id in earlier if id not in folder.topic_ids)
        return url_for("pages.home") if origin.partition("?")[0] in gone else origin

    return take(title, step, next_page)


@pages.post("/topics/<int:topic>/rename")
def rename(topic: int) -> Response:
    name = request.form["name"]
    return _step("Renaming a topic", lambda folder: folder.rename(topic, name))


@pages.post("/merge")
def merge() -> Response:
    topics = request.form.getlist("topic", int)
    return _step("Merging topics", lambda folder: folder.merge(topics))


@pages.post("/topics/<int:topic>/split")
def split(topic: int) -> Response:
    into = request.form.get("into", 2, int)
    return _step("Splitting a topic", lambda folder: folder.split(topic, into))


@pages.post("/topics/<int:topic>/drop")
def drop(topic: int) -> Response:
    return _step("Dropping a topic", lambda folder: folder.drop(topic))


@pages.post("/add")
def add() -> Response:
    name, words = request.form["name"], request.form["words"]
    entries = [entry.strip() for entry in words.split("," if "," in words else None)]

    def newest(folder: DrsFolder) -> str:
        return url_for("pages.topic", topic=max(folder.topic_ids))

    return take("Adding a topic", lambda folder: folder.add(name, [*filter(None, entries)]), newest)


@pages.post("/move")
def move() -> Response:
    """A line of a list stands for its repeats in that list, which the form names again."""
    require_fresh()
    form, state = request.form, explorer()
    topic, rows = form.get("topic", type=int), np.array(form.getlist("row", int), object)
    if topic is None or not len(rows) or not all(0 <= row < len(state.main) for row in rows):
        abort(400, "Choose some texts, and a topic to move them to.")
    if "listed" in form:
        rows = state.with_repeats(
            rows.tolist(), listing_of(form, form.get("listed", type=int)).rows
        )
    ids = [g.folder.documents.ids[row] for row in rows]
    return take(f"Moving {counted(len(ids), 'text')}", lambda folder: folder.move(topic, ids))


@pages.post("/undo")
def undo() -> Response:
    return _step("Undoing a step", lambda folder: folder.undo())


@pages.get("/history")
def history() -> str:
    steps = list(enumerate(g.folder.steps, 1))[::-1]
    return show("history", page=Page.of(steps, _STEPS))
