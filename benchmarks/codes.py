"""From a list of codes to a classifier, with all-MiniLM-L6-v2 and by words alone.

python -m benchmarks.codes [names] [names_and_labels] [survey] [seeds] [counts] [abstain]
"""

import json
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import spacy

import gensim_drs
from guided_topics.codes.counts import estimate_counts
from guided_topics.text.repeats import first_rows
from spacy_sltm import SltmComponent
from spacy_sltm.folder.reviewing.suggestions import cluster_centres

from .datasets import read_records
from .routed import task
from .sentences import encode_cached
from .survey import SEEDS as KEYWORDS
from .survey import coded_answers
from .tables import Rows, run_tables

SEEDS = 0, 1, 2
_NOT_CODES, _LEAST_ANSWERS = {"Not assigned", "Labelling not possible"}, 30


class Coded(NamedTuple):
    texts: list[str]
    names: list[str]
    truth: np.ndarray
    """Texts × names."""
    vectors: np.ndarray
    is_multilabel: bool

    @classmethod
    def of(cls, texts: list[str], codes: list[list[str]], is_multilabel: bool) -> "Coded":
        names = sorted({name for own in codes for name in own})
        truth = np.array([[name in own for name in names] for own in codes])
        return cls(texts, names, truth, encode_cached(texts), is_multilabel)

    def take(self, rows: np.ndarray) -> "Coded":
        texts = [self.texts[row] for row in rows]
        return self._replace(texts=texts, truth=self.truth[rows], vectors=self.vectors[rows])

    def uneven(self, seed: int) -> "Coded":
        """The classes' sizes fall by a power of their rank, from all texts to one in 25."""
        random, size = np.random.default_rng(seed), len(self.names)
        shares = (1.0 + random.permutation(size)) ** (-np.log(25) / np.log(size))
        return self.take(np.flatnonzero(random.random(len(self.texts)) < self.truth @ shares))

    def drawn(self, count: int, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).permutation(len(self.texts))[:count]

    def labels(self, rows: Any) -> list[Any]:
        """None for every text but these."""
        labels: list[Any] = [None] * len(self.texts)
        for row in rows:
            own = [self.names[column] for column in np.flatnonzero(self.truth[row])]
            labels[row] = own if self.is_multilabel else own[0]
        return labels

    def scores(self, given: np.ndarray, without: Any = ()) -> tuple[float, float]:
        """Micro and macro F1. With one label a text, the first is the accuracy."""
        given, truth = (
            np.delete(table, np.array(without, int), 0) for table in (given, self.truth)
        )
        right, counted = (given & truth).sum(axis=0), given.sum(axis=0) + truth.sum(axis=0)
        return 2 * right.sum() / counted.sum(), np.mean(2 * right / np.maximum(counted, 1))


@cache
def coded(name: str) -> Coded:
    if name != "survey":
        records = [record for record in read_records(name) if record["label"] != "oos"]
        codes = [[record["label"].replace("_", " ")] for record in records]
        return Coded.of([record["text"] for record in records], codes, False)
    texts, codes = coded_answers()
    uses = Counter(code for own in codes for code in own if code not in _NOT_CODES)
    codes = [[code for code in own if uses[code] >= _LEAST_ANSWERS] for own in codes]
    rows = [row for row, own in enumerate(codes) if own]
    rows = [rows[at] for at in np.unique(first_rows(texts[row] for row in rows))]
    return Coded.of([texts[row] for row in rows], [codes[row] for row in rows], True)


class Encoded:
    """An encoder that has the texts' vectors already."""

    def __init__(self, data: Coded) -> None:
        self._known = dict(zip(data.texts, data.vectors, strict=True))

    def encode(self, texts: list[str]) -> np.ndarray:
        if new := [text for text in texts if text not in self._known]:
            self._known.update(zip(new, encode_cached(new), strict=True))
        return np.array([self._known[text] for text in texts])


def fitted(data: Coded, rows: Any, codes: Any, seed: int, encoder: bool = True) -> tuple[Any, Any]:
    """Each text's labels and probabilities, from a fit on all texts and the labels of `rows`."""
    nlp, kind = spacy.blank("en"), "multilabel" if data.is_multilabel else "classification"
    config = {"task": kind, "threshold": "auto", "seed": seed, "workers": 1}
    sltm = SltmComponent(nlp, encoder=Encoded(data) if encoder else None, **config)
    with warnings.catch_warnings(action="ignore"):  # that an encoder would help
        sltm.fit(data.texts, data.labels(rows), codes=codes)
    predicted = sltm.predict(map(nlp.make_doc, data.texts))
    answers = [own if data.is_multilabel else [own] for own in predicted.answers]
    return np.array([[name in own for name in data.names] for own in answers]), predicted.outputs


def nearest_name(data: Coded) -> np.ndarray:
    cosines = data.vectors @ encode_cached(data.names).T
    return cosines == cosines.max(axis=1, keepdims=True)


def names() -> Rows:
    yield ["Accuracy", "Names", "Nearest name", "Names, no encoder"]
    for name in "banking77", "clinc150", "stackoverflow":
        for title, data in (name, coded(name)), (f"{name}, uneven", coded(name).uneven(0)):
            ours, by_words = (fitted(data, [], data.names, 0, each)[0] for each in (True, False))
            yield [title, *(data.scores(each)[0] for each in (ours, nearest_name(data), by_words))]


def names_and_labels() -> Rows:
    yield ["Accuracy on the other texts", "Labels", "Names and labels", "Labels alone"]
    for name, counts in ("banking77", (100, 400, 2000)), ("stackoverflow", (30, 1000)):
        data = coded(name)
        for count in counts:
            rows = data.drawn(count, 0)
            answers = (fitted(data, rows, codes, 0)[0] for codes in (data.names, None))
            yield [name, count, *(data.scores(each, rows)[0] for each in answers)]


def survey() -> Rows:
    data = coded("survey")
    keywords = {name: KEYWORDS.get(name, []) for name in data.names}

    def chosen(count: int, seed: int) -> list[int]:
        """As `review --next` chooses in a folder that has no labels yet."""
        rows = data.drawn(len(data.texts), seed)
        return cluster_centres(data.vectors, rows, rows[:0], count)

    def cell(count: int, codes: Any, encoder: bool = True, draw: Any = data.drawn) -> str:
        draws = {seed: draw(count, seed) for seed in (SEEDS if count else SEEDS[:1])}
        scores = [
            data.scores(fitted(data, rows, codes, seed, encoder)[0], rows)
            for seed, rows in draws.items()
        ]
        return "{:.3f} / {:.3f}".format(*np.mean(scores, axis=0))

    yield ["Micro / macro F1", "No labels", "100 coded", "300 coded"]
    yield ["Names", *(cell(count, data.names) for count in (0, 100, 300))]
    yield [
        "Names, texts from `--next`",
        None,
        *(cell(n, data.names, draw=chosen) for n in (100, 300)),
    ]
    yield ["Names, ten with keywords", *(cell(count, keywords) for count in (0, 100, 300))]
    yield ["Names, no encoder", *(cell(count, data.names, False) for count in (0, 100, 300))]
    yield ["No names", None, cell(100, None), cell(300, None)]
    yield ["Nearest name", "{:.3f} / {:.3f}".format(*data.scores(nearest_name(data))), None, None]


def seeds() -> Rows:
    """The names as described seeds of `gensim-drs fit`, which chooses the number of topics."""
    yield ["Micro / macro F1", "Topics", "Main topic", "`mentions`", "Nearest name"]
    for title in "survey", "banking77":
        data = coded(title)
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            file = Path(scratch, "seeds.json")
            file.write_text(json.dumps({name: name.replace(",", "") for name in data.names}))
            folder = gensim_drs.fit_texts(data.texts, seed_words=file, encoder=Encoded(data))
        columns = [[topic.name for topic in folder.topics].index(name) for name in data.names]
        results = folder.results
        tables = results.main[:, None] == columns, results.members[:, columns], nearest_name(data)
        yield [
            title,
            len(folder.topics),
            *("{:.3f} / {:.3f}".format(*data.scores(t)) for t in tables),
        ]


def counts() -> Rows:
    """Fits on names and 100 coded texts, each followed by 200 draws of a sample to check."""
    yield [
        "Texts",
        "Checked",
        "Coverage",
        "Rare codes'",
        "Worst code's",
        "Width",
        "Error",
        "Model's",
    ]
    for name, data in ("survey", coded("survey")), ("banking77", coded("banking77").uneven(0)):
        fits = []
        for seed in SEEDS:
            rows = data.drawn(100, seed)
            fits.append((rows, *fitted(data, rows, data.names, seed)))
        totals = data.truth.sum(axis=0)
        model = np.mean([np.abs(given.sum(axis=0) - totals).sum() for _, given, _ in fits])
        for size in 50, 200, 1000:
            ours, alone = np.array([*_checks(data, fits, size)]).transpose(1, 2, 0, 3)
            covered = ((ours[1] <= totals) & (totals <= ours[2])).mean(axis=0)
            yield [
                name, size, covered.mean(), covered[totals < 0.01 * len(data.texts)].mean(),
                covered.min(), (ours[2] - ours[1]).mean() / (alone[2] - alone[1]).mean(),
                np.abs(ours[0] - totals).mean() / totals.mean(), model / totals.sum(),
            ]  # fmt: skip


def _checks(data: Coded, fits: list[Any], size: int) -> Iterator[tuple[Any, Any]]:
    """Our estimates and bounds, and those of Wilson's interval on the sample alone."""
    random, z = np.random.default_rng(0), 1.96
    for rows, _, probabilities in fits:
        others = np.delete(np.arange(len(data.texts)), rows)
        for _ in range(200):
            checked, rest = np.split(random.permutation(others), [size])
            known = data.truth[np.append(rows, checked)].sum(axis=0)
            ours = estimate_counts(data.truth[checked], probabilities[checked], probabilities[rest])
            share = data.truth[checked].mean(axis=0)
            middle = (share + z**2 / (2 * size)) / (1 + z**2 / size)
            half = (
                z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
            )
            alone = np.array([share, middle - half, middle + half]) * len(data.texts)
            yield known + np.array(ours), alone


def abstain() -> Rows:
    yield ["Texts", "abstain", "Answered", "Accuracy of those", "Out of scope, answered"]
    for name, accuracy in ("banking77", 0.95), ("banking77", 0.98), ("clinc150", 0.98):
        data, nlp = task(name), spacy.blank("en")
        sltm: Any = nlp.add_pipe("sltm", config={"abstain": accuracy, "workers": 1})
        sltm.fit(data.texts, data.labels)
        said, outside = (
            np.array([doc._.sltm_label or "" for doc in nlp.pipe(texts)], str)
            for texts in (data.test, data.outside)
        )
        right = np.mean((said == data.answers)[said != ""])
        leaked = np.mean(outside != "") if len(outside) else None
        yield [name, accuracy, np.mean(said != ""), right, leaked]


if __name__ == "__main__":
    run_tables([names, names_and_labels, survey, seeds, counts, abstain], sys.argv[1:], __doc__)
