"""How true the report's names, intervals and findings are, and what masking hides.

python -m benchmarks.report [names] [intervals] [findings] [gadarian] [masking]
"""

import re
import sys
import warnings
from datetime import datetime
from importlib.metadata import distribution

import numpy as np

import gensim_drs
from guided_topics.report.statistics.ratings import Rating
from guided_topics.text.masking import masked

from .analyses import analysis_of
from .datasets import read_records
from .survey import coded_answers
from .tables import Rows, print_table

_RUNS = 300


def names() -> Rows:
    yield ["Texts", "Topics", "Phrases", "In a tenth of the texts", "Only a top word", "Neither"]
    sets = {
        "The survey": coded_answers()[0],
        "Banking77": [record["text"] for record in read_records("banking77")],
        "20 Newsgroups, a quarter": [
            record["text"].partition("\n\n")[2] for record in read_records("20newsgroups")[::4]
        ],
    }
    for name, texts in sets.items():
        folder, kinds = gensim_drs.fit_texts(texts), [0, 0, 0]
        for topic, members in zip(folder.topics, folder.results.members.T, strict=True):
            own = [texts[row].lower() for row in np.flatnonzero(members)]
            for phrase in topic.name.split(", "):
                uses = sum(bool(re.search(rf"\b{re.escape(phrase)}\b", text)) for text in own)
                kinds[
                    0 if uses >= len(own) / 10 else 1 if phrase in dict(topic.words[:5]) else 2
                ] += 1
        yield [name, len(folder.topics), sum(kinds), *kinds]


def intervals() -> Rows:
    """The later year has more of a site at which the topic is commoner, and no effect itself."""
    yield ["Texts", "Covered, adjusted", "Covered, not adjusted"]
    for size in (100, 1000):
        covered = np.zeros(2)
        for seed in range(_RUNS):
            random = np.random.default_rng(seed)
            is_late = random.random(size) < 0.5
            is_north = random.random(size) < np.where(is_late, 0.8, 0.3)
            members = random.random((size, 10)) < 0.05 + 0.25 * is_north[:, None]
            year, site = {"year": 2023.0 + is_late}, {"site": np.where(is_north, "n", "s")}
            for at, by in enumerate([year | site, year]):
                effects = analysis_of(members, by).effects[0]
                covered[at] += np.mean((effects.lows <= 0) & (effects.highs >= 0))
        yield [size, *(covered / _RUNS).tolist()]


def findings() -> Rows:
    """Thirty topics, five sites, twelve months and a rating, all unrelated."""
    yield ["Texts", "Reports with a false finding", "The same, without the correction"]
    for size in (300, 3000):
        false = np.zeros(2)
        for seed in range(_RUNS):
            random = np.random.default_rng(seed)
            by = {
                "site": random.choice(list("pqrst"), size, p=[0.03, 0.07, 0.1, 0.3, 0.5]),
                "date": [datetime(2024, month, 1) for month in random.integers(1, 13, size)],
            }
            rating = Rating("stars", random.choice([1.0, 4, 5], size, p=[0.1, 0.2, 0.7]))
            members = random.random((size, 30)) < np.geomspace(0.005, 0.3, 30)
            p_values = analysis_of(members, by, rating=rating).p_values
            # Holm's method rejects something exactly when Bonferroni's does.
            false += p_values.min() < 0.05 / np.array([len(p_values), 1])
        yield [size, *(false / _RUNS).tolist()]


def gadarian() -> Rows:
    """The topic that most uses "welfare", among three. The data are in topica's wheel."""
    file = distribution("topica").locate_file("topica/datasets/_data/gadarian.csv")
    yield ["Seed", "Topic", "Effect of the treatment", "Low", "High"]
    for seed in range(3):
        folder = gensim_drs.fit_texts(file, text_column="open.ended.response", topics=3, seed=seed)
        word = folder.preparation.vocabulary.index("welfare")
        topic = folder.topics[folder.model.get_topics()[:, word].argmax()]
        effects = folder.effects(["treatment", "pid_rep"])
        row = effects[(effects.topic == topic.id) & (effects.by == "treatment")].iloc[0]
        yield [seed, topic.name, row.effect, row.low, row.high]


def masking() -> Rows:
    yield ["Texts", "Have a mask"]
    for name, texts in [
        ("The survey", coded_answers()[0]),
        ("Banking77", [record["text"] for record in read_records("banking77")]),
    ]:
        yield [name, float(np.mean([a != b for a, b in zip(texts, masked(texts), strict=True)]))]


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for table in (names, intervals, findings, gadarian, masking):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            rows = table()
            print_table(table.__name__, next(rows), rows)
