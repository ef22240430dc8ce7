"""What `evaluate_folder` returns."""

from dataclasses import dataclass

from guided_topics.kernels.arrays import Doubles

from .sweep import Sweep

Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    """Groups of scores, under headings that say what each was measured on."""
    topics: dict[str, Doubles]
    """Each topic's score, by coherence measure and ``stability``."""
    sweep: Sweep | None
