"""The peers' samplers, and the calls and the held-out likelihood that compare them with us."""

import copy
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tomotopy
import topica

from gensim_drs import DrsLdaModel
from gensim_drs.lda.likelihood import split_tokens
from guided_topics.core.corpus import pack_corpus

from .datasets import Bags, Split
from .drs_peers import tomotopy_model
from .tables import timed

# Sweeps are timed from a random start, leaving out the first few.
FIRST_SWEEPS, TIMED_SWEEPS = 10, 40


def texts(bags: Bags) -> list[list[str]]:
    return [[str(word) for word, count in bag for _ in range(count)] for bag in bags]


def tomotopy_topics(data: Split, model: tomotopy.LDAModel) -> np.ndarray:
    rows = [model.get_topic_word_dist(topic) for topic in range(model.k)]
    return _by_id(data, model.used_vocabs, rows)


def tomotopy_sweep(data: Split, num_topics: int) -> float:
    """Seconds a sweep, without its updates of alpha."""
    model = tomotopy_model(data, num_topics, 0)
    model.optim_interval = 0
    model.train(FIRST_SWEEPS, workers=1)
    return timed(model.train, TIMED_SWEEPS, workers=1)[1] / TIMED_SWEEPS


def warp_sweep(data: Split, num_topics: int) -> float:
    """Seconds a sweep, by the times at which it reports progress."""
    times: dict[int, float] = {}

    def note(sweep: int, *_: Any) -> None:
        times[sweep] = time.perf_counter()

    end = FIRST_SWEEPS + TIMED_SWEEPS
    _fit_warp(texts(data.train), num_topics, end, progress=note, progress_interval=FIRST_SWEEPS)
    return (times[end] - times[FIRST_SWEEPS]) / TIMED_SWEEPS


def warp_topics(data: Split, num_topics: int, sweeps: int) -> tuple[np.ndarray, float]:
    model, seconds = timed(_fit_warp, texts(data.train), num_topics, sweeps, progress=False)
    return _by_id(data, model.vocabulary, model.topic_word), seconds


def _fit_warp(corpus: list[list[str]], num_topics: int, sweeps: int, **reports: Any) -> topica.LDA:
    # Its default, alpha = 1 for every topic, would be far too smooth for so many of them.
    return topica.LDA(num_topics, sampler="warp", alpha_sum=10).fit(
        corpus, iters=sweeps, num_samples=1, sample_interval=1, keep_theta_draws=False,
        check_every=0, **reports,
    )  # fmt: skip


def method_calls(data: Split, folder: str) -> dict[str, Callable[[Any], Any]]:
    posts = data.test[:1000]

    def path(model: Any) -> str:
        return f"{folder}/{type(model).__name__}"

    return {
        "get_term_topics": lambda model: model.get_term_topics(100),
        "get_topics": lambda model: model.get_topics(),
        "get_topic_terms": lambda model: model.get_topic_terms(0),
        "show_topic": lambda model: model.show_topic(0),
        "print_topic": lambda model: model.print_topic(0),
        "show_topics": lambda model: model.show_topics(),
        "print_topics": lambda model: model.print_topics(),
        "top_topics": lambda model: model.top_topics(data.train),
        "diff": lambda model: model.diff(model),
        "get_document_topics": lambda model: model.get_document_topics(posts[0], 0, 0.01, True),
        "bound": lambda model: model.bound(posts),
        "log_perplexity": lambda model: model.log_perplexity(posts),
        "update": lambda model: copy.deepcopy(model).update(posts),
        "sync_state": lambda model: model.sync_state(),
        "save": lambda model: model.save(path(model)),
        "load": lambda model: model.load(path(model)),
    }


def our_topics(model: DrsLdaModel) -> np.ndarray:
    """With the background as one more topic."""
    background = [] if model.background_topic is None else [model.background_topic]
    return np.vstack([model.get_topics(), *background])


def perplexity(topics: np.ndarray, bags: Bags) -> float:
    """Fit each document's mixture to half of its tokens by EM, and score the other half."""
    by_word = np.ascontiguousarray(topics.T, np.float32)
    prior = 5 / len(topics)
    seen, held_out = split_tokens(pack_corpus(bags))
    log_likelihood = 0.0
    for row in range(len(bags)):
        half, rest = seen.rows(row, row + 1), held_out.rows(row, row + 1)
        chances, mixture = by_word[half.words], np.ones(len(topics), np.float32)
        for _ in range(30):
            mixture = mixture * ((half.counts / (chances @ mixture)) @ chances) + prior
        log_likelihood += float(rest.counts @ np.log(by_word[rest.words] @ mixture / mixture.sum()))
    return float(np.exp(-log_likelihood / held_out.counts.sum()))


def _by_id(data: Split, words: Any, rows: Any) -> np.ndarray:
    topics = np.zeros((len(rows), len(data.dictionary)))
    topics[:, list(map(int, words))] = rows
    return topics
