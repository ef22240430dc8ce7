import gc
import json
import pickle
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

import gensim_drs
import spacy_sltm
from tests.tickets import read_csv, tickets, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")
OPTIONS = {"topics": 3, "label_column": "team", "by": ["mood", "opened"], "rating": "stars"}


@pytest.fixture(scope="module", params=[gensim_drs, spacy_sltm], ids=["drs", "sltm"])
def package(request):
    return request.param


@pytest.fixture(scope="module")
def folder(package):
    return package.fit_texts(pd.DataFrame(tickets()), **OPTIONS)


def test_a_frame_gives_the_tables_that_its_file_gives(package, folder, tmp_path):
    package.fit_file(write_csv(tmp_path / "in.csv", tickets()), tmp_path / "out", **OPTIONS)
    for name in ("topics", "documents", "topics-by-group", "effects"):
        written = pd.read_csv(tmp_path / f"out/{name}.csv", dtype={"ticket": str, "mentions": str})
        table = folder.table(name)
        assert len(written.columns) - len(table.columns) in (0, 1)  # Only a file needs row keys.
        pd.testing.assert_frame_equal(table, written[table.columns], check_dtype=False)
    assert folder.table("topics").rating_mean.between(1, 5).all()
    assert folder.table("documents").ticket[7] == "007"
    with pytest.raises(ValueError, match="'topics' or 'documents'"):
        folder.table("topic")


@pytest.mark.parametrize(
    "form", [list, np.array, pd.Series, pl.Series, lambda t: pl.DataFrame({"text": t})]
)
def test_texts_may_come_in_any_form(form):
    texts = [row["text"] for row in tickets(30)]
    folder = gensim_drs.fit_texts(form(texts[:20]), topics=3).update(form(texts[20:]))
    assert folder.table("documents").text.tolist() == texts
    assert (
        folder.apply(form(texts[:2])).topic.tolist() == folder.table("documents").topic[:2].tolist()
    )


def test_apply_keeps_a_frames_index_and_its_empty_rows(folder):
    frame = pd.DataFrame({"text": ["parcel courier", None, "NA"]}, index=[9, 4, 7])
    applied = folder.apply(frame)
    assert applied.text.to_dict() == {9: "parcel courier", 4: "", 7: "NA"}
    assert applied.topic.isna().tolist() == [False, True, True]


def test_effects_of_any_columns_are_those_of_statsmodels(folder):
    effects = folder.effects(["Team", "mood"])
    assert list(effects.columns) == ["topic", "by", "group", "effect", "low", "high"]
    frame = pd.DataFrame(tickets()).assign(y=1.0 * folder.results.members[:, 0])
    fit = smf.ols("y ~ team + mood", frame).fit(cov_type="HC3", use_t=True)
    first = effects[effects.topic == 0]
    assert first.group.tolist() == ["delivery", "login", "calm"]
    expected = np.c_[fit.params, fit.conf_int()][1:]
    np.testing.assert_allclose(first[["effect", "low", "high"]], expected, atol=1e-4)
    pd.testing.assert_frame_equal(folder.effects(), folder.table("effects"))
    with pytest.raises(ValueError, match="no column 'moods'"):
        folder.effects("moods")


def test_a_fit_needs_no_folder_until_it_is_saved(package, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = package.fit_texts(pl.DataFrame(tickets(60)), topics=3, label_column="team")
    folder = folder.strike(1).undo().update(pd.DataFrame(tickets()))
    gc.collect()
    temporary = folder.path
    assert temporary.is_dir()
    assert not list(tmp_path.iterdir())
    assert "added 60 " in folder.report()["findings"].body

    saved, pickled = folder.save("kept"), pickle.dumps(folder)
    with pytest.raises(ValueError, match="exists"):
        folder.save("kept")
    del folder
    gc.collect()
    assert not temporary.parent.exists()
    assert len(package.open_folder("kept").documents) == 120
    assert len(saved.undo().documents) == len(read_csv(tmp_path / "kept/documents.csv")) == 60
    assert len(pickle.loads(pickled).save("kept", overwrite=True).documents) == 120
    assert not temporary.parent.exists()


def test_without_pandas_a_table_says_what_to_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        folder.table("topics")


def test_the_example_notebook_finds_what_it_planted(tmp_path, monkeypatch):
    notebook = json.loads((Path(__file__).parents[1] / "examples/survey.ipynb").read_text("utf-8"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    variables = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), variables)
    found = SimpleNamespace(**variables)
    assert found.alone.low.item() > 0.1
    year, site = found.adjusted.itertuples()
    assert year.low < 0 < year.high
    assert site.effect == pytest.approx(-0.4, abs=0.08)
    findings = found.folder.report()["findings"].body.striptags()
    assert re.search("no clear trend.*More common in “north” than in “south”: “Waiting”", findings)
    assert found.routed.predicted.item() == "parking"
    assert (tmp_path / "survey-topics/effects.csv").is_file()
