"""Files and folders that appear whole or not at all.

A folder is replaced from within: the new entries are built in a hidden folder, one rename marks
them complete, and they then move into place. Whoever opens the folder finishes a move that was
cut short. So the person's own files in it, and a shell that stands in it, are never disturbed.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PARTIAL = ".guided-topics-partial-"
_COMPLETE = ".guided-topics-complete"


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which then takes the place of `path`."""
    path = path.resolve()
    with _stage_in(path.parent) as stage:
        yield stage / path.name
        sync(stage / path.name)
        os.replace(stage / path.name, path)
        sync(path.parent)


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, whose entries then replace their namesakes in `path`."""
    path = path.resolve()
    exists = path.exists()
    with _stage_in(path if exists else path.parent) as stage:
        yield stage
        for entry in [*stage.rglob("*"), stage]:
            sync(entry)
        finish_replacing(path)
        stage.rename(path / _COMPLETE if exists else path)
        sync(stage.parent)
    finish_replacing(path)


def finish_replacing(path: Path) -> None:
    complete = path / _COMPLETE
    if not complete.is_dir():
        return
    with _stage_in(path) as discarded:
        for entry in sorted(complete.iterdir()):
            if entry.is_dir() and os.path.lexists(path / entry.name):
                (path / entry.name).rename(discarded / entry.name)
            os.replace(entry, path / entry.name)
        complete.rmdir()
        sync(path)


def is_empty(path: Path) -> bool:
    return all(entry.name.startswith((_PARTIAL, ".DS_Store")) for entry in path.iterdir())


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of entries, is on the disk."""
    if path.is_dir():
        with suppress(OSError):  # Windows and some network drives cannot do this for folders
            _sync(path, os.O_RDONLY)
    else:
        _sync(path, os.O_RDWR)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _stage_in(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    for earlier in parent.glob(f"{_PARTIAL}*-*"):
        owner = earlier.name.split("-")[-2]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):  # left by a killed run
            shutil.rmtree(earlier, ignore_errors=True)
    stage = parent / f"{_PARTIAL}{os.getpid()}-{secrets.token_hex(4)}"
    stage.mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)
