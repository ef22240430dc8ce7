"""gensim's CoherenceModel, with its counting and its measures replaced."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Self

from gensim import utils
from gensim.corpora import Dictionary
from gensim.models import coherencemodel
from gensim.topic_coherence.direct_confirmation_measure import aggregate_segment_sims
from gensim.topic_coherence.probability_estimation import unique_ids_from_segments
from gensim.topic_coherence.text_analysis import BaseAnalyzer

from guided_topics.core.checks import one_of, whole_number
from guided_topics.core.messages import counted, listed
from guided_topics.evaluation.measures import WINDOW_SIZES, segment_scores
from guided_topics.evaluation.pairs import PairCounts

from .vocabulary import has_gaps, likeliest_words, word_ids

Topics = Collection[Collection[Any]]


class CoherenceModel(coherencemodel.CoherenceModel):
    """gensim's `CoherenceModel`: the same arguments, methods and numbers, in far less time.

    It reads the texts once, as a stream, and starts no process.

    Parameters
    ----------
    model : topic model, optional
        Anything with ``get_topics()``.
    topics : list of list of str or int, optional
        Each topic's top words or their ids, in place of `model`.
    texts : iterable of list of str, optional
        The words of each text, in order.
    corpus : iterable of list of (int, float), optional
        In place of `texts`, for "u_mass" only.
    dictionary : Dictionary, optional
        By default, the model's ``id2word``.
    window_size : int, optional
        By default 110 for "c_v", and 10 for "c_uci" and "c_npmi". As in gensim, a sliding window
        forgets a word when one of its copies leaves.
    keyed_vectors, processes
        For "c_w2v" only.
    coherence : "c_v", "c_npmi", "c_uci", "u_mass" or "c_w2v"
        The last is left to gensim.
    topn : int
        How many of each topic's words to judge.
    """

    __module__ = "gensim_drs"  # pickles name the public path, so that this file can move

    def __init__(
        self,
        model: Any = None,
        topics: Topics | None = None,
        texts: Iterable[Iterable[str]] | None = None,
        corpus: Any = None,
        dictionary: Any = None,
        window_size: int | None = None,
        keyed_vectors: Any = None,
        coherence: str = "c_v",
        topn: int = 20,
        processes: int = -1,
    ) -> None:
        one_of("coherence", coherence, coherencemodel.COHERENCE_MEASURES)
        # For u_mass, gensim would turn all texts into bags at once, or lose a generator's first
        # bag. So it is shown a stand-in.
        is_unread = False
        if coherence == "u_mass":
            has_bags, corpus = utils.is_corpus(corpus)
            words = getattr(model, "id2word", None) if dictionary is None else dictionary
            is_unread = has_bags or (texts is not None and isinstance(words, Dictionary))
        super().__init__(
            model, topics, texts, [[]] if is_unread else corpus, dictionary,
            window_size, keyed_vectors, coherence, topn, processes,
        )  # fmt: skip
        if is_unread:
            self.corpus = corpus if has_bags else None

    @classmethod
    def for_topics(cls, topics_as_topn_terms: Sequence[Topics], **kwargs: Any) -> Self:
        """Count for several models' topics in one pass, ready for `compare_model_topics`.

        Parameters
        ----------
        topics_as_topn_terms : list of list of list of str
            For each model, each topic's top words.
        **kwargs
            As in the constructor.
        """
        if not topics_as_topn_terms or not all(map(len, topics_as_topn_terms)):
            raise ValueError("for_topics needs at least one model, and at least one topic of each.")
        topics = list(chain.from_iterable(topics_as_topn_terms))
        longest, words = max(map(len, topics)), utils.flatten(topics)
        topn = min(kwargs.pop("topn", longest), longest)
        self = cls(topics=[words], topn=len(words), **kwargs)
        if self.coherence in WINDOW_SIZES:
            ids = [self.topics[0][:topn]]
            for topic in topics:
                with suppress(ValueError):  # it has no known word, which is refused when scored
                    ids.append(self._ensure_elements_are_ids(topic))
            self._accumulator = self._Accumulator(self, ids)
        else:
            self.estimate_probabilities()
        self.topn = topn
        return self

    def estimate_probabilities(self, segmented_topics: Any = None) -> Any:
        """Count now, and return the counts as an accumulator like gensim's.

        Parameters
        ----------
        segmented_topics : list of list of pair, optional
            As from `segment_topics`.
        """
        if self.coherence not in WINDOW_SIZES:
            return super().estimate_probabilities(segmented_topics)
        topics = self.topics
        if segmented_topics is not None:
            topics = [unique_ids_from_segments([segments]) for segments in segmented_topics]
        self._accumulator = self._Accumulator(self, topics)
        return self._accumulator

    def get_coherence_per_topic(
        self, segmented_topics: Any = None, with_std: bool = False, with_support: bool = False
    ) -> list[Any]:
        """Each topic's score, or a tuple that starts with it.

        Parameters
        ----------
        segmented_topics : list of list of pair, optional
            Segments to score in place of those of `segment_topics`.
        with_std, with_support : bool
            Add the standard deviation of the segments' scores, and their number.
        """
        if self.coherence not in WINDOW_SIZES or segmented_topics is not None:
            return super().get_coherence_per_topic(segmented_topics, with_std, with_support)
        topics = self.topics
        if self._accumulator is None or not all(map(self._accumulator.counts.covers, topics)):
            self.estimate_probabilities()
        counts = self._accumulator.counts
        self._warn_of(set(counts.absent_words()).intersection(chain.from_iterable(topics)))
        scores = (segment_scores(self.coherence, counts, topic) for topic in topics)
        return [aggregate_segment_sims(each, with_std, with_support) for each in scores]

    @staticmethod
    def _get_topics_from_model(model: Any, topn: int) -> list[Any]:
        if has_gaps(id2word := getattr(model, "id2word", None), getattr(model, "num_terms", 0)):
            return [likeliest_words(topic, topn, id2word) for topic in model.get_topics()]
        return coherencemodel.CoherenceModel._get_topics_from_model(model, topn)

    def _count(self, topics: Topics) -> PairCounts:
        if self.coherence != "u_mass":
            size = whole_number("window_size", self.window_size, 1)
            return PairCounts(topics, self.texts, size, word_ids(self.dictionary))
        if self.corpus is None:
            return PairCounts(topics, self.texts, None, word_ids(self.dictionary))
        return PairCounts(topics, self.corpus, are_bags=True)

    def _warn_of(self, absent: set[int]) -> None:
        if absent:
            words = sorted(str(self.dictionary.get(word, word)) for word in absent)
            result = "distorted" if self.coherence == "u_mass" else "NaN or infinity"
            warnings.warn(
                f"No text has {counted(len(words), 'top word')}: {listed(words)}. As in gensim, "
                f"their topics' scores are {result}. Pass texts as lists of words, prepared as "
                "the model's were.",
                RuntimeWarning,
                stacklevel=3,
            )

    class _Accumulator(BaseAnalyzer):
        """Counts by word or by id, as gensim's confirmation measures ask for them."""

        __module__ = "gensim_drs"

        def __init__(self, owner: "CoherenceModel", topics: Topics) -> None:
            self.owner, self.counts = owner, owner._count(topics)
            super().__init__(set(self.counts.numbers))
            self._num_docs = self.counts.num_windows

        def get_occurrences(self, word: int | str) -> Any:
            return self.get_co_occurrences(word, word)

        def get_co_occurrences(self, *words: int | str) -> Any:
            pair = [word_ids(self.owner.dictionary)[w] if isinstance(w, str) else w for w in words]
            if self.relevant_ids.issuperset(pair) and not self.counts.covers(pair):
                self.counts = self.owner._count([self.relevant_ids])  # words of different topics
            count = self.counts.table(pair)[0, 1]
            # gensim's measures rely on how each of these types divides by zero.
            return int(count) if self.owner.coherence == "u_mass" else count
