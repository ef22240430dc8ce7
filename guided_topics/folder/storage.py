"""The folder's files, and the manifest that vouches for them."""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError, quoted
from guided_topics.core.terminal import check_stop
from guided_topics.storage.arrays import naming_damage, read_arrays
from guided_topics.storage.staging import REMOVED, digest_of, is_empty, mark_in_use, staged_folder

from . import locks
from .locks import MANIFEST

__all__ = ["MANIFEST", "digest_of"]

FORMAT_VERSION = 3
TOPICS, DOCUMENTS, REPORT = "topics.csv", "documents.csv", "report.html"
MODEL, PIPELINE, HISTORY = "model", "pipeline", "history"
SWEEP, GROUPS, SHEET = "sweep.html", "topics-by-group.csv", "review.csv"
EFFECTS = "effects.csv"
ANSWERS, LABELS, REPLIES = "answers.jsonl", "labels.jsonl", "replies.jsonl"
LABEL_COUNTS, CHECKS = "counts.csv", "checks.jsonl"
ROWS, STEPS, NAMES = f"{MODEL}/documents.json", f"{MODEL}/steps.json", f"{MODEL}/topics.json"
WORDS, COUNTS = f"{MODEL}/preparation.json", f"{MODEL}/counts.npz"
VECTORS = f"{MODEL}/embeddings.npz"

INPUTS = (ROWS, WORDS, COUNTS, VECTORS)
"""Most steps leave these as they are."""
LOGS = (ANSWERS, LABELS, REPLIES, CHECKS)
"""Judgments that reach the disk one at a time. Each line holds its texts' fingerprints."""
TABLES = (TOPICS, DOCUMENTS)
"""Those that people edit."""
OPTIONAL_TABLES = (GROUPS, EFFECTS, LABEL_COUNTS)
# The logs are not among these: no fit ever rewrites them.
REPLACED = (MANIFEST, *TABLES, *OPTIONAL_TABLES, REPORT, MODEL, PIPELINE, HISTORY)
ANY_REVISION = "any"


class SavedFit:
    """The files of one fit, checked against its manifest. `upgrade` can stand in for some."""

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command, self.settings = folder, command, read_manifest(folder, command)
        with opened(folder / MANIFEST) as manifest:
            self.format, digests = int(manifest["format"]), dict(manifest["sha256"])
        for name, digest in digests.items():
            with checked(path := folder / name):
                if not path.is_file():
                    raise ValueError("there is no such file")
                if digest_of(path) != digest:
                    raise ValueError("it is cut short, altered, or from another fit")
        self.upgraded: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.upgraded or (self.folder / name).exists()

    @contextmanager
    def opened(self, name: str) -> Iterator[Any]:
        """Yield a file's arrays or JSON. Whatever fails in making sense of them names the file."""
        path = self.folder / name
        with checked(path):
            yield self.upgraded[name] if name in self.upgraded else _content(path)

    def read(self, name: str) -> Any:
        with self.opened(name) as content:
            return content


def revision_of(folder: Path) -> str | None:
    """What tells the fit in this folder from any other. None if it holds no fit."""
    with locks.reading(folder):
        return digest_of(folder / MANIFEST) if (folder / MANIFEST).is_file() else None


@contextmanager
def replacing(folder: Path, revision: str | None, seen: Mapping[str, str]) -> Iterator[Path]:
    """Yield a stage whose files then replace the fit of this `revision`, and no other.

    A table is replaced only as we wrote it, or as we have `seen` it, by its SHA-256. So what a
    person saves while a step runs is never overwritten.
    """
    with ExitStack() as last:
        if revision != ANY_REVISION and revision_of(folder) not in (None, revision):
            raise InputError(
                f"Another command wrote {folder} in the meantime, and its work was kept. "
                "Open the folder again, or pass --overwrite to a fit that is to replace it."
            )
        known = _written_tables(folder) | dict(seen)
        with staged_folder(folder) as stage:
            yield stage
            for table in list(stage.glob("*.csv")):
                mark_in_use(table, known.get(table.name))
            for name in OPTIONAL_TABLES:
                if not (stage / name).exists():
                    (stage / (name + REMOVED)).touch()
            check_stop()
            last.enter_context(locks.moving(folder))


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Keep other writers out. A folder that is made for this goes again if it stays empty."""
    is_new = not folder.exists()
    try:
        with locks.writing(folder):
            yield
    except BaseException:
        if is_new and folder.is_dir() and is_empty(folder):
            shutil.rmtree(folder, ignore_errors=True)
        raise


def copy(source: Path, target: Path) -> None:
    """Replace the fit in `target`, with its logs and history, by the one in `source`."""
    with (
        locks.reading(source),
        writing(target),
        replacing(target, ANY_REVISION, touched_tables(target)) as stage,
    ):
        (stage / HISTORY).mkdir(0o700)
        for name in [*REPLACED, *LOGS]:
            if (source / name).is_dir():
                shutil.copytree(source / name, stage / name, dirs_exist_ok=True)
            elif (source / name).exists():
                shutil.copy(source / name, stage / name)


def recorded_digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of the model's files, if they are in today's format."""
    with suppress(InputError), opened(folder / MANIFEST) as manifest:
        return dict(manifest["sha256"]) if manifest["format"] == FORMAT_VERSION else {}
    return {}


def carry_over(folder: Path, names: Collection[str], stage: Path) -> dict[str, str]:
    """Put the files that are whole into the stage, and return their SHA-256."""
    recorded, digests = recorded_digests(folder) if names else {}, {}
    for name in recorded.keys() & names:
        if (path := folder / name).is_file() and digest_of(path) == recorded[name]:
            with suppress(OSError):  # some file systems have no hard links
                # Only a file that is open for writing can be synced.
                if os.access(path, os.W_OK) and not path.is_symlink():
                    os.link(path, stage / name)
            if not (stage / name).exists():
                shutil.copyfile(path, stage / name)
            digests[name] = recorded[name]
    return digests


def write_manifest(
    folder: Path, command: str, settings: dict[str, Any], known: Mapping[str, str]
) -> str:
    """Write it last, since it records the model's files; return the fit's revision.

    The SHA-256 of some of them is `known`.
    """
    stamp = {"format": FORMAT_VERSION, "command": command, "release": version("guided-topics")}
    paths = sorted(path for part in (MODEL, PIPELINE) for path in (folder / part).rglob("*"))
    names = (path.relative_to(folder).as_posix() for path in paths if path.is_file())
    digests = {name: known.get(name) or digest_of(folder / name) for name in names}
    tables = {name: known.get(name) or digest_of(folder / name) for name in TABLES}
    records = {"settings": settings, "sha256": digests, "tables": tables}
    write_json(folder / MANIFEST, stamp | records, indent=2)
    return digest_of(folder / MANIFEST)


def touched_tables(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each table that is not known to be as we wrote it."""
    written = _written_tables(folder)
    present = {name: digest_of(folder / name) for name in TABLES if (folder / name).is_file()}
    return {name: digest for name, digest in present.items() if digest != written.get(name)}


def _written_tables(folder: Path) -> dict[str, str]:
    """Format 1 keeps no record of them, and a fit may replace a damaged folder."""
    with suppress(InputError), opened(folder / MANIFEST) as manifest:
        return dict(manifest.get("tables", {}))
    return {}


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


def checked(path: Path, *also: type[Exception]) -> AbstractContextManager[None]:
    advice = "Restore the folder from a copy, or fit again."
    return naming_damage(f"{path} is missing or damaged", advice, *also)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Yield a file's arrays or JSON. Whatever fails in making sense of them names the file."""
    with checked(path):
        yield _content(path)


def _content(path: Path) -> Any:
    return read_arrays(path) if path.suffix == ".npz" else json.loads(path.read_bytes())


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    path.write_text(json.dumps(content, indent=indent, allow_nan=False), "utf-8")  # dump is slower
