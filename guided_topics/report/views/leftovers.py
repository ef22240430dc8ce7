"""The texts that no topic accounts for: those that fit nowhere, and the non-answers."""

from typing import Any

import numpy as np

from guided_topics.report.analysis import Analysis
from guided_topics.report.groups import Group, Grouping
from guided_topics.report.page import View

_MOST_MISFITS, _MOST_GROUPS = 12, 36


def misfits_view(analysis: Analysis) -> View | None:
    results, quoter = analysis.results, analysis.quoter
    if results.novelty is None:
        return None
    misfits = quoter.quotes(results.misfits(np.flatnonzero(results.known)).tolist(), _MOST_MISFITS)
    unknown = np.flatnonzero(results.answered & ~results.known).tolist()
    if not (misfits or unknown):
        return None
    return View.of(
        "misfits", "What fits nowhere", misfits=misfits, unknown=len(unknown),
        commonest=quoter.commonest(unknown),
    )  # fmt: skip


def non_answers_view(analysis: Analysis) -> View | None:
    """Counted by group and rating, since "Nothing" can be praise or the worst of complaints."""
    is_apart, rating = ~analysis.results.answered, analysis.rating
    if not is_apart.any():
        return None
    every = np.ones_like(is_apart)
    ratings = []
    if rating:
        values = [None if np.isnan(value) else value for value in rating.values.tolist()]
        ratings = Grouping.of(rating.column, values, every).groups
    across = np.column_stack([every, *(np.isin(np.arange(len(every)), g.rows) for g in ratings)])

    def line(group: Group) -> tuple[str, list[Any]]:
        own = across[group.rows]
        counts, totals = own[is_apart[group.rows]].sum(axis=0), own.sum(axis=0)
        return group.name, list(zip(counts.tolist(), totals.tolist(), strict=True))

    tables = [("", [line(Group("All rows", np.arange(len(every))))])] if ratings else []
    for grouping in sorted(
        analysis.whole_groupings, key=lambda grouping: grouping.period is not None
    ):
        tables.append(
            (grouping.column, [line(grouping.groups[at]) for at in grouping.largest(_MOST_GROUPS)])
        )
    return View.of(
        "non_answers", "Non-answers", count=int(is_apart.sum()), total=len(every),
        commonest=analysis.quoter.commonest(np.flatnonzero(is_apart).tolist()), tables=tables,
        rating=rating, ratings=[group.name for group in ratings],
    )  # fmt: skip
