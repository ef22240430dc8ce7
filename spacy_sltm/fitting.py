"""The two stages of a fit, in order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guided_topics.arrays import Floats, Longs, padded, padded_table, zero_table
from guided_topics.checks import require_memory
from guided_topics.corpus import PackedCorpus
from guided_topics.threads import Runner, single_threaded_libraries

from .bags import DOCUMENTS_PER_TASK, Labelled, Pooling, keep_words
from .contrast import fit_contrast
from .guesses import are_few, with_guesses
from .guidance import Guidance
from .labels import LabelScheme, Targets
from .likelihood import allot_topics, fit_likelihood
from .network import Network
from .predictor import Predictor
from .randomness import Purpose, generator_for
from .settings import Settings
from .siamese import fit_siamese, random_start
from .topics import Distributions, Topics, infer_mixtures
from .tuning import TuningSchedule, tune
from .vectors import add_head_start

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
_REHEARSAL_EPOCHS = 3
# Tuning keeps five tables of features, and the sampler about as much for documents.
_BYTES_PER_CELL = 24
_EMBEDDING_SCALE = 0.15
_LABEL_WEIGHT_NOISE = 0.1


class Problem(NamedTuple):
    """What a fit is given."""

    train: Labelled
    dev: Labelled | None
    scheme: LabelScheme
    can_be_topical: np.ndarray
    """Whether each of the corpus's first ids may take part in the topics."""
    word_vectors: Floats | None = None
    """Pretrained vectors of the first ids, with zeros for those that have none."""


def fit_network(problem: Problem, settings: Settings) -> Network:
    """Run both stages. Without development data, hold some out to stop and calibrate by."""
    train, dev, scheme, *_ = problem
    schedule, seed = TUNING_SCHEDULES[settings.method], settings.seed
    held_out = hold_out(train, seed) if dev is None else np.empty(0, np.int64)
    if len(held_out):
        hidden = Labelled(train.corpus, train.targets.hiding(held_out))
        problem = problem._replace(train=hidden, dev=train.take(held_out))
    elif dev is None:
        schedule = replace(schedule, epochs=_EPOCHS_WITHOUT_DEV)

    network = start_network(problem, settings)
    with Runner(settings.workers) as runner:
        start = network.predictor
        predictor, epochs, losses = tune(
            start, scheme, problem.train, problem.dev, schedule, seed, runner
        )
        if len(held_out):
            # The held-out labels have done their job, and are too valuable to waste.
            start.sharpness, schedule = predictor.sharpness, replace(schedule, epochs=epochs)
            predictor = tune(start, scheme, train, None, schedule, seed, runner).predictor
    return replace(network, predictor=predictor, losses=network.losses | {"predictions": losses})


def start_network(problem: Problem, settings: Settings) -> Network:
    """Run the topic stage, and set the prediction stage up from it."""
    corpus, num_topics = problem.train.corpus, settings.topics_for(len(problem.scheme.labels))
    require_memory(
        _BYTES_PER_CELL * (len(corpus) + corpus.num_terms + num_topics) * padded(num_topics),
        f"{num_topics:,} topics for {len(corpus):,} documents and {corpus.num_terms:,} words",
        "Lower num_topics, or drop the rarest words.",
    )
    topical, word_ids = keep_words(corpus, problem.can_be_topical).without_unused_words()
    if not len(word_ids):
        raise ValueError(
            f"The {len(corpus):,} documents hold no words to make topics of: they are empty, or "
            "have only stop words and punctuation. Check the texts, or shorten stop_words."
        )
    start = start_as_published if settings.method == "paper" else start_by_default
    with single_threaded_libraries(), Runner(settings.workers) as runner:
        return start(problem, topical, word_ids, num_topics, settings, runner)


def start_as_published(
    problem: Problem,
    topical: PackedCorpus,
    word_ids: Longs,
    num_topics: int,
    settings: Settings,
    runner: Runner,
) -> Network:
    """`topical` is the training corpus over only `word_ids`, numbered by their places there."""
    train, dev, scheme, *_ = problem
    guidance = Guidance.of(train.targets, scheme)
    check = dev or train.take(_sample(train.targets.labelled, settings.seed))
    check_set = _renumbered(check.corpus, word_ids), Guidance.of(check.targets, scheme)
    fitted = random_start(topical, guidance, num_topics, settings.seed)
    fitted, losses = fit_siamese(fitted, topical, guidance, check_set, settings, runner)
    topics = _summarised(fitted, word_ids, problem)

    embeddings = first_embeddings(problem, topics, settings)
    predictor = Predictor(
        Pooling(np.sign(embeddings.max(axis=1)), is_tfidf=False),
        embeddings,
        padded_table(scheme.logit_scale * _noise_like(topics.label_topics, settings.seed)),
        zero_table(1, padded(len(scheme.labels))),
    )
    return Network(settings.method, scheme, topics, predictor, {"topics": losses})


def start_by_default(
    problem: Problem,
    topical: PackedCorpus,
    word_ids: Longs,
    num_topics: int,
    settings: Settings,
    runner: Runner,
) -> Network:
    (corpus, targets), scheme, seed = problem.train, problem.scheme, settings.seed
    guidance = Guidance.of(targets, scheme)
    known = guidance.groups()
    groups = with_guesses(known, topical, seed, runner)
    own_topics = groups @ allot_topics(known.sum(axis=0), num_topics)
    document_topics, word_topics = fit_likelihood(topical, own_topics, seed, runner)
    word_topics, losses = fit_contrast(
        document_topics, word_topics, topical, groups, settings.word_loss_weight
    )
    # W3 is fitted to topics that were inferred without the labels, as new documents' will be.
    word_topics, shares = padded_table(word_topics), document_topics.mean(axis=0, dtype=np.float64)
    mixtures = infer_mixtures(topical, word_topics, shares.astype(np.float32), runner)
    label_topics = guidance.label_topics(groups, mixtures)
    fitted = Distributions(document_topics, word_topics, label_topics, num_topics)
    topics = _summarised(fitted, word_ids, problem)

    # Before any tuning, a label's logit follows the document's leaning to its topics.
    leanings = topics.label_topics - topics.label_topics.mean(axis=1, keepdims=True)
    leanings /= np.linalg.norm(leanings, axis=1, keepdims=True) + 1e-6
    label_weights = leanings + _LABEL_WEIGHT_NOISE * _noise_like(leanings, seed)
    predictor = Predictor(
        Pooling.tfidf(corpus, problem.word_vectors).attending_to(groups, corpus),
        first_embeddings(problem, topics, settings),
        padded_table(scheme.logit_scale * label_weights),
        padded_table(_prior_logits(targets, scheme)[None]),
    )
    if problem.word_vectors is not None:
        sample = problem.train.take(_sample(targets.labelled, seed))
        add_head_start(predictor, problem.word_vectors, sample)
    if scheme.exclusive and are_few(known):
        predictor = rehearsed(predictor, problem, groups, seed, runner)
    return Network(settings.method, scheme, topics, predictor, {"topics": losses})


def first_embeddings(problem: Problem, topics: Topics, settings: Settings) -> Floats:
    """The topic words' embeddings, and zeros for the other features."""
    embeddings = zero_table(problem.train.corpus.num_terms, padded(len(topics)))
    scale = 1 if settings.method == "paper" else _EMBEDDING_SCALE
    embeddings[: len(topics.word_topics)] = scale * topics.word_embeddings(settings.method)
    return embeddings


def rehearsed(
    start: Predictor, problem: Problem, groups: Floats, seed: int, runner: Runner
) -> Predictor:
    """Tune on the guessed labels first, which reach words that the true ones do not."""
    weights = groups @ np.array(problem.scheme.weights, np.float32)
    targets = Targets(groups, np.repeat(weights[:, None], groups.shape[1], axis=1))
    guessed = Labelled(problem.train.corpus, targets)
    schedule = replace(TUNING_SCHEDULES["auto"], epochs=_REHEARSAL_EPOCHS)
    return tune(start, problem.scheme, guessed, None, schedule, seed, runner).predictor


def hold_out(train: Labelled, seed: int) -> Longs:
    """An even part of each class, but never the first few of one; nothing if that is too little.

    Documents with the same words stay together, or the held-out ones would flatter the model.
    """
    (corpus, targets), generator = train, generator_for(seed, Purpose.HOLDING_OUT)
    marks = generator.random(corpus.num_terms)
    parts = (part.matrix() @ marks for _, part in corpus.chunks(DOCUMENTS_PER_TASK))
    labelled, fingerprints = targets.labelled, np.concatenate(list(parts))
    rows = generator.permutation(labelled[np.unique(fingerprints[labelled], return_index=True)[1]])

    has_label = targets.values[rows] == 1
    rarity = 1 / (1 + has_label.sum(axis=0))
    classes = np.where(has_label.any(axis=1), (has_label * rarity).argmax(axis=1), -1)
    order = np.argsort(classes, kind="stable")
    ranks = np.arange(len(rows)) - np.searchsorted(classes[order], classes[order])
    period = max(_HOLD_OUT_ONE_IN, len(rows) // _MOST_HELD_OUT)
    chosen = rows[order[ranks % period == period // 2]]
    if min(len(chosen), len(rows) // _HOLD_OUT_ONE_IN) < _LEAST_HELD_OUT:
        return labelled[:0]
    return labelled[np.isin(fingerprints[labelled], fingerprints[chosen])]


def _noise_like(label_topics: Floats, seed: int) -> np.ndarray:
    generator = generator_for(seed, Purpose.FIRST_WEIGHTS)
    return generator.normal(0, label_topics.shape[1] ** -0.5, label_topics.shape)


def _sample(rows: np.ndarray, seed: int) -> np.ndarray:
    return generator_for(seed, Purpose.HOLDING_OUT).permutation(rows)[:_MOST_HELD_OUT]


def _renumbered(corpus: PackedCorpus, word_ids: Longs) -> PackedCorpus:
    """The corpus over only `word_ids`, numbered by their places there."""
    return keep_words(corpus, np.bincount(word_ids) > 0).over(word_ids)


def _summarised(fitted: Distributions, word_ids: Longs, problem: Problem) -> Topics:
    scheme = problem.scheme
    label_topics = fitted.label_topics[: len(scheme.labels), : fitted.num_topics]
    order = np.argsort(
        label_topics[0] if scheme.task == "regression" else label_topics.argmax(axis=0),
        kind="stable",
    )
    word_topics = zero_table(len(problem.can_be_topical), padded(len(order)))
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
