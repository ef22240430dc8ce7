"""What a folder holds, and what it says of texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from warnings import catch_warnings, filterwarnings

import numpy as np
from numpy.typing import ArrayLike

from gensim_drs.core.steps.hinge import check_triplets
from gensim_drs.lda.model import DrsLdaModel
from gensim_drs.triplets.suggest import suggest_triplets
from guided_topics.core.checks import whole_number
from guided_topics.core.corpus import PackedCorpus
from guided_topics.folder import storage
from guided_topics.folder.answers import Answer, append_answer, read_answers
from guided_topics.folder.base import Folder
from guided_topics.folder.non_answers import blanked, find_non_answers
from guided_topics.kernels.arrays import Floats, Ids, Longs
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary
from guided_topics.text.repeats import first_rows

from .model_files import settings_of
from .report import drs_report
from .steering.record import Steering, Step

# The first fit has said this already, in the terms of a person's file.
SEED_WARNING = "(The s|S)eed words for"


@dataclass(frozen=True, repr=False, eq=False)
class FittedFolder(Folder):
    """The side of `DrsFolder` that changes no fit."""

    command = "gensim-drs"

    model: DrsLdaModel
    given_triplets: Ids
    fitted_triplets: Ids
    seed_embeddings: dict[str, Floats] | None = None
    steering: Steering | None = None

    @cached_property
    def results(self) -> Results:
        steering, free = self.steering, np.full(len(self.documents), -1)
        held_in = steering.columns(steering.places) if steering else free
        return self._results(self.documents.texts, *self._inputs, held_in)

    @cached_property
    def topics(self) -> list[TopicSummary]:
        names = self.steering.names if self.steering else list(self.settings["seed_words"])
        return self._summaries(self.model.get_topics(), self.preparation.vocabulary, names)

    @property
    def topic_ids(self) -> list[int]:
        """The permanent id of each of the model's topics."""
        return list(self.steering.ids if self.steering else range(self.model.num_topics))

    @property
    def moved_rows(self) -> list[int]:
        """The rows, counted from 0, whose topics a person gave."""
        return list(self.steering.moved if self.steering else ())

    @property
    def steps(self) -> tuple[Step, ...]:
        """Those since the fit, oldest first. Each has a ``kind``, a ``summary`` and ``flows``."""
        return self.steering.steps if self.steering else ()

    def report(self) -> Report:
        triplets, last = self.fitted_triplets, next(reversed(self.steps), None)
        given = len(self.given_triplets)
        return drs_report(self, self.model, triplets, given, last, self.model.topic_tree())

    def questions(self, count: int) -> list[list[int]]:
        """The comparisons to ask next, as rows: a document, and two candidates in random order.

        Parameters
        ----------
        count : int
            A small folder may have fewer left.
        """
        # Only a text's first row takes part, so that nobody compares a text with its repeat.
        rows, place = np.unique(first_rows(self.documents.texts), return_inverse=True)
        answers = self.answers()
        asked = [own for a in answers if len(set(own := place[list(a[:3])].tolist())) == 3]
        random = np.random.default_rng([self.settings["seed"], len(answers)])
        chosen = suggest_triplets(
            self.model, self.counts[rows], count, asked=asked, random_state=random
        )
        return [[row, *random.permutation(two).tolist()] for row, *two in rows[chosen].tolist()]

    def answers(self) -> list[Answer]:
        """Every answer so far, read afresh from the folder."""
        return read_answers(self.path / storage.ANSWERS, self.documents)

    def add_answer(self, anchor: int, closer: int, farther: int, *, skipped: bool = False) -> None:
        """Record one answer. It is on the disk when this returns.

        Parameters
        ----------
        anchor, closer, farther : int
            Rows, counted from 0: `anchor` is more like `closer` than like `farther`.
        skipped : bool
            The person could not say. The question teaches nothing, and is not asked again.
        """
        answer = Answer(anchor, closer, farther, skipped)
        append_answer(self.path / storage.ANSWERS, self.documents, answer)

    def triplets(self) -> Ids:
        """The given triplets, then every answer so far that was not skipped."""
        answered = [answer[:3] for answer in self.answers() if not answer.skipped]
        return np.vstack([self.given_triplets, check_triplets(answered, len(self.documents))])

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
        own = own_settings(self.settings, self.seed_embeddings)
        chosen: Any = slice(None) if rows is None else np.asarray(rows)
        if (vectors := self._said_embeddings()) is not None:
            own["embeddings"] = vectors[chosen]
        settings = settings_of(self.model) | own | changes
        with catch_warnings():
            filterwarnings("ignore", SEED_WARNING)
            return DrsLdaModel(
                self.counts[chosen], id2word=self.model.id2word, triplets=triplets, **settings
            )

    @cached_property
    def _steered(self) -> Steering:
        """What a step starts from, also where it is the first."""
        if self.steering:
            return self.steering
        ids, names = self.topic_ids, [topic.name for topic in self.topics]
        places = self.results.main.astype(np.int64)
        return Steering(ids, names, len(ids), places, ids[: len(self.settings["seed_words"])])

    @cached_property
    def _inputs(self) -> tuple[PackedCorpus, Floats | None]:
        """The documents, as the model sees them."""
        return self.model._checked(self.counts, self._said_embeddings())

    @cached_property
    def _columns_by_text(self) -> dict[str, int]:
        """So that a text has one topic, whether it is in the folder or comes to `apply`."""
        if not self.steering:
            return {}
        texts, columns = self.documents.texts, self.steering.columns(self.steering.places).tolist()
        moved = {texts[row]: columns[row] for row in self.moved_rows}
        return dict(zip(texts, columns, strict=True)) | moved

    def _annotated(self, texts: Sequence[str], vectors: Floats | None) -> Results:
        apart = self._non_answers(texts)
        counts = self.preparation.counts(blanked(texts, apart))
        vectors = None if vectors is None else _silenced(vectors, texts, apart)
        held_in = np.array([self._columns_by_text.get(text, -1) for text in texts], np.int64)
        return self._results(texts, *self.model._checked(counts, vectors), held_in)

    def _results(
        self,
        texts: Sequence[str],
        corpus: PackedCorpus,
        vectors: Floats | None,
        held_in: Longs,
    ) -> Results:
        """`held_in` has the column of the topic in which each text must stay, or -1."""
        known = (np.diff(corpus.offsets) > 0) | (held_in >= 0)
        if vectors is not None:
            known |= vectors.any(axis=1)
        topics, mentions, novelty = self.model._readings(corpus, vectors, held_in)
        placed = {self.documents.texts[row] for row in self.moved_rows}
        rows = [row for row, text in enumerate(texts) if text in placed and held_in[row] >= 0]
        mentions[rows, held_in[rows]] = True
        apart, ids = self._non_answers(texts) & (held_in < 0), self.topic_ids
        return Results(topics, known, {}, mentions, novelty, apart, ids)

    def _said_texts(self) -> list[str]:
        return blanked(self.documents.texts, self._non_answers(self.documents.texts))

    def _non_answers(self, texts: Sequence[str]) -> np.ndarray:
        return find_non_answers(texts, self.settings.get("non_answers", ()))

    def _said_embeddings(self) -> Floats | None:
        """The embeddings as the model is to see them."""
        if self.embeddings is None:
            return None
        texts = self.documents.texts
        return _silenced(self.embeddings, texts, self._non_answers(texts))


def own_settings(settings: dict[str, Any], described: dict[str, Floats] | None) -> dict[str, Any]:
    seed = whole_number("seed", settings["seed"], 0, 2**32 - 1)
    words = dict(settings["seed_words"])
    return {"random_state": seed, "seed_words": words, "seed_embeddings": described or None}


def _silenced(vectors: Floats, texts: Sequence[str], non_answers: np.ndarray) -> Floats:
    """With zeros for the texts that say nothing, to which an encoder still gives a direction."""
    is_blank = np.array([not text.strip() for text in texts], bool)
    return np.where((non_answers | is_blank)[:, None], np.float32(0), vectors)
