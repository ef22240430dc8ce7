"""The choice of the next question, by how many texts its answer is expected to put right."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from guided_topics.kernels.arrays import Doubles, Longs

from .answers import MOST_CANDIDATES
from .interview import Interview

# A question that is expected to put less than this share of the texts right is not asked.
_LEAST_GAIN = 0.00005
# Further texts of a group are no longer typical of it.
_MOST_QUESTIONS_A_GROUP = 4
# These scale a question's gain. Joined topics are both impure, the answers about one group are not
# independent, and a group whose text was skipped is probably hard to judge.
_JOIN_GAIN, _REPEAT_GAIN, _SKIPPED_GAIN = 0.8, 0.7, 0.2
# A group whose votes all came from texts that were moved elsewhere ranks this much higher.
_AFTER_MOVES = 30
# A founded topic usually draws more texts than `reach` foresees, since other topics give some too.
_FOUNDING_REACH = 1.4


class Proposal(NamedTuple):
    row: int
    candidates: tuple[int, ...]
    """The exemplars of the likeliest topics, as rows, the likeliest first."""
    size: int
    """How many texts the question stands for."""
    gain: float
    """The share of all texts that its answer is expected to put right."""


def proposals(interview: Interview, judge: str | None = None) -> Iterator[Proposal]:
    """Yield the questions that are worth asking, the best first, one about each group."""
    groups, exemplars = interview.layout.groups, interview.exemplars
    order, gains, sizes = ranked_groups(interview, judge)
    used = {each.row for each in interview.answers if each.judge in (None, judge)}
    for group in order[gains[order] >= _LEAST_GAIN]:
        rows = groups.members[group][:_MOST_QUESTIONS_A_GROUP].tolist()
        odds = interview.posterior.shares[group, :-1] * (exemplars >= 0)
        if group in interview.roots:
            odds[interview.topics[group]] = 0
        best = np.argsort(-odds, kind="stable")[: min(MOST_CANDIDATES, np.count_nonzero(odds))]
        if (row := next((row for row in rows if row not in used), None)) is not None and len(best):
            yield Proposal(row, tuple(exemplars[best].tolist()), round(sizes[group]), gains[group])


def ranked_groups(interview: Interview, judge: str | None) -> tuple[Longs, Doubles, Doubles]:
    """Return the groups in the order to ask about them, and each one's gain and reach."""
    layout, posterior, evidence = interview.layout, interview.posterior, interview.evidence
    reach, every = _reach(interview), np.arange(len(layout.groups))
    gains = _gains(interview, reach, interview.rates.error(judge)) / len(layout.assignments)
    gains[interview.roots] *= _JOIN_GAIN
    gains[evidence.groups] *= _REPEAT_GAIN
    skipped = layout.groups.of_row[[each.row for each in interview.answers if each.skipped]]
    gains[skipped[skipped >= 0]] *= _SKIPPED_GAIN
    if judge:
        gains[evidence.judged_by_a_person()] = 0
    gains[layout.groups.sizes > layout.most_moved] = 0

    elsewhere = layout.placed_votes.sum(axis=1) - layout.placed_votes[every, layout.topics]
    elsewhere *= (posterior.strengths == 0) / posterior.votes.sum(axis=1)
    ranks = gains * (1 + _AFTER_MOVES * elsewhere)
    if interview.held:
        ranks[interview.held[0]] = np.inf
    return np.argsort(-ranks, kind="stable"), gains, reach


def _gains(interview: Interview, reach: Doubles, error: float) -> Doubles:
    """Sum what each answer that would move a group gains, times that answer's probability."""
    rivals, cells = interview.posterior.shares.copy(), (np.arange(len(reach)), interview.topics)
    own, purity = rivals[cells][:, None], interview.layout.groups.purity[:, None]
    rivals[cells] = 0
    new = rivals[:, -1] * (_FOUNDING_REACH * reach >= interview.least_new_topic)
    rivals = np.column_stack([np.sort(rivals[:, :-1], axis=1)[:, 1 - MOST_CANDIDATES :], new])
    by_chance, leads = error / (MOST_CANDIDATES + 1), rivals - own
    if_typical = (1 - error) * rivals + by_chance * leads
    if_untypical = ((1 - error) * rivals + by_chance) * leads
    return reach * np.maximum(purity * if_typical + (1 - purity) * if_untypical, 0).sum(axis=1)


def _reach(interview: Interview) -> Doubles:
    """Estimate how many texts would move with each group, if it were surely in another topic."""
    layout, posterior, topics = interview.layout, interview.posterior, interview.topics
    near = layout.neighbours
    full = np.take_along_axis(layout.affinity, near, axis=1)
    cast = full * posterior.strengths[near]
    withdrawn = cast * posterior.shares[near, topics[:, None]]
    leads = full + withdrawn - np.take_along_axis(posterior.votes, topics[:, None], axis=1)
    totals = posterior.votes[:, :-1].sum(axis=1, keepdims=True) + full - cast + 1e-9
    free = layout.groups.sizes * (posterior.strengths == 0)
    followers = free[:, None] * np.clip(leads / totals, 0, 1)
    drawn = np.bincount(near.ravel(), followers.ravel(), len(topics)).astype(np.float64)
    reach = layout.groups.sizes + drawn
    reach[interview.roots] = interview.sizes[topics[interview.roots]]
    return reach
