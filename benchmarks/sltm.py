"""SLTM beside its peers and two controls, on one thread. See docs/sltm-benchmarks.md.

Run ``python -m benchmarks.sltm``, with the names of tables to run only those.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np
import spacy
from scipy import sparse
from scipy.stats import spearmanr
from sklearn import metrics as scores
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from guided_topics import metrics
from guided_topics.corpus import pack_corpus
from spacy_sltm import SltmModel, fitting

from . import datasets
from . import sltm_peers as peers
from .datasets import data_file, read_records
from .sltm_peers import Outcome, Part, Parts
from .tables import print_machine, print_table, timed

Fit = Callable[[Parts], Outcome]

SEEDS = (0, 1, 2)
# Coherence varies more from seed to seed.
TOPIC_SEEDS = range(10)


def without_siamese_epochs() -> AbstractContextManager:
    schedule = replace(fitting.SIAMESE_SCHEDULES["auto"], epochs=0)
    return mock.patch.dict(fitting.SIAMESE_SCHEDULES, auto=schedule)


def from_random_embeddings() -> AbstractContextManager:
    """The same start, but for noise of the same size in place of the topics' embeddings."""
    start_predictor = fitting.start_predictor

    def randomised(problem: Any, topics: Any, settings: Any) -> Any:
        predictor = start_predictor(problem, topics, settings)
        cells = predictor.embeddings != 0
        noise = np.random.default_rng(settings.seed).standard_normal(cells.sum())
        predictor.embeddings[cells] = noise * predictor.embeddings[cells].std()
        return predictor

    return mock.patch.object(fitting, "start_predictor", randomised)


# Each variant is a `method` and a context to fit in.
VARIANTS: dict[str, tuple[str, Callable[[], AbstractContextManager]]] = {
    "SLTM": ("auto", nullcontext),
    "control: no Siamese epochs": ("auto", without_siamese_epochs),
    "control: random embeddings": ("auto", from_random_embeddings),
    'SLTM, `method="paper"`': ("paper", nullcontext),
}


def split(name: str, seed: int) -> Parts:
    """60% to train, 20% to tune and 20% to test."""
    records = read_records(name)
    task, field = ("regression", "value") if name == "youtube" else ("classification", "label")
    order = np.random.default_rng(seed).permutation(len(records))
    train, dev, test = (
        Part([records[row]["text"] for row in rows], [records[row][field] for row in rows])
        for rows in np.split(order, [int(0.6 * len(order)), int(0.8 * len(order))])
    )
    return Parts(train, dev, test, task, seed)


def sltm(parts: Parts, variant: str = "SLTM") -> Outcome:
    method, context = VARIANTS[variant]
    nlp = spacy.blank("en")
    config = {"task": parts.task, "method": method, "seed": parts.seed, "workers": 1}
    pipe = nlp.add_pipe("sltm", config=config)
    started = time.perf_counter()
    with context():
        pipe.fit(*parts.train, dev=parts.dev)
    seconds = time.perf_counter() - started
    attribute = "sltm_value" if parts.task == "regression" else "sltm_label"
    return Outcome([doc._.get(attribute) for doc in nlp.pipe(parts.test.texts)], seconds, nlp)


def accuracy_of_topics(outcome: Outcome, test: Part) -> float:
    """Of labels read from W3 and the inferred topics, with no prediction stage."""
    if outcome.nlp is None or "sltm" not in outcome.nlp.pipe_names:
        return np.nan
    model = outcome.nlp.get_pipe("sltm").topic_model
    topics = np.array([doc._.sltm_topics for doc in outcome.nlp.pipe(test.texts)])
    chosen = np.array(model.labels)[(topics @ model.label_topics().T).argmax(axis=1)]
    return scores.accuracy_score(test.labels, chosen)


def contenders() -> dict[str, Fit]:
    return {name: partial(sltm, variant=name) for name in VARIANTS} | {
        "tf-idf, single words": peers.tfidf,
        "tf-idf, SLTM's kinds of feature": partial(peers.tfidf, extra_features=True),
    }


def isear() -> None:
    def measure(outcome: Outcome, parts: Parts) -> list[float]:
        return [
            scores.accuracy_score(parts.test.labels, outcome.predictions),
            scores.cohen_kappa_score(parts.test.labels, outcome.predictions),
            accuracy_of_topics(outcome, parts.test),
            outcome.seconds,
        ]

    fits = contenders() | {"`textcat`, bag of words": peers.textcat, "fastText": peers.fasttext}
    columns = {"Accuracy": ".3f", "Kappa": ".3f", "From topics alone": ".3f"}
    compare("ISEAR", fits, measure, columns | {"Training, s": ".2f"})


def annotation() -> None:
    """Ready-made ISEAR Docs a second. The pipelines take turns, so that noise hits both alike."""
    parts = split("isear", 0)
    pipelines = {"SLTM": sltm(parts).nlp, "`textcat`, bag of words": peers.textcat(parts).nlp}
    speeds: dict[str, list[float]] = {name: [] for name in pipelines}
    for _ in range(21):
        for name, nlp in pipelines.items():
            docs = [nlp.make_doc(text) for text in parts.train.texts]
            speeds[name].append(len(docs) / timed(list, nlp.pipe(docs))[1])
    rows = ([name, f"{np.median(runs):,.0f}", f"{max(runs):,.0f}"] for name, runs in speeds.items())
    print_table("Annotation", ["Model", "Docs/s, median of 21", "Best"], rows)


def youtube() -> None:
    def measure(outcome: Outcome, parts: Parts) -> list[float]:
        (predictions, seconds, _), truth = outcome, parts.test.labels
        error = scores.mean_absolute_error(truth, predictions)
        return [scores.r2_score(truth, predictions), error, seconds]

    compare("YouTube", contenders(), measure, {"R²": ".3f", "MAE": ".4f", "Training, s": ".2f"})


def word_similarity(vectors: Any) -> float:
    """Spearman's correlation with the MEN ratings, over the pairs in the vocabulary."""
    rows = [line.split() for line in data_file("wordsim_men.tsv").read_text().splitlines()]
    pairs = [(a, b, float(rating)) for a, b, rating in rows if a in vectors and b in vectors]
    cosines = [vectors.similarity(a, b) for a, b, _ in pairs]
    return spearmanr(cosines, [rating for _, _, rating in pairs]).statistic


@cache
def isear_counts() -> tuple[Any, list[str], list[str]]:
    """The whole set's counts, labels and words."""
    records = read_records("isear")
    vectorizer = CountVectorizer(stop_words="english", min_df=2)
    counts = vectorizer.fit_transform([record["text"] for record in records])
    return counts, [record["label"] for record in records], vectorizer.get_feature_names_out()


def coherence(word_topics: np.ndarray) -> list[float]:
    """NPMI at 5, 10 and 15 words, and the distinct share of the top 10."""
    top = metrics.top_words(word_topics, 15)
    means = [metrics.npmi(top[:, :count], isear_counts()[0]) for count in (5, 10, 15)]
    return [*means, metrics.distinct_share(top[:, :10])]


def topic_quality(variant: str, seed: int) -> list[float]:
    (method, context), (counts, labels, words) = VARIANTS[variant], isear_counts()
    fit = partial(SltmModel, counts, labels, id2word=words, method=method, workers=1)
    with context():
        small, large = (fit(num_topics=size, random_state=seed) for size in (20, 50))
    return [*coherence(small.get_topics()), word_similarity(large.to_keyed_vectors())]


def topics() -> None:
    columns = dict.fromkeys(["NPMI at 5", "at 10", "at 15", "Distinct", "MEN"], ".3f")
    rows = [
        summary(variant, columns, (topic_quality(variant, seed) for seed in TOPIC_SEEDS))
        for variant in VARIANTS
        if variant != "control: random embeddings"  # its topics are SLTM's
    ]
    lda = ([*coherence(peers.lda_topics(isear_counts()[0], 20, s)), np.nan] for s in TOPIC_SEEDS)
    rows.append(summary("tomotopy LDA, no labels", columns, lda))
    print_table("ISEAR topics", ["Model", *columns], rows)


def newsgroups() -> None:
    """Accuracy on 20 Newsgroups from counts of single words, with 5 labels a class and with all."""
    data = datasets.newsgroups()
    train, test = (pack_corpus(bags, len(data.dictionary)) for bags in (data.train, data.test))
    labels = np.array(data.train_labels, object)

    def few_labels(seed: int) -> np.ndarray:
        kept, generator = np.full(len(labels), None), np.random.default_rng(seed)
        for label in sorted(set(labels)):
            kept[generator.choice(np.flatnonzero(labels == label), 5, replace=False)] = label
        return kept

    def accuracy(name: str, known: np.ndarray, seed: int) -> float:
        if name not in VARIANTS:
            return scores.accuracy_score(data.test_labels, peers.svm(train, known, test))
        with VARIANTS[name][1]():
            model = SltmModel(train, known, random_state=seed, workers=1)
        return scores.accuracy_score(data.test_labels, model.predict(test))

    columns = {"5 labels a class": ".3f", "All labels": ".3f"}
    rows = (
        summary(
            name,
            columns,
            ([accuracy(name, few_labels(s), s), accuracy(name, labels, s)] for s in SEEDS),
        )
        for name in ("SLTM", "control: random embeddings", "tf-idf, linear SVM")
    )
    print_table("20 Newsgroups", ["Model", *columns], rows)


def memory() -> None:
    """Peak allocation during a fit of random 20-token documents, with 20 topics."""

    def measure(size: int) -> list[str]:
        generator = np.random.default_rng(0)
        cells = np.repeat(np.arange(size), 20), generator.integers(size, size=20 * size)
        counts = sparse.csr_array((np.ones(20 * size), cells), shape=(size, size))
        tracemalloc.start()
        SltmModel(counts, generator.integers(5, size=size), workers=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return [f"{number:,.0f}" for number in (size, peak / 1e6, 4 * size**2 / 1e6)]

    columns = ["Documents, and words", "Peak, MB", "A D × V table would be, MB"]
    print_table("Memory", columns, map(measure, (5_000, 20_000, 80_000)))


def summary(name: str, columns: dict[str, str], runs: Iterable[list[float]]) -> list[str]:
    """A row of the runs' means, with the first column's standard deviation."""
    table = np.array(list(runs))
    means = zip(table.mean(axis=0), columns.values(), strict=True)
    first, *rest = ["" if np.isnan(mean) else format(mean, style) for mean, style in means]
    return [name, f"{first} ± {table[:, 0].std(ddof=1):.3f}", *rest]


def compare(
    title: str, fits: dict[str, Fit], measure: Callable[..., list[float]], columns: dict[str, str]
) -> None:
    splits = [split(title.lower(), seed) for seed in SEEDS]
    rows = (
        summary(name, columns, (measure(fit(parts), parts) for parts in splits))
        for name, fit in fits.items()
    )
    print_table(title, ["Model", *columns], rows)


TABLES = {
    table.__name__: table for table in (isear, annotation, youtube, topics, newsgroups, memory)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TABLES):
        sys.exit(f"There is no table {unknown.pop()!r}. Choose from {', '.join(TABLES)}.")
    print_machine("spacy", "scikit-learn", "fasttext-wheel", "tomotopy")
    with threadpool_limits(1):
        for table in sys.argv[1:] or TABLES:
            TABLES[table]()
