"""The paper's topic stage (Algorithm 1): each word sets its document against one that lacks it."""

import logging
from functools import partial

import numpy as np

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.randomness import generator_for, key_for
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import padded_table
from spacy_sltm.core.labels.guidance import LabelGuidance
from spacy_sltm.core.pooling import document_frequencies
from spacy_sltm.core.purposes import Purpose
from spacy_sltm.core.settings import SltmSettings

from .distributions import Distributions, TopicInference, normalised

logger = logging.getLogger(__name__)

BATCH_SIZE = 100
_EPOCHS, _PATIENCE = 100, 5
_DOCUMENT_RATE, _WORD_RATE, _LABEL_RATE = 0.1, 0.1, 0.01
# Control returns to Python this often, so that Ctrl-C works.
_PAIRS_PER_CALL = 1000 * BATCH_SIZE


def random_start(
    corpus: PackedCorpus, guidance: LabelGuidance, num_topics: int, seed: int
) -> Distributions:
    generator = generator_for(seed, Purpose.FIRST_TOPICS)
    document_topics, word_topics, label_topics = (
        generator.uniform(0.01, 1, (rows, num_topics))
        for rows in (len(corpus), corpus.num_terms, guidance.targets.shape[1])
    )
    return Distributions(
        normalised(document_topics, axis=1),
        normalised(word_topics, axis=0),
        padded_table(label_topics) if guidance.real_valued else normalised(label_topics, axis=0),
        num_topics,
    )


def fit_siamese(
    start: Distributions,
    corpus: PackedCorpus,
    guidance: LabelGuidance,
    dev: tuple[PackedCorpus, LabelGuidance],
    settings: SltmSettings,
    runner: Runner,
) -> tuple[Distributions, list[float]]:
    """Return the epoch whose topics, inferred from words alone, best predict the `dev` labels.

    Also returns that loss for every epoch.
    """

    def dev_loss(fitted: Distributions) -> float:
        mixtures = TopicInference(fitted.word_topics, fitted.shares()).mixtures(dev[0], runner)
        return dev[1].loss(mixtures @ fitted.label_topics[:, : fitted.num_topics].T)

    pairs = WordOccurrences(corpus, guidance, settings)
    current = best = start
    losses, best_epoch, least_loss = [], 0, dev_loss(start)
    for epoch in range(1, _EPOCHS + 1):
        current = pairs.run_epoch(current, epoch, runner)
        losses.append(loss := dev_loss(current))
        logger.info("Siamese epoch %d: development loss %.4f", epoch, loss)
        if loss < least_loss:
            best, best_epoch, least_loss = current, epoch, loss
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best, losses


class WordOccurrences:
    """Every (document, word) pair of a corpus, as the kernel reads them."""

    def __init__(
        self, corpus: PackedCorpus, guidance: LabelGuidance, settings: SltmSettings
    ) -> None:
        self.corpus, self.settings = corpus, settings
        self.documents = np.repeat(np.arange(len(corpus), dtype=np.int32), np.diff(corpus.offsets))
        self.frequencies = (corpus.counts / corpus.lengths()[self.documents]).astype(np.float32)

        self.word_offsets = np.concatenate([[0], np.cumsum(document_frequencies(corpus))])
        self.word_documents = self.documents[np.argsort(corpus.words, kind="stable")]

        self.real_valued = guidance.real_valued
        weighted = guidance.targets * guidance.weights[:, None]
        rows, labels = np.nonzero(guidance.weights[:, None] if self.real_valued else weighted)
        offsets = np.searchsorted(rows, np.arange(len(corpus) + 1))
        self.targets = offsets, labels.astype(np.int32), weighted[rows, labels]

    def run_epoch(self, start: Distributions, epoch: int, runner: Runner) -> Distributions:
        seed, num_topics = self.settings.seed, start.num_topics
        order = generator_for(seed, Purpose.PAIRS, epoch).permutation(len(self.documents))
        words, negatives = self.corpus.words[order], np.empty(len(order), np.int32)
        draw = partial(
            kernels.active.draw_negatives,
            words, self.word_offsets, self.word_documents,
            len(self.corpus), key_for(seed, Purpose.NEGATIVES, epoch), negatives,
        )  # fmt: skip
        runner.ranges(draw, len(order), _PAIRS_PER_CALL)

        document_topics, word_topics, label_topics = map(padded_table, start[:3])
        totals = word_topics.sum(axis=0, dtype=np.float64)
        loss = kept = 0.0
        for first in range(0, len(order), _PAIRS_PER_CALL):
            part = slice(first, first + _PAIRS_PER_CALL)
            part_loss, part_kept = kernels.active.siamese_steps(
                self.documents[order[part]], words[part], negatives[part],
                self.frequencies[order[part]], *self.targets, self.real_valued,
                self.settings.word_loss_weight,
                _DOCUMENT_RATE, _WORD_RATE, _LABEL_RATE,
                BATCH_SIZE, num_topics, document_topics, word_topics, totals, label_topics,
            )  # fmt: skip
            loss, kept = loss + part_loss, kept + part_kept
        logger.debug("Siamese epoch %d: loss %.4f, %d steps kept", epoch, loss / len(order), kept)
        word_topics = normalised(word_topics[:, :num_topics], axis=0)
        return Distributions(document_topics, word_topics, label_topics, num_topics)
