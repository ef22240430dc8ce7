import socket

import pytest
from typer.testing import CliRunner

import gensim_drs.cli
import spacy_sltm.cli
from guided_topics.sharding import cluster, placement
from spacy_sltm.core.topics import likelihood
from tests.tickets import read_csv, tickets, write_csv

pytest.importorskip("distributed")


@pytest.fixture(params=[gensim_drs.cli, spacy_sltm.cli], ids=["drs", "sltm"])
def fit_on(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(likelihood, "_MOST_SWEEPS", 10)
    write_csv(tmp_path / "tickets.csv", tickets())
    line = ["fit", "tickets.csv", "--out", "out", "--label-column", "team", "--scheduler"]
    return lambda address: CliRunner().invoke(request.param.app, [*line, address])


def test_a_command_fits_on_the_schedulers_cluster(fit_on, client, tmp_path, monkeypatch):
    schedulers, recount = set(), cluster.Cluster.recount
    monkeypatch.setattr(
        cluster.Cluster,
        "recount",
        lambda executor, *rest: (
            schedulers.add(executor.client.scheduler.address) or recount(executor, *rest)
        ),
    )
    assert fit_on(client.scheduler.address).exit_code == 0
    assert schedulers == {client.scheduler.address}
    assert len(read_csv(tmp_path / "out/documents.csv")) == len(tickets())


def test_a_scheduler_that_does_not_answer_is_named(fit_on, tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = fit_on(f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: No Dask scheduler answers at 'tcp://127.0.0.1:")
    assert not (tmp_path / "out").exists()
