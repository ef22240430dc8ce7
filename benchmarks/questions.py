"""Questions, answered from the labels by a simulated person.

python -m benchmarks.questions [curve] [judges] [carry_over] [speed] [suggested]
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gensim_drs import DrsLdaModel, fit_file, fit_texts, suggest_triplets, triplets_from_labels
from gensim_drs.folder import DrsFolder
from guided_topics.files.writer import write_table

from .datasets import Split, newsgroups, topic_accuracy
from .labelled import NAMES, Collection, collection, texts_of
from .tables import Rows, run_tables, spread, timed

SEEDS = range(3)
QUESTIONS = (0, 100, 300)
TRIPLETS = (0, 100, 250, 500, 1000, 2000)
CASES = [
    ("banking77", True, 0),
    ("banking77", True, 0.1),
    ("clinc150", True, 0),
    ("clinc150", True, 0.1),
    ("stackoverflow", True, 0),
    ("stackoverflow", True, 0.1),
    ("searchsnippets", True, 0),
    ("tweets", True, 0),
    ("banking77", False, 0),
]


def title(name: str, with_vectors: bool, at_random: float = 0) -> str:
    parts = [NAMES.get(name, name), "MiniLM" if with_vectors else "words alone"]
    return ", ".join([*parts, f"{at_random:.0%} at random"] if at_random else parts)


def written(data: Collection, file: Path) -> Path:
    write_table(file, ["id", "text"], [(str(row), texts_of(data.name)[row]) for row in data.rows])
    return file


def fit(data: Collection, with_vectors: bool, scratch: Path, seed: int) -> DrsFolder:
    return fit_file(
        written(data, scratch / "texts.csv"),
        scratch / "out",
        topics=data.num_classes,
        embeddings=data.vectors if with_vectors else None,
        seed=seed,
        overwrite=True,
    )


@contextmanager
def fitted(data: Collection, with_vectors: bool, seed: int = 0) -> Iterator[DrsFolder]:
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        yield fit(data, with_vectors, Path(scratch), seed)


def asked(
    folder: DrsFolder, labels: np.ndarray, at_random: float = 0, judge: str | None = None
) -> Iterator[DrsFolder]:
    """The folder after each number of `QUESTIONS`. The person picks the first of the same class."""
    random = np.random.default_rng(folder.settings["seed"])
    for total in QUESTIONS:
        while len(folder.answers()) < total and (question := folder.question(judge)):
            matches = np.flatnonzero(labels[list(question.candidates)] == labels[question.row])
            choice = int(matches[0]) if len(matches) else None
            if random.random() < at_random:
                choice = random.choice([*range(len(question.candidates)), None])
            folder.answer(question, choice, judge)
        yield (folder := folder.refit())


def accuracies(name: str, with_vectors: bool, at_random: float, judge: str | None = None) -> list:
    """At each number of questions; and at the end, the numbers of topics and of questions."""
    data, runs = collection(name), []
    for seed in SEEDS:
        with fitted(data, with_vectors, seed) as folder:
            states = list(asked(folder, data.labels, at_random, judge))
            scores = [data.agreement(state.record.assignments)[0] for state in states]
            runs.append([*scores, len(states[-1].topics), len(folder.answers())])
    *scores, topics, questions = np.mean(runs, axis=0)
    return [*scores, f"{topics:.0f} for {data.num_classes}", f"{questions:.0f}"]


def curve() -> Rows:
    yield ["Accuracy, by questions", *map(str, QUESTIONS), "Topics", "Asked"]
    for case in CASES:
        yield [title(*case), *accuracies(*case)]


def judges() -> Rows:
    """The simulated person answers under a model's name, so that nothing is presumed of it."""
    yield ["Answers at random", *map(str, QUESTIONS), "Topics", "Asked"]
    for at_random in (0, 0.1, 0.25, 1):
        yield [f"{at_random:.0%}", *accuracies("banking77", True, at_random, "simulated")]


def carried(name: str, with_vectors: bool, seed: int) -> list[float]:
    """The gains on the fitted texts, on the other fifth, and of a fresh fit on the answers."""
    whole = collection(name)
    data, rest = map(whole.take, np.split(np.arange(len(whole.rows)), [len(whole.rows) * 4 // 5]))
    texts, vectors = [texts_of(name)[row] for row in rest.rows], rest.vectors

    def scores(folder: DrsFolder) -> np.ndarray:
        unseen = folder.annotate(texts, vectors if with_vectors else None).main
        return np.array([data.agreement(folder.record.assignments)[0], rest.agreement(unseen)[0]])

    with fitted(data, with_vectors, seed) as folder:
        *_, last = asked(folder, data.labels)
        afresh = fit(data, with_vectors, folder.path.parent, seed)
        return [*(scores(last) - scores(folder)), (scores(afresh) - scores(folder))[0]]


def carry_over() -> Rows:
    yield [f"Gain from {QUESTIONS[-1]} questions", "Fitted texts", "Unseen texts", "A fresh fit"]
    for case in ("banking77", True), ("banking77", False):
        yield [title(*case), *np.mean([carried(*case, seed) for seed in SEEDS], axis=0)]


def speed() -> Rows:
    """Beyond the set's size, a text is two of its class joined, and its vector is their sum."""
    yield ["Texts", "First question", "Answer and next question, median", "Slowest", "Refit"]
    data, random = collection("banking77"), np.random.default_rng(0)
    by_class = np.argsort(data.labels, kind="stable")
    for size in 10_000, 100_000:
        at = random.integers(len(by_class) - 8, size=size)
        pairs = by_class[np.column_stack([at, at + random.integers(1, 9, size)])]
        texts = [" ".join(texts_of(data.name)[row] for row in pair) for pair in data.rows[pairs]]
        with warnings.catch_warnings(action="ignore"):
            folder = fit_texts(texts, topics=77, embeddings=data.vectors[pairs].sum(axis=1))
        (question, first), labels, times = timed(folder.question), data.labels[pairs[:, 0]], []
        while question and len(times) < QUESTIONS[-1]:
            matches = np.flatnonzero(labels[list(question.candidates)] == labels[question.row])
            answering = timed(folder.answer, question, matches[0] if len(matches) else None)[1]
            question, choosing = timed(folder.question)
            times.append(1000 * (answering + choosing))
        cells = f"{np.median(times):.0f} ms", f"{max(times):.0f} ms"
        yield [f"{size:,}", f"{first:.1f} s", *cells, f"{timed(folder.refit)[1]:.1f} s"]


Asker = Callable[[Split, DrsLdaModel, np.ndarray, int, np.random.Generator], np.ndarray]

ASKERS: dict[str, Asker] = {
    "Random": lambda data, model, asked, n, random: np.array(
        [random.choice(len(data.train), 3, replace=False) for _ in range(n)]
    ),
    "Suggested": lambda data, model, asked, n, random: suggest_triplets(
        model, data.train, n, asked=asked, random_state=random
    ),
    "Drawn from the labels, so never skipped": lambda data, model, asked, n, random: (
        triplets_from_labels(data.train_labels, n, random_state=random)
    ),
}


def answer(questions: np.ndarray, labels: list[str]) -> np.ndarray:
    anchor, first, second = np.array(labels)[questions].T
    ordered = np.where((anchor == first)[:, None], questions, questions[:, [0, 2, 1]])
    return ordered[(anchor == first) != (anchor == second)]


def interview(data: Split, asker: Asker, seed: int) -> Iterator[float]:
    """The accuracy after each number of answers, and last the share that were not skipped."""
    random, asked, model = np.random.default_rng(seed), np.empty((0, 3), int), None
    for total in TRIPLETS:
        if model is not None:
            asked = np.vstack([asked, asker(data, model, asked, total - len(asked), random)])
        triplets = answer(asked, data.train_labels)
        model = DrsLdaModel(
            data.train, 20, data.dictionary, triplets=triplets, random_state=seed, workers=1
        )
        yield topic_accuracy(data, lambda bags, model=model: np.sqrt(model.transform(bags)))
    yield len(triplets) / len(asked)


def suggested() -> Rows:
    """Triplets for a fresh fit of 20 Newsgroups. A question needs just one right candidate."""
    data = newsgroups()
    yield ["Questions", *(f"{total:,}" for total in TRIPLETS), "Not skipped"]
    for name, asker in ASKERS.items():
        runs = [list(interview(data, asker, seed)) for seed in SEEDS]
        yield [name, *map(spread, np.transpose(runs))]


if __name__ == "__main__":
    run_tables([curve, judges, carry_over, speed, suggested], sys.argv[1:], __doc__)
