"""Steps on a folder of 10,000 texts, with the labels standing in for a person.

python -m benchmarks.steering [edits] [corrections] [update]
"""

import sys

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score
from sklearn.metrics.cluster import contingency_matrix

from gensim_drs.folder import DrsFolder

from .labelled import Collection, collection
from .questions import fitted, title, written
from .tables import Rows, run_tables, timed

SIZE = 10_000
CASES = [("searchsnippets", False), ("banking77", False), ("banking77", True)]


def sample(name: str) -> Collection:
    return collection(name).take(np.arange(SIZE))


def topics_of(folder: DrsFolder) -> np.ndarray:
    """Each document's topic, by its permanent id."""
    return np.array([*folder.topic_ids, -1])[folder.results.main]


def edits() -> Rows:
    """Of the texts outside the topics that a step names, the share that stay; and its time."""
    yield ["Kept, time", "rename", "merge", "split", "drop", "add", "move"]
    for name, with_vectors in CASES:
        with fitted(data := sample(name), with_vectors) as folder:
            before, cells = topics_of(folder), []
            first, second = np.argsort(-np.bincount(before[before >= 0]))[:2].tolist()
            ids = data.rows[before == second][:20].tolist()
            for step, arguments, named in [
                ("rename", (first, "renamed"), [first]),
                ("merge", (first, second), [first, second]),
                ("split", (first,), [first]),
                ("drop", (first,), [first]),
                ("add", ("added", folder.topics[first].words[5][0]), []),
                ("move", (first, ids), [first, second]),
            ]:
                after, seconds = timed(getattr(folder, step), *arguments)
                kept = np.mean((before == topics_of(after))[~np.isin(before, named)])
                cells.append(f"{kept:.1%}, {seconds:.2f} s")
                folder = after.undo()
        yield [title(name, with_vectors), *cells]


def wanted_topics(labels: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """The topic that goes with each text's class, or -1."""
    classes, columns = linear_sum_assignment(contingency_matrix(labels, topics), maximize=True)
    matched = dict(zip(np.unique(labels)[classes], np.unique(topics)[columns], strict=True))
    return np.array([matched.get(label, -1) for label in labels])


def corrections() -> Rows:
    """Each step moves up to ten misplaced texts of one class. Accuracy is of all other texts."""
    counts = (0, 5, 10, 25)
    yield ["Accuracy, texts moved", *(f"{count} steps" for count in counts), "Worst step"]
    for name, with_vectors in [*CASES, ("stackoverflow", True)]:
        with fitted(data := sample(name), with_vectors) as folder:
            random, states = np.random.default_rng(0), [topics_of(folder)]
            for _ in range(counts[-1]):
                wanted = wanted_topics(data.labels, states[-1])
                wrong = random.permutation(np.flatnonzero((wanted != states[-1]) & (wanted >= 0)))
                rows = wrong[wanted[wrong] == wanted[wrong[0]]][:10]
                folder = folder.move(int(wanted[wrong[0]]), data.rows[rows].tolist())
                states.append(topics_of(folder))
        others = np.setdiff1d(np.arange(SIZE), folder.moved_rows)
        accuracies = [data.take(others).agreement(state[others])[0] for state in states]
        cells = [f"{accuracies[at]:.3f}, {np.mean(states[at] != states[0]):.1%}" for at in counts]
        yield [title(name, with_vectors), *cells, f"{np.diff(accuracies).min():+.4f}"]


def updated(data: Collection, with_vectors: bool, left_out: str | None) -> list[float]:
    """The share of old texts kept, the number of new topics, and the best one's F1."""
    is_new = (np.arange(SIZE) % 2 == 1) | (data.labels == left_out)
    old, new = (data.take(np.flatnonzero(rows)) for rows in (~is_new, is_new))
    with fitted(old, with_vectors) as folder:
        file = written(new, folder.path.parent / "more.csv")
        after = folder.update(file, embeddings=new.vectors if with_vectors else None)
        earlier, later = np.split(topics_of(after), [len(old.rows)])
        found = after.steps[-1].new_topics
        scores = [f1_score(new.labels == left_out, later == topic) for topic in found]
        return [np.mean(earlier == topics_of(folder)), len(found), max(scores, default=0)]


def update() -> Rows:
    """Half of the texts, without one class, and then the rest. Means over up to 15 classes."""
    yield ["Set", "Old texts kept", "New topics", "F1", "New topics with no class left out"]
    for name, with_vectors in [*CASES, ("clinc150", False), ("20newsgroups", False)]:
        data = sample(name)
        classes = np.random.default_rng(0).permutation(np.unique(data.labels))[:15]
        kept, count, f1 = np.mean([updated(data, with_vectors, each) for each in classes], axis=0)
        control = updated(data, with_vectors, None)[1]
        yield [title(name, with_vectors), f"{kept:.1%}", f"{count:.1f}", f"{f1:.2f}", control]


if __name__ == "__main__":
    run_tables([edits, corrections, update], sys.argv[1:], __doc__)
