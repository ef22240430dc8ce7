import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guided_topics.core import corpus as corpus_module
from guided_topics.core import gibbs
from guided_topics.core.corpus import concatenate, pack_corpus
from guided_topics.core.threads import Runner
from guided_topics.core.tokens import TOKEN_WEIGHT, Tokens
from guided_topics.sharding import changes, shards
from guided_topics.sharding.changes import Changes
from guided_topics.sharding.machine import Machine
from guided_topics.sharding.shards import Shards

ENTRIES = st.tuples(st.integers(0, 9), st.sampled_from([0, 0.5, 1, 7, 150]))
CORPORA = st.lists(st.lists(ENTRIES, max_size=4), max_size=25)


@given(CORPORA, st.integers(1, 6))
def test_cuts_depend_on_the_corpus_and_not_on_how_it_is_read(corpus, chunk):
    packed = pack_corpus(corpus)
    with pytest.MonkeyPatch.context() as patch, Machine(1, 1) as disk, Machine(1, None) as memory:
        patch.setattr(shards, "SHARD_LOAD", 128)
        patch.setattr(corpus_module, "_CHUNK", chunk)
        streamed, whole = Shards.read(iter(corpus), None, disk), Shards.read(packed, None, memory)
        parts = disk.fetch(streamed.parts)

        assert streamed.sizes == whole.sizes
        assert list(concatenate(parts)) == list(packed)
        assert {part.num_terms for part in parts} == {packed.num_terms}
        assert all(size.load >= 128 for size in streamed.sizes[:-1])
        assert all(shards.Size.of(part.rows(0, len(part) - 1)).load < 128 for part in parts if part)
        assert list(streamed.take(np.arange(0, len(corpus), 2))) == list(packed)[::2]


def test_an_error_numbers_its_document_in_the_whole_stream():
    corpus = ([(0, -1 if row == 2500 else 1)] for row in range(3000))
    with Machine(1, None) as machine, pytest.raises(ValueError, match="Document 2500 has"):
        Shards.read(corpus, 1, machine)


@pytest.mark.usefixtures("build")
@pytest.mark.parametrize("counts", [(3, 4), (3, 2.5)])
@pytest.mark.parametrize("most", [2**31 - 1, 8, 1])
def test_changes_add_up_exactly_beyond_32_bits(counts, most, monkeypatch):
    monkeypatch.setattr(changes, "_MOST_IN_32_BITS", most)
    random = np.random.default_rng(0)
    table = np.full((2, 8), (2**33 + 1) * TOKEN_WEIGHT + 1)
    before = gibbs.TopicCounts(table, table.sum(axis=0))
    expected, parts = before.copy(), []
    for count in (*counts, 1):
        tokens = Tokens.lay_out(pack_corpus([[(0, count), (1, count)]]))
        moves = gibbs.Moves(tokens, *random.integers(8, size=(2, len(tokens)), dtype=np.uint16))
        moves.add_to(expected, Runner(1))
        parts.append(Changes.of(moves, 8))

    after = Changes.total(parts).applied_to(before)
    np.testing.assert_equal(vars(after), vars(expected))
    assert (after.by_word != table).any()
    assert after.totals.sum() == before.totals.sum()
