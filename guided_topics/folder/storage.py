"""The folder's layout and version, and its arrays and JSON."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.messages import InputError, quoted
from guided_topics.files.reader import PathLike
from guided_topics.storage.staging import finish_replacing, is_empty

FORMAT_VERSION = 1
MANIFEST = "guided-topics.json"
TOPICS, DOCUMENTS, REPORT = "topics.csv", "documents.csv", "report.html"
MODEL, PIPELINE, ANSWERS = "model", "pipeline", "answers.jsonl"
SWEEP = "sweep.html"
# The answers are not among these: no fit ever rewrites them.
REPLACED = (MANIFEST, TOPICS, DOCUMENTS, REPORT, MODEL, PIPELINE)


def write_manifest(folder: Path, command: str, settings: dict[str, Any]) -> None:
    """Write it last, since it records the model's files. People may edit the tables."""
    stamp = {"format": FORMAT_VERSION, "command": command, "release": version("guided-topics")}
    paths = sorted(path for part in (MODEL, PIPELINE) for path in (folder / part).rglob("*"))
    digests = {p.relative_to(folder).as_posix(): _digest(p) for p in paths if p.is_file()}
    write_json(folder / MANIFEST, stamp | {"settings": settings, "sha256": digests}, indent=2)


def verify(folder: Path) -> None:
    """Refuse a folder whose model is not, byte for byte, what one fit wrote."""
    with checked(folder / MANIFEST) as path:
        digests = dict(read_json(path)["sha256"])
    for name, digest in digests.items():
        with checked(folder / name) as path:
            if not path.is_file():
                raise ValueError("there is no such file")
            if _digest(path) != digest:
                raise ValueError("it is cut short, altered, or from another fit")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path, command: str) -> dict[str, Any]:
    """Check that `command` wrote this folder in a format that we read; return its settings."""
    finish_replacing(folder)
    if not (folder / MANIFEST).is_file():
        problem = f"holds no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name a folder that `{command} fit --out` wrote.")
    with checked(folder / MANIFEST) as path:
        manifest = read_json(path)
        if manifest["format"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in format {manifest['format']}, and this release reads up to format "
                f"{FORMAT_VERSION}. Upgrade guided-topics."
            )
        if manifest["command"] != command:
            raise InputError(
                f"{folder} belongs to {quoted(manifest['command'])}. Use that command."
            )
        return dict(manifest["settings"])


def check_destination(
    folder: Path, command: str, overwrite: bool, inputs: Iterable[PathLike | None]
) -> None:
    """Refuse, before any work, a folder that a fit must not or could not write."""
    for given in map(Path, filter(None, inputs)):
        if is_within(given, folder, REPLACED):
            raise InputError(f"Writing {folder} would replace {given}. Pass another --out.")
        if given.is_dir() and folder.resolve().is_relative_to(given.resolve()):
            raise InputError(f"{folder} would be read as texts of {given}. Pass another --out.")
    require_writable(folder)
    finish_replacing(folder)
    if not folder.exists() or is_empty(folder):
        return
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds other files, and is not the output of a fit. "
            "Pass --out with a new or empty folder."
        )
    if not overwrite:
        raise InputError(f"{folder} exists. Pass --overwrite to replace it, or another --out.")
    read_manifest(folder, command)


def require_writable(folder: Path) -> None:
    nearest = next(path for path in [folder, *folder.resolve().parents] if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Pass another --out.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write in {nearest}. Pass another --out.")


def is_within(path: Path, folder: Path, entries: Iterable[str]) -> bool:
    """Whether `path` is one of these entries of `folder` or lies in one, however it is spelled."""
    places = [path.resolve(), *path.resolve().parents]
    return any(is_same(place, folder / entry) for entry in entries for place in places)


def is_same(one: Path, other: Path) -> bool:
    return (
        one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    )


@contextmanager
def checked(path: Path) -> Iterator[Path]:
    """Whatever goes wrong while making sense of a saved file, say which file and what to do."""
    try:
        yield path
    except InputError:
        raise
    except (
        ValueError, TypeError, LookupError, AttributeError, EOFError, RecursionError,
        FileNotFoundError, zipfile.BadZipFile,
    ) as error:  # fmt: skip
        raise InputError(
            f"{path} is missing or damaged ({str(error).rstrip('.')}). "
            "Restore the folder from a copy, or fit again."
        ) from error


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    with path.open("w", encoding="utf-8") as file:
        json.dump(content, file, indent=indent, allow_nan=False)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_arrays(path: Path, **arrays: Any) -> None:
    np.savez(path, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
        arrays = dict(saved)
    for name, values in arrays.items():
        if not np.isfinite(values).all():
            raise ValueError(f"{name} holds NaN or infinity")
    return arrays
