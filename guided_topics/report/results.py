"""What a model says of topics and documents, as the rows of our tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from guided_topics.files.table import distinct_names

_TOP_WORDS, _NAMING_WORDS = 12, 3


class TopicSummary(NamedTuple):
    id: int
    name: str
    share: float
    """Its mean share of the fitted documents."""
    words: list[tuple[str, float]]
    """Its likeliest words, with their probabilities."""


@dataclass(frozen=True)
class Results:
    topics: np.ndarray
    """Documents × topics."""
    known: np.ndarray
    """Whether each document has a word of the vocabulary. Without one, its topics mean nothing."""
    predictions: dict[str, Sequence[str]] = field(default_factory=dict)
    """More columns, which come first."""

    @property
    def unknown(self) -> int:
        return int(np.count_nonzero(~self.known))

    def columns(self) -> list[str]:
        shares = [f"topic_{topic}" for topic in range(self.topics.shape[1])]
        return [*self.predictions, "topic", "topic_name", "topic_share", "no_known_words", *shares]

    def rows(
        self, inputs: Iterable[Sequence[str]], topics: Sequence[TopicSummary]
    ) -> Iterator[list[str]]:
        """Each input row, followed by its results."""
        for row, cells in enumerate(inputs):
            results = ["", "", "", "TRUE", *[""] * len(topics)]
            if self.known[row]:
                shares = [f"{share:.4f}" for share in self.topics[row].tolist()]
                best = int(self.topics[row].argmax())
                results = [str(best), topics[best].name, shares[best], "FALSE", *shares]
            yield [*cells, *(column[row] for column in self.predictions.values()), *results]


def summarise_topics(
    word_weights: np.ndarray,
    vocabulary: Sequence[str] | Mapping[int, str],
    results: Results,
    names: Sequence[str] = (),
) -> list[TopicSummary]:
    """Topics beyond those in `names` are named after the top words that most set them apart."""
    shares = results.topics[results.known].mean(axis=0, dtype=np.float64).tolist()
    overall = word_weights.mean(axis=0)
    named, listed = list(names), []
    for topic, ids in enumerate(np.argsort(-word_weights, kind="stable")[:, :_TOP_WORDS]):
        weights = word_weights[topic, ids]
        ids, weights = ids[weights > 0], weights[weights > 0]
        listed.append([(vocabulary[word], float(word_weights[topic, word])) for word in ids])
        if topic >= len(names):
            distinction = weights * np.log((weights + 1e-12) / (overall[ids] + 1e-12))
            best = np.sort(np.argsort(-distinction, kind="stable")[:_NAMING_WORDS])
            named.append(", ".join(vocabulary[word] for word in ids[best]))
    return list(map(TopicSummary, range(len(shares)), distinct_names(named), shares, listed))


def topic_rows(topics: Iterable[TopicSummary]) -> tuple[list[str], list[list[str]]]:
    return ["id", "name", "share", "top_words"], [
        [str(topic.id), topic.name, f"{topic.share:.4f}", ", ".join(w for w, _ in topic.words)]
        for topic in topics
    ]
