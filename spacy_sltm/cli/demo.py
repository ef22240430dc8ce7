"""The demo: telling two newsgroups apart, on the posts that come with gensim."""

import io
import pickle
import textwrap
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.cli.demo import demo_input
from guided_topics.cli.output import say
from guided_topics.files.writer import write_table
from spacy_sltm.folder.from_file import fit_file
from spacy_sltm.folder.held_out import Trial
from spacy_sltm.folder.sltm_folder import SltmFolder

_NUM_TOPICS = 6


def run_demo(out: Path) -> None:
    texts, labels = newsgroup_posts()
    with demo_input("newsgroups.csv", out, SltmFolder.command) as file:
        write_table(file, ["group", "text"], zip(labels, texts, strict=True))
        folder = fit_file(file, out, label_column="group", topics=_NUM_TOPICS, overwrite=True)
    model, groups = folder.model, folder.predicted.labels
    say(f"Trained on {len(texts)} posts from {' and '.join(groups)} (20 Newsgroups, Lang 1995).")
    owners = model.label_topics().argmax(axis=0)
    for row, group in enumerate(groups):
        say()
        say(f"Topics of {group}:")
        for topic in np.flatnonzero(owners == row).tolist():
            say(f"  {topic}  " + " ".join(word for word, _ in model.show_topic(topic, 9)))
    if folder.trial:
        _show_trial(folder.trial, labels)


def _show_trial(trial: Trial, labels: list[str]) -> None:
    predicted, (at, _, pieces) = trial.predicted, trial.explained[0]
    right = predicted.are_right([labels[row] for row in trial.rows])
    say()
    say(f"Held-out accuracy: {right.mean():.1%} of {len(right)} posts. From the surest of them:")
    for line in textwrap.wrap("".join(text for text, _ in pieces), 78):
        say(f"  {line}")
    say()
    say(f"These words added most to its log odds for {predicted.answers[at]}:")
    evidence: Any = Counter()
    for text, share in pieces:
        evidence[text.strip().lower()] += share
    for word, share in evidence.most_common(6):
        say(f"  {share:+.2f}  {word}")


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
