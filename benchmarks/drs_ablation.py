"""What each part of the DRS fit adds. A part is taken out by a setting.

python -m benchmarks.drs_ablation [start] [triplets] [rounds]
"""

import sys
from typing import Any

import numpy as np

from gensim_drs import triplets_from_labels
from gensim_drs.core.start.settings import StartSettings

from .labelled import NAMES, Collection, collection
from .short_texts import both_shown, fit
from .tables import Rows, run_tables


def accuracy(data: Collection, with_vectors: bool, settings: dict[str, Any], **more: Any) -> float:
    vectors = data.vectors if with_vectors else None
    model = fit(data, 0, embeddings=vectors, init=StartSettings(**settings), **more)
    return data.agreement(model.transform(data.counts, vectors).argmax(axis=1))[0]


def start() -> Rows:
    names = ["stackoverflow", "tweets", "banking77", "20newsgroups"]
    cases = [(name, False) for name in names] + [(name, True) for name in names[:3]]
    yield ["Taken out", *(NAMES[name] + (", MiniLM" if both else "") for name, both in cases)]
    for part, settings in {
        "Nothing": {},
        "Topicality": {"topicality_power": 0},
        "Words beside the encoder": {"word_share": 0},
        "Balancing of links": {"few_documents": 0},
        "Smoothing": {"smoothing_steps": 0},
        "Dissolving": {"surplus": 0},
        "Its rule for uneven sizes": {"most_margin_power": 1},
        "Naive Bayes EM": {"em_rounds": 0},
        "The neighbours' evidence": {"neighbour_evidence": 0},
        "The encoder's evidence": {"encoder_evidence": 0},
    }.items():
        yield [part, *(accuracy(collection(name), both, settings) for name, both in cases)]


def triplets() -> Rows:
    """On Banking77: 1,024 triplets from all labels, or 5,000 from five labels a class."""
    data = collection("banking77")
    ranks = np.cumsum(data.labels[:, None] == np.unique(data.labels), axis=0)
    is_few = ranks[range(len(ranks)), np.unique(data.labels, return_inverse=True)[1]] <= 5
    sparse = triplets_from_labels(data.labels, 1024, random_state=0)
    examples = triplets_from_labels(np.where(is_few, data.labels, None), 5000, random_state=0)
    cases = (False, sparse), (True, sparse), (False, examples)
    yield ["Taken out", "1,024 triplets", "The same, MiniLM", "Five labels a class"]
    for part, settings in {
        "Nothing": {},
        "The metric": {"metric_stretch": 0},
        "Closer pairs as links": {"closer_link_weight": 0},
        "Must-links in merges": {"must_link_weight": 0},
        "Anchoring on examples": {"example_share": 0},
    }.items():
        yield [part, *(accuracy(data, both, settings, triplets=given) for both, given in cases)]


def rounds() -> Rows:
    """A quarter of each set is held out for the perplexity. A fifth of the triplets are wrong."""
    yield ["Set", "Rounds", "Accuracy", "Perplexity", "Mixtures", "Size error", "With triplets"]
    for name in "stackoverflow", "20newsgroups":
        whole = collection(name)
        cut = len(whole.rows) * 3 // 4
        data = whole.take(np.arange(cut), least_documents=0)
        given = triplets_from_labels(data.labels, 10_000, random_state=0)
        given[:2000] = given[:2000, [0, 2, 1]]
        for settings in {"iterations": 1}, {}, {"iterations": 30, "tolerance": 0}:
            model = fit(data, 0, **settings)
            shares = model.transform(data.counts)
            yield [
                NAMES[name],
                f"{len(model.history)}{'' if settings else ', the default'}",
                data.agreement(shares.argmax(axis=1))[0],
                f"{model.perplexity(whole.counts[cut:]):,.0f}",
                both_shown(data, model),
                data.size_error(shares),
                accuracy(data, False, {}, triplets=given, **settings),
            ]


if __name__ == "__main__":
    run_tables([start, triplets, rounds], sys.argv[1:], __doc__)
