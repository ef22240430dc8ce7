"""The topics and documents that are nearest to a query."""

from typing import NamedTuple

import numpy as np

from gensim_drs.core.edits.similarity import Similarity
from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.checks import whole_number
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.messages import InputError
from guided_topics.text.preparation import Preparation

# By meaning every text is a little like any other.
_LEAST_BY_MEANING = 0.2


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
    preparation, (corpus, vectors) = folder.preparation, folder.inputs
    if folder.encoder is None:
        vectors = None
    vector = None if vectors is None else folder._vectors_for([query])
    words = pack_corpus(preparation.counts([query]), corpus.num_terms)
    scores = Similarity(corpus, vectors).to(words, vector)[0]
    if vectors is not None:
        scores *= (scores >= _LEAST_BY_MEANING) | (corpus.matrix()[:, words.words].sum(axis=1) > 0)
    return np.maximum(scores, _by_rare_words(preparation, folder.documents.texts, query))


def _by_rare_words(preparation: Preparation, texts: list[str], query: str) -> np.ndarray:
    """The fit leaves out words of very few texts or of very many, but a search must find them."""
    splitter, scores = preparation.splitter, np.zeros(len(texts))
    words = {word for term in splitter.terms([query]) for word in term.split()}
    words = (words - splitter.stop_words()) or words
    if words <= set(preparation.vocabulary):
        return scores
    lowered = (text.casefold() for text in texts)
    rows = [row for row, text in enumerate(lowered) if any(word in text for word in words)]
    for row, tokens in zip(rows, splitter.split(texts[row] for row in rows), strict=True):
        scores[row] = len(words.intersection(tokens)) / len(words) * (1 + len(tokens) ** -0.5) / 2
    return scores
