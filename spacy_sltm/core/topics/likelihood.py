"""The default's start for the topic stage: LDA in which a document's labels set its prior.

The Siamese loss alone is nearly linear in W2, so it draws each topic onto a few words.
"""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from guided_topics.core import gibbs
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.randomness import key_for
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import TOKEN_WEIGHT, Tokens
from guided_topics.kernels.arrays import (
    Assignments,
    Doubles,
    Floats,
    Longs,
    padded_table,
    row_shares,
)
from guided_topics.sharding.executors import Future
from guided_topics.sharding.shards import Shards
from guided_topics.storage.checkpoints import Checkpoints, Saved, checked, read_arrays
from spacy_sltm.core.purposes import Purpose
from spacy_sltm.core.settings import SltmSettings

_WORD_PRIOR = 0.1
# A document's prior, in tokens: this many on its labels' topics, or this share of a long text,
_OWN_TOKENS, _OWN_SHARE = 2.5, 0.05
# and this many spread over all topics.
_SHARED_TOKENS = 2.0
# A topic also takes in its label's words at this weight, which steadies the rarer ones.
_LABEL_WORDS = 0.25

# A large corpus settles in fewer sweeps.
_LEAST_SWEEPS, _MOST_SWEEPS, _DRAWS = 100, 300, 10**8
# So does one with more groups than this, since each leaves its documents few topics to choose from.
_MANY_GROUPS, _LEAST_SHARE = 20, 0.1
_AVERAGED_SHARE = 0.3


class _Shard(NamedTuple):
    tokens: Tokens
    prior: Floats
    sampled: Longs
    """The rows whose W1 is wanted."""


class _State(NamedTuple):
    assignments: Assignments
    document_sums: Floats
    """The sampled documents' counts, summed over the sweeps that are averaged."""


def fit_likelihood(
    corpus: Shards,
    own_topics: list[Future[Floats]],
    num_topics: int,
    num_groups: int,
    sample: Longs,
    settings: SltmSettings,
    checkpoints: Checkpoints | None,
) -> Future[tuple[Floats, Floats]]:
    """W1 for the rows of `sample`, and W2. `own_topics` spreads documents over labels' topics."""
    executor, runner, seed = corpus.executor, corpus.executor.runner, settings.seed
    shards = executor.map(
        _lay_out, corpus.parts, own_topics, corpus.split(sample), corpus.first_places
    )
    word_prior = executor.run(_word_prior, corpus.num_terms, num_topics)
    most_sweeps = min(max(_DRAWS // corpus.size.tokens, _LEAST_SWEEPS), _MOST_SWEEPS)

    def resume(
        saved: Saved,
    ) -> tuple[int, list[Future[_State]], Future[gibbs.TopicCounts], Future[Doubles]]:
        states = executor.map(_read_state, shards, saved.shard_files(len(shards)), below=num_topics)
        sums = executor.run(_read_sums, saved, word_prior)
        return saved.record(_Record).sweeps, states, executor.total(_count, shards, states), sums

    if saved := checkpoints and checkpoints.latest():
        done, states, counts, word_sums = resume(saved)
        num_sweeps = saved.record(_Record).planned or most_sweeps
    else:
        key = key_for(seed, Purpose.FIRST_TOPICS, 0)
        states = executor.map(_first_state, shards, word_prior=word_prior, key=key, runner=runner)
        done, counts = 0, executor.total(_count, shards, states)
        word_sums = executor.run(_no_sums, word_prior)
        share = min(max(_MANY_GROUPS / num_groups, _LEAST_SHARE), 1)
        num_sweeps = settings.topic_sweeps or math.ceil(share * most_sweeps)

    num_averaged = max(round(_AVERAGED_SHARE * num_sweeps), 1)
    for sweep in range(done, num_sweeps):
        if is_averaged := sweep >= num_sweeps - num_averaged:
            word_sums = executor.advance(_add_counts, word_sums, counts)
        before, states = states, executor.map(
            _sweep, shards, states, counts=counts, word_prior=word_prior,
            key=key_for(seed, Purpose.SWEEP, sweep), is_averaged=is_averaged, runner=runner,
        )  # fmt: skip
        counts = executor.recount(counts, _moves, shards, before, states)
        executor.wait(counts)
        if checkpoints and (checkpoints.is_due() or sweep + 1 == num_sweeps):
            sums, record = {"word_sums": executor.fetch(word_sums)}, _Record(sweep + 1, num_sweeps)
            saved = checkpoints.write(sweep + 1, record._asdict(), sums, _State._asdict, states)
            _, states, counts, word_sums = resume(saved)  # which cuts a cluster's task graph

    document_topics = executor.map(
        _document_topics, shards, states, num_topics=num_topics, sweeps=num_averaged
    )
    label_words = executor.total(_label_words, corpus.parts, own_topics)
    return executor.run(_distributions, document_topics, word_sums, label_words, num_averaged)


def _lay_out(corpus: PackedCorpus, own_topics: Floats, sampled: Longs, first_place: int) -> _Shard:
    own_tokens = np.maximum(_OWN_TOKENS, _OWN_SHARE * corpus.lengths(), dtype=np.float32)
    prior = own_tokens[:, None] * own_topics + _SHARED_TOKENS / own_topics.shape[1]
    tokens = replace(Tokens.lay_out(corpus), first_place=first_place)
    return _Shard(tokens, padded_table(prior), sampled)


def _word_prior(num_terms: int, num_topics: int) -> gibbs.WordPrior:
    return gibbs.WordPrior.of(np.broadcast_to(_WORD_PRIOR, (num_terms, num_topics)))


def _first_state(shard: _Shard, word_prior: gibbs.WordPrior, key: int, runner: Runner) -> _State:
    tokens, prior, sampled = shard
    assignments = gibbs.draw_assignments(
        tokens, prior, word_prior.table, word_prior.num_columns, key, runner
    )
    return _State(assignments, np.zeros((len(sampled), prior.shape[1]), np.float32))


def _sweep(
    shard: _Shard,
    state: _State,
    counts: gibbs.TopicCounts,
    word_prior: gibbs.WordPrior,
    key: int,
    is_averaged: bool,
    runner: Runner,
) -> _State:
    (tokens, prior, sampled), (assignments, sums) = shard, state
    mixtures = gibbs.count_documents(tokens, assignments, prior.shape[1], runner)
    sums = sums + mixtures[sampled] if is_averaged else sums
    mixtures += prior
    after, _ = gibbs.dense_sweep(
        tokens, assignments, mixtures, counts, word_prior, key, runner, of_counts=True
    )
    return _State(after, sums)


def _count(shard: _Shard, state: _State) -> gibbs.TopicCounts:
    return gibbs.count_words(shard.tokens, state.assignments, shard.prior.shape[1])


def _moves(shard: _Shard, before: _State, after: _State) -> gibbs.Moves:
    return gibbs.Moves(shard.tokens, before.assignments, after.assignments)


def _no_sums(word_prior: gibbs.WordPrior) -> Doubles:
    return np.zeros(word_prior.table.shape)


def _add_counts(sums: Doubles, counts: gibbs.TopicCounts) -> None:
    sums += counts.by_word


def _document_topics(shard: _Shard, state: _State, num_topics: int, sweeps: int) -> Floats:
    counts = (state.document_sums / sweeps + shard.prior[shard.sampled])[:, :num_topics]
    return row_shares(counts)


def _label_words(corpus: PackedCorpus, own_topics: Floats) -> Floats:
    return corpus.matrix().T @ own_topics


def _distributions(
    document_topics: list[Floats], word_sums: Doubles, label_words: Floats, sweeps: int
) -> tuple[Floats, Floats]:
    counts = word_sums[:, : label_words.shape[1]] / (TOKEN_WEIGHT * sweeps)
    counts = (counts + _LABEL_WORDS * label_words) / (1 + _LABEL_WORDS) + _WORD_PRIOR
    return np.vstack(document_topics), (counts / counts.sum(axis=0)).astype(np.float32)


class _Record(NamedTuple):
    sweeps: int
    planned: int | None = None
    """Version 1 planned by the corpus's size alone."""


def _read_state(shard: _Shard, file: Path, below: int) -> _State:
    arrays, sums_shape = read_arrays(file), (len(shard.sampled), shard.prior.shape[1])
    return _State(
        checked(arrays, "assignments", (len(shard.tokens),), np.uint16, below),
        checked(arrays, "document_sums", sums_shape, np.float32),
    )


def _read_sums(saved: Saved, word_prior: gibbs.WordPrior) -> Doubles:
    return checked(saved.shared(), "word_sums", word_prior.table.shape, np.float64)


def allot_topics(sizes: np.ndarray, num_topics: int) -> Floats:
    """Each group's distribution over its own topics, which lie side by side.

    Every group with documents gets one, if need be by sharing it. Larger groups get more.
    """
    present = np.flatnonzero(sizes)
    owned = np.zeros((len(sizes), num_topics), np.float32)
    if len(present) >= num_topics:
        owned[present, np.arange(len(present)) % num_topics] = 1
        return owned
    seats = np.ones(len(present), int)
    for _ in range(num_topics - len(present)):
        seats[np.argmax(np.sqrt(sizes[present]) / (seats + 0.5))] += 1
    owned[np.repeat(present, seats), np.arange(num_topics)] = np.repeat(1 / seats, seats)
    return owned
