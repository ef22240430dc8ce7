"""The views that close a report: how it was made, in words fit for a paper, and the training."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import numpy as np

from guided_topics.core.messages import counted
from guided_topics.report.analysis import Analysis
from guided_topics.report.charts import Axis, Chart
from guided_topics.report.findings import quoted_series
from guided_topics.report.page import View


def methods_view(analysis: Analysis, model: str, reference: str, notes: Sequence[str] = ()) -> View:
    """`model` has the sentences that describe the fit, and `reference` the paper that they cite."""
    results, noun, apart = analysis.results, analysis.noun, analysis.results.unanswered
    sentences = [
        f"We analysed {counted(analysis.total, noun)} with guided-topics {version('guided-topics')}"
        + (f", after setting apart {counted(apart, 'non-answer')}." if apart else "."),
        model,
        f"Each {noun} was counted under its main topic."
        if results.mentions is None
        else f"Each {noun} was counted under every topic that it mentions.",
        *_statistics(analysis),
    ]
    return View.of(
        "methods", "Methods", paragraph=" ".join(sentences), reference=reference, notes=notes,
        quotes=analysis.quotes, tests=len(analysis.p_values),
    )  # fmt: skip


def fit_in_words(
    analysis: Analysis, model: str, settings: Mapping[str, Any], has_embeddings: bool
) -> str:
    inputs = f"a vocabulary of {counted(len(analysis.preparation.vocabulary), 'word')}"
    if has_embeddings:
        # A local encoder's path would show the names of a person's folders.
        name = PurePath(settings.get("encoder") or "").name
        inputs += f" and text embeddings from {name}" if name else " and text embeddings"
    return (
        f"A topic model based on {model} gave {counted(len(analysis.topics), 'topic')}, from "
        f"{inputs} (random seed {settings['seed']})."
    )


def training_view(
    step: str, curves: Mapping[str, Sequence[float]], note: str, shares: Sequence[str] = ()
) -> View:
    """A chart for each curve. Those named in `shares` run from 0 to 1."""
    charts = []
    for title, values in curves.items():
        steps = np.arange(1, len(values) + 1)
        y = Axis.of_shares([*values, 0.9, 1]) if title in shares else Axis.over(values)
        x = Axis.over([0, max(len(values), 5)], step)
        charts.append(Chart(title, x, y).line(steps, values))
    return View.of("training", "Training", charts=charts, note=note)


def _statistics(analysis: Analysis) -> list[str]:
    sentences = []
    if columns := [grouping.column for grouping in analysis.groupings]:
        together = ", each adjusted for the others" if len(columns) > 1 else ""
        sentences.append(
            f"Differences by {quoted_series(columns)} were estimated with a linear probability "
            f"model for each topic{together}."
        )
    if analysis.trends:
        sentences.append("Trends were linear in time, and left out periods with very few texts.")
    if analysis.change:
        sentences.append("The rows that were added last were compared with the earlier ones.")
    if analysis.rating:
        sentences.append(f"{analysis.rating.description} was regressed on all topics at once.")
    if tests := len(analysis.p_values):
        clustered = "" if analysis.clusters is None else ", clustered by row"
        sentences.append(
            f"The 95% intervals use robust (HC3) standard errors{clustered}, and take the topics "
            f"as given. Findings were corrected for {counted(tests, 'comparison')} by Holm's "
            "method, at a family-wise error rate of 5%."
        )
    return sentences
