"""Chinese reviews of ten kinds of product, cut into words and into characters.

python -m benchmarks.languages
"""

import numpy as np

from gensim_drs import DrsLdaModel
from guided_topics.text.preparation import Preparation, TextOptions
from spacy_sltm import SltmModel

from .datasets import read_records
from .labelled import Collection
from .tables import Rows, print_machine, print_table, spread

SEEDS = range(3)
UNITS = {"Words": TextOptions("zh"), "Characters": TextOptions("zh", rule=1)}


def rows() -> Rows:
    records = read_records("shopping_chinese")
    texts, labels = ([record[name] for record in records] for name in ("text", "label"))
    for unit, options in UNITS.items():
        preparation, counts = Preparation.learn(texts, options, progress=False)
        words = np.array(preparation.vocabulary)
        data = Collection(unit, np.arange(len(texts)), counts, np.array(labels), words)
        scores = np.array([[*clustered(data, seed), classified(data, seed)] for seed in SEEDS])
        yield [unit, *map(spread, scores.T.tolist())]


def clustered(data: Collection, seed: int) -> tuple[float, float]:
    model = DrsLdaModel(data.counts, num_topics=data.num_classes, random_state=seed)
    return data.agreement(model.transform(data.counts).argmax(axis=1))


def classified(data: Collection, seed: int) -> float:
    """Accuracy on a random half, with the labels of the other."""
    train, test = np.array_split(np.random.default_rng(seed).permutation(data.rows), 2)
    model = SltmModel(data.counts[train], data.labels[train], random_state=seed)
    return float(np.mean(model.predict(data.counts[test]) == data.labels[test]))


if __name__ == "__main__":
    print_machine("spacy", "jieba")
    print_table("Chinese reviews", ["Unit", "DRS accuracy", "DRS NMI", "SLTM accuracy"], rows())
