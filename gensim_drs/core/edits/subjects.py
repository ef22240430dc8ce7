"""Subjects that only the new documents have.

A group of like documents that holds far fewer old ones than chance would give it is a new subject
(Kulldorff's scan statistic). Clusters of all documents suggest where to look.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from gensim_drs.core.centroids import directions
from gensim_drs.core.duplicates import representatives
from gensim_drs.core.start import clustering
from gensim_drs.core.start.blend import word_share
from gensim_drs.core.start.space import Space
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Longs

from .similarity import Similarity

_FINE_SIZE, _MOST_FINE = 12, 1000
_LEADS, _ROUNDS = 25, 3
# A log likelihood ratio, which chance does not reach.
_LEAST_LOG_RATIO = 13
# A subject that has only grown keeps more than this part of the old documents that it is due.
_MOST_OLD = 0.4
# While a group grows, its edges are still rough.
_MOST_OLD_AT_FIRST = 0.6
# A file that dwells on an old subject surprises too, but its group takes in much of an old topic.
_MOST_TAKEN = 0.15


def new_subjects(
    corpus: PackedCorpus, vectors: Floats | None, is_new: np.ndarray, topics: Longs
) -> Longs:
    """A subject from 0 for some of the new documents, else -1. `topics` are by the old model."""
    sizes = np.bincount(topics[~is_new] + 1, minlength=2)[1:]
    kept, rows = np.unique(representatives(corpus, vectors), return_inverse=True)
    corpus, vectors = corpus.take(kept), None if vectors is None else directions(vectors[kept])
    new, topics, subjects = is_new[kept], topics[kept], np.full(len(kept), -1)
    if new.all() or not len(corpus.words):
        return subjects[rows]
    # A file on something else altogether gets several topics, about as large as the old ones.
    largest = int(2 * sizes.max() / np.mean(~new))
    similarity = Similarity(corpus, vectors)
    leads = _leads(corpus, vectors, new, len(sizes), largest)
    groups = [_grown(lead, similarity, new, largest) for lead in leads]
    for group in sorted(groups, key=lambda group: -_log_ratio_of(group, new)):
        free = group[subjects[group] < 0]
        is_surprising = 2 * len(free) > len(group) and _log_ratio_of(free, new) >= _LEAST_LOG_RATIO
        if is_surprising and _taken(free, new, topics) <= _MOST_TAKEN:
            subjects[free] = subjects.max() + 1
    return np.where(is_new, subjects[rows], -1)


def _taken(rows: Longs, is_new: np.ndarray, topics: Longs) -> float:
    """What share of its topics' old documents a group holds, on average over its members."""
    places = topics + 1  # -1 is no topic
    held = np.bincount(places[rows], ~is_new[rows], places.max() + 1)
    return float(np.mean((held / np.maximum(np.bincount(places, ~is_new), 1))[places[rows]]))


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


def _leads(
    corpus: PackedCorpus, vectors: Floats | None, is_new: np.ndarray, count: int, largest: int
) -> Iterator[Longs]:
    """The most surprising clusters that do not overlap. They are blind to which rows are new."""
    random, share = np.random.default_rng(0), word_share(corpus, vectors)
    corpus = corpus.over(np.unique(corpus.words))
    with single_threaded_libraries(), Runner(None) as runner:
        space = Space.of(corpus, vectors, share, count, random, runner)
        points, weights = space.neighbours.smooth(space.own_points, 1), space.weights()
        many = min(len(points) // _FINE_SIZE + 1, _MOST_FINE)
        fine = clustering.fine_clusters(points, weights, many, random, runner)
        sums = clustering.cluster_sums(points, weights, fine)
        clusters = np.eye(2 * len(sums) - 1, len(sums), dtype=bool)
        latest = np.arange(len(sums))
        for joined, (kept, gone) in enumerate(clustering.joins(sums), len(sums)):
            clusters[joined], latest[kept] = clusters[latest[[kept, gone]]].any(axis=0), joined
    new, old = (clusters @ np.bincount(fine, weights * side) for side in (is_new, ~is_new))
    ratios = _log_ratio(new, old, is_new) * (new + old <= largest)
    for _ in range(_LEADS):
        if ratios[best := ratios.argmax()] > 0:
            yield np.flatnonzero(clusters[best][fine] & (weights > 0))
            ratios[clusters[:, clusters[best]].any(axis=1)] = 0


def _grown(group: Longs, similarity: Similarity, is_new: np.ndarray, largest: int) -> Longs:
    """As many of the documents most like its new ones as make the group most surprising."""
    groups = [group]
    for _ in range(_ROUNDS):
        scores = similarity.to_group(group[is_new[group]])
        ranked = np.argsort(-scores, kind="stable")[: min(largest, np.count_nonzero(scores > 0))]
        if len(ranked):
            new, old = np.cumsum(is_new[ranked]), np.cumsum(~is_new[ranked])
            group = ranked[: _log_ratio(new, old, is_new, _MOST_OLD_AT_FIRST).argmax() + 1]
            groups.append(group)
    return max(groups, key=lambda group: _log_ratio_of(group, is_new))
