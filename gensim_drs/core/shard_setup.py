"""From a corpus and its guidance to shards that are ready for their first round."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from guided_topics.core import gibbs
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import Tokens
from guided_topics.kernels.arrays import (
    Floats,
    Ids,
    Longs,
    empty_table,
    padded_table,
    rows_in_cache,
)
from guided_topics.sharding.executors import Future
from guided_topics.sharding.shards import Shards

from .background import longest_length, thinned
from .counts import Counts
from .duplicates import without_surplus
from .inference import Inferrer
from .priors import LogitPrior
from .rounds import Shard, ShardState, mixtures
from .settings import FitSettings, automatic_hopeless_gap, automatic_margin, automatic_weight
from .start.first_topics import Start, StartSample
from .start.seeding import SeedPrior
from .steps.halo import ShardTriplets, share_out
from .steps.hinge import Hinge, TripletLinks
from .steps.listed_logits import PriorCounts

# A document has this many prior counts in its first topic. Beyond the length, they shrink in
# proportion, since a longer text speaks for itself.
_PRIOR_COUNTS, _SHORT_LENGTH = 8, 15
# The first θ is the start's memberships to this power, mixed with this share of the topics' sizes.
# So each document starts in one topic, but its words are free to choose another.
_SHARPENING, _MIXED = 4, 0.25
# The rounds refine the topics of documents beyond the sample, so inference may stop early.
_ROUGH_TOLERANCE = 0.05


class FitInputs(NamedTuple):
    """What a fit is given."""

    corpus: Shards
    word_ids: Longs
    """The words in use. Rounds cost time for each word in their tables, so those hold no more."""
    triplets: Ids
    embeddings: Floats | None
    base: Counts
    """The priors, with any earlier counts, which act as a prior too."""
    seeds: SeedPrior | None
    settings: FitSettings
    sample: StartSample | None
    """The start's sample, if choosing the number of topics has drawn it."""


class Begun(NamedTuple):
    start: Future[Start]
    sample: Longs
    margin: float
    weight: float
    sizes: list[float] | None
    encoder_trust: float


def begin(problem: FitInputs, seed: int) -> Begun:
    """Find the start, and the margin and weight that suit it."""
    corpus, word_ids, triplets, embeddings, base, seeds, settings, sample = problem
    executor = corpus.executor
    sample = sample or StartSample.draw(corpus, triplets, len(base.sstats), seed)
    documents = corpus.take(sample.rows)

    def run(method: Callable[..., Start], held: Future[Any], **arguments: object) -> Future[Start]:
        arguments |= {"word_ids": word_ids, "base": base, "runner": executor.runner}
        return executor.run(operator.call, executor.share(partial(method, **arguments)), held)

    if base.sstats.any():
        vectors = None if embeddings is None else embeddings[sample.rows]
        start = run(Start.from_state, documents, embeddings=vectors, settings=settings)
    elif settings.init == "spectral":
        start = run(
            Start.spectral, sample.distinct(executor, documents, embeddings),
            seeds=seeds, seed=seed, settings=settings.start, is_whole=len(corpus) == 1,
        )  # fmt: skip
    else:
        start = run(Start.random, documents, seed=seed)
    sizes, trust = executor.fetch(executor.run(_findings, start))
    sizes = sizes if base.is_adaptive else None
    if not len(triplets):
        return Begun(start, sample.rows, 0, 0, sizes, trust)

    guided = executor.share(sample.triplets)
    margin, length = executor.fetch(
        executor.run(_survey, start, documents, guided, settings.distance)
    )
    lengths = np.broadcast_to(length * (1 - base.background_share), corpus.size.documents)
    weight = settings.constraint_weight
    return Begun(
        start,
        sample.rows,
        margin if settings.margin is None else settings.margin,
        automatic_weight(triplets, lengths, settings.distance) if weight is None else weight,
        sizes,
        trust,
    )


def _findings(start: Start) -> tuple[list[float] | None, float]:
    return start.sizes.tolist(), start.encoder_trust


def _survey(
    start: Start, sample: PackedCorpus, triplets: Ids, distance: str
) -> tuple[float, float]:
    """The automatic margin, and the mean length of the documents in triplets."""
    named = np.bincount(triplets.ravel(), minlength=len(sample)) > 0
    words, length = np.diff(sample.offsets)[named].mean(), sample.lengths()[named].mean()
    return automatic_margin(triplets, start.topics(), max(words, 1), distance), float(length)


def lay_out(problem: FitInputs) -> list[Future[Shard]]:
    corpus, executor = problem.corpus, problem.corpus.executor
    return executor.map(
        _shard,
        corpus.parts,
        map(executor.keep, share_out(problem.triplets, corpus.first_rows)),
        corpus.first_places,
        word_ids=executor.share(problem.word_ids),
        background_share=problem.base.background_share,
        longest=longest_length(corpus.size, problem.base.background_share),
        drops_repeats=problem.base.is_adaptive and problem.settings.background is None,
    )


def hinge_of(problem: FitInputs, margin: float, weight: float) -> Hinge:
    """Only a start that has tried to follow the triplets can tell which of them are wrong."""
    settings = problem.settings
    has_tried = settings.init == "spectral" and not problem.base.sstats.any()
    gives_up = has_tried and settings.margin is None and settings.constraint_weight is None
    hopeless_gap = automatic_hopeless_gap(margin, settings.distance) if gives_up else -np.inf
    return Hinge(settings.distance, margin, weight, hopeless_gap)


def _shard(
    part: PackedCorpus,
    touching: ShardTriplets,
    first_place: int,
    word_ids: Longs,
    background_share: float,
    longest: float,
    drops_repeats: bool,
) -> Shard:
    kept = without_surplus(part) if drops_repeats else part
    kept = thinned(kept.over(word_ids), background_share, longest)
    tokens = replace(Tokens.lay_out(kept), first_place=first_place)
    links = TripletLinks.of(touching.triplets, len(part)) if len(touching.triplets) else None
    return Shard(tokens, links, touching.halo)


def first_states(
    problem: FitInputs, shards: list[Future[Shard]], begun: Begun, key: int
) -> list[Future[ShardState]]:
    corpus, base, executor = problem.corpus, problem.base, problem.corpus.executor
    embeddings: list[Any] = [None] * len(corpus)
    if problem.embeddings is not None and len(corpus) > 1:
        embeddings = [executor.keep(problem.embeddings[rows]) for rows in corpus.spans()]
    inferrer = None
    if len(begun.sample) < corpus.size.documents:
        inferrer = executor.run(Start.inferrer, begun.start, problem.settings.prior_scale)
    return executor.map(
        _first_state,
        shards,
        corpus.parts,
        embeddings,
        corpus.split(begun.sample),
        corpus.spans(begun.sample),
        start=begun.start,
        prior=LogitPrior.of(base.alpha, problem.settings.prior_scale, begun.sizes),
        inferrer=inferrer,
        background_share=base.background_share,
        key=key,
        runner=executor.runner,
    )


def _first_state(
    shard: Shard,
    part: PackedCorpus,
    embeddings: Floats | None,
    sampled: Longs,
    rows_of_start: slice,
    start: Start,
    prior: LogitPrior,
    inferrer: Inferrer | None,
    background_share: float,
    key: int,
    runner: Runner,
) -> ShardState:
    given, is_adaptive = start.logits[rows_of_start], start.state.is_adaptive
    if inferrer and len(sampled) < len(part):
        given = np.log(inferrer.topics_on(runner, part, _ROUGH_TOLERANCE, embeddings))
        given[sampled] = start.logits[rows_of_start]
    logits, mixed = (empty_table(len(part), len(prior.mask)) for _ in range(2))
    prior_counts = PriorCounts(np.empty(len(part), np.uint16), np.empty(len(part), np.float32))
    sizes = softmax(prior.mean[: prior.num_topics])

    def begin_rows(first: int, stop: int) -> None:
        rows = slice(first, stop)
        own = given[rows]
        if is_adaptive:
            topics = np.exp(_SHARPENING * (own - own.max(axis=1, keepdims=True)))
            topics /= topics.sum(axis=1, keepdims=True)
            excess = np.maximum(part.rows(first, stop).lengths() / _SHORT_LENGTH, 1)
            prior_counts.topics[rows] = main = topics.argmax(axis=1)
            prior_counts.weights[rows] = _PRIOR_COUNTS * topics[np.arange(len(own)), main] / excess
            own = np.log((1 - _MIXED) * topics + _MIXED * sizes)
        logits[rows] = padded_table(own - own.mean(axis=1)[:, None], len(prior.mask))
        topics = prior.softmax(logits[rows], Runner(1))
        mixed[rows] = mixtures(topics, prior.num_topics, background_share)

    runner.ranges(begin_rows, len(part), rows_in_cache(len(prior.mask)))
    assignments = gibbs.draw_assignments(
        shard.tokens,
        mixed,
        start.word_weights,
        prior.num_topics + bool(background_share),
        key,
        runner,
    )
    return ShardState(assignments, logits, prior_counts if is_adaptive else None)
