"""Subjects that only the new documents have.

A group of like documents that holds far fewer old ones than chance would give it is a new subject
(Kulldorff's scan statistic). Clusters of all documents suggest where to look.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from gensim_drs.core.centroids import directions
from gensim_drs.core.duplicates import representatives
from gensim_drs.core.space import DocumentSpace
from gensim_drs.core.start import clustering
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.start import centred
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Longs

# This many old documents, or as many as are new, show well enough which subjects are old.
_SAMPLED_OLD = 20_000
_FINE_SIZE, _MOST_FINE = 12, 1000
_CANDIDATES, _ROUNDS = 25, 3
# A log likelihood ratio, which chance does not reach.
_LEAST_LOG_RATIO = 13
# A subject that has only grown keeps more than this part of the old documents that it is due.
_MOST_OLD = 0.4
# While a group grows, its edges are still rough.
_MOST_OLD_AT_FIRST = 0.6
# A file that dwells on an old subject surprises too, but its group takes in much of an old topic.
_MOST_TAKEN = 0.15
# A word's rate in a group is drawn this many times as hard towards its rate everywhere.
_SMOOTHING = 3
_ENCODER_SHARE = 0.7


def new_subjects(
    corpus: PackedCorpus, vectors: Floats | None, is_new: np.ndarray, topics: Longs, trust: float
) -> Longs:
    """Number the new subjects from 0, and give every other document -1.

    `topics` are by the earlier model, and `trust` is its verdict on the encoder.
    """
    old = np.random.default_rng(0).permutation(np.flatnonzero(~is_new))
    rows = np.delete(np.arange(len(is_new)), old[max(_SAMPLED_OLD, int(is_new.sum())) :])
    vectors, subjects = None if vectors is None else vectors[rows], np.full(len(is_new), -1)
    subjects[rows] = _scanned(corpus.take(rows), vectors, is_new[rows], topics[rows], trust)
    return subjects


def _scanned(
    corpus: PackedCorpus, vectors: Floats | None, is_new: np.ndarray, topics: Longs, trust: float
) -> Longs:
    sizes = np.bincount(topics[~is_new] + 1, minlength=2)[1:]
    kept, rows = np.unique(representatives(corpus, vectors), return_inverse=True)
    corpus, vectors = corpus.take(kept), None if vectors is None else directions(vectors[kept])
    new, topics, subjects = is_new[kept], topics[kept], np.full(len(kept), -1)
    if new.all() or not len(corpus.words):
        return subjects[rows]
    # A file on something else altogether gets several topics, about as large as the old ones.
    largest = int(2 * sizes.max() / np.mean(~new))
    with single_threaded_libraries(), Runner(None) as runner:
        space = DocumentSpace.of(corpus, vectors, trust, len(sizes), runner)
        units = centred(vectors) if vectors is not None and trust else None
        uses = np.bincount(space.tfidf.indices, minlength=space.tfidf.shape[1])
        affinity = partial(_affinity, space.tfidf, uses, units, trust)
        candidates = _candidates(space, new, largest, runner)
        groups = [_grown(candidate, affinity, new, largest) for candidate in candidates]
    for group in sorted(groups, key=lambda group: -_log_ratio_of(group, new)):
        free = group[subjects[group] < 0]
        is_surprising = 2 * len(free) > len(group) and _log_ratio_of(free, new) >= _LEAST_LOG_RATIO
        if is_surprising and _taken(free, new, topics) <= _MOST_TAKEN:
            subjects[free] = subjects.max() + 1
    return np.where(is_new, subjects[rows], -1)


def _taken(rows: Longs, is_new: np.ndarray, topics: Longs) -> float:
    """What share of its topics' old documents a group holds, on average over its members."""
    bins = topics + 1  # -1 is no topic
    held = np.bincount(bins[rows], ~is_new[rows], bins.max() + 1)
    return float(np.mean((held / np.maximum(np.bincount(bins, ~is_new), 1))[bins[rows]]))


def _log_ratio(
    new: np.ndarray, old: np.ndarray, is_new: np.ndarray, most_old: float = 1
) -> Doubles:
    """Of groups with so many new and old documents; 0 for those with too many old ones."""

    def fit(new: Doubles, old: Doubles) -> Doubles:
        return xlogy(new, new) + xlogy(old, old) - xlogy(new + old, new + old)

    other_new, other_old = is_new.sum() - new, (~is_new).sum() - old
    ratio = fit(new, old) + fit(other_new, other_old) - fit(new + other_new, old + other_old)
    return ratio * (old * other_new <= most_old * new * other_old)


def _log_ratio_of(rows: Longs, is_new: np.ndarray) -> float:
    return float(_log_ratio(is_new[rows].sum(), (~is_new[rows]).sum(), is_new, _MOST_OLD))


def _candidates(
    space: DocumentSpace, is_new: np.ndarray, largest: int, runner: Runner
) -> Iterator[Longs]:
    """Yield the most surprising clusters that do not overlap. They are blind to what is new."""
    points = space.graph.smooth(space.points, 1)
    weights = np.asarray(space.points.any(axis=1), np.float32)
    many = min(len(points) // _FINE_SIZE + 1, _MOST_FINE)
    fine = clustering.fine_clusters(points, weights, many, np.random.default_rng(0), runner)
    sums = clustering.cluster_sums(points, weights, fine)
    clusters, latest = np.eye(2 * len(sums) - 1, len(sums), dtype=bool), np.arange(len(sums))
    for joined, (kept, gone) in enumerate(clustering.joins(sums), len(sums)):
        clusters[joined], latest[kept] = clusters[latest[[kept, gone]]].any(axis=0), joined
    new, old = (clusters @ np.bincount(fine, weights * side) for side in (is_new, ~is_new))
    ratios = _log_ratio(new, old, is_new) * (new + old <= largest)
    for _ in range(_CANDIDATES):
        if ratios[best := ratios.argmax()] > 0:
            yield np.flatnonzero(clusters[best][fine] & (weights > 0))
            ratios[clusters[:, clusters[best]].any(axis=1)] = 0


def _grown(
    group: Longs, affinity: Callable[[Longs], Floats], is_new: np.ndarray, largest: int
) -> Longs:
    """As many of the documents most like its new ones as make the group most surprising."""
    groups = [group]
    for _ in range(_ROUNDS):
        scores = affinity(group[is_new[group]])
        ranked = np.flatnonzero(scores > 0)
        ranked = ranked[np.argsort(-scores[ranked], kind="stable")[:largest]]
        if len(ranked):
            new, old = np.cumsum(is_new[ranked]), np.cumsum(~is_new[ranked])
            group = ranked[: _log_ratio(new, old, is_new, _MOST_OLD_AT_FIRST).argmax() + 1]
            groups.append(group)
    return max(groups, key=lambda group: _log_ratio_of(group, is_new))


def _affinity(
    tfidf: csr_array, uses: Longs, units: Floats | None, trust: float, rows: Longs
) -> Floats:
    """Score how well each document suits a group, with about 1 for its members.

    `uses` has the number of documents with each word. No member counts for itself.
    """
    size = tfidf.shape[0]
    if len(rows) < 2:
        return np.zeros(size, np.float32)
    is_member = np.bincount(rows, minlength=size).astype(np.float32)
    members = tfidf[np.flatnonzero(is_member)]
    inside = np.bincount(members.indices, minlength=len(uses))
    by_chance = np.maximum(uses, 1) * len(rows) / size

    def lifts(counts: Longs) -> Doubles:
        return np.log((counts / by_chance + _SMOOTHING) / (1 + _SMOOTHING))

    scores = (tfidf @ lifts(inside)).astype(np.float32)
    scores[is_member > 0] = members @ lifts(np.maximum(inside - 1, 0))
    scores /= max(scores[rows].mean(), 1e-3)
    if units is None:
        return scores
    cosines = units @ units[rows].sum(axis=0) - is_member
    cosines /= max(cosines[rows].mean(), 1e-3)
    return scores + _ENCODER_SHARE * trust * (cosines - scores)
