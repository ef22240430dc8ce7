"""The default's start for the topic stage: LDA in which a document's labels set its prior.

The Siamese loss alone is nearly linear in W2, so it draws each topic onto a few words.
"""

import numpy as np

from guided_topics import gibbs, kernels
from guided_topics.arrays import Assignments, Floats, padded_table
from guided_topics.corpus import PackedCorpus
from guided_topics.threads import Runner
from guided_topics.tokens import TOKEN_WEIGHT, Tokens

from .randomness import Purpose, key_for

_WORD_PRIOR = 0.1
# A document's prior, in tokens: this many on its labels' topics, or this share of a long text,
_OWN_TOKENS, _OWN_SHARE = 2.5, 0.05
# and this many spread over all topics.
_SHARED_TOKENS = 2.0
# A topic also takes in its label's words at this weight, which steadies the rarer ones.
_LABEL_WORDS = 0.25

# A large corpus settles in fewer sweeps.
_LEAST_SWEEPS, _MOST_SWEEPS, _DRAWS = 100, 300, 10**8
_AVERAGED_SHARE = 0.3


def fit_likelihood(
    corpus: PackedCorpus, own_topics: Floats, seed: int, runner: Runner
) -> tuple[Floats, Floats]:
    """Return W1 and W2. `own_topics` spreads each document over its labels' topics."""
    num_topics = own_topics.shape[1]
    own_tokens = np.maximum(_OWN_TOKENS, _OWN_SHARE * corpus.lengths(), dtype=np.float32)
    prior = own_tokens[:, None] * own_topics + _SHARED_TOKENS / num_topics

    document_counts, word_counts = sample_counts(corpus, prior, seed, runner)
    word_counts += _LABEL_WORDS * (corpus.matrix().T @ own_topics)
    document_counts, word_counts = document_counts + prior, word_counts / (1 + _LABEL_WORDS)
    word_counts += _WORD_PRIOR
    return (
        document_counts / document_counts.sum(axis=1, keepdims=True),
        (word_counts / word_counts.sum(axis=0)).astype(np.float32),
    )


def sample_counts(
    corpus: PackedCorpus, prior: Floats, seed: int, runner: Runner
) -> tuple[np.ndarray, np.ndarray]:
    """The tokens of each document, and of each word, in each topic: means over the last sweeps."""
    tokens, num_topics, prior = Tokens.lay_out(corpus), prior.shape[1], padded_table(prior)
    word_prior = gibbs.WordPrior.of(np.broadcast_to(_WORD_PRIOR, (corpus.num_terms, num_topics)))
    assignments = gibbs.draw_assignments(
        tokens, prior, word_prior.table, num_topics, key_for(seed, Purpose.FIRST_TOPICS), runner
    )
    counts = gibbs.count_words(tokens, assignments, prior.shape[1])
    document_sums, word_sums = np.zeros_like(prior), np.zeros(counts.by_word.shape)

    num_sweeps = min(max(_DRAWS // len(tokens), _LEAST_SWEEPS), _MOST_SWEEPS)
    num_averaged = round(_AVERAGED_SHARE * num_sweeps)
    for sweep in range(num_sweeps):
        mixtures = gibbs.count_documents(tokens, assignments, prior.shape[1], runner)
        if sweep >= num_sweeps - num_averaged:
            document_sums += mixtures
            word_sums += counts.by_word
        mixtures += prior
        key = key_for(seed, Purpose.SWEEP, sweep)
        moves = collapsed_sweep(tokens, assignments, mixtures, counts, word_prior, key, runner)
        moves.add_to(counts, runner)
        assignments = moves.after
    return (
        document_sums[:, :num_topics] / num_averaged,
        word_sums[:, :num_topics] / (TOKEN_WEIGHT * num_averaged),
    )


def collapsed_sweep(
    tokens: Tokens,
    assignments: Assignments,
    mixtures: Floats,
    counts: gibbs.TopicCounts,
    prior: gibbs.WordPrior,
    key: int,
    runner: Runner,
) -> gibbs.Moves:
    """`gibbs.sweep` for `mixtures` that are counts plus a prior, so that each token is left out.

    Without that, a token of a short text would mostly vote for the topic that it already has.
    """
    after = assignments.copy()
    inverse_totals = (1 / (counts.totals / TOKEN_WEIGHT + prior.totals)).astype(np.float32)

    def sweep_block(block: int) -> None:
        start, stop = tokens.block_starts[block : block + 2]
        rows = slice(*tokens.block_words[block : block + 2])
        kernels.active.sweep_collapsed_block(
            tokens.words, tokens.documents, tokens.weights, start, stop,
            rows.start, counts.by_word[rows], prior.table[rows], mixtures, inverse_totals, after,
            prior.num_columns, prior.least, key, tokens.first_place,
        )  # fmt: skip

    runner.each(sweep_block, tokens.num_blocks)
    return gibbs.Moves(tokens, assignments, after)


def allot_topics(sizes: np.ndarray, num_topics: int) -> Floats:
    """Each group's distribution over its own topics, which lie side by side.

    Every group with documents gets one, if need be by sharing it. Larger groups get more.
    """
    present = np.flatnonzero(sizes)
    owned = np.zeros((len(sizes), num_topics), np.float32)
    if len(present) >= num_topics:
        owned[present, np.arange(len(present)) % num_topics] = 1
        return owned
    seats = np.ones(len(present), int)
    for _ in range(num_topics - len(present)):
        seats[np.argmax(np.sqrt(sizes[present]) / (seats + 0.5))] += 1
    owned[np.repeat(present, seats), np.arange(num_topics)] = np.repeat(1 / seats, seats)
    return owned
