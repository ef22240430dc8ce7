"""Moves and answers: the documents that they are about change topic, and the model learns it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gensim_drs.core.edits.lessons import after_answers, after_moves
from gensim_drs.core.edits.similarity import Similarity
from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.messages import counted
from guided_topics.kernels.arrays import Ids, Longs

from .changes import Change, F, steered


def taught(folder: F, moves: Mapping[int, int]) -> F:
    """`moves` has a topic's column for each of some rows."""
    rows, columns = np.array(list(moves.items())).T
    main = after_moves(
        _similarity(folder), folder.results.topics, folder.results.main, rows, columns
    )
    main[folder.moved_rows] = folder.results.main[folder.moved_rows]
    texts = folder.documents.texts
    said = {texts[row]: column for row, column in moves.items()}
    for row in set(range(len(texts))).difference(folder.moved_rows):
        main[row] = said.get(texts[row], main[row])
    main[rows] = columns
    return steered(_placed(folder, main), moved=sorted({*folder.moved_rows, *moves}))


def followers(before: FittedFolder, after: FittedFolder, moved: list[int]) -> str:
    """The end of a sentence about the rows that were `moved`."""
    count = int(np.delete(before._steered.places != after._steered.places, moved).sum())
    return f", and {counted(count, 'similar text')} followed" * bool(count)


def refit(folder: F) -> Change[F] | None:
    triplets, seen = folder.triplets(), set(map(tuple, folder.fitted_triplets.tolist()))
    answers = triplets[len(folder.given_triplets) :]
    if np.array_equal(triplets, folder.fitted_triplets):
        return None
    is_new = np.array([tuple(answer) not in seen for answer in answers.tolist()], bool)
    refitted = replace(guided(folder, answers[is_new], answers[~is_new]), fitted_triplets=triplets)
    return Change(refitted, f"Learned from {counted(int(is_new.sum()), 'new answer')}.")


def guided(folder: F, new: Ids, earlier: Ids) -> F:
    """Follow the `new` triplets, as far as the `earlier` ones allow."""
    results = folder.results
    main = after_answers(_similarity(folder), results.topics, results.main, new, earlier)
    main[folder.moved_rows] = results.main[folder.moved_rows]
    return _placed(folder, main)


def _similarity(folder: FittedFolder) -> Similarity:
    return Similarity(*folder._inputs)


def _placed(folder: F, main: Longs) -> F:
    rows, (corpus, vectors) = np.flatnonzero(main != folder.results.main), folder._inputs
    model = folder.model._relabelled(
        corpus.take(rows), None if vectors is None else vectors[rows], main[rows]
    )
    return steered(folder, model, places=folder._steered.ids_of(main))
