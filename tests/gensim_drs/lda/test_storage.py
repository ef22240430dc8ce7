import errno
import os
import pickletools

import numpy as np
import pytest
from gensim.models import LdaModel

from gensim_drs import DrsLdaModel


@pytest.fixture
def rich(fit):
    return fit(seed_words={"second": ["w020"]}, triplets=[(0, 1, 2)], alpha="auto", background=0.2)


@pytest.mark.parametrize(
    ("name", "saving", "loading"),
    [
        ("model", {}, {}),
        ("model.gz", {}, {}),
        ("model", {"sep_limit": 0}, {"mmap": "r"}),
        ("model", {"separately": ["eta", "sstats"], "ignore": None}, {}),
    ],
)
@pytest.mark.parametrize("loader", [DrsLdaModel, LdaModel])
def test_a_saved_model_opens_whole(rich, planted, tmp_path, name, saving, loading, loader):
    rich.save(tmp_path / name, **saving)
    path = tmp_path / name
    loaded = loader.load(path if loader is DrsLdaModel else str(path), **loading)

    assert type(loaded) is DrsLdaModel
    for part in ("topic_names", "training_topics", "history", "background_topic", "alpha", "eta"):
        np.testing.assert_equal(getattr(loaded, part), getattr(rich, part))
    assert loaded.show_topics() == rich.show_topics()
    assert list(loaded[planted.corpus]) == list(rich[planted.corpus])
    if loading:
        assert isinstance(loaded.state.sstats, np.memmap)
        assert isinstance(loaded.training_topics, np.memmap)
    for each in (rich, loaded):
        each.update(planted.corpus[:30])
    np.testing.assert_array_equal(loaded.state.sstats, rich.state.sstats)


def test_files_are_gensims_and_name_only_public_paths(rich, tmp_path):
    rich.save(tmp_path / "m")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"m", "m.state", "m.id2word", "m.expElogbeta.npy", "m.stamp"}
    for name in ("m", "m.state"):
        strings = {str(value) for _, value, _ in pickletools.genops((tmp_path / name).read_bytes())}
        assert {s for s in strings if s.startswith(("gensim_drs", "guided_topics"))} == {
            "gensim_drs"
        }


@pytest.mark.parametrize("part", ["m.state", "m.id2word", "m.expElogbeta.npy"])
@pytest.mark.parametrize("stamped", [True, False])
def test_a_lost_file_is_named(model, tmp_path, part, stamped):
    model.save(tmp_path / "m")
    if not stamped:
        (tmp_path / "m.stamp").unlink()
    (tmp_path / part).unlink()
    with pytest.raises(FileNotFoundError, match=part):
        DrsLdaModel.load(tmp_path / "m")


def test_an_ignored_dictionary_is_not_taken_from_an_earlier_save(model, planted, tmp_path):
    model.save(tmp_path / "m")
    model.save(tmp_path / "m", ignore="id2word")
    loaded = DrsLdaModel.load(tmp_path / "m")
    assert loaded.id2word is None
    assert loaded[planted.corpus[0]] == model[planted.corpus[0]]


def test_load_returns_the_class_that_was_saved(model, planted, tmp_path):
    model.save(tmp_path / "m")
    LdaModel(planted.corpus, 2, planted.dictionary).save(str(tmp_path / "m"))
    assert type(DrsLdaModel.load(tmp_path / "m")) is LdaModel


def test_a_newer_format_is_refused(model, tmp_path):
    model.format_version += 1
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="Upgrade guided-topics"):
        DrsLdaModel.load(tmp_path / "m")


@pytest.mark.parametrize("part", ["m", "m.state", "m.id2word", "m.expElogbeta.npy"])
def test_a_truncated_file_is_named(model, tmp_path, part):
    model.save(tmp_path / "m")
    (tmp_path / part).write_bytes((tmp_path / part).read_bytes()[:-5])
    with pytest.raises(ValueError, match=f"{part} does not match m.stamp: it is cut short"):
        DrsLdaModel.load(tmp_path / "m")


def test_files_mixed_from_two_saves_are_detected(fit, tmp_path):
    fit(random_state=0).save(tmp_path / "m")
    fit(random_state=1).save(tmp_path / "other")
    (tmp_path / "other.state").replace(tmp_path / "m.state")
    with pytest.raises(ValueError, match="from another save"):
        DrsLdaModel.load(tmp_path / "m")


@pytest.mark.parametrize("name", ["m", "m.gz"])
def test_a_set_can_be_renamed(model, tmp_path, name):
    model.save(tmp_path / name)
    for file in list(tmp_path.iterdir()):
        file.rename(tmp_path / f"new_{file.name}")
    np.testing.assert_equal(
        DrsLdaModel.load(tmp_path / f"new_{name}").state.sstats, model.state.sstats
    )


def test_a_full_disk_leaves_the_earlier_model(model, rich, tmp_path, monkeypatch):
    model.save(tmp_path / "m")
    before = sorted(tmp_path.iterdir())

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "save", full)
    with pytest.raises(OSError, match="No space left"):
        rich.save(tmp_path / "m")
    assert sorted(tmp_path.iterdir()) == before
    np.testing.assert_equal(DrsLdaModel.load(tmp_path / "m").state.sstats, model.state.sstats)
    assert rich.expElogbeta.shape == (4, 100)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked process")
@pytest.mark.parametrize(
    ("step", "calls", "survivor"),
    [("fsync", 0, 0), ("fsync", 5, 0), *(("replace", calls, 1) for calls in range(5))],
)
def test_a_killed_save_leaves_one_whole_model(model, rich, tmp_path, step, calls, survivor):
    model.save(tmp_path / "m")
    if not (child := os.fork()):
        real, left = getattr(os, step), iter(range(calls, -1, -1))
        setattr(os, step, lambda *arguments: real(*arguments) if next(left) else os._exit(9))
        try:
            rich.save(tmp_path / "m")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9

    loaded, expected = DrsLdaModel.load(tmp_path / "m"), (model, rich)[survivor]
    np.testing.assert_equal(loaded.state.sstats, expected.state.sstats)
    assert loaded.topic_names == expected.topic_names


def test_a_persons_files_of_like_names_are_left_alone(model, tmp_path):
    own = [tmp_path / name / "notes" for name in ("lda.saved", "lda.saving")]
    for file in own:
        file.parent.mkdir()
        file.touch()
    model.save(tmp_path / "lda")
    DrsLdaModel.load(tmp_path / "lda")
    assert all(file.exists() for file in own)
