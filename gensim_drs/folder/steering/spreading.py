"""A person's moves and answers, and the similar texts that follow them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gensim_drs.core.edits.lessons import after_answers, after_moves
from gensim_drs.core.edits.similarity import Similarity
from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.messages import counted
from guided_topics.kernels.arrays import Longs

from .changes import Change, F, reassigned


def placed(folder: F, moves: Mapping[int, int]) -> F:
    """Put rows in the topics with these ids for good, and let similar texts follow."""
    rows, ids = np.array(list(moves.items())).T
    moved, record = reassigned(folder, rows, ids, by_hand=True), folder.record
    teaches = (ids >= 0) & (record.assignments[rows] >= 0)
    if not teaches.any():
        return moved
    targets, similarity = np.searchsorted(record.ids, ids[teaches]), Similarity(*folder.inputs)
    shares = folder.results.topics
    return _following(
        moved, after_moves(similarity, shares, record.columns, rows[teaches], targets)
    )


def who_followed(before: FittedFolder, after: FittedFolder, rows: list[int]) -> str:
    """End a sentence about the `rows` that a person moved."""
    followed = before.record.assignments != after.record.assignments
    followed[rows] = False
    repeats, similar = (int(np.sum(followed & own)) for own in (after.is_placed, ~after.is_placed))
    ending = f", with {counted(repeats, 'repeat')}" if repeats else ""
    return f"{ending}, and {counted(similar, 'similar text')} followed" if similar else ending


def refit(folder: F) -> Change[F] | None:
    triplets, seen = folder.triplets(), set(map(tuple, folder.fitted_triplets.tolist()))
    answers = triplets[len(folder.given_triplets) :]
    if np.array_equal(triplets, folder.fitted_triplets):
        return None
    is_new = np.array([tuple(answer) not in seen for answer in answers.tolist()], bool)
    shares, similarity = folder.results.topics, Similarity(*folder.inputs)
    new, earlier = answers[is_new], answers[~is_new]
    columns = after_answers(similarity, shares, folder.record.columns, new, earlier)
    refitted = replace(_following(folder, columns), fitted_triplets=triplets)
    return Change(refitted, f"Learned from {counted(len(new), 'new answer')}.")


def _following(folder: F, columns: Longs) -> F:
    rows = np.flatnonzero(columns != folder.record.columns)
    return reassigned(folder, rows, folder.record.ids_of(columns[rows]))
