"""The report of a DRS fit."""

from typing import Any

import numpy as np

from gensim_drs.core.steps.hinge import triplet_gaps
from gensim_drs.lda.model import DrsLdaModel
from guided_topics.core.messages import counted
from guided_topics.core.threads import Runner
from guided_topics.folder.base import Folder, report_of
from guided_topics.kernels.arrays import Floats, Ids, padded_table
from guided_topics.report.excerpts import Excerpt, excerpt
from guided_topics.report.leanings import leanings_of
from guided_topics.report.leftovers import misfits_view, non_answers_view
from guided_topics.report.overview import training_view
from guided_topics.report.page import Report, View, percent
from guided_topics.report.tree import tree_view

# What the texts say comes before how the model was fitted.
_ORDER = (
    "step", "sizes", "topics", "groups", "labels", "misfits", "non_answers", "tree", "map",
    "triplets", "training",
)  # fmt: skip
_MOST_VIOLATED = 30
_SATISFIED = "Triplets satisfied"


def drs_report(
    folder: Folder,
    model: DrsLdaModel,
    triplets: Ids,
    given: int,
    step: Any = None,
    tree: np.ndarray | None = None,
) -> Report:
    """The first `given` triplets came with the file, and the rest are answers.

    `step` is the last one made, if any, and `tree` the linkage of the topics.
    """
    documents, results, history = folder.documents, folder.results, model.history
    summary, figures = _summary(folder, given, len(triplets) - given), {}
    views = [misfits_view(documents, results), non_answers_view(documents, results)]
    if tree is not None:
        colours, seeded = leanings_of(documents, results).colours, folder.settings["seed_words"]
        named = [column for column, topic in enumerate(folder.topics) if topic.name in seeded]
        views.append(tree_view(tree, folder.topics, colours, named))
    curves = {"Objective, in nats per word": [entry["objective"] for entry in history]}
    if history and history[0]["satisfied"] is not None:
        curves[_SATISFIED] = [entry["satisfied"] for entry in history]
    # A text of no known word can neither follow a triplet nor contradict it.
    if len(triplets := triplets[results.known[triplets].all(axis=1)]):
        tables = padded_table(results.topics), padded_table(np.log(results.topics))
        gaps = triplet_gaps(triplets, *tables, model.distance, Runner(1))
        figures["of triplets hold by the texts alone"] = percent(float(np.mean(gaps > 0)))
        views.append(_violated_view(folder, triplets, gaps))
    note = "The fit stops when the objective levels off."
    if _SATISFIED in curves:
        note += " While it runs, triplets also pull on documents, so more hold than by texts alone."
    if history:
        views.append(training_view("Round", curves, note, shares=[_SATISFIED]))
    if step:
        views.append(View.of("step", "The last step", summary=step.summary, flows=step.flows))
    common = report_of(folder, summary, figures, filter(None, views))
    ordered = sorted(
        common.values(), key=lambda view: _ORDER.index(view.name.rstrip("_0123456789"))
    )
    return Report(common.title, summary, common.figures, ordered)


def _summary(folder: Folder, given: int, answers: int) -> str:
    reading, seeded = folder.documents.reading, len(folder.settings["seed_words"])
    column = reading.target_column
    guides = [
        *[f"the column “{column}”" if column else counted(given, "triplet")] * bool(given),
        *[counted(answers, "answer")] * bool(answers),
        *[f"seed words for {counted(seeded, 'topic')}"] * bool(seeded),
    ]
    source = "words" if folder.embeddings is None else "words and their meaning"
    guidance = f", guided by {' and '.join(guides)}" * bool(guides)
    found = (
        f"Found by gensim-drs in the column “{reading.text_column}”, from its {source}{guidance}."
    )
    reason = folder.settings.get("num_topics_reason")
    return f"{found} {reason}" if reason else found


def _violated_view(folder: Folder, triplets: Ids, gaps: Floats) -> View:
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
        words = [word for word, _ in topic.words]
        return excerpt(folder.documents, row, words, splitter=folder.preparation.splitter)

    is_drawn = folder.documents.labels or folder.documents.values
    return View.of(
        "triplets",
        "Violated triplets",
        worst=[list(map(quote, rows)) for rows in worst],
        violated=len(violated),
        total=len(triplets),
        suspects="mislabelled or unusual documents" if is_drawn else "wrong answers",
    )
