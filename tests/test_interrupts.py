"""Ctrl-C, at points all through a fit."""

import inspect
import pickle
import sys
from contextlib import nullcontext
from functools import partial

import pytest
import spacy

from gensim_drs import DrsLdaModel
from guided_topics.sharding import shards
from spacy_sltm.core.topics import likelihood

PACKAGES = ("gensim_drs", "guided_topics", "spacy_sltm")


def calls_during(fit, interrupt_at=None):
    """Our functions as `fit` enters them. Python drops what a generator raises as it is freed."""
    calls = []

    def watch(frame, *_):
        is_ours = frame.f_globals.get("__name__", "").startswith(PACKAGES)
        if is_ours and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            calls.append(frame.f_code)
            if len(calls) - 1 == interrupt_at:
                raise KeyboardInterrupt

    earlier = sys.gettrace()
    sys.settrace(watch)
    try:
        with nullcontext() if interrupt_at is None else pytest.raises(KeyboardInterrupt):
            fit()
    finally:
        sys.settrace(earlier)
    return calls


def assert_all_or_nothing(load, fit, contents):
    """Interrupt the last call of each function, since the model changes late."""
    fit(load())  # fills the caches, so that later fits make the same calls
    before, finished = contents(load()), load()
    last_calls = {code: at for at, code in enumerate(calls_during(partial(fit, finished)))}
    assert len(last_calls) > 100
    after = contents(finished)
    assert after != before
    for code, at in last_calls.items():
        model = load()
        calls_during(partial(fit, model), at)
        is_over = code.co_name in ("__exit__", "close") and contents(model) == after
        assert is_over or contents(model) == before, code


def test_an_update_over_shards_on_disk(monkeypatch):
    def contents(model):
        tables = model.state.sstats, model.alpha, model.expElogbeta, model.transform(corpus)
        counts = model.num_updates, len(model.history), model.random_state.get_state()[2]
        return [table.tolist() for table in tables], counts

    monkeypatch.setattr(shards, "SHARD_LOAD", 1200)
    corpus = [[(row % 2, 3), (2 + row % 3, 1)] for row in range(60)]
    settings = {"alpha": "auto", "random_state": 0, "workers": 1, "max_memory": 20_000}
    saved = pickle.dumps(DrsLdaModel(corpus, 2, **settings))
    update = partial(DrsLdaModel.update, corpus=corpus, iterations=2, triplets=[(0, 58, 1)])
    assert_all_or_nothing(partial(pickle.loads, saved), update, contents)


def test_a_refit_of_the_component(monkeypatch):
    def contents(sltm):
        return sltm.to_bytes(), sltm.model.get_param("W").tolist()

    monkeypatch.setattr(likelihood, "_MOST_SWEEPS", 3)
    monkeypatch.setattr("spacy_sltm.core.fitting._EPOCHS_WITHOUT_DEV", 1)
    sltm = spacy.blank("en").add_pipe("sltm", config={"num_topics": 2, "workers": 1})
    saved = sltm.fit(["dark night", "won the cup"], ["fear", "joy"]).to_bytes()
    texts, labels = ["hot soup", "red planet", "soup"], ["food", "space", None]
    assert_all_or_nothing(
        partial(sltm.from_bytes, saved), lambda sltm: sltm.fit(texts, labels), contents
    )
