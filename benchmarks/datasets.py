"""The public data sets, read from the folder that GUIDED_TOPICS_DATA names."""

import json
import lzma
import os
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import spacy
from gensim.corpora import Dictionary
from gensim.parsing.preprocessing import STOPWORDS
from scipy.io import mmread
from sklearn.linear_model import LogisticRegression

Bags = list[list[tuple[int, int]]]
Records = list[dict[str, Any]]

_QUOTATION = re.compile(r"^\s*[>|]|^In article|writes:|wrote:|says:|said:")


def data_file(name: str) -> Path:
    """Raise FileNotFoundError, with the reason, where the data set is absent."""
    folder = os.environ.get("GUIDED_TOPICS_DATA")
    if not folder or not (Path(folder) / name).is_file():
        raise FileNotFoundError(f"Set GUIDED_TOPICS_DATA to a folder that holds {name}.")
    return Path(folder) / name


def read_records(name: str) -> Records:
    with lzma.open(data_file(f"{name}.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def words_of(text: str, kept: Container[str] = ()) -> list[str]:
    words = re.findall("[a-z]{2,}", text.lower())
    return [word for word in words if word not in STOPWORDS or word in kept]


@dataclass
class Split:
    dictionary: Dictionary
    train: Bags
    train_labels: list[Any]
    """None for an unlabelled document."""
    test: Bags
    test_labels: list[str]
    train_texts: list[str] = field(default_factory=list)

    def labelled(self) -> tuple[list[int], list[str]]:
        rows = [row for row, label in enumerate(self.train_labels) if label is not None]
        return rows, [self.train_labels[row] for row in rows]

    def with_labels_of(self, rows: Iterable[int]) -> Self:
        """The same, with every other training document unlabelled."""
        kept = {row: self.train_labels[row] for row in rows}
        return replace(self, train_labels=[kept.get(row) for row in range(len(self.train))])

    def with_few_labels(self, per_class: int, seed: int) -> Self:
        labels = np.array(self.train_labels)
        order = np.random.default_rng(seed).permutation(len(labels))
        chosen = (order[labels[order] == label][:per_class] for label in np.unique(labels))
        return self.with_labels_of(np.concatenate(list(chosen)))


def topic_accuracy(data: Split, features: Callable[[Bags], np.ndarray]) -> float:
    """The test accuracy of a linear classifier that sees only `features`."""
    rows, labels = data.labelled()
    classifier = LogisticRegression(C=10, max_iter=2000)
    classifier.fit(features([data.train[row] for row in rows]), labels)
    return float(classifier.score(features(data.test), data.test_labels))


def newsgroups(quotes: bool = True) -> Split:
    """20 Newsgroups by date, without headers, and if asked without quotes and signatures."""
    records = read_records("20newsgroups")
    for record in records:
        body = record["text"].partition("\n\n")[2]
        record["text"] = body if quotes else own_words(body)
    return _split(records, words_of, 5)


def own_words(message: str) -> str:
    """Drop quoted lines, and all that follows the last blank or dashed line, as a signature."""
    lines = message.strip().splitlines()
    breaks = [number for number, line in enumerate(lines) if not line.strip("- \t")]
    kept = lines[: breaks[-1]] if breaks else lines
    return "\n".join(line for line in kept if not _QUOTATION.search(line))


def tdt2() -> Split:
    """The data set has no vocabulary, so a word is its column's number."""
    with lzma.open(data_file("tdt2.mtx.xz")) as file:
        counts = mmread(file, spmatrix=False).tocsr()
    labels = data_file("tdt2.labels.txt").read_text().split()
    records = [
        {"text": " ".join(map(str, np.repeat(row.indices, row.data.astype(int)))), "label": label}
        for row, label in zip(counts, labels, strict=True)
    ]
    return _split(records, str.split, 1)


def isear() -> Split:
    return _split(read_records("isear"), words_of, 2)


def imdb() -> Split:
    """A fifth of the labelled reviews."""
    return _split([r for r in read_records("imdb") if r["split"] != "unsup"][::5], words_of, 5)


def sayings(language: str, names: list[str]) -> Split:
    """Sayings from Debian's fortune files, labelled by their file, without their authors."""
    stop_words = spacy.blank(language).Defaults.stop_words
    records = [
        {"text": re.split(r"\n\s+--", saying)[0], "label": name}
        for name in names
        for saying in data_file(f"fortunes/{language}/{name}").read_text("utf-8").split("\n%\n")
    ]

    def words(text: str) -> list[str]:
        return [w for w in re.findall(r"[^\W\d_]{2,}", text.lower()) if w not in stop_words]

    return _split(list({record["text"]: record for record in records}.values()), words, 2)


def spanish() -> Split:
    names = "amistad arte ciencia familia filosofia informatica libertad poder sentimientos verdad"
    return sayings("es", [f"{name}.fortunes" for name in names.split()])


def russian() -> Split:
    """All files. Many are by month or by author, so their labels are hard to predict."""
    indexes = sorted(data_file("fortunes/ru/art").parent.glob("*.dat"))
    return sayings("ru", [index.stem for index in indexes])


def development(data: Split) -> Split:
    """The training part alone, with a quarter held out. Settings are chosen on this."""
    cut = len(data.train) * 3 // 4
    bags, labels = data.train, data.train_labels
    return Split(data.dictionary, bags[:cut], labels[:cut], bags[cut:], labels[cut:])


def paper_sample(data: Split, rows: int | None = None) -> Split:
    """The DRS paper's sample: 100 documents from each of the 20 largest classes.

    They come from the first `rows` documents. The rest of the data set is the test part, over
    the sample's words, and serves only to measure coherence.
    """
    bags, labels = data.train + data.test, data.train_labels + data.test_labels
    usable = [row for row, bag in enumerate(bags[:rows]) if sum(n for _, n in bag) >= 3]
    chosen = {
        row
        for label, _ in Counter(labels[row] for row in usable).most_common(20)
        for row in [row for row in usable if labels[row] == label][:100]
    }
    old_ids = sorted({word for row in chosen for word, _ in bags[row]})
    new_ids = {old: new for new, old in enumerate(old_ids)}
    dictionary = Dictionary()
    dictionary.token2id = {data.dictionary[old]: new for old, new in new_ids.items()}

    def part(rows: list[int]) -> tuple[Bags, list[str]]:
        renamed = [[(new_ids[w], n) for w, n in bags[row] if w in new_ids] for row in rows]
        return renamed, [labels[row] for row in rows]

    rest = [row for row in range(len(bags)) if row not in chosen]
    texts = [text for row, text in enumerate(data.train_texts) if row in chosen]
    return Split(dictionary, *part(sorted(chosen)), *part(rest), texts)


def _split(records: Records, words: Callable[[str], list[str]], min_documents: int) -> Split:
    """Where a data set has no split of its own, a random quarter is the test part."""
    # The files are sorted by class, which would cripple gensim's online updates.
    records = [records[row] for row in np.random.default_rng(0).permutation(len(records))]
    for row, record in enumerate(records):
        record["words"] = words(record["text"])
        record.setdefault("split", "train" if row % 4 else "test")
    dictionary = Dictionary(record["words"] for record in records if record["split"] == "train")
    dictionary.filter_extremes(no_below=min_documents, no_above=1.0, keep_n=None)
    for record in records:
        record["bag"] = dictionary.doc2bow(record["words"])

    def column(split: str, name: str) -> list[Any]:
        return [r[name] for r in records if r["split"] == split and r["bag"]]

    parts = (column(split, name) for split in ("train", "test") for name in ("bag", "label"))
    return Split(dictionary, *parts, column("train", "text"))
