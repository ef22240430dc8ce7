"""Which documents follow a person's moves and answers.

Each document of a lesson gets a push for or against each topic, and passes it on to the documents
most like it. The pushes are the smallest that satisfy the lessons, so nothing else feels them.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from guided_topics.core.threads import single_threaded_libraries
from guided_topics.kernels.arrays import Doubles, Floats, Ids, Longs

from .similarity import Similarity

_NEIGHBOURS = 80
# A push is felt this much by a neighbour that is in another topic.
_ACROSS_TOPICS = 0.5
# Embeddings see even the 80th neighbour as much alike, so a push fades by this further power.
_ENCODER_FADING = 4
# Of the squared pushes, against the lessons' log likelihood.
_MOVE_COST, _ANSWER_COST = 0.1, 0.2
# In log odds.
_USUAL_LEAD = 2
# Documents that share no topic still count as this alike, or nothing could draw them together.
_LEAST_OVERLAP = 0.02
_STEPS = 30
# As shares of all documents.
_MOST_FOLLOWERS = 0.025
_MOST_FOR_ONE_ANSWER, _MOST_PER_ANSWER = 0.018, 0.0038

Loss = Callable[[Doubles], tuple[float, Doubles]]
"""From some documents' shares to a loss, and its gradient in their logits."""


def after_moves(
    similarity: Similarity, topics: Floats, main: Longs, rows: Longs, targets: Longs
) -> Longs:
    """Each document's topic, once those like `rows` have followed them to their `targets`."""
    wanted = np.eye(topics.shape[1])[targets]

    def loss(shares: Doubles) -> tuple[float, Doubles]:
        return -np.log(shares[wanted > 0] + 1e-300).sum(), shares - wanted

    reach = _reach(similarity, topics, rows)
    logits = _pushed(_logits(topics), reach, rows, loss, _MOVE_COST)
    # A move says where texts belong, so none leaves for a third topic.
    is_open = reach.T @ wanted > 0
    is_open[np.arange(len(main)), main] = True
    return _surest(
        np.where(is_open, logits, -np.inf), main, _MOST_FOLLOWERS * len(main) + len(rows)
    )


def after_answers(
    similarity: Similarity, topics: Floats, main: Longs, new: Ids, earlier: Ids
) -> Longs:
    """Each document's topic, after `new` triplets. The `earlier` ones should go on holding."""
    new, earlier = (each[(main[each] >= 0).all(axis=1)] for each in (new, earlier))
    if not len(new):
        return main.copy()
    rows, triplets = np.unique(np.vstack([new, earlier], dtype=np.int64), return_inverse=True)
    places = triplets.reshape(-1, 3).T
    spread = csr_array((np.ones(places.size), (places.ravel(), np.arange(places.size))))

    def loss(shares: Doubles) -> tuple[float, Doubles]:
        anchor, closer, farther = shares[places]
        near, far = _LEAST_OVERLAP + (anchor * [closer, farther]).sum(axis=2, keepdims=True)
        by_near, by_far = 1 / (near + far) - 1 / near, 1 / (near + far)
        slopes = [by_near * closer + by_far * farther, by_near * anchor, by_far * anchor]
        slope = shares * (spread @ np.vstack(slopes))
        return np.log1p(far / near).sum(), slope - shares * slope.sum(axis=1, keepdims=True)

    reach = _reach(similarity, topics, np.unique(new).astype(np.int64))
    logits = _pushed(_logits(topics), reach, rows, loss, _ANSWER_COST)
    return _surest(logits, main, max(_MOST_FOR_ONE_ANSWER, _MOST_PER_ANSWER * len(new)) * len(main))


def _logits(topics: Floats) -> Doubles:
    """On a scale on which a typical document's topic leads by the same, whatever the model."""
    logits = np.log(topics, dtype=np.float64)
    second, first = np.sort(logits, axis=1)[:, [-min(2, topics.shape[1]), -1]].T
    return logits * _USUAL_LEAD / max(float(np.median(first - second)), 0.5)


def _reach(similarity: Similarity, topics: Floats, rows: Longs) -> csr_array:
    """How much of each row's push each document gets: more if the model sees them alike too."""
    reach, main = similarity.nearest(rows, _NEIGHBOURS), topics.argmax(axis=1)
    found, cosines = (each.reshape(len(rows), -1) for each in (reach.indices, reach.data))
    # Long texts are never as alike as short ones, so the fifth neighbour sets the scale.
    near = np.maximum(np.sort(cosines, axis=1)[:, -6:][:, :1], 0.1)
    sides = np.where(main[found] == main[rows, None], 1, _ACROSS_TOPICS)
    fading = np.minimum(cosines / near, 1) ** (_ENCODER_FADING * (similarity.units is not None))
    reach.data = (np.minimum(cosines**2 / near, 1) * fading * sides).ravel()
    reach.data /= np.sqrt(np.maximum(reach.sum(axis=0), 1))[reach.indices]
    return reach


def _pushed(logits: Doubles, reach: csr_array, rows: Longs, loss: Loss, cost: float) -> Doubles:
    felt, start = reach[:, rows], logits[rows]

    def objective(flat: Doubles) -> tuple[float, Doubles]:
        pushes = flat.reshape(-1, logits.shape[1])
        value, slope = loss(softmax(start + felt.T @ pushes, axis=1))
        return value + cost * float(flat @ flat) / 2, (felt @ slope).ravel() + cost * flat

    none = np.zeros(reach.shape[0] * logits.shape[1])
    with single_threaded_libraries():
        best = minimize(objective, none, method="L-BFGS-B", jac=True, options={"maxiter": _STEPS})
    return logits + reach.T @ best.x.reshape(-1, logits.shape[1])


def _surest(logits: Doubles, main: Longs, most: float) -> Longs:
    """Of the documents whose topic no longer leads, `most` change it."""
    gains = (logits.max(axis=1) - logits[np.arange(len(main)), main]) * (main >= 0)
    rows = np.argsort(-gains, kind="stable")[: min(max(int(most), 1), np.count_nonzero(gains))]
    main = main.copy()
    main[rows] = logits[rows].argmax(axis=1)
    return main
