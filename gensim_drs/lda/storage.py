"""gensim's files: the model, its state, its dictionary, and large arrays beside them."""

import errno
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gensim import utils

from .file_sets import MISSING, replacing
from .state import DrsState

FORMAT_VERSION = 3


def save_model(
    model: Any, fname: str, ignore: Any, separately: Any, sep_limit: int, protocol: int
) -> None:
    ignored, apart = _names(ignore), _names(separately) | {"expElogbeta"}
    if model.training_topics is not None and model.training_topics.size >= sep_limit:
        apart.add("training_topics")
    # An ignored dictionary is written too, as None, or an earlier save's would be loaded.
    id2word = None if "id2word" in ignored else model.id2word
    # The state holds the priors, and the model's attributes only point there.
    in_state = {"alpha", "eta"}
    ignored = (ignored | {"state", "id2word"}) - in_state
    with replacing(Path(fname)) as staged:
        state_file, dictionary_file = _part_files(str(staged))
        model.state.save(state_file, sep_limit=sep_limit, pickle_protocol=protocol)
        utils.pickle(id2word, dictionary_file, protocol)
        separately = sorted(apart - in_state)
        utils.SaveLoad.save(model, str(staged), separately, sep_limit, ignored, protocol)


def require_loaded_parts(model: Any, fname: str, mmap: str | None) -> None:
    """gensim logs a part that it cannot load and carries on; raise its error instead."""
    state_file, dictionary_file = _part_files(fname)
    try:
        if model.state is None:
            model.state = DrsState.load(state_file, mmap=mmap)
        if model.id2word is None:
            model.id2word = utils.unpickle(dictionary_file)
    except FileNotFoundError as error:
        raise FileNotFoundError(errno.ENOENT, MISSING.format(fname), error.filename) from None


def require_known_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format {version}, and this release reads up to format "
            f"{FORMAT_VERSION}. Upgrade guided-topics."
        )


def _part_files(fname: str) -> tuple[str, str]:
    return utils.smart_extension(fname, ".state"), utils.smart_extension(fname, ".id2word")


def _names(given: str | Iterable[str] | None) -> set[str]:
    return {given} if isinstance(given, str) else set(filter(None, given or ()))
