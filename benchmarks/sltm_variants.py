"""SLTM by default, as published, and with one part at a time taken out."""

import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import spacy
from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch

from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import padded_table
from spacy_sltm import SltmModel
from spacy_sltm.component.training import learning
from spacy_sltm.core import fitting, pooling, start
from spacy_sltm.core.labels.guidance import LabelGuidance
from spacy_sltm.core.prediction import tuning
from spacy_sltm.core.settings import SltmSettings
from spacy_sltm.core.topics import contrast, siamese
from spacy_sltm.core.topics.distributions import Distributions, Topics

from .sltm_data import Part, Parts
from .sltm_peers import Outcome


class Variant(NamedTuple):
    context: Callable[[], AbstractContextManager] = nullcontext
    method: str = "auto"


def _patched(owner: object, **values: Any) -> Variant:
    return Variant(partial(mock.patch.multiple, owner, **values))


def _tuned_with(**changes: float) -> Variant:
    schedule = replace(tuning.TUNING_SCHEDULES["auto"], **changes)
    return Variant(partial(mock.patch.dict, tuning.TUNING_SCHEDULES, auto=schedule))


def _random_embeddings(*arguments: Any, first: Callable = start.first_embeddings) -> np.ndarray:
    """Noise of the same size in place of the topics' embeddings."""
    embeddings = first(*arguments)
    cells = embeddings != 0
    noise = np.random.default_rng(arguments[-1].seed).standard_normal(cells.sum())
    embeddings[cells] = noise * embeddings[cells].std()
    return embeddings


def _published_epochs(
    sample: start.TrainingSample,
    guesses: start.PseudoLabels,
    likeliest: Any,
    settings: SltmSettings,
    runner: Runner,
) -> tuple[Topics, list[float]]:
    """Eight epochs of the paper's own steps, from the likelihood fit, in place of ours."""
    (w1, w2), groups = likeliest, guesses.groups
    guidance = LabelGuidance(groups, np.ones(len(groups), np.float32), real_valued=False)
    tables = map(padded_table, (w1, w2, guidance.label_topics(groups, w1)))
    fitted = Distributions(*tables, w2.shape[1])
    pairs = siamese.WordOccurrences(sample.topical, guidance, settings)
    for epoch in range(8):
        fitted = pairs.run_epoch(fitted, epoch, runner)
    with mock.patch.object(contrast, "EPOCHS", 0):
        stepped = w1, fitted.word_topics[:, : w2.shape[1]]
        return start.default_topics(sample, guesses, stepped, settings, runner)


def _even_guesses(groups: np.ndarray, *_: Any) -> np.ndarray:
    return np.where(groups.any(axis=1, keepdims=True), groups, np.float32(1 / groups.shape[1]))


def _equal_weights(corpus: Any, _: Any, tfidf: Callable = pooling.Pooling.tfidf) -> pooling.Pooling:
    return pooling.Pooling(np.sign(tfidf(corpus).feature_weights), is_tfidf=True)


OURS, PAPER = "**SLTM, default**", 'SLTM, `method="paper"`'
NO_SIAMESE, RANDOM_START = "Control: no Siamese epochs", "Control: random embeddings"
EQUATION_8 = "Equation 8 in place of our Siamese loss"
NO_PSEUDO_LABELS, NO_PRETRAINING = "No pseudo-labels", "No pretraining on them"

VARIANTS = {
    OURS: Variant(),
    PAPER: Variant(method="paper"),
    NO_SIAMESE: _patched(contrast, EPOCHS=0),
    RANDOM_START: _patched(start, first_embeddings=_random_embeddings),
    EQUATION_8: _patched(fitting, default_topics=_published_epochs),
    NO_PSEUDO_LABELS: _patched(start, with_pseudo_labels=_even_guesses, are_few=lambda _: False),
    NO_PRETRAINING: _patched(start, pretrained=lambda predictor, *_: predictor),
    "Unscaled embeddings": _patched(Topics, word_embeddings=lambda self, _: self.word_topics),
    "No attention": _patched(pooling.Pooling, attending_to=lambda self, *_: self),
    "No idf": _patched(start, Pooling=mock.Mock(tfidf=_equal_weights)),
    "No word pairs": _patched(learning, _MOST_PAIRS=0),
    "No stems": _patched(learning, STEM_LENGTH=10**6),
    "No dropout": _tuned_with(dropout=0),
    "Constant damping": _patched(tuning, _LEAST_DAMPING=1),
    "No weight averaging": _tuned_with(averaging=0),
    "No damping": _tuned_with(damping=1e-6, embedding_rate=0.003),
}


def model(counts: Any, labels: Any, variant: str = OURS, **settings: Any) -> SltmModel:
    context, method = VARIANTS[variant]
    with context():
        return SltmModel(counts, labels, method=method, workers=1, **settings)


def component(parts: Parts, variant: str = OURS, vectors: str = "", **config: Any) -> Outcome:
    """`fit` in a blank pipeline, which borrows the word vectors of the one named `vectors`."""
    (context, method), nlp = VARIANTS[variant], spacy.blank("en")
    if vectors:
        nlp = spacy.blank("en", vocab=spacy.load(vectors).vocab)
    config |= {"task": parts.task, "method": method, "seed": parts.seed, "workers": 1}
    pipe = nlp.add_pipe("sltm", config=config)
    started = time.perf_counter()
    with context():
        pipe.fit(*parts.train, dev=parts.dev)
    seconds = time.perf_counter() - started
    attribute = "sltm_value" if parts.task == "regression" else "sltm_label"
    return Outcome([doc._.get(attribute) for doc in nlp.pipe(parts.test.texts)], seconds, nlp)


def update_loop(parts: Parts) -> Outcome:
    """`initialize` and four epochs of `update`, which is the route that ``spacy train`` takes."""
    nlp, generator = spacy.blank("en"), random.Random(parts.seed)
    nlp.add_pipe("sltm", config={"seed": parts.seed, "workers": 1})
    started = time.perf_counter()
    examples = [
        Example.from_dict(nlp.make_doc(text), {"cats": {label: 1}})
        for text, label in zip(*parts.train, strict=True)
    ]
    nlp.initialize(lambda: examples)
    for _ in range(4):
        for batch in minibatch(generator.sample(examples, len(examples)), 32):
            nlp.update(batch, drop=0.1)
    seconds = time.perf_counter() - started
    return Outcome([doc._.sltm_label for doc in nlp.pipe(parts.test.texts)], seconds)


def accuracy_of_topics(nlp: Language | None, test: Part) -> float:
    """Of labels read from W3 and the inferred topics, with no prediction stage."""
    if nlp is None or "sltm" not in nlp.pipe_names:
        return np.nan
    model = nlp.get_pipe("sltm").topic_model
    topics = np.array([doc._.sltm_topics for doc in nlp.pipe(test.texts)])
    chosen = np.array(model.labels)[(topics @ model.label_topics().T).argmax(axis=1)]
    return float(np.mean(chosen == test.labels))
