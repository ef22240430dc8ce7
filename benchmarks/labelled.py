"""Whole labelled collections, for the benchmarks that cluster them."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from .datasets import read_records, words_of
from .sentences import encode_cached

NAMES = {
    "banking77": "Banking77",
    "clinc150": "CLINC150",
    "searchsnippets": "SearchSnippets",
    "20newsgroups": "20 Newsgroups",
    "stackoverflow": "StackOverflow",
    "tweets": "Tweets",
}


@dataclass(frozen=True)
class Collection:
    name: str
    rows: np.ndarray
    """Of the data set's file."""
    counts: csr_array
    labels: np.ndarray
    words: np.ndarray

    @property
    def num_classes(self) -> int:
        return len(set(self.labels))

    @cached_property
    def vectors(self) -> np.ndarray:
        return vectors_of(self.name)[self.rows]

    def take(self, rows: np.ndarray, least_documents: int = 2) -> Self:
        """These documents, over the words that enough of them use."""
        kept = (self.counts[rows] > 0).sum(axis=0) >= least_documents
        counts = self.counts[rows][:, kept]
        return type(self)(self.name, self.rows[rows], counts, self.labels[rows], self.words[kept])

    def uneven(self, seed: int) -> Self:
        """Up to 12 classes, of which the i-th keeps 1 / i of the smallest one's size."""
        random, sizes = np.random.default_rng(seed), Counter(self.labels)
        classes = random.permutation(sorted(name for name in sizes if sizes[name] >= 150))[:12]
        smallest = min(sizes[name] for name in classes)
        rows = [
            random.permutation(np.flatnonzero(self.labels == name))[: smallest // place]
            for place, name in enumerate(classes, 1)
        ]
        return self.take(random.permutation(np.concatenate(rows)))

    def agreement(self, topics: np.ndarray) -> tuple[float, float]:
        """Accuracy under the best one-to-one match of topics to classes, and NMI."""
        table = contingency_matrix(self.labels, topics)
        matched = table[linear_sum_assignment(table, maximize=True)].sum()
        return matched / len(topics), normalized_mutual_info_score(self.labels, topics)

    def size_error(self, shares: np.ndarray) -> float:
        """Half the summed differences between topics' mean shares and their classes' shares."""
        is_class = self.labels[:, None] == np.unique(self.labels)
        table = is_class.T.astype(float) @ np.eye(shares.shape[1])[shares.argmax(axis=1)]
        classes, topics = linear_sum_assignment(table, maximize=True)
        return np.abs(is_class.mean(axis=0)[classes] - shares.mean(axis=0)[topics]).sum() / 2


@cache
def texts_of(name: str) -> list[str]:
    texts = [record["text"] for record in read_records(name)]
    return [text.partition("\n\n")[2] for text in texts] if name == "20newsgroups" else texts


@cache
def collection(name: str) -> Collection:
    labels = np.array([record["label"] for record in read_records(name)])
    counter = CountVectorizer(analyzer=words_of, dtype=np.float32)
    counts = csr_array(counter.fit_transform(texts_of(name)))
    everything = Collection(
        name, np.arange(len(labels)), counts, labels, counter.get_feature_names_out()
    )
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels != "oos"))
    return everything.take(rows, 5 if name == "20newsgroups" else 2)


@cache
def vectors_of(name: str) -> np.ndarray:
    return encode_cached(texts_of(name))
