"""A fitted model as arrays and JSON, which are safe to open, unlike gensim's pickles."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from gensim.corpora import Dictionary
from scipy.sparse import csr_array

from gensim_drs.core.centroids import Centroids
from gensim_drs.lda.model import DrsLdaModel
from guided_topics.core.checks import number, whole_number
from guided_topics.folder import storage
from guided_topics.storage.arrays import write_arrays

# Saved in full, so that a later release's defaults do not change what a folder gives.
_SETTINGS = (
    "num_topics", "passes", "iterations", "gamma_threshold", "distance", "margin",
    "constraint_weight", "prior_scale", "gibbs_sweeps", "gradient_steps", "tolerance", "init",
    "background",
)  # fmt: skip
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


def write_model(model: DrsLdaModel, folder: Path) -> None:
    state = model.state
    arrays = {name: getattr(state, name) for name in _STATE_ARRAYS}
    if model.training_topics is not None:
        arrays["training_topics"] = model.training_topics
    if state.companions is not None:
        arrays["companions"] = state.companions
    write_arrays(folder / "drs.npz", arrays)
    if state.meanings:
        write_arrays(folder / "meanings.npz", asdict(state.meanings))
    record = {
        "settings": settings_of(model),
        "background_share": float(state.background_share),
        "documents": int(state.numdocs),
        "history": model.history,
        "is_adaptive": state.is_adaptive,
        "has_meanings": state.meanings is not None,
        "seeds": model._seeds,
        "num_topics_reason": model.num_topics_reason,
    }
    storage.write_json(folder / "drs.json", record)


def read_model(folder: Path, dictionary: Dictionary, **more: Any) -> DrsLdaModel:
    with storage.opened(folder / "drs.json") as record:
        model = DrsLdaModel(id2word=dictionary, **record["settings"], **more)
        model.state.background_share = number("background", record["background_share"], 0, 0.99)
        model.state.numdocs = model.num_updates = whole_number("documents", record["documents"], 0)
        model.history = list(record["history"])
        # Format 1 has none of these.
        model.state.is_adaptive = bool(record.get("is_adaptive"))
        model.num_topics_reason = record.get("num_topics_reason")
        model._seeds = {
            name: [whole_number("a seed", word, 0, model.num_terms - 1) for word in words]
            for name, words in record.get("seeds", model._seeds).items()
        }
    if record.get("has_meanings"):
        with storage.opened(folder / "meanings.npz") as arrays:
            model.state.meanings = Centroids(**{name: array[()] for name, array in arrays.items()})
    with storage.opened(folder / "drs.npz") as arrays:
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
