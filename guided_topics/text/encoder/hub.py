"""Fetch an encoder's files from the Hugging Face hub, or from its cache."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from json import JSONDecodeError
from pathlib import Path

from guided_topics.core.messages import InputError, cause_of


class UnknownModelError(InputError):
    """The hub has no model of this name, or no such revision of it."""


def cached(name: str, revision: str | None, files: list[str]) -> Path | None:
    """The model's folder in the cache, if any. An interrupted download may have left gaps."""
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        found = snapshot_download(
            name, revision=revision, allow_patterns=files, local_files_only=True
        )
        return Path(found)
    return None


def cached_revisions(name: str) -> list[str]:
    from huggingface_hub.constants import HF_HUB_CACHE

    snapshots = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots")
    return sorted(each.name for each in snapshots.glob("*"))


def download(name: str, revision: str | None, files: list[str]) -> Path:
    """Fetch those of `files` that the model has. The folder is named after the revision."""
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.utils import filter_repo_objects

    try:
        with _quietly():
            # snapshot_download would hide a failure behind whatever part is in the cache.
            model = HfApi().model_info(name, revision=revision)
            listed = [each.rfilename for each in model.siblings or ()]
            folder = None
            for pattern in files:
                for file in filter_repo_objects(listed, allow_patterns=pattern):
                    fetched = hf_hub_download(name, file, revision=revision)
                    folder = Path(fetched).parents[file.count("/")]
    except Exception as error:  # the classes differ between versions of the library
        raise _explained(name, error) from error
    if folder is None:
        raise InputError(f"The model {name!r} on Hugging Face has none of an encoder's files.")
    return folder


@contextmanager
def _quietly() -> Iterator[None]:
    """The library would draw a bar for each small file, and log each retry."""
    from huggingface_hub import utils

    had_bars, logger = not utils.are_progress_bars_disabled(), logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    if had_bars:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        logger.setLevel(level)
        if had_bars:
            utils.enable_progress_bars()


def _explained(name: str, error: BaseException) -> InputError:
    from huggingface_hub import utils

    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)

    def has(kind: type) -> bool:
        return any(isinstance(each, kind) for each in causes)

    if has(utils.GatedRepoError):
        return InputError(
            f"The encoder {name!r} is gated. Accept its terms on its Hugging Face page, and set "
            "HF_TOKEN to a token of that account."
        )
    if has(utils.RevisionNotFoundError):
        return UnknownModelError(f"The encoder {name!r} has no such revision on Hugging Face.")
    if has(utils.RepositoryNotFoundError):
        return UnknownModelError(
            f"The encoder {name!r} is neither a folder nor a public model on Hugging Face. Check "
            "the name, or set HF_TOKEN if the model is private."
        )
    if isinstance(error, OSError) and error.filename:
        reason = cause_of(error)
    elif has(JSONDecodeError):
        reason = "Something else answered in its place, such as a network's sign-in page."
    else:
        detail = str(causes[-1]).strip().partition("\n")[0].rstrip(".")
        reason = f"The connection failed ({detail}). Try again, or give a folder with the model."
    return InputError(f"The encoder {name!r} could not be downloaded from Hugging Face. {reason}")
