"""The texts that no topic accounts for: those that fit nowhere, and the non-answers."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.text.repeats import fingerprint

from .excerpts import excerpt
from .page import View
from .results import Results

_MOST_MISFITS, _MOST_COUNTED = 24, 12


def misfits_view(documents: Documents, results: Results) -> View | None:
    if results.novelty is None:
        return None
    rows = np.flatnonzero(results.known)
    rows = rows[np.argsort(-results.novelty[rows], kind="stable")][: len(rows) // 10 + 1]
    shown = islice(different(documents, rows.tolist()), _MOST_MISFITS)
    unknown = np.flatnonzero(results.answered & ~results.known)
    return View.of(
        "misfits", "What fits nowhere", misfits=[excerpt(documents, row) for row in shown],
        unknown=len(unknown), commonest=_commonest(documents, unknown),
    )  # fmt: skip


def non_answers_view(documents: Documents, results: Results) -> View | None:
    if not len(rows := np.flatnonzero(~results.answered)):
        return None
    return View.of(
        "non_answers", "Non-answers", count=len(rows), total=len(documents),
        commonest=_commonest(documents, rows),
    )  # fmt: skip


def different(documents: Documents, rows: Iterable[int]) -> Iterable[int]:
    """Without those that repeat an earlier one's text."""
    seen = set()
    for row in rows:
        if (text := fingerprint(documents.texts[row][:2000])) not in seen:
            seen.add(text)
            yield row


def _commonest(documents: Documents, rows: np.ndarray) -> list[tuple[str, int]]:
    texts = (" ".join(documents.texts[row].lower().split()) for row in rows.tolist())
    uses = Counter(text.rstrip(" .!") or text for text in texts).most_common(_MOST_COUNTED)
    return [(text if len(text) <= 60 else text[:59] + "…", count) for text, count in uses]
