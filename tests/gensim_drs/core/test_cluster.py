import json
import pickle
import time

import numpy as np
import psutil
import pytest

from gensim_drs import triplets_from_labels
from gensim_drs.core import fitting
from guided_topics.sharding import cluster, shards
from guided_topics.storage import checkpoints

bag = pytest.importorskip("dask.bag")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def fit_bag(fit, planted, client):
    corpus = bag.from_sequence(planted.corpus, npartitions=8)
    triplets = triplets_from_labels(planted.labels, 500, random_state=0)
    usual = {"corpus": corpus, "triplets": triplets, "client": client, "iterations": 12}
    return lambda **settings: fit(**(usual | settings))


def after_round(monkeypatch, number, act):
    run_round = fitting.Fit.run_round

    def watched(fit):
        if len(fit.history) == number:
            act()
        return run_round(fit)

    monkeypatch.setattr(fitting.Fit, "run_round", watched)


def tasks_of(client):
    return client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))


@pytest.mark.parametrize(
    "settings", [{"background": 0.5}, {"init": "random", "alpha": "auto", "eta": "auto"}]
)
def test_the_same_shards_give_the_same_bits_as_one_machine(fit_bag, settings, monkeypatch):
    # Eight shards, which a cluster sums in another order than a machine does.
    monkeypatch.setattr(shards, "SHARD_LOAD", 25 * (50 + shards.DOCUMENT_LOAD))
    on_cluster, alone = fit_bag(**settings), fit_bag(client=None, **settings)
    np.testing.assert_equal(vars(on_cluster.state), vars(alone.state))
    assert on_cluster.history[-1]["satisfied"] == alone.history[-1]["satisfied"]


@pytest.mark.usefixtures("small_shards")
def test_a_list_is_fitted_and_updated_on_the_cluster(fit, planted, client):
    weighted = [[(word, count / 2) for word, count in document] for document in planted.corpus]
    model = fit(corpus=weighted, client=client, id2word=None, iterations=12)
    model.update(planted.corpus, iterations=2)
    assert model.state.sstats.sum() + model.state.background_counts.sum() == 1.5 * 200 * 50
    assert model.training_topics.shape == (200, 4)
    assert np.mean(model.training_topics.max(axis=1)) > 0.6
    assert pickle.loads(pickle.dumps(model)).client is None


def test_the_driver_fetches_no_document_of_a_bag(fit_bag, planted, monkeypatch):
    fetched, fetch = [], cluster.Cluster.fetch

    def spy(executor, held):
        fetched.append(fetch(executor, held))
        return fetched[-1]

    monkeypatch.setattr(cluster.Cluster, "fetch", spy)
    sizes = []
    for copies in (1, 20):
        fetched.clear()
        model = fit_bag(corpus=bag.from_sequence(planted.corpus * copies, npartitions=8))
        sizes.append(len(pickle.dumps(fetched)))
    assert sizes[1] < 1.05 * sizes[0]
    assert model.training_topics is None
    assert planted.match(model)[1].min() > 0.91


@pytest.mark.parametrize("with_checkpoints", [False, True])
def test_killing_a_worker_gives_the_same_model(
    fit_bag, client, monkeypatch, tmp_path, with_checkpoints
):
    client.wait_for_workers(2)
    unbroken = fit_bag()

    def kill():
        held = client.has_what()
        busiest = max(held, key=lambda worker: len(held[worker]))
        process = psutil.Process(client.run(lambda: psutil.Process().pid)[busiest])
        process.kill()
        process.wait()

    after_round(monkeypatch, 7, kill)
    broken = fit_bag(checkpoint=tmp_path if with_checkpoints else None)
    np.testing.assert_equal(vars(broken.state), vars(unbroken.state))


def test_the_number_of_workers_changes_nothing(fit_bag, start_cluster):
    with start_cluster(1) as smaller:
        np.testing.assert_equal(vars(fit_bag(client=smaller).state), vars(fit_bag().state))


def test_a_checkpoint_cuts_the_task_graph_and_the_end_clears_it(
    fit_bag, client, monkeypatch, tmp_path
):
    def rounds_are_forgotten():
        deadline = time.monotonic() + 30
        while any(key.startswith("run_round") for key in map(str, tasks_of(client))):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    monkeypatch.setattr(checkpoints, "_WORK_PER_WRITE", 0)
    after_round(monkeypatch, 9, rounds_are_forgotten)
    assert len(fit_bag(checkpoint=tmp_path, tolerance=0).history) == 12
    fit_bag(iterations=3)
    rounds_are_forgotten()


def test_distributed_uses_the_current_client(fit, client, monkeypatch):
    with pytest.raises(ValueError, match=r"needs a Dask client.*Client\(\)"):
        fit(distributed=True)
    clients = []
    monkeypatch.setattr(
        "gensim_drs.lda.model.fit_model", lambda _, c, *rest: clients.append(c.executor.client)
    )
    with client.as_current():
        fit(distributed=True)
    assert clients == [client]


def test_bad_input_is_named_on_a_cluster(fit):
    with pytest.raises(TypeError, match="client must be a Dask client"):
        fit(client="tcp://scheduler:8786")


def test_a_model_that_outlives_its_client_says_how_to_go_on(fit, planted, client):
    with type(client)(client.scheduler.address, set_as_default=False) as brief:
        model = fit(client=brief, iterations=1)
    with pytest.raises(ValueError, match=r"client is closed.*`client` to None"):
        model.update(planted.corpus)
    model.client = None
    model.update(planted.corpus)
    assert model.num_updates == 2 * len(planted.corpus)


def test_a_bad_document_is_named_with_its_partition(fit_bag):
    corpus = bag.from_sequence([[(0, 1)], [(0, 1)], [(0, 1)], [(999, 1)]], npartitions=2)
    with pytest.raises(IndexError, match=r"(?s)Document 1 has word id 999.*in partition 1 of"):
        fit_bag(corpus=corpus, triplets=None)


def test_an_error_in_a_persons_own_reader_keeps_its_type(fit_bag):
    corpus = bag.from_sequence(["[]", "["]).map_partitions(lambda lines: map(json.loads, lines))
    with pytest.raises(json.JSONDecodeError, match="in partition 1 of"):
        fit_bag(corpus=corpus, triplets=None)


def test_partitions_may_be_empty(fit_bag, planted):
    corpus = bag.from_sequence(range(6)).map_partitions(
        lambda part, rows: {1: rows[:1], 3: [[]], 4: rows}.get(part[0], []), planted.corpus
    )
    model = fit_bag(corpus=corpus, triplets=[(0, 1, 201)], iterations=2)
    assert model.state.sstats.sum() + model.state.background_counts.sum() == 201 * 50


def test_a_bag_is_annotated_lazily_and_in_parallel(model, planted, client):
    corpus = bag.from_sequence(planted.corpus, npartitions=5).filter(lambda bow: bow[0][0] > 0)
    documents = client.compute(corpus).result()
    dense, sparse = client.gather(client.compute([model.transform(corpus), model[corpus]]))
    np.testing.assert_equal(np.array(dense), model.transform(documents))
    assert sparse == list(model[documents])


def test_arrays_that_arrive_at_odd_offsets_are_aligned():
    buffers, table = [], np.arange(6, dtype=np.float32)
    message = pickle.dumps(cluster._Box((table, "more")), 5, buffer_callback=buffers.append)
    shifted = [memoryview(bytearray(b"." + buffer.raw()))[1:] for buffer in buffers]
    arrived, more = pickle.loads(message, buffers=shifted).value
    assert arrived.flags.aligned
    assert (arrived.tolist(), more) == (table.tolist(), "more")
