"""What a model says of topics and documents, as the rows of our tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from guided_topics.core.messages import distinct_names
from guided_topics.files.writer import Block, Coded, Shares

from .arrays import largest_first, pools_of, sum_of_marks

_TOP_WORDS, _NAMING_WORDS = 12, 3
_TRUTHS = "FALSE", "TRUE"


class TopicSummary(NamedTuple):
    """In a list of these, the n-th is about the n-th column of `Results.topics`."""

    id: int
    """What people know it by, which need not be its column."""
    name: str
    share: float
    """Its mean share of the fitted documents."""
    words: list[tuple[str, float]]
    """Its likeliest words, with their probabilities."""
    description: str = ""
    """A sentence about it, if a language model or a person has written one."""
    described_by: str = ""
    """The name of that language model."""


@dataclass(frozen=True)
class Results:
    topics: np.ndarray
    """Documents × topics."""
    known: np.ndarray
    """Whether each document gave the model anything to go by. If not, its topics mean nothing."""
    predictions: dict[str, Sequence[str]] = field(default_factory=dict)
    """More columns, which come first."""
    mentions: np.ndarray | None = None
    """Documents × topics: which of them each document speaks of."""
    novelty: np.ndarray | None = None
    """From 0 to 1 for each document, and higher where no topic fits."""
    non_answers: np.ndarray | None = None
    """Whether each text is such as "N/A". None of those is `known`."""
    ids: Sequence[int] | None = None
    """The id of each column's topic, if that is not its number."""

    @property
    def unknown(self) -> int:
        return int(np.count_nonzero(~self.known)) - self.unanswered

    @property
    def unanswered(self) -> int:
        return int(np.count_nonzero(~self.answered))

    @property
    def answered(self) -> np.ndarray:
        return np.ones_like(self.known) if self.non_answers is None else ~self.non_answers

    @property
    def topic_ids(self) -> Sequence[int]:
        return range(self.topics.shape[1]) if self.ids is None else self.ids

    @cached_property
    def main(self) -> np.ndarray:
        """The column of each document's topic, or -1 if it has none."""
        return np.where(self.known, self.topics.argmax(axis=1), -1)

    @cached_property
    def members(self) -> np.ndarray:
        """Documents × topics: the topics that are mentioned, or else the main one."""
        if self.mentions is None:
            return self.main[:, None] == np.arange(self.topics.shape[1])
        return self.mentions & self.known[:, None]

    @cached_property
    def sizes(self) -> list[int]:
        """How many `members` each topic has."""
        return sum_of_marks(self.members).tolist()

    def columns(self) -> list[str]:
        last = {"mentions": self.mentions, "novelty": self.novelty, "non_answer": self.non_answers}
        return [
            *self.predictions, "topic", "topic_name", "topic_share", "no_known_words",
            *(f"topic_{topic}" for topic in self.topic_ids),
            *(name for name, column in last.items() if column is not None),
        ]  # fmt: skip

    def cells(self, topics: Mapping[int, str]) -> Block:
        """The cells under `columns`. `topics` has each column's id and name, in order."""
        ids, names = [*map(str, topics), ""], [*topics.values(), ""]
        columns: list[Sequence[str] | Shares] = [
            *self.predictions.values(),
            Coded(ids, self.main),
            Coded(names, self.main),
            Shares(self.topics[np.arange(len(self.main)), self.main, None], self.known),
            Coded(_TRUTHS, ~self.known),
            Shares(self.topics, self.known),
        ]
        if self.mentions is not None:
            columns.append(_joined_ids(self.members, ids))
        if self.novelty is not None:
            columns.append(Shares(self.novelty[:, None], self.answered))
        if self.non_answers is not None:
            columns.append(Coded(_TRUTHS, self.non_answers))
        return columns

    def misfits(self, rows: np.ndarray) -> np.ndarray:
        """The tenth of these rows that suit their topics least, from the worst."""
        unfit = 1 - self.topics[rows].max(axis=1) if self.novelty is None else self.novelty[rows]
        return rows[largest_first(unfit, len(rows) // 10 + 1)]


def _joined_ids(members: np.ndarray, ids: Sequence[str]) -> Coded:
    """Each set of topics is spelled once. The sets are told apart by 32 topics at a time."""
    marks, codes = np.packbits(members, axis=1), np.zeros(len(members), np.int64)
    marks = np.ascontiguousarray(np.pad(marks, [(0, 0), (0, -marks.shape[1] % 4)]))
    for some in marks.view(np.uint32).T:
        examples, codes = pools_of(codes << 32 | some)
    rows, columns = np.nonzero(members[examples])
    pieces = np.array(ids, object)[columns].tolist()
    edges = rows.searchsorted(np.arange(len(examples) + 1)).tolist()
    return Coded([";".join(pieces[start:stop]) for start, stop in pairwise(edges)], codes)


def summarise_topics(
    word_weights: np.ndarray,
    vocabulary: Sequence[str] | Mapping[int, str],
    results: Results,
    names: Sequence[str] = (),
) -> list[TopicSummary]:
    """A topic that `names` does not name is named after the top words that most set it apart."""
    shares = results.topics[results.known].mean(axis=0, dtype=np.float64).tolist()
    overall = word_weights.mean(axis=0)
    named, listed = [*names, *[""] * (len(shares) - len(names))], []
    for topic, ids in enumerate(map(shown_words, word_weights)):
        weights = word_weights[topic, ids]
        listed.append([(vocabulary[word], float(word_weights[topic, word])) for word in ids])
        if not named[topic]:
            distinction = weights * np.log((weights + 1e-12) / (overall[ids] + 1e-12))
            best = np.sort(np.argsort(-distinction, kind="stable")[:_NAMING_WORDS])
            named[topic] = ", ".join(vocabulary[word] for word in ids[best])
    return list(map(TopicSummary, results.topic_ids, distinct_names(named), shares, listed))


def shown_words(weights: np.ndarray) -> np.ndarray:
    """The ids of a topic's likeliest words, with ties in the vocabulary's order."""
    ids = largest_first(weights, _TOP_WORDS)
    return ids[weights[ids] > 0]


def topic_rows(
    topics: Iterable[TopicSummary], results: Results
) -> tuple[list[str], list[list[str]]]:
    return ["id", "name", "share", "top_words", "documents"], [
        [str(number), name, f"{share:.4f}", ", ".join(word for word, _ in words), str(size)]
        for (number, name, share, words, *_), size in zip(topics, results.sizes, strict=True)
    ]
