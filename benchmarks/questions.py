"""Suggested questions against random ones, answered from the labels of 20 Newsgroups.

The simulated person picks the candidate from the anchor's group, and skips a question in which
both or neither are from it. A skip counts as an answer.
"""

from collections.abc import Callable, Iterator

import numpy as np

from gensim_drs import DrsLdaModel, suggest_triplets, triplets_from_labels

from .datasets import Split, newsgroups, topic_accuracy
from .tables import Rows, run_tables, spread

ANSWERS = (0, 100, 250, 500, 1000, 2000)
SEEDS = range(3)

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
    for total in ANSWERS:
        if model is not None:
            asked = np.vstack([asked, asker(data, model, asked, total - len(asked), random)])
        triplets = answer(asked, data.train_labels)
        model = DrsLdaModel(
            data.train, 20, data.dictionary, triplets=triplets, random_state=seed, workers=1
        )
        yield topic_accuracy(data, lambda bags, model=model: np.sqrt(model.transform(bags)))
    yield len(triplets) / len(asked)


def questions() -> Rows:
    """Accuracy by the number of answers."""
    data = newsgroups()
    yield ["Questions", *(f"{total:,}" for total in ANSWERS), "Not skipped"]
    for name, asker in ASKERS.items():
        runs = [list(interview(data, asker, seed)) for seed in SEEDS]
        yield [name, *map(spread, np.transpose(runs))]


if __name__ == "__main__":
    run_tables([questions], [], __doc__)
