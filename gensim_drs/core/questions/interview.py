"""The groups' topics, as judgments change them.

An interview is a function of its layout and of the answers, in order. So one that is begun again
and given the same answers asks the same questions, and moves the same texts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gensim_drs.core.start.clustering import nearest
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Ids, Longs

from .answers import Answer, Choice, Evidence, question_of
from .layout import Layout
from .posterior import Posterior
from .rates import Rates

# A change waits for a second answer if it moves over this share of all texts, unless they are few.
_MOST_UNCONFIRMED, _FEW_TEXTS = 0.01, 2
# A doubtful change is made after all once this many answers speak for it.
_MOST_AGREEING = 3
# The texts moved for each answer are counted as if this many more answers had moved none.
_IDLE_ANSWERS = 5
# An answer that is outweighed is checked too, unless the likeliest topic is this probable.
_SURE = 0.75
# A new topic needs this share of the texts of an average topic.
_LEAST_NEW_TOPIC = 0.15
# A group follows a judgment about other texts if the new topic's probability leads by this much.
_LEAD = 0.15
# An answer that leaves its own group where it is tells less about the others.
_LEAD_IF_UNMOVED = 0.45
# A group follows texts that were moved out of it only if they are this many, and this many times as
# many as its purity explains, and give this lead.
LEAST_MOVES, _TIMES_THE_ODD, _LEAD_AFTER_MOVES = 3, 3, 0.7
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
    learned: int
    """How many of the answers the layout's assignments have taken in."""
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
        interview = cls(
            layout, tuple(answers), evidence, layout.topics, exemplars, Rates(), len(answers)
        )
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
    def roots(self) -> Ids:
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
        again = set(map(question_of, answers)) - {None}
        earlier = tuple(each for each in self.answers if question_of(each) not in again)
        evidence = self.evidence if earlier == self.answers else Evidence.of(earlier, groups)
        evidence += Evidence.of(answers, groups)
        state = replace(self, answers=earlier + answers, evidence=evidence, held=None)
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
        for answer in [*told, *(each for each in self.waiting if question_of(each) not in again)]:
            if not state.rates.trusts(answer.judge) or left < most:
                waiting.append(answer)
            else:
                before, state = state, state._following(answer, answer is told[-1])
                left -= state.layout.groups.sizes[before.topics != state.topics].sum()
        return state if tuple(waiting) == self.waiting else replace(state, waiting=tuple(waiting))

    def after_moves(self, rows: Longs) -> Self:
        """Move the groups of which a person has just placed enough `rows` to leave little doubt.

        People move the odd texts of a group too, so any other group is only asked about next.
        """
        groups, shares = self.layout.groups, self.posterior.shares
        if not len(groups):
            return self
        every, targets = np.arange(len(groups)), shares[:, :-1].argmax(axis=1)
        with single_threaded_libraries():
            lost_from = nearest(groups.points[rows], groups.centres, Runner(1))
        lost = np.bincount(lost_from, self.assignments[rows] == targets[lost_from], len(groups))
        odd = (1 - groups.purity) * (groups.sizes + lost)
        is_settled = lost >= np.maximum(LEAST_MOVES, _TIMES_THE_ODD * odd)
        leads = shares[every, targets] - shares[every, self.topics]
        gains = (leads - _LEAD_AFTER_MOVES) * (is_settled & (self.posterior.strengths == 0))
        moved, topics = self._best(gains, self.layout.most_moved), self.topics.copy()
        topics[moved] = targets[moved]
        layout = self._trimmed(topics, self.exemplars, groups.points[rows])
        return replace(self, layout=layout)._with_topics(topics, self.exemplars)

    def _following(self, answer: Answer, is_latest: bool) -> Self:
        """Move the answer's group to its likeliest topic, with those that then belong there."""
        groups, group = self.layout.groups, int(self.layout.groups.of_row[answer.row])
        shares = self.posterior.shares[group]
        target = int(shares.argmax())
        is_new = target == len(self.exemplars)
        fixed = self.evidence.judged_by_a_person() if answer.judge else np.empty(0, np.int32)
        if group in fixed or (is_new and shares[target] < 0.5):
            return self
        if not self.agrees(answer, target):
            is_open = is_latest and shares[target] < _SURE and answer.choice is not None
            is_open &= not self.agrees(answer, self.topics[group])
            return self._holding(answer, int(groups.sizes[group])) if is_open else self
        if target == self.topics[group] and not is_latest:
            return self
        topics, exemplars = self._moved(group, target, answer.row, fixed)
        centre = groups.centre(np.flatnonzero(topics == target))
        layout = self._trimmed(topics, exemplars, np.vstack([groups.points[answer.row], centre]))
        moved = int(layout.groups.sizes[topics != self.topics].sum())
        if not 0 < moved <= self.layout.most_moved or (is_new and moved < self.least_new_topic):
            return self
        if moved > _FEW_TEXTS and self._needs_confirming(group, target, moved, answer.judge):
            return self._holding(answer, moved)
        return replace(self, layout=layout)._with_topics(topics, exemplars)

    def _holding(self, answer: Answer, moved: int) -> Self:
        """Wait for another answer, if the group has a text left to ask about."""
        group = int(self.layout.groups.of_row[answer.row])
        return replace(self, held=(group, moved)) if self._can_ask(group, answer.judge) else self

    def _can_ask(self, group: int, judge: str | None) -> bool:
        return not self.asked_rows(judge).issuperset(self.layout.groups.typical_rows(group))

    def asked_rows(self, judge: str | None) -> set[int]:
        """The texts that this judge is not asked about again."""
        return {each.row for each in self.answers if each.judge in (None, judge)}

    def _needs_confirming(self, group: int, target: int, moved: int, judge: str | None) -> bool:
        """Whether to spend a question on one more text of the group, before `moved` texts move.

        That pays if more texts would be moved wrongly than an answer moves on average. So where
        the fit is mostly right, nearly every change is confirmed.
        """
        groups, own, votes = self.layout.groups, self.topics[group], self.posterior.votes[group]
        told = [each for each in self.answers if groups.of_row[each.row] == group]
        told = [each for each in told if not each.skipped and self.agrees(each, target)]
        # "None of these" allows any topic that was not shown, so it may allow the present one too.
        agreeing = sum(target == own or not self.agrees(each, own) for each in told)
        least = min(len(groups.members[group]), 2)
        if agreeing >= (_MOST_AGREEING if self._can_ask(group, judge) else least):
            return False
        doubt = (1 - groups.purity[group]) * votes[own] / votes.sum()
        doubt += self.posterior.shares[group, own] if target != own else 0
        changed = np.count_nonzero(self.assignments != self.layout.assignments)
        pace = changed / (len(self.answers) - self.learned + _IDLE_ANSWERS)
        is_large = agreeing < 2 and moved > _MOST_UNCONFIRMED * len(groups.of_row)
        return bool(is_large or moved * doubt > max(pace, 1))

    def agrees(self, answer: Answer, topic: int) -> bool:
        """Whether the answer allows that its text is in this topic."""
        shown = self.assignments[list(answer.candidates)]
        return bool(topic not in shown if answer.choice is None else topic == shown[answer.choice])

    def _moved(self, group: int, target: int, row: int, fixed: Ids) -> tuple[Longs, Longs]:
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
        if len(self.layout.groups.members[group]) > 1:  # One text alone cannot be confirmed.
            topics[self._best(gains, left)] = target
        return topics, exemplars

    def _trimmed(self, topics: Longs, exemplars: Longs, pulls: Floats) -> Layout:
        """Leave behind the texts that are nearer to the rest of their topic than to all `pulls`."""
        groups, changed = self.layout.groups, np.flatnonzero(topics != self.topics)
        pinned = np.concatenate([groups.firsts[[each.row for each in self.answers]], exemplars])
        most = self.layout.most_moved
        # A topic that has lost its exemplar is being joined to another, and keeps nothing.
        for source in np.intersect1d(self.topics[changed], topics[exemplars[topics] >= 0]):
            leaving = changed[self.topics[changed] == source]
            groups = groups.trimmed(leaving, np.flatnonzero(topics == source), pulls, pinned, most)
        return replace(self.layout, groups=groups)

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
