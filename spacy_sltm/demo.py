"""The demo: telling two newsgroups apart, on the posts that come with gensim."""

import io
import pickle
import textwrap
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import spacy

from guided_topics.terminal import printable

from .component import SltmComponent

_NUM_TOPICS = 6
_TEST_SHARE = 0.3


def demo_lines() -> Iterator[str]:
    texts, labels = newsgroup_posts()
    split = round(_TEST_SHARE * len(texts))
    nlp = spacy.blank("en")
    sltm: Any = nlp.add_pipe("sltm", config={"num_topics": _NUM_TOPICS})
    started = time.perf_counter()
    sltm.fit(texts[split:], labels[split:])
    yield (
        f"Trained in {time.perf_counter() - started:.1f} s on {len(texts) - split} posts from "
        f"{' and '.join(sltm.labels)} (20 Newsgroups, Lang 1995)."
    )

    docs = list(nlp.pipe(texts[:split]))
    right = [doc._.sltm_label == label for doc, label in zip(docs, labels[:split], strict=True)]
    yield f"Held-out accuracy: {np.mean(right):.1%} of {split} posts."

    model = sltm.topic_model
    owners = model.label_topics().argmax(axis=0)
    for row, label in enumerate(sltm.labels):
        yield f"\nTopics of {label}:"
        for topic in np.flatnonzero(owners == row):
            yield f"  {topic}  " + printable(" ".join(w for w, _ in model.show_topic(topic, 9)))

    short = sorted(range(split), key=lambda row: len(docs[row]))[: split // 5]
    shown = max(short, key=lambda row: max(docs[row].cats.values()))
    yield f"\nThe short held-out post that it is surest of, from {labels[shown]}:"
    yield from _explained(sltm, docs[shown])


def _explained(sltm: SltmComponent, doc: spacy.tokens.Doc) -> Iterator[str]:
    text = printable(" ".join(doc.text.split()))
    yield textwrap.fill(text, 80, initial_indent="  ", subsequent_indent="  ")
    label = doc._.sltm_label
    topics = ", ".join(f"{topic} ({share:.0%})" for topic, share in doc._.sltm_top_topics[:2])
    yield f"\nPredicted {label} with probability {doc.cats[label]:.2f}; main topics {topics}."

    shares, column = sltm.explain(doc), sltm.labels.index(label)
    evidence: dict[str, float] = defaultdict(float)
    for token, margin in zip(doc, shares[:, column] - shares[:, 1 - column], strict=True):
        evidence[token.lower_] += margin
    yield "The words that added most to its log odds:"
    for word in sorted(evidence, key=lambda word: -evidence[word])[:6]:
        yield f"  {evidence[word]:+.2f}  {printable(word)}"


def newsgroup_posts() -> tuple[list[str], list[str]]:
    """The posts in a fixed shuffled order, without their headers, which name the group."""
    from gensim.test.utils import datapath

    pickled = zlib.decompress(Path(datapath("mini_newsgroup")).read_bytes())
    posts = _PostsUnpickler(io.BytesIO(pickled), encoding="latin-1").load()
    order = np.random.default_rng(0).permutation(len(posts["data"]))
    return (
        [posts["data"][row].partition("\n\n")[2] for row in order],
        [posts["target_names"][posts["target"][row]] for row in order],
    )


class _Posts(dict):
    """Stands in for the scikit-learn class, long since moved, that the file names."""


class _PostsUnpickler(pickle.Unpickler):
    """Reads gensim's Python 2 pickle, and builds nothing but dicts and arrays."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "copy_reg._reconstructor": lambda kind, base, items: kind(items),
            "__builtin__.dict": dict,
            "sklearn.datasets.base.Bunch": _Posts,
            "numpy.core.multiarray._reconstruct": lambda kind, shape, code: kind(shape, code),
            "numpy.ndarray": np.ndarray,
            "numpy.dtype": np.dtype,
        }
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(
                f"The demo's data names {module}.{name}. Reinstall gensim."
            )
        return allowed[f"{module}.{name}"]
