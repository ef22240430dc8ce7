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
    assert names == {"m", "m.state", "m.id2word", "m.expElogbeta.npy"}
    for name in ("m", "m.state"):
        strings = {str(value) for _, value, _ in pickletools.genops((tmp_path / name).read_bytes())}
        assert {s for s in strings if s.startswith(("gensim_drs", "guided_topics"))} == {
            "gensim_drs"
        }


@pytest.mark.parametrize("part", ["m.state", "m.id2word", "m.expElogbeta.npy"])
def test_a_lost_file_is_named(model, tmp_path, part):
    model.save(tmp_path / "m")
    (tmp_path / part).unlink()
    with pytest.raises(FileNotFoundError, match=part):
        DrsLdaModel.load(tmp_path / "m")


def test_an_ignored_dictionary_is_not_taken_from_an_earlier_save(model, planted, tmp_path):
    model.save(tmp_path / "m")
    model.save(tmp_path / "m", ignore="id2word")
    loaded = DrsLdaModel.load(tmp_path / "m")
    assert loaded.id2word is None
    assert loaded[planted.corpus[0]] == model[planted.corpus[0]]


def test_load_returns_the_class_that_was_saved(planted, tmp_path):
    LdaModel(planted.corpus, 2, planted.dictionary).save(str(tmp_path / "m"))
    assert type(DrsLdaModel.load(tmp_path / "m")) is LdaModel


def test_a_newer_format_is_refused(model, tmp_path):
    model.format_version += 1
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="Upgrade guided-topics"):
        DrsLdaModel.load(tmp_path / "m")
