"""The two kinds of answer, and how likely each is under each topic. Rows count from 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from guided_topics.kernels.arrays import Floats, Ids, Longs

MOST_CANDIDATES = 4


class Choice(NamedTuple):
    """The answer to a question: the text in `row` belongs with the candidate at `choice`."""

    row: int
    candidates: tuple[int, ...]
    choice: int | None
    """None stands for "none of these"."""
    skipped: bool = False
    judge: str | None = None
    """The name of the model that answered, or None for a person."""

    def triplets(self) -> list[tuple[int, int, int]]:
        if self.skipped or self.choice is None:
            return []
        closer = self.candidates[self.choice]
        return [(self.row, closer, other) for other in self.candidates if other != closer]


class Triplet(NamedTuple):
    """An answer that came with its texts: `anchor` is more like `closer` than like `farther`."""

    anchor: int
    closer: int
    farther: int
    skipped: bool = False

    @property
    def row(self) -> int:
        return self.anchor

    @property
    def candidates(self) -> tuple[int, ...]:
        return self.closer, self.farther

    @property
    def choice(self) -> int:
        return 0

    @property
    def judge(self) -> None:
        return None

    def triplets(self) -> list[tuple[int, int, int]]:
        return [] if self.skipped else [self[:3]]


Answer = Choice | Triplet


def question_of(answer: Answer) -> tuple[Any, ...] | None:
    """Two answers for which this is equal answer one question, and only the later counts."""
    return (answer.row, answer.candidates, answer.judge) if isinstance(answer, Choice) else None


@dataclass(frozen=True)
class Evidence:
    """The answers that say something about a group, as arrays."""

    groups: Ids
    candidates: Longs
    """Rows, padded with -1."""
    choices: Longs
    """-1 stands for "none of these"."""
    is_triplet: np.ndarray
    judges: np.ndarray
    """Names, with an empty one for a person."""

    @classmethod
    def of(cls, answers: Sequence[Answer], group_of_row: Ids) -> Self:
        answers = [each for each in answers if not each.skipped and group_of_row[each.row] >= 0]
        padded = [(*each.candidates, -1, -1, -1)[:MOST_CANDIDATES] for each in answers]
        return cls(
            group_of_row[[each.row for each in answers]],
            np.array(padded, np.int64).reshape(-1, MOST_CANDIDATES),
            np.array([-1 if each.choice is None else each.choice for each in answers], np.int64),
            np.array([isinstance(each, Triplet) for each in answers], bool),
            np.array([each.judge or "" for each in answers], str),
        )

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def judged_by_a_person(self) -> Ids:
        return self.groups[self.judges == ""]

    def chance(self) -> Floats:
        """The probability of each answer, if it was given at random."""
        return 1 / ((self.candidates >= 0).sum(axis=1) + ~self.is_triplet).astype(np.float32)

    def likelihoods(self, assignments: Longs, width: int) -> Floats:
        """The probability of each answer from a faultless judge, if its text had each topic.

        Such a judge picks one of the candidates that have the text's topic. If there is none, the
        answer is "none of these" or, where that was not offered, a guess.
        """
        shown = np.where(self.candidates < 0, -1, assignments[self.candidates])
        every = np.arange(len(shown))
        # Padding, and a candidate without a topic, go to a last column that is then dropped.
        matches = np.zeros((len(shown), width + 1), np.float32)
        for column in shown.T:
            matches[every, column] += 1
        table = (matches == 0) * np.where(self.is_triplet, self.chance(), self.choices < 0)[:, None]
        chosen = np.flatnonzero(self.choices >= 0)
        cells = chosen, shown[chosen, self.choices[chosen]]
        table[cells] = 1 / matches[cells]
        return table[:, :width]
