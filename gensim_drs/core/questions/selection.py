"""The choice of the next question, by how many texts its answer is expected to put right."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from guided_topics.kernels.arrays import Doubles, Longs

from .answers import MOST_CANDIDATES
from .groups import TYPICAL_TEXTS
from .interview import Interview

# A question that is expected to put less than this share of the texts right is not asked.
_LEAST_GAIN = 0.00005
# These scale a question's gain. Joined topics are both impure, the answers about one group are not
# independent, and a group whose text was skipped is probably hard to judge.
_JOIN_GAIN, _REPEAT_GAIN, _SKIPPED_GAIN = 0.8, 0.45, 0.2
# A group comes first if this share of its votes is from texts that were moved to other topics.
_DOUBTED_BY_MOVES = 0.05
# A model whose error rate is estimated above this is asked no more.
_HOPELESS = 0.85
# A new topic usually draws more texts than `reach` foresees, since other topics give some too.
_NEW_TOPIC_REACH = 1.4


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
    used = interview.asked_rows(judge)
    if not interview.rates.trusts(judge):
        if interview.rates.error(judge) > _HOPELESS:
            return
        yield from _controls(interview, used)
    for group in order[gains[order] >= _LEAST_GAIN]:
        rows = groups.typical_rows(group)
        odds = interview.posterior.shares[group, :-1] * (exemplars >= 0)
        if group in interview.roots:
            odds[interview.topics[group]] = 0
        best = np.argsort(-odds, kind="stable")[: min(MOST_CANDIDATES, np.count_nonzero(odds))]
        if (row := next((row for row in rows if row not in used), None)) is not None and len(best):
            shown = tuple(_shown_for(interview, topic, group) for topic in best)
            yield Proposal(row, shown, round(sizes[group]), gains[group])


def _shown_for(interview: Interview, topic: int, group: int) -> int:
    """An exemplar that nothing has matched may be an odd text, so a repeat shows another."""
    groups, evidence = interview.layout.groups, interview.evidence
    exemplar, matched = int(interview.exemplars[topic]), evidence.choices >= 0
    is_proven = exemplar in evidence.candidates[matched, evidence.choices[matched]]
    if topic != interview.topics[group] or is_proven or groups.of_row[exemplar] < 0:
        return exemplar
    others = groups.typical_rows(groups.of_row[exemplar])
    rows = list(dict.fromkeys([exemplar, *others]))
    return rows[np.count_nonzero(evidence.groups == group) % len(rows)]


def _controls(interview: Interview, used: set[int]) -> Iterator[Proposal]:
    """Yield easy questions: a text of an exemplar's own group, beside the least likely topics.

    The usual ones offer the nearest topics, among which even a good judge may seem to guess.
    """
    groups, exemplars = interview.layout.groups, interview.exemplars
    roots = interview.roots[np.argsort(-groups.purity[interview.roots], kind="stable")]
    filled = np.flatnonzero(exemplars >= 0)
    for rank, group in product(range(TYPICAL_TEXTS), roots):
        topic, others = interview.topics[group], filled[filled != interview.topics[group]]
        far = others[np.argsort(interview.posterior.votes[group, others], kind="stable")]
        for row in set(groups.members[group][rank : rank + 1].tolist()) - used - {exemplars[topic]}:
            yield Proposal(
                row, tuple(exemplars[[topic, *far[: MOST_CANDIDATES - 1]]].tolist()), 1, 1
            )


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
    ranks = gains + elsewhere * (elsewhere > _DOUBTED_BY_MOVES)  # Gains are far smaller than that.
    if interview.held:
        group = interview.held[0]
        ranks[group], gains[group] = np.inf, max(gains[group], _LEAST_GAIN)
    return np.argsort(-ranks, kind="stable"), gains, reach


def _gains(interview: Interview, reach: Doubles, error: float) -> Doubles:
    """Sum what each answer that would move a group gains, times that answer's probability."""
    rivals, cells = interview.posterior.shares.copy(), (np.arange(len(reach)), interview.topics)
    own, purity = rivals[cells][:, None], interview.layout.groups.purity[:, None]
    rivals[cells] = 0
    new = rivals[:, -1] * (_NEW_TOPIC_REACH * reach >= interview.least_new_topic)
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
    drawn = free[:, None] * np.clip(leads / totals, 0, 1)
    totals = np.bincount(near.ravel(), drawn.ravel(), len(topics)).astype(np.float64)
    reach = layout.groups.sizes + totals
    reach[interview.roots] = interview.sizes[topics[interview.roots]]
    return reach
