"""A fitted model as arrays and JSON, which are safe to open, unlike gensim's pickles."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings

import numpy as np
from gensim.corpora import Dictionary
from scipy.sparse import csr_array

from gensim_drs.core.centroids import Centroids
from gensim_drs.lda.model import DrsLdaModel
from guided_topics.core.checks import number, whole_number
from guided_topics.core.messages import distinct_names
from guided_topics.folder import storage
from guided_topics.storage.arrays import write_arrays

from .steering.record import Record, Topic

# Saved in full, so that a later release's defaults do not change what a folder gives.
_SETTINGS = (
    "num_topics", "passes", "iterations", "gamma_threshold", "distance", "margin",
    "constraint_weight", "prior_scale", "gibbs_sweeps", "gradient_steps", "tolerance", "init",
    "background", "consensus",
)  # fmt: skip
_SETTINGS_FILE, _COUNTS = f"{storage.MODEL}/drs.json", f"{storage.MODEL}/drs.npz"
_CENTROIDS = f"{storage.MODEL}/centroids.npz"
_STATE_ARRAYS = ("sstats", "background_counts", "alpha", "eta")


def dictionary_of(vocabulary: Sequence[str], counts: csr_array) -> Dictionary:
    dictionary = Dictionary()
    dictionary.token2id = {word: at for at, word in enumerate(vocabulary)}
    dictionary.dfs = dict(
        enumerate(np.bincount(counts.indices, minlength=len(vocabulary)).tolist())
    )
    dictionary.cfs = dict(enumerate(counts.sum(axis=0).tolist()))
    dictionary.num_docs, dictionary.num_nnz = counts.shape[0], counts.nnz
    dictionary.num_pos = int(counts.sum())
    return dictionary


def settings_of(model: DrsLdaModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in _SETTINGS}


def seeded_model(topics: Sequence[Topic], id2word: Any, settings: dict[str, Any]) -> DrsLdaModel:
    """Make a model whose first topics have the seeds of these."""
    named = dict(zip(_names_of(topics), topics, strict=True))
    words = {name: topic.seeds or [] for name, topic in named.items()}
    vectors = {n: t.seed_embeddings for n, t in named.items() if t.seed_embeddings is not None}
    with catch_warnings():
        # The first fit has said this already, in the terms of a person's file.
        filterwarnings("ignore", "(The s|S)eed words for")
        seeds: dict[str, Any] = {"seed_words": words, "seed_embeddings": vectors or None}
        return DrsLdaModel(id2word=id2word, **seeds | settings)


def model_for(record: Record, id2word: Any, settings: dict[str, Any]) -> DrsLdaModel:
    """Make a model with the record's topics, whose state is yet to be filled in."""
    seeded = max((at + 1 for at, t in enumerate(record.topics) if t.seeds is not None), default=0)
    settings = settings | {"num_topics": len(record.topics)}
    return with_names(seeded_model(record.topics[:seeded], id2word, settings), record)


def with_names(model: DrsLdaModel, record: Record) -> DrsLdaModel:
    model = copy.copy(model)
    model.topic_names = _names_of(record.topics)
    return model


def _names_of(topics: Sequence[Topic]) -> list[str]:
    return distinct_names(topic.name or f"topic {topic.id}" for topic in topics)


def write_model(model: DrsLdaModel, stage: Path) -> None:
    state = model.state
    arrays = {name: getattr(state, name) for name in _STATE_ARRAYS}
    if model.training_topics is not None:
        arrays["training_topics"] = model.training_topics
    if state.companions is not None:
        arrays["companions"] = state.companions
    write_arrays(stage / _COUNTS, arrays)
    if state.meanings:
        write_arrays(stage / _CENTROIDS, asdict(state.meanings))
    record = {
        "settings": settings_of(model),
        "background_share": float(state.background_share),
        "documents": int(state.numdocs),
        "history": model.history,
        "is_adaptive": state.is_adaptive,
        "num_topics_reason": model.num_topics_reason,
    }
    storage.write_json(stage / _SETTINGS_FILE, record)


def read_model(saved: storage.SavedFit, record: Record, dictionary: Dictionary) -> DrsLdaModel:
    with storage.checked(saved.folder / storage.MANIFEST):
        seed = whole_number("seed", saved.settings["seed"], 0, 2**32 - 1)
    with saved.opened(_SETTINGS_FILE) as own:
        model = model_for(record, dictionary, own["settings"] | {"random_state": seed})
        model.state.background_share = number("background", own["background_share"], 0, 0.99)
        model.state.numdocs = model.num_updates = whole_number("documents", own["documents"], 0)
        model.state.is_adaptive = bool(own["is_adaptive"])
        model.history, model.num_topics_reason = list(own["history"]), own["num_topics_reason"]
    if _CENTROIDS in saved:
        with saved.opened(_CENTROIDS) as arrays:
            model.state.meanings = Centroids(**{name: array[()] for name, array in arrays.items()})
    with saved.opened(_COUNTS) as arrays:
        if any((values < 0).any() for values in arrays.values()):
            raise ValueError("it holds negative counts")
        model.training_topics = topics = arrays.get("training_topics")
        if topics is not None and topics.shape != (dictionary.num_docs, model.num_topics):
            raise ValueError("it was fitted to other documents")
        for name in _STATE_ARRAYS:
            setattr(model.state, name, arrays[name])
        model.state.companions = arrays.get("companions")
        model.sync_state()
    return model
