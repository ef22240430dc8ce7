"""Pseudo-labels from a code frame, and from whatever labels there are.

The rest of a fit learns from them as it does from labels, so the result is an ordinary model.
"""

from functools import partial
from typing import Any

import numpy as np

from guided_topics.codes.scoring import CodeFrame, CodeScorer, shared_tfidf
from guided_topics.core.products import SparseProducts
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, unit_rows
from spacy_sltm.core.pooling import Labelled
from spacy_sltm.core.prediction.calibration import activate, cross_entropy

from .scheme import LabelScheme, Targets

# With this many labelled texts for each code, a pseudo-label counts as half a label.
_LABELS_PER_CODE = 5
# Where a text may have several codes, and no label says how many.
_CODES_PER_TEXT = 1.4
# The refined scores are surer than they are right.
_TEMPERATURE = 3
# Standard deviations of the regression's Gaussian priors.
_OWN_WEIGHTS, _OWN_BIAS, _SHARED_WEIGHTS = 3.0, 1.8, 1.0
_COSINE_SCALE, _COVERAGE_SCALE = 10, 5
_MOST_STEPS = 50
_AXIS_POWER = 0.2


@single_threaded_libraries()
def with_code_labels(
    documents: Labelled, frame: CodeFrame, scheme: LabelScheme, runner: Runner
) -> Targets:
    """Fill in the unknown values. The more labels there are, the less these count."""
    corpus, (values, importance), vectors = documents
    tfidf, num_labelled = shared_tfidf(corpus), len(documents.targets.labelled)
    words = SparseProducts.of(tfidf, runner)
    scorer = CodeScorer(frame.coverage(corpus), frame.vectors, words, vectors)
    if not (num_labelled or scorer.coverage.any() or scorer.cosines.any()):
        raise ValueError(
            "No text has a word of any code. Give keywords that the texts use, or an encoder."
        )
    regress = partial(_regression, tfidf, scorer.points, documents.targets, scheme)
    cosines = scorer.cosines if scheme.exclusive else scorer.cosines - scorer.cosines.mean(axis=0)
    shared = [_COSINE_SCALE * cosines, _COVERAGE_SCALE * scorer.coverage]
    if scheme.exclusive:
        own, _ = regress(shared, [1, 0.4])
        chances = activate(scorer.one(values, own) / _TEMPERATURE, exclusive=True)
        weights = (chances @ scheme.weights)[:, None]
    else:
        by_names = np.minimum(_CODES_PER_TEXT * np.exp(scorer.several()), 0.9)
        shared += [np.log(by_names / (1 - by_names)), np.ones_like(by_names)]
        own, common = regress(shared, [0, 0, 1, 0])
        chances, weights = activate(own + common, exclusive=False), np.ones((1, 1))
    weights /= 1 + (num_labelled / (_LABELS_PER_CODE * len(frame))) ** 2
    is_known = importance > 0
    return Targets(
        np.where(is_known, values, chances).astype(np.float32),
        np.where(is_known, importance, weights).astype(np.float32),
    )


def _regression(
    tfidf: Any,
    points: Floats | None,
    targets: Targets,
    scheme: LabelScheme,
    shared: list[Floats],
    prior_means: list[float],
) -> tuple[Floats, Floats]:
    """Logistic regression on the labelled texts. Returns two parts of every text's logits.

    One is from each code's own weights on words and vectors. The other is from the `shared`
    scores, whose weights are the same for all codes, and so reach a code that has no labels.
    """
    from scipy.optimize import minimize  # here, since spaCy imports this module in every process

    rows, scores, means = targets.labelled, np.stack(shared, axis=-1), np.array(prior_means, "f")
    if not len(rows):
        return np.zeros_like(shared[0]), scores @ means
    words = _OWN_WEIGHTS * tfidf[:, np.unique(tfidf[rows].indices)]
    dense = np.full((len(scores), 1), _OWN_BIAS, np.float32)
    if points is not None:
        dense = np.hstack([dense, _OWN_WEIGHTS * _along_main_axes(points)])
    known = Targets(targets.values[rows], np.sign(targets.importance[rows]))
    known_words, known_dense, known_scores = words[rows], dense[rows], scores[rows]
    # The shared weights meet every cell, so smaller steps suit them.
    step = np.float32(1 / np.sqrt(known.values.sum() + 1))

    def unpacked(flat: Doubles) -> tuple[Floats, Floats, Floats]:
        own = flat[len(means) :].astype(np.float32).reshape(-1, len(scheme.labels))
        shifts = step * flat[: len(means)].astype(np.float32)
        return shifts, own[: dense.shape[1]], own[dense.shape[1] :]

    def loss_and_slopes(flat: Doubles) -> tuple[float, Doubles]:
        shifts, on_dense, on_words = unpacked(flat)
        logits = known_scores @ (means + shifts) + known_dense @ on_dense + known_words @ on_words
        loss, errors = cross_entropy(logits, known, scheme.exclusive)
        pulls = np.append(flat[: len(means)] * (step / _SHARED_WEIGHTS) ** 2, flat[len(means) :])
        slopes = (
            step * np.einsum("dl,dls->s", errors, known_scores),
            known_dense.T @ errors,
            known_words.T @ errors,
        )
        return loss + float(flat @ pulls) / 2, np.concatenate([*map(np.ravel, slopes)]) + pulls

    size = len(means) + (dense.shape[1] + words.shape[1]) * len(scheme.labels)
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-4, "maxcor": 5}
    found = minimize(loss_and_slopes, np.zeros(size), jac=True, method="L-BFGS-B", options=options)
    shifts, on_dense, on_words = unpacked(found.x)
    return dense @ on_dense + words @ on_words, scores @ (means + shifts)


def _along_main_axes(points: Floats) -> Floats:
    """Codes mostly differ where the corpus varies most, so a few labels should look there first."""
    variances, axes = np.linalg.eigh(points.T @ points)
    return unit_rows(points @ (axes * np.maximum(variances, 1e-6) ** _AXIS_POWER))
