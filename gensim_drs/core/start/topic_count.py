"""How many topics a corpus holds: as many groups as its graph of neighbours falls into."""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gensim_drs.core.duplicates import representatives
from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats
from guided_topics.sharding.shards import Shards

from . import clustering
from .blend import word_share
from .first_topics import StartSample
from .space import Space

MOST_TOPICS = 300
_LEAST_DOCUMENTS_PER_TOPIC = 10
# How many times modularity counts the links that chance would give, by its own peak. Clear groups
# bear a finer split, and where there are hardly any, a coarse split tells nothing.
_CLEARNESS, _RESOLUTIONS = (0.4, 0.82, 0.93), (0.85, 0.6, 1.05)
# A text of very few words has one narrow subject, and shares chance words with other subjects.
_BREVITY, _FINER = (0.8, 1), (1, 2.5)
# The best score is a broad plateau, so the choice is the middle of the counts within this of it.
_PLATEAU = 0.005


class Choice(NamedTuple):
    num_topics: int
    reason: str


def choose_num_topics(corpus: Shards, embeddings: Floats | None, num_seeded: int) -> Choice:
    """The same for every `random_state`, so that fits can be compared."""
    if not corpus.size.entries:
        return Choice(max(num_seeded, 1), "The documents hold no words to choose by.")
    site = corpus.site
    rows = StartSample.draw(corpus, np.empty((0, 3), np.int32), MOST_TOPICS, 0).rows
    vectors = None if embeddings is None else embeddings[rows]
    choose = site.share(partial(_choice, embeddings=vectors, workers=site.runner.workers))
    count, reason = site.fetch(site.run(operator.call, choose, corpus.take(rows)))
    if not num_seeded:
        return Choice(count, reason)
    # A seeded subject is often one of the groups found, and as often a part of one.
    total = max(count + num_seeded // 2, num_seeded + (count + 1) // 2)
    own = f"Chose {total} topics: {num_seeded} seeded and {total - num_seeded} more."
    return Choice(total, f"{own} {reason.replace('Chose', 'The texts alone suggest', 1)}")


def _choice(sample: PackedCorpus, embeddings: Floats | None, workers: int) -> Choice:
    share = word_share(sample, embeddings)
    rows = np.unique(representatives(sample, embeddings if share < 1 else None))
    sample = sample.take(rows)
    sample = sample.over(np.unique(sample.words))
    vectors = None if embeddings is None else embeddings[rows]
    most = min(len(sample) // _LEAST_DOCUMENTS_PER_TOPIC, MOST_TOPICS)
    if most < 2:
        return Choice(1, "Chose 1 topic, since there are too few different documents for more.")
    with single_threaded_libraries(), Runner(workers) as runner:
        random = np.random.default_rng(0)
        space = Space.of(sample, vectors, share, min(most // 10 + 1, 50), random, runner)
        inside, by_chance = _links_inside(space, most, random, runner)
    if len(inside) < 2:
        return Choice(1, "Chose 1 topic, since the documents do not fall into groups.")

    resolution = np.interp(np.max(inside - by_chance), _CLEARNESS, _RESOLUTIONS)
    scores = inside - resolution * np.interp(space.brevity, _BREVITY, _FINER) * by_chance
    good = np.flatnonzero(scores[1:] >= scores[1:].max() - _PLATEAU) + 2
    count = round(float(np.sqrt(good[0] * good[-1])))
    return Choice(
        count,
        f"Chose {count} topics, of up to {len(inside)}: they keep {inside[count - 1]:.0%} of the "
        f"links between similar documents inside a topic, where chance would keep "
        f"{by_chance[count - 1]:.0%}. More would part similar documents, and fewer would join "
        "unrelated ones.",
    )


def _links_inside(
    space: Space, most: int, random: np.random.Generator, runner: Runner
) -> tuple[Doubles, Doubles]:
    """For 1, 2, 3… clusters: the share of links within clusters, and what chance would give."""
    points, weights = space.points, space.weights()
    labels = clustering.fine_clusters(points, weights, most, random, runner)
    labels = np.unique(labels, return_inverse=True)[1]
    members = csr_array((weights, labels, np.arange(len(labels) + 1)))
    links = (members.T @ space.neighbours.links @ members).toarray().astype(np.float64)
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
