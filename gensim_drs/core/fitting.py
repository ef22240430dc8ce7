"""The fitting loop: a start, then rounds of Gibbs-EM until the objective stops rising."""

import copy
import math
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from guided_topics.core import gibbs
from guided_topics.core.checks import require_memory
from guided_topics.core.randomness import key_for
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import TOKEN_WEIGHT
from guided_topics.kernels.arrays import Doubles, Floats, Ids, Longs, rows_in_cache
from guided_topics.sharding.executors import Future
from guided_topics.sharding.placement import table_memory
from guided_topics.sharding.shards import Shards
from guided_topics.storage.checkpoints import Checkpoints, Saved

from . import shard_setup
from .background import settled
from .centroids import Centroids
from .checkpoint import FitRecord, Progress, inputs_of
from .counts import Counts, spread_rare_words, word_prior
from .priors import LogitPrior, learned_alpha, learned_eta
from .rounds import (
    Measures,
    Round,
    ShardState,
    count_words,
    halo_logits,
    moves_between,
    run_round,
    topics_by_word,
)
from .seeds import expanded_seeds, seed_cooccurrence, seeded_eta, seeds_of
from .settings import FitSettings, automatic_background
from .start.first_topics import StartSample

# From a random start, a plateau is judged on means over this many rounds, since gains are slow and
# one round's objective is noisy.
_WINDOW = 5
_ETA_INTERVAL = 5
# After a spectral start, the tolerance takes each document to have at least this many tokens. A
# short one gains more for each token, merely because its θ fits noise. Triplets give θ
# something to learn, so they keep the plain tolerance.
_LEAST_LENGTH = 1000
# A thread with less of the corpus than this spends more time waiting than working.
_LOAD_PER_THREAD = 2**18

# The purposes of random numbers, which are part of their keys.
_FIRST_DRAW, _SWEEP = range(2)


def require_table_memory(num_topics: int, num_terms: int, num_documents: int = 0) -> None:
    require_memory(
        table_memory(num_topics, num_terms + num_documents),
        f"{num_topics:,} topics over {num_terms:,} words and {num_documents:,} documents",
        "Use fewer topics or words. Ids should run from 0, as Dictionary.compactify makes them.",
    )


class Fit:
    """One fit in progress. The `earlier` state is not changed; its counts act as a prior."""

    _counts: Future[gibbs.TopicCounts]

    def __init__(
        self,
        earlier: Counts,
        corpus: Shards,
        triplets: Ids,
        embeddings: Floats | None,
        seed_words: list[list[int]],
        descriptions: Mapping[int, Floats],
        settings: FitSettings,
        seed: int,
        is_seeded: bool,
        checkpoint: Path | None,
        sample: StartSample | None = None,
    ) -> None:
        """Unless it `is_seeded` by the user, a fit that resumes takes over the earlier seed."""
        self.num_topics, self.settings = len(earlier.sstats), settings
        self.executor, self.size = corpus.executor, corpus.size
        largest = max(size.documents for size in corpus.sizes)
        require_table_memory(self.num_topics, corpus.num_terms, largest)
        self._num_triplets, self._has_halo = len(triplets), len(corpus) > 1 and len(triplets) > 0

        work = self.size.load * (1 + self.num_topics / gibbs.MAX_DENSE_COLUMNS)
        self.executor.runner.limit(max(math.ceil(work / _LOAD_PER_THREAD), 4))

        frequencies = corpus.frequencies()
        self._base = self._prepare(earlier, corpus, frequencies, seed_words)
        self._embeddings = embeddings
        seeds = seeds_of(self._base.eta, len(seed_words), descriptions)
        self.frequencies, self._word_ids = frequencies, np.flatnonzero(frequencies)
        # Usually all words are in use, and a slice then spares copies of whole tables.
        self._columns = slice(None) if frequencies.all() else self._word_ids
        problem = shard_setup.FitInputs(
            corpus, self._word_ids, triplets, embeddings, self._base, seeds, settings, sample
        )
        self._checkpoints = checkpoint and Checkpoints(
            checkpoint, corpus, inputs_of(problem, seed if is_seeded else None)
        )
        if saved := self._checkpoints and self._checkpoints.latest():
            record = saved.record(FitRecord)
            self._base.is_adaptive = bool(record.sizes)
            self._shards = shard_setup.lay_out(problem)
            self._resume(saved)
        else:
            self._begin(problem, seed)
        record = self._progress.record
        self._hinge = shard_setup.hinge_of(problem, record.margin, record.weight)
        self._sampled_count = self.executor.fetch(self.executor.run(_total_count, self._counts))
        corpus.parts.clear()  # the shards have their own tokens, and need the room

    @property
    def history(self) -> list[dict[str, Any]]:
        return self._progress.record.history

    def run_round(self) -> dict[str, Any]:
        """Run one round, and return its entry in the history."""
        began = time.perf_counter()
        executor, settings, progress = self.executor, self.settings, self._progress
        number = len(self.history)
        seed = progress.record.seed
        plan = Round(
            self._logit_prior(),
            self._hinge,
            self._base.background_share,
            [key_for(seed, _SWEEP, number, n) for n in range(settings.gibbs_sweeps)],
            settings.gradient_steps,
            settings.optimize_alpha,
        )
        shards, before = self._shards, progress.states
        progress.states = executor.map(
            run_round, shards, before,
            sent_logits=executor.map(halo_logits, shards, before) if self._has_halo else [],
            counts=self._counts, word_prior=self._word_prior, plan=plan, runner=executor.runner,
        )  # fmt: skip
        self._counts = executor.recount(
            self._counts, moves_between, shards, before, progress.states
        )
        self._note(Measures._make(np.sum(executor.collect(_measures, progress.states), 0).tolist()))

        if settings.optimize_alpha:
            sums = executor.fetch(executor.total(_summed_logits, progress.states))
            base = self._base
            progress.alpha = learned_alpha(base.alpha, base.numdocs, sums, self.size.documents)
        if settings.optimize_eta and number % _ETA_INTERVAL == 0:
            progress.eta = learned_eta(progress.eta, self._with_earlier(self._sampled_counts()))
            self._share_word_prior(progress.eta)
        self.history[-1]["seconds"] = time.perf_counter() - began

        if self._checkpoints and self._checkpoints.is_due():
            # Going on from the files cuts a cluster's task graph.
            self._resume(progress.save(self._checkpoints))
        return self.history[-1]

    def on_plateau(self) -> bool:
        """Whether the objective has lately gained less than the tolerance a round."""
        window, tolerance = _WINDOW, self.settings.tolerance
        if self._progress.record.is_spectral:
            window = 1
            if not self._num_triplets:
                tolerance *= max(_LEAST_LENGTH * self.size.documents / self._sampled_count, 1)
        objectives = [entry["objective"] for entry in self.history[-2 * window :]]
        if not tolerance or len(objectives) < 2 * window:
            return False
        before, after = np.reshape(objectives, (2, window)).mean(axis=1)
        return bool(after - before < tolerance * window)

    def state(self) -> Counts:
        """The earlier counts plus those of this fit, as a new object of `earlier`'s class."""
        state = copy.copy(self._base)
        state.alpha, state.eta = self._progress.alpha, self._progress.eta
        state.sstats = np.array(state.sstats, np.float64, order="C")
        state.background_counts = np.array(state.background_counts, np.float64)
        self._add_final_counts(state)
        state.numdocs += self.size.documents
        if self._embeddings is not None and state.is_adaptive:
            state.meanings = self._centroids(self._embeddings)
        return state

    def topics(self, dtype: np.dtype) -> np.ndarray | None:
        """The documents' topics, if there is room for them."""
        if not self.executor.has_room_for(self.size.documents * self.num_topics * dtype.itemsize):
            return None
        topics = np.empty((self.size.documents, self.num_topics), dtype)
        for rows, part in self._topics_by_shard():
            self.executor.runner.by_rows(np.asarray, part, out=topics[rows])
        return topics

    def _add_final_counts(self, state: Counts) -> None:
        """The kept sample's counts, with rare words spread, and settled with the background."""
        share, is_spectral = state.background_share, self._progress.record.is_spectral
        one_use = min(self.size.total_count / self.size.entries, 1)  # less, for tf-idf weights
        sampled = self._sampled_counts().by_word[:, : self.num_topics]
        topic_sums = self._topics_by_word() if share or is_spectral else sampled

        def add(start: int, stop: int) -> None:
            words, counts = self._word_ids[start:stop], sampled[start:stop] / TOKEN_WEIGHT
            frequencies, sums = self.frequencies[words], topic_sums[start:stop].astype(np.float64)
            if is_spectral:
                counts = spread_rare_words(counts, sums, one_use)
            if share:
                counts = settled(counts, sums, frequencies, share)
            if share or state.is_adaptive:
                state.background_counts[words] += np.maximum(frequencies - counts.sum(axis=1), 0)
            columns = slice(start, stop) if isinstance(self._columns, slice) else words
            state.sstats[:, columns] += counts.T

        self.executor.runner.ranges(add, len(sampled), rows_in_cache(self.num_topics))

    def _centroids(self, embeddings: Floats) -> Centroids | None:
        total, runner = self._base.meanings, self.executor.runner
        for rows, topics in self._topics_by_shard():
            vectors, main = embeddings[rows], topics.argmax(axis=1)
            if self._base.meanings:
                more = Centroids.of(vectors, main, self.num_topics, runner)
            else:
                trust = self._progress.record.meaning_trust
                more = Centroids.fitted(vectors, main, self.num_topics, trust, runner)
            total = total + more if total else more
        return total

    def _topics_by_shard(self) -> Iterator[tuple[slice, Floats]]:
        prior, done = self._logit_prior(), 0
        for state in self._progress.kept:
            part = self.executor.fetch(
                self.executor.run(_topics, state, prior, self.executor.runner)
            )
            yield slice(done, done := done + len(part)), part

    def _logit_prior(self) -> LogitPrior:
        return LogitPrior.of(
            self._progress.alpha, self.settings.prior_scale, self._progress.record.sizes
        )

    def _sampled_counts(self) -> gibbs.TopicCounts:
        """Those of the kept sample, for the words in use."""
        own, progress = self._counts, self._progress
        if progress.kept is not progress.states:
            own = self._count_words(progress.kept)
        return self.executor.fetch(own)

    def _count_words(self, states: list[Future[ShardState]]) -> Future[gibbs.TopicCounts]:
        return self.executor.total(count_words, self._shards, states, runner=self.executor.runner)

    def _topics_by_word(self) -> Longs:
        shared = {"prior": self._logit_prior(), "runner": self.executor.runner}
        sums = self.executor.total(topics_by_word, self._shards, self._progress.kept, **shared)
        return self.executor.fetch(sums)

    def _with_earlier(self, counts: gibbs.TopicCounts) -> Doubles:
        total = np.array(self._base.sstats, np.float64, order="C")
        total[:, self._columns] += counts.in_tokens(self.num_topics).T
        return total

    def _prepare(
        self, earlier: Counts, corpus: Shards, frequencies: Doubles, seeds: list[list[int]]
    ) -> Counts:
        base = copy.copy(earlier)
        is_first = not earlier.sstats.any()
        if self.settings.background is not None:
            base.background_share = self.settings.background
        elif is_first:
            base.background_share = automatic_background(self.size, self.num_topics)
        if is_first:
            base.is_adaptive, base.meanings = self.settings.init == "spectral", None
        if is_first and seeds:
            base.eta = seeded_eta(base.eta, seeds, frequencies, self.num_topics)
            counted = self.executor.fetch(
                self.executor.total(seed_cooccurrence, corpus.parts, seeds=seeds)
            )
            base.companions = expanded_seeds(counted, self.num_topics)
        return base

    def _begin(self, problem: shard_setup.FitInputs, seed: int) -> None:
        base = self._base
        # The start leaves threads idle. Several shards keep them busy, and need the memory.
        runner = self.executor.runner if len(problem.corpus) == 1 else Runner(1)
        begun, self._shards, _ = runner.results(
            partial(shard_setup.begin, problem, seed),
            partial(shard_setup.lay_out, problem),
            partial(self._share_word_prior, base.eta),
        )
        key = key_for(seed, _FIRST_DRAW)
        states = shard_setup.first_states(problem, self._shards, begun, key)
        record = FitRecord(seed, begun.margin, begun.weight, begun.sizes)
        record.meaning_trust, record.is_spectral = begun.encoder_trust, base.is_adaptive
        self._progress = Progress(record, base.alpha, base.eta, states, states)
        self._counts = self._count_words(states)

    def _resume(self, saved: Saved) -> None:
        self._progress = Progress.load(saved, self.executor, self._shards, self._base)
        self._counts = self._count_words(self._progress.states)
        self._share_word_prior(self._progress.eta)

    def _share_word_prior(self, eta: np.ndarray) -> None:
        state = copy.copy(self._base)
        state.eta = eta
        prior = word_prior(state, self._columns, self.executor.runner)
        self._word_prior = self.executor.share(prior)

    def _note(self, measures: Measures) -> None:
        """Add the round to the history, and keep its sample if that is the best so far."""
        record, total = self._progress.record, self._sampled_count
        objective = (measures.log_likelihood + measures.log_prior - measures.loss) / total
        # Samples of a small corpus vary widely, so a fit that may stop early keeps its best round.
        if (
            not self.settings.tolerance
            or not self.history
            or objective > self.history[record.kept_round - 1]["objective"]
        ):
            self._progress.kept, record.kept_round = self._progress.states, len(self.history) + 1
        satisfied = measures.satisfied / self._num_triplets if self._num_triplets else None
        log_likelihood = measures.log_likelihood / total
        self.history.append(
            {"objective": objective, "log_likelihood": log_likelihood, "satisfied": satisfied}
        )


def _total_count(counts: gibbs.TopicCounts) -> float:
    """Never 0, although all of a corpus's weights may round to that."""
    return float(counts.totals.sum()) / TOKEN_WEIGHT or 1.0


def _measures(state: ShardState) -> Measures:
    return state.measures


def _summed_logits(state: ShardState) -> Doubles:
    return cast(Floats, state.logits).sum(axis=0, dtype=np.float64)


def _topics(state: ShardState, prior: LogitPrior, runner: Runner) -> Floats:
    return state.topics(prior, runner)[:, : prior.num_topics]
