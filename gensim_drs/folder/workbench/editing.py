"""The forms that change the topics. Each calls the folder's method of the same name."""

from collections.abc import Iterable

from flask import abort, g, request, url_for
from werkzeug import Response

from gensim_drs.folder.drs_folder import DrsFolder
from guided_topics.core.messages import counted
from guided_topics.workbench.bench import Step
from guided_topics.workbench.listing import page_of_steps
from guided_topics.workbench.pages import back, require_fresh, show, take

from .browsing import explorer, listing_of, pages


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
    if "by_size" in request.form:  # the ticks may come from several pages, in any order
        ranks = {g.folder.topic_ids[column]: at for at, column in enumerate(explorer().by_size)}
        topics.sort(key=lambda id: ranks.get(id, 0))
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
    name, words = request.form["name"], request.form["words"].split(",")
    return take("Adding a topic", lambda folder: folder.add(name, words), _newest_topic)


@pages.post("/gather")
def gather() -> Response:
    """Make a topic of just the texts that a search found."""
    require_fresh()
    name, listing = request.form["name"], listing_of(request.form, None)
    ids = _ids_of(listing.complete if request.form["texts"] == "complete" else listing.rows)
    return take("Adding a topic", lambda folder: folder.add(name, ids=ids), _newest_topic)


@pages.post("/hide")
def hide() -> Response:
    words = [*request.form.getlist("word"), *filter(str.strip, [request.form.get("words", "")])]
    if not words:
        abort(400, "Tick or type some words to hide.")
    return _step("Hiding words", lambda folder: folder.hide(words))


@pages.post("/move")
def move() -> Response:
    require_fresh()
    topic, rows = request.form.get("topic"), request.form.getlist("row", int)
    if not topic or not rows or not all(0 <= row < len(g.folder.documents) for row in rows):
        abort(400, "Choose some texts, and a topic to move them to.")
    ids = _ids_of(rows)
    return take(f"Moving {counted(len(ids), 'text')}", lambda folder: folder.move(topic, ids))


def _ids_of(rows: Iterable[int]) -> list[str]:
    return [g.folder.documents.ids[row] for row in rows]


def _newest_topic(folder: DrsFolder) -> str:
    return url_for("pages.topic", topic=max(folder.topic_ids))


@pages.post("/undo")
def undo() -> Response:
    return _step("Undoing a step", lambda folder: folder.undo())


@pages.get("/history")
def history() -> str:
    return show("history", page=page_of_steps(g.folder))
