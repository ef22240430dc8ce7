"""A folder's questions, and what each answer changes before a refit writes it into the tables."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from gensim_drs.core.questions.answers import Answer, Choice, Triplet
from gensim_drs.core.questions.interview import Interview
from gensim_drs.core.questions.selection import proposals
from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError, counted
from guided_topics.folder import storage

from .fitted import FittedFolder
from .steering.answer_log import Entry
from .steering.changes import Change
from .steering.spreading import answered, begun, name_of

# A question that is expected to put less than this share of the texts right no longer pays.
_PAYING_GAIN = 0.00025


@dataclass(frozen=True)
class Question:
    """Which of the candidates, if any, is about the same thing as the text in `row`?"""

    __module__ = "gensim_drs.folder"  # pickles name this path, so that the file can move

    row: int
    """Counted from 0."""
    candidates: tuple[int, ...]
    """Up to four rows, each typical of another topic, in random order."""
    size: int
    """How many texts the question stands for."""
    names: tuple[str, ...]
    """Those of the candidates' topics."""
    pays: bool
    """False once the best question left is expected to change next to nothing."""
    fingerprints: tuple[str, ...]
    """Those of its texts, by which a folder knows that its rows still mean them."""


class Outcome(NamedTuple):
    """What an answer changed."""

    moved: int
    summary: str


class _Replay:
    """The interview after the answers so far. It goes on from what it has worked out before."""

    def __init__(self, folder: FittedFolder) -> None:
        self._folder = folder
        self._steps: list[tuple[tuple[Answer, ...], Interview]] = []

    def after(self, learned: list[Answer], new: list[Answer]) -> Interview:
        # Triplets come in bulk, so a run of them is heard at once.
        batches = [tuple(learned)]
        for is_triplet, run in groupby(new, lambda answer: isinstance(answer, Triplet)):
            answers = tuple(run)
            batches += [answers] if is_triplet else [(answer,) for answer in answers]
        steps = self._steps[: len(batches)]
        same = (at for at, (batch, _) in enumerate(steps) if batch != batches[at])
        del steps[next(same, len(steps)) :]
        for batch in batches[len(steps) :]:
            if steps:
                heard, last = steps[-1]
                # A copy of the earlier state has none of its large cached arrays.
                steps[-1:] = (heard, replace(last)), (batch, last.after(*batch))
            else:
                steps.append((batch, begun(self._folder, batch)))
        self._steps = steps
        return steps[-1][1]


@dataclass(frozen=True, repr=False, eq=False)
class AskingFolder(FittedFolder):
    """The side of `DrsFolder` that asks questions."""

    def question(self, judge: str | None = None) -> Question | None:
        """Return the question whose answer should put the most texts right, or None if none would.

        It stays the same until it is answered or skipped.

        Parameters
        ----------
        judge : str, optional
            The name of the model that will answer. It is not asked what a person has settled.
        """
        interview = self._interview(self.entries())
        if not (best := next(proposals(interview, judge), None)):
            return None
        # In a fixed order, a judge who always picks the first would pass for a good one.
        random = np.random.default_rng([self.settings["seed"], best.row])
        rows = tuple(random.permutation(best.candidates).tolist())
        names = tuple(name_of(self, interview, interview.assignments[row]) for row in rows)
        seen = tuple(self.fingerprints[row] for row in (best.row, *rows))
        pays = bool(interview.held or best.gain >= _PAYING_GAIN)
        return Question(best.row, rows, best.size, names, pays, seen)

    def answer(self, question: Question, choice: int | None, judge: str | None = None) -> Outcome:
        """Save an answer at once, and return how many texts it ``moved``, with a ``summary``.

        It shapes the next question. `refit` writes its moves into the tables and the model.

        Parameters
        ----------
        question : Question
            One that was answered before now has this answer in place of that one.
        choice : int or None
            An index into ``question.candidates``, or None for "none of these".
        judge : str, optional
            The name of the model that answered. A person's answers outrank a model's.
        """
        answer = self._checked(question, choice, False, judge)
        before = self._interview(entries := self.entries())
        if any(entry.answer == answer for entry in entries):
            return Outcome(0, "That was the answer already.")
        after = self._interview(entries, answer)
        self.log.append(self.path / storage.ANSWERS, answer, after.rates.trusts(judge))
        return self._outcome(before, after)

    def skip(self, question: Question, judge: str | None = None) -> None:
        """Save that a question could not be answered. It teaches nothing, and is not asked again.

        Parameters
        ----------
        question : Question
        judge : str, optional
            As in `answer`.
        """
        self.log.append(self.path / storage.ANSWERS, self._checked(question, None, True, judge))

    def take_back(self, count: int = 1) -> Self:
        """Forget the last answers or skips, and return the folder as it then is.

        If the last of the `steps` is a refit that learned one of them, that step is undone.

        Parameters
        ----------
        count : int
            How many.
        """
        count = whole_number("The number of answers to take back", count, 1)
        with self._newest() as folder:
            if len(entries := folder.entries()) < count:
                raise InputError(f"There is no answer left to take back in {self.path}.")
            while any(e.is_learned and not e.answer.skipped for e in folder.entries()[-count:]):
                if not folder.steps or folder.steps[-1].kind != "refit":
                    raise InputError(
                        "The topics have learned that answer, and have been changed or fitted "
                        "since. Undo the later steps first, or move the texts by hand."
                    )
                folder = folder.undo()
            folder.log.remove(folder.path / storage.ANSWERS, entries[-count:])
            return folder

    def new_answers(self) -> int:
        """Count the answers that `refit` has yet to write into the tables."""
        return sum(not (e.is_learned or e.answer.skipped) for e in self.entries())

    def _with_answers(self) -> Change[Self] | None:
        entries = self.entries()
        if all(entry.is_learned or entry.answer.skipped for entry in entries):
            return None
        return answered(self, self._interview(entries), entries)

    def _interview(self, entries: list[Entry], *more: Answer) -> Interview:
        # A replaced answer is heard in its turn, or all that followed it would have another effect.
        replaced = [each for entry in entries if not entry.is_learned for each in entry.replaced]
        learned: list[Answer] = []
        new: list[Answer] = []
        for entry in sorted([*entries, *replaced], key=lambda entry: entry.start):
            is_learned = entry.is_learned or entry.key in self.record.learned
            (learned if is_learned else new).append(entry.answer)
        return self._replay.after(learned, [*new, *more])

    @cached_property
    def _replay(self) -> _Replay:
        return _Replay(self)

    def _checked(
        self, question: Question, choice: int | None, skipped: bool, judge: str | None
    ) -> Answer:
        if not isinstance(question, Question):
            raise TypeError(f"Pass a question from folder.question(), not {question!r}.")
        rows = question.row, *question.candidates
        if tuple(self.fingerprints[at] for at in rows if at < len(self.documents)) != (
            question.fingerprints
        ):
            raise InputError(f"{self.path} no longer has that question's texts. Ask it again.")
        return self.log.checked(Choice(question.row, question.candidates, choice, skipped, judge))

    def _outcome(self, before: Interview, after: Interview) -> Outcome:
        rows = np.flatnonzero(before.assignments != after.assignments)
        if not len(rows):
            return Outcome(0, _why_nothing_moved(after))
        target = int(np.bincount(after.assignments[rows]).argmax())
        texts, name = counted(len(rows), "text"), name_of(self, after, target)
        if target >= len(before.exemplars):
            return Outcome(len(rows), f"Made a new topic, “{name}”, of {texts}.")
        summary = f"Moved {texts} to “{name}”."
        for column in np.setdiff1d(before.assignments[rows], after.assignments):
            summary += f" “{name_of(self, before, column)}” is now part of it."
        return Outcome(len(rows), summary)


def _why_nothing_moved(interview: Interview) -> str:
    answer = interview.answers[-1]
    if interview.held:
        return (
            f"That would move {counted(interview.held[1], 'text')}, so the next question checks it."
        )
    if not interview.rates.trusts(answer.judge):
        return f"Nothing moves until {answer.judge} has shown that it can judge these texts."
    agrees = interview.agrees(answer, interview.assignments[answer.row])
    return "That agrees with the topics." if agrees else "Noted. That alone moves nothing."
