"""The two stages of a fit, in order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guided_topics.arrays import Floats, Longs, padded, padded_table, zero_table
from guided_topics.checks import require_memory
from guided_topics.corpus import PackedCorpus
from guided_topics.threads import Runner, single_threaded_libraries

from .bags import Labelled, Pooling, keep_words
from .guidance import Guidance
from .labels import LabelScheme, Targets
from .likelihood import fit_likelihood
from .network import Network
from .predictor import Predictor
from .randomness import Purpose, generator_for
from .settings import Settings
from .siamese import SiameseSchedule, fit_siamese, random_start
from .topics import Distributions, Topics
from .tuning import TuningSchedule, tune

SIAMESE_SCHEDULES = {
    "auto": SiameseSchedule(
        epochs=8, patience=2, document_rate=0.1, word_rate=0.5, label_rate=0.01,
        frequency_power=0.5, most_pairs=2**17,
    ),
    "paper": SiameseSchedule(
        epochs=100, patience=5, document_rate=0.1, word_rate=0.1, label_rate=0.01,
        frequency_power=0, most_pairs=None,
    ),
}  # fmt: skip
TUNING_SCHEDULES = {
    "auto": TuningSchedule(
        epochs=50, patience=3, batch_size=32,
        embedding_rate=0.1, label_rate=0.002, bias_rate=0.01, memory=0.99, damping=0.3,
        dropout=0.1, averaging=0.7,
    ),
    "paper": TuningSchedule(
        epochs=50, patience=3, batch_size=100,
        embedding_rate=0.003, label_rate=0.003, bias_rate=0, memory=0.9, damping=1e-6,
        dropout=0, averaging=0,
    ),
}  # fmt: skip

_HOLD_OUT_ONE_IN = 7
_LEAST_HELD_OUT = 20
_MOST_HELD_OUT = 5000
_EPOCHS_WITHOUT_DEV = 20
# Tuning keeps five tables of features, and the sampler about as much for documents.
_BYTES_PER_CELL = 24
_EMBEDDING_SCALE = 0.3
_LABEL_WEIGHT_NOISE = 0.1


class Problem(NamedTuple):
    """What a fit is given."""

    train: Labelled
    dev: Labelled | None
    scheme: LabelScheme
    can_be_topical: np.ndarray
    """Whether each of the corpus's first ids may take part in the topics."""


def fit_network(problem: Problem, settings: Settings) -> Network:
    """Run both stages. Without development data, hold some out to stop and calibrate by."""
    train, dev, scheme, _ = problem
    schedule, seed = TUNING_SCHEDULES[settings.method], settings.seed
    held_out = hold_out(train.targets, seed) if dev is None else np.empty(0, np.int64)
    if len(held_out):
        hidden = Labelled(train.corpus, train.targets.hiding(held_out))
        problem = problem._replace(train=hidden, dev=train.take(held_out))
    elif dev is None:
        schedule = replace(schedule, epochs=_EPOCHS_WITHOUT_DEV)

    network = start_network(problem, settings)
    with Runner(settings.workers) as runner:
        start = network.predictor
        predictor, epochs = tune(start, scheme, problem.train, problem.dev, schedule, seed, runner)
        if len(held_out):
            # The held-out labels have done their job, and are too valuable to waste.
            start.sharpness, schedule = predictor.sharpness, replace(schedule, epochs=epochs)
            predictor, _ = tune(start, scheme, train, None, schedule, seed, runner)
    return replace(network, predictor=predictor)


def start_network(problem: Problem, settings: Settings) -> Network:
    """Run the topic stage, and set the prediction stage up from it."""
    corpus, num_topics = problem.train.corpus, settings.topics_for(len(problem.scheme.labels))
    require_memory(
        _BYTES_PER_CELL * (len(corpus) + corpus.num_terms + num_topics) * padded(num_topics),
        f"{num_topics:,} topics for {len(corpus):,} documents and {corpus.num_terms:,} words",
        "Lower num_topics, or drop the rarest words.",
    )
    with single_threaded_libraries(), Runner(settings.workers) as runner:
        topics = fit_topics(problem, num_topics, settings, runner)
    predictor = start_predictor(problem, topics, settings)
    return Network(settings.method, problem.scheme, topics, predictor)


def fit_topics(problem: Problem, num_topics: int, settings: Settings, runner: Runner) -> Topics:
    train, dev, scheme, can_be_topical = problem
    corpus, word_ids = keep_words(train.corpus, can_be_topical).without_unused_words()
    if not len(word_ids):
        raise ValueError(
            f"The {len(corpus):,} documents hold no words to make topics of: they are empty, or "
            "have only stop words and punctuation. Check the texts, or shorten stop_words."
        )
    guidance = Guidance.of(train.targets, scheme)
    if settings.method == "paper":
        fitted = random_start(corpus, guidance, num_topics, settings.seed)
    else:
        fitted = fit_likelihood(corpus, guidance, num_topics, settings.seed, runner)

    check = dev or train.take(_sample(train.targets.labelled, settings.seed))
    check_set = _renumbered(check.corpus, word_ids), Guidance.of(check.targets, scheme)
    schedule = SIAMESE_SCHEDULES[settings.method]
    fitted = fit_siamese(fitted, corpus, guidance, check_set, schedule, settings, runner)
    return _summarised(fitted, word_ids, len(can_be_topical), scheme)


def start_predictor(problem: Problem, topics: Topics, settings: Settings) -> Predictor:
    (corpus, targets), scheme = problem.train, problem.scheme
    embeddings = zero_table(corpus.num_terms, padded(len(topics)))
    embeddings[: len(topics.word_topics)] = topics.word_embeddings(settings.method)
    generator = generator_for(settings.seed, Purpose.FIRST_WEIGHTS)
    label_weights = generator.normal(0, len(topics) ** -0.5, topics.label_topics.shape)
    bias = np.zeros(len(scheme.labels))
    if settings.method == "paper":
        pooling = Pooling(np.sign(embeddings.max(axis=1)), is_tfidf=False)
    else:
        pooling = Pooling.tfidf(corpus)
        embeddings *= _EMBEDDING_SCALE
        # Before any tuning, a label's logit follows the document's leaning to its topics.
        leanings = topics.label_topics - topics.label_topics.mean(axis=1, keepdims=True)
        leanings /= np.linalg.norm(leanings, axis=1, keepdims=True) + 1e-6
        label_weights = leanings + _LABEL_WEIGHT_NOISE * label_weights
        bias = _prior_logits(targets, scheme)
    label_weights *= scheme.logit_scale
    return Predictor(pooling, embeddings, padded_table(label_weights), padded_table(bias[None]))


def hold_out(targets: Targets, seed: int) -> Longs:
    """An even part of each class, but never the first few of one; nothing if that is too little."""
    rows = generator_for(seed, Purpose.HOLDING_OUT).permutation(targets.labelled)
    has_label = targets.values[rows] == 1
    rarity = 1 / (1 + has_label.sum(axis=0))
    classes = np.where(has_label.any(axis=1), (has_label * rarity).argmax(axis=1), -1)
    order = np.argsort(classes, kind="stable")
    ranks = np.arange(len(rows)) - np.searchsorted(classes[order], classes[order])
    period = max(_HOLD_OUT_ONE_IN, len(rows) // _MOST_HELD_OUT)
    chosen = np.sort(rows[order[ranks % period == period // 2]])
    return chosen if len(chosen) >= _LEAST_HELD_OUT else chosen[:0]


def _sample(rows: np.ndarray, seed: int) -> np.ndarray:
    return generator_for(seed, Purpose.HOLDING_OUT).permutation(rows)[:_MOST_HELD_OUT]


def _renumbered(corpus: PackedCorpus, word_ids: Longs) -> PackedCorpus:
    """The corpus over only `word_ids`, numbered by their places there."""
    kept = keep_words(corpus, np.bincount(word_ids) > 0)
    words = np.searchsorted(word_ids, kept.words).astype(np.int32)
    return replace(kept, words=words, num_terms=len(word_ids))


def _summarised(
    fitted: Distributions, word_ids: Longs, num_words: int, scheme: LabelScheme
) -> Topics:
    label_topics = fitted.label_topics[: len(scheme.labels), : fitted.num_topics]
    order = np.argsort(
        label_topics[0] if scheme.task == "regression" else label_topics.argmax(axis=0),
        kind="stable",
    )
    word_topics = zero_table(num_words, padded(len(order)))
    word_topics[word_ids, : len(order)] = fitted.word_topics[:, order]
    coordinates = _coordinates(fitted.document_topics[:, order])
    return Topics(word_topics, label_topics[:, order], fitted.shares()[order], coordinates)


def _coordinates(document_topics: Floats) -> Floats:
    """The topics' principal components, the largest first, which keep every distance."""
    centred = document_topics - document_topics.mean(axis=1, keepdims=True, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return (axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1].astype(np.float32)


def _prior_logits(targets: Targets, scheme: LabelScheme) -> np.ndarray:
    """The logits that say no more than how common each label is."""
    present = (targets.values * targets.importance).sum(axis=0, dtype=np.float64) + 0.5
    absent = ((1 - targets.values) * targets.importance).sum(axis=0, dtype=np.float64) + 0.5
    return np.log(present / (present.mean() if scheme.exclusive else absent))
