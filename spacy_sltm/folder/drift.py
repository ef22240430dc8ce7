"""How new texts differ from those that a classifier was fitted on. It needs no labels."""

import numpy as np
from scipy.special import ndtri

from guided_topics.core.messages import counted
from guided_topics.evaluation.summary import Scores

from .predicted import Predicted

_USUALLY_NOVEL = 0.05
_MOST_LABELS = 10


def drift_scores(new: Predicted, fitted: Predicted, held_out: Predicted | None) -> Scores:
    """A model is surer of the texts that it learned from, so held-out ones set the standard."""
    usual, shares = held_out or fitted, {}
    if new.novelty is not None and usual.novelty is not None:
        limit = np.quantile(usual.novelty, 1 - _USUALLY_NOVEL)
        shares["novel"] = float(np.mean(new.novelty > limit))
        shares["novel at the fit"] = float(np.mean(usual.novelty > limit))
    if new.abstained is not None and usual.abstained is not None:
        shares["abstained"] = float(new.abstained.mean())
        shares["abstained at fit"] = float(usual.abstained.mean())
    scores = {f"Drift, as shares of {counted(len(new.answers), 'text')}": shares}
    return scores | _changed_labels(new, fitted) if new.labels else scores


def _changed_labels(new: Predicted, fitted: Predicted) -> Scores:
    """Those whose shares differ beyond chance, at 5% for all the labels together."""
    now, before = (each.indicators(each.best) for each in (new, fitted))
    changes = now.mean(axis=0) - before.mean(axis=0)
    pooled = np.vstack([now, before]).mean(axis=0)
    errors = np.sqrt(pooled * (1 - pooled) * (1 / len(now) + 1 / len(before)))
    # Without the correction for continuity, one text of a rare label would pass for a rise.
    is_clear = np.abs(changes) - 0.5 / len(now) > ndtri(1 - 0.025 / len(changes)) * errors
    order = [at for at in np.argsort(-np.abs(changes), kind="stable") if is_clear[at]]
    scores: Scores = {}
    for word, sign in ("rose", 1), ("fell", -1):
        moved = [(new.labels[at], float(changes[at])) for at in order if sign * changes[at] > 0]
        if moved:
            scores[f"Labels whose share {word}"] = dict(moved[:_MOST_LABELS])
    return scores or {"No label's share rose or fell beyond chance": {}}
