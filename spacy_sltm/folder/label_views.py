"""The views that judge a classifier: its scores, when to trust it, and where it goes wrong."""

from collections import Counter, defaultdict
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from guided_topics.evaluation.predictions import scores_by_label
from guided_topics.report.analysis import Analysis
from guided_topics.report.charts import Axis, Chart
from guided_topics.report.groups import membership
from guided_topics.report.page import View

from .held_out import Trial
from .predicted import Predicted

_LARGEST_MATRIX, _MOST_PAIRS, _EXAMPLES_A_PAIR, _TOPICS_A_LABEL = 12, 9, 2, 3
_THRESHOLDS = np.r_[np.arange(100) / 100, 0.995, 0.999]
_ACCURACIES, _COVERAGES = (0.8, 0.9, 0.95, 0.98, 0.99), (0.25, 0.5, 0.75)
_USABLE = 0.9
# Fewer texts than this would reach any accuracy by luck.
_LEAST_ANSWERED = 20


class Route(NamedTuple):
    """What comes of answering only the texts of at least this confidence."""

    confidence: float
    answered: int
    right: int

    @property
    def accuracy(self) -> float:
        return self.right / self.answered

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, at 95%."""
        right, wrong = self.right, self.answered - self.right
        low = betaincinv(right, wrong + 1, 0.025) if right else 0.0
        return low, betaincinv(right + 1, wrong, 0.975) if wrong else 1.0


def by_label(predicted: Predicted, truth: list[Any]) -> dict[str, Any]:
    """Each label's scores, weakest first; and a confusion matrix, if it is small enough to read."""
    true, said = _as_lists(truth), _as_lists(predicted.answers)
    labels = sorted(set(chain(*true, *said)))
    sizes, ratios, confusion = (table.tolist() for table in scores_by_label(true, said, labels))
    rows = sorted(zip(labels, sizes, ratios, strict=True), key=lambda row: (row[2][2], -row[1]))
    has_matrix = predicted.task != "multilabel" and len(labels) <= _LARGEST_MATRIX
    return {
        "labels": labels,
        "rows": rows,
        "matrix": list(zip(labels, sizes, confusion, strict=True)) if has_matrix else [],
        "unscored": len(set(predicted.labels) - set(labels)),
    }


def coverage_view(predicted: Predicted, truth: list[Any]) -> View:
    are_right, confidence, size = predicted.are_right(truth), predicted.confidence, len(truth)
    routes = [
        Route(least, int(is_sure.sum()), int(are_right[is_sure].sum()))
        for least in _THRESHOLDS.tolist()
        if (is_sure := confidence >= least).sum() >= min(_LEAST_ANSWERED, size)
    ]
    reaching = {next((r for r in routes if r.accuracy >= goal), routes[0]) for goal in _ACCURACIES}
    covering = {max(r for r in routes if r.answered >= share * size) for share in _COVERAGES}
    rows = sorted({routes[0], *reaching, *covering})
    # The most accurate that still answers half of the texts, or else the first that is fit for use.
    # Past the last goal, more answers win.
    usable = next((route for route in rows if route.accuracy >= _USABLE), None)
    ample = (route for route in rows if 2 * route.answered >= size or route == usable)
    advised = max(ample, key=lambda route: min(route.accuracy, _ACCURACIES[-1]))

    shares, accuracies = [r.answered / size for r in routes], [r.accuracy for r in routes]
    x = Axis.of_shares([0, 1], "Share of texts answered, surest first")
    chart = Chart("Accuracy", x, Axis.of_shares([*accuracies, 0.9, 1])).line(shares, accuracies)
    tips = (f"Confidence of {route.confidence:g} or more" for route in rows)
    chart.scatter([r.answered / size for r in rows], [r.accuracy for r in rows], tips)
    return View.of(
        "coverage", "Answering only when sure", chart=chart, rows=rows, advised=advised, size=size,
        several=predicted.task == "multilabel",
    )  # fmt: skip


def confusions_view(analysis: Analysis, trial: Trial, truth: list[Any]) -> View | None:
    """The pairs of labels of which one was most often given in place of the other."""
    predicted = trial.predicted
    true, said = _as_lists(truth), _as_lists(predicted.answers)
    mistakes = defaultdict(list)
    for at in np.argsort(-predicted.confidence, kind="stable").tolist():
        for pair in product(set(true[at]) - set(said[at]), set(said[at]) - set(true[at])):
            mistakes[pair].append(trial.rows[at])
    totals: Counter[tuple[str, ...]] = Counter()
    for pair in sorted(mistakes):
        totals[tuple(sorted(pair))] += len(mistakes[pair])

    def way(meant: str, given: str) -> tuple[Any, ...]:
        rows, documents = mistakes[meant, given], analysis.documents
        # Among several labels, a short text shows best what was confused.
        if predicted.task == "multilabel":
            rows = sorted(rows, key=lambda row: len((documents.labels or [])[row]))
        quotes = analysis.quoter.quotes(rows, _EXAMPLES_A_PAIR, size=160)
        return len(rows), meant, given, quotes

    pairs = [
        (total, sorted([way(one, other), way(other, one)], key=lambda way: -way[0]))
        for (one, other), total in totals.most_common(_MOST_PAIRS)
    ]
    return View.of("confusions", "Most confused", pairs=pairs) if pairs else None


def label_topics_view(analysis: Analysis, labels: list[Any]) -> View:
    """For each label, the topics that its texts have most of, beyond what all texts have."""
    results = analysis.results
    names, members = membership(labels, results.known)
    sizes, colours = members.sum(axis=1), analysis.associations.colours
    table = members @ results.topics / sizes[:, None]
    excess = table - [topic.share for topic in analysis.shown_topics]
    cards = []
    for name, size, shares, own in zip(names, sizes, table, excess, strict=True):
        best, *others = np.argsort(-own, kind="stable")[:_TOPICS_A_LABEL]
        chosen = [best, *(at for at in others if own[at] > own[best] / 5)]
        topics = [(analysis.shown_topics[at], colours[at], float(shares[at])) for at in chosen]
        cards.append((name, int(size), sorted(topics, key=lambda topic: -topic[2])))
    return View.of("label_topics", "Topics of each label", cards=cards)


def _as_lists(answers: list[Any]) -> list[list[str]]:
    return [answer if isinstance(answer, list) else [answer] for answer in answers]
