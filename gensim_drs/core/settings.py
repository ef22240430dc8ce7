"""The settings of one fit, checked, and the rules behind those that default to "auto"."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

from guided_topics.core.checks import number, one_of, threshold, whole_number
from guided_topics.kernels.arrays import Floats, Ids
from guided_topics.sharding.shards import Size

from .start.settings import DEFAULT_START, StartSettings

PAPER_SETTINGS: Mapping[str, Any] = MappingProxyType(
    {
        "init": "random",
        "background": 0.0,
        "eta": 0.1,
        "prior_scale": 1.0,
        "passes": 1,
        "iterations": 200,
        "gibbs_sweeps": 100,
        "gradient_steps": 10,
        "tolerance": 0.0,
    }
)
"""The model and schedule of the DRS paper: ``DrsLdaModel(corpus, **PAPER_SETTINGS)``."""

# The squared Euclidean distance between distributions is at most 2.
_UNITS = {"kl": 1, "euclidean": 1 / 12}
_NARROW_MARGIN, _WIDE_MARGIN = 4, 16


@dataclass(frozen=True)
class FitSettings:
    """None stands for "auto"."""

    passes: int
    iterations: int
    gibbs_sweeps: int
    gradient_steps: int
    tolerance: float
    gamma_threshold: float
    init: str
    distance: str
    margin: float | None
    constraint_weight: float | None
    prior_scale: float | None
    background: float | None
    optimize_alpha: bool
    optimize_eta: bool
    eval_every: int
    start: StartSettings

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "FitSettings":
        def count(name: str, least: int) -> int:
            return whole_number(name, given[name], least)

        is_custom = isinstance(given["init"], StartSettings)
        init, start = ("spectral", given["init"]) if is_custom else (given["init"], DEFAULT_START)
        return cls(
            start=replace(start, consensus=count("consensus", 1)),
            passes=count("passes", 0),
            iterations=count("iterations", 0),
            gibbs_sweeps=count("gibbs_sweeps", 1),
            gradient_steps=count("gradient_steps", 0),
            tolerance=number("tolerance", given["tolerance"], 0),
            gamma_threshold=threshold("gamma_threshold", given["gamma_threshold"]),
            init=one_of("init", init, ("spectral", "random")),
            distance=check_distance(given["distance"]),
            margin=_auto_or("margin", given["margin"], 0, 1e6),
            constraint_weight=_auto_or("constraint_weight", given["constraint_weight"], 0, 1e9),
            prior_scale=check_prior_scale(given["prior_scale"]),
            background=_auto_or("background", given["background"], 0, 0.99),
            optimize_alpha=bool(given["optimize_alpha"]),
            optimize_eta=bool(given["optimize_eta"]),
            eval_every=_interval(given["eval_every"]),
        )


def _interval(eval_every: Any) -> int:
    """gensim takes any number, and ignores its sign."""
    size = abs(eval_every) if isinstance(eval_every, Real) else eval_every or 0
    return math.ceil(threshold("eval_every", size))


def check_distance(distance: Any) -> str:
    return one_of("distance", distance, ("kl", "euclidean"))


def check_dtype(dtype: Any) -> np.dtype:
    if np.dtype(dtype).kind != "f":
        raise ValueError(f"dtype must be a floating-point type, not {np.dtype(dtype)}.")
    return np.dtype(dtype)


def check_prior_scale(prior_scale: Any) -> float | None:
    return _auto_or("prior_scale", prior_scale, 0.001, 100)


def _auto_or(name: str, value: Any, least: float, most: float) -> float | None:
    if isinstance(value, str) and value == "auto":
        return None
    return number(f'{name}, unless "auto",', value, least, most)


def automatic_background(size: Size, num_topics: int) -> float:
    """The background pays only where documents and topics both have tokens to spare."""
    entries = size.entries  # not the counts, so that tf-idf weights do not look short
    per_document = entries / size.filled_documents
    return 0.75 * _ramp(per_document, 10, 60) * _ramp(entries / num_topics, 200, 35_000)


def _ramp(value: float, low: float, high: float) -> float:
    return float(np.interp(np.log(value), np.log([low, high]), [0, 1]))


def automatic_margin(triplets: Ids, topics: Floats, words: float, distance: str) -> float:
    """A wide margin suits triplets that sort documents into groups, a narrow one graded triplets.

    The former show as pairs that are never both closer and farther, and as starting topics
    that anchors share with their closer documents alone. Documents of few different `words` cannot
    bear out a wide margin, and forcing one on them scrambles the topics.
    """
    sample = triplets[:: len(triplets) // 20_000 + 1].astype(np.int64)
    anchor, closer, farther = sample.T
    separation = max(np.mean(np.sum(topics[anchor] * (topics[closer] - topics[farther]), 1)), 0)
    closer_pairs, farther_pairs = (
        np.minimum(anchor, other) << 32 | np.maximum(anchor, other) for other in (closer, farther)
    )
    consistency = 1 - np.isin(closer_pairs, farther_pairs).mean()
    grouping = min(1.5 * float(separation * consistency), 1) * _ramp(words, 5, 40)
    return (_NARROW_MARGIN + grouping * (_WIDE_MARGIN - _NARROW_MARGIN)) * _UNITS[distance]


def automatic_hopeless_gap(margin: float, distance: str) -> float:
    """The wider the automatic margin, the sooner a violated triplet is taken for a wrong answer.

    With graded triplets the margin is narrow, and the loss stays a hinge.
    """
    unit = _UNITS[distance]
    grouping = (margin / unit - _NARROW_MARGIN) / (_WIDE_MARGIN - _NARROW_MARGIN)
    return -unit / max(grouping, 1e-6)


def automatic_weight(triplets: Ids, lengths: np.ndarray, distance: str) -> float:
    """Let a document's triplets together weigh in proportion to its words, however many."""
    constrained = np.flatnonzero(np.bincount(triplets.ravel()))
    weight = float(1 + lengths[constrained].mean() / 4) * len(constrained) / len(triplets)
    return min(weight / _UNITS[distance], 1e9)
