"""The prediction stage (Equation 10): a linear layer on a document's pooled embeddings."""

from dataclasses import dataclass, replace

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats, padded_table, zero_table
from spacy_sltm.core.labels.scheme import LabelScheme
from spacy_sltm.core.pooling import Labelled, Pooling, keep_words, pool
from spacy_sltm.core.vector_head import VectorHead, projected

from .calibration import activate, best_factors, cross_entropy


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
    vector_head: VectorHead | None = None
    """Logits from sentence vectors, which are added to those from the features."""
    vector_factor: float = 0.0
    at_least_one: bool = False
    """Whether a text gets its likeliest label even if that misses its threshold."""
    cutoff: float | None = None
    """The reliability under which a text gets no answer."""

    @property
    def parameters(self) -> tuple[Floats, Floats, Floats]:
        return self.embeddings, self.label_weights, self.bias

    def weigh(self, corpus: PackedCorpus) -> PackedCorpus:
        """The features that it knows, with their pooling weights in place of counts."""
        return self.pooling.weigh(keep_words(corpus, self.pooling.is_known))

    def weigh_labelled(self, documents: Labelled) -> Labelled:
        return documents._replace(corpus=self.weigh(documents.corpus))

    def project(self, embeddings: Floats) -> Floats:
        return projected(embeddings, self.label_weights).astype(np.float32)

    def logits(self, corpus: PackedCorpus, vectors: Floats | None, runner: Runner) -> Doubles:
        pooled = self.pooling.pooled(corpus, self.embeddings, runner)
        logits = projected(pooled, self.label_weights, self.bias[0], self.sharpness)
        return logits if (more := self.vector_logits(vectors)) is None else logits + more

    def vector_logits(self, vectors: Floats | None) -> Doubles | None:
        if self.vector_head is None or vectors is None:
            return None
        return self.vector_factor * self.vector_head.logits(vectors)

    def calibrate(self, weighted: Labelled, scheme: LabelScheme, runner: Runner) -> float:
        """Set the factors from documents that it was not tuned on, and return their loss."""
        targets, pooled = weighted.targets, pool(weighted.corpus, self.embeddings, runner)
        logits = projected(pooled, self.label_weights, self.bias[0])
        if self.vector_head:
            from_vectors, first = (
                self.vector_head.logits(weighted.vectors),
                (self.sharpness, self.vector_factor),
            )
            self.sharpness, self.vector_factor = best_factors(
                [logits, from_vectors], first, targets, scheme
            )
            logits = self.sharpness * logits + self.vector_factor * from_vectors
        elif scheme.task != "regression":
            [self.sharpness] = best_factors([logits], [self.sharpness], targets, scheme)
            logits *= self.sharpness
        if scheme.task == "regression":
            return float(np.mean((activate(logits, False) - targets.values) ** 2))
        return cross_entropy(logits, targets, scheme.exclusive)[0] / len(logits)

    def narrowed(self, scale: float) -> "Predictor":
        """The same logits from embeddings with an axis for each label, which tune faster.

        W4 becomes `scale` times the identity. It is still learned, so alike labels share words.
        """
        embeddings = self.project(self.embeddings) / scale
        label_weights = scale * np.eye(len(self.label_weights))
        return replace(
            self, embeddings=padded_table(embeddings), label_weights=padded_table(label_weights)
        )

    def zeros(self) -> tuple[Floats, Floats, Floats]:
        """A table of zeros for each of the parameters."""
        embeddings, label_weights, bias = (zero_table(*table.shape) for table in self.parameters)
        return embeddings, label_weights, bias

    def copy(self) -> "Predictor":
        embeddings, label_weights, bias = map(padded_table, self.parameters)
        return replace(self, embeddings=embeddings, label_weights=label_weights, bias=bias)
