"""Which documents are held out, which stand for a large corpus, and in what order they come."""

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.randomness import generator_for
from guided_topics.kernels.arrays import Doubles, Longs
from guided_topics.sharding.shards import Shards

from .labels.scheme import Targets
from .pooling import DOCUMENTS_PER_TASK
from .purposes import Purpose

_HOLD_OUT_ONE_IN = 7
_LEAST_HELD_OUT = 20
_MOST_HELD_OUT = 5000
_LEAST_OF_EACH_LABEL = 5


def hold_out(corpus: Shards, targets: Targets, seed: int) -> Longs:
    """An even part of each class, but never the first few of one; nothing if that is too little.

    Documents with the same words stay together, or the held-out ones would flatter the model.
    """
    executor, generator = corpus.executor, generator_for(seed, Purpose.HOLDING_OUT)
    marks, labelled = executor.share(generator.random(corpus.num_terms)), targets.labelled
    fingerprints = np.concatenate(executor.collect(_fingerprints, corpus.parts, marks=marks))
    rows = generator.permutation(labelled[np.unique(fingerprints[labelled], return_index=True)[1]])

    has_label = targets.values[rows] == 1
    inverse_sizes = 1 / (1 + has_label.sum(axis=0))
    classes = np.where(has_label.any(axis=1), (has_label * inverse_sizes).argmax(axis=1), -1)
    order = np.argsort(classes, kind="stable")
    ranks = np.arange(len(rows)) - np.searchsorted(classes[order], classes[order])
    period = max(_HOLD_OUT_ONE_IN, len(rows) // _MOST_HELD_OUT)
    chosen = rows[order[ranks % period == period // 2]]
    if min(len(chosen), len(rows) // _HOLD_OUT_ONE_IN) < _LEAST_HELD_OUT:
        return labelled[:0]
    return labelled[np.isin(fingerprints[labelled], fingerprints[chosen])]


def _fingerprints(corpus: PackedCorpus, marks: Doubles) -> Doubles:
    parts = (part.matrix() @ marks for _, part in corpus.chunks(DOCUMENTS_PER_TASK))
    return np.concatenate([np.empty(0), *parts])


def some_of(rows: np.ndarray, seed: int) -> np.ndarray:
    return generator_for(seed, Purpose.HOLDING_OUT).permutation(rows)[:_MOST_HELD_OUT]


def draw_sample(topical: Shards, wanted: int, targets: Targets, seed: int) -> Longs:
    """About `wanted` rising rows. Up to half are drawn for their labels, none missing."""
    if wanted == topical.size.documents:
        return np.arange(wanted)
    generator = generator_for(seed, Purpose.SAMPLE)
    labelled = generator.permutation(targets.labelled)
    of_each = (labelled[values[labelled] > 0][:_LEAST_OF_EACH_LABEL] for values in targets.values.T)
    chosen = np.unique(np.concatenate([labelled[: wanted // 2], *of_each]))
    return topical.sample(chosen, wanted, generator)


def shuffled_chunks(corpus: Shards, targets: Targets, seed: int) -> list[Longs]:
    """The labelled rows in random chunks of about a shard, since files are often sorted."""
    size = corpus.sample_size()
    if size == corpus.size.documents:
        return [np.arange(size)]
    rows = generator_for(seed, Purpose.CHUNKS).permutation(targets.labelled)
    return [np.sort(chunk) for chunk in np.array_split(rows, -(-len(rows) // size))]
