"""Resume the half-finished checkpoints that the first release wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from guided_topics.storage.checkpoints import Checkpoints
from tests import test_saved_formats as saved

FITS = {"drs-checkpoint-1": saved.drs, "sltm-half-checkpoint-1": saved.sltm}


@pytest.fixture(params=FITS)
def fit(request, tmp_path, monkeypatch):
    """The fit whose checkpoint is in the working folder."""
    monkeypatch.chdir(shutil.copytree(saved.SAVED / request.param, tmp_path / "checkpoint"))
    return FITS[request.param]


def test_a_setting_that_is_newer_than_the_checkpoint_does_not_stop_it(fit, monkeypatch):
    begin = Checkpoints.__init__

    def with_a_new_setting(checkpoints, folder, shards, inputs):
        begin(checkpoints, folder, shards, inputs | {"novelty": "auto"})

    monkeypatch.setattr(Checkpoints, "__init__", with_a_new_setting)
    model, expected = saved.resumed(fit), json.loads(Path("expected.json").read_text())
    name, found = (
        ("counts", model.state.sstats) if fit is saved.drs else ("topics", model.get_topics())
    )
    np.testing.assert_allclose(found, expected[name], atol=1e-4 if fit is saved.drs else 5e-3)


def test_the_other_models_checkpoint_is_refused_for_its_settings(fit):
    other, setting = (saved.sltm, "passes") if fit is saved.drs else (saved.drs, "labels")
    with pytest.raises(ValueError, match=f"differs from this one in: .*{setting}"):
        other(checkpoint=".")


def test_the_checkpoint_of_other_documents_is_refused(fit, monkeypatch):
    monkeypatch.setattr(saved, "CORPUS", saved.CORPUS[::-1])
    with pytest.raises(ValueError, match="differs from this one in: corpus"):
        fit(checkpoint=".")
