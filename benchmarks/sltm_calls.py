"""Every public call and command of SLTM, on StackOverflow's titles, with their 20 tags as labels.

python -m benchmarks.sltm_calls [calls] [commands]
"""

import csv
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import spacy
from sklearn.feature_extraction.text import CountVectorizer
from spacy.training import Example
from spacy.util import minibatch

from spacy_sltm import SltmModel
from spacy_sltm.sklearn import SltmClassifier

from .commands import measure
from .datasets import read_records
from .tables import Rows, run_tables, timed

SIZES = 500, 20_000
Timings = Iterator[tuple[str, float]]


def titles(size: int) -> tuple[list[str], list[str]]:
    records = read_records("stackoverflow")
    rows = np.random.default_rng(0).permutation(len(records))[:size]
    return [records[row]["text"] for row in rows], [records[row]["label"] for row in rows]


def _component_calls(texts: list[str], labels: list[str], scratch: Path) -> Timings:
    nlp = spacy.blank("en")
    sltm: Any = nlp.add_pipe("sltm", config={"workers": 1})
    docs, seconds = timed(list, map(nlp.make_doc, texts))
    yield "spaCy's tokenizer, for comparison", seconds
    examples = [
        Example.from_dict(doc, {"cats": {label: 1}})
        for doc, label in zip(docs, labels, strict=True)
    ]
    jobs: dict[str, Callable[[], Any]] = {
        "`nlp.initialize`": lambda: nlp.initialize(lambda: examples),
        "`nlp.update`, an epoch in batches of 32": lambda: [
            *map(nlp.update, minibatch(examples, 32))
        ],
        "`nlp.evaluate`": lambda: nlp.evaluate(examples),
        "`sltm.fit`, from `codes`": lambda: sltm.fit(texts, codes=sorted(set(labels))),
        "`sltm.fit`": lambda: sltm.fit(texts, labels),
        "`sltm.pipe`": lambda: list(sltm.pipe(docs)),
        "`sltm(doc)`, for each": lambda: list(map(sltm, docs)),
        "`sltm.explain`, for each": lambda: list(map(sltm.explain, docs)),
        "`sltm.embed`, for each": lambda: list(map(sltm.embed, docs)),
        "`nlp.to_disk`": lambda: nlp.to_disk(scratch / "pipeline"),
        "`spacy.load`, and a first text": lambda: spacy.load(scratch / "pipeline")(texts[0]),
    }
    yield from ((title, timed(job)[1]) for title, job in jobs.items())


def _model_calls(texts: list[str], labels: list[str], scratch: Path) -> Timings:
    counts = (counter := CountVectorizer()).fit_transform(texts)
    bags = [list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in counts]
    model, seconds = timed(
        SltmModel, counts, labels, id2word=counter.get_feature_names_out(), workers=1
    )
    yield "`SltmModel`", seconds
    classifier = SltmClassifier(random_state=0)
    jobs: dict[str, Callable[[], Any]] = {
        "`predict`": lambda: model.predict(counts),
        "`predict`, for each": lambda: [model.predict([bag]) for bag in bags],
        "`transform`": lambda: model.transform(counts),
        "`show_label`, for each label": lambda: list(map(model.show_label, model.labels)),
        "`save` and `load`": lambda: (model.save(scratch / "m"), SltmModel.load(scratch / "m")),
        "`SltmClassifier.fit`": lambda: classifier.fit(counts, labels),
        "`SltmClassifier.predict`": lambda: classifier.predict(counts),
    }
    yield from ((title, timed(job)[1]) for title, job in jobs.items())


def _commands(texts: list[str], labels: list[str], scratch: Path) -> Timings:
    file, out, more, codes = (scratch / name for name in ("in.csv", "out", "more.csv", "codes.txt"))
    rows = list(zip(texts, labels, strict=True))
    for path, own in (file, rows), (more, [(f"{text} again", label) for text, label in rows[:50]]):
        with path.open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows([("text", "label"), *own])
    codes.write_text("\n".join(sorted(set(labels))), "utf-8")
    fit = "fit", file, "--out", out, "--overwrite", "--text-column", "text"
    jobs = {
        "`fit --codes`": (*fit, "--codes", codes),
        "`fit --abstain`": (*fit, "--label-column", "label", "--abstain", "0.9"),
        "`fit`": (*fit, "--label-column", "label"),
        "`apply`": ("apply", out, file, "--out", scratch / "applied.csv"),
        "`evaluate`, with two more fits": ("evaluate", out),
        "`review`, with five fits": ("review", out, "--out", scratch / "sheet.csv"),
        "`update`, with 50 rows": ("update", out, more),
        "`undo`": ("undo", out),
        "`report`": ("report", out, "--quotes", "none"),
        "`remove`": ("remove", out, "7"),
    }
    yield from ((title, measure("-m", "spacy_sltm", *job)[0]) for title, job in jobs.items())


def _at_each_size(timings: Callable[[list[str], list[str], Path], Timings], decimals: int) -> Rows:
    columns = []
    for size in SIZES:
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            columns.append(dict(timings(*titles(size), Path(scratch))))
    for title in columns[0]:
        yield [title, *(f"{column[title]:.{decimals}f}" for column in columns)]


def calls() -> Rows:
    yield ["Seconds, on one thread", *(f"{size:,} texts" for size in SIZES)]
    yield from _at_each_size(_component_calls, 3)
    yield from _at_each_size(_model_calls, 3)


def commands() -> Rows:
    yield ["Seconds, for the whole process", *(f"{size:,} texts" for size in SIZES)]
    yield from _at_each_size(_commands, 1)


if __name__ == "__main__":
    run_tables([calls, commands], sys.argv[1:], __doc__)
