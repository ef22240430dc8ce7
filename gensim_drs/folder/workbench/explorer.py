"""One state of a folder, arranged so that any page of it comes at once."""

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from gensim_drs.folder.drs_folder import DrsFolder
from guided_topics.report.arrays import largest_first
from guided_topics.report.excerpts import Excerpt, excerpt
from guided_topics.report.groups import Group
from guided_topics.report.results import TopicSummary
from guided_topics.text.repeats import fingerprint

_TELLING_WORDS = 15
_SHOWN_CHARACTERS = 480


class Line(NamedTuple):
    """A text in a list, which stands for its repeats there too."""

    row: int
    repeats: int
    """How many other rows of the folder have its text, and so move with it."""
    excerpt: Excerpt
    topic: TopicSummary | None
    rival: TopicSummary | None
    """Its second topic, if that comes close."""
    is_moved: bool


class Explorer:
    """Topics go by their columns in the results, and documents by their rows."""

    def __init__(self, folder: DrsFolder) -> None:
        self.folder, self.topics, self.main = folder, folder.topics, folder.results.main
        self.columns = {topic.id: column for column, topic in enumerate(self.topics)}
        self.sizes = np.bincount(self.main + 1, minlength=len(self.topics) + 1)[1:].tolist()
        """The number of texts whose main topic each is. The headline count is the analysis's."""
        self.by_size = folder.analysis.by_size
        others, rows = folder.results.topics.copy(), np.arange(len(self.main))
        others[rows, self.main] = 0
        self.rivals = others.argmax(axis=1)
        self.shares = folder.results.topics[rows, self.main]
        self.leads = self.shares - others[rows, self.rivals]
        """By how much each document's topic is ahead of its rival."""
        novelty = folder.results.novelty
        self.novelty = 1 - self.shares if novelty is None else novelty
        self.originals = folder.documents.originals
        self.is_moved = folder.is_placed
        self.is_close = (self.leads < self.shares / 3) & (self.main >= 0) & ~self.is_moved

    @cached_property
    def stamp(self) -> int:
        """Tells the page's script whether row numbers still mean the same texts."""
        return hash(tuple(self.folder.documents.texts))

    @cached_property
    def _copies(self) -> np.ndarray:
        return np.bincount(self.originals)[self.originals]

    @cached_property
    def most_copies(self) -> int:
        return int(self._copies.max())

    @cached_property
    def groups(self) -> dict[str, dict[str, Group]]:
        """Each column's groups, by keys that pass through a form unchanged."""
        return {
            by: {_key(by, group.name): group for group in groups}
            for by, _, groups in self.folder.analysis.whole_groupings
        }

    def typical(self, column: int, most: int | None = None) -> np.ndarray:
        """A topic's rows. Those that have most of it and are most like it come first."""
        rows = np.flatnonzero(self.main == column)
        return rows[largest_first(self.shares[rows] * (1 - self.novelty[rows]), most or len(rows))]

    def doubtful(self, column: int) -> np.ndarray:
        """Those that no person placed, and that lead by least, come first."""
        rows = np.flatnonzero((self.main == column) & ~self.is_moved)
        return rows[np.argsort(self.leads[rows], kind="stable")]

    def nearest(self, column: int) -> list[TopicSummary]:
        """The other topics, by how often they are this one's rivals, or it theirs."""
        rivals = np.r_[self.rivals[self.main == column], self.main[self.rivals == column]]
        meetings = np.bincount(rivals[rivals >= 0], minlength=len(self.topics))
        # Or the largest topics would be near every other.
        order = np.argsort(
            -meetings / (np.array(self.sizes) + self.sizes[column] + 1), kind="stable"
        )
        return [self.topics[other] for other in order if other != column]

    @cached_property
    def leftovers(self) -> dict[str, np.ndarray]:
        """The rows that no topic accounts for, by the names of their lists."""
        answered = self.folder.results.answered
        return {
            "misfits": self.folder.results.misfits(
                np.flatnonzero((self.main >= 0) & ~self.is_moved)
            ),
            "unknown": np.flatnonzero(answered & (self.main < 0)),
            "non-answers": np.flatnonzero(~answered & (self.main < 0)),
        }

    def distinct(self, rows: np.ndarray) -> np.ndarray:
        """The first row of each text among `rows`, in their order."""
        return rows[np.sort(np.unique(self.originals[rows], return_index=True)[1])]

    def line(self, row: int, words: Collection[str] = (), size: int = _SHOWN_CHARACTERS) -> Line:
        """`words` are marked, or else those that tell of the text's topic."""
        column = int(self.main[row])
        topic = self.topics[column] if column >= 0 else None
        marked = words or (self._telling[column] if topic else ())
        text = excerpt(self.folder.documents, row, marked, size, self.folder.preparation.splitter)
        rival = self.topics[self.rivals[row]] if self.is_close[row] else None
        return Line(row, int(self._copies[row]) - 1, text, topic, rival, bool(self.is_moved[row]))

    @cached_property
    def _telling(self) -> list[list[str]]:
        """Each topic's likeliest words, of those that it uses far more than the average one."""
        weights, vocabulary = self.folder.model.get_topics(), self.folder.preparation.vocabulary
        weights = weights * (weights >= min(2, len(weights) / 2) * weights.mean(axis=0))
        count = min(_TELLING_WORDS, len(vocabulary))
        likeliest = np.argpartition(-weights, count - 1, axis=1)[:, :count]
        return [
            [vocabulary[word] for word in words[own[words] > own.max() / 100]]
            for own, words in zip(weights, likeliest, strict=True)
        ]


def _key(by: str, group: str) -> str:
    return fingerprint(f"{by}: {group}".encode(errors="replace").hex())


explorer_of = lru_cache(maxsize=1)(Explorer)
