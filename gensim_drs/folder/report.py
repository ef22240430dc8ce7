"""The report of a DRS fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gensim_drs.core.hinge import triplet_gaps
from guided_topics.core.messages import counted
from guided_topics.core.threads import Runner
from guided_topics.folder.base import sizes_of
from guided_topics.kernels.arrays import Floats, Ids, padded_table
from guided_topics.report.excerpts import Excerpt, excerpt
from guided_topics.report.overview import topic_views, training_view
from guided_topics.report.page import Report, View, percent

if TYPE_CHECKING:
    from .drs_folder import DrsFolder

_MOST_VIOLATED = 30
_SATISFIED = "Triplets satisfied"


def drs_report(folder: DrsFolder) -> Report:
    documents, results, triplets = folder.documents, folder.results, folder.fitted_triplets
    views, figures = topic_views(documents, folder.topics, results), sizes_of(folder)
    history = folder.model.history
    curves = {"Objective, in nats per word": [entry["objective"] for entry in history]}
    if len(triplets):
        curves[_SATISFIED] = [entry["satisfied"] for entry in history]
    # A text of no known word can neither follow a triplet nor contradict it.
    if len(triplets := triplets[results.known[triplets].all(axis=1)]):
        tables = padded_table(results.topics), padded_table(np.log(results.topics))
        gaps = triplet_gaps(triplets, *tables, folder.model.distance, Runner(1))
        figures["of triplets hold by words alone"] = percent(float(np.mean(gaps > 0)))
        views.append(_violated_view(folder, triplets, gaps))
    note = "The fit stops when the objective levels off."
    if _SATISFIED in curves:
        note += " While it runs, triplets also pull on documents, so more hold than by words alone."
    views.append(training_view("Round", curves, note, shares=[_SATISFIED]))
    return Report(f"Topics in {folder.settings['source']}", _summary(folder), figures, views)


def _summary(folder: DrsFolder) -> str:
    reading, given = folder.documents.reading, len(folder.given_triplets)
    column = reading.label_column or reading.value_column
    answers, seeded = len(folder.fitted_triplets) - given, len(folder.settings["seed_words"])
    guides = [
        *[f"the column “{column}”" if column else counted(given, "triplet")] * bool(given),
        *[counted(answers, "answer")] * bool(answers),
        *[f"seed words for {counted(seeded, 'topic')}"] * bool(seeded),
    ]
    guidance = f"guided by {' and '.join(guides)}" if guides else "from the words alone"
    return f"Found by gensim-drs in the column “{reading.text_column}”, {guidance}."


def _violated_view(folder: DrsFolder, triplets: Ids, gaps: Floats) -> View:
    """One wrong label breaks many triplets, so no document is shown twice."""
    violated = np.flatnonzero(gaps <= 0)
    worst: list[list[int]] = []
    shown: set[int] = set()
    for rows in triplets[violated[np.argsort(gaps[violated], kind="stable")[:10_000]]].tolist():
        if shown.isdisjoint(rows) and len(worst) < _MOST_VIOLATED:
            worst.append(rows)
            shown.update(rows)

    def quote(row: int) -> Excerpt:
        topic = folder.topics[folder.results.topics[row].argmax()]
        return excerpt(folder.documents, row, [word for word, _ in topic.words])

    is_drawn = folder.documents.labels or folder.documents.values
    return View.of(
        "triplets",
        "Violated triplets",
        worst=[list(map(quote, rows)) for rows in worst],
        violated=len(violated),
        total=len(triplets),
        suspects="mislabelled or unusual documents" if is_drawn else "wrong answers",
    )
