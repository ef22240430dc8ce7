"""Which labels to check, and which texts to label next."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from spacy.tokens import Doc

from guided_topics.core.start import centred
from guided_topics.core.threads import single_threaded_libraries
from guided_topics.files.documents import Documents
from guided_topics.folder.targets import targets_of
from guided_topics.kernels.arrays import Floats, Longs, unit_rows
from guided_topics.report.charts import Scale
from spacy_sltm.component.pipe import SltmComponent
from spacy_sltm.folder.pipelines import Trainer
from spacy_sltm.folder.predicted import Predicted

from .entries import entries_of, spell

FOLDS = 5
_WORDS, _MOST_COPIES = 5, 3
_FEW_LABELS_EACH, _MOST_CLUSTERED = 5, 10_000


class Suggestion(NamedTuple):
    """A text that is worth a person's time."""

    id: str
    reason: str
    """"suspect", "next" or "check"."""
    text: str
    label: Any
    """Its present label, list of labels, number or date; None if it has none."""
    suggestion: Any
    confidence: float | None
    """The probability of the suggestion; None for a number or a date."""
    words: list[str]
    """Those of the text that speak most for the suggestion, and against the present label."""
    new_label: Any = None
    labelled_by: str = ""
    """The name of the language model that gave `new_label`, if any did."""


def find_suspects(
    trainer: Trainer,
    documents: Documents,
    count: int,
    held_out: list[int],
    checked: Collection[int],
    config: dict[str, Any],
    tick: Callable[[], Any],
) -> list[Suggestion]:
    """The labels that are least likely to fits which saw neither the text nor its repeats.

    No such fit learns from the `held_out` rows, whose labels would else steer the corrections.
    """
    targets, groups = trainer.targets, trainer.groups
    folds, is_held_out = _folds(groups, targets, config["seed"]), np.isin(groups, groups[held_out])
    is_labelled = np.array([target is not None for target in targets])
    pairs = groups * len(groups) + trainer.kinds
    unchecked = np.flatnonzero(is_labelled & ~np.isin(pairs, pairs[list(checked)]))
    offered = trainer.thinned(unchecked, _MOST_COPIES)
    found: list[tuple[float, int, Suggestion]] = []
    for fold in range(FOLDS):
        rows, learned = offered[folds[offered] == fold], (folds != fold) & ~is_held_out
        variety = {spell(targets[row]) for row in np.flatnonzero(learned & is_labelled)}
        if len(rows) and len(variety) > 1:
            sltm = trainer.fit(np.flatnonzero(learned & is_labelled), **config)
            predicted = trainer.predict(sltm, rows)
            doubts = _doubts(predicted, [targets[row] for row in rows])
            worst = [at for at in np.argsort(-doubts, kind="stable")[:count] if doubts[at] >= 0]
            positions = dict(zip(rows[worst].tolist(), worst, strict=True))
            described = _describe(
                "suspect", trainer.docs(positions), sltm, documents, predicted, positions
            )
            found += zip(-doubts[worst], positions, described, strict=True)
        tick()
    return [suggestion for *_, suggestion in sorted(found)[:count]]


def choose_next(
    sltm: SltmComponent,
    docs_at: Callable[[list[int]], Iterable[Doc]],
    documents: Documents,
    predicted: Predicted,
    count: int,
    decided: Collection[int],
    vectors: Floats | None,
) -> list[Suggestion]:
    """The unlabelled texts of which the model is least sure, spread over its answers.

    `vectors` are for a fit from names. While that has few labels, it does not know what it does
    not know, and typical texts teach it more.
    """
    groups = documents.originals
    is_labelled = np.array([entry is not None for entry in entries_of(documents)])
    labelled = np.unique(groups[is_labelled])
    is_labelled[list(decided)] = True
    if predicted.non_answers is not None:
        is_labelled |= predicted.non_answers
    firsts = np.setdiff1d(groups, groups[is_labelled]).tolist()
    rows = np.array([row for row in firsts if any(map(str.isalpha, documents.texts[row]))], int)
    are_few = len(labelled) < _FEW_LABELS_EACH * len(predicted.labels)
    if vectors is not None and are_few and 0 < count <= min(len(rows), _MOST_CLUSTERED) // 4:
        chosen = cluster_centres(vectors, rows, labelled, count)
    else:
        chosen = _least_sure(predicted, rows, count)
    positions = dict(zip(chosen, chosen, strict=True))
    return list(_describe("next", docs_at(chosen), sltm, documents, predicted, positions))


def cluster_centres(vectors: Floats, rows: Longs, labelled: Longs, count: int) -> list[int]:
    """Of `rows`, those in the middle of the largest clusters that have the fewest labels."""
    from sklearn.cluster import KMeans  # first, since only a loaded library can be limited

    rows = np.random.default_rng(0).permutation(rows)[:_MOST_CLUSTERED]
    points = centred(unit_rows(vectors[np.append(rows, labelled)]))
    # The warning is that equal vectors leave some clusters empty.
    with single_threaded_libraries(), catch_warnings(action="ignore"):
        means = KMeans(count + len(labelled), n_init=1, max_iter=8, random_state=0).fit(points)
    own, others = np.split(means.labels_, [len(rows)])
    closeness = (points[: len(rows)] * means.cluster_centers_[own]).sum(axis=1)
    order = np.argsort(-closeness, kind="stable")
    clusters, firsts = np.unique(own[order], return_index=True)
    has_label, sizes = np.isin(clusters, others), np.bincount(own)[clusters]
    return list(map(int, rows[order[firsts]][np.lexsort((-sizes, has_label))][:count]))


def _least_sure(predicted: Predicted, rows: Longs, count: int) -> list[int]:
    sureness, kinds = _sureness(predicted)
    rows = rows[np.argsort(sureness[rows], kind="stable")]

    # A batch of near twins would teach little more than one of them.
    taken: Counter[int] = Counter()
    turns = []
    for kind in kinds[rows].tolist():
        turns.append(taken[kind])
        taken[kind] += 1
    return list(map(int, rows[np.argsort(turns, kind="stable")[:count]]))


def _folds(groups: np.ndarray, targets: list[Any], seed: int) -> np.ndarray:
    """Each row's fold. Filled label by label, so that every fit sees most of a rare one."""
    firsts = np.random.default_rng(seed).permutation(np.unique(groups)).tolist()
    folds = np.zeros(len(groups), int)
    folds[sorted(firsts, key=lambda row: spell(targets[row]))] = np.arange(len(firsts)) % FOLDS
    return folds[groups]


def _doubts(predicted: Predicted, given: list[Any]) -> np.ndarray:
    """Higher where the given entry is less likely; below 0 for a label that the fit never saw."""
    if not predicted.labels:
        return np.abs(np.subtract(predicted.answers, given))
    is_given = predicted.indicators(given)
    probabilities = predicted.probabilities.astype(np.float64).clip(1e-30, 1)
    if predicted.task == "multilabel":
        return np.square(is_given - probabilities).sum(axis=1)
    return np.where(is_given.any(axis=1), -(is_given * np.log(probabilities)).sum(axis=1), -1)


def _sureness(predicted: Predicted) -> tuple[np.ndarray, np.ndarray]:
    """How sure each answer is, and a number that is equal where the doubt is of the same kind."""
    if not predicted.labels:
        return -predicted.topics.max(axis=1), predicted.topics.argmax(axis=1)
    probabilities = predicted.probabilities
    if predicted.task == "multilabel":
        margins = np.abs(probabilities - 0.5)
        return margins.min(axis=1), margins.argmin(axis=1)
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return first - second, probabilities.argmax(axis=1)


def _describe(
    reason: str,
    docs: Iterable[Doc],
    sltm: SltmComponent,
    documents: Documents,
    predicted: Predicted,
    positions: dict[int, int],
) -> Iterator[Suggestion]:
    """`positions` says where each of the documents' rows is in `predicted`."""
    entries, targets = entries_of(documents), targets_of(documents)
    confidence = predicted.confidence.tolist() if predicted.labels else None
    scale = Scale.of(documents.values or ())
    middle = None if predicted.labels else np.median(predicted.answers)
    for (row, at), doc in zip(positions.items(), docs, strict=True):
        answer = predicted.best[at]
        if predicted.labels:
            direction = _direction(predicted, at, targets[row])
        else:
            direction = np.sign([answer - (middle if targets[row] is None else targets[row])])
        words = _strongest_words(doc, sltm.explain(doc) @ direction)
        yield Suggestion(
            documents.ids[row], reason, documents.texts[row], entries[row],
            predicted.entry(at, scale),
            confidence[at] if confidence else None, words,
        )  # fmt: skip


def _strongest_words(doc: Doc, shares: np.ndarray) -> list[str]:
    """A repeated word counts once, or "the" would gather a little from each of its pairs."""
    pairs = zip(shares.tolist(), (token.lower_ for token in doc), strict=False)
    best = sorted((pair for pair in pairs if any(map(str.isalnum, pair[1]))), reverse=True)
    words = dict.fromkeys(word for share, word in best if share > max(best[0][0] / 5, 0))
    return list(words)[:_WORDS]


def _direction(predicted: Predicted, at: int, present: Any) -> np.ndarray:
    """The weights on the labels' logits whose sum speaks for the answer."""
    said, given = predicted.indicators([predicted.best[at], present]).astype(float)
    if given.any() and (said != given).any():
        return said - given
    said[predicted.probabilities[at].argmax()] = 1
    return said if predicted.task == "multilabel" else said - said.mean()
