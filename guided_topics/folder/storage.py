"""The folder's files, and the manifest that vouches for them."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError, quoted
from guided_topics.files.documents import Documents
from guided_topics.storage.arrays import naming_damage, read_arrays
from guided_topics.storage.staging import REMOVED, is_empty, staged_folder

from . import locks
from .locks import MANIFEST

FORMAT_VERSION = 2
TOPICS, DOCUMENTS, REPORT = "topics.csv", "documents.csv", "report.html"
MODEL, PIPELINE, ANSWERS = "model", "pipeline", "answers.jsonl"
SWEEP, GROUPS = "sweep.html", "topics-by-group.csv"
# The answers are not among these: no fit ever rewrites them.
REPLACED = (MANIFEST, TOPICS, DOCUMENTS, GROUPS, REPORT, MODEL, PIPELINE)
TABLES = (TOPICS, DOCUMENTS)
"""Those that people edit."""
ANY_REVISION = "any"


def revision_of(folder: Path) -> str | None:
    """What tells the fit in this folder from any other. None if it holds no fit."""
    with locks.reading(folder):
        return digest_of(folder / MANIFEST) if (folder / MANIFEST).is_file() else None


@contextmanager
def replacing(folder: Path, revision: str | None) -> Iterator[Path]:
    """Yield a stage whose files then replace the fit of this `revision`, and no other."""
    is_new = not folder.exists()
    try:
        with locks.writing(folder), ExitStack() as last:
            if revision != ANY_REVISION and revision_of(folder) not in (None, revision):
                raise InputError(
                    f"Another command wrote {folder} in the meantime, and its work was kept. "
                    "Open the folder again, or pass --overwrite to a fit that is to replace it."
                )
            with staged_folder(folder) as stage:
                yield stage
                if not (stage / GROUPS).exists():
                    (stage / (GROUPS + REMOVED)).touch()
                last.enter_context(locks.moving(folder))
    except BaseException:
        if is_new and folder.is_dir() and is_empty(folder):
            shutil.rmtree(folder, ignore_errors=True)
        raise


def write_manifest(folder: Path, command: str, settings: dict[str, Any]) -> str:
    """Write it last, since it records the model's files; return the fit's revision."""
    stamp = {"format": FORMAT_VERSION, "command": command, "release": version("guided-topics")}
    paths = sorted(path for part in (MODEL, PIPELINE) for path in (folder / part).rglob("*"))
    digests = {p.relative_to(folder).as_posix(): digest_of(p) for p in paths if p.is_file()}
    tables = {name: digest_of(folder / name) for name in TABLES}
    records = {"settings": settings, "sha256": digests, "tables": tables}
    write_json(folder / MANIFEST, stamp | records, indent=2)
    return digest_of(folder / MANIFEST)


def verify(folder: Path) -> None:
    """Refuse a folder whose model is not, byte for byte, what one fit wrote."""
    with opened(folder / MANIFEST) as manifest:
        digests = dict(manifest["sha256"])
    for name, digest in digests.items():
        with checked(path := folder / name):
            if not path.is_file():
                raise ValueError("there is no such file")
            if digest_of(path) != digest:
                raise ValueError("it is cut short, altered, or from another fit")


def touched_tables(folder: Path) -> list[Path]:
    """Those that may differ from what was written. Format 1 keeps no record, so there all may."""
    with opened(folder / MANIFEST) as manifest:
        written = dict(manifest.get("tables", {}))
    tables = (folder / name for name in TABLES)
    return [path for path in tables if path.is_file() and digest_of(path) != written.get(path.name)]


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path, command: str) -> dict[str, Any]:
    """Check that `command` wrote this folder in a format that we read; return its settings."""
    if not revision_of(folder):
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


def read_documents(folder: Path) -> Documents:
    with opened(folder / MODEL / "documents.json") as saved:
        return Documents.from_json(saved)


def checked(path: Path) -> AbstractContextManager[None]:
    advice = "Restore the folder from a copy, or fit again."
    return naming_damage(f"{path} is missing or damaged", advice)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Yield a file's arrays or JSON. Whatever fails in making sense of them names the file."""
    with checked(path):
        yield read_arrays(path) if path.suffix == ".npz" else json.loads(path.read_bytes())


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    path.write_text(json.dumps(content, indent=indent, allow_nan=False), "utf-8")  # dump is slower
