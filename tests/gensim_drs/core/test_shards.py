"""Fits of several shards, in memory and from disk."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensim_drs import DrsLdaModel, triplets_from_labels
from gensim_drs.core.priors import LogitPrior
from gensim_drs.core.steps.halo import share_out
from gensim_drs.core.steps.hinge import Hinge, TripletLinks
from guided_topics.core.threads import Runner
from guided_topics.kernels.arrays import padded_table
from guided_topics.sharding import scratch, shards


@given(st.lists(st.integers(1, 11), unique=True), st.integers(1, 30))
def test_shards_together_give_the_gradient_and_loss_of_the_whole(cuts, count):
    random, runner = np.random.default_rng(count), Runner(1)
    triplets = np.array([random.permutation(12)[:3] for _ in range(count)], np.int32)
    prior, logits = LogitPrior.of(np.ones(3), None), padded_table(random.normal(size=(12, 3)))

    def evaluate(triplets, own, logits):
        hinge, links = Hinge("kl", 1, 2), TripletLinks.of(triplets, own)
        given = links, prior.softmax(logits, runner), logits, runner
        return hinge.gradients(*given)[0], hinge.measure(*given)

    parts = list(share_out(triplets, np.array([0, *sorted(cuts), 12])))
    tables = np.split(logits, sorted(cuts))
    sent = [table[part.halo.sent] for table, part in zip(tables, parts, strict=True)]
    gradients, measures = zip(
        *(
            evaluate(part.triplets, len(own), part.halo.extend(own, sent if cuts else []))
            for own, part in zip(tables, parts, strict=True)
        ),
        strict=True,
    )
    expected_pushes, expected_measures = evaluate(triplets, 12, logits)
    np.testing.assert_allclose(np.vstack(gradients), expected_pushes, atol=1e-4)
    np.testing.assert_allclose(np.sum(measures, axis=0), expected_measures, rtol=1e-5)


@pytest.mark.usefixtures("small_shards")
@pytest.mark.parametrize(
    "settings",
    [{}, {"init": "random", "alpha": "auto", "eta": "auto"}, {"background": 0.3, "id2word": None}],
)
def test_the_budget_changes_where_data_lives_and_never_the_result(
    fit, planted, settings, monkeypatch
):
    written, write = [], scratch.Scratch.write
    monkeypatch.setattr(scratch.Scratch, "write", lambda *a: written.append(1) or write(*a))
    triplets = triplets_from_labels(planted.labels, 500, random_state=0)

    def states(max_memory, workers):
        written.clear()
        model = fit(
            corpus=iter(planted.corpus), triplets=triplets, max_memory=max_memory, workers=workers,
            iterations=20, **settings,
        )  # fmt: skip
        objectives = [entry["objective"] for entry in model.history]
        model.update(iter(planted.corpus), triplets=triplets, iterations=4)
        return len(written), (vars(model.state), objectives)

    in_memory, mixed, on_disk = states(None, 1), states("1MB", 2), states(1, 1)
    assert in_memory[0] == 0 < mixed[0] < on_disk[0]
    np.testing.assert_equal(mixed[1], in_memory[1])
    np.testing.assert_equal(on_disk[1], in_memory[1])


@pytest.mark.usefixtures("small_shards")
def test_a_start_from_a_sample_finds_the_topics_and_every_token_is_counted(fit, planted):
    model = fit(background=0.1)
    found, overlap = planted.match(model)
    assert overlap.min() > 0.925
    assert np.mean(model.training_topics.argmax(axis=1) == found[planted.labels]) > 0.96
    assert model.state.sstats.sum() + model.state.background_counts.sum() == 200 * 50


@pytest.mark.usefixtures("small_shards")
def test_triplets_that_cross_shards_steer_the_topics(two_views):
    model = two_views.fit(triplets=triplets_from_labels(two_views.style, 3000, random_state=0))
    assert two_views.agreement(model, two_views.style) > 0.9
    assert 0.9 < model.history[-1]["satisfied"] <= 1


def test_the_start_sees_a_bounded_sample_with_the_guided_documents(fit, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_LOAD", 8200)
    seen, take = [], shards.Shards.take
    monkeypatch.setattr(shards.Shards, "take", lambda *a: seen.append(a[1]) or take(*a))
    fit(triplets=[(0, 100, 199)], embeddings=np.eye(200), iterations=1)
    assert 80 <= len(seen[0]) <= 100
    assert {0, 100, 199} <= set(seen[0])


@pytest.mark.usefixtures("small_shards")
def test_shards_may_be_wholly_empty(fit, planted):
    model = fit(corpus=[[]] * 300 + planted.corpus + [[]] * 300, triplets=[(0, 400, 799)])
    assert model.state.sstats.sum() + model.state.background_counts.sum() == 200 * 50
    np.testing.assert_allclose(model.training_topics.sum(axis=1), 1, rtol=1e-5)


def test_training_topics_are_left_out_where_they_exceed_the_budget(fit):
    assert fit(max_memory=4 * 200 * 4 * 4).training_topics.shape == (200, 4)
    assert fit(max_memory=200 * 4 * 4).training_topics is None


def test_counts_stay_exact_past_24_and_32_bits():
    corpus = [[(0, 2**18), (1, 1)]] * 64 + [[(0, 1)]]
    model = DrsLdaModel(corpus, 1, iterations=1, background=0, max_memory="100MB", random_state=0)
    assert model.state.sstats.tolist() == [[2**24 + 1, 64]]

    model.state.sstats[0, 0] = 2**32
    model.update([[(0, 3)]])
    assert model.state.sstats.tolist() == [[2**32 + 3, 64]]


@pytest.mark.usefixtures("small_shards")
def test_a_sample_that_would_hold_no_words_gets_some():
    corpus = [[]] * 5000 + [[(0, 20), (1, 20)], [(2, 20), (3, 20)]]
    model = DrsLdaModel(corpus, 2, iterations=1, random_state=0)
    assert sorted(model.training_topics[-2:].argmax(axis=1)) == [0, 1]
    assert model.training_topics[-2:].max(axis=1).min() > 0.85
