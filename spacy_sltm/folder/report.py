"""The report of an SLTM fit."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
from scipy.stats import binomtest

from guided_topics.core.messages import counted
from guided_topics.evaluation.predictions import score_name, scores_by_label
from guided_topics.folder.base import Folder, report_of
from guided_topics.folder.targets import targets_of
from guided_topics.report.charts import Axis, Chart, Scale
from guided_topics.report.excerpts import source_of
from guided_topics.report.overview import training_view
from guided_topics.report.page import Report, View, percent

from .held_out import Trial
from .predicted import Predicted

_MOST_LABELS, _MOST_DOTS = 30, 1000
_COVERAGES = (0.25, 0.5, 0.75, 0.9, 1)
_FAINTEST = 0.1
_STAGES = {"topics": "Loss of the topics", "predictions": "Loss of the predictions"}


def sltm_report(folder: Folder, trial: Trial | None, history: list[dict[str, Any]]) -> Report:
    documents, reading = folder.documents, folder.documents.reading
    scale, column = Scale.of(documents.values or ()), reading.target_column
    figures, views = {}, []
    if trial:
        targets = targets_of(documents)
        truth, predicted = [targets[row] for row in trial.rows], trial.predicted
        scores = {
            score_name(name): _spell_score(name, score, scale)
            for name, score in predicted.scores(truth).items()
        }
        headline = score_name("accuracy" if predicted.labels else "r2")
        figures[f"held-out {headline}"] = scores[headline]
        if predicted.labels:
            views += [_label_scores(predicted, truth, scores), _coverage(predicted, truth)]
        else:
            views.append(_value_scores(predicted, truth, scores, scale, str(column)))
        views.append(_predictions(folder, trial, scale))
    curves = {
        title: [epoch["loss"] for epoch in history if epoch["stage"] == stage]
        for stage, title in _STAGES.items()
    }
    if curves := {title: losses for title, losses in curves.items() if losses}:
        note = "The topics are fitted first, and the predictions start from them. Lower is better."
        views.append(training_view("Epoch", curves, note))
    summary = f"Found by spacy-sltm in the column “{reading.text_column}”, to predict “{column}”."
    return report_of(folder, summary, figures, views)


def _spell_score(name: str, score: float, scale: Scale) -> str:
    if np.isnan(score):
        return "–"
    if name == "mae":
        return counted(round(score), "day") if scale.is_date else scale.spell(score)
    return f"{score:.1%}" if name == "accuracy" else f"{score:.3f}"


def _label_scores(predicted: Predicted, truth: list[Any], scores: dict[str, str]) -> View:
    several = predicted.task == "multilabel"
    true, said = ([c if several else [c] for c in cells] for cells in (truth, predicted.answers))
    uses = Counter(chain(*true, *said))
    labels = sorted(label for label, _ in uses.most_common(_MOST_LABELS))
    sizes, ratios, confusion = (table.tolist() for table in scores_by_label(true, said, labels))
    shares = [["–" if np.isnan(ratio) else percent(ratio) for ratio in row] for row in ratios]
    rows = list(zip(labels, sizes, shares, confusion, strict=True))
    low, high = binomtest(int(predicted.are_right(truth).sum()), len(truth)).proportion_ci()
    commonest = max(Counter(map(frozenset, true)).values()) / len(true)
    return View.of(
        "scores", "Held-out scores", size=len(truth), scores=scores, scatter=None, labels=labels,
        baseline=f"The accuracy's 95% interval is {low:.1%} to {high:.1%}. Always giving the "
        f"commonest answer would reach {commonest:.1%}.",
        rows=rows, several=several, left_out=len(uses) - len(labels),
    )  # fmt: skip


def _value_scores(
    predicted: Predicted, truth: list[float], scores: dict[str, str], scale: Scale, column: str
) -> View:
    shown = slice(None, None, len(truth) // _MOST_DOTS + 1)
    xs, ys = truth[shown], predicted.answers[shown]
    axis = scale.axis(np.array(xs + ys), f"True {column}")
    tips = (f"{scale.spell(x)}, predicted {scale.spell(y)}" for x, y in zip(xs, ys, strict=True))
    ends = [axis.low, axis.high]
    chart = Chart(f"Predicted {column}", axis, axis).line(ends, ends, "guide").scatter(xs, ys, tips)
    error = _spell_score("mae", np.abs(np.array(truth) - np.median(truth)).mean(), scale)
    return View.of(
        "scores", "Held-out scores", size=len(truth), scores=scores, scatter=chart,
        baseline=f"Always giving the median would have a mean absolute error (MAE) of {error}.",
    )  # fmt: skip


def _coverage(predicted: Predicted, truth: list[Any]) -> View:
    order = np.argsort(-predicted.confidence, kind="stable")
    answered = np.arange(1, len(order) + 1)
    accuracy = np.cumsum(predicted.are_right(truth)[order]) / answered

    def places(shares: Any) -> np.ndarray:
        return np.unique(np.ceil(np.multiply(shares, len(order))).astype(int)) - 1

    # Among the first few documents, one mistake would set the scale.
    shown = places(np.arange(5, 101) / 100)
    x = Axis.of_shares([0, 1], "Share of texts answered, surest first")
    chart = Chart("Accuracy", x, Axis.of_shares([*accuracy[shown], 0.9, 1]))
    chart.line(answered[shown] / len(order), accuracy[shown])
    rows = [
        (float(predicted.confidence[order[at]]), answered[at] / len(order), accuracy[at])
        for at in places(_COVERAGES)
    ]
    return View.of("coverage", "Answering only when sure", chart=chart, rows=rows)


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
