"""The report of an SLTM fit."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from guided_topics.core.messages import counted
from guided_topics.evaluation.predictions import score_name
from guided_topics.folder.base import Folder
from guided_topics.folder.targets import distinct_labels, targets_of
from guided_topics.report.charts import Chart, Scale
from guided_topics.report.findings import Finding
from guided_topics.report.overview import (
    figures_of,
    findings_view,
    map_view,
    summary_of,
    topic_views,
)
from guided_topics.report.page import Report, View, percent
from guided_topics.report.quotes import Quoter
from guided_topics.report.views.leftovers import non_answers_view
from guided_topics.report.views.methods import fit_in_words, methods_view, training_view

from .held_out import Trial
from .label_views import Route, by_label, confusions_view, coverage_view, label_topics_view
from .predicted import Predicted

_MOST_DOTS, _MOST_OPEN_TOPICS = 1000, 40
_FAINTEST = 0.1
_LONG_NAMES = {"answered": "share answered", "accuracy_of_those": "accuracy when answering"}
_STAGES = {"topics": "Loss of the topics", "predictions": "Loss of the predictions"}
_REFERENCE = (
    "Huang, M., Rao, Y., Liu, Y., Xie, H. and Wang, F. L. (2018). Siamese network-based "
    "supervised topic modeling. In Proceedings of EMNLP."
)


def sltm_report(folder: Any, by_whom: str) -> Report:
    """After the findings come the predictions, and then the topics behind them.

    `by_whom` says how many of the labels language models gave, if any.
    """
    documents, reading = folder.documents, folder.documents.reading
    analysis, trial, history = folder.analysis, folder.trial, folder.history
    targets, scale = targets_of(documents), Scale.of(documents.values or ())
    labels = counted(len(distinct_labels(documents)), "label")
    subject = labels if reading.label_columns else f"“{reading.target_column}”"
    if folder.codes or "topics_up_to" in folder.settings:
        subject = counted(len(folder.predicted.labels), "code" if folder.codes else "label")
    scores, has_embeddings = _headline(folder, trial, scale), folder.embeddings is not None
    method = fit_in_words(analysis, "SLTM (Huang et al., 2018)", folder.settings, has_embeddings)
    method += f" It was trained to predict {subject}."
    findings: list[Finding] = []
    views: list[View | None] = []
    if counts := folder.label_counts:
        findings.append(counts.finding())
        views.append(counts.view(folder.unsure_codes))
        method += f" {counts.method}"
    if sources := _sources(folder):
        findings.append(Finding("Labels", [[sources]]))
        method += f" {sources}"
    if by_whom:
        judged = f"The labels that it learned from include {by_whom}. No score uses those as truth."
        findings.append(Finding("Labels", [[judged]]))
        method += f" {judged}"
    if trial:
        spelled = " and ".join(f"the {name} was {score}" for name, score in scores.items())
        scored = f"On {counted(len(trial.rows), 'text')} that the model had not seen, {spelled}."
        findings.append(Finding("Predictions", [[scored]]))
        method += f" {scored}"
        truth = [targets[row] for row in trial.rows]
        views.append(_scores(trial.predicted, truth, scale, str(reading.target_column)))
        if documents.labels:
            views += [
                coverage_view(trial.predicted, truth),
                confusions_view(analysis, trial, truth),
            ]
        views.append(_predictions(analysis.quoter, trial, scale))
    if documents.labels:
        pairs = zip(documents.labels, folder.predicted.best, strict=True)
        shown = [guess if label is None and folder.codes else label for label, guess in pairs]
        views.append(label_topics_view(analysis, shown))

    is_long = len(folder.topics) > _MOST_OPEN_TOPICS
    of_topics = filter(None, [*topic_views(analysis), map_view(analysis)])
    views += [_folded(view) if is_long else view for view in of_topics]
    views += [non_answers_view(analysis), methods_view(analysis, method, _REFERENCE)]
    curves = {
        title: [epoch["loss"] for epoch in history if epoch["stage"] == stage]
        for stage, title in _STAGES.items()
    }
    if curves := {title: losses for title, losses in curves.items() if losses}:
        note = "The topics are fitted first, and the predictions start from them. Lower is better."
        views.append(training_view("Epoch", curves, note))
    title = f"Predicting {subject} in {folder.settings['source']}"
    figures = {f"held-out {name}": score for name, score in scores.items()} | figures_of(analysis)
    return Report(title, summary_of(analysis), figures, [findings_view(analysis, findings), *views])


def _sources(folder: Any) -> str:
    """Say what the model learned from, if that is not people's labels alone."""
    if "topics_up_to" in folder.settings:
        return (
            "The labels are the topics of a topic model. Except on texts that a person labelled, "
            "the scores measure agreement with that model."
        )
    if not folder.codes:
        return ""
    pairs = zip(folder.fingerprints, folder.documents.labels, strict=True)
    size = len({text for text, label in pairs if label is not None})
    sources = f"The model learned from the codes' names and from {counted(size, 'labelled text')}."
    if not folder.trial:
        sources += " Its accuracy has not been measured."
    if folder.unsure_codes:
        sources += (
            f" It is unsure of {counted(len(folder.unsure_codes), 'code')}, marked under Counts."
        )
    return sources


def _headline(folder: Folder, trial: Trial | None, scale: Scale) -> dict[str, str]:
    if not trial:
        return {}
    scores, labels = trial.scores(targets_of(folder.documents)), trial.predicted.labels
    names = ["micro_f", "macro_f"] if "micro_f" in scores else ["accuracy" if labels else "r2"]
    if "answered" in scores:
        names += ["answered", "accuracy_of_those"]
    return {
        _LONG_NAMES.get(name, score_name(name)): spell_score(name, scores[name], scale)
        for name in names
    }


def _folded(view: View) -> View:
    details = Markup('<details class="folded"><summary>Show, for all topics</summary>{}</details>')
    return replace(view, body=details.format(view.body))


def spell_score(name: str, score: float, scale: Scale) -> str:
    if np.isnan(score):
        return "–"
    if name == "mae":
        return counted(round(score), "day") if scale.is_date else scale.spell(score)
    return f"{score:.1%}" if name == "accuracy" or name in _LONG_NAMES else f"{score:.3f}"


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


def _predictions(quoter: Quoter, trial: Trial, scale: Scale) -> View | None:
    predicted = trial.predicted
    cards: dict[bool, list[Any]] = {False: [], True: []}
    shown = [example for example in trial.explained if quoter.allows(trial.rows[example[0]])]
    if not shown:
        return None
    for at, is_mistake, tokens in shown:
        answer, pieces = predicted.answers[at], quoter.weighted(trial.rows[at], tokens)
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
                "pieces": [(text, w if abs(w) >= _FAINTEST else 0) for text, w in weights],
                "source": quoter.source(trial.rows[at]),
            }
        )
    return View.of(
        "predictions", "Predictions", task=predicted.task, good=cards[False], bad=cards[True]
    )
