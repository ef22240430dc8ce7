"""“Which is more like this one?”, and the refit that learns from the answers."""

from functools import lru_cache

from flask import abort, g, redirect, request, url_for
from werkzeug import Response

from gensim_drs.folder.drs_folder import DrsFolder
from guided_topics.core.messages import counted
from guided_topics.report.excerpts import excerpt
from guided_topics.text.repeats import fingerprint
from guided_topics.workbench.pages import recording, show, take

from .browsing import pages

_BATCH = 25
_SHOWN_CHARACTERS = 1500


@pages.get("/questions")
def questions() -> str:
    answers, documents = g.folder.answers(), g.folder.documents
    asked = {_key(*answer[:3]) for answer in answers}
    batch = _batch(g.folder, len(answers) // _BATCH)
    rows = next((rows for rows in batch if _key(*rows) not in asked), [])
    return show(
        "questions",
        rows=rows,
        seen=_seen(rows),
        texts=[excerpt(documents, row, size=_SHOWN_CHARACTERS) for row in rows],
        number=len(answers) + 1,
        unfitted=len(g.folder.triplets()) - len(g.folder.fitted_triplets),
        enough=_BATCH,
    )


@pages.post("/questions")
def answer() -> Response:
    """An answer outlives edits and refits, so it is stale only if its texts have changed."""
    rows, choice = request.form.getlist("row", int), request.form["choice"]
    if len(set(rows)) != 3 or len(rows) != 3 or choice not in ("1", "2", "skip"):
        abort(400, "An answer is a choice between two texts.")
    anchor, closer, farther = (rows[0], rows[2], rows[1]) if choice == "2" else rows
    with recording():
        is_there = all(0 <= row < len(g.folder.documents) for row in rows)
        if not is_there or _seen(rows) != request.form["seen"]:
            abort(409, "The folder now holds other texts, so this answer was not saved.")
        if any(_key(*rows) == _key(*earlier[:3]) for earlier in g.folder.answers()):
            abort(409, "That question was answered already, perhaps in another tab.")
        g.folder.add_answer(anchor, closer, farther, skipped=choice == "skip")
    return redirect(url_for("pages.questions"), 303)


@pages.post("/refit")
def refit() -> Response:
    answers = len(g.folder.triplets()) - len(g.folder.given_triplets)
    title = f"Refitting with {counted(answers, 'answer')}"
    return take(title, lambda folder: folder.refit(progress=False), wait=False)


@lru_cache(maxsize=1)
def _batch(folder: DrsFolder, number: int) -> list[list[int]]:
    """Kept, so that a reload shows the same question."""
    return folder.questions(_BATCH)


def _key(anchor: int, *candidates: int) -> tuple[int, frozenset[int]]:
    return anchor, frozenset(candidates)


def _seen(rows: list[int]) -> str:
    return "".join(fingerprint(g.folder.documents.texts[row]) for row in rows)
