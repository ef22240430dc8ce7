"""The prediction stage (Equation 10): a linear layer on a document's pooled embeddings."""

from dataclasses import dataclass, replace

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats, padded_table, zero_table
from spacy_sltm.core.labels.scheme import LabelScheme, Targets
from spacy_sltm.core.pooling import Labelled, Pooling, keep_words, pool

_LEAST_SHARPNESS, _MOST_SHARPNESS = 0.05, 20.0
# A whole table at once would need two copies of it, and hold up Ctrl-C.
_ROWS_AT_ONCE = 1024


@dataclass
class Predictor:
    pooling: Pooling
    embeddings: Floats
    """A padded row for each feature. Tuning changes these, and leaves the topics as they are."""
    label_weights: Floats
    """W4, padded."""
    bias: Floats
    """One padded row."""
    sharpness: float = 1.0
    """The factor on the logits that calibrates the probabilities: 1 over the temperature."""
    thresholds: Doubles | float = 0.5
    """The probability from which each label is given, unless the labels are exclusive."""

    @property
    def parameters(self) -> tuple[Floats, Floats, Floats]:
        return self.embeddings, self.label_weights, self.bias

    def weigh(self, corpus: PackedCorpus) -> PackedCorpus:
        """The features that it knows, with their pooling weights in place of counts."""
        return self.pooling.weigh(keep_words(corpus, self.pooling.is_known))

    def weigh_labelled(self, documents: Labelled) -> Labelled:
        return Labelled(self.weigh(documents.corpus), documents.targets)

    def project(self, embeddings: Floats) -> Floats:
        logits = np.empty((len(embeddings), len(self.label_weights)), np.float32)
        kernels.active.project_rows(embeddings, self.label_weights, logits)
        return logits

    def raw_logits(self, weighted: PackedCorpus, runner: Runner) -> Doubles:
        logits = self.project(pool(weighted, self.embeddings, runner)).astype(np.float64)
        return logits + self.bias[0, : logits.shape[1]]

    def logits(self, corpus: PackedCorpus, runner: Runner) -> Doubles:
        return self.sharpness * self.raw_logits(self.weigh(corpus), runner)

    def calibrate(self, weighted: Labelled, scheme: LabelScheme, runner: Runner) -> float:
        """Set the sharpness from documents that it was not tuned on, and return their loss."""
        logits = self.raw_logits(weighted.corpus, runner)
        if scheme.task == "regression":
            return float(np.mean((activate(logits, False) - weighted.targets.values) ** 2))
        self.sharpness = best_sharpness(logits, weighted.targets, scheme.exclusive)
        return cross_entropy(self.sharpness * logits, weighted.targets, scheme.exclusive)

    def zeros(self) -> tuple[Floats, Floats, Floats]:
        """A table of zeros for each of the parameters."""
        embeddings, label_weights, bias = (zero_table(*table.shape) for table in self.parameters)
        return embeddings, label_weights, bias

    def copy(self) -> "Predictor":
        embeddings, label_weights, bias = map(padded_table, self.parameters)
        return replace(self, embeddings=embeddings, label_weights=label_weights, bias=bias)

    def approach(self, other: "Predictor", part: float) -> None:
        """Move the weights `part` of the way to those of `other`."""
        for own, others in zip(self.parameters, other.parameters, strict=True):
            for first in range(0, len(own), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                own[rows] += np.float32(part) * (others[rows] - own[rows])


def activate(logits: np.ndarray, exclusive: bool) -> Doubles:
    """A softmax over exclusive labels, or a sigmoid for each."""
    if not exclusive:
        return 1 / (1 + np.exp(-np.clip(logits, -50, 50)))
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def cross_entropy(logits: np.ndarray, targets: Targets, exclusive: bool) -> float:
    probabilities = np.clip(activate(logits, exclusive), 1e-15, 1 - 1e-15)
    losses = -targets.values * np.log(probabilities)
    if not exclusive:
        losses -= (1 - targets.values) * np.log1p(-probabilities)
    return float((losses * targets.importance).sum() / len(logits))


def best_sharpness(logits: np.ndarray, targets: Targets, exclusive: bool) -> float:
    """The factor on the logits that gives the least cross-entropy.

    As in Platt scaling, n documents count as evidence of at most n + 1 right in n + 2.
    Otherwise a small set without errors would call for certainty.
    """
    from scipy.optimize import brentq  # here, since spaCy imports this module in every process

    doubt = 1 / (len(logits) + 2)
    values = targets.values * (1 - 2 * doubt) + 2 * doubt / (logits.shape[1] if exclusive else 2)

    def slope(sharpness: float) -> float:
        errors = activate(sharpness * logits, exclusive) - values
        return float((targets.importance * errors * logits).sum())

    # The loss is convex, so its least lies downhill from 1: where the slope is 0, or at the bound.
    at_one = slope(1)
    bound = _LEAST_SHARPNESS if at_one > 0 else _MOST_SHARPNESS
    return bound if at_one * slope(bound) > 0 else brentq(slope, 1, bound, rtol=1e-5)
