"""The SLTM paper's Tables 2 to 8 and its sweep over α. See docs/papers.md.

Run ``python -m benchmarks.sltm_paper``, with any of these names to print only those:
table2 table3 table4 table5 table6 table7 table8 alpha
"""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn import metrics as scores

from guided_topics.evaluation import cooccurrence
from guided_topics.evaluation.words import word_similarity
from guided_topics.kernels.arrays import top_words
from spacy_sltm import SltmModel

from . import sltm_peers as peers
from . import sltm_topic_peers as topic_peers
from . import sltm_variants as ours
from .sltm_data import Parts, counted, rated_pairs, split
from .sltm_peers import Outcome
from .sltm_variants import EQUATION_8, NO_SIAMESE, OURS, PAPER, RANDOM_START
from .tables import Rows, run_tables, spread

Fit = Callable[[Parts], Outcome]

SEEDS = (0, 1, 2)
# Coherence varies more from seed to seed.
TOPIC_SEEDS = range(5)

_COHERENCE = ["NPMI at 5", "at 10", "at 15", "Distinct"]
_VECTORS = "en_core_web_md"


def summary(name: str, runs: Iterable[list[float]], decimals: int = 3) -> list[str]:
    columns = zip(*runs, strict=True)
    return [name, *("" if np.isnan(each[0]) else spread(each, decimals) for each in columns)]


def topic_model(name: str, variant: str, seed: int, num_topics: int = 20, **more: Any) -> SltmModel:
    counts, labels, words, task = counted(name)
    more |= {"id2word": words, "task": task, "num_topics": num_topics, "random_state": seed}
    return ours.model(counts, labels, variant, **more)


def coherence(topics: np.ndarray, counts: Any) -> list[float]:
    top = top_words(topics, 15)
    means = [cooccurrence.npmi(top[:, :size], counts) for size in (5, 10, 15)]
    return [*means, cooccurrence.distinct_share(top[:, :10])]


def main_score(outcome: Outcome, parts: Parts) -> float:
    score = scores.r2_score if parts.task == "regression" else scores.accuracy_score
    return score(parts.test.labels, outcome.predictions)


def _coherence_table(name: str) -> Rows:
    yield ["Model", *_COHERENCE]
    data = counted(name)
    for title, fit in (
        ("pLSA", topic_peers.plsa),
        ("LDA", topic_peers.lda),
        ("sLDA", topic_peers.slda),
    ):
        yield summary(title, (coherence(fit(data, s).topics, data.counts) for s in TOPIC_SEEDS))
    for variant in PAPER, OURS, NO_SIAMESE, EQUATION_8:
        models = (topic_model(name, variant, seed) for seed in TOPIC_SEEDS)
        yield summary(variant, (coherence(model.get_topics(), data.counts) for model in models))


def table2() -> Rows:
    return _coherence_table("isear")


def table3() -> Rows:
    return _coherence_table("youtube")


def table4() -> Rows:
    """Each label's top words. A peer's come from the topic that speaks most for the label."""
    yield ["Label", "sLDA", "Labelled LDA", PAPER, OURS]
    data = counted("isear")
    others = [fit(data, 0) for fit in (topic_peers.slda, topic_peers.labelled_lda)]
    tops = [
        top_words(topics, 5)[outputs(np.eye(len(topics))).argmax(axis=0)]
        for topics, _, outputs in others
    ]
    models = [topic_model("isear", variant, 0) for variant in (PAPER, OURS)]
    for row, label in enumerate(models[0].labels):
        lists = [[data.words[word] for word in top[row]] for top in tops]
        lists += [[word for word, _ in model.show_label(label, 5)] for model in models]
        yield [label, *map(" ".join, lists)]


def _shared_contenders() -> dict[str, Fit]:
    fits: dict[str, Fit] = {
        "SVM or SVR on counts": peers.svm,
        "LDA, then a linear model": partial(topic_peers.predict_by, topic_peers.lda),
        "sLDA": partial(topic_peers.predict_by, topic_peers.slda),
        "tf-idf, single words": peers.tfidf,
        "tf-idf, with our pairs and stems": partial(peers.tfidf, extra_features=True),
        "MiniLM, then a linear model": peers.minilm,
    }
    for variant in PAPER, OURS, NO_SIAMESE, RANDOM_START:
        fits[variant] = partial(ours.component, variant=variant)
    if find_spec(_VECTORS):
        fits[f"SLTM with the vectors of {_VECTORS}"] = partial(ours.component, vectors=_VECTORS)
    return fits


def table5() -> Rows:
    def measure(fit: Fit, parts: Parts) -> list[float]:
        outcome = fit(parts)
        kappa = scores.cohen_kappa_score(parts.test.labels, outcome.predictions)
        return [main_score(outcome, parts), kappa, ours.accuracy_of_topics(outcome.nlp, parts.test)]

    yield ["Model", "Accuracy", "Kappa", "Accuracy from topics alone"]
    fits = _shared_contenders() | {
        "SLTM by `nlp.update`": ours.update_loop,
        "Labelled LDA": partial(topic_peers.predict_by, topic_peers.labelled_lda),
        "Naive Bayes": peers.naive_bayes,
        "fastText": peers.fasttext,
        "`textcat`, bag of words": peers.textcat,
    }
    for name, fit in fits.items():
        yield summary(name, (measure(fit, split("isear", seed)) for seed in SEEDS))


def table6() -> Rows:
    yield ["Model", "R²", "MAE"]
    splits = [split("youtube", seed) for seed in SEEDS]
    for name, fit in _shared_contenders().items():
        runs = [(parts.test.labels, fit(parts).predictions) for parts in splits]
        errors = [scores.mean_absolute_error(*run) for run in runs]
        yield [name, spread([scores.r2_score(*run) for run in runs]), spread(errors, 4)]


def _similarity_table(name: str) -> Rows:
    """Over the pairs whose words are both in the vocabulary, which all the models share."""
    ratings = [rated_pairs(each) for each in ("men", "simlex999", "rarewords")]
    known = set(counted(name).words)
    ratings = [[pair for pair in pairs if known.issuperset(pair[:2])] for pairs in ratings]
    titles = zip(("MEN", "SimLex", "Rare"), map(len, ratings), strict=True)
    yield ["Model", *(f"{title}, {size} pairs" for title, size in titles)]
    fits = {
        "word2vec, gensim's defaults": partial(topic_peers.word2vec, name),
        "word2vec with subwords": partial(topic_peers.word2vec, name, subwords=True),
        "word2vec, 30 epochs of skip-gram": partial(topic_peers.word2vec, name, sg=1, epochs=30),
        "PPMI shifted by log 5, SVD": partial(topic_peers.ppmi, name, shift=5),
        "PPMI, SVD": partial(topic_peers.ppmi, name),
    }
    for variant in PAPER, OURS, NO_SIAMESE:
        fits[variant] = partial(topic_model, name, variant, num_topics=50)
    for title, fit in fits.items():
        runs = (
            [word_similarity(model, pairs)["spearman"] for pairs in ratings]
            for model in map(fit, SEEDS)
        )
        yield summary(title, runs)


def table7() -> Rows:
    return _similarity_table("isear")


def table8() -> Rows:
    return _similarity_table("youtube")


def alpha() -> Rows:
    def measure(variant: str, weight: float, seed: int) -> list[float]:
        topics = topic_model("isear", variant, seed, word_loss_weight=weight).get_topics()
        parts = split("isear", seed)
        outcome = ours.component(parts, variant, word_loss_weight=weight)
        return [*coherence(topics, counted("isear").counts), main_score(outcome, parts)]

    yield ["Model", "α", *_COHERENCE, "Accuracy"]
    for variant in PAPER, OURS:
        for weight in 0.1, 0.3, 0.5, 0.7, 0.9, 1.0:
            yield [variant, *summary(str(weight), (measure(variant, weight, s) for s in SEEDS))]


if __name__ == "__main__":
    tables = [table2, table3, table4, table5, table6, table7, table8, alpha]
    run_tables(tables, sys.argv[1:], __doc__)
