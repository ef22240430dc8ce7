"""What a model says about documents, once it has a state."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from gensim.models.ldamodel import LdaModel
from numpy.typing import ArrayLike

from gensim_drs.core.counts import pseudo_counts
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.priors import check_alpha, check_eta, is_auto
from gensim_drs.core.readings import mentions, novelty
from gensim_drs.core.settings import check_distance, check_prior_scale
from gensim_drs.core.steps.hinge import check_triplets, triplet_gaps
from guided_topics.core.checks import number, threshold
from guided_topics.core.corpus import Corpus, PackedCorpus, pack_corpus
from guided_topics.core.embeddings import check_embeddings
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, padded_table
from guided_topics.sharding.bags import annotate, is_bag

from . import likelihood
from .state import DrsState, check_state, geometric_means
from .vocabulary import naming_growth, unwrapped

logger = logging.getLogger("gensim_drs")


class FittedModel(LdaModel):
    """The side of `DrsLdaModel` that holds the state, and infers from it."""

    state: DrsState
    training_topics: np.ndarray | None
    history: list[dict[str, Any]]
    _seeds: dict[str, list[int]]
    # Tables that derive from a state, each beside what it derives from.
    _cache: tuple[Any, Inferrer] | None
    _by_word: tuple[DrsState, np.ndarray] | None = None
    # A model of format 1 has neither attribute.
    _descriptions: Mapping[int, Floats] = MappingProxyType({})
    num_topics_reason: str | None = None

    # The state

    @property
    def alpha(self) -> np.ndarray:
        return self.state.alpha

    @alpha.setter
    def alpha(self, alpha: Any) -> None:
        self.state.alpha = check_alpha(alpha, self.num_topics, self.dtype)
        self.optimize_alpha |= is_auto(alpha)
        self.sync_state()

    @property
    def eta(self) -> np.ndarray:
        return self.state.eta

    @eta.setter
    def eta(self, eta: Any) -> None:
        self.state.eta = check_eta(eta, self.num_topics, self.num_terms, self.dtype)
        self.optimize_eta |= is_auto(eta)
        self.sync_state()

    @property
    def background_topic(self) -> np.ndarray | None:
        """The distribution of common words, of shape (V,); None if the model has no background."""
        if not self.state.background_share:
            return None
        counts = pseudo_counts(self.state)[-1]
        return (counts / counts.sum()).astype(self.dtype)

    def sync_state(self, current_Elogbeta: np.ndarray | None = None) -> None:
        """Renew all that derives from `state`. Call this after changing or replacing it.

        Parameters
        ----------
        current_Elogbeta : numpy.ndarray of shape (K, V), optional
            E log β for `expElogbeta`, if it is already known.
        """
        self._checked_state()
        self.__dict__.pop("expElogbeta", None)
        if current_Elogbeta is not None:
            self.expElogbeta = np.exp(current_Elogbeta).astype(self.dtype)
        self._cache = self._by_word = None

    @cached_property
    def expElogbeta(self) -> np.ndarray:
        """gensim's exp(E log β), of shape (K, V). Nothing here reads it, so it is made lazily."""
        return geometric_means(self._checked_state(), self.dtype, self.workers)

    def clear(self) -> None:
        """Free the record of the latest fit. The state stays, since inference reads it."""
        self.training_topics, self.history = None, []
        self._cache = self._by_word = None

    def _checked_state(self) -> DrsState:
        return check_state(self.state, self.num_topics, self.num_terms)

    # Documents' topics

    def transform(self, corpus: Corpus, embeddings: ArrayLike | None = None) -> np.ndarray:
        """Dense (D, K) topics. Each row depends on that document, and on no other.

        Parameters
        ----------
        corpus : iterable of list of (int, float), or SciPy matrix of documents × words
            Or a Dask bag, which gives a lazy bag of rows.
        embeddings : array of shape (D, width), optional
            From the encoder that the fit's came from. Without them, the words alone decide.
        """
        if is_bag(corpus):
            return self._lazily(FittedModel.transform, corpus, embeddings)
        return self._infer(*self._checked(corpus, embeddings)).astype(self.dtype, copy=False)

    def mentions(self, corpus: Corpus, embeddings: ArrayLike | None = None) -> np.ndarray:
        """Which topics each document speaks of, as booleans of shape (D, K).

        A document mentions its main topic, any other that has a fair part of it, and a seeded
        topic whose seed words it uses. With no known word and no embedding, it mentions none.

        Parameters
        ----------
        corpus, embeddings
            As in `transform`.
        """
        if is_bag(corpus):
            return self._lazily(FittedModel.mentions, corpus, embeddings)
        packed, vectors = self._checked(corpus, embeddings)
        topics = self._infer(packed, vectors)
        return mentions(self.state, packed, topics, list(self._seeds.values()), vectors)

    def novelty(self, corpus: Corpus, embeddings: ArrayLike | None = None) -> np.ndarray:
        """A score from 0 to 1 for each document, which is higher where no topic fits.

        Parameters
        ----------
        corpus, embeddings
            As in `transform`. Words of the dictionary that the fit never saw count as novel.
        """
        if is_bag(corpus):
            return self._lazily(FittedModel.novelty, corpus, embeddings)
        packed, vectors = self._checked(corpus, embeddings)
        return novelty(self.state, packed, self._infer(packed, vectors), vectors).astype(self.dtype)

    def _lazily(self, method: Callable[..., np.ndarray], bag: Any, embeddings: Any) -> Any:
        if embeddings is not None:
            raise ValueError("embeddings cannot be matched to a Dask bag's rows. Pass a list.")
        return annotate(bag, method, self)

    def _packed(self, corpus: Corpus, first_row: int = 0) -> PackedCorpus:
        with naming_growth(self.id2word, self.num_terms):
            return pack_corpus(unwrapped(corpus, self.num_terms), self.num_terms, first_row)

    def _checked(self, corpus: Corpus, embeddings: Any) -> tuple[PackedCorpus, Floats | None]:
        packed = self._packed(corpus)
        return packed, self._checked_embeddings(embeddings, len(packed))

    def _checked_embeddings(self, embeddings: Any, num_documents: int) -> Floats | None:
        if embeddings is None:
            return None
        centroids = self.state.meanings
        checked = check_embeddings(
            embeddings, num_documents, centroids.width if centroids else None
        )
        if centroids is None:
            raise ValueError(
                "This model has learned no embeddings. Leave them out, or pass them to a new fit."
            )
        return checked

    def triplet_accuracy(self, corpus: Corpus, triplets: ArrayLike) -> float:
        """The share of triplets that ``transform(corpus)`` orders rightly; ties count as wrong.

        Parameters
        ----------
        corpus : iterable of list of (int, float), or SciPy matrix of documents × words
        triplets : array of shape (n, 3)
            Row numbers (anchor, closer, farther) of `corpus`.
        """
        packed = self._packed(corpus)
        checked, distance = check_triplets(triplets, len(packed)), check_distance(self.distance)
        if not len(checked):
            raise ValueError("triplet_accuracy needs at least one triplet.")
        topics = self._infer(packed)
        tables = padded_table(topics), padded_table(np.log(topics))
        return float(np.mean(triplet_gaps(checked, *tables, distance, Runner(1)) > 0))

    def inference(
        self, chunk: Corpus, collect_sstats: bool = False
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Pseudo-counts θ × (length + Σ alpha), of shape (D, K), and word counts or None.

        Parameters
        ----------
        chunk : iterable of list of (int, float), or SciPy matrix of documents × words
        collect_sstats : bool
            Whether to return the expected counts of words in topics, of shape (K, V).
        """
        packed = self._packed(chunk)
        topics = self._infer(packed)
        gamma = (topics * (packed.lengths() + self.alpha.sum())[:, None]).astype(self.dtype)
        if not collect_sstats:
            return gamma, None
        return gamma, self._inferrer().word_counts(packed, topics, self.dtype)

    def _least_probability(self, given: float | None) -> float:
        least = self.minimum_probability if given is None else given
        return threshold("minimum_probability", least or 0)

    def _infer(self, corpus: PackedCorpus, embeddings: Floats | None = None) -> Floats:
        tolerance = threshold("gamma_threshold", self.gamma_threshold)
        return self._inferrer().topics(corpus, tolerance, self.workers, embeddings)

    def _inferrer(self) -> Inferrer:
        # Keyed by the state too, since another thread's update may replace it at any time.
        key, cache = (self.state, self.prior_scale), self._cache
        if cache is None or cache[0] != key:
            state = check_state(key[0], self.num_topics, self.num_terms)
            cache = self._cache = key, Inferrer.of(state, check_prior_scale(key[1]))
        return cache[1]

    # Likelihood

    def bound(
        self, corpus: Corpus, gamma: ArrayLike | None = None, subsample_ratio: float = 1.0
    ) -> float:
        """A variational lower bound on log p(corpus), in nats.

        Parameters
        ----------
        corpus : iterable of list of (int, float), or SciPy matrix of documents × words
        gamma : array of shape (D, K), optional
            From `inference`, which then need not run again.
        subsample_ratio : float
            Multiplies the documents' terms, where `corpus` stands for a larger one.
        """
        packed = self._packed(corpus)
        topics = (
            self._infer(packed)
            if gamma is None
            else likelihood.check_gamma(gamma, len(packed), self.num_topics)
        )
        prior = self._inferrer().prior
        return likelihood.evidence_bound(self.state, prior, packed, topics, subsample_ratio)

    def log_perplexity(self, chunk: Corpus, total_docs: int | None = None) -> float:
        """`bound` per word, as in gensim: a negative number of nats, and not a perplexity.

        Parameters
        ----------
        chunk : iterable of list of (int, float), or SciPy matrix of documents × words
        total_docs : int, optional
            The size of the corpus that `chunk` stands for.
        """
        packed = self._packed(chunk)
        if not len(packed.words):
            raise ValueError("These documents hold no words to measure the bound on.")
        ratio = 1 if total_docs is None else number("total_docs", total_docs, 1) / len(packed)
        per_word = self.bound(packed, subsample_ratio=ratio) / (ratio * packed.lengths().sum())
        logger.info("%.3f per-word bound on %d documents", per_word, len(packed))
        return float(per_word)

    def perplexity(self, corpus: Corpus) -> float:
        """Held-out perplexity: infer from half of each document's tokens, and score the rest.

        Parameters
        ----------
        corpus : iterable of list of (int, float), or SciPy matrix of documents × words
        """
        seen, held_out = likelihood.split_tokens(self._packed(corpus))
        return likelihood.perplexity(self.state, held_out, self._infer(seen))
