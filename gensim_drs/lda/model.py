"""The LdaModel subclass: its settings, and how it is fitted and stored."""

import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
from gensim import utils
from gensim.models.ldamodel import LdaModel
from numpy.typing import ArrayLike, DTypeLike

from gensim_drs.core.fitting import require_table_memory
from gensim_drs.core.priors import check_alpha, check_eta, is_auto
from gensim_drs.core.settings import FitSettings, check_dtype
from gensim_drs.core.start.topic_count import MOST_TOPICS, AtLeast, choose_num_topics
from gensim_drs.core.steps.hinge import check_triplets
from guided_topics.core.checks import threshold, whole_number
from guided_topics.core.corpus import Corpus
from guided_topics.core.embeddings import check_embeddings
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.randomness import RandomSource, random_state_of
from guided_topics.sharding.bags import annotate, is_bag
from guided_topics.sharding.executors import Executor
from guided_topics.sharding.placement import open_executor, working_memory
from guided_topics.sharding.shards import Shards
from guided_topics.storage.checkpoints import check_folder

from . import storage
from .editing import EditingMixin
from .file_sets import check_set
from .fitted import logger
from .seed_words import check_seed_embeddings, check_seed_words
from .state import DrsState
from .topic_corpus import SparseForm, TopicCorpus
from .topic_words import TopicWordsMixin
from .training import fit_model
from .vocabulary import added_words, check_orientation, naming_growth, unwrapped, vocabulary_size

Folder = str | os.PathLike[str]


class DrsLdaModel(TopicWordsMixin, EditingMixin):
    """Topic model with Document Relative Similarities, in place of gensim's `LdaModel`.

    Parameters
    ----------
    corpus : iterable of list of (int, float), SciPy matrix of documents × words, or Dask bag
        Read once. Without it, call `update` later.
    num_topics : int or "auto"
        "auto" takes as many as the documents fall into, and says why in `num_topics_reason`.
    id2word, minimum_probability, minimum_phi_value, per_word_topics, callbacks
        As in `LdaModel`.
    passes, iterations : int
        A pass is up to `iterations` rounds of Gibbs-EM. A plateau ends the whole fit.
    alpha : float, array of shape (K,), "symmetric", "asymmetric" or "auto"
        Its proportions set the mean of the Gaussian prior on documents' topic logits, and its
        size sets the width. "auto" learns the mean.
    eta : float, array of shape (V,) or (K, V), "symmetric" or "auto"
        The Dirichlet prior on topics' words. A (K, V) array seeds topics.
    gamma_threshold : float
        Inference stops when a step moves a document's topic counts by less, on average.
    eval_every : int or None
        Log the objective every so many rounds.
    random_state : int, RandomState, Generator or None
        One seed gives the same model for any `workers`.
    dtype : NumPy float type
        Of the outputs.
    distributed : bool
        Fit on the current Dask client.
    chunksize, update_every, decay, offset, ns_conf, batch
        Stored and unused: every round sees the whole corpus.
    triplets : array of shape (n, 3), optional
        Row numbers (anchor, closer, farther): the anchor is more like the closer document.
    distance : "kl" or "euclidean"
        Between documents' topics: symmetric KL divergence, or squared Euclidean distance.
    margin, constraint_weight : float or "auto"
        How much farther the farther document should be, and the weight of any shortfall.
    prior_scale : float or "auto"
        The standard deviation of the prior on logits; "auto" takes it from `alpha`.
    gibbs_sweeps, gradient_steps : int
        In each round.
    tolerance : float
        Stop when the objective gains less a round, in nats per token. 0 runs every round.
        After a spectral start without triplets, a document counts as 1,000 tokens or more.
    init : "spectral" or "random"
        Start from clusters of documents that follow all guidance, or at random.
    consensus : int
        The spectral start combines this many clusterings, so that seeds agree more.
    embeddings : array of shape (D, any), optional
        Such as sentence embeddings. They shape the topics beside the words, and the model learns
        where each topic lies among them.
    seed_words : dict of str to list of str, optional
        Names and seeds the first topics: ``{"billing": ["invoice", "refund"]}``.
    seed_embeddings : dict of str to array of shape (n, width), optional
        Names and seeds topics by the embeddings of phrases that describe them.
    background : float or "auto"
        The share of every document that is left to one distribution of common words. That also
        takes some of a word's repeats, and of the words that topics share. 0 turns it all off.
    workers : int, optional
        The most threads to use; by default, one for each core.
    progress : bool, optional
        Whether to show a progress bar; by default, on a terminal when a fit is long.
    max_memory : bytes, or a size such as "2GB", optional
        Shards beyond it go to a scratch file, which changes no result. By default, half of what
        the machine or container allows.
    checkpoint : path of a folder, optional
        The fit saves its progress there, and the same call resumes from it.
    client : dask.distributed.Client, optional
        Fit on this cluster. It is not saved with the model.

    Attributes
    ----------
    state : DrsState
        All that the model has learned.
    num_topics_reason : str or None
        Why ``num_topics="auto"`` chose as it did.
    topic_names : list of str
        The names from `seed_words`, then "topic 2", "topic 3" and so on.
    training_topics : numpy.ndarray or None
        The (D, K) topics of the latest fit's documents, as fitted under the triplets.
        None for a bag, and where they would take over a quarter of `max_memory`.
    history : list of dict
        For each round of the latest fit: ``objective`` and ``log_likelihood`` in nats per token,
        the share of triplets ``satisfied`` (None without any), and the ``seconds`` it took.
    """

    __module__ = "gensim_drs"  # pickles name the public path, so that this file can move

    # LdaModel.__init__ is not called: it would fill the counts with noise, and fit at once.
    def __init__(
        self,
        corpus: Corpus | None = None,
        num_topics: int | str | AtLeast = 100,
        id2word: Any = None,
        distributed: bool = False,
        chunksize: int = 2000,
        passes: int = 1,
        update_every: int = 1,
        alpha: Any = "symmetric",
        eta: Any = None,
        decay: float = 0.5,
        offset: float = 1.0,
        eval_every: int | None = 10,
        iterations: int = 50,
        gamma_threshold: float = 0.001,
        minimum_probability: float = 0.01,
        random_state: RandomSource = None,
        ns_conf: dict[str, Any] | None = None,
        minimum_phi_value: float = 0.01,
        per_word_topics: bool = False,
        callbacks: list[Any] | None = None,
        dtype: DTypeLike = np.float32,
        *,
        triplets: ArrayLike | None = None,
        distance: str = "kl",
        margin: float | str = "auto",
        constraint_weight: float | str = "auto",
        prior_scale: float | str = "auto",
        gibbs_sweeps: int = 1,
        gradient_steps: int = 2,
        tolerance: float = 5e-4,
        init: str = "spectral",
        embeddings: ArrayLike | None = None,
        seed_words: Mapping[str, Iterable[str]] | None = None,
        seed_embeddings: Mapping[str, ArrayLike] | None = None,
        background: float | str = "auto",
        workers: int | None = None,
        progress: bool | None = None,
        max_memory: float | str | None = None,
        checkpoint: Folder | None = None,
        client: Any = None,
        batch: bool = False,
        consensus: int = 1,
    ) -> None:
        if corpus is None and any(x is not None for x in (triplets, embeddings, checkpoint)):
            raise ValueError(
                "triplets, embeddings and checkpoint need a corpus. Pass them with it to update()."
            )
        self.dtype = check_dtype(dtype)
        least = num_topics.labels if isinstance(num_topics, AtLeast) else 0
        chooses = is_auto(num_topics) or isinstance(num_topics, AtLeast)
        if corpus is None and chooses:
            raise ValueError('num_topics="auto" needs a corpus to choose by.')
        size = MOST_TOPICS if chooses else num_topics
        self.num_topics = whole_number('num_topics, unless "auto",', size, 1, MAX_COLUMNS - 1)
        self.distributed, self.dispatcher, self.numworkers = bool(distributed), None, 1
        self.chunksize, self.update_every, self.batch = chunksize, update_every, batch
        self.decay, self.offset, self.ns_conf = decay, offset, ns_conf
        self.passes, self.iterations, self.tolerance = passes, iterations, tolerance
        self.gibbs_sweeps, self.gradient_steps = gibbs_sweeps, gradient_steps
        self.distance, self.margin, self.constraint_weight = distance, margin, constraint_weight
        self.init, self.background, self.prior_scale = init, background, prior_scale
        self.consensus = consensus
        self.optimize_alpha, self.optimize_eta = is_auto(alpha), is_auto(eta)
        self.gamma_threshold, self.per_word_topics = gamma_threshold, per_word_topics
        self.minimum_probability, self.minimum_phi_value = minimum_probability, minimum_phi_value
        self.eval_every, self.callbacks, self.progress = eval_every, callbacks, progress
        self.workers, self.max_memory, self.client = workers, max_memory, client
        self.random_state = random_state_of(random_state)
        # Refuse bad settings before reading a long corpus.
        FitSettings.of(vars(self))
        self._sparse_form(None, None, per_word_topics)

        began = time.perf_counter()
        with self._executor_for(corpus, client) as executor:
            source: Any = corpus
            if id2word is None:
                if corpus is None:
                    raise ValueError("Pass a corpus or id2word, so that the vocabulary has a size.")
                executor.set_aside(working_memory(self.num_topics, 0))
                source = Shards.read(corpus, None, executor)
                id2word = utils.FakeDict(source.num_terms)
            self.id2word, self.num_terms = id2word, vocabulary_size(id2word)
            self._take_seeds(seed_words, seed_embeddings)
            sample = None
            if chooses:
                if not isinstance(source, Shards):
                    executor.set_aside(working_memory(self.num_topics, self.num_terms))
                    source = Shards.read(
                        unwrapped(corpus, self.num_terms), self.num_terms, executor
                    )
                rows = source.size.documents
                triplets = check_triplets(triplets, rows)
                vectors = None if embeddings is None else check_embeddings(embeddings, rows)
                choice = choose_num_topics(source, triplets, vectors, len(self._seeds), least)
                self.num_topics, self.num_topics_reason, sample = choice
                logger.info("%s", self.num_topics_reason)
            self._start_untrained(alpha, eta)
            if corpus is not None:
                folder = None if checkpoint is None else check_folder(checkpoint)
                settings = FitSettings.of(vars(self))
                fit_model(
                    self,
                    self._read(source, executor),
                    triplets,
                    embeddings,
                    settings,
                    folder,
                    sample,
                )
                seconds = time.perf_counter() - began
                self.add_lifecycle_event("created", msg=f"trained {self} in {seconds:.2f}s")

    def _take_seeds(self, seed_words: Any, seed_embeddings: Any) -> None:
        described = check_seed_embeddings(seed_embeddings)
        self._seeds = check_seed_words(seed_words, self.id2word, self.num_terms, described)
        if len(self._seeds) > self.num_topics:
            raise ValueError(
                f"seed_words names {len(self._seeds)} topics, but num_topics is {self.num_topics}."
            )
        self._descriptions = {
            topic: described[name] for topic, name in enumerate(self._seeds) if name in described
        }

    def _start_untrained(self, alpha: Any, eta: Any) -> None:
        require_table_memory(self.num_topics, self.num_terms)
        unnamed = range(len(self._seeds), self.num_topics)
        self.topic_names = [*self._seeds, *(f"topic {topic}" for topic in unnamed)]

        self.format_version = storage.FORMAT_VERSION
        self.num_updates = 0
        self.training_topics, self.history = None, []
        self.state = DrsState(
            check_eta(eta, self.num_topics, self.num_terms, self.dtype),
            check_alpha(alpha, self.num_topics, self.dtype),
            self.dtype,
        )
        self.sync_state()

    @classmethod
    def from_lda(cls, lda: LdaModel, **settings: Any) -> Self:
        """Continue from a copy of a fitted `LdaModel`'s topics.

        Parameters
        ----------
        lda : LdaModel
            It is not changed.
        **settings
            As in the constructor. `id2word`, `alpha`, `eta` and `dtype` default to those of `lda`.
        """
        inherited = {name: getattr(lda, name) for name in ("id2word", "alpha", "eta", "dtype")}
        model = cls(None, lda.num_topics, **(inherited | settings))
        model.state.merge(lda.state)
        model.state.background_share = getattr(lda.state, "background_share", 0.0)
        model.state.is_adaptive = getattr(lda.state, "is_adaptive", False)
        model.num_updates = lda.num_updates
        model.sync_state()
        return model

    # Fitting

    def update(
        self,
        corpus: Corpus,
        chunksize: int | None = None,
        decay: float | None = None,
        offset: float | None = None,
        passes: int | None = None,
        update_every: int | None = None,
        eval_every: int | None = None,
        iterations: int | None = None,
        gamma_threshold: float | None = None,
        chunks_as_numpy: bool = False,
        *,
        triplets: ArrayLike | None = None,
        embeddings: ArrayLike | None = None,
        checkpoint: Folder | None = None,
        client: Any = None,
    ) -> None:
        """Fit more documents. Earlier counts act as a prior, so topics keep their ids.

        Words that `id2word` has gained are learned. After an error or Ctrl-C, the model is as
        it was.

        Parameters
        ----------
        corpus, passes, eval_every, iterations, gamma_threshold, checkpoint, client
            As in the constructor, for this call only.
        triplets, embeddings
            As in the constructor, for the rows of this `corpus`.
        chunksize, decay, offset, update_every, chunks_as_numpy
            Unused: every round sees the whole corpus.
        """
        given = {"passes": passes, "iterations": iterations, "gamma_threshold": gamma_threshold}
        given["eval_every"] = eval_every
        settings = FitSettings.of(vars(self) | {k: v for k, v in given.items() if v is not None})
        folder = None if checkpoint is None else check_folder(checkpoint)
        with self._executor_for(corpus, client) as executor:
            fit_model(self, self._read(corpus, executor), triplets, embeddings, settings, folder)

    def _read(self, corpus: Any, executor: Executor) -> Shards:
        num_terms = self.num_terms + added_words(self.id2word, self.num_terms)
        executor.set_aside(working_memory(self.num_topics, num_terms))
        # The constructor may have read the corpus already, to learn the size of the vocabulary.
        if isinstance(corpus, Shards):
            return corpus
        with naming_growth(self.id2word, num_terms):
            return Shards.read(unwrapped(corpus, num_terms), num_terms, executor)

    def _executor_for(self, corpus: Any, client: Any) -> Executor:
        client = self.client if client is None else client
        return open_executor(corpus, self.workers, self.max_memory, client, self.distributed)

    def _no_variational_step(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available: this is a step of gensim's variational fit. Use `update`."""
        raise NotImplementedError(
            "DrsLdaModel is fitted by Gibbs-EM, so gensim's variational steps do not apply. "
            "Call update(corpus), with alpha='auto' or eta='auto' to learn the priors."
        )

    do_estep = do_mstep = update_alpha = update_eta = _no_variational_step

    # Documents' topics, in gensim's sparse form

    def get_document_topics(
        self,
        bow: Any,
        minimum_probability: float | None = None,
        minimum_phi_value: float | None = None,
        per_word_topics: bool = False,
    ) -> Any:
        """As in `LdaModel`, for a document or lazily for a corpus. Options last for one call.

        Parameters
        ----------
        bow : list of (int, float), or a corpus in any form that the constructor takes
        minimum_probability : float, optional
            Leave out topics with a smaller share. By default, the model's setting.
        minimum_phi_value : float, optional
            Likewise, for a topic's part of a word's count.
        per_word_topics : bool
            Also return each word's likeliest topics, and their parts of its count.
        """
        if type(bow) is list and not per_word_topics:
            # The usual call, which is so short that the general way would take thrice as long.
            tolerance = threshold("gamma_threshold", self.gamma_threshold)
            least, kernel = (
                self._least_probability(minimum_probability),
                self._inferrer().one_by_one,
            )
            if (pairs := kernel.pairs(bow, tolerance, least, self.dtype.type)) is not None:
                return pairs
        form = self._sparse_form(minimum_probability, minimum_phi_value, per_word_topics)
        if is_bag(bow):
            return annotate(bow, TopicCorpus, self, form=form)
        check_orientation(bow, self.num_terms)
        if hasattr(bow, "tocsr"):
            bow = self._packed(bow)
        is_corpus, bow = utils.is_corpus(bow)
        if is_corpus:
            return TopicCorpus(self, bow, form)
        document = self._packed([bow])
        return next(form.of(document, self._infer(document), self._inferrer(), self.dtype))

    def _sparse_form(self, least: float | None, least_phi: float | None, words: bool) -> SparseForm:
        least_phi = self.minimum_phi_value if least_phi is None else least_phi
        least_phi = threshold("minimum_phi_value", least_phi or 0)
        return SparseForm(self._least_probability(least), least_phi, words)

    # Storage

    def save(
        self,
        fname: str | os.PathLike[str],
        ignore: Any = ("state", "dispatcher"),
        separately: Any = None,
        sep_limit: int = 10 * 1024**2,
        pickle_protocol: int = utils.PICKLE_PROTOCOL,
    ) -> None:
        """Write `fname` and the files that belong beside it, in gensim's layout.

        A save that is killed, or that fills the disk, leaves the earlier model loadable.

        Parameters
        ----------
        fname : str or path
        ignore, separately : iterable of str
            Attributes to leave out, and arrays to put in files of their own.
        sep_limit : int
            Arrays of so many elements get files of their own, which `load` can map.
        pickle_protocol : int
        """
        storage.save_model(self, os.fspath(fname), ignore, separately, sep_limit, pickle_protocol)

    @classmethod
    def load(cls, fname: str | os.PathLike[str], mmap: str | None = None) -> Any:
        """Open a model of whichever class was saved. This unpickles: open only files you trust.

        Parameters
        ----------
        fname : str or path
            As given to `save`.
        mmap : str, optional
            Map the arrays that have files of their own, in a mode of `numpy.load` such as "r".
        """
        check_set(Path(fname))
        model = super().load(os.fspath(fname), mmap=mmap)
        if isinstance(model, DrsLdaModel):
            storage.require_loaded_parts(model, os.fspath(fname), mmap)
            model._checked_state()
        return model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": None, "_by_word": None, "client": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        storage.require_known_format(attributes["format_version"])
        self.__dict__.update({"consensus": 1} | attributes)  # formats 1 and 2 have no such setting
