"""Small, tight clusters inside each topic. A question is about one of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from math import ceil
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import fcluster
from scipy.sparse import csr_array

from gensim_drs.core.start.clustering import cluster_sums, nearest
from guided_topics import kernels
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Ids, Longs, unit_rows

_SIZE = 25
# The work for each answer grows with the square of this number, so a large corpus has large groups.
_MOST_GROUPS = 1500
# Ward's method takes the square of a topic's size, so it sees this many texts in all, and of one.
_SAMPLE, _LARGEST_SAMPLE = 30_000, 2000
# The length of a group's mean point, to this power, predicts its purity.
_PURITY_POWER = 3
_NEAR_COPY, _IS_EARLIER = 0.995, np.tri(_SIZE, k=-1, dtype=bool)
# Further texts of a group are no longer typical of it.
TYPICAL_TEXTS = 4


@dataclass(frozen=True)
class Groups:
    of_row: Ids
    """Each text's group, or -1."""
    firsts: Longs
    """The first row of each row's text."""
    members: list[Longs]
    """Each group's distinct texts as rows, the most typical first."""
    sizes: Longs
    """How many texts each has, with their repeats."""
    centres: Floats
    points: Floats
    """Each text's point, before smoothing."""
    purity: Floats
    """The expected share of each group's texts that have the subject of its most typical one."""

    @classmethod
    def of(cls, points: Floats, smoothed: Floats, topics: Longs, firsts: Longs, most: int) -> Self:
        """Cluster the texts of each topic into groups that hold at most `most` with their repeats.

        A text whose topic is -1 gets no group.
        """
        rows = np.flatnonzero((firsts == np.arange(len(firsts))) & (topics >= 0))
        copies = np.bincount(firsts, minlength=len(firsts))
        count = min(int(len(rows) / np.clip(most / 4, 1, _SIZE)), _MOST_GROUPS)
        members = [
            part
            for cluster in _clusters(smoothed, rows, topics[rows], count)
            for part in _cut(_by_typicality(cluster, points), copies, most)
        ]
        rows, lengths = np.concatenate([rows[:0], *members]), np.fromiter(map(len, members), int)
        of_row = np.full(len(topics), -1, np.int32)
        of_row[rows] = np.repeat(np.arange(len(members)), lengths)
        entries = np.ones(len(rows), np.float32), rows, np.append(0, lengths.cumsum())
        means = csr_array(entries, (len(members), len(topics))) @ smoothed
        means /= lengths[:, None]
        return cls(
            np.where(topics >= 0, of_row[firsts], -1),
            firsts,
            members,
            np.bincount(of_row[rows], copies[rows], len(members)).astype(np.int64),
            unit_rows(means),
            points,
            np.minimum(np.linalg.norm(means, axis=1), 0.997) ** _PURITY_POWER,
        )

    def __len__(self) -> int:
        return len(self.members)

    def typical_rows(self, group: int) -> list[int]:
        return self.members[group][:TYPICAL_TEXTS].tolist()

    def central_row(self, groups: Longs) -> int:
        """Find the text that best stands for these groups together."""
        points = self.points[[self.members[group][0] for group in groups]]
        return int(self.members[groups[np.argmax(points @ (self.sizes[groups] @ points))]][0])

    def centre(self, groups: Longs) -> Floats:
        """The direction of these groups' texts together, as one row."""
        return unit_rows(self.sizes[None, groups].astype(np.float32) @ self.centres[groups])

    def trimmed(
        self, leaving: Longs, staying: Longs, pulls: Floats, pinned: Longs, most: int
    ) -> Self:
        """Split the `leaving` groups, where they mix subjects.

        A text that is nearer to the centre of those `staying` than to all `pulls` joins the nearest
        of them, unless that would grow past `most`. A group keeps its most typical text, and the
        `pinned` rows.
        """
        rows = np.setdiff1d(np.concatenate([self.members[group][1:] for group in leaving]), pinned)
        with single_threaded_libraries():
            cosines = self.points[rows] @ np.vstack([pulls, self.centre(staying)]).T
            rows = rows[cosines.argmax(axis=1) == len(pulls)]
            hosts = staying[(self.points[rows] @ self.centres[staying].T).argmax(axis=1)]
        copies = np.bincount(self.firsts)[rows]
        has_room = (self.sizes + np.bincount(hosts, copies, len(self)) <= most)[hosts]
        rows, hosts = rows[has_room], hosts[has_room]
        of_row, members = self.of_row.copy(), [*self.members]
        of_row[rows] = hosts
        for group in np.union1d(leaving, hosts):
            own = members[group]
            members[group] = np.concatenate([own[of_row[own] == group], rows[hosts == group]])
        of_row = np.where(of_row >= 0, of_row[self.firsts], -1)
        sizes = np.bincount(of_row[of_row >= 0], minlength=len(self))
        return replace(self, of_row=of_row, members=members, sizes=sizes)


def _clusters(points: Floats, rows: Longs, topics: Longs, count: int) -> Iterator[Longs]:
    """Cut each topic's Ward tree at one height, so that a loose topic gets more of the clusters."""
    if not len(rows):
        return
    wholes, random = _by_label(rows, topics), np.random.default_rng(0)
    rate = min(1, _SAMPLE / len(rows), _LARGEST_SAMPLE / max(map(len, wholes)))
    samples = [np.sort(random.permutation(own)[: ceil(rate * len(own))]) for own in wholes]
    with Runner(None) as runner:
        trees = runner.results(*(partial(ward_tree, points[sample]) for sample in samples))
        heights = np.sort(np.concatenate([[0], *(tree[:, 2] for tree in trees)]))[::-1]
        height = heights[np.clip(count - len(wholes), 0, len(heights) - 1)]

        def clusters_in(own: Longs, sample: Longs, tree: Doubles) -> list[Longs]:
            labels = fcluster(tree, height, "distance") - 1 if len(tree) else np.zeros(1, np.int64)
            if len(sample) < len(own):
                sums = cluster_sums(points[sample], np.ones(len(sample), np.float32), labels)
                labels = nearest(points[own], sums, Runner(1))
            return _by_label(own, labels)

        each_topic = zip(wholes, samples, trees, strict=True)
        yield from chain(*runner.results(*(partial(clusters_in, *own) for own in each_topic)))


def ward_tree(points: Floats) -> Doubles:
    """As SciPy's linkage by Ward's method, for points of length 1."""
    count, joins = len(points), np.empty((len(points) - 1, 4))
    kernels.active.join_by_ward(points @ points.T, np.empty((count, count)), joins)
    order = np.argsort(joins[:, 2], kind="stable")
    nodes = np.append(np.arange(count), count + np.argsort(order))
    joins[:, :2] = np.sort(nodes[joins[:, :2].astype(int)], axis=1)
    return joins[order]


def _by_label(rows: Longs, labels: Longs) -> list[Longs]:
    order = np.argsort(labels, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(labels[order])) + 1)


def _by_typicality(rows: Longs, points: Floats) -> Longs:
    """A near copy of a more typical text would confirm nothing, so it comes after the others."""
    own = points.take(rows, axis=0)
    order = (-(own @ np.add.reduce(own))).argsort(kind="stable")
    rows, first = rows[order], own.take(order[:_SIZE], axis=0)
    are_copies = (first @ first.T > _NEAR_COPY) & _IS_EARLIER[: len(first), : len(first)]
    if np.count_nonzero(are_copies):
        rows[:_SIZE] = rows[are_copies.any(axis=1).argsort(kind="stable")]
    return rows


def _cut(rows: Longs, copies: Longs, most: int) -> Iterator[Longs]:
    """Yield parts that one answer may move. Only a text with over `most` copies exceeds that."""
    while len(rows):
        count = max(int(copies[rows[:most]].cumsum().searchsorted(most, "right")), 1)
        yield rows[:count]
        rows = rows[count:]
