"""The report of an SLTM fit."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from guided_topics.core.messages import counted
from guided_topics.evaluation.predictions import score_name
from guided_topics.folder.base import Folder, report_of
from guided_topics.folder.targets import distinct_labels, targets_of
from guided_topics.report.charts import Chart, Scale
from guided_topics.report.excerpts import source_of
from guided_topics.report.overview import training_view
from guided_topics.report.page import Report, View, percent

from .held_out import Trial
from .label_views import Route, by_label, confusions_view, coverage_view, label_topics_view
from .predicted import Predicted

_MOST_DOTS, _MOST_OPEN_TOPICS = 1000, 40
_FAINTEST = 0.1
_STAGES = {"topics": "Loss of the topics", "predictions": "Loss of the predictions"}


def sltm_report(folder: Folder, trial: Trial | None, history: list[dict[str, Any]]) -> Report:
    """The predictions come first, and then the topics behind them."""
    documents, reading = folder.documents, folder.documents.reading
    targets, scale = targets_of(documents), Scale.of(documents.values or ())
    views: list[View | None] = []
    if trial:
        truth = [targets[row] for row in trial.rows]
        views.append(_scores(trial.predicted, truth, scale, str(reading.target_column)))
        if documents.labels:
            views += [coverage_view(trial.predicted, truth), confusions_view(folder, trial, truth)]
        views.append(_predictions(folder, trial, scale))
    if documents.labels:
        views.append(label_topics_view(folder))

    summary = f"By spacy-sltm, from the column “{reading.text_column}”."
    common = report_of(folder, summary, {}, [])
    is_long = len(folder.topics) > _MOST_OPEN_TOPICS
    views += [_folded(view) if is_long else view for view in common.values()]
    curves = {
        title: [epoch["loss"] for epoch in history if epoch["stage"] == stage]
        for stage, title in _STAGES.items()
    }
    if curves := {title: losses for title, losses in curves.items() if losses}:
        note = "The topics are fitted first, and the predictions start from them. Lower is better."
        views.append(training_view("Epoch", curves, note))
    labels = counted(len(distinct_labels(documents)), "label")
    subject = labels if reading.label_columns else f"“{reading.target_column}”"
    title = f"Predicting {subject} in {folder.settings['source']}"
    figures = {**_headline(folder, trial, scale), **common.figures}
    return Report(title, summary, figures, views)


def _headline(folder: Folder, trial: Trial | None, scale: Scale) -> dict[str, str]:
    if not trial:
        return {}
    scores, labels = trial.scores(targets_of(folder.documents)), trial.predicted.labels
    names = ["micro_f", "macro_f"] if "micro_f" in scores else ["accuracy" if labels else "r2"]
    return {f"held-out {score_name(n)}": spell_score(n, scores[n], scale) for n in names}


def _folded(view: View) -> View:
    details = Markup("<details><summary>Show, for all topics</summary>{}</details>")
    return replace(view, body=details.format(view.body))


def spell_score(name: str, score: float, scale: Scale) -> str:
    if np.isnan(score):
        return "–"
    if name == "mae":
        return counted(round(score), "day") if scale.is_date else scale.spell(score)
    return f"{score:.1%}" if name == "accuracy" else f"{score:.3f}"


def _scores(predicted: Predicted, truth: list[Any], scale: Scale, column: str) -> View:
    """Beside those of the one answer that suits the most of these texts."""
    if predicted.labels:
        uses = Counter(tuple(sorted(t)) if isinstance(t, list) else t for t in truth)
        guess = uses.most_common(1)[0][0]
        spelled = ("; ".join(guess) or "no label") if isinstance(guess, tuple) else guess
        overall = Route(0, len(truth), int(predicted.are_right(truth).sum()))
        details = by_label(predicted, truth) | {"scatter": None, "interval": overall.interval}
    else:
        spelled = scale.spell(guess := float(np.median(truth)))
        details = {"scatter": _scatter(predicted, truth, scale, column)}
    own, constant = predicted.scores(truth), replace(predicted, answers=[guess] * len(truth))
    scores = [
        (score_name(name), spell_score(name, own[name], scale), spell_score(name, score, scale))
        for name, score in constant.scores(truth).items()
    ]
    return View.of(
        "scores", "Held-out scores", size=len(truth), scores=scores, guess=spelled,
        task=predicted.task, **details,
    )  # fmt: skip


def _scatter(predicted: Predicted, truth: list[float], scale: Scale, column: str) -> Chart:
    shown = slice(None, None, len(truth) // _MOST_DOTS + 1)
    xs, ys = truth[shown], predicted.answers[shown]
    axis = scale.axis(np.array(xs + ys), f"True {column}")
    tips = (f"{scale.spell(x)}, predicted {scale.spell(y)}" for x, y in zip(xs, ys, strict=True))
    ends = [axis.low, axis.high]
    return Chart(f"Predicted {column}", axis, axis).line(ends, ends, "guide").scatter(xs, ys, tips)


def _predictions(folder: Folder, trial: Trial, scale: Scale) -> View:
    predicted = trial.predicted
    cards: dict[bool, list[Any]] = {False: [], True: []}
    for at, is_mistake, pieces in trial.explained:
        answer = predicted.answers[at]
        if predicted.task == "multilabel":
            answer = "; ".join(answer) or "No label"
        largest = max((abs(share) for _, share in pieces), default=0) or 1
        weights = [(text, share / largest) for text, share in pieces]
        cards[is_mistake].append(
            {
                "answer": answer if predicted.labels else scale.spell(answer),
                "confidence": percent(min(predicted.confidence[at], 0.9999))
                if predicted.labels
                else "",
                "pieces": [(text, weight * (abs(weight) >= _FAINTEST)) for text, weight in weights],
                "source": source_of(folder.documents, trial.rows[at]),
            }
        )
    return View.of(
        "predictions", "Predictions", task=predicted.task, good=cards[False], bad=cards[True]
    )
