"""The folder that `gensim-drs fit` writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from warnings import catch_warnings, filterwarnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from gensim_drs.core.hinge import check_triplets
from gensim_drs.lda.model import DrsLdaModel
from guided_topics.core.checks import whole_number
from guided_topics.files.reader import PathLike
from guided_topics.folder import storage
from guided_topics.folder.answers import Answer, append_answer, read_answers
from guided_topics.folder.base import Folder
from guided_topics.folder.non_answers import blanked, find_non_answers
from guided_topics.kernels.arrays import Floats, Ids
from guided_topics.report.page import Report
from guided_topics.report.results import Results, TopicSummary
from guided_topics.storage.arrays import write_arrays

from .model_files import dictionary_of, read_model, settings_of, write_model
from .report import drs_report

_DESCRIPTIONS = "descriptions.npz"
# The first fit has said this already, in the terms of a person's file.
_SEED_WARNING = "(The s|S)eed words for"


@dataclass(frozen=True, repr=False, eq=False)
class DrsFolder(Folder):
    """A fit, with all that went into it. In a notebook it shows its report.

    Attributes
    ----------
    model : DrsLdaModel
    documents
        Has the lists ``ids``, ``texts``, ``labels`` and ``values``, and the input's ``columns``.
    preparation
        ``preparation.counts(texts)`` makes a corpus for the model from any texts.
    counts : scipy.sparse.csr_array
        Documents × words.
    given_triplets : numpy.ndarray
        From the triplet file, or drawn from the labels or values; without the answers.
    fitted_triplets : numpy.ndarray
        The given triplets, then the answers that there were at the time of the fit.
    embeddings : numpy.ndarray or None
        A vector for each document, if the fit had an encoder or embeddings.
    seed_embeddings : dict of str to numpy.ndarray, or None
        Those of the seeded topics' descriptions.
    """

    command = "gensim-drs"

    model: DrsLdaModel
    given_triplets: Ids
    fitted_triplets: Ids
    seed_embeddings: dict[str, Floats] | None = None

    @cached_property
    def results(self) -> Results:
        return self._results(self.documents.texts, self.counts, self.embeddings)

    @cached_property
    def topics(self) -> list[TopicSummary]:
        names = list(self.settings["seed_words"])
        vocabulary = self.preparation.vocabulary
        return self._summaries(self.model.get_topics(), vocabulary, names)

    def annotate(self, texts: Sequence[str]) -> Results:
        texts = list(texts)
        return self._annotated(texts, self._vectors_for(texts))

    def report(self) -> Report:
        return drs_report(self, self.model, self.fitted_triplets, len(self.given_triplets))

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
        own = _own_settings(self.settings, self.seed_embeddings)
        chosen: Any = slice(None) if rows is None else np.asarray(rows)
        if (vectors := self._said_embeddings()) is not None:
            own["embeddings"] = vectors[chosen]
        settings = settings_of(self.model) | own | changes
        with catch_warnings():
            filterwarnings("ignore", _SEED_WARNING)
            return DrsLdaModel(
                self.counts[chosen], id2word=self.model.id2word, triplets=triplets, **settings
            )

    def refit(self, **options: Any) -> "DrsFolder":
        """Fit again on all of `triplets()`, replace the folder's results, and return the new.

        If another command has written the folder since it was opened, that fit is the one refitted.

        Parameters
        ----------
        **options
            Arguments of `DrsLdaModel`, such as ``progress`` or ``workers``.
        """
        with self._changing(open_folder) as newest:
            return newest._fitted(**options)

    def _fitted(self, **options: Any) -> Self:
        triplets = self.triplets()
        model = self.new_model(triplets, **options)
        refitted = replace(self, model=model, fitted_triplets=triplets)
        refitted._write()
        return refitted

    def _annotated(self, texts: Sequence[str], vectors: Floats | None) -> Results:
        said = blanked(texts, self._non_answers(texts))
        return self._results(texts, self.preparation.counts(said), vectors)

    def _results(self, texts: Sequence[str], counts: csr_array, vectors: Floats | None) -> Results:
        apart, known = self._non_answers(texts), np.diff(counts.indptr) > 0
        if vectors is not None:
            vectors = _silenced(vectors, texts, apart)
            known |= vectors.any(axis=1)
        topics, mentions, novelty = self.model._readings(counts, vectors)
        return Results(topics, known, mentions=mentions, novelty=novelty, non_answers=apart)

    def _non_answers(self, texts: Sequence[str]) -> np.ndarray:
        return find_non_answers(texts, self.settings.get("non_answers", ()))

    def _said_embeddings(self) -> Floats | None:
        """The embeddings as the model is to see them."""
        if self.embeddings is None:
            return None
        texts = self.documents.texts
        return _silenced(self.embeddings, texts, self._non_answers(texts))

    def _write(self) -> None:
        with self._writing() as stage:
            write_model(self.model, stage / storage.MODEL)
            answered = self.fitted_triplets[len(self.given_triplets) :]
            triplets = {"given": self.given_triplets, "answered": answered}
            write_arrays(stage / storage.MODEL / "triplets.npz", triplets)
            if described := self.seed_embeddings:
                names = enumerate(self.settings["seed_words"])
                vectors = {str(at): described[name] for at, name in names if name in described}
                write_arrays(stage / storage.MODEL / _DESCRIPTIONS, vectors)


def open_folder(path: PathLike) -> DrsFolder:
    """Open a folder that `gensim-drs fit` or `fit_file` wrote. Nothing in it is unpickled.

    Parameters
    ----------
    path : path
        The fit's ``out``, or a copy of it.
    """
    with DrsFolder._reading(path) as common:
        with storage.checked(Path(path, storage.MANIFEST)):
            described = _read_descriptions(Path(path), list(common.settings["seed_words"]))
            own = _own_settings(common.settings, described)
        dictionary = dictionary_of(common.preparation.vocabulary, common.counts)
        with catch_warnings():
            filterwarnings("ignore", _SEED_WARNING)
            model = read_model(Path(path, storage.MODEL), dictionary, **own)
        with storage.opened(Path(path, storage.MODEL, "triplets.npz")) as saved:
            rows = len(common.documents)
            given, answered = (check_triplets(saved[name], rows) for name in ("given", "answered"))
    return DrsFolder(*common, model, given, np.vstack([given, answered]), described)


def _own_settings(settings: dict[str, Any], described: dict[str, Floats] | None) -> dict[str, Any]:
    seed = whole_number("seed", settings["seed"], 0, 2**32 - 1)
    words = dict(settings["seed_words"])
    return {"random_state": seed, "seed_words": words, "seed_embeddings": described or None}


def _read_descriptions(folder: Path, names: list[str]) -> dict[str, Floats]:
    if not (path := folder / storage.MODEL / _DESCRIPTIONS).exists():
        return {}
    with storage.opened(path) as saved:
        return {names[int(at)]: vectors for at, vectors in saved.items()}


def _silenced(vectors: Floats, texts: Sequence[str], non_answers: np.ndarray) -> Floats:
    """With zeros for the texts that say nothing, to which an encoder still gives a direction."""
    is_blank = np.array([not text.strip() for text in texts], bool)
    return np.where((non_answers | is_blank)[:, None], np.float32(0), vectors)
