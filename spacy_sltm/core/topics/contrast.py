"""The default's Siamese epochs: each word sets the documents that have it against all that do not.

Both twins see a document in two ways: by how much of each topic its *other* words cover, and by how
well its label suits each topic. A word's lift in a topic is the ratio of the twins' means, and

    loss = KL(W2 ‖ the likelihood fit) - Σ W2 × (2α log word lift + (1 - α) / 2 × log label lift)

is least, for fixed lifts, where W2 is the likelihood fit times their powers. Equation 7 subtracts
where this divides, which leaves it nearly linear in W2.
"""

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.kernels.arrays import Doubles, Floats

EPOCHS = 3

_WORD_POWER, _LABEL_POWER = 2.0, 0.5
# Each twin also gets this many average words, or documents, to keep a rare word's lift near 1.
_PRIOR_WORDS, _PRIOR_DOCUMENTS = 250, 100


def fit_contrast(
    document_topics: Floats,
    start: Floats,
    corpus: PackedCorpus,
    groups: Floats,
    word_loss_weight: float,
) -> tuple[Floats, list[float]]:
    """From W1 and W2, return the new W2 and each epoch's loss for a mean topic. None is padded."""
    presence = corpus.matrix(np.ones(len(corpus.words)))
    holders, sizes = presence.sum(axis=0)[:, None], presence.sum(axis=1)[:, None]

    suits = groups @ (groups.T @ document_topics / document_topics.sum(axis=0, dtype=np.float64))
    inside, total = presence.T @ suits, suits.sum(axis=0)
    prior = _PRIOR_DOCUMENTS * total / len(corpus)
    label_lift = (inside + prior) / (holders + _PRIOR_DOCUMENTS)
    label_lift /= (total - inside + prior) / (len(corpus) - holders + _PRIOR_DOCUMENTS)
    suited = start * label_lift ** (_LABEL_POWER * (1 - word_loss_weight))

    losses, word_topics, words_inside = [], start.astype(np.float64), presence.T @ sizes
    for _ in range(EPOCHS):
        covered = presence @ word_topics
        inside, total = presence.T @ covered, covered.sum(axis=0)
        prior = _PRIOR_WORDS * total / sizes.sum()
        lift = (inside - holders * word_topics + prior) / (words_inside - holders + _PRIOR_WORDS)
        lift /= (total - inside + prior) / (sizes.sum() - words_inside + _PRIOR_WORDS)
        weights: Doubles = suited * lift ** (_WORD_POWER * word_loss_weight)
        word_topics = weights / weights.sum(axis=0)
        losses.append(-float(np.log(weights.sum(axis=0)).mean()))
    return word_topics.astype(np.float32), losses
