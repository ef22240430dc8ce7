"""A fitted model together with the table that turns Docs into its features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.vectors import Vectors

from guided_topics import kernels
from guided_topics.kernels.arrays import Doubles, Floats
from guided_topics.sharding.executors import Executor
from spacy_sltm.core.fitting import TrainingData, read_corpus
from spacy_sltm.core.labels.scheme import LabelScheme
from spacy_sltm.core.model import SltmModel
from spacy_sltm.core.network import Network
from spacy_sltm.core.pooling import development_set
from spacy_sltm.core.settings import SltmSettings
from spacy_sltm.core.storage import Archive

from .features import FeatureTable, TokenKeys
from .runs import Tokenize
from .training.learning import learn_features
from .training.vectors import common_words, directions
from .words import PlacedWords, WordChoice, WordReader


class Tokenized(NamedTuple):
    """Texts that were read beforehand, so that several fits and predictions can share the work."""

    tokens: TokenKeys
    vectors: Floats | None

    @property
    def size(self) -> int:
        return len(self.tokens.offsets) - 1

    def take(self, rows: np.ndarray) -> "Tokenized":
        return Tokenized(
            self.tokens.take(rows), None if self.vectors is None else self.vectors[rows]
        )


class Annotated(NamedTuple):
    """Some documents' tokens and annotations, without their Docs."""

    tokens: TokenKeys
    annotations: list[Any]
    vectors: Floats | None


class Predictions(NamedTuple):
    outputs: Doubles
    topics: Floats
    embeddings: Floats
    novelty: Doubles
    answers: list[Any]
    """For each document a label, a list of labels or a number; None if it abstains."""
    guesses: list[Any]
    """The same, as if it never abstained."""


def training_data(
    train: Annotated,
    dev: Annotated | None,
    scheme: LabelScheme,
    choice: WordChoice,
    vectors: object,
    settings: SltmSettings,
    executor: Executor,
) -> tuple[TrainingData, FeatureTable]:
    is_paper = settings.method == "paper"
    usable = vectors if isinstance(vectors, Vectors) and len(vectors) and not is_paper else None
    extra_words = common_words(usable) if usable else ()
    features = learn_features(train.tokens, choice.can_be_topical, is_paper, extra_words)
    corpus = read_corpus(features.bags(train.tokens), None, executor, in_memory=True)
    targets = scheme.encode(train.annotations)
    held = dev and development_set(features.bags(dev.tokens), dev.annotations, scheme, dev.vectors)
    can_be_topical = np.ones(features.num_topic_words, bool)
    word_vectors = directions(usable, features.words) if usable else None
    data = TrainingData(corpus, targets, held, scheme, can_be_topical, word_vectors, train.vectors)
    return data, features


@dataclass(frozen=True)
class DocModel:
    model: SltmModel
    features: FeatureTable
    reader: WordReader

    @classmethod
    def of(
        cls, network: Network, features: FeatureTable, reader: WordReader, workers: int | None
    ) -> Self:
        topic_words = features.words[: features.num_topic_words]
        return cls(SltmModel._of(network, topic_words, workers), features, reader)

    @cached_property
    def network(self) -> Network:
        return self.model._network

    @cached_property
    def cats(self) -> dict[str, None]:
        """The keys that it sets in `doc.cats`."""
        scheme = self.network.scheme
        return {} if scheme.task == "regression" else dict.fromkeys(map(str, scheme.labels))

    def archive(self) -> Archive:
        archive = self.model._archive()
        self.features.store(archive)
        archive.header.update(self.reader.header())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive, workers: int | None, tokenize: Tokenize) -> Self:
        model, features = SltmModel._from_archive(archive, workers), FeatureTable.restore(archive)
        return cls(model, features, WordReader.from_header(archive.header, tokenize))

    @cached_property
    def _tables(self) -> "kernels.active.NetworkTables":
        return self.network.tables()

    def predict(self, tokens: TokenKeys, vectors: Floats | None) -> Predictions:
        network, corpus = self.network, self.features.bags(tokens)
        outputs, topics, embeddings, novelty = self._tables.apply(
            corpus.offsets, corpus.words, corpus.counts, tokens.offsets, len(self.features.words),
            network.predictor.sharpness, network.predictor.vector_logits(vectors),
        )  # fmt: skip
        topics = network.topics.blended(topics, corpus, vectors)
        answers = network.answers(guesses := network.guesses(outputs), outputs, novelty)
        return Predictions(
            outputs, topics, embeddings[:, : topics.shape[1]], novelty, answers, guesses
        )

    def embed(self, tokens: TokenKeys) -> Floats:
        """The topic embedding of one document."""
        bag = self.features.bags(tokens)
        return self._tables.embed(bag.offsets, bag.words, bag.counts)[0, : self.model.num_topics]

    def explain(self, words: PlacedWords, num_tokens: int, vectors: Floats | None) -> Doubles:
        """Split one document's logits among its tokens. Its vector's part is a further row."""
        predictor, bag = self.network.predictor, self.features.bags(words.tokens)
        shares = np.zeros((num_tokens, len(predictor.label_weights)))
        found = self.features.find(words.tokens)
        self._tables.explain(
            bag.words, bag.counts, found, words.ranges, predictor.sharpness, shares
        )
        if predictor.vector_head is None or vectors is None:
            return shares
        return np.vstack(
            [shares, predictor.vector_factor * predictor.vector_head.evidence(vectors)]
        )
