"""What a model says of topics and documents, as the rows of our tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from guided_topics.core.messages import distinct_names
from guided_topics.files.writer import Numbers

_TOP_WORDS, _NAMING_WORDS = 12, 3
_CELLS_AT_ONCE = 200_000
_TRUTHS = np.array(["FALSE", "TRUE"], object)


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

    def columns(self) -> list[str]:
        last = {"mentions": self.mentions, "novelty": self.novelty, "non_answer": self.non_answers}
        return [
            *self.predictions, "topic", "topic_name", "topic_share", "no_known_words",
            *(f"topic_{topic}" for topic in self.topic_ids),
            *(name for name, column in last.items() if column is not None),
        ]  # fmt: skip

    def rows(
        self, inputs: Iterable[Sequence[str]], topics: Sequence[TopicSummary]
    ) -> Iterator[list[Any]]:
        """Yield each input row, followed by its results. The topics' shares are one `Numbers`."""
        for cells, results in zip(inputs, self._cells(topics), strict=True):
            yield [*cells, *results]

    def _cells(self, topics: Sequence[TopicSummary]) -> Iterator[tuple[Any, ...]]:
        ids = np.array([*(str(topic.id) for topic in topics), ""], object)
        names = np.array([*(topic.name for topic in topics), ""], object)
        for start in range(0, len(self.known), step := _CELLS_AT_ONCE // len(topics) + 1):
            rows = slice(start, start + step)
            main, known, shares = self.main[rows], self.known[rows], self.topics[rows]
            columns = [
                *(column[rows] for column in self.predictions.values()),
                ids[main],
                names[main],
                np.where(known, _decimals(shares.max(axis=1)), ""),
                _TRUTHS[(~known).astype(int)],
                _joined_shares(shares, known),
            ]
            if self.mentions is not None:
                columns.append(_joined_ids(self.members[rows], ids))
            if self.novelty is not None:
                is_scored = True if self.non_answers is None else ~self.non_answers[rows]
                columns.append(np.where(is_scored, _decimals(self.novelty[rows]), ""))
            if self.non_answers is not None:
                columns.append(_TRUTHS[self.non_answers[rows].astype(int)])
            yield from zip(*columns, strict=True)


def _joined_shares(shares: np.ndarray, known: np.ndarray) -> list[Numbers]:
    """Every share is spelled in six letters, so a row of them is one slice of bytes."""
    text = _spelled_bytes()[_steps(shares)].tobytes().decode()
    width, blank = 7 * shares.shape[1], Numbers("," * (shares.shape[1] - 1))
    starts = zip(range(0, len(text), width), known.tolist(), strict=True)
    return [Numbers(text[at : at + width - 1]) if is_known else blank for at, is_known in starts]


def _joined_ids(members: np.ndarray, ids: np.ndarray) -> np.ndarray:
    counts = members.sum(axis=1)
    cells = ids[np.where(counts > 0, members.argmax(axis=1), -1)]
    for row in np.flatnonzero(counts > 1):
        cells[row] = ";".join(ids[:-1][members[row]])
    return cells


def _steps(shares: np.ndarray) -> np.ndarray:
    return np.rint(np.multiply(shares, 10_000, dtype=np.float64)).astype(int)


@cache
def _spelled_bytes() -> np.ndarray:
    return np.array([f"{share}," for share in _spelled_shares()], "S7")


def _decimals(shares: np.ndarray) -> np.ndarray:
    """Looked up, which is many times faster than formatting each."""
    return _spelled_shares()[_steps(shares)]


@cache
def _spelled_shares() -> np.ndarray:
    return np.array([f"{step / 10_000:.4f}" for step in range(10_001)], object)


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
    for topic, ids in enumerate(np.argsort(-word_weights, kind="stable")[:, :_TOP_WORDS]):
        weights = word_weights[topic, ids]
        ids, weights = ids[weights > 0], weights[weights > 0]
        listed.append([(vocabulary[word], float(word_weights[topic, word])) for word in ids])
        if not named[topic]:
            distinction = weights * np.log((weights + 1e-12) / (overall[ids] + 1e-12))
            best = np.sort(np.argsort(-distinction, kind="stable")[:_NAMING_WORDS])
            named[topic] = ", ".join(vocabulary[word] for word in ids[best])
    return list(map(TopicSummary, results.topic_ids, distinct_names(named), shares, listed))


def topic_rows(
    topics: Iterable[TopicSummary], results: Results
) -> tuple[list[str], list[list[str]]]:
    return ["id", "name", "share", "top_words", "documents"], [
        [str(number), name, f"{share:.4f}", ", ".join(word for word, _ in words), str(size)]
        for (number, name, share, words, *_), size in zip(
            topics, results.members.sum(0), strict=True
        )
    ]
