"""Odd but legal corpora, and the places where their shards may lie, for property tests."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from hypothesis import strategies as st

from guided_topics.sharding import shards

NUM_TERMS = 8

_counts = st.sampled_from([1, 2, 0.5, 2.5, 300, 1e-3, 1e-30, 0])
documents = st.lists(st.tuples(st.integers(0, NUM_TERMS - 1), _counts), max_size=5)

# In one shard or in several, and in memory or on disk.
placements = st.tuples(st.sampled_from([shards.SHARD_LOAD, 700]), st.sampled_from([None, 1]))


def in_runs(rows, least=0):
    """Lists in which some rows come many times over, and so can fill a shard or a sample."""
    runs = st.lists(st.tuples(rows, st.sampled_from([1, 1, 50])), min_size=least, max_size=5)
    return runs.map(lambda runs: [row for row, copies in runs for _ in range(copies)])


@contextmanager
def placed(placement):
    """Yields `max_memory`."""
    shard_load, max_memory = placement
    with patch.object(shards, "SHARD_LOAD", shard_load):
        yield max_memory


def assert_distributions(*tables):
    for table in tables:
        assert table.min() >= 0
        np.testing.assert_allclose(table.sum(axis=1), 1, rtol=1e-4)
