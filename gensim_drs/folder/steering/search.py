"""The topics and documents that are nearest to a query."""

from typing import Any, NamedTuple

import numpy as np

from gensim_drs.core.centroids import directions
from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.checks import whole_number
from guided_topics.core.messages import InputError
from guided_topics.core.threads import single_threaded_libraries
from guided_topics.files.documents import Documents
from guided_topics.kernels.arrays import Floats, unit_rows
from guided_topics.text.search import PHRASE, SOME_WORDS, TextIndex
from guided_topics.text.words import Splitter

# By meaning every text is a little like any other.
_LEAST_BY_MEANING, _WORD_SHARE = 0.2, 0.3


class TopicHit(NamedTuple):
    id: int
    name: str
    score: float


class DocumentHit(NamedTuple):
    row: int
    id: str
    text: str
    topic: int | None
    score: float


class Found(NamedTuple):
    """The best come first. Scores are from 0 to 1."""

    topics: list[TopicHit]
    documents: list[DocumentHit]


def search(folder: FittedFolder, query: str, top: int) -> Found:
    top = whole_number("--top", top, 1)
    if not query.strip():
        raise InputError("The query is empty. Give some words to search for.")
    scores, main, record = _scores(folder, query), folder.results.main, folder.record
    ids, texts = folder.documents.ids, folder.documents.texts
    documents = [
        DocumentHit(
            row, ids[row], texts[row], record.ids[main[row]] if main[row] >= 0 else None, score
        )
        for row, score in _best(scores, top)
    ]

    # A topic is near as far as it has the matches, and they are much of it.
    sums, sizes = (
        np.bincount(main + 1, each, len(record.ids) + 1)[1:] for each in (scores**2, None)
    )
    nearness = sums / np.sqrt(np.maximum(sizes, 1) * max(sums.sum(), 1e-9))
    words, *names = map(
        set, folder.preparation.splitter.split([query, *(t.name for t in record.topics)])
    )
    is_named = [bool(words) and words <= name for name in names]
    topics = [
        TopicHit(record.ids[column], record.topics[column].name, score)
        for column, score in _best((nearness + is_named) / (1 + any(is_named)), top)
    ]
    return Found(topics, documents)


def _best(scores: np.ndarray, top: int) -> list[tuple[int, float]]:
    order = np.argsort(-scores, kind="stable")[: min(top, np.count_nonzero(scores > 0))]
    return list(zip(order.tolist(), np.minimum(scores[order], 1).tolist(), strict=True))


def _scores(folder: FittedFolder, query: str) -> np.ndarray:
    """Score each text within the band of its grade, so that the phrase always comes first."""
    matches = folder.text_index.match(query)
    if not matches.grades.any():  # a name may stand only in a signature
        matches = folder.documents.once(_whole_index, folder.preparation.splitter).match(query)
    closeness, vectors = matches.closeness, folder.inputs[1]
    if vectors is not None and folder.encoder is not None:
        cosines = np.maximum(_cosines(vectors, folder._vectors_for([query])), 0)
        closeness = _WORD_SHARE * closeness + (1 - _WORD_SHARE) * cosines
        closeness *= (closeness >= _LEAST_BY_MEANING) | (matches.grades > 0)
    return matches.allowed * (np.maximum(matches.grades - SOME_WORDS, 0) + closeness) / PHRASE


def _whole_index(documents: Documents, splitter: Splitter) -> TextIndex:
    return TextIndex(documents.texts, splitter)


def _cosines(vectors: Floats, query: Any) -> Floats:
    """Compare directions from the texts' mean, which all of them share and which says nothing."""
    units, has_vector = directions(vectors), vectors.any(axis=1)
    mean = units.sum(axis=0) / max(int(has_vector.sum()), 1)
    with single_threaded_libraries():
        return has_vector * (unit_rows(units - mean) @ unit_rows(directions(query) - mean)[0])
