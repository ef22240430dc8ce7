"""The default's Siamese epochs: each word sets the documents that have it against all that do not.

Both twins see how much of each topic a document's *other* words cover. A word's lift in a topic is
the ratio of the twins' means, and

    loss = KL(W2 ‖ the likelihood fit) - Σ W2 × 2α log lift

is least, for fixed lifts, where W2 is the likelihood fit times their power. Equation 7 subtracts
where this divides, which leaves it nearly linear in W2. The labels act through the likelihood fit.
"""

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.kernels.arrays import Doubles, Floats

EPOCHS = 3

_POWER = 2.0
# Each twin also gets this many average words, to keep a rare word's lift near 1.
_PRIOR_WORDS = 250


def fit_contrast(
    start: Floats, corpus: PackedCorpus, word_loss_weight: float
) -> tuple[Floats, list[float]]:
    """From W2, return the new W2 and each epoch's loss for a mean topic. Neither is padded."""
    presence = corpus.matrix(np.ones(len(corpus.words)))
    holders, sizes = presence.sum(axis=0)[:, None], presence.sum(axis=1)[:, None]
    losses, word_topics, words_inside = [], start.astype(np.float64), presence.T @ sizes
    for _ in range(EPOCHS):
        covered = presence @ word_topics
        inside, total = presence.T @ covered, covered.sum(axis=0)
        prior = _PRIOR_WORDS * total / sizes.sum()
        lift = (inside - holders * word_topics + prior) / (words_inside - holders + _PRIOR_WORDS)
        lift /= (total - inside + prior) / (sizes.sum() - words_inside + _PRIOR_WORDS)
        weights: Doubles = start * lift ** (_POWER * word_loss_weight)
        word_topics = weights / weights.sum(axis=0)
        losses.append(-float(np.log(weights.sum(axis=0)).mean()))
    return word_topics.astype(np.float32), losses
