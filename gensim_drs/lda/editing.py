"""New models from a fitted one, with topics merged, split, dropped or added."""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gensim_drs.core.edits.states import regrouped, split_state
from gensim_drs.core.edits.topics import added_state, parts_of, tree
from gensim_drs.core.seeds import expanded_seeds, seed_cooccurrence
from guided_topics.core.checks import whole_number
from guided_topics.core.corpus import Corpus, PackedCorpus
from guided_topics.core.messages import distinct_names, listed, quoted, warn
from guided_topics.kernels.arrays import Floats
from guided_topics.sharding.bags import is_bag

from .fitted import FittedModel
from .state import DrsState
from .vocabulary import word_ids


class EditingMixin(FittedModel):
    """The side of `DrsLdaModel` that edits topics. The model itself is never changed."""

    topic_names: list[str]

    def merge_topics(self, topics: Iterable[int]) -> Self:
        """A new model in which these topics are one, with the name and place of the first.

        Topics after those that go move up, so that the numbers have no gaps.

        Parameters
        ----------
        topics : list of int
            Two or more.
        """
        merged = list(dict.fromkeys(map(self._checked_topic, topics)))
        if len(merged) < 2:
            raise ValueError(f"Merging needs two different topics or more, not {merged}.")
        kept = [topic for topic in range(self.num_topics) if topic not in merged[1:]]
        return self._regrouped([merged if topic == merged[0] else [topic] for topic in kept])

    def drop_topic(self, topic: int) -> Self:
        """A new model without this topic, whose documents then go to their next best.

        Parameters
        ----------
        topic : int
            Those after it move up by one.
        """
        topic = self._checked_topic(topic)
        if self.num_topics == 1:
            raise ValueError("The only topic cannot be dropped.")
        return self._regrouped([[other] for other in range(self.num_topics) if other != topic])

    def split_topic(
        self, topic: int, corpus: Corpus, into: int = 2, embeddings: ArrayLike | None = None
    ) -> Self:
        """A new model with a topic in parts. The largest keeps its number; the others come last.

        Parameters
        ----------
        topic : int
        corpus, embeddings
            As in `transform`: the fitted documents. Those that are mainly of `topic` decide.
        into : int
            How many parts.
        """
        topic, (packed, vectors) = self._checked_topic(topic), self._in_memory(corpus, embeddings)
        is_placed = (np.diff(packed.offsets) > 0) | (vectors is not None)
        rows = np.flatnonzero(is_placed & (self._infer(packed, vectors).argmax(axis=1) == topic))
        members, vectors = packed.take(rows), None if vectors is None else vectors[rows]
        labels = parts_of(members, vectors, into, self.state)
        model = self._widened(into - 1)
        parts = [topic, *range(self.num_topics, model.num_topics)]
        return model._with_state(split_state(model.state, parts, members, labels, vectors))

    def add_topic(
        self, name: str, words: Iterable[str], corpus: Corpus, embeddings: ArrayLike | None = None
    ) -> Self:
        """A new model with one more topic, the last, learned from the texts that use `words`.

        Parameters
        ----------
        name : str
        words : list of str
            Seed words, as the dictionary has them.
        corpus, embeddings
            As in `transform`: the fitted documents.
        """
        given = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else None
        if given is None or not all(isinstance(text, str) for text in [name, *given]):
            raise TypeError('add_topic needs a name and a list of words: "parking", ["parked"].')
        if name in self.topic_names:
            raise ValueError(f"There is already a topic named {quoted(name)}. Choose another name.")
        packed, vectors = self._in_memory(corpus, embeddings)
        known, used = (
            word_ids(self.id2word, self.num_terms),
            set(np.flatnonzero(packed.frequencies()).tolist()),
        )
        if not (seeds := sorted({known.get(word, -1) for word in given} & used)):
            raise ValueError(
                f"No text has any of the words for {quoted(name)}: {listed(given)}. "
                "Give words that the texts use."
            )
        if absent := [word for word in given if known.get(word) not in used]:
            warn(f"No text has these words for {quoted(name)}: {listed(absent)}.")
        rows = np.flatnonzero(packed.matrix()[:, seeds].sum(axis=1))
        topics = self._infer(packed.take(rows), None if vectors is None else vectors[rows])
        model = self._widened(1)
        state = added_state(model.state, self._inferrer(), packed, vectors, rows, topics)
        model = model._with_state(state)
        model._name_topics([*self.topic_names, name], [*self._seed_lists(), seeds])
        added = expanded_seeds(
            seed_cooccurrence(packed, [[]] * self.num_topics + [seeds]), model.num_topics
        )
        earlier = model.state.companions
        model.state.companions = added if earlier is None else added | earlier
        return model

    def topic_tree(self) -> np.ndarray:
        """How the topics are related, as a SciPy linkage matrix of shape (K - 1, 4).

        Heights are distances from 0 to 1, so the first rows are the likeliest merges.
        """
        return tree(self._checked_state())

    def _widened(self, count: int) -> Self:
        return self._regrouped([[topic] for topic in range(self.num_topics)] + [[]] * count)

    def _regrouped(self, groups: list[list[int]]) -> Self:
        model, seeds = (
            self._with_state(regrouped(self._checked_state(), groups)),
            self._seed_lists(),
        )
        names = [self.topic_names[group[0]] if group else "" for group in groups]
        model._name_topics(
            # A name that is only a number must not outlive the number.
            [
                name if group and name != f"topic {group[0]}" else f"topic {topic}"
                for topic, (name, group) in enumerate(zip(names, groups, strict=True))
            ],
            [sorted({word for topic in group for word in seeds[topic]}) for group in groups],
        )
        return model

    def _with_state(self, state: DrsState) -> Self:
        model = copy.copy(self)
        for name in vars(self).keys() & {"random_state", "history", "lifecycle_events", "metrics"}:
            setattr(model, name, copy.deepcopy(getattr(self, name)))
        model.state, model.topic_names = state, list(self.topic_names)
        model.num_topics, model.num_terms = state.sstats.shape
        model.training_topics, model.num_topics_reason, model._descriptions = None, None, {}
        model.sync_state()
        return model

    def _seed_lists(self) -> list[list[int]]:
        return [*self._seeds.values(), *[[]] * (self.num_topics - len(self._seeds))]

    def _name_topics(self, names: list[str], seeds: list[list[int]]) -> None:
        """`_seeds` has an entry for each topic up to the last that has seeds."""
        self.topic_names = distinct_names(names)
        seeded = max((topic + 1 for topic, words in enumerate(seeds) if words), default=0)
        self._seeds = dict(zip(self.topic_names[:seeded], seeds, strict=False))

    def _checked_topic(self, topic: int) -> int:
        return whole_number("A topic's number", topic, 0, self.num_topics - 1)

    def _in_memory(self, corpus: Corpus, embeddings: object) -> tuple[PackedCorpus, Floats | None]:
        if is_bag(corpus):
            raise ValueError("Topics cannot be edited by a Dask bag. Pass a sample, as a list.")
        return self._checked(corpus, embeddings)
