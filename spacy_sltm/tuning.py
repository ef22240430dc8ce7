"""RMSprop for the prediction stage, on only the rows that a batch touches."""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guided_topics import kernels
from guided_topics.arrays import Longs
from guided_topics.checks import number
from guided_topics.threads import Runner

from .bags import Labelled
from .labels import LabelScheme
from .predictor import Predictor
from .randomness import Purpose, generator_for, key_for

logger = logging.getLogger(__name__)

_LEAST_GAIN = 1e-3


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
    """Added to the root mean square. A large one keeps rare features from taking full steps."""
    dropout: float
    averaging: float
    """The part of the running average of the weights that an epoch leaves in place."""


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
        self.dev = dev and Labelled(predictor.weigh(dev.corpus), dev.targets)
        self.predictor, self.scheme, self.schedule, self.seed = predictor, scheme, schedule, seed
        self.gradients, self.mean_squares = predictor.zeros(), predictor.zeros()
        self.touched = np.empty(len(predictor.embeddings) + 1, np.int32)
        self.is_touched = np.zeros(len(predictor.embeddings), np.uint8)
        self.num_touched = self.num_waiting = self.num_batches = self.num_uncalibrated = 0

    def gather(self, batch: Labelled, dropout: float) -> float:
        """Add the gradients of the labelled documents, and return their loss."""
        weighted = Labelled(self.predictor.weigh(batch.corpus), batch.targets)
        key = key_for(self.seed, Purpose.DROPOUT, self.num_batches)
        return self._gather(weighted, batch.targets.labelled, number("drop", dropout, 0, 0.99), key)

    def _gather(self, weighted: Labelled, batch: Longs, dropout: float, key: int) -> float:
        corpus, targets = weighted
        loss, self.num_touched = kernels.active.gather_gradients(
            batch, corpus.offsets, corpus.words, corpus.counts, targets.values, targets.importance,
            self.scheme.exclusive, dropout, key,
            *self.predictor.parameters, *self.gradients,
            self.touched, self.is_touched, self.num_touched,
        )  # fmt: skip
        self.num_waiting += len(batch)
        self.num_batches += 1
        return loss

    def step(self) -> None:
        if not self.num_waiting:
            return
        schedule, features = self.schedule, self.touched[: self.num_touched]
        labels = np.arange(len(self.scheme.labels), dtype=np.int32)
        # Every batch moves these, so many small batches must not move them further than few large.
        size = math.sqrt(min(self.num_waiting / schedule.batch_size, 1)) * self.scheme.logit_scale
        steps = (
            (features, schedule.embedding_rate),
            (labels, size * schedule.label_rate),
            (labels[:1], size * schedule.bias_rate),
        )
        tables = zip(self.gradients, self.mean_squares, self.predictor.parameters, strict=True)
        for (rows, rate), table in zip(steps, tables, strict=True):
            kernels.active.rmsprop_rows(rows, rate, schedule.memory, schedule.damping, *table)
        self.is_touched[features] = False
        self.num_uncalibrated += self.num_waiting
        self.num_touched = self.num_waiting = 0
        if self.dev and 4 * self.num_uncalibrated >= len(self.dev.corpus):
            self.predictor.calibrate(self.dev, self.scheme, Runner(1))
            self.num_uncalibrated = 0

    def run_epoch(self, weighted: Labelled, epoch: int) -> float:
        """Return the mean loss."""
        order = generator_for(self.seed, Purpose.BATCHES, epoch).permutation(
            weighted.targets.labelled
        )
        key, size = key_for(self.seed, Purpose.DROPOUT, epoch), self.schedule.batch_size
        loss = 0.0
        for first in range(0, len(order), size):
            loss += self._gather(weighted, order[first : first + size], self.schedule.dropout, key)
            self.step()
        return loss / len(order)


def tune(
    start: Predictor,
    scheme: LabelScheme,
    train: Labelled,
    dev: Labelled | None,
    schedule: TuningSchedule,
    seed: int,
    runner: Runner,
) -> Tuned:
    """Keep the best epoch on `dev`, or else the last."""
    train = Labelled(start.weigh(train.corpus), train.targets)
    dev = dev and Labelled(start.weigh(dev.corpus), dev.targets)
    tuner, average = Tuner(start.copy(), scheme, schedule, seed), start.copy()
    best, best_epoch, last_gain, least_loss = average, schedule.epochs, 0, math.inf
    losses = []
    for epoch in range(1, schedule.epochs + 1):
        loss = tuner.run_epoch(train, epoch)
        average.approach(tuner.predictor, max(1 - schedule.averaging, 1 / epoch))
        losses.append(loss := average.calibrate(dev, scheme, runner) if dev else loss)
        if dev is None:
            continue
        logger.info("Prediction epoch %d: development loss %.4f", epoch, loss)
        if loss < (1 - _LEAST_GAIN) * least_loss:
            last_gain = epoch
        if loss < least_loss:
            best, best_epoch, least_loss = average.copy(), epoch, loss
        if epoch - last_gain >= schedule.patience:
            break
    return Tuned(best, best_epoch, losses)
