"""The fitting loop: a start, then rounds of Gibbs-EM until the objective stops rising."""

import copy
import time
from typing import Any

import numpy as np

from guided_topics import gibbs
from guided_topics.arrays import Floats, Ids, padded, padded_table
from guided_topics.checks import require_memory
from guided_topics.corpus import PackedCorpus
from guided_topics.threads import Runner
from guided_topics.tokens import Tokens, require_token_memory

from .priors import LogitPrior, learned_alpha, learned_eta
from .rounds import Shard, ShardState, Snapshot, mixtures, run_round
from .seeds import seeded_eta
from .settings import Settings, automatic_background, automatic_margin, automatic_weight
from .start import Start
from .state import DrsState, pseudo_counts
from .triplets import Hinge

# Rounds in which λ stays at the start, while the topics and the background sort out the words.
_WARM_UP = 5
# A plateau is judged on means over this many rounds, since one round's objective is noisy.
_WINDOW = 5
_ETA_INTERVAL = 5

# The purposes of random numbers, which are part of their keys.
_FIRST_DRAW, _SWEEP = range(2)


def require_table_memory(num_topics: int, num_terms: int, num_documents: int = 0) -> None:
    require_memory(
        padded(num_topics + 1) * 48 * (num_terms + num_documents),
        f"{num_topics:,} topics over {num_terms:,} words and {num_documents:,} documents",
        "Use fewer topics or words. Ids should run from 0, as Dictionary.compactify makes them.",
    )


class Fit:
    """One fit in progress. The `earlier` state is not changed; its counts act as a prior."""

    def __init__(
        self,
        earlier: DrsState,
        corpus: PackedCorpus,
        triplets: Ids,
        embeddings: Floats | None,
        seeds: list[list[int]],
        settings: Settings,
        seed: int,
        runner: Runner,
    ) -> None:
        self.num_topics = len(earlier.sstats)
        require_token_memory(corpus)
        require_table_memory(self.num_topics, corpus.num_terms, len(corpus))
        self.settings, self.seed, self.runner = settings, seed, runner
        self.history: list[dict[str, Any]] = []
        self._earlier_alpha = earlier.alpha
        self._base = self._prepare(earlier, corpus, seeds)

        # Rounds cost time for each word in their tables, so those hold only the words in use.
        used, self._word_ids = corpus.without_unused_words()
        self._word_prior = self._prior_from_base()
        prior = self._logit_prior()
        if earlier.sstats.any():
            start = Start.from_state(self._base, corpus, self._word_ids, settings, runner.workers)
        elif settings.init == "spectral":
            eta = self._base.eta[..., self._word_ids]
            start = Start.spectral(used, self.num_topics, triplets, embeddings, eta, seed)
        else:
            start = Start.random(len(used), self._word_prior, seed)
        rounds = settings.passes * settings.iterations
        self._warm_up = min(_WARM_UP, rounds // 4) if settings.init == "spectral" else 0

        lengths = corpus.lengths()
        self._total_count = float(lengths.sum())
        self._shard = Shard(Tokens.lay_out(used), self._hinge(triplets, start.guess, lengths))
        logits = padded_table(start.logits - start.logits.mean(axis=1)[:, None], len(prior.mask))
        topics = prior.softmax(logits)
        assignments = gibbs.draw_assignments(
            self._shard.tokens,
            mixtures(topics, self.num_topics, self._base.background_share),
            padded_table(np.maximum(start.word_weights, 1e-20)),
            self.num_topics + bool(self._base.background_share),
            gibbs.random_key(seed, _FIRST_DRAW),
            runner,
        )
        self._shard_state = ShardState(assignments, logits, topics)
        self._counts = gibbs.count_words(self._shard.tokens, assignments, len(prior.mask))
        self._kept, self._kept_objective = self._shard_state, -np.inf

    def run_round(self) -> dict[str, Any]:
        """Run one round, and return its entry in the history."""
        began = time.perf_counter()
        settings, number = self.settings, len(self.history)
        warm = number >= self._warm_up
        self._shard_state, moves, measures = run_round(
            self._shard,
            self._shard_state,
            Snapshot(
                self._counts, self._word_prior, self._logit_prior(), self._base.background_share
            ),
            [gibbs.random_key(self.seed, _SWEEP, number, n) for n in range(settings.gibbs_sweeps)],
            settings.gradient_steps if warm else 0,
            self.runner,
        )
        moves.add_to(self._counts, self.runner)

        if settings.optimize_alpha and warm:
            logits = self._shard_state.logits
            self._base.alpha = learned_alpha(self._earlier_alpha, self._base.numdocs, logits)
        if settings.optimize_eta and number % _ETA_INTERVAL == 0:
            self._base.eta = learned_eta(self._base.eta, self.state().sstats)
            self._word_prior = self._prior_from_base()

        hinge = self._shard.hinge
        objective = measures.log_likelihood + measures.log_prior - measures.loss
        # Samples of a small corpus vary widely, so a fit that may stop early keeps its best round.
        if not settings.tolerance or number <= self._warm_up or objective > self._kept_objective:
            self._kept, self._kept_objective = self._shard_state, objective
        self.history.append(
            {
                "objective": objective / self._total_count,
                "log_likelihood": measures.log_likelihood / self._total_count,
                "satisfied": measures.satisfied / len(hinge.triplets) if hinge else None,
                "seconds": time.perf_counter() - began,
            }
        )
        return self.history[-1]

    def on_plateau(self) -> bool:
        """Whether the objective has lately gained less than the tolerance a round."""
        recent = self.history[max(self._warm_up, len(self.history) - 2 * _WINDOW) :]
        if not self.settings.tolerance or len(recent) < 2 * _WINDOW:
            return False
        before, after = np.reshape([entry["objective"] for entry in recent], (2, -1)).mean(axis=1)
        return bool(after - before < self.settings.tolerance * _WINDOW)

    def state(self) -> DrsState:
        """The earlier counts plus those of this fit, as a state of its own."""
        own = gibbs.count_words(self._shard.tokens, self._kept.assignments, self.num_topics + 1)
        counts = np.zeros((self.num_topics + 1, self._base.sstats.shape[1]))
        counts[:, self._word_ids] = own.in_tokens(self.num_topics + 1).T
        state = copy.copy(self._base)
        state.sstats = counts[:-1] + state.sstats
        state.background_counts = counts[-1] + state.background_counts
        state.numdocs += self._shard.tokens.num_documents
        return state

    def topics(self) -> Floats:
        return self._kept.topics[:, : self.num_topics]

    def _prepare(self, earlier: DrsState, corpus: PackedCorpus, seeds: list[list[int]]) -> DrsState:
        base = copy.copy(earlier)
        is_first = not earlier.sstats.any()
        if self.settings.background is not None:
            base.background_share = self.settings.background
        elif is_first:
            base.background_share = automatic_background(corpus, self.num_topics)
        if is_first and seeds:
            frequencies = corpus.matrix().sum(axis=0)
            base.eta = seeded_eta(base.eta, seeds, frequencies, self.num_topics)
        return base

    def _prior_from_base(self) -> gibbs.WordPrior:
        table = pseudo_counts(self._base)
        return gibbs.WordPrior.of(table[:, self._word_ids].T, table.sum(axis=1))

    def _logit_prior(self) -> LogitPrior:
        return LogitPrior.of(self._base.alpha, self.settings.prior_scale)

    def _hinge(self, triplets: Ids, guess: Floats, lengths: np.ndarray) -> Hinge | None:
        if not len(triplets):
            return None
        distance = self.settings.distance
        margin, weight = self.settings.margin, self.settings.constraint_weight
        if margin is None:
            margin = automatic_margin(triplets, guess, distance)
        if weight is None:
            topical_lengths = lengths * (1 - self._base.background_share)
            weight = automatic_weight(triplets, topical_lengths, distance)
        return Hinge.of(triplets, len(lengths), distance, margin, weight)
