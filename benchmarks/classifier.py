"""SLTM as a classifier, beside a linear SVM and fastText. Times start from raw text.

python -m benchmarks.classifier [routing] [multilabel] [unlabelled] [encoder] [many_texts]
    [command]
"""

import csv
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import spacy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from spacy.tokens import Doc

from .commands import compile_packages
from .datasets import own_words, read_records
from .labelled import NAMES, texts_of, vectors_of
from .routed import Task, task
from .sltm_data import split
from .tables import Rows, run_tables, spread, timed

SEEDS = 0, 1, 2
ROUTING = "banking77", "clinc150"


class Answers(NamedTuple):
    labels: Any
    doubts: dict[str, Any]
    """Scores that should be higher for a text that no label fits."""


Classifier = Callable[[list[str]], Answers]
Method = Callable[[Task, int], Classifier]


def sltm(data: Task, seed: int, vectors: Any = None, **config: Any) -> Classifier:
    """`vectors` maps texts to their sentence vectors."""
    nlp, kind = spacy.blank("en"), "multilabel" if data.is_multilabel else "classification"
    pipe = nlp.add_pipe("sltm", config={"task": kind, "seed": seed, "workers": 1} | config)

    def doc_of(text: str) -> Doc:
        doc = nlp.make_doc(text)
        doc._.sltm_vector = vectors[text]
        return doc

    def inputs(texts: list[str]) -> Any:
        return map(doc_of, texts) if vectors else texts

    def classify(texts: list[str]) -> Answers:
        docs = list(nlp.pipe(inputs(texts)))
        doubts = {
            "novelty": [doc._.sltm_novelty for doc in docs],
            "score": [-max(doc.cats.values()) for doc in docs],
        }
        return Answers([doc._.sltm_label for doc in docs], doubts)

    pipe.fit(inputs(data.texts), data.labels)
    return classify


def svm(data: Task, seed: int, **settings: Any) -> Classifier:
    data, vectorizer = data.labelled(), TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    features, model = vectorizer.fit_transform(data.texts), LinearSVC(random_state=seed, **settings)
    if data.is_multilabel:
        indicators = (codes := MultiLabelBinarizer()).fit_transform(data.labels)
        model = OneVsRestClassifier(model).fit(features, indicators)
        return lambda texts: Answers(
            codes.inverse_transform(model.predict(vectorizer.transform(texts))), {}
        )

    def classify(texts: list[str]) -> Answers:
        scores = model.decision_function(vectorizer.transform(texts))
        return Answers(model.classes_[scores.argmax(axis=1)], {"score": -scores.max(axis=1)})

    model.fit(features, data.labels)
    return classify


def fasttext(data: Task, seed: int) -> Classifier:
    """With the settings that its tutorial ends on, since its defaults learn little from these."""
    from fasttext import train_supervised

    words = TfidfVectorizer(token_pattern=r"\w+").build_analyzer()
    with TemporaryDirectory() as folder:
        rows = zip(data.labels, map(words, data.texts), strict=True)
        path = Path(folder, "train.txt")
        path.write_text("".join(f"__label__{y} {' '.join(x)}\n" for y, x in rows), "utf-8")
        model = train_supervised(
            str(path), lr=1, epoch=25, wordNgrams=2, dim=50, bucket=200_000,
            thread=1, seed=seed, verbose=0,
        )  # fmt: skip

    def classify(texts: list[str]) -> Answers:
        labels, chances = model.predict([" ".join(words(text)) for text in texts])
        names = [label.removeprefix("__label__") for [label] in labels]
        return Answers(names, {"score": -np.ravel(chances)})

    return classify


def on_vectors(data: Task, seed: int, vectors: Any) -> Classifier:
    data, model = data.labelled(), LogisticRegression(C=30, max_iter=1000, random_state=seed)
    model.fit([vectors[text] for text in data.texts], data.labels)
    return lambda texts: Answers(model.predict([vectors[text] for text in texts]), {})


def accuracy(classify: Classifier, data: Task) -> float:
    return float(np.mean(np.array(classify(data.test).labels) == data.answers))


def f1_scores(classify: Classifier, data: Task) -> list[float]:
    codes = MultiLabelBinarizer().fit(data.labels + data.answers)
    truth, given = codes.transform(data.answers), codes.transform(classify(data.test).labels)
    return [f1_score(truth, given, average=way, zero_division=0) for way in ("micro", "macro")]


def outside_auc(classify: Classifier, data: Task) -> dict[str, float]:
    is_outside = [False] * len(data.test) + [True] * len(data.outside)
    doubts = classify(data.test + data.outside).doubts if data.outside else {}
    return {name: roc_auc_score(is_outside, scores) for name, scores in doubts.items()}


def measured(method: Method, data: Task, seeds: tuple[int, ...] = SEEDS) -> list[Any]:
    models, seconds = zip(*(timed(method, data, seed) for seed in seeds), strict=True)
    aucs = [outside_auc(model, data) for model in models]
    speed = np.median([len(data.texts) / timed(model, data.texts)[1] for model in models])
    return [
        spread([accuracy(model, data) for model in models]),
        ", ".join(f"{name} {np.mean([each[name] for each in aucs]):.3f}" for name in aucs[0]),
        f"{np.median(seconds):.1f}",
        f"{speed:,.0f}",
    ]


METHODS: dict[str, Method] = {"SLTM": sltm, "Linear SVM": svm, "fastText": fasttext}


def routing() -> Rows:
    yield ["Texts", "Model", "Accuracy", "Out-of-scope AUC", "Fit, s", "Texts/s"]
    for name in ROUTING:
        for title, method in METHODS.items():
            yield [NAMES[name], title, *measured(method, task(name))]


def many_texts() -> Rows:
    """Each training text of CLINC150 is drawn again, with a word of another text added to it."""
    yield ["Labels", "Texts", "Model", "Fit, s", "Texts/s"]
    data, random = task("clinc150"), np.random.default_rng(0)
    words, labels = " ".join(data.texts).split(), np.array(data.labels)
    for num_labels, size in (15, 100_000), (150, 100_000):
        rows = random.choice(np.flatnonzero(np.isin(labels, np.unique(labels)[:num_labels])), size)
        added = random.integers(len(words), size=size)
        texts = [f"{data.texts[row]} {words[at]}" for row, at in zip(rows, added, strict=True)]
        larger = data._replace(texts=texts, labels=labels[rows].tolist(), outside=[])
        for title, method in METHODS.items():
            yield [num_labels, f"{size:,}", title, *measured(method, larger, (0,))[2:]]


def multilabel() -> Rows:
    yield ["Micro / macro F1", "NHS survey", "GoEmotions"]
    for title, method in {
        'SLTM, `threshold="auto"`': partial(sltm, threshold="auto"),
        "SLTM, `threshold=0.5`": sltm,
        'the same, `class_weight="balanced"`': partial(sltm, class_weight="balanced"),
        "Linear SVM": svm,
        "the same, balanced": partial(svm, class_weight="balanced"),
    }.items():
        runs = (
            [f1_scores(method(data, seed), data) for seed in SEEDS]
            for data in map(task, ("nhs_survey", "goemotions"))
        )
        yield [title, *("{:.3f} / {:.3f}".format(*np.mean(each, axis=0)) for each in runs)]


_SVM_SCRIPT = """
import csv, sys
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
texts, labels = zip(*list(csv.reader(open("posts.csv", encoding="utf-8")))[1:])
tfidf = TfidfVectorizer(ngram_range=(1, int(sys.argv[1])), sublinear_tf=True)
LinearSVC().fit(tfidf.fit_transform(texts), labels)
"""


def command() -> Rows:
    """Whole processes, on 7,400 posts that are about as long as abstracts."""
    yield ["Process", "Seconds"]
    records = read_records("20newsgroups")
    words = [own_words(record["text"].partition("\n\n")[2]).split() for record in records]
    rows = [row for row in np.random.default_rng(0).permutation(len(words)) if len(words[row]) > 70]
    posts = [(" ".join(words[row][:220]), records[row]["label"]) for row in rows[:7400]]
    fit = "-m spacy_sltm fit posts.csv --out out --label-column label --overwrite"
    jobs = {
        "`spacy-sltm fit`": fit.split(),
        "One linear SVM, on words and pairs": ["-c", _SVM_SCRIPT, "2"],
        "One linear SVM, on words": ["-c", _SVM_SCRIPT, "1"],
    }
    compile_packages()
    with TemporaryDirectory() as scratch:
        with Path(scratch, "posts.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *posts])
        run = partial(subprocess.run, cwd=scratch, check=True, capture_output=True)
        for title, arguments in jobs.items():
            yield [title, spread([timed(run, [sys.executable, *arguments])[1] for _ in SEEDS], 1)]


def isear(seed: int = 0) -> Task:
    train, dev, test, *_ = split("isear", seed)
    return Task(train.texts + dev.texts, train.labels + dev.labels, *test, [])


def unlabelled() -> Rows:
    yield ["Texts", "Labels a class", "Classes without any", "SLTM", "without unlabelled", "SVM"]
    for title, data in ("Banking77", task("banking77")), ("ISEAR", isear()):
        for per_class, missing in (2, 0), (5, 0), (20, 0), (5, 0.5):
            cases = [data.with_few_labels(per_class, seed, missing) for seed in SEEDS]
            scores = [
                [accuracy(method(part, seed), few) for method, part in ways]
                for seed, few in enumerate(cases)
                for ways in [[(sltm, few), (sltm, few.labelled()), (svm, few)]]
            ]
            yield [title, per_class, f"{missing:.0%}", *np.mean(scores, axis=0)]


def encoder() -> Rows:
    yield ["Accuracy", "SLTM with vectors", "SLTM", "Logistic regression on vectors"]
    banking = task("banking77")
    for title, name, cases in [
        ("Banking77", "banking77", [banking] * 3),
        ("Banking77, 5 a class", "banking77", [banking.with_few_labels(5, s) for s in SEEDS]),
        ("ISEAR", "isear", [isear(seed) for seed in SEEDS]),
    ]:
        vectors = dict(zip(texts_of(name), vectors_of(name), strict=True))
        methods = partial(sltm, vectors=vectors), sltm, partial(on_vectors, vectors=vectors)
        runs = ([accuracy(way(data, s), data) for s, data in enumerate(cases)] for way in methods)
        yield [title, *map(spread, runs)]


if __name__ == "__main__":
    run_tables(
        [routing, multilabel, unlabelled, encoder, many_texts, command], sys.argv[1:], __doc__
    )
