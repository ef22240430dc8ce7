"""How well the model does, the retraining that should improve it, and a text to try it on."""

from functools import lru_cache
from typing import Any

import numpy as np
from flask import Blueprint, abort, g, request, url_for
from werkzeug import Response

from guided_topics.core.messages import counted
from guided_topics.evaluation.predictions import score_name
from guided_topics.report.charts import Axis, Chart, Scale
from guided_topics.workbench.listing import page_of_steps
from guided_topics.workbench.pages import bench, show, take
from spacy_sltm.folder.report import spell_score
from spacy_sltm.folder.reviewing.entries import entries_of, spell
from spacy_sltm.folder.sltm_folder import SltmFolder

_HEADLINES = {"classification": "accuracy", "multilabel": "micro_f", "regression": "mae"}
_LONGEST_TEXT, _LIKELIEST = 5000, 6
_FAINTEST = 0.1
_RETRAINING = "Retraining"

pages = Blueprint("pages", __name__)
_report_of = lru_cache(maxsize=1)(SltmFolder.report)


@pages.get("/")
def home() -> str:
    folder, entries = g.folder, entries_of(g.folder.documents)
    name, scale = _HEADLINES[folder.predicted.task], Scale.of(folder.documents.values or ())
    fits, report = folder.score_history(), _report_of(folder)
    history = [(size, spell_score(name, scores[name], scale)) for size, scores in fits]
    change, pending = folder.updates[-1] if folder.updates else None, len(folder.pending_labels())
    compared = [scores for _, scores in fits[-2:]] if change and change.before else ()
    figures = {f"held-out {score_name(name)}": score for _, score in history[-1:]} | {
        "labelled texts": f"{len(entries) - entries.count(None):,}",
        "unlabelled texts": f"{entries.count(None):,}",
        "new decisions": f"{pending:,}",
    }
    return show(
        "home",
        headline=score_name(name),
        figures=figures,
        history=history,
        chart=_chart(name, [scores[name] for _, scores in fits], history) if fits[1:] else None,
        change=change,
        before_and_after=[spell_score(name, scores[name], scale) for scores in compared],
        pending=pending,
        views=[report[view] for view in ("scores", "coverage", "confusions") if view in report],
    )


@pages.post("/retrain")
def retrain() -> Response:
    if not (pending := len(g.folder.pending_labels())):
        abort(409, "The model has already learned from every decision.")
    return take(
        f"{_RETRAINING} with {counted(pending, 'decision')}",
        lambda folder: folder.update(progress=False),
        lambda _: url_for("pages.home"),
        wait=False,
    )


def is_retraining() -> bool:
    job = bench().job
    return job is not None and job.is_running and job.title.startswith(_RETRAINING)


@pages.post("/undo")
def undo() -> Response:
    return take("Undoing a step", lambda folder: folder.undo())


@pages.get("/history")
def history() -> str:
    return show("history", page=page_of_steps(g.folder))


@pages.get("/try")
def attempt() -> str:
    text = request.args.get("text", "")
    if len(text) > 2 * _LONGEST_TEXT:  # a form sends each line break as two characters
        abort(413, f"Try a text of at most {_LONGEST_TEXT:,} characters.")
    answer = explained(text) if text.strip() else None
    return show("attempt", lines=text.splitlines(), answer=answer, longest=_LONGEST_TEXT)


def explained(text: str) -> dict[str, Any]:
    """The prediction for a text, with weights from -1 to 1 on the words that matter."""
    found = g.folder.explain(" ".join(text[:_LONGEST_TEXT].split()))
    largest = max((abs(share) for _, share in found.pieces), default=0)
    weights = [(piece, share / (largest or 1)) for piece, share in found.pieces]
    return {
        "found": found,
        "spelled": spell(found.answer),
        "is_blind": not largest and found.encoder_share is None,
        "likeliest": list(found.probabilities.items())[:_LIKELIEST],
        "pieces": [(piece, weight * (abs(weight) >= _FAINTEST)) for piece, weight in weights],
    }


def _chart(name: str, scores: list[float], history: list[tuple[int, str]]) -> Chart:
    fits = range(1, len(scores) + 1)
    # With room around them, or the least change would fill the chart.
    ends = [0.97 * min(scores), min(1.03 * max(scores), np.inf if name == "mae" else 1)]
    y = Axis.of_shares(ends) if name == "accuracy" else Axis.over(ends)
    chart = Chart(f"Held-out {score_name(name)}", Axis.over([1, max(fits[-1], 5)], "Fit"), y)
    tips = (f"{score} with {counted(size, 'labelled text')}" for size, score in history)
    return chart.line(fits, scores).scatter(fits, scores, tips)
