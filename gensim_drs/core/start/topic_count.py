"""How many topics a corpus holds: as many groups as its graph of neighbours falls into."""

import operator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gensim_drs.core.space import DocumentSpace
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Ids
from guided_topics.sharding.shards import Shards

from . import clustering
from .first_topics import DistinctDocuments, StartSample

MOST_TOPICS = 300
_LEAST_DOCUMENTS_PER_TOPIC = 10
# The space is made for this many topics, since the true number is not yet known.
_TYPICAL_TOPICS = 40
# Modularity has its usual resolution for texts of up to this many words. Longer texts have broader
# subjects, and it falls to a half for them.
_SHORT_LENGTH = 5
# The best score is a broad plateau, so the choice is the middle of the counts within this of it.
_PLATEAU = 0.005


class AtLeast(NamedTuple):
    """As `num_topics`, this is "auto" with room for so many labels."""

    labels: int


class TopicCount(NamedTuple):
    num_topics: int
    reason: str
    sample: StartSample | None = None
    """It has the graph of neighbours, which the fit need not build again."""


def choose_num_topics(
    corpus: Shards, triplets: Ids, embeddings: Floats | None, num_seeded: int, num_labels: int
) -> TopicCount:
    """The choice is the same for every `random_state`, so that fits can be compared."""
    if not corpus.size.entries:
        return TopicCount(max(num_seeded, 1), "The documents hold no words to choose by.")
    executor, sample = corpus.executor, StartSample.draw(corpus, triplets, MOST_TOPICS, 0)
    distinct = sample.distinct(executor, corpus.take(sample.rows), embeddings)
    found = executor.run(_choice, distinct, executor.runner.workers)
    count, reason = executor.fetch(executor.run(operator.getitem, found, 0))
    sample = sample._replace(known=executor.run(operator.getitem, found, 1))

    suggestion = reason.replace("Chose", "The texts alone suggest", 1)
    if num_seeded:
        # A seeded subject is often one of the groups found, and as often a part of one.
        count = max(count + num_seeded // 2, num_seeded + (count + 1) // 2)
        reason = (
            f"Chose {count} topics: {num_seeded} seeded and {count - num_seeded} more. {suggestion}"
        )
    if count < num_labels:
        count = num_labels
        reason = f"Chose {count} topics, to leave room for the {count} labels. {suggestion}"
    return TopicCount(count, reason, sample)


def _choice(sample: DistinctDocuments, workers: int) -> tuple[tuple[int, str], DistinctDocuments]:
    most = min(len(sample.corpus) // _LEAST_DOCUMENTS_PER_TOPIC, MOST_TOPICS)
    if most < 2:
        return (1, "Chose 1 topic, since there are too few different documents for more."), sample
    corpus = sample.corpus.over(np.flatnonzero(np.bincount(sample.corpus.words)))
    with single_threaded_libraries(), Runner(workers) as runner:
        space = DocumentSpace.of(
            corpus, sample.embeddings, sample.encoder_trust, _TYPICAL_TOPICS, runner
        )
        inside, by_chance = _links_inside(space, most, runner)
    sample = sample._replace(links=space.graph.links)
    if len(inside) < 2:
        return (1, "Chose 1 topic, since the documents do not fall into groups."), sample

    brevity = _SHORT_LENGTH * len(corpus) / max(len(corpus.words), 1)
    # Only an encoder can tell apart the narrow subjects of the shortest texts.
    resolution = np.clip(brevity if brevity < 1 else brevity ** (3 * space.encoder_share), 0.5, 3)
    modularity = (inside - resolution * by_chance)[1:]
    good = np.flatnonzero(modularity >= modularity.max() - _PLATEAU) + 2
    count = round(float(np.sqrt(good[0] * good[-1])))
    reason = (
        f"Chose {count} topics, of up to {len(inside)}: they keep {inside[count - 1]:.0%} of the "
        f"links between similar documents inside a topic, where chance would keep "
        f"{by_chance[count - 1]:.0%}. More would part similar documents, and fewer would join "
        "unrelated ones."
    )
    return (count, reason), sample


def _links_inside(space: DocumentSpace, most: int, runner: Runner) -> tuple[Doubles, Doubles]:
    """For 1, 2, 3… clusters: the share of links within clusters, and what chance would give."""
    points, weights = space.smoothed, space.weights()
    labels = clustering.fine_clusters(points, weights, most, np.random.default_rng(0), runner)
    labels = np.unique(labels, return_inverse=True)[1]
    members = csr_array((weights, labels, np.arange(len(labels) + 1)))
    links = (members.T @ space.graph.links @ members).toarray().astype(np.float64)
    links /= max(links.sum(), 1e-20)
    ends = links.sum(axis=1)
    inside, by_chance = [links.trace()], [ends @ ends]
    for kept, gone in clustering.joins(clustering.cluster_sums(points, weights, labels)):
        inside.append(inside[-1] + 2 * links[kept, gone])
        by_chance.append(by_chance[-1] + 2 * ends[kept] * ends[gone])
        links[kept] += links[gone]
        links[:, kept] += links[:, gone]
        ends[kept] += ends[gone]
    return np.array(inside[::-1]), np.array(by_chance[::-1])
