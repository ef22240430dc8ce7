"""What a model says about words."""

import logging
from typing import Any

import numpy as np
from gensim import matutils
from gensim.models.ldamodel import LdaModel

from .state import DrsState
from .vocabulary import find_word

logger = logging.getLogger("gensim_drs")


class TopicWordsMixin(LdaModel):
    """The side of `DrsLdaModel` that lists and compares topics' words."""

    state: DrsState

    def get_topics(self) -> np.ndarray:
        """p(word | topic), of shape (K, V)."""
        return super().get_topics().astype(self.dtype)

    def get_topic_terms(self, topicid: int, topn: int = 10) -> list[tuple[int, Any]]:
        """A topic's likeliest words, as (id, probability).

        Parameters
        ----------
        topicid : int
        topn : int
            How many words.
        """
        topic = self.state.get_lambda(topicid)
        topic /= topic.sum()
        gaps = self.num_terms - len(self.id2word) if isinstance(self.id2word, dict) else 0
        best = matutils.argsort(topic, topn + gaps, reverse=True)
        best = [word for word in best if not gaps or word in self.id2word][:topn]
        return list(zip(best, topic[best].astype(self.dtype), strict=True))

    def show_topics(
        self, num_topics: int = 10, num_words: int = 10, log: bool = False, formatted: bool = True
    ) -> list[tuple[int, Any]]:
        """As in `LdaModel`, but where that picks some topics at random, this takes the largest.

        Parameters
        ----------
        num_topics, num_words : int
            How many topics (all, if negative), and how many words of each.
        log : bool
            Whether to log them too.
        formatted : bool
            Give each topic as a string, and not as a list of (word, probability).
        """
        chosen = np.arange(self.num_topics)
        if 0 <= num_topics < self.num_topics:
            chosen = np.argsort(-self.state.sstats.sum(axis=1), kind="stable")[:num_topics]
        show = self.print_topic if formatted else self.show_topic
        shown = [(topic, show(topic, num_words)) for topic in chosen.tolist()]
        for topic, words in shown if log else ():
            logger.info("topic #%d (%.3f): %s", topic, self.alpha[topic], words)
        return shown

    def get_term_topics(
        self, word_id: int | str, minimum_probability: float | None = None
    ) -> list[tuple[int, Any]]:
        """(topic, p(word | topic)) for a word or its id. See also `topics_given_word`.

        Parameters
        ----------
        word_id : int or str
        minimum_probability : float, optional
            Leave out topics that give the word less. By default, the model's setting.
        """
        least = self.minimum_probability if minimum_probability is None else minimum_probability
        column = self.get_topics()[:, find_word(word_id, self.id2word, self.num_terms)]
        return [(topic, value) for topic, value in enumerate(column) if value >= least]

    def topics_given_word(self, word: int | str) -> np.ndarray:
        """p(topic | word) for a word or its id, of shape (K,): how its tokens were shared out.

        Parameters
        ----------
        word : int or str
        """
        counts = self.state.get_lambda()[:, find_word(word, self.id2word, self.num_terms)]
        return (counts / counts.sum()).astype(self.dtype)

    def diff(self, other: LdaModel, *args: Any, **kwargs: Any) -> tuple[np.ndarray, Any]:
        """The distances between two models' topics, and the words that explain them.

        Parameters
        ----------
        other : DrsLdaModel or LdaModel
        *args, **kwargs
            As in `LdaModel.diff`.
        """
        if not isinstance(other, LdaModel):
            raise ValueError(f"other must be an LdaModel, not a {type(other).__name__}.")
        # gensim wants `other` to be of the caller's own class, so a plain model makes the call.
        plain = LdaModel.__new__(LdaModel)
        plain.get_topics, plain.show_topic = self.get_topics, self.show_topic
        return plain.diff(other, *args, **kwargs)
