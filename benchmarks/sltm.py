"""SLTM beyond its paper, on one thread. See docs/benchmarks.md.

Run ``python -m benchmarks.sltm``, with any of these names to print only those tables:
ablation newsgroups imdb untuned speed other_texts scaling
"""

import copy
import gc
import sys
import tracemalloc
from collections import deque
from collections.abc import Iterator
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import spacy
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from spacy.attrs import ORTH, SPACY

from guided_topics.core.corpus import pack_corpus
from guided_topics.text.alignment import among_pieces

from . import datasets, drs_peers
from . import sltm_peers as peers
from . import sltm_variants as ours
from .datasets import Split
from .routed import task
from .sltm_data import split, word_counter
from .sltm_paper import SEEDS, coherence, main_score, summary
from .sltm_variants import NO_PRETRAINING, NO_PSEUDO_LABELS, NO_SIAMESE, OURS, PAPER, RANDOM_START
from .tables import Rows, cpu_timed, run_tables, spread, timed

_SVM = LinearSVC(random_state=0), {"C": [0.1, 0.3, 1, 3]}
_BAYES = MultinomialNB(), {"alpha": [0.01, 0.03, 0.1, 0.3]}
_RATES = "`pipe`: new Docs/s", "met before", "One at a time", "met before"
_OTHER_TEXTS = (
    ("Banking77", "banking77", 3000),
    ("IMDB", "imdb", 500),
    ("20 Newsgroups", "20newsgroups", 500),
)


def tuned(model: Any, grid: dict[str, list], features: Any, labels: Any, seed: int) -> Any:
    """Choose the setting on a fifth of the labelled documents, then fit on them all."""
    held_out = ShuffleSplit(1, test_size=0.2, random_state=seed)
    return GridSearchCV(model, grid, cv=held_out).fit(features, labels)


def by_tfidf(model: Any, grid: dict[str, list], data: Split, seed: int) -> np.ndarray:
    size, (rows, labels) = len(data.dictionary), data.labelled()
    train, test = (pack_corpus(bags, size).matrix() for bags in (data.train, data.test))
    weigh = TfidfTransformer(sublinear_tf=True).fit(train).transform
    return tuned(model, grid, weigh(train)[rows], labels, seed).predict(weigh(test))


def by_sltm(variant: str, data: Split, seed: int) -> np.ndarray:
    return ours.model(data.train, data.train_labels, variant, random_state=seed).predict(data.test)


def accuracies(predict: Any, data: Split, labels_a_class: int | None) -> str:
    cases = (data.with_few_labels(labels_a_class, s) if labels_a_class else data for s in SEEDS)
    runs = map(predict, cases, SEEDS)
    return spread([accuracy_score(data.test_labels, predictions) for predictions in runs])


_PEERS = {
    "tf-idf, linear SVM": partial(by_tfidf, *_SVM),
    "Naive Bayes": partial(by_tfidf, *_BAYES),
    "Naive Bayes with EM": drs_peers.naive_bayes_em,
}


def ablation() -> Rows:
    yield ["Model", "ISEAR accuracy", "YouTube R²"]
    splits = [[split(name, seed) for name in ("isear", "youtube")] for seed in SEEDS]
    for variant in ours.VARIANTS:
        if variant not in (NO_PSEUDO_LABELS, NO_PRETRAINING):  # they concern unlabelled text
            runs = ([main_score(ours.component(p, variant), p) for p in both] for both in splits)
            yield summary(variant, runs)


def newsgroups() -> Rows:
    """From counts of single words. With few labels, the other training posts are unlabelled."""
    yield ["Model", "5 labels a class", "20 labels a class", "All labels", "All, without quotes"]
    data = datasets.newsgroups()
    cases = [(data, 5), (data, 20), (data, None), (datasets.newsgroups(quotes=False), None)]
    for name, predict in ({OURS: partial(by_sltm, OURS)} | _PEERS).items():
        yield [name, *(accuracies(predict, *case) for case in cases)]
    for variant in NO_PSEUDO_LABELS, NO_PRETRAINING, RANDOM_START:
        yield [variant, accuracies(partial(by_sltm, variant), data, 5), None, None, None]


def imdb() -> Rows:
    """The 25,000 labelled reviews of each part, as Docs."""
    yield ["Model", "Accuracy", "Fit after tokenizing, CPU s"]
    records, nlp = datasets.read_records("imdb"), spacy.blank("en")
    parts = [[record for record in records if record["split"] == s] for s in ("train", "test")]
    train, test = ([nlp.make_doc(record["text"]) for record in part] for part in parts)
    labels, truth = ([str(record["label"]) for record in part] for part in parts)

    runs = []
    for seed in SEEDS:
        pipe = nlp.add_pipe("sltm", f"seed{seed}", config={"seed": seed, "workers": 1})
        seconds = cpu_timed(pipe.fit, train, labels)[1]
        runs.append([accuracy_score(truth, [d._.sltm_label for d in pipe.pipe(test)]), seconds])
    yield [OURS, spread([run[0] for run in runs]), spread([run[1] for run in runs], 0)]

    def fit(vectorizer: TfidfVectorizer) -> Any:
        return tuned(*_SVM, vectorizer.fit_transform(train), labels, 0)

    kinds = {"single words": list, "with our pairs and stems": peers.words_stems_and_pairs}
    for name, expand in kinds.items():
        analyzer = partial(lambda expand, doc: expand([token.lower_ for token in doc]), expand)
        vectorizer = TfidfVectorizer(analyzer=analyzer, sublinear_tf=True, min_df=2)
        model, seconds = cpu_timed(fit, vectorizer)
        yield [
            f"tf-idf SVM, {name}",
            model.score(vectorizer.transform(test), truth),
            f"{seconds:.0f}",
        ]


def untuned() -> Rows:
    """Corpora that played no part in choosing the defaults."""

    def topic_quality(name: str, variant: str) -> str:
        data = corpora[name]
        model = ours.model(data.train, data.train_labels, variant, id2word=data.dictionary)
        _, at_ten, _, distinct = coherence(model.get_topics(), data.train)
        return f"{at_ten:.3f} / {distinct:.2f}"

    corpora = {
        "TDT2": datasets.tdt2(),
        "Spanish": datasets.spanish(),
        "Russian": datasets.russian(),
    }
    yield ["Measure", "Model", *corpora]
    for title, size in ("Accuracy, all labels", None), ("5 labels a class", 5):
        for name, predict in ({OURS: partial(by_sltm, OURS)} | _PEERS).items():
            if size or "EM" not in name:
                yield [title, name, *(accuracies(predict, data, size) for data in corpora.values())]
    for variant in OURS, NO_SIAMESE:
        yield ["NPMI at 10 / distinct", variant, *(topic_quality(n, variant) for n in corpora)]


def speed() -> Rows:
    """On ISEAR. Training starts from raw text in a fresh pipeline, and annotating from Docs.

    Each pipeline first annotates its training texts. Then it meets the others once, and again.
    """
    yield ["Model", "Training, s", *_RATES]
    splits = [split("isear", seed) for seed in SEEDS]
    fits = {OURS: ours.component, PAPER: partial(ours.component, variant=PAPER)}
    for name, fit in (fits | {"`textcat`, bag of words": peers.textcat}).items():
        outcomes = [fit(parts) for parts in splits]
        rates = [
            [*_rates(own.nlp, parts.train.texts, parts.dev.texts + parts.test.texts)]
            for own, parts in zip(outcomes, splits, strict=True)
        ]
        seconds = spread([each.seconds for each in outcomes], 2)
        yield [name, seconds, *(f"{rate:,.0f}" for rate in np.median(rates, axis=0))]
    texts = [parts.train.texts + parts.dev.texts for parts in splits]
    seconds = [timed(list, map(spacy.blank("en").make_doc, each))[1] for each in texts]
    yield ["The tokenizer alone", spread(seconds, 2), None, None, None, None]
    docs = [*map(spacy.blank("en").make_doc, splits[0].dev.texts + splits[0].test.texts)]
    arrays = (map(methodcaller("to_array", [SPACY, ORTH]), docs) for _ in range(5))
    seconds = [timed(deque, each, 0)[1] for each in arrays]
    yield ["`Doc.to_array` alone", None, f"{len(docs) / np.median(seconds):,.0f}", None, None, None]


def other_texts() -> Rows:
    """As `speed`, after training on 2,000 texts, and on 500 others if the texts are long."""
    yield ["Texts", "Tokens", "Model", *_RATES]
    for title, name, size in _OTHER_TEXTS:
        data = task(name)
        known, labels, new = data.texts[:2000], [*map(str, data.labels[:2000])], data.test[:size]
        tokens = f"{np.mean([len(doc) for doc in spacy.blank('en').pipe(new)]):.0f}"
        pipelines = {each: spacy.blank("en") for each in (OURS, "`textcat`, bag of words")}
        with_sltm, with_textcat = pipelines.values()
        with_sltm.add_pipe("sltm", config={"workers": 1}).fit(known, labels)
        textcat = with_textcat.add_pipe("textcat", config={"model": peers.BAG_OF_WORDS})
        for label in sorted(set(labels)):
            textcat.add_label(label)
        with_textcat.initialize()  # its speed does not depend on its weights
        for model, nlp in pipelines.items():
            yield [title, tokens, model, *(f"{rate:,.0f}" for rate in _rates(nlp, known, new))]


def _rates(trained: Any, known: list[str], new: list[str]) -> Iterator[float]:
    def rate(nlp: Any, is_batched: bool, texts: list[str]) -> float:
        docs = [nlp.make_doc(text) for text in texts]
        gc.collect()  # or a full collection, which the Docs have earned, falls on one of the runs
        annotated = nlp.pipe(docs) if is_batched else map(nlp.pipeline[0][1], docs)
        return len(docs) / timed(list, annotated)[1]

    for is_batched in True, False:
        nlp = copy.deepcopy(trained)
        among_pieces.cache_clear()  # all pipelines share it, and an earlier one has met the texts
        rate(nlp, is_batched, known)
        yield rate(nlp, is_batched, new)
        yield float(np.median([rate(nlp, is_batched, new) for _ in range(3)]))


def scaling() -> Rows:
    """`SltmModel` on more and more IMDB reviews."""
    yield ["Tokens", "Fit, CPU s", "Peak allocation, MB"]
    records = [record for record in datasets.read_records("imdb") if record["split"] != "unsup"]
    records = [records[row] for row in np.random.default_rng(0).permutation(len(records))]
    counts = word_counter().fit_transform([record["text"] for record in records])
    for size in 500, 5000, 50_000:
        corpus = pack_corpus(counts[:size, np.unique(counts[:size].indices)])
        fit = partial(ours.model, corpus, [record["label"] for record in records[:size]])
        seconds = cpu_timed(fit)[1]
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [f"{corpus.lengths().sum():,.0f}", f"{seconds:.2f}", f"{peak / 1e6:.0f}"]


if __name__ == "__main__":
    run_tables(
        [ablation, newsgroups, imdb, untuned, speed, other_texts, scaling], sys.argv[1:], __doc__
    )
