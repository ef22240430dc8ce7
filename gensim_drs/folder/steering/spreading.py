"""A person's moves and answers, and the similar texts that follow them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from gensim_drs.core.questions.answers import Answer, Triplet
from gensim_drs.core.questions.interview import LEAST_MOVES, Interview
from gensim_drs.core.questions.layout import Layout
from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.messages import counted
from guided_topics.kernels.arrays import Ids, Longs

from .answer_log import Entry, triplets_in
from .changes import Change, F, reassigned, with_record
from .record import Topic

# A generated name is found again once its topic shares under this part of its old and new texts.
_LEAST_OVERLAP = 0.5
# This many answers may move every text. A fit on them must satisfy this much more of the triplets.
_MANY_TRIPLETS, _CLEARLY_MORE = 50, 0.25
_WORDS_IN_A_NAME = 3


def begun(folder: FittedFolder, answers: Sequence[Answer]) -> Interview:
    """Begin an interview from the folder's assignments, which have taken these `answers` in."""
    record, firsts, placed = folder.record, folder.documents.originals, folder.is_placed
    kept = [at for at, t in enumerate(record.topics) if t.is_named or t.seeds is not None]
    layout = Layout.of(folder.points, record.columns, len(record.topics), firsts, placed, kept)
    return Interview.begin(layout, answers)


def placed(folder: F, moves: Mapping[int, int]) -> F:
    """Put rows in the topics with these ids for good, and let groups that they settle follow."""
    rows, ids = np.array(list(moves.items())).T
    moved = rows[(folder.record.assignments[rows] != ids) & (ids >= 0)]
    folder, moved = (
        reassigned(folder, rows, ids, by_hand=True),
        np.unique(folder.documents.originals[moved]),
    )
    if len(moved) < LEAST_MOVES:
        return folder
    learned = [entry.answer for entry in folder.entries() if entry.is_learned]
    return _with_assignments(folder, begun(folder, learned).after_moves(moved))


def who_followed(before: FittedFolder, after: FittedFolder, rows: list[int]) -> str:
    """End a sentence about the `rows` that a person moved."""
    followed = before.record.assignments != after.record.assignments
    followed[rows] = False
    repeats, similar = (int(np.sum(followed & own)) for own in (after.is_placed, ~after.is_placed))
    ending = f", with {counted(repeats, 'repeat')}" if repeats else ""
    return f"{ending}, and {counted(similar, 'similar text')} followed" if similar else ending


def answered(folder: F, interview: Interview, entries: list[Entry]) -> Change[F]:
    """Take up what the answers have made of the interview."""
    new = [entry for entry in entries if not entry.is_learned]
    old, after = folder.record, _with_assignments(folder, interview)
    triplets = np.vstack([folder.given_triplets, triplets_in(entries)])
    if sum(isinstance(entry.answer, Triplet) for entry in new) >= _MANY_TRIPLETS:
        after = _fitted_if_better(after, triplets)
    record = replace(after.record, learned=old.learned.union(entry.key for entry in new))
    emptied = set(old.assignments.tolist()).difference(record.assignments.tolist())
    gone = [topic for topic in old.topics if topic.id in emptied and not topic.is_named]
    for topic in old.topics:
        was, now = old.assignments == topic.id, record.assignments == topic.id
        if not topic.is_named and np.sum(was & now) < _LEAST_OVERLAP * np.sum(was | now):
            record = record.with_topics([replace(topic, name="")])
    after = with_record(after, record.with_topics(gone=gone), fitted_triplets=triplets)

    judges = Counter(entry.answer.judge for entry in new if not entry.answer.skipped)
    summary = f"Learned from {counted(judges.total(), 'new answer')}"
    for judge in filter(None, judges):
        summary += f", {judges[judge]:,} of them model-labelled by {judge}"
        if not interview.rates.trusts(judge):
            summary += ", who did not agree enough with the texts to be followed"
    if gone:
        summary += f". Joined to others: {', '.join(map(str, gone))}"
    return Change(after, f"{summary}.")


def _fitted_if_better(folder: F, triplets: Ids) -> F:
    """Follow triplets that sort the texts by something else altogether, such as their mood.

    No group's move can do that, but a fit can. It would undo edits, so an edited folder is left.
    """

    def satisfied(columns: Longs) -> float:
        anchor, closer, farther = columns[triplets].T
        return float(np.mean((anchor == closer) & (anchor != farther)))

    record, count = folder.record, len(folder.record.topics)
    is_edited = any(step.kind != "refit" for step in folder.steps)
    if is_edited or (needed := satisfied(record.columns) + _CLEARLY_MORE) > 1:
        return folder
    model = folder.new_model(triplets, num_topics=count)
    if satisfied(fitted := model.transform(*folder.inputs).argmax(axis=1)) < needed:
        return folder
    rows, overlaps = np.flatnonzero(record.columns >= 0), np.zeros((count, count))
    np.add.at(overlaps, (fitted[rows], record.columns[rows]), 1)
    matches = linear_sum_assignment(overlaps, maximize=True)[1]
    return reassigned(folder, rows, record.ids_of(matches[fitted[rows]]))


def name_of(folder: FittedFolder, interview: Interview, column: int) -> str:
    """A topic that the interview added is named by the words that set it apart."""
    if column < len(folder.record.topics):
        return folder.record.topics[column].name
    inside = folder.counts[np.flatnonzero(interview.assignments == column)].sum(axis=0)
    totals = np.bincount(folder.counts.indices, folder.counts.data, len(inside))
    best = np.argsort(-np.square(inside) / (totals + 1), kind="stable")[:_WORDS_IN_A_NAME]
    return ", ".join(folder.preparation.vocabulary[at] for at in best if inside[at])


def _with_assignments(folder: F, interview: Interview) -> F:
    """The topics that the interview added, and still has, get the next ids."""
    record, columns = folder.record, interview.assignments
    ids = np.pad(record.ids, (0, len(interview.exemplars) - len(record.topics)))
    for column in np.unique(columns[columns >= len(record.topics)]):
        ids[column], name = record.next_id, name_of(folder, interview, column)
        record = record.with_topics([Topic(record.next_id, "" if record.find(name) else name)])
    rows = np.flatnonzero(columns != folder.record.columns)
    return reassigned(with_record(folder, record), rows, ids[columns[rows]])
