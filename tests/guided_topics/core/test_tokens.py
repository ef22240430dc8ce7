import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import TOKEN_WEIGHT, Tokens
from guided_topics.kernels.arrays import padded_table

entries = st.tuples(st.integers(0, 9), st.integers(0, 90) | st.floats(0, 3, width=32))


@given(st.lists(st.lists(entries, max_size=5), min_size=1, max_size=8), st.sampled_from([1, 2, 16]))
def test_tokens_hold_the_corpus_and_blocks_share_no_word(corpus, num_blocks):
    packed = pack_corpus(corpus, 10)
    tokens = Tokens.lay_out(packed, num_blocks)

    counts = np.zeros((len(corpus), 10))
    weights = tokens.weights / TOKEN_WEIGHT if len(tokens.weights) else 1
    np.add.at(counts, (tokens.documents, tokens.words), weights)
    np.testing.assert_allclose(counts, packed.matrix().toarray(), atol=1e-7)

    blocks = np.repeat(np.arange(num_blocks), np.diff(tokens.block_starts))
    assert (tokens.block_words[blocks] <= tokens.words).all()
    assert (tokens.words < tokens.block_words[blocks + 1]).all()
    order = np.lexsort([tokens.words, tokens.documents, blocks])
    np.testing.assert_array_equal(order, np.arange(len(tokens)))


def test_rows_are_summed_by_word(build):
    random = np.random.default_rng(0)
    counts = random.poisson(0.5, (30, 20)) * random.uniform(0.5, 2, (30, 20))
    table = padded_table(random.normal(size=(30, 11)))
    tokens = Tokens.lay_out(pack_corpus(csr_array(counts)), 4)
    sums = tokens.sum_by_word(table, Runner(1)) / TOKEN_WEIGHT
    np.testing.assert_allclose(sums, counts.T @ table, atol=1e-5)


def test_more_tokens_than_memory_are_refused():
    with pytest.raises(MemoryError, match="largest count is 999,999,995,904"):
        Tokens.lay_out(pack_corpus([[(0, 1e12)]]))
