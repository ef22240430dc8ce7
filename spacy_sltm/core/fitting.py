"""The two stages of a fit, in order."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from guided_topics.core.checks import require_memory
from guided_topics.core.corpus import PackedCorpus, concatenate, pack_corpus
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, Longs, padded
from guided_topics.sharding.shards import Shards
from guided_topics.sharding.sites import Held, Site
from guided_topics.storage.checkpoints import Checkpoints, digest

from .labels.guidance import Guidance
from .labels.scheme import LabelScheme, Targets
from .network import Network
from .pooling import Labelled, keep_words
from .prediction.predictor import Predictor, activate
from .prediction.thresholds import best_thresholds
from .prediction.tuning import TUNING_SCHEDULES, Course, Deck, tune
from .sampling import deal, draw_sample, hold_out
from .settings import Settings
from .start import Guesses, Sample, guess, start_as_published, start_by_default
from .topics.likelihood import allot_topics, fit_likelihood
from .vocabulary import Vocabulary

_EPOCHS_WITHOUT_DEV = 20
# Tuning keeps five tables of features, and the sampler about as much for documents.
_BYTES_PER_CELL = 24


class Problem(NamedTuple):
    """What a fit is given."""

    corpus: Shards
    targets: Targets
    dev: Labelled | None
    scheme: LabelScheme
    can_be_topical: np.ndarray
    """Whether each of the corpus's first ids may take part in the topics."""
    word_vectors: Floats | None = None
    """Pretrained vectors of the first ids, with zeros for those that have none."""


def read_corpus(corpus: Any, num_terms: int | None, site: Site, in_memory: bool) -> Shards:
    """`in_memory` keeps a corpus in one shard, unless it is for a cluster."""
    if in_memory and not site.is_cluster:
        return Shards.whole(pack_corpus(corpus, num_terms), site)
    return Shards.read(corpus, num_terms, site)


def fit_network(problem: Problem, settings: Settings, checkpoint: Path | None = None) -> Network:
    """Run both stages. Without development data, hold some out to stop and calibrate by."""
    corpus, targets, given_dev, scheme, *_ = problem
    site, schedule, seed = corpus.site, TUNING_SCHEDULES[settings.method], settings.seed
    held_out = np.empty(0, np.int64) if given_dev else hold_out(corpus, targets, seed)
    dev, seen = given_dev and site.share(given_dev), targets
    if len(held_out):
        dev = site.run(Labelled, corpus.take(held_out), site.share(targets.take(held_out)))
        seen = targets.hiding(held_out)
    elif dev is None:
        schedule = replace(schedule, epochs=_EPOCHS_WITHOUT_DEV)

    network = _start(problem._replace(targets=seen), dev, settings, checkpoint)
    start, dealt = site.share(network.predictor), deal(corpus, targets, seed)
    weighted = [site.map(_weighted, [corpus.pieces(rows)], start=start)[0] for rows in dealt]

    def decks(targets: Targets) -> list[Deck]:
        return [
            (part, site.keep(targets.take(rows)))
            for part, rows in zip(weighted, dealt, strict=True)
        ]

    dev = dev and site.run(Predictor.weigh_labelled, start, dev)
    tuned = tune(site, site.run(Course, start, scheme, schedule, seed), decks(seen), dev)
    predictor = tuned.predictor
    if settings.threshold != "auto":
        predictor.thresholds = float(settings.threshold)
    elif dev and scheme.task != "regression" and not scheme.exclusive:
        held = site.fetch(dev)
        logits = predictor.sharpness * predictor.raw_logits(held.corpus, Runner(1))
        predictor.thresholds = best_thresholds(activate(logits, False), held.targets)
    thresholds = predictor.thresholds
    if len(held_out):
        # The held-out labels have done their job, and are too valuable to waste.
        start = site.share(replace(network.predictor, sharpness=predictor.sharpness))
        course = site.run(Course, start, scheme, replace(schedule, epochs=tuned.epoch), seed)
        predictor = tune(site, course, decks(targets), None).predictor
    predictor.thresholds = thresholds
    losses = network.losses | {"predictions": tuned.losses}
    return replace(network, predictor=predictor, losses=losses)


def start_network(problem: Problem, settings: Settings) -> Network:
    """Run the topic stage, and set the prediction stage up from it."""
    return _start(problem, problem.dev, settings, None)


def _start(
    problem: Problem, dev: Held[Labelled] | None, settings: Settings, checkpoint: Path | None
) -> Network:
    corpus, targets, _, scheme, *_ = problem
    site, seed, num_topics = corpus.site, settings.seed, settings.topics_for(len(scheme.labels))
    if settings.method == "paper" and (site.is_cluster or checkpoint):
        raise ValueError(
            'method="paper" takes one step after another over a corpus in memory, so it can use '
            'neither a cluster nor a checkpoint. Leave those out, or use method="auto".'
        )
    largest = max(size.documents for size in corpus.sizes)
    require_memory(
        _BYTES_PER_CELL * (largest + corpus.num_terms + num_topics) * padded(num_topics),
        f"{num_topics:,} topics for {largest:,} documents and {corpus.num_terms:,} words",
        "Lower num_topics, or drop the rarest words.",
    )
    words = Vocabulary.of(corpus, problem.can_be_topical, problem.word_vectors)
    if problem.dev and not len(keep_words(problem.dev.corpus, words.is_known).words):
        warnings.warn(
            "The development documents share no word with the training ones, so they cannot tell "
            "when to stop. Prepare both alike, or leave dev out.",
            stacklevel=2,
        )
    vocabulary = site.share(words)
    topical = corpus.changed(_topical, vocabulary=vocabulary)
    rows = draw_sample(topical, corpus.sample_size(num_topics), targets, seed)
    train = site.run(Labelled, corpus.take(rows), site.share(targets.take(rows)))
    sample = site.run(Sample, train, topical.take(rows), scheme, vocabulary)
    if settings.method == "paper":
        return site.fetch(
            site.run(start_as_published, sample, dev, num_topics, settings, site.runner)
        )

    known = Guidance.of(targets, scheme).groups()
    has_more = len(rows) < len(known)
    guesses = site.run(guess, sample, site.share(known[rows]), has_more, seed, site.runner)
    own_topics = site.map(
        _own_topics,
        topical.parts,
        (site.keep(known[span]) for span in corpus.spans()),
        corpus.split(rows),
        corpus.spans(rows),
        guesses=guesses,
        allotted=allot_topics(known.sum(axis=0), num_topics),
    )
    checkpoints = (
        Checkpoints(checkpoint, topical, _inputs_of(known, settings)) if checkpoint else None
    )
    likeliest = fit_likelihood(topical, own_topics, num_topics, rows, seed, checkpoints)
    return site.fetch(site.run(start_by_default, sample, guesses, likeliest, settings, site.runner))


def _inputs_of(known: Floats, settings: Settings) -> dict[str, Any]:
    """What must be the same for a fit to resume from another's checkpoint."""
    return {
        "num_topics": settings.num_topics,
        "random_state": settings.seed,
        "labels": digest(known),
    }


def _topical(part: PackedCorpus, vocabulary: Vocabulary) -> PackedCorpus:
    return vocabulary.topical(part)


def _own_topics(
    part: PackedCorpus,
    known: Floats,
    sampled: Longs,
    rows_of_sample: slice,
    guesses: Guesses,
    allotted: Floats,
) -> Floats:
    groups = guesses.groups[rows_of_sample]
    if guesses.guesser:
        groups = guesses.guesser.filled(known, part)
        groups[sampled] = guesses.groups[rows_of_sample]
    with single_threaded_libraries():
        return groups @ allotted


def _weighted(pieces: list[PackedCorpus], start: Predictor) -> PackedCorpus:
    return start.weigh(concatenate(pieces))
