"""The groups' topics, as judgments change them.

An interview is a function of its layout and of the answers, in order. So one that is begun again
and given the same answers asks the same questions, and moves the same texts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from guided_topics.core.threads import single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs

from .answers import Answer, Choice, Evidence
from .layout import Layout
from .posterior import Posterior
from .rates import Rates

# A change waits for a second answer if it moves over the first of these shares of all texts, or is
# expected to move the second wrongly. In a small corpus, that may be too few to be worth asking.
_MOST_UNCONFIRMED, _MOST_RISKED, _FEW_TEXTS = 0.01, 0.0015, 2
# So does any move of a group whose present topic had over this share of its votes.
_SURE = 0.55
# A new topic needs this share of the texts of an average topic.
_LEAST_NEW_TOPIC = 0.15
# A group follows a judgment about other texts if the new topic's probability leads by this much.
_LEAD = 0.15
# An answer that leaves its own group where it is tells less about the others.
_LEAD_IF_UNMOVED = 0.45
# Except in a join, a group draws at most this many times its size. The rest are asked about.
_MOST_DRAWN = 2
# It follows a move only if that move gave this share of its votes for the new topic.
_DUE_TO_THE_MOVE = 0.3
_FIRST_EM_STEPS = 3


@dataclass(frozen=True)
class Interview:
    layout: Layout
    answers: tuple[Answer, ...]
    evidence: Evidence
    topics: Longs
    """Each group's topic. New ones come after the layout's, and an emptied one stays."""
    exemplars: Longs
    """The row that is shown for each topic, or -1 for an empty topic."""
    rates: Rates
    waiting: tuple[Answer, ...] = ()
    """The answers that are yet to move texts, since their judge was not trusted."""
    held: tuple[int, int] | None = None
    """The group whose last answer awaits confirmation, and how many texts that would move."""

    @classmethod
    def begin(cls, layout: Layout, answers: Sequence[Answer] = ()) -> Self:
        """The layout's assignments have taken these `answers` in already."""
        exemplars = np.full(len(layout.is_kept), -1)
        # A topic keeps the text that was last chosen or shown for it, which a person now knows.
        asked = [each for each in answers if isinstance(each, Choice)]
        shown = [row for each in asked for row in each.candidates]
        shown += [each.candidates[each.choice] for each in asked if each.choice is not None]
        shown = [row for row in shown if layout.groups.of_row[row] >= 0]
        exemplars[layout.assignments[shown]] = shown
        evidence = Evidence.of(answers, layout.groups.of_row)
        interview = cls(layout, tuple(answers), evidence, layout.topics, exemplars, Rates())
        interview = interview._with_topics(layout.topics, exemplars)
        for _ in range(_FIRST_EM_STEPS if answers else 0):
            interview = replace(interview, rates=interview.posterior.rates)
        return interview

    @cached_property
    def assignments(self) -> Longs:
        groups = self.layout.groups.of_row
        return np.where(groups >= 0, np.append(self.topics, -1)[groups], self.layout.assignments)

    @cached_property
    def posterior(self) -> Posterior:
        likelihoods = self.evidence.likelihoods(self.assignments, len(self.exemplars) + 1)
        # The smaller of two topics joins the larger, unless it must be kept.
        is_kept = np.pad(self.layout.is_kept, (0, len(self.exemplars) - len(self.layout.is_kept)))
        ranks, own = np.argsort(np.lexsort([self.sizes, is_kept])), self.topics[self.roots, None]
        may_join = (ranks[own] < ranks) & ~is_kept[own]
        known = self.layout, self.topics, self.roots, may_join, self.evidence, likelihoods
        with single_threaded_libraries():
            return Posterior.of(*known, self.rates)

    @cached_property
    def roots(self) -> Longs:
        """The groups that hold an exemplar. To move one is to join its topic to another."""
        groups = self.layout.groups.of_row[self.exemplars[self.exemplars >= 0]]
        return groups[groups >= 0]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.topics, self.layout.groups.sizes, len(self.exemplars))

    @property
    def least_new_topic(self) -> float:
        average = self.sizes.sum() / max(np.count_nonzero(self.sizes), 1)
        return min(_LEAST_NEW_TOPIC * average, self.layout.most_moved / 2)

    def after(self, *answers: Answer) -> Self:
        """Hear some answers, and move the texts that they make likelier elsewhere."""
        groups, most = self.layout.groups.of_row, self.layout.most_moved
        evidence = self.evidence + Evidence.of(answers, groups)
        state = replace(self, answers=self.answers + answers, evidence=evidence, held=None)
        if isinstance(last := answers[-1], Choice) and last.choice is not None:
            # Another text of an exemplar's group that has found a match takes the exemplar's place.
            row, exemplars = last.candidates[last.choice], self.exemplars.copy()
            if groups[row] in self.roots:
                exemplars[self.assignments[row]] = row
                state = replace(state, exemplars=exemplars)
        if not (told := [each for each in answers if not each.skipped and groups[each.row] >= 0]):
            return state
        # The posterior is that of the earlier rates, which saves working it out twice.
        posterior, state = state.posterior, replace(state, rates=state.posterior.rates)
        vars(state)["posterior"], left, waiting = posterior, most * len(told), []
        for answer in [*told, *self.waiting]:
            if not state.rates.trusts(answer.judge) or left < most:
                waiting.append(answer)
            else:
                before, state = state, state._following(answer, answer is told[-1])
                left -= self.layout.groups.sizes[before.topics != state.topics].sum()
        return state if tuple(waiting) == self.waiting else replace(state, waiting=tuple(waiting))

    def after_moves(self, votes: Floats) -> Self:
        """Move the groups that these `votes` of newly placed texts make far likelier elsewhere."""
        posterior, every = self.posterior, np.arange(len(self.topics))
        targets = posterior.shares[:, :-1].argmax(axis=1)
        leads = posterior.shares[every, targets] - posterior.shares[every, self.topics]
        is_due_to_them = votes[every, targets] > _DUE_TO_THE_MOVE * posterior.votes[every, targets]
        gains = (leads - _LEAD) * (is_due_to_them & (posterior.strengths == 0))
        moved, topics = self._best(gains, self.layout.most_moved), self.topics.copy()
        topics[moved] = targets[moved]
        return self._with_topics(topics, self.exemplars)

    def _following(self, answer: Answer, is_latest: bool) -> Self:
        """Move the answer's group to its likeliest topic, with those that then belong there."""
        groups, group = self.layout.groups, int(self.layout.groups.of_row[answer.row])
        shares = self.posterior.shares[group]
        target = int(shares.argmax())
        is_new = target == len(self.exemplars)
        fixed = self.evidence.judged_by_a_person() if answer.judge else np.empty(0, np.int64)
        if group in fixed or not self.agrees(answer, target) or (is_new and shares[target] < 0.5):
            return self
        if target == self.topics[group] and not is_latest:
            return self
        topics, exemplars = self._moved(group, target, answer.row, fixed)
        moved = int(groups.sizes[topics != self.topics].sum())
        if not 0 < moved <= self.layout.most_moved or (is_new and moved < self.least_new_topic):
            return self
        risked = moved * (1 - shares[target] * groups.purity[group])
        is_much = max(risked / _MOST_RISKED, moved / _MOST_UNCONFIRMED) > len(groups.of_row)
        votes = self.posterior.votes[group]
        is_much |= target != self.topics[group] and votes[self.topics[group]] > _SURE * votes.sum()
        can_confirm = np.sum(self.evidence.groups == group) < min(len(groups.members[group]), 2)
        if is_much and moved > _FEW_TEXTS and can_confirm:
            return replace(self, held=(group, moved))
        return self._with_topics(topics, exemplars)

    def agrees(self, answer: Answer, topic: int) -> bool:
        """Whether the answer allows that its text is in this topic."""
        shown = self.assignments[list(answer.candidates)]
        return bool(topic not in shown if answer.choice is None else topic == shown[answer.choice])

    def _moved(self, group: int, target: int, row: int, fixed: Longs) -> tuple[Longs, Longs]:
        """Return the topics and exemplars, once the group and those like it are in the target."""
        sizes, source, tentative = self.layout.groups.sizes, self.topics[group], self
        topics, exemplars, left = self.topics.copy(), self.exemplars.copy(), self.layout.most_moved
        if target != source:
            topics[group], left = target, left - sizes[group]
            if group in self.roots:
                exemplars[source] = -1
            if target == len(exemplars):
                exemplars = np.append(exemplars, row)
            tentative = replace(self, topics=topics.copy(), exemplars=exemplars)

        shares = tentative.posterior.shares
        # In a topic that has lost its exemplar, a group that stands alone is one that stays.
        staying = shares[np.arange(len(topics)), topics] + shares[:, -1] * (exemplars[topics] < 0)
        lead = _LEAD if target != source else _LEAD_IF_UNMOVED
        gains = (shares[:, target] - staying - lead) * (shares[:, :-1].argmax(axis=1) == target)
        rest = (topics == source) & (gains <= 0)
        if exemplars[source] < 0 and sizes[rest].sum() < self.least_new_topic:
            gains[rest] = 1e-9  # What a join would leave is too little for a topic.
        gains[tentative.roots] = gains[fixed] = 0
        if exemplars[source] >= 0:
            left = min(left, _MOST_DRAWN * sizes[group])
        topics[self._best(gains, left)] = target
        return topics, exemplars

    def _best(self, gains: Floats, most: int) -> Longs:
        """Pick the groups that gain most, as long as they hold at most `most` texts."""
        order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        order = order[self.layout.groups.sizes[order] <= most]
        return order[self.layout.groups.sizes[order].cumsum() <= most]

    def _with_topics(self, topics: Longs, exemplars: Longs) -> Self:
        """Give each topic that lacks an exemplar its most central text, or else a placed one."""
        layout, exemplars = self.layout, exemplars.copy()
        for topic in np.setdiff1d(topics, np.flatnonzero(exemplars >= 0)):
            exemplars[topic] = layout.groups.central_row(np.flatnonzero(topics == topic))
        rows = layout.placed[exemplars[layout.assignments[layout.placed]] < 0]
        exemplars[layout.assignments[rows]] = rows
        return replace(self, topics=topics, exemplars=exemplars)
