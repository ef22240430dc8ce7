from contextlib import contextmanager
from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

from guided_topics import kernels
from guided_topics.sharding import shards

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def use_build(monkeypatch):
    """Switch kernels by name, for the rest of the test."""
    return lambda name: monkeypatch.setattr(
        kernels, "active", import_module(f"guided_topics.kernels._{name}")
    )


@pytest.fixture(params=kernels.available_builds())
def build(request, use_build):
    """Run the test on each build of the kernels that this machine has."""
    use_build(request.param)


@pytest.fixture(scope="session")
def public_data():
    """Call a loader from benchmarks.datasets, and skip where its data set is absent."""

    def load(loader, *arguments):
        try:
            return loader(*arguments)
        except FileNotFoundError as absent:
            pytest.skip(str(absent))

    return load


@pytest.fixture
def small_shards(monkeypatch):
    """Cut even a toy corpus into several shards."""
    monkeypatch.setattr(shards, "SHARD_LOAD", 4000)


@pytest.fixture(scope="session")
def start_cluster():
    """A context with a client of worker processes on loopback, which is not the current one."""
    distributed = pytest.importorskip("distributed")

    @contextmanager
    def start(workers):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
        with (
            distributed.LocalCluster(n_workers=workers, **options) as cluster,
            distributed.Client(cluster, set_as_default=False) as client,
        ):
            yield client

    return start


@pytest.fixture(scope="module")
def client(start_cluster):
    with start_cluster(2) as client:
        yield client
