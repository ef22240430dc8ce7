"""The Lee corpus, read from gensim's wheel (Lee, Pincombe and Welsh, 2005).

It has 350 short news items. People rated the similarity of each pair of the first 50.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

import numpy as np
from gensim.corpora import Dictionary
from gensim.parsing.preprocessing import STOPWORDS

from gensim_drs.lda.model import DrsLdaModel
from guided_topics.kernels.arrays import Longs

NUM_TOPICS = 20
_CLEAR_DIFFERENCE = 0.2
_FOLDS = 5


@dataclass(frozen=True)
class Lee:
    texts: list[str]
    dictionary: Dictionary
    corpus: list[list[tuple[int, int]]]
    ratings: np.ndarray
    triplets: Longs
    """Every comparison of rated items in which the two ratings clearly differ."""

    @classmethod
    def load(cls) -> Self:
        folder = files("gensim") / "test" / "test_data"
        texts = [
            line.decode("latin-1")
            for name in ("lee.cor", "lee_background.cor")
            for line in (folder / name).read_bytes().splitlines()
        ]
        words = [
            [word for word in re.findall("[a-z]{2,}", text.lower()) if word not in STOPWORDS]
            for text in texts
        ]
        dictionary = Dictionary(words)

        upper = np.triu(np.loadtxt((folder / "similarities0-1.txt").read_text().splitlines()), 1)
        ratings = upper + upper.T
        np.fill_diagonal(ratings, np.nan)
        triplets = np.argwhere(ratings[:, :, None] - ratings[:, None, :] >= _CLEAR_DIFFERENCE)
        return cls(texts, dictionary, list(map(dictionary.doc2bow, words)), ratings, triplets)

    def folds(self, seed: int) -> Iterator[tuple[Longs, Longs]]:
        """The triplets that touch no held-out item, and those that are anchored on one."""
        rated = np.random.default_rng(seed).permutation(len(self.ratings))
        for held_out in np.array_split(rated, _FOLDS):
            touches = np.isin(self.triplets, held_out)
            yield self.triplets[~touches.any(axis=1)], self.triplets[touches[:, 0]]

    def fit(self, triplets: Longs | None, seed: int) -> DrsLdaModel:
        return DrsLdaModel(
            self.corpus, NUM_TOPICS, self.dictionary, triplets=triplets, random_state=seed
        )

    def agreement(self, seed: int) -> tuple[float, float]:
        """The share of held-out comparisons ordered as people did: without triplets, and with."""
        unguided = self.fit(None, seed)
        scores = [
            [
                model.triplet_accuracy(self.corpus, test)
                for model in (unguided, self.fit(train, seed))
            ]
            for train, test in self.folds(seed)
        ]
        without, guided = np.mean(scores, axis=0)
        return float(without), float(guided)
