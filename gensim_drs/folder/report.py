"""The report of a DRS fit."""

from collections import Counter
from typing import Any

import numpy as np

from gensim_drs.core.steps.hinge import triplet_gaps
from gensim_drs.lda.model import DrsLdaModel
from guided_topics.core.messages import counted
from guided_topics.core.threads import Runner
from guided_topics.folder.base import Folder
from guided_topics.kernels.arrays import Floats, Ids, padded_table
from guided_topics.report.analysis import Analysis
from guided_topics.report.excerpts import Excerpt
from guided_topics.report.overview import (
    figures_of,
    findings_view,
    map_view,
    summary_of,
    topic_views,
)
from guided_topics.report.page import Report, View, percent
from guided_topics.report.views.leftovers import misfits_view, non_answers_view
from guided_topics.report.views.methods import fit_in_words, methods_view, training_view
from guided_topics.report.views.tree import tree_view

_MOST_VIOLATED = 30
_SATISFIED = "Triplets satisfied"
_REFERENCE = (
    "Du, J., Jiang, J., Song, D. and Liao, L. (2015). Topic modeling with document relative "
    "similarities. In Proceedings of IJCAI."
)


def drs_report(
    folder: Folder,
    model: DrsLdaModel,
    triplets: Ids,
    given: int,
    judges: Counter[str | None],
    step: Any = None,
    tree: np.ndarray | None = None,
) -> Report:
    """What the texts say comes first, and how the model was fitted last.

    The first `given` triplets came with the file, and the rest from answers, which `judges` counts
    by the language model that gave them, or None for a person. `step` is the last one made, if any,
    and `tree` the linkage of the topics.
    """
    analysis = folder.analysis
    results, figures = folder.results, figures_of(analysis)
    views = [findings_view(analysis), *topic_views(analysis)]
    views += [misfits_view(analysis), non_answers_view(analysis)]
    if tree is not None:
        colours, seeded = analysis.associations.colours, folder.seeds
        named = [column for column, topic in enumerate(folder.topics) if topic.name in seeded]
        views.append(tree_view(tree, analysis.shown_topics, colours, named))
    views.append(map_view(analysis))
    method = _method(folder, analysis, given, judges, step)
    # A text of no known word can neither follow a triplet nor contradict it.
    if len(triplets := triplets[results.known[triplets].all(axis=1)]):
        tables = padded_table(results.topics), padded_table(np.log(results.topics))
        gaps = triplet_gaps(triplets, *tables, model.distance, Runner(1))
        figures["of triplets hold by the texts alone"] = percent(float(np.mean(gaps > 0)))
        views.append(_violated_view(analysis, triplets, gaps))
    reason = folder.settings.get("num_topics_reason")
    views.append(methods_view(analysis, method, _REFERENCE, [reason] if reason else []))
    if step:
        # A word is often hidden because it is someone's name.
        summary = "Hid some words." if step.kind == "hide" else step.summary
        views.append(View.of("step", "The last step", summary=summary, flows=step.flows))
    views.append(_training_view(model.history))
    return Report(f"Topics in {folder.settings['source']}", summary_of(analysis), figures, views)


def _method(
    folder: Folder, analysis: Analysis, given: int, judges: Counter[str | None], step: Any
) -> str:
    reading, seeded = folder.documents.reading, len(folder.seeds)
    guides = []
    if given:
        column = reading.target_column
        guides.append(f"the column “{column}”" if column else counted(given, "triplet"))
    for judge, count in judges.items():
        answers = counted(count, "answer")
        guides.append(f"{answers} model-labelled by {judge}" if judge else answers)
    if seeded:
        guides.append(f"seed words for {counted(seeded, 'topic')}")
    guidance = f" The fit was guided by {' and '.join(guides)}." if guides else ""
    edits = " The fit was then revised." if step else ""
    if namers := sorted({topic.described_by for topic in folder.topics} - {""}):
        edits += (
            " Topics' names and descriptions, where no person gave them, are model-labelled by "
            f"{' and '.join(namers)}."
        )
    has_embeddings = folder.embeddings is not None
    fit = fit_in_words(analysis, "DRS (Du et al., 2015)", folder.settings, has_embeddings)
    return f"{fit}{guidance}{edits}"


def _training_view(history: list[dict[str, Any]]) -> View | None:
    if not history:
        return None
    curves = {"Objective, in nats per word": [entry["objective"] for entry in history]}
    note = "The fit stops when the objective levels off."
    if history[0]["satisfied"] is not None:
        curves[_SATISFIED] = [entry["satisfied"] for entry in history]
        note += " While it runs, triplets also pull on documents, so more hold than by texts alone."
    return training_view("Round", curves, note, shares=[_SATISFIED])


def _violated_view(analysis: Analysis, triplets: Ids, gaps: Floats) -> View:
    """One wrong label breaks many triplets, so no document is shown twice."""
    violated, quoter = np.flatnonzero(gaps <= 0), analysis.quoter
    worst: list[list[int]] = []
    shown: set[int] = set()
    for rows in triplets[violated[np.argsort(gaps[violated], kind="stable")[:10_000]]].tolist():
        if len(worst) < _MOST_VIOLATED and shown.isdisjoint(rows) and all(map(quoter.allows, rows)):
            worst.append(rows)
            shown.update(rows)
    worst.sort(key=lambda rows: any(map(quoter.needs_mask, rows)))

    def quote(row: int) -> Excerpt:
        topic = analysis.topics[analysis.results.main[row]]
        return quoter.quote(row, [word for word, _ in topic.words])

    is_drawn = analysis.documents.labels or analysis.documents.values
    return View.of(
        "triplets",
        "Violated triplets",
        worst=[list(map(quote, rows)) for rows in worst],
        violated=len(violated),
        total=len(triplets),
        suspects="mislabelled or unusual documents" if is_drawn else "wrong answers",
    )
