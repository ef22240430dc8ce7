"""The two stages of a fit, in order."""

import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from guided_topics.codes.scoring import CodeFrame
from guided_topics.core.checks import require_memory
from guided_topics.core.corpus import PackedCorpus, concatenate, pack_corpus
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs, padded
from guided_topics.sharding.executors import Executor, Future
from guided_topics.sharding.shards import Shards
from guided_topics.storage.checkpoints import Checkpoints, digest

from .labels.from_codes import with_code_labels
from .labels.guidance import LabelGuidance
from .labels.scheme import LabelScheme, Targets
from .network import Network
from .pooling import Labelled, keep_words
from .prediction.encoder_head import USUAL_PENALTY
from .prediction.predictor import Predictor
from .prediction.thresholds import LabelCalibration, count_matching_thresholds
from .prediction.tuning import TUNING_SCHEDULES, Tuned, TuningState, tune
from .sampling import draw_sample, hold_out, shuffled_chunks, some_of
from .settings import SltmSettings
from .start import (
    PseudoLabels,
    TrainingSample,
    default_predictor,
    default_topics,
    fit_vector_head,
    guess,
    start_as_published,
    with_vector_head,
)
from .topics.distributions import Topics
from .topics.likelihood import allot_topics, fit_likelihood
from .vocabulary import Vocabulary

_EPOCHS_WITHOUT_DEV, _EPOCHS_FROM_CODES = 20, 8
_MOST_CODED = 50_000
# If fewer labelled texts than this share have no label at all, every text gets one.
_RARELY_EMPTY = 0.05
# Tuning keeps five tables of features, and the sampler about as much for documents.
_BYTES_PER_CELL = 24


class TrainingData(NamedTuple):
    """What a fit is given."""

    corpus: Shards
    targets: Targets
    dev: Labelled | None
    scheme: LabelScheme
    can_be_topical: np.ndarray
    """Whether each of the corpus's first ids may take part in the topics."""
    word_vectors: Floats | None = None
    """Pretrained vectors of the first ids, with zeros for those that have none."""
    vectors: Floats | None = None
    """The documents' sentence vectors."""
    codes: CodeFrame | None = None

    def documents(self, rows: Longs, targets: Targets) -> Future[Labelled]:
        executor, vectors = (
            self.corpus.executor,
            None if self.vectors is None else self.vectors[rows],
        )
        known = executor.share(targets.take(rows)), executor.share(vectors)
        return executor.run(Labelled, self.corpus.take(rows), *known)

    def completed(self, targets: Targets, seed: int) -> Targets:
        """With the codes' pseudo-labels, if there are codes, for a sample of the unlabelled."""
        if self.codes is None or targets.importance.all():
            return targets
        executor, size = self.corpus.executor, min(self.corpus.sample_size(), _MOST_CODED)
        rows = draw_sample(self.corpus, size, targets, seed)
        sample, codes = self.documents(rows, targets), executor.share(self.codes)
        filled = executor.fetch(
            executor.run(with_code_labels, sample, codes, self.scheme, executor.runner)
        )
        values, importance = targets.values.copy(), targets.importance.copy()
        values[rows], importance[rows] = filled
        return Targets(values, importance)


def read_corpus(corpus: Any, num_terms: int | None, executor: Executor, in_memory: bool) -> Shards:
    """`in_memory` keeps a corpus in one shard, unless it is for a cluster."""
    if in_memory and not executor.is_cluster:
        return Shards.whole(pack_corpus(corpus, num_terms), executor)
    return Shards.read(corpus, num_terms, executor)


def _load_scipy_blas() -> None:
    """If a step imported it while the libraries are held to one thread, it would not be held."""
    import_module("scipy.linalg")


def fit_network(
    data: TrainingData, settings: SltmSettings, checkpoint: Path | None = None
) -> Network:
    """Run both stages. Without development data, hold some out to stop and calibrate by."""
    _load_scipy_blas()
    corpus, targets, given_dev, scheme, *_ = data
    executor, schedule, seed = corpus.executor, TUNING_SCHEDULES[settings.method], settings.seed
    held_out = np.empty(0, np.int64) if given_dev else hold_out(corpus, targets, seed)
    dev, seen = given_dev and executor.share(given_dev), targets
    if len(held_out):
        dev, seen = data.documents(held_out, targets), targets.hiding(held_out)
    elif dev is None:
        require_no_abstention(settings)
        epochs = _EPOCHS_FROM_CODES if data.codes else _EPOCHS_WITHOUT_DEV
        schedule = replace(schedule, epochs=epochs)

    def tuned_from(first: Predictor, targets: Targets, epochs: int, dev: Any) -> Tuned:
        # The features alone decide when to stop, or good vectors would end their tuning early.
        start = executor.share(replace(first, vector_head=None, sharpness=1.0))
        chunks = [
            (
                executor.map(_weighted, [corpus.pieces(rows)], start=start)[0],
                executor.keep(targets.take(rows)),
            )
            for rows in shuffled_chunks(corpus, targets, seed)
        ]
        state = executor.run(TuningState, start, scheme, replace(schedule, epochs=epochs), seed)
        return tune(
            executor, state, chunks, dev and executor.run(Predictor.weigh_labelled, start, dev)
        )

    completed = data.completed(seen, seed)
    start = _Start(data._replace(targets=completed), settings)
    network = start.network(dev, checkpoint)
    predictor, epochs, losses = tuned_from(network.predictor, completed, schedule.epochs, dev)
    if head := network.predictor.vector_head:
        predictor = with_vector_head(predictor, head)
    network = replace(network, predictor=predictor, losses=network.losses | {"predictions": losses})

    local_dev = executor.fetch(dev) if dev else None
    reference = local_dev
    if data.codes and not dev:  # the next best thing is to be as sure as the pseudo-labels
        rows = np.sort(some_of(completed.labelled, seed))
        reference = executor.fetch(data.documents(rows, completed))
    calibration = _calibrate(predictor, reference, completed, scheme) if reference else None
    if calibration:
        network = replace(network, predictor=calibration.applied(predictor))
    if not scheme.exclusive and scheme.task != "regression":
        _set_thresholds(network, data._replace(targets=seen), local_dev, settings)
    if local_dev and settings.abstain:
        network.fit_cutoff(local_dev, settings.abstain)
    if not len(held_out):
        return network

    # The held-out labels have done their job, and are too valuable to waste.
    completed = data.completed(targets, seed)
    first = start.predictor_for(completed, network)
    tuned = tuned_from(first, completed, epochs, None).predictor
    predictor = replace(
        network.predictor, pooling=tuned.pooling, embeddings=tuned.embeddings,
        label_weights=tuned.label_weights, bias=tuned.bias, vector_head=first.vector_head,
    )  # fmt: skip
    return replace(network, predictor=calibration.applied(predictor) if calibration else predictor)


def require_no_abstention(settings: SltmSettings) -> None:
    """For a fit that has no held-out labels to find the cut-off by."""
    if settings.abstain:
        raise ValueError(
            "Abstaining needs held-out labels to measure accuracy on. Label at least 140 different "
            "texts, or give development data, or leave abstain out."
        )


def _calibrate(
    predictor: Predictor, dev: Labelled, seen: Targets, scheme: LabelScheme
) -> LabelCalibration | None:
    """Set the predictor's factors. Several labels a text also get a calibration of their own."""
    predictor.calibrate(predictor.weigh_labelled(dev), scheme, runner := Runner(1))
    # Class weights have raised the rare labels already, and both together would overshoot.
    if scheme.task != "multilabel" or set(scheme.weights) != {1}:
        return None
    logits = predictor.logits(dev.corpus, dev.vectors, runner)
    return LabelCalibration.fit(logits, dev.targets, seen)


def _set_thresholds(
    network: Network, data: TrainingData, dev: Labelled | None, settings: SltmSettings
) -> None:
    predictor, threshold, targets = network.predictor, settings.threshold, data.targets
    if threshold != "auto" and not (threshold is None and data.codes):
        predictor.thresholds = 0.5 if threshold is None else float(threshold)
        return
    rows = np.sort(some_of(np.flatnonzero(~targets.importance.any(axis=1)), settings.seed))
    unseen = dev
    if len(rows) > (len(dev.corpus) if dev else 0):
        unseen = data.corpus.executor.fetch(data.documents(rows, targets))
    outputs = np.empty((0, len(data.scheme.labels)))
    if unseen:
        outputs = network.outputs(network.logits(unseen.corpus, unseen.vectors, Runner(1)))
    predictor.thresholds = count_matching_thresholds(outputs)
    are_empty = ~targets.values[targets.labelled].any(axis=1)
    is_rare = are_empty.sum() <= _RARELY_EMPTY * len(are_empty)
    predictor.at_least_one = bool(is_rare) and len(data.scheme.labels) > 1


def start_network(data: TrainingData, settings: SltmSettings) -> Network:
    """Run the topic stage, and set the prediction stage up from it."""
    _load_scipy_blas()
    if data.dev is None:
        require_no_abstention(settings)
    network = _Start(data, settings).network(data.dev, None)
    if isinstance(settings.threshold, float):
        network.predictor.thresholds = settings.threshold
    return network


class _Start:
    """All that comes before tuning."""

    def __init__(self, data: TrainingData, settings: SltmSettings) -> None:
        corpus, targets, _, scheme, *_ = self._data = data
        self._executor, self._settings, self._penalty = corpus.executor, settings, USUAL_PENALTY
        self._num_topics = num_topics = settings.topics_for(len(scheme.labels))
        if settings.method == "paper" and data.codes:
            raise ValueError('method="paper" learns from labels alone. Leave out the codes.')
        if settings.method == "paper" and data.vectors is not None:
            raise ValueError(
                'method="paper" reads words alone. Leave out the encoder or the embeddings, or '
                'use method="auto".'
            )
        largest = max(size.documents for size in corpus.sizes)
        require_memory(
            _BYTES_PER_CELL * (largest + corpus.num_terms + num_topics) * padded(num_topics),
            f"{num_topics:,} topics for {largest:,} documents and {corpus.num_terms:,} words",
            "Lower num_topics, or drop the rarest words.",
        )
        words = Vocabulary.of(corpus, data.can_be_topical, data.word_vectors)
        if data.dev and not len(keep_words(data.dev.corpus, words.is_known).words):
            warnings.warn(
                "The development documents share no word with the training ones, so they cannot "
                "tell when to stop. Prepare both alike, or leave dev out.",
                stacklevel=2,
            )
        self._vocabulary = self._executor.share(words)
        self._topical = corpus.changed(_topical, vocabulary=self._vocabulary)
        size = corpus.sample_size(num_topics)
        self._rows = draw_sample(self._topical, size, targets, settings.seed)

    def network(self, dev: Future[Labelled] | None, checkpoint: Path | None) -> Network:
        executor, settings, (_, targets, _, scheme, *_) = self._executor, self._settings, self._data
        if settings.method == "paper" and (executor.is_cluster or checkpoint):
            raise ValueError(
                'method="paper" takes one step after another over a corpus in memory, so it can '
                'use neither a cluster nor a checkpoint. Leave those out, or use method="auto".'
            )
        sample = self._sample(targets)
        if settings.method == "paper":
            arguments = sample, dev, self._num_topics, settings, executor.runner
            return executor.fetch(executor.run(start_as_published, *arguments))
        known = LabelGuidance.of(targets, scheme).groups()
        guesses = self._guess(sample, known)
        likeliest = self._likeliest(known, guesses, checkpoint)
        topics, losses = executor.fetch(
            executor.run(default_topics, sample, guesses, likeliest, settings, executor.runner)
        )
        predictor = self._predictor(sample, guesses, topics, dev)
        return Network(settings.method, scheme, topics, predictor, {"topics": losses})

    def predictor_for(self, targets: Targets, network: Network) -> Predictor:
        """The network's first predictor again, from more labels."""
        if network.method == "paper":
            return network.predictor
        sample = self._sample(targets)
        guesses = self._guess(sample, LabelGuidance.of(targets, network.scheme).groups())
        return self._predictor(sample, guesses, network.topics, None)

    def _sample(self, targets: Targets) -> Future[TrainingSample]:
        train, topical = (
            self._data.documents(self._rows, targets),
            self._topical.take(self._rows),
        )
        return self._executor.run(
            TrainingSample, train, topical, self._data.scheme, self._vocabulary
        )

    def _guess(self, sample: Future[TrainingSample], known: Floats) -> Future[PseudoLabels]:
        executor, has_more = self._executor, len(self._rows) < len(known)
        sampled = executor.share(known[self._rows])
        return executor.run(guess, sample, sampled, has_more, self._settings.seed, executor.runner)

    def _likeliest(
        self, known: Floats, guesses: Future[PseudoLabels], checkpoint: Path | None
    ) -> Future[tuple[Floats, Floats]]:
        executor, topical, rows, settings = (
            self._executor,
            self._topical,
            self._rows,
            self._settings,
        )
        own_topics = executor.map(
            _own_topics,
            topical.parts,
            (executor.keep(known[span]) for span in topical.spans()),
            topical.split(rows),
            topical.spans(rows),
            guesses=guesses,
            allotted=allot_topics(known.sum(axis=0), self._num_topics),
        )
        checkpoints = None
        if checkpoint:
            inputs = _inputs_of(known, self._data.vectors, settings)
            checkpoints = Checkpoints(checkpoint, topical, inputs)
        return fit_likelihood(
            topical, own_topics, self._num_topics, known.shape[1], rows, settings, checkpoints
        )

    def _predictor(
        self,
        sample: Future[TrainingSample],
        guesses: Future[PseudoLabels],
        topics: Topics,
        dev: Future[Labelled] | None,
    ) -> Predictor:
        executor = self._executor
        predictor = executor.fetch(
            executor.run(
                default_predictor,
                sample,
                guesses,
                executor.share(topics),
                self._settings,
                executor.runner,
            )
        )
        if self._data.vectors is None:
            return predictor
        head, self._penalty = executor.fetch(
            executor.run(fit_vector_head, sample, guesses, dev, self._penalty)
        )
        return with_vector_head(predictor, head)


def _inputs_of(known: Floats, vectors: Floats | None, settings: SltmSettings) -> dict[str, Any]:
    """What must be the same for a fit to resume from another's checkpoint."""
    return {
        "num_topics": settings.num_topics,
        "random_state": settings.seed,
        "labels": digest(known),
    } | ({} if vectors is None else {"embeddings": digest(vectors)})


def _topical(part: PackedCorpus, vocabulary: Vocabulary) -> PackedCorpus:
    return vocabulary.topical(part)


def _own_topics(
    part: PackedCorpus,
    known: Floats,
    sampled: Longs,
    rows_of_sample: slice,
    guesses: PseudoLabels,
    allotted: Floats,
) -> Floats:
    groups = guesses.groups[rows_of_sample]
    if guesses.labeller:
        groups = guesses.labeller.filled(known, part)
        groups[sampled] = guesses.groups[rows_of_sample]
    with single_threaded_libraries():
        return groups @ allotted


def _weighted(pieces: list[PackedCorpus], start: Predictor) -> PackedCorpus:
    return start.weigh(concatenate(pieces))
