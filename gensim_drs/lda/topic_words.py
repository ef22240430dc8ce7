"""What a model says about words."""

import logging
from typing import Any

import numpy as np
from gensim.models.ldamodel import LdaModel

from gensim_drs.core.counts import few_top_words, word_probabilities
from guided_topics.core.gibbs import LEAST_PRIOR
from guided_topics.kernels.arrays import Doubles

from .coherence import CoherenceModel
from .fitted import FittedModel
from .vocabulary import find_word, has_gaps, likeliest_words

logger = logging.getLogger("gensim_drs")

_ROUNDING = 1e-12
# Up to here, keeping the best so far is quicker than working out every word's probability.
_FEW_WORDS = 100


class TopicWordsMixin(FittedModel):
    """The side of `DrsLdaModel` that lists and compares topics' words."""

    def get_topics(self) -> np.ndarray:
        """p(word | topic), of shape (K, V)."""
        return word_probabilities(self.state, self.dtype)

    def get_topic_terms(self, topicid: int, topn: int | None = 10) -> list[tuple[int, Any]]:
        """A topic's likeliest words, as (id, probability).

        Parameters
        ----------
        topicid : int
        topn : int or None
            How many words; None gives all.
        """
        is_few = topn is not None and 0 < topn <= min(_FEW_WORDS, self.state.sstats.shape[-1])
        if topn and is_few and not has_gaps(self.id2word, self.num_terms):
            best, chances = few_top_words(self.state, topicid, topn)
        else:
            topic = word_probabilities(self.state, np.dtype(np.float64), topicid)[0]
            chances = topic[best := likeliest_words(topic, topn, self.id2word)]
        return list(zip(best.tolist(), chances.astype(self.dtype), strict=True))

    def show_topics(
        self, num_topics: int = 10, num_words: int = 10, log: bool = False, formatted: bool = True
    ) -> list[tuple[int, Any]]:
        """As in `LdaModel`, but where that picks some topics at random, this takes the largest.

        Parameters
        ----------
        num_topics, num_words : int
            How many topics (all, if 0 or less), and how many words of each (all, if None).
        log : bool
            Whether to log them too.
        formatted : bool
            Give each topic as a string, and not as a list of (word, probability).
        """
        chosen = np.arange(self.num_topics)
        if 0 < num_topics < self.num_topics:
            chosen = np.argsort(-np.einsum("kw->k", self.state.sstats), kind="stable")[:num_topics]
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
        state, cache = self.state, self._by_word
        if cache is None or cache[0] is not state:
            cache = self._by_word = state, word_probabilities(state, self.dtype).T.copy()
        least = self._least_probability(minimum_probability)
        chances = cache[1][find_word(word_id, self.id2word, self.num_terms)]
        return [(topic, chances[topic]) for topic, p in enumerate(chances.tolist()) if p >= least]

    def topics_given_word(self, word: int | str) -> np.ndarray:
        """p(topic | word) for a word or its id, of shape (K,): how its tokens were shared out.

        Parameters
        ----------
        word : int or str
        """
        word_id = find_word(word, self.id2word, self.num_terms)
        counts = self.state.sstats[:, word_id] + self.state.eta[..., word_id]
        counts = np.maximum(counts, LEAST_PRIOR)
        return (counts / counts.sum()).astype(self.dtype)

    def top_topics(
        self,
        corpus: Any = None,
        texts: Any = None,
        dictionary: Any = None,
        window_size: int | None = None,
        coherence: str = "u_mass",
        topn: int = 20,
        processes: int = -1,
    ) -> list[tuple[list[tuple[Any, str]], float]]:
        """Each topic's (probability, word) pairs and its coherence, the most coherent first.

        Parameters
        ----------
        corpus, texts, dictionary, window_size, coherence, topn, processes
            As in `CoherenceModel`.
        """
        judge = CoherenceModel(
            self, None, texts, corpus, dictionary, window_size, None, coherence, topn, processes
        )
        shown = [
            [(topic[word], self.id2word[word]) for word in words]
            for topic, words in zip(self.get_topics(), judge.topics, strict=True)
        ]
        scored = zip(shown, judge.get_coherence_per_topic(), strict=True)
        return sorted(scored, key=lambda pair: pair[1], reverse=True)

    def diff(
        self,
        other: LdaModel,
        distance: str = "kullback_leibler",
        num_words: int = 100,
        n_ann_terms: int = 10,
        diagonal: bool = False,
        annotation: bool = True,
        normed: bool = True,
    ) -> tuple[np.ndarray, Any]:
        """The distances between two models' topics, and the words that explain them.

        Parameters
        ----------
        other : DrsLdaModel or LdaModel
        distance, num_words, n_ann_terms, diagonal, annotation, normed
            As in `LdaModel.diff`.
        """
        if not isinstance(other, LdaModel):
            raise ValueError(f"other must be an LdaModel, not a {type(other).__name__}.")
        # gensim wants `other` to be of the caller's own class, so a plain model makes the call.
        plain = LdaModel.__new__(LdaModel)
        plain.get_topics, plain.show_topic = self.get_topics, self.show_topic
        options = num_words, n_ann_terms, diagonal, annotation, normed
        if distance not in _DIVERGENCES:
            return plain.diff(other, distance, *options)

        words = plain.diff(other, "jaccard", *options)[1]  # the quickest, for its annotation
        ours, theirs = (np.asarray(each.get_topics(), np.float64) for each in (self, other))
        ours, theirs = (each / each.sum(axis=1, keepdims=True) for each in (ours, theirs))
        table = np.maximum(_DIVERGENCES[distance](ours, theirs), 0)
        table = table.diagonal().copy() if diagonal else table
        return table / table.max() if normed and table.max() > 1e-8 else table, words


def _logs(chances: Doubles) -> Doubles:
    return np.log(np.maximum(chances, np.finfo(np.float64).tiny))


def _entropies(topics: Doubles) -> Doubles:
    return -np.einsum("kw,kw->k", topics, _logs(topics))


def _kullback_leibler(ours: Doubles, theirs: Doubles) -> Doubles:
    table = -ours @ _logs(theirs).T - _entropies(ours)[:, None]
    return table * (table > _ROUNDING)


def _jensen_shannon(ours: Doubles, theirs: Doubles) -> Doubles:
    mixed = np.array([_entropies((topic + theirs) / 2) for topic in ours])
    return mixed - (_entropies(ours)[:, None] + _entropies(theirs)) / 2


# gensim takes these two a pair of topics at a time.
_DIVERGENCES = {"kullback_leibler": _kullback_leibler, "jensen_shannon": _jensen_shannon}
