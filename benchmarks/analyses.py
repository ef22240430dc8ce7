"""Analyses of made-up results, with no model behind them."""

import numpy as np

from guided_topics.files.documents import Documents, Reading
from guided_topics.report.analysis import Analysis
from guided_topics.report.findings import findings_of
from guided_topics.report.results import Results, TopicSummary
from guided_topics.text.preparation import Preparation
from guided_topics.text.words import Splitter


def analysis_of(members, by=None, *, texts=None, ids=None, non_answers=None, **options):
    """`members` says which of the topics a, b, c and so on each text mentions."""
    members = np.asarray(members, bool)
    size, count = members.shape
    columns = {"text": texts or [f"text {row}" for row in range(size)]}
    if ids is not None:
        columns["id"] = list(map(str, ids))
    documents = Documents(columns, Reading("text", "id" if ids is not None else None))
    documents = documents.grouped_by({name: list(cells) for name, cells in (by or {}).items()})
    shares = (members + 0.01) / (members + 0.01).sum(axis=1, keepdims=True)
    known = members.any(axis=1)
    results = Results(
        shares, known, mentions=members, novelty=np.linspace(0, 0.1, size), non_answers=non_answers
    )
    names = [chr(ord("a") + column) for column in range(count)]
    topics = [TopicSummary(at, name, 1 / count, [(name, 1.0)]) for at, name in enumerate(names)]
    return Analysis(documents, topics, results, Preparation(Splitter(), [], names), **options)


def said(analysis):
    """Each finding's sentences, by its heading."""
    return {finding.heading: str(finding) for finding in findings_of(analysis)}
