import errno
import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from gensim_drs import DrsLdaModel, triplets_from_labels
from gensim_drs.core import fitting
from guided_topics.storage import checkpoints


@pytest.fixture(autouse=True)
def _after_every_round(monkeypatch):
    monkeypatch.setattr(checkpoints, "_WORK_PER_WRITE", 0)


@pytest.fixture
def stop_after(monkeypatch):
    """Interrupt the next fit after so many rounds, and list all rounds that run."""
    run_round, ran = fitting.Fit.run_round, []

    def arm(rounds):
        def counted(fit):
            ran.append(len(fit.history))
            if len(ran) == rounds + 1:
                raise KeyboardInterrupt
            return run_round(fit)

        monkeypatch.setattr(fitting.Fit, "run_round", counted)
        return ran

    return arm


def outcome(model):
    history = [entry | {"seconds": 0} for entry in model.history]
    return vars(model.state), model.training_topics, history


@pytest.mark.usefixtures("small_shards")
@pytest.mark.parametrize("rounds", [2, 13])
@pytest.mark.parametrize("settings", [{}, {"alpha": "auto", "eta": "auto", "max_memory": "1MB"}])
def test_a_fit_resumes_to_the_same_result(fit, planted, stop_after, tmp_path, rounds, settings):
    triplets = triplets_from_labels(planted.labels, 300, random_state=0)
    settings = settings | {"triplets": triplets, "passes": 3, "iterations": 6, "tolerance": 0}
    unbroken = fit(**settings)

    ran = stop_after(rounds)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path, **settings)
    np.testing.assert_equal(outcome(fit(checkpoint=tmp_path, **settings)), outcome(unbroken))
    assert ran == [*range(rounds + 1), *range(rounds, len(unbroken.history))]
    assert len(list(tmp_path.iterdir())) == 1


KILLED_WHILE_WRITING = """
import os, sys, gensim_drs
from gensim.test.utils import common_corpus
from guided_topics.storage import checkpoints
checkpoints._WORK_PER_WRITE, written = 0, []
checkpoints.sync = lambda path: written.append(path) or (len(written) == 6 and os._exit(9))
gensim_drs.DrsLdaModel(common_corpus, 2, tolerance=0, random_state=0, checkpoint=sys.argv[1])
"""


def test_a_resumed_fit_stops_where_an_unbroken_one_does(fit, stop_after, tmp_path):
    unbroken = fit()
    stop_after(1)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path)
    np.testing.assert_equal(outcome(fit(checkpoint=tmp_path)), outcome(unbroken))


def test_a_process_killed_while_it_writes_resumes(tmp_path):
    from gensim.test.utils import common_corpus

    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path]).returncode == 9
    assert {path.name for path in tmp_path.iterdir()} == {"round-000000005", "unfinished-round"}
    resumed = DrsLdaModel(common_corpus, 2, tolerance=0, random_state=0, checkpoint=tmp_path)
    np.testing.assert_equal(
        outcome(resumed), outcome(DrsLdaModel(common_corpus, 2, tolerance=0, random_state=0))
    )


def test_an_unseeded_fit_takes_over_the_earlier_seed(fit, stop_after, tmp_path):
    fit = partial(fit, iterations=6, tolerance=0)
    np.random.seed(0)
    unbroken = fit(random_state=None)
    np.random.seed(0)
    stop_after(3)
    with pytest.raises(KeyboardInterrupt):
        fit(random_state=None, checkpoint=tmp_path)
    np.random.seed(1)
    np.testing.assert_equal(outcome(fit(random_state=None, checkpoint=tmp_path)), outcome(unbroken))


def test_a_full_disk_is_named_and_spoils_no_earlier_checkpoint(fit, tmp_path, monkeypatch):
    fit = partial(fit, iterations=6, tolerance=0)
    write_arrays, calls = checkpoints.npz.write_arrays, []

    def filling(path, arrays):
        calls.append(path)
        if len(calls) == 7:
            path.write_bytes(b"PK")
            raise OSError(errno.ENOSPC, "No space left on device")
        write_arrays(path, arrays)

    monkeypatch.setattr(checkpoints.npz, "write_arrays", filling)
    with pytest.raises(OSError, match=r"No space left.*resume from round-000000003"):
        fit(checkpoint=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["round-000000003"]
    np.testing.assert_equal(outcome(fit(checkpoint=tmp_path)), outcome(fit()))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"random_state": 1}, "random_state"),
        ({"distance": "euclidean"}, "distance"),
        ({"triplets": [(0, 1, 2)]}, "triplets"),
        ({"eta": 0.5}, "priors"),
        ({"corpus": [[(0, 1)]]}, "corpus"),
    ],
)
def test_the_checkpoint_of_another_fit_is_refused(fit, tmp_path, change, named):
    fit(checkpoint=tmp_path, iterations=2)
    with pytest.raises(ValueError, match=f"differs from this one in: {named}"):
        fit(checkpoint=tmp_path, iterations=2, **change)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-30])


def from_the_future(path):
    path.write_text(json.dumps({"format_version": 99}))


def with_wild_topics(path):
    with np.load(path) as arrays:
        changed = dict(arrays) | {"assignments": arrays["assignments"] + 900}
    np.savez(path, **changed)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("shard-0.npz", cut_short, "missing, cut short or damaged"),
        ("shared.npz", lambda path: path.unlink(), "missing, cut short or damaged"),
        ("checkpoint.json", cut_short, "missing, cut short or damaged"),
        ("checkpoint.json", from_the_future, "format 99.*Upgrade"),
        ("shard-0.npz", with_wild_topics, "assignments do not match"),
    ],
)
def test_a_damaged_checkpoint_is_refused(fit, tmp_path, name, damage, message):
    fit(checkpoint=tmp_path, iterations=2)
    damage(tmp_path / "round-000000002" / name)
    with pytest.raises(ValueError, match=message):
        fit(checkpoint=tmp_path, iterations=2)


def test_a_checkpoint_must_be_a_folder(fit, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="is a file"):
        fit(checkpoint=tmp_path / "file")
    with pytest.raises(TypeError, match="path of a folder"):
        fit(checkpoint=True)
