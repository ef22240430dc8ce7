"""Where a command may write: never over its input, or over what it was not told to replace."""

import os
from collections.abc import Iterable
from pathlib import Path

from guided_topics.core.messages import InputError
from guided_topics.files.reader import PathLike
from guided_topics.storage.staging import is_empty

from .storage import LOGS, REPLACED, read_manifest, revision_of


def check_folder(
    folder: Path, command: str, overwrite: bool, inputs: Iterable[PathLike | None]
) -> None:
    """Refuse, before any work, a folder that a fit must not or could not write."""
    for given in map(Path, filter(None, inputs)):
        if is_within(given, folder, REPLACED):
            raise InputError(f"Writing {folder} would replace {given}. Pass another --out.")
        if given.is_dir() and folder.resolve().is_relative_to(given.resolve()):
            raise InputError(f"{folder} would be read as texts of {given}. Pass another --out.")
    require_writable(folder)
    if not folder.exists() or is_empty(folder):
        return
    if not revision_of(folder):
        raise InputError(
            f"{folder} holds other files, and is not the output of a fit. "
            "Pass --out with a new or empty folder."
        )
    if not overwrite:
        raise InputError(f"{folder} exists. Pass --overwrite to replace it, or another --out.")
    read_manifest(folder, command)


def check_table(out: Path, inputs: Iterable[PathLike], folder: Path, overwrite: bool) -> None:
    """Refuse a table that applying `folder` to `inputs` must not or could not write."""
    if any(_is_same(out, Path(each)) for each in inputs) or is_within(
        out, folder, [*REPLACED, *LOGS]
    ):
        raise InputError(f"{out} is the input, or part of the model. Pass another --out.")
    if out.suffix.lower() in (".xlsx", ".xls", ".tsv", ".json", ".jsonl", ".gz", ".xz"):
        raise InputError(f"The table is written as CSV, so pass --out {out.stem}.csv.")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is a folder or a device. Pass --out with a file's name.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Pass --overwrite to replace it, or another --out.")
    require_writable(out.parent)


def require_writable(folder: Path) -> None:
    nearest = next(path for path in [folder, *folder.resolve().parents] if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Pass another --out.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write in {nearest}. Pass another --out.")


def is_within(path: Path, folder: Path, entries: Iterable[str]) -> bool:
    """Whether `path` is one of these entries of `folder` or lies in one, however it is spelled."""
    paths = [path.resolve(), *path.resolve().parents]
    return any(_is_same(each, folder / entry) for entry in entries for each in paths)


def _is_same(one: Path, other: Path) -> bool:
    return (
        one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    )
