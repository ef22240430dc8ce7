from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln

from guided_topics import kernels
from guided_topics.core import gibbs
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.randomness import key_for
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import TOKEN_WEIGHT, Tokens
from guided_topics.kernels.arrays import padded_table


class Chain:
    """The sampler under test, with its counts."""

    def __init__(self, corpus, mixtures, prior, num_blocks=1, totals=None, workers=1):
        self.tokens = Tokens.lay_out(pack_corpus(corpus, len(prior)), num_blocks)
        self.mixtures = padded_table(np.asarray(mixtures))
        self.prior = gibbs.WordPrior.of(prior, totals)
        self.columns, self.runner = prior.shape[1], Runner(workers)
        self.assignments = gibbs.draw_assignments(
            self.tokens, self.mixtures, self.prior.table, self.columns, 1, self.runner
        )
        self.counts = self.recount()

    def recount(self):
        return gibbs.count_words(self.tokens, self.assignments, self.mixtures.shape[1])

    def arguments(self):
        return self.tokens, self.assignments, self.mixtures, self.counts, self.prior

    def sweep(self, number):
        with self.runner:
            key = key_for(0, number)
            moves, log_likelihood = gibbs.sweep(*self.arguments(), key, self.runner)
            moves.add_to(self.counts, self.runner)
        self.assignments = moves.after
        return log_likelihood


@pytest.fixture(params=["dense", "sparse"])
def sampler(request, monkeypatch):
    """Run the test on each sampler of blocks, whatever its number of topics."""
    monkeypatch.setattr(gibbs, "MAX_DENSE_COLUMNS", np.inf if request.param == "dense" else 0)


def random_problem(columns, fractional=False, documents=40, words=60):
    random = np.random.default_rng(columns)
    counts = random.poisson(8 / np.arange(1, words + 1), (documents, words)).astype(float)
    if fractional:
        counts *= random.uniform(0.1, 1.5, counts.shape)
    corpus = [list(enumerate(row)) for row in counts]
    mixtures = random.dirichlet(np.full(columns, 0.5), documents) + 1e-6
    return corpus, mixtures, random.uniform(0.05, 0.5, (words, columns))


def scramble(bits):
    bits = (bits ^ bits >> 16) * 0x85EBCA6B % 2**32
    bits = (bits ^ bits >> 13) * 0xC2B2AE35 % 2**32
    return bits ^ bits >> 16


def random_bits(key, place):
    high, low = divmod((key + int(place)) % 2**64, 2**32)
    return scramble(scramble(low) ^ high)


def uniform(key, place):
    return (random_bits(key, place) >> 8) / 2**24


def batch_uniform(key, batch, number):
    return (scramble((random_bits(key, batch[0]) + number * 0x9E3779B9) % 2**32) >> 8) / 2**24


def twin_sweep(chain, key):
    """Equation 10 in NumPy, with the kernel's random numbers, batches and order of topics."""
    tokens, topics = chain.tokens, chain.assignments.copy()
    weights = tokens.weights / TOKEN_WEIGHT if len(tokens.weights) else np.ones(len(tokens))
    table = chain.counts.by_word / TOKEN_WEIGHT + chain.prior.table
    totals = chain.counts.totals / TOKEN_WEIGHT + chain.prior.totals
    lane_by_lane = np.arange(table.shape[1]).reshape(-1, 8).T.ravel()
    is_exact = tokens.num_blocks == 1

    def count(batch, sign):
        np.add.at(table, (tokens.words[batch], topics[batch]), sign * weights[batch])
        if is_exact:
            np.add.at(totals, topics[batch], sign * weights[batch])

    log_likelihood = 0
    for start, stop in zip(tokens.block_starts, tokens.block_starts[1:], strict=False):
        last = start if is_exact else stop - (stop - start) % 256
        hands = np.arange(start, last).reshape(-1, 32, 8).swapaxes(1, 2).reshape(-1, 32)
        for batch in [*hands, *np.arange(last, stop)[:, None]]:
            count(batch, -1)
            for number, token in enumerate(batch):
                odds = chain.mixtures[tokens.documents[token]] * table[tokens.words[token]] / totals
                running = np.cumsum(odds[lane_by_lane])
                threshold = running[-1] * batch_uniform(key, batch, number)
                topics[token] = lane_by_lane[np.searchsorted(running, threshold, "right")]
                log_likelihood += weights[token] * np.log(running[-1])
            count(batch, +1)
    return topics, log_likelihood


@pytest.mark.parametrize("columns", [1, 3, 8, 21, 101])
@pytest.mark.parametrize("num_blocks", [1, 4])
@pytest.mark.parametrize("fractional", [False, True])
def test_sweep_matches_its_twin(build, columns, num_blocks, fractional):
    chain = Chain(*random_problem(columns, fractional), num_blocks)
    topics, log_likelihood = twin_sweep(chain, key_for(0, 7))
    assert chain.sweep(7) == pytest.approx(log_likelihood, rel=1e-5)
    np.testing.assert_array_equal(chain.assignments, topics)


def twin_sparse_sweep(chain, key):
    """Equation 10 one token at a time, with the sparse kernel's random numbers and orders."""
    tokens, topics, columns = chain.tokens, chain.assignments.copy(), chain.columns
    weights = tokens.weights / TOKEN_WEIGHT if len(tokens.weights) else np.ones(len(tokens))
    prior = chain.prior.table[:, :columns]
    floors = prior.min(axis=1)
    above_floor = chain.counts.in_tokens(columns) + (prior - floors[:, None])
    lists = [list(np.flatnonzero(row)) for row in above_floor]
    scaled = (chain.mixtures / (chain.counts.totals / TOKEN_WEIGHT + chain.prior.totals))[
        :, :columns
    ]
    any_topic = np.argsort(np.arange(columns) % 8, kind="stable")  # lane by lane

    log_likelihood = 0
    for token in np.argsort(tokens.documents, kind="stable"):
        word, mixture, old = tokens.words[token], scaled[tokens.documents[token]], topics[token]
        above_floor[word, old] -= weights[token]
        listed = [old, *(topic for topic in lists[word] if topic != old)]
        running = np.cumsum(
            [*(mixture * above_floor[word])[listed], *mixture[any_topic] * floors[word]]
        )
        chosen = np.searchsorted(running, running[-1] * uniform(key, token), "right")
        topics[token] = new = [*listed, *any_topic][chosen]
        above_floor[word, new] += weights[token]
        lists[word] += [new] * (new not in lists[word])
        log_likelihood += weights[token] * np.log(running[-1])
    return topics, log_likelihood


@pytest.mark.parametrize("columns", [gibbs.MAX_DENSE_COLUMNS + 1, 200])
@pytest.mark.parametrize("seeded", [0, 0.05, 1])
@pytest.mark.parametrize("fractional", [False, True])
def test_many_topics_are_swept_as_by_the_sparse_twin(build, columns, seeded, fractional):
    corpus, mixtures, prior = random_problem(columns, fractional)
    is_seeded = np.random.default_rng(0).random(prior.shape) < seeded
    chain = Chain([[], *corpus[2:], []], mixtures, prior[:, :1] / 4 + prior * is_seeded, 4)
    # Other shards' tokens are in the counts too.
    chain.counts.by_word[::3, 5] += 2 * TOKEN_WEIGHT
    topics, log_likelihood = twin_sparse_sweep(chain, key_for(0, 7))
    assert chain.sweep(7) == pytest.approx(log_likelihood, rel=1e-5)
    np.testing.assert_array_equal(chain.assignments, topics)


def test_any_workers_and_build_give_the_same_bits(sampler, use_build):
    corpus, mixtures, prior = random_problem(21, fractional=True, documents=2000, words=100)
    corpus[700] = [(3, 40_000)]  # one entry with many tokens
    corpus[:200] = [[(word, 7) for word in range(row % 9, 100)] for row in range(200)]  # and many

    def outcome(build, workers):
        use_build(build)
        chain = Chain(corpus, mixtures, prior[:, :1] * np.ones(21), 8, workers=workers)
        return [chain.sweep(number) for number in range(3)], chain.assignments.tobytes()

    first, *others = (outcome(*pair) for pair in product(kernels.available_builds(), [1, 3, 16]))
    assert all(other == first for other in others)


def test_the_last_of_the_most_topics_can_be_drawn():
    mixtures = np.full((1, gibbs.MAX_COLUMNS), 1e-12)
    mixtures[0, -1] = 1
    prior = np.random.default_rng(0).uniform(1, 2, (2, gibbs.MAX_COLUMNS))
    chain = Chain([[(0, 5), (1, 5)]], mixtures[:, ::-1], prior, 2)
    chain.mixtures = padded_table(mixtures)
    chain.sweep(0)
    assert set(chain.assignments) == {gibbs.MAX_COLUMNS - 1}


def exact_posterior(words, documents, mixtures, prior, totals):
    """p(topics of all tokens), with the topics' words integrated out, by enumeration."""
    logs = []
    for topics in product(range(prior.shape[1]), repeat=len(words)):
        counts = np.zeros(prior.shape)
        np.add.at(counts, (words, topics), 1)
        logs.append(
            np.log(mixtures[documents, topics]).sum()
            + gammaln(counts + prior).sum()
            - gammaln(counts.sum(axis=0) + totals).sum()
        )
    odds = np.exp(logs - np.max(logs))
    return odds / odds.sum()


MIXTURES = np.array([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]])


def test_small_corpora_are_sampled_from_the_exact_posterior(build):
    prior = np.array([[0.3, 0.1, 0.5], [0.2, 0.6, 0.1]])
    chain = Chain([[(0, 2)], [(0, 1), (1, 1)]], MIXTURES, prior)
    visits = np.zeros(3**4)
    for number in range(30_000):
        chain.sweep(number)
        visits[np.ravel_multi_index(chain.assignments, [3] * 4)] += 1
    tokens = chain.tokens
    exact = exact_posterior(tokens.words, tokens.documents, MIXTURES, prior, prior.sum(axis=0))
    assert np.abs(visits / visits.sum() - exact).sum() / 2 < 0.025


def test_blocks_are_exact_but_for_the_topic_totals(build, sampler):
    # Totals that dwarf the corpus cannot go stale, and leave every word a posterior of its own.
    prior, totals = np.tile([0.3, 0.1, 0.5], (128, 1)), np.array([1e6, 2e6, 3e6])
    corpus = [[(word, count) for word in range(128)] for count in (2, 1)]
    chain = Chain(corpus, MIXTURES, prior, 2, totals)
    by_word = np.lexsort([chain.tokens.documents, chain.tokens.words]).reshape(128, 3).T
    visits = np.zeros(3**3)
    for number in range(1000):
        chain.sweep(number)
        np.add.at(visits, np.ravel_multi_index(chain.assignments[by_word], [3] * 3), 1)
    exact = exact_posterior([0, 0, 0], [0, 0, 1], MIXTURES, prior[:1], totals)
    assert np.abs(visits / visits.sum() - exact).sum() / 2 < 0.01


def test_repeats_of_a_word_see_each_others_draws(build, sampler):
    # Drawn together, a word's two tokens would see the bare prior, and agree half the time.
    corpus = [[(word, 2) for word in range(2048)]]
    chain = Chain(corpus, [[0.5, 0.5]], np.full((2048, 2), 1e-4), 2, np.full(2, 1e6))
    chain.sweep(0)
    assert np.mean(chain.assignments[::2] == chain.assignments[1::2]) > 0.99


def test_stale_totals_agree_with_the_serial_sampler(sampler):
    problem = random_problem(10, documents=1500, words=300)  # about where blocks begin

    def averages(num_blocks):
        chain = Chain(*problem, num_blocks)
        samples = [(chain.sweep(number), chain.counts.totals) for number in range(250)][50:]
        likelihoods, totals = zip(*samples, strict=True)
        return (
            np.mean(likelihoods) / len(chain.tokens),
            np.mean(totals, 0),
            np.std(totals, 0).mean(),
        )

    serial, blocked = averages(1), averages(2)
    assert blocked[0] == pytest.approx(serial[0], abs=1e-3)
    np.testing.assert_allclose(blocked[1], serial[1], rtol=0.01)
    # The lag does let the totals wander further around those means.
    assert blocked[2] < 2 * serial[2]


@pytest.mark.parametrize("num_blocks", [1, 8])
def test_fractional_counts_never_drift(build, sampler, num_blocks):
    corpus, mixtures, prior = random_problem(5, fractional=True)
    chain = Chain(corpus, mixtures, prior * 1e-12, num_blocks, workers=3)
    by_word = chain.counts.by_word.sum(axis=1)
    assert np.isfinite([chain.sweep(number) for number in range(100)]).all()
    np.testing.assert_array_equal(chain.counts.by_word, chain.recount().by_word)
    np.testing.assert_array_equal(chain.counts.totals, chain.recount().totals)
    np.testing.assert_array_equal(chain.counts.by_word.sum(axis=1), by_word)


@pytest.mark.parametrize("fractional", [False, True])
def test_moves_keep_the_marks_on_counted_cells_true(build, fractional):
    chain = Chain(*random_problem(200, fractional), 4, workers=3)
    for number in range(5):
        chain.sweep(number)
    np.testing.assert_array_equal(chain.counts.counted, chain.recount().mark_counted())


def test_several_sweeps_change_no_argument_and_return_their_net_moves(sampler):
    chain, stepwise = Chain(*random_problem(4), 2), Chain(*random_problem(4), 2)
    keys = [key_for(0, number) for number in range(3)]
    moves, _ = gibbs.sweeps(*chain.arguments(), keys, chain.runner)
    np.testing.assert_array_equal(chain.assignments, stepwise.assignments)
    np.testing.assert_array_equal(chain.counts.by_word, stepwise.counts.by_word)

    for number in range(3):
        stepwise.sweep(number)
    moves.add_to(chain.counts, chain.runner)
    np.testing.assert_array_equal(chain.counts.by_word, stepwise.counts.by_word)


def test_first_draws_follow_mixture_times_word_weight(build):
    weights = np.arange(1.0, 12)[None]
    chain = Chain([[(0, 200_003)]], weights[:, ::-1] / 66, weights)
    expected = weights[0] * weights[0, ::-1]
    shares = np.bincount(chain.assignments) / 200_003
    np.testing.assert_allclose(shares, expected / expected.sum(), atol=0.003)


@pytest.mark.parametrize("workers", [1, 3])
def test_document_counts_match_their_twin(build, workers):
    chain = Chain(*random_problem(6, fractional=True, documents=2500), 4, workers=workers)
    expected = np.zeros((2500, 8))
    cells = (chain.tokens.documents, chain.assignments)
    np.add.at(expected, cells, chain.tokens.weights / TOKEN_WEIGHT)
    with chain.runner:
        counts = gibbs.count_documents(chain.tokens, chain.assignments, 8, chain.runner)
    np.testing.assert_allclose(counts, expected, rtol=1e-5)
