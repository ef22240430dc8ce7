"""What a folder holds, and what it says of texts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gensim_drs.core.centroids import has_embedding
from gensim_drs.core.edits.recount import assigned_shares
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.questions.answers import Answer, Triplet
from gensim_drs.core.questions.layout import Points
from gensim_drs.core.readings import mentions, novelty
from gensim_drs.core.settings import check_prior_scale
from gensim_drs.lda.model import DrsLdaModel
from guided_topics.core.corpus import PackedCorpus, pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.files.documents import Documents
from guided_topics.folder import storage
from guided_topics.folder.editable import EditableFolder
from guided_topics.folder.non_answers import blanked, find_non_answers
from guided_topics.kernels.arrays import Floats, Ids, Longs
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary
from guided_topics.text.repeats import fingerprint
from guided_topics.text.search import TextIndex
from guided_topics.text.words import Splitter

from .model_files import seeded_model, settings_of
from .report import drs_report
from .steering.answer_log import AnswerLog, Entry, triplets_in
from .steering.record import Record

_OF_TEXTS, _OF_COUNTS = ("_is_listed", "_said_vectors", "log"), ("inputs", "points")
_FEW_TEXTS = 5000  # for fewer, a thread takes longer to start than it saves


@dataclass(frozen=True, repr=False, eq=False)
class FittedFolder(EditableFolder):
    """The side of `DrsFolder` that changes no fit."""

    command = "gensim-drs"

    model: DrsLdaModel
    given_triplets: Ids
    fitted_triplets: Ids
    record: Record

    @cached_property
    def results(self) -> Results:
        return self._results(*self.inputs, self.record.columns, self.is_set_apart)

    @cached_property
    def topics(self) -> list[TopicSummary]:
        names = [topic.name for topic in self.record.topics]
        summaries = self._summaries(self.model.get_topics(), self.preparation.vocabulary, names)
        pairs = zip(summaries, self.record.topics, strict=True)
        return [
            summary._replace(description=topic.description, described_by=topic.described_by)
            for summary, topic in pairs
        ]

    @property
    def topic_ids(self) -> list[int]:
        """The permanent id of each of the model's topics."""
        return list(self.record.ids)

    @property
    def seeds(self) -> dict[str, list[str]]:
        return {topic.name: topic.seeds for topic in self.record.topics if topic.seeds is not None}

    @property
    def moved_rows(self) -> list[int]:
        """The rows, counted from 0, whose texts a person placed."""
        return np.flatnonzero(self.is_placed).tolist()

    @cached_property
    def is_placed(self) -> np.ndarray:
        """Whether a person placed each document's text."""
        if not self.record.placed:
            return np.zeros(len(self.documents), bool)
        return np.fromiter(map(self.record.placed.__contains__, self.fingerprints), bool)

    @cached_property
    def is_set_apart(self) -> np.ndarray:
        """Whether each document is a non-answer, by the list or because a person said so."""
        return (self._is_listed | self.is_placed) & (self.record.assignments < 0)

    @property
    def is_known(self) -> np.ndarray:
        """As ``results.known``, without inferring any text's shares."""
        return _known(*self.inputs, self.record.columns, self.is_set_apart)

    @cached_property
    def inputs(self) -> tuple[PackedCorpus, Floats | None]:
        """The documents' words and embeddings, as the model sees them."""
        return pack_corpus(self.counts, len(self.preparation.vocabulary)), self._said_vectors

    @property
    def said_texts(self) -> list[str]:
        """The texts, with those on the list of non-answers left blank."""
        return blanked(self.documents.texts, self._is_listed)

    @property
    def text_index(self) -> TextIndex:
        """Every word of the texts, for searches."""
        return self.documents.once(_index_of, self.preparation.splitter)

    def _knowing(self, other: Self) -> Self:
        """Take over what another state has worked out from the same rows, and return this one."""
        if self.documents is other.documents and self.embeddings is other.embeddings:
            known = _OF_TEXTS + _OF_COUNTS * (self.counts is other.counts)
            known += ("is_placed",) * (self.record.placed is other.record.placed)
            vars(self).update({name: vars(other)[name] for name in known if name in vars(other)})
        return self

    def report(self) -> Report:
        triplets, last = self.fitted_triplets, next(reversed(self.steps), None)
        given = len(self.given_triplets)
        # During `remove`, the log still has the erased rows. To filter the warnings of that would
        # hide those of a step on another thread too.
        entries = self.log.read(self.path / storage.ANSWERS, warns=False)
        learned = [entry.answer for entry in entries if self._is_learned(entry)]
        judges = Counter(answer.judge for answer in learned if not answer.skipped)
        return drs_report(self, self.model, triplets, given, judges, last, self.model.topic_tree())

    def answers(self) -> list[Answer]:
        """Every answer so far, read afresh from the folder."""
        return [entry.answer for entry in self.entries()]

    def add_answer(self, anchor: int, closer: int, farther: int, *, skipped: bool = False) -> None:
        """Record one answer. It is on the disk when this returns.

        Parameters
        ----------
        anchor, closer, farther : int
            Rows, counted from 0: `anchor` is more like `closer` than like `farther`.
        skipped : bool
            The person could not say. The question teaches nothing, and is not asked again.
        """
        self.log.append(self.path / storage.ANSWERS, Triplet(anchor, closer, farther, skipped))

    def triplets(self) -> Ids:
        """The given triplets, then those of the answers so far.

        An answer gives one for each candidate that was not chosen. A model's answers count from
        when it had shown that it can judge.
        """
        return np.vstack([self.given_triplets, triplets_in(self.entries())])

    def entries(self) -> list[Entry]:
        """The lines of the log of answers, each marked if the assignments have taken it in."""
        entries = self.log.read(self.path / storage.ANSWERS)
        return [own._replace(is_learned=True) if self._is_learned(own) else own for own in entries]

    def _is_learned(self, entry: Entry) -> bool:
        if isinstance(entry.answer, Triplet):
            return entry.answer[:3] in self._fitted_answers
        return entry.key in self.record.learned

    @cached_property
    def log(self) -> AnswerLog:
        return AnswerLog(self.documents.ids, self.fingerprints)

    @cached_property
    def points(self) -> Points:
        """Where the documents lie, for the judgments to spread among them."""
        return Points.of(*self.inputs, self.model.state.encoder_trust)

    def new_model(
        self, triplets: ArrayLike | None, *, rows: ArrayLike | None = None, **changes: Any
    ) -> DrsLdaModel:
        """Fit with this folder's settings, but for `changes`, and write nothing.

        Parameters
        ----------
        triplets : array of shape (n, 3), or None
            Anchor, closer and farther rows, counted within `rows`.
        rows : array of int, optional
            The documents to fit. By default, all.
        **changes
            Arguments of `DrsLdaModel`.
        """
        chosen: Any = slice(None) if rows is None else np.asarray(rows)
        settings = settings_of(self.model) | {"random_state": self.settings["seed"]}
        if (vectors := self.inputs[1]) is not None:
            settings["embeddings"] = vectors[chosen]
        settings |= {"corpus": self.counts[chosen], "triplets": triplets} | changes
        seeded = [topic for topic in self.record.topics if topic.seeds is not None]
        return seeded_model(seeded, self.model.id2word, settings)

    def _warm_up(self) -> object:
        return super()._warm_up(), self.text_index.warm_up(), self.points

    def _annotated(self, texts: Sequence[str], vectors: Floats | None) -> Results:
        """A text that the folder has keeps its topic, in any case and spacing."""
        rows = np.array([self._rows_by_text.get(fingerprint(text), -1) for text in texts], np.int64)
        is_listed = self._non_answers(texts)
        counts = self.preparation.counts(blanked(texts, is_listed))
        return self._results(
            pack_corpus(counts, counts.shape[1]),
            _silenced(vectors, texts, is_listed),
            np.where(rows < 0, -1, self.record.columns[rows]),
            np.where(rows < 0, is_listed, self.is_set_apart[rows]),
        )

    def _results(
        self, corpus: PackedCorpus, vectors: Floats | None, columns: Longs, is_apart: np.ndarray
    ) -> Results:
        """`columns` has each text's assigned topic, or -1 to leave that to the model."""
        state, tolerance = self.model.state, self.model.gamma_threshold
        known = _known(corpus, vectors, columns, is_apart)
        shares = assigned_shares(self._inferrer, corpus, vectors, columns, tolerance)
        with Runner(None if len(shares) > _FEW_TEXTS else 1) as runner:
            unfit, mentioned = runner.results(
                lambda: novelty(state, corpus, shares, vectors, runner),
                lambda: mentions(state, corpus, shares, self.seed_ids, vectors),
            )
        chosen, main, free = columns.copy(), shares.argmax(axis=1), known & (columns < 0)
        chosen[free] = self.best_columns(shares[free], mentioned[free])
        if ((chosen != columns) & (chosen != main)).any():
            return self._results(corpus, vectors, chosen, is_apart)
        mentioned[np.arange(len(shares)), main] = known
        return Results(shares, known, {}, mentioned, unfit, is_apart, self.topic_ids)

    def best_columns(self, shares: Floats, mentioned: np.ndarray) -> Longs:
        """Choose each text's largest topic, but no topic of seed words that it does not mention.

        Parameters
        ----------
        shares, mentioned : array of shape (texts, topics)
            If a text may have none of the topics, it gets the largest after all.
        """
        topics = zip(self.seed_ids, self.record.topics, strict=True)
        is_closed = (
            np.array([bool(ids) and t.seed_embeddings is None for ids, t in topics]) & ~mentioned
        )
        return np.where(is_closed, shares - 1, shares).argmax(axis=1)

    @cached_property
    def seed_ids(self) -> list[list[int]]:
        """For each topic, where its seed words are in the vocabulary."""
        ids = {word: at for at, word in enumerate(self.preparation.vocabulary)}
        return [[ids[w] for w in topic.seeds or () if w in ids] for topic in self.record.topics]

    @cached_property
    def _fitted_answers(self) -> set[tuple[int, ...]]:
        return set(map(tuple, self.fitted_triplets[len(self.given_triplets) :].tolist()))

    @cached_property
    def _inferrer(self) -> Inferrer:
        return Inferrer.of(self.model.state, check_prior_scale(self.model.prior_scale))

    @cached_property
    def _rows_by_text(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.fingerprints)}

    @cached_property
    def _is_listed(self) -> np.ndarray:
        """No word of a listed text was counted, so only those without counts need reading."""
        texts, is_listed = self.documents.texts, np.ones(len(self.documents), bool)
        is_listed[: self.counts.shape[0]] = np.diff(self.counts.indptr) == 0
        rows = np.flatnonzero(is_listed)  # with any new rows that are yet to be counted
        is_listed[rows] = self._non_answers([texts[row] for row in rows.tolist()])
        return is_listed

    @cached_property
    def _said_vectors(self) -> Floats | None:
        return _silenced(self.embeddings, self.documents.texts, self._is_listed)

    @property
    def _topic_names(self) -> dict[int, str]:
        return {topic.id: topic.name for topic in self.record.topics}

    def _non_answers(self, texts: Sequence[str]) -> np.ndarray:
        messages = self.preparation.messages(texts)
        return find_non_answers(messages, self.settings.get("non_answers", ()))


def _known(
    corpus: PackedCorpus, vectors: Floats | None, columns: Longs, is_apart: np.ndarray
) -> np.ndarray:
    known = (np.diff(corpus.offsets) > 0) | (columns >= 0)
    if vectors is not None:
        known |= has_embedding(vectors)
    return known & ~is_apart


def _index_of(documents: Documents, splitter: Splitter) -> TextIndex:
    return TextIndex(splitter.messages(documents.texts), splitter)


def _silenced(vectors: Floats | None, texts: Sequence[str], is_listed: np.ndarray) -> Floats | None:
    """Give zeros to the texts that say nothing, for which an encoder still has a direction."""
    if vectors is None:
        return None
    is_silent = is_listed | np.array([not text.strip() for text in texts], bool)
    return np.where(is_silent[:, None], np.float32(0), vectors) if is_silent.any() else vectors
