"""SLTM over a gensim-style corpus, without a pipeline."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from guided_topics.codes.names import Codes, CodesLike
from guided_topics.core.checks import whole_number
from guided_topics.core.corpus import Corpus, PackedCorpus, pack_corpus
from guided_topics.core.embeddings import check_embeddings
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import Doubles, Floats
from guided_topics.sharding.bags import annotate, is_bag
from guided_topics.sharding.placement import open_executor, working_memory
from guided_topics.storage.checkpoints import check_folder

from .arguments import listed_labels, require_one_each, split_dev
from .fitting import TrainingData, fit_network, read_corpus
from .labels.annotations import Label
from .labels.scheme import LabelScheme
from .network import Network
from .pooling import Labelled, development_set
from .settings import ClassWeight, SltmSettings
from .storage import Archive, read_folder, reading, restore_network, store_network, write_folder
from .vocabulary import stop_word_mask, words_of

if TYPE_CHECKING:
    from gensim.corpora import Dictionary
    from gensim.models import KeyedVectors


class SltmModel:
    """A Siamese labelled topic model (Huang et al., 2018), fitted on construction.

    Parameters
    ----------
    corpus
        Documents as lists of (word id, count) pairs, a Dask bag of those, or a sparse
        documents × words matrix.
    labels
        For each document a label, a list of labels or a number, as `task` requires.
        A document labelled None or NaN shapes the topics only. Rows of 0s and 1s have a column
        for each label, named as in their data frame or else numbered from 0.
    codes
        The labels' names, a dict of names and their descriptions or keywords, or a file of those.
        With codes, few labels or none are needed. Their words are looked up in `id2word`.
    code_embeddings
        With `embeddings`, a vector for each code, from the same encoder.
    num_topics
        By default 20, or two for each label if that is more.
    id2word
        A gensim `Dictionary`, a mapping from ids to words, or a list of words.
    task
        "classification", "multilabel" or "regression".
    method
        "auto", or "paper" for the model as published.
    word_loss_weight
        The paper's α: the share of the words, against the labels, in the Siamese loss.
    class_weight
        "balanced", or a mapping from labels to weights.
    threshold
        The probability from which a label is given under "multilabel", or "auto" to find one for
        each label. By default 0.5, or with `codes` "auto".
    abstain
        An accuracy, such as 0.95. `predict` gives None for the least reliable documents, just so
        many that the rest of the held-out ones have this accuracy.
    stop_words
        Words or ids to leave out of the topics. They still count in predictions.
    embeddings
        A sentence vector for each document, such as `guided_topics.Encoder` makes. They join the
        words in the predictions and the topics, and new documents then need theirs too.
    dev
        (corpus, labels), or with `embeddings` (corpus, labels, embeddings), to stop training and
        calibrate by. Without it, some is held out.
    random_state
        One seed gives one model, whatever the number of workers.
    workers
        Threads to use; by default, one for each core.
    max_memory
        Bytes, or a size such as "2GB". Shards beyond it go to a scratch file, which changes no
        result. By default, half of what the machine or container allows.
    checkpoint
        A folder in which the topic stage saves its progress. The same call resumes from it.
    client, distributed
        Fit on this Dask client's cluster, or on the current client's.
    """

    __module__ = "spacy_sltm"  # pickles name the public path, so that this file can move

    def __init__(
        self,
        corpus: Corpus,
        labels: Iterable[Any] | None = None,
        *,
        codes: CodesLike | None = None,
        code_embeddings: Any = None,
        num_topics: int | None = None,
        id2word: Mapping[int, str] | Sequence[str] | None = None,
        task: str = "classification",
        method: str = "auto",
        word_loss_weight: float = 0.5,
        class_weight: ClassWeight = None,
        threshold: float | str | None = None,
        abstain: float | None = None,
        stop_words: Iterable[str | int] = (),
        embeddings: Any = None,
        dev: tuple[Corpus, Iterable[Any]] | tuple[Corpus, Iterable[Any], Any] | None = None,
        random_state: int = 0,
        workers: int | None = None,
        max_memory: float | str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        client: Any = None,
        distributed: bool = False,
    ) -> None:
        seed = whole_number("random_state", random_state, 0)
        settings = SltmSettings(
            num_topics, task, method, word_loss_weight, class_weight, seed, workers, threshold,
            abstain,
        )  # fmt: skip
        annotations = [] if labels is None else listed_labels("labels", labels)
        words = None if id2word is None else words_of(id2word)
        folder = None if checkpoint is None else check_folder(checkpoint)
        named = _checked_codes(codes, labels, words)
        names = list(named.entries) if named else []
        scheme = LabelScheme.learn(annotations, task, class_weight, codes=names)
        num_terms, in_memory = None if words is None else len(words), method == "paper"
        # A bag would otherwise go to the current client.
        portable = None if in_memory else corpus
        with open_executor(portable, settings.workers, max_memory, client, distributed) as executor:
            executor.set_aside(
                working_memory(settings.topics_for(len(scheme.labels)), num_terms or 0)
            )
            shards = read_corpus(corpus, num_terms, executor, in_memory)
            annotations = [None] * shards.size.documents if labels is None else annotations
            require_one_each(shards.size.documents, annotations)
            can_be_topical = ~stop_word_mask(stop_words, words, shards.num_terms)
            vectors = None if embeddings is None else check_embeddings(embeddings, len(annotations))
            targets = scheme.encode(annotations)
            held = None if dev is None else _development_set(dev, scheme, vectors)
            frame = None
            if named:
                frame = _with_vectors(named, code_embeddings, vectors).frame(
                    scheme.labels, words or ()
                )
            data = TrainingData(shards, targets, held, scheme, can_be_topical, None, vectors, frame)
            self._network = fit_network(data, settings, folder)
        self._words = words or [str(word) for word in range(shards.num_terms)]
        self.workers = settings.workers
        if hasattr(id2word, "token2id"):
            self.id2word = id2word

    @classmethod
    def _of(cls, network: Network, words: Sequence[str], workers: int | None) -> Self:
        model = cls.__new__(cls)
        model._network, model._words, model.workers = network, list(words), workers
        return model

    def __repr__(self) -> str:
        task, labels = self._network.scheme.task, reprlib.repr(list(self.labels))
        return f"<SltmModel: {self.num_topics} topics, {task} of {labels}>"

    @property
    def num_topics(self) -> int:
        return len(self._network.topics)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The labels, in the order of `predict_proba`'s columns and `label_topics`' rows."""
        return self._network.scheme.labels

    @property
    def words(self) -> list[str]:
        """The words of `get_topics`' columns. Unlike `id2word`, this does not import gensim."""
        return list(self._words)

    @property
    def embedding_width(self) -> int | None:
        """The width of the sentence vectors that it was fitted with; None if there were none."""
        return self._network.vector_width

    @property
    def thresholds(self) -> Doubles:
        """The probability from which each label is given under "multilabel"."""
        return np.full(len(self.labels), self._network.predictor.thresholds)

    @property
    def history(self) -> list[dict[str, Any]]:
        """Each epoch's "stage" ("topics" or "predictions") and "loss". Empty after loading."""
        stages = self._network.losses.items()
        return [{"stage": stage, "loss": loss} for stage, losses in stages for loss in losses]

    @cached_property
    def id2word(self) -> Dictionary:
        """The vocabulary, whose ids are the columns of `get_topics`."""
        from gensim.corpora import Dictionary

        dictionary = Dictionary()
        dictionary.id2token = dict(enumerate(self._words))
        dictionary.token2id = {word: word_id for word_id, word in enumerate(self._words)}
        return dictionary

    def transform(self, corpus: Corpus, embeddings: Any = None) -> Floats:
        """Each document's topics, as rows that sum to 1. They need no `embeddings`.

        Here and in predictions, words that the model does not know are ignored, and a Dask
        bag gives a lazy bag of rows.

        Parameters
        ----------
        corpus
            Documents in any form that the constructor takes.
        embeddings
            The documents' sentence vectors, if the model was fitted with such.
        """
        if is_bag(corpus) and embeddings is None:
            return annotate(corpus, SltmModel.transform, self)
        packed = pack_corpus(corpus)
        vectors = None if embeddings is None else self._vectors(packed, embeddings)
        with Runner(self.workers) as runner:
            return self._network.topics.infer(packed, vectors, runner)

    def predict(self, corpus: Corpus, embeddings: Any = None) -> Any:
        """An array of labels or of numbers; under "multilabel", a list of lists of labels.

        Parameters
        ----------
        corpus
            Documents in any form that the constructor takes.
        embeddings
            The documents' sentence vectors, if the model was fitted with such.
        """
        if is_bag(corpus) and embeddings is None:
            return annotate(corpus, SltmModel.predict, self)
        network, packed = self._network, pack_corpus(corpus)
        logits = self._logits(packed, embeddings)
        outputs, novelty = network.outputs(logits), network.novelty(packed, logits)
        decisions = network.answers(network.guesses(outputs), outputs, novelty)
        if network.scheme.task == "multilabel":
            return decisions
        kinds = set(map(type, decisions))
        return np.array(decisions, None if len(kinds) == 1 and str not in kinds else object)

    def predict_proba(self, corpus: Corpus, embeddings: Any = None) -> Doubles:
        """The (documents, labels) probabilities.

        Parameters
        ----------
        corpus
            Documents in any form that the constructor takes.
        embeddings
            The documents' sentence vectors, if the model was fitted with such.
        """
        if self._network.scheme.task == "regression":
            raise ValueError("A regression model gives numbers, not probabilities. Call predict.")
        if is_bag(corpus) and embeddings is None:
            return annotate(corpus, SltmModel.predict_proba, self)
        return self._network.outputs(self._logits(corpus, embeddings))

    def novelty(self, corpus: Corpus, embeddings: Any = None) -> Doubles:
        """For each document a number from 0 to 1, higher if it is unlike all the labelled ones.

        Parameters
        ----------
        corpus
            Documents in any form that the constructor takes.
        embeddings
            The documents' sentence vectors, if the model was fitted with such.
        """
        if is_bag(corpus) and embeddings is None:
            return annotate(corpus, SltmModel.novelty, self)
        packed = pack_corpus(corpus)
        return self._network.novelty(packed, self._logits(packed, embeddings))

    def _logits(self, corpus: Corpus, embeddings: Any) -> Doubles:
        packed = pack_corpus(corpus)
        with Runner(self.workers) as runner:
            return self._network.logits(packed, self._vectors(packed, embeddings), runner)

    def _vectors(self, corpus: PackedCorpus, embeddings: Any) -> Floats | None:
        width = self.embedding_width
        if (width is None) != (embeddings is None):
            raise ValueError(
                f"This model was fitted with embeddings of width {width}. Pass the documents' too."
                if width
                else "This model was fitted without embeddings. Leave them out, or fit with them."
            )
        return None if width is None else check_embeddings(embeddings, len(corpus), width)

    def get_topics(self) -> Floats:
        """The (topics, words) probabilities, W2 transposed. Stop words have none."""
        return self._network.topics.word_topics[:, : self.num_topics].T.copy()

    def show_topic(self, topicid: int, topn: int = 10) -> list[tuple[str, float]]:
        """A topic's likeliest words, with their probabilities.

        Parameters
        ----------
        topicid
            From 0 to ``num_topics - 1``.
        topn
            The most words to give.
        """
        topicid = whole_number("topicid", topicid, 0, self.num_topics - 1)
        return self._likeliest(self._network.topics.word_topics[:, topicid], topn)

    def show_label(self, label: Label, topn: int = 10) -> list[tuple[str, float]]:
        """The likeliest words of a label's topics taken together, with their probabilities.

        Parameters
        ----------
        label
            One of `labels`.
        topn
            The most words to give.
        """
        topics = self._network.topics
        if self._network.scheme.task == "regression":
            raise ValueError("A regression model has no classes. Its topics are ordered by value.")
        if label not in self.labels:
            raise ValueError(f"{label!r} is not among the labels, {reprlib.repr(self.labels)}.")
        mixture = topics.label_topics[self.labels.index(label)] * topics.shares
        return self._likeliest(self.get_topics().T @ (mixture / mixture.sum()), topn)

    def _likeliest(self, probabilities: np.ndarray, topn: int) -> list[tuple[str, float]]:
        order = np.argsort(-probabilities, kind="stable")[: whole_number("topn", topn, 0)]
        return [(self._words[i], float(probabilities[i])) for i in order if probabilities[i] > 0]

    def label_topics(self) -> np.ndarray:
        """W3: the (labels, topics) probability of each label given each topic.

        Under regression its one row is each topic's value, in the targets' units, and rises.
        """
        scheme, table = self._network.scheme, self._network.topics.label_topics
        return scheme.in_own_units(table) if scheme.task == "regression" else table.copy()

    def topic_embeddings(self) -> Floats:
        """A point for each topic, as far from the others as its shares of the training documents.

        The columns are principal components, so the first two make a map of the topics.
        """
        return self._network.topics.coordinates.copy()

    def to_keyed_vectors(self) -> KeyedVectors:
        """The topic words' embeddings, whose axes are the topics."""
        from gensim.models import KeyedVectors

        topics = self._network.topics
        word_ids = np.flatnonzero(topics.is_topic_word)
        table = topics.word_embeddings(self._network.method)[word_ids, : self.num_topics]
        vectors = KeyedVectors(self.num_topics)
        vectors.add_vectors([self._words[word_id] for word_id in word_ids], table)
        return vectors

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as arrays and JSON.

        Parameters
        ----------
        path
            The folder to write to.
        """
        write_folder(path, self._archive().to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model.

        Parameters
        ----------
        path
            A folder that `save` wrote, or the component's folder in a saved pipeline.
        """
        data = read_folder(path)
        with reading(path):
            return cls._from_archive(Archive.from_bytes(data), None)

    def _archive(self) -> Archive:
        archive = store_network(self._network)
        archive.header["words"] = self._words
        return archive

    @classmethod
    def _from_archive(cls, archive: Archive, workers: int | None) -> Self:
        network, words = restore_network(archive), archive.strings("words")
        if len(words) != len(network.topics.word_topics):
            raise ValueError("its topics do not match its words")
        return cls._of(network, words, workers)

    def __getstate__(self) -> tuple[bytes, int | None]:
        """Pickles hold the versioned form, and so outlive changes to the private classes."""
        return self._archive().to_bytes(), self.workers

    def __setstate__(self, state: tuple[bytes, int | None]) -> None:
        with reading("a pickle"):
            vars(self).update(vars(self._from_archive(Archive.from_bytes(state[0]), state[1])))


def _checked_codes(codes: Any, labels: Any, words: list[str] | None) -> Codes | None:
    if codes is None and labels is None:
        raise TypeError("SltmModel learns from labels or from codes. Pass one of them, or both.")
    if codes is not None and words is None:
        raise ValueError("codes are words, but the model has only ids. Pass id2word too.")
    return None if codes is None else Codes.of(codes)


def _with_vectors(codes: Codes, code_embeddings: Any, vectors: Floats | None) -> Codes:
    if code_embeddings is None:
        return codes
    if vectors is None:
        raise ValueError("code_embeddings are compared with the documents'. Pass embeddings too.")
    checked = check_embeddings(code_embeddings, len(codes), vectors.shape[1], "code_embeddings")
    return replace(codes, vectors=checked)


def _development_set(dev: Any, scheme: LabelScheme, vectors: Floats | None) -> Labelled:
    if vectors is None:
        corpus, annotations = split_dev(dev)
    elif isinstance(dev, tuple | list) and len(dev) == 3:
        corpus, annotations = split_dev(dev[:2])
        vectors = check_embeddings(dev[2], len(annotations), vectors.shape[1], "dev's embeddings")
    else:
        raise TypeError("With embeddings, dev must be (documents, labels, embeddings).")
    return development_set(pack_corpus(corpus), annotations, scheme, vectors)
