from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

from guided_topics import kernels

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
