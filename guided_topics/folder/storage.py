"""The folder's files, and the manifest that vouches for them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError, quoted
from guided_topics.storage.arrays import naming_damage, read_arrays
from guided_topics.storage.staging import COMPLETE, finish_move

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
    with opened(folder / MANIFEST) as manifest:
        digests = dict(manifest["sha256"])
    for name, digest in digests.items():
        with checked(path := folder / name):
            if not path.is_file():
                raise ValueError("there is no such file")
            if _digest(path) != digest:
                raise ValueError("it is cut short, altered, or from another fit")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path, command: str) -> dict[str, Any]:
    """Check that `command` wrote this folder in a format that we read; return its settings."""
    finish_move(folder / COMPLETE)
    if not (folder / MANIFEST).is_file():
        problem = f"holds no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name a folder that `{command} fit --out` wrote.")
    with opened(folder / MANIFEST) as manifest:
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


def checked(path: Path) -> AbstractContextManager[None]:
    advice = "Restore the folder from a copy, or fit again."
    return naming_damage(f"{path} is missing or damaged", advice)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Yield a file's arrays or JSON. Whatever fails in making sense of them names the file."""
    with checked(path):
        yield read_arrays(path) if path.suffix == ".npz" else json.loads(path.read_bytes())


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    with path.open("w", encoding="utf-8") as file:
        json.dump(content, file, indent=indent, allow_nan=False)
