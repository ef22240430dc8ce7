import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensim_drs import DrsLdaModel
from tests.any_input import NUM_TERMS, assert_distributions, documents, in_runs, placed, placements

WORDS = {word: str(word) for word in range(NUM_TERMS)}

corpora = in_runs(documents, least=3)
settings = st.fixed_dictionaries(
    {"num_topics": st.sampled_from([1, 2, 8, 130])},
    optional={
        "alpha": st.sampled_from(["auto", "asymmetric", 1e-9, 1e9]),
        "eta": st.sampled_from(["auto", 1e-30, 1e9]),
        "background": st.sampled_from([0, 0.5, 0.99]),
        "distance": st.just("euclidean"),
        "init": st.just("random"),
        "prior_scale": st.sampled_from([0.001, 100]),
        "margin": st.sampled_from([0, 1e6]),
        "constraint_weight": st.sampled_from([0, 1e9]),
        "gibbs_sweeps": st.just(2),
        "seed_words": st.just({"first": ["3"]}),
    },
)


def triplets_of(corpus):
    rows = st.integers(0, len(corpus) - 1)
    return st.lists(st.lists(rows, min_size=3, max_size=3, unique=True), max_size=12)


@given(corpora, corpora, settings, placements, st.data())
def test_any_fit_and_update_give_distributions_and_keep_the_counts(
    first, second, settings, placement, data
):
    with placed(placement) as max_memory:
        settings |= {"iterations": 8, "random_state": 0, "max_memory": max_memory}
        triplets = data.draw(triplets_of(first))
        model = DrsLdaModel(first, id2word=WORDS, triplets=triplets, **settings)
        model = pickle.loads(pickle.dumps(model))
        model.update(second, triplets=data.draw(triplets_of(second)))

    corpus = first + second
    total = sum(count for document in corpus for _, count in document)
    kept = model.state.sstats.sum() + model.state.background_counts.sum()
    assert kept == pytest.approx(total, abs=1e-4)
    assert_distributions(model.get_topics(), model.transform(corpus))
    assert np.isfinite([model.bound(corpus), *(e["objective"] for e in model.history)]).all()


def test_counts_too_small_to_hold_leave_the_prior():
    model = DrsLdaModel([[(0, 1e-30)], [(1, 1e-30)]], 2, random_state=0)
    np.testing.assert_allclose(model.get_topics(), 0.5)
