"""Which documents and words a new topic gets, and how topics are related."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from gensim_drs.core.counts import Counts, State
from gensim_drs.core.duplicates import representatives
from gensim_drs.core.inference import Inferrer
from gensim_drs.core.space import DocumentSpace
from gensim_drs.core.start.spectral import spectral_memberships
from guided_topics.core.checks import whole_number
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Longs, unit_rows

from .states import with_counts_moved, with_embeddings_moved


def parts_of(members: PackedCorpus, vectors: Floats | None, count: int, state: Counts) -> Longs:
    """Cluster a topic's documents, as a fit of them alone would. Part 0 is the largest."""
    count = whole_number("The number of parts", count, 2, MAX_COLUMNS - len(state.sstats))
    kept, rows = np.unique(representatives(members, vectors), return_inverse=True)
    if len(kept) < count or not len(members.words):
        raise _too_alike(len(members), count)
    corpus = members.take(kept).over(np.flatnonzero(members.frequencies()))
    vectors = None if vectors is None else vectors[kept]
    with Runner(None) as runner:
        space = DocumentSpace.of(corpus, vectors, state.encoder_trust, count, runner)
        labels = spectral_memberships(space, count, 0, runner).argmax(axis=1)
    if len(set(labels)) < count:
        raise _too_alike(len(members), count)
    by_size = np.argsort(-np.bincount(labels[rows]), kind="stable")
    return np.argsort(by_size)[labels[rows]]


def _too_alike(size: int, count: int) -> ValueError:
    return ValueError(
        f"The topic's documents ({size:,}) are too few or too alike for {count} parts."
    )


def added_state(
    state: State,
    inferrer: Inferrer,
    corpus: PackedCorpus,
    vectors: Floats | None,
    rows: Longs,
    topics: Floats,
) -> State:
    """Give the last topic, which is empty, what sets these `rows` apart from the others.

    `topics` are the rows' shares of the other topics, by `inferrer`. Their everyday words stay
    where they are, or the new topic would draw every text that has them.
    """
    members = corpus.take(rows)
    inside, overall = (np.bincount(c.words, c.counts, c.num_terms) for c in (members, corpus))
    outside = np.maximum(overall - inside, 0)
    by_chance = outside * inside.sum() / max(outside.sum(), 1)
    own = np.maximum(1 - by_chance / np.maximum(inside, 1e-9), 0)

    taken, given = np.zeros((2, *state.sstats.shape))
    taken[:-1], given[-1] = inferrer.word_counts(members, topics) * own, inside * own
    changes = np.zeros((len(rows), len(given)), np.float32)
    changes[np.arange(len(rows)), topics.argmax(axis=1)], changes[:, -1] = -1, 1
    state = with_counts_moved(state, taken, given)
    return with_embeddings_moved(state, None if vectors is None else vectors[rows], changes)


def tree(state: Counts) -> Doubles:
    """Average linkage on the cosine distance between topics' words, and any centroids."""
    if len(state.sstats) < 2:
        return np.empty((0, 4))
    # Roots keep the commonest words from deciding alone.
    spaces = [np.sqrt(np.maximum(state.sstats, 0))]
    if centroids := state.meanings:
        mean = centroids.sums.sum(axis=0) / max(centroids.sizes.sum(), 1e-9)
        spaces.append(centroids.sums - np.outer(centroids.sizes, mean))
    with single_threaded_libraries():
        cosines = np.mean([points @ points.T for points in map(unit_rows, spaces)], axis=0)
    return linkage(squareform(np.clip(1 - cosines, 0, 1), checks=False), "average")
