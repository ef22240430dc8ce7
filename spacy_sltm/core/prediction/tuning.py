"""RMSprop for the prediction stage, on only the rows that a batch touches."""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.core.checks import number
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.randomness import generator_for, key_for
from guided_topics.core.terminal import check_stop
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Floats, Ids, Longs
from guided_topics.sharding.executors import Executor, Future
from spacy_sltm.core.labels.scheme import LabelScheme, Targets
from spacy_sltm.core.pooling import Labelled
from spacy_sltm.core.purposes import Purpose

from .calibration import entropy
from .predictor import Predictor

logger = logging.getLogger(__name__)

_LEAST_GAIN = 5e-3
_BATCHES_AT_ONCE = 128  # Ctrl-C waits for these
_RECENT_DOCUMENTS = 1000
# Once the recent loss is under this share of a blind guess's, the damping falls with it, this far.
_SETTLED, _LEAST_DAMPING = 0.4, 0.1

Chunk = tuple[Future[PackedCorpus], Future[Targets]]


@dataclass(frozen=True)
class TuningSchedule:
    epochs: int
    patience: int
    batch_size: int
    embedding_rate: float
    label_rate: float
    bias_rate: float
    memory: float
    damping: float
    """Added to the root mean square. A large one keeps rare features from taking full steps.

    It falls with the loss. Labels that the words settle then need few epochs, and noisy ones are
    still learned with care.
    """
    negligible: float
    """Errors up to this are skipped, so a text pays only for the labels that it might have."""
    dropout: float
    averaging: float
    """The part of the running average of the weights that an epoch leaves in place."""


TUNING_SCHEDULES = {
    "auto": TuningSchedule(
        epochs=50, patience=2, batch_size=32,
        embedding_rate=0.1, label_rate=0.002, bias_rate=0.01, memory=0.99, damping=0.3,
        negligible=1e-3, dropout=0.1, averaging=0.7,
    ),
    "paper": TuningSchedule(
        epochs=50, patience=3, batch_size=100,
        embedding_rate=0.003, label_rate=0.003, bias_rate=0, memory=0.9, damping=1e-6,
        negligible=0, dropout=0, averaging=0,
    ),
}  # fmt: skip


class Tuned(NamedTuple):
    predictor: Predictor
    epoch: int
    losses: list[float]
    """Of every epoch: on the development documents, or else on the training ones."""


class Tuner:
    """Gathers gradients and steps. `SltmModel`, `fit` and spaCy's own loop all drive this."""

    def __init__(
        self,
        predictor: Predictor,
        scheme: LabelScheme,
        schedule: TuningSchedule,
        seed: int,
        dev: Labelled | None = None,
    ) -> None:
        """With `dev`, the predictor is kept calibrated, for a loop that may stop at any step."""
        self.dev = dev and predictor.weigh_labelled(dev)
        self.predictor, self.scheme, self.schedule, self.seed = predictor, scheme, schedule, seed
        num_labels, num_features = len(scheme.labels), len(predictor.embeddings)
        blind_loss = entropy(predictor.bias[:, :num_labels].astype(np.float64), scheme.exclusive)
        # Among very many labels, even the first errors are small.
        negligible = min(schedule.negligible, 0.1 / num_labels)
        rates = schedule.embedding_rate, schedule.label_rate, schedule.bias_rate
        tables = zip(predictor.parameters, predictor.zeros(), predictor.zeros(), rates, strict=True)
        self._descent = kernels.active.Descent(
            list(tables),
            np.empty(num_features + 1, np.int32),
            np.full(num_features, -1, np.int32),
            (num_labels, scheme.exclusive, scheme.logit_scale, blind_loss),
            (schedule.batch_size, negligible, schedule.memory, schedule.damping),
            (_RECENT_DOCUMENTS, _SETTLED, _LEAST_DAMPING),
        )
        self.num_batches = self.num_uncalibrated = 0

    def gather(self, batch: Labelled, dropout: float) -> float:
        """Add the gradients of the labelled documents, and return their loss."""
        arrays = _arrays(self.predictor.weigh_labelled(batch))
        dropout = number("drop", dropout, 0, 0.99)
        key = key_for(self.seed, Purpose.DROPOUT, self.num_batches)
        self.num_batches += 1
        return self._descent.learn(batch.targets.labelled, *arrays, dropout, key, False, 0)

    def step(self) -> bool:
        """Returns whether the predictor was calibrated again."""
        if not self._descent.num_waiting:
            return False
        self.num_uncalibrated += self._descent.num_waiting
        self._descent.step()
        if not self.dev or 4 * self.num_uncalibrated < len(self.dev.corpus):
            return False
        self.predictor.calibrate(self.dev, self.scheme, Runner(1))
        self.num_uncalibrated = 0
        return True

    def run_pass(self, weighted: Labelled, *step: int) -> float:
        """Learn from the labelled documents in an order that `step` seeds. Returns their loss."""
        order = generator_for(self.seed, Purpose.BATCHES, *step).permutation(
            weighted.targets.labelled
        )
        key, dropout = key_for(self.seed, Purpose.DROPOUT, *step), self.schedule.dropout
        loss, size = 0.0, _BATCHES_AT_ONCE * self.schedule.batch_size
        for first in range(0, len(order), size):
            check_stop()
            rows = order[first : first + size]
            loss = self._descent.learn(rows, *_arrays(weighted), dropout, key, True, loss)
        return loss


def _arrays(weighted: Labelled) -> tuple[Longs, Ids, Floats, Floats, Floats]:
    corpus, targets, _ = weighted
    return corpus.offsets, corpus.words, corpus.counts, targets.values, targets.importance


class TuningState:
    """Epochs of tuning, which keep the best on the development documents, or else the last."""

    def __init__(
        self, start: Predictor, scheme: LabelScheme, schedule: TuningSchedule, seed: int
    ) -> None:
        self._tuner = Tuner(start.copy(), scheme, schedule, seed)
        self._best = self._average = start.copy()
        self._losses: list[float] = []
        self._epoch, self._best_epoch, self._last_gain = 1, schedule.epochs, 0
        self._loss, self._documents = 0.0, 0

    def learn(self, weighted: PackedCorpus, targets: Targets, chunk: int = 0) -> None:
        step = (self._epoch, chunk) if chunk else (self._epoch,)
        self._loss += self._tuner.run_pass(Labelled(weighted, targets), *step)
        self._documents += len(targets.labelled)

    def end_epoch(self, weighted_dev: Labelled | None, runner: Runner) -> None:
        tuner, epoch, least_loss = self._tuner, self._epoch, min(self._losses, default=math.inf)
        part = max(1 - tuner.schedule.averaging, 1 / epoch)
        for average, own in zip(self._average.parameters, tuner.predictor.parameters, strict=True):
            kernels.active.approach_rows(average, own, part)
        loss = self._loss / self._documents
        if weighted_dev:
            loss = self._average.calibrate(weighted_dev, tuner.scheme, runner)
            logger.info("Prediction epoch %d: development loss %.4f", epoch, loss)
            if loss < least_loss:
                self._best, self._best_epoch = self._average.copy(), epoch
        if not weighted_dev or loss < (1 - _LEAST_GAIN) * least_loss:
            self._last_gain = epoch
        self._losses.append(loss)
        self._epoch, self._loss, self._documents = epoch + 1, 0.0, 0

    def is_over(self) -> bool:
        schedule, done = self._tuner.schedule, self._epoch - 1
        return done >= schedule.epochs or done - self._last_gain >= schedule.patience

    def outcome(self) -> Tuned:
        return Tuned(self._best, self._best_epoch, self._losses)


def tune(
    executor: Executor,
    state: Future[TuningState],
    chunks: list[Chunk],
    weighted_dev: Future[Labelled] | None,
) -> Tuned:
    """Run a `TuningState` over weighted documents and their targets, one chunk after another."""
    while not executor.fetch(executor.run(TuningState.is_over, state)):
        for index, chunk in enumerate(chunks):
            state = executor.advance(TuningState.learn, state, *chunk, index)
        state = executor.advance(TuningState.end_epoch, state, weighted_dev, executor.runner)
    return executor.fetch(executor.run(TuningState.outcome, state))
