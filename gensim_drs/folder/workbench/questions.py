"""The page that asks the folder's questions, and the refit that learns from the answers."""

from flask import abort, current_app, g, redirect, request, url_for
from werkzeug import Response

from gensim_drs.folder.asking import Question
from guided_topics.core.messages import counted
from guided_topics.report.excerpts import excerpt
from guided_topics.workbench.pages import bench, recording, show, take

from .browsing import pages

_WORTH_A_REFIT = 25
_SHOWN_CHARACTERS = 1500


@pages.get("/questions")
def questions() -> str:
    folder = g.folder
    question, count = folder.question(), len(folder.answers())
    rows = (question.row, *question.candidates) if question else ()
    after, notice = current_app.extensions.get("last_answer", (None, ""))
    return show(
        "questions",
        question=question,
        rows=rows,
        texts=[excerpt(folder.documents, row, size=_SHOWN_CHARACTERS) for row in rows],
        number=count + 1,
        notice=notice if after == count else "",
        unfitted=folder.new_answers(),
        enough=_WORTH_A_REFIT,
    )


@pages.post("/questions")
def answer() -> Response:
    """An answer outlives edits and refits, so it is stale only if its texts have changed."""
    rows, choice, folder = request.form.getlist("row", int), request.form["choice"], g.folder
    choices = {"none": None} | {str(at + 1): at for at in range(len(rows) - 1)}
    if len(rows) < 2 or choice not in (*choices, "skip"):
        abort(400, "An answer is one of the candidates, none of them, or a skip.")
    seen = tuple(request.form["seen"].split())
    question = Question(rows[0], tuple(rows[1:]), 0, (), True, seen)
    with recording():
        if any(
            (each.row, *each.candidates) == (*rows,) for each in folder.answers() if not each.judge
        ):
            abort(409, "That question was answered already, perhaps in another tab.")
        if choice == "skip":
            folder.skip(question)
            return _next_question("Skipped.")
        return _next_question(folder.answer(question, choices[choice]).summary)


@pages.post("/questions/take-back")
def take_back() -> Response:
    entries = g.folder.entries()
    if request.form["number"] != str(len(entries)) or not entries:
        abort(409, "That is no longer the last answer, so it was not taken back.")
    if bench().is_busy or (entries[-1].is_learned and not entries[-1].answer.skipped):
        return take("Taking back the last answer", lambda folder: folder.take_back())
    with recording():
        g.folder.take_back()
        return _next_question("Took back the last answer.")


@pages.post("/refit")
def refit() -> Response:
    title = f"Refitting with {counted(g.folder.new_answers(), 'answer')}"
    return take(title, lambda folder: folder.refit(progress=False), wait=False)


def _next_question(notice: str) -> Response:
    """The notice holds until the number of answers changes."""
    current_app.extensions["last_answer"] = len(g.folder.answers()), notice
    return redirect(url_for("pages.questions"), 303)
