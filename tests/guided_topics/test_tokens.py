import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guided_topics.corpus import pack_corpus
from guided_topics.tokens import TOKEN_WEIGHT, Tokens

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


def test_repeats_of_a_word_are_not_drawn_in_one_batch():
    corpus = [[(word, 3) for word in range(start, 4000, 50)] for start in range(50)]
    batches = Tokens.lay_out(pack_corpus(corpus), 1).words.reshape(-1, 32)
    assert all(len(set(batch)) == 32 for batch in batches)


def test_more_tokens_than_memory_are_refused():
    with pytest.raises(MemoryError, match="largest count is 999,999,995,904"):
        Tokens.lay_out(pack_corpus([[(0, 1e12)]]))
