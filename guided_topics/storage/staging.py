"""Files and folders that appear whole or not at all.

Several entries of a folder are replaced from within: the new ones are built in a subfolder, one
rename marks them complete, and they then move into place. Whoever opens them next finishes a move
that was cut short. So the person's own files, and a shell in the folder, are never disturbed.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil

from guided_topics.core.messages import warn

# No person would use these in a name of their own.
PARTIAL, COMPLETE = ".guided-topics-partial", ".guided-topics-complete"
LOCK = ".guided-topics-lock"
REMOVED = ".guided-topics-removed"
"""Ends the name of a staged file whose namesake is to go."""
_IN_USE = ".guided-topics-in-use"


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which then takes the place of `path`."""
    path = path.resolve()
    with _named(path), _scratch(_stage_in(path.parent)) as stage:
        yield stage / path.name
        sync(stage / path.name)
        _keep_mode(stage / path.name, path)
        os.replace(stage / path.name, path)
        sync(path.parent)


def staged_folder(path: Path) -> AbstractContextManager[Path]:
    """Yield an empty folder to fill, whose entries then replace their namesakes in `path`."""
    path = path.resolve()
    if path.exists():
        return new_entries(_stage_in(path), path / COMPLETE)
    return new_folder(_stage_in(path.parent), path)


@contextmanager
def new_folder(stage: Path, path: Path) -> Iterator[Path]:
    """Yield the empty folder `stage` to fill, which becomes `path` once it is on the disk."""
    destination = path.parent if path.name.endswith(COMPLETE) else path
    with _named(destination), _scratch(stage):
        usual_mode = stage.stat().st_mode
        _set_mode(stage, 0o700)  # until its files are as private as those that they replace
        yield stage
        for entry in sorted(stage.rglob("*"), reverse=True):
            sync(entry)
            _keep_mode(entry, destination / entry.relative_to(stage))
        _set_mode(stage, usual_mode)
        sync(stage)
        stage.rename(path)
        sync(path.parent)


@contextmanager
def new_entries(stage: Path, complete: Path) -> Iterator[Path]:
    """As `new_folder`, and the entries of `complete` then replace their namesakes beside it."""
    with new_folder(stage, complete):
        yield stage
        finish_move(complete)
    finish_move(complete)


def mark_in_use(staged: Path, digest: str | None = None) -> None:
    """Say that a person may have the namesake of a staged file open in another program.

    It then stays if it cannot be replaced, or if it no longer has this SHA-256.
    """
    staged.with_name(staged.name + _IN_USE).write_text(digest or "")


def finish_move(complete: Path) -> None:
    """Move the entries of `complete`, if there is such a folder, into the folder around it."""
    if not complete.is_dir():
        return
    folder = complete.parent
    # What is not found has been moved by another process, which is finishing too.
    with _scratch(_stage_in(folder)) as discarded, suppress(FileNotFoundError):
        for entry in sorted(complete.iterdir()):
            if entry.suffix == REMOVED:
                with suppress(PermissionError):
                    (folder / entry.stem).unlink(missing_ok=True)
            elif (mark := entry.with_name(entry.name + _IN_USE)).exists():
                _replace_unless_in_use(entry, folder / entry.name, mark.read_text())
            elif entry.suffix != _IN_USE:
                if entry.is_dir() and os.path.lexists(folder / entry.name):
                    (folder / entry.name).rename(discarded / entry.name)
                with suppress(FileNotFoundError):
                    os.replace(entry, folder / entry.name)
            entry.unlink(missing_ok=True)
        complete.rmdir()
        sync(folder)


def _replace_unless_in_use(entry: Path, path: Path, digest: str) -> None:
    try:
        if digest and path.is_file() and digest_of(path) != digest:
            warn(f"{path} was saved in the meantime, and stays. Run update to take up its edits.")
        else:
            os.replace(entry, path)
    except PermissionError:
        warn(f"Another program has {path} open, so it is out of date. Close it, and run update.")


def digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        # After each piece, a thread may have to wait for the GIL, so the pieces are large.
        room = memoryview(bytearray(min(path.stat().st_size + 1, 2**23)))
        while size := file.readinto(room):
            digest.update(room[:size])
    return digest.hexdigest()


def is_empty(path: Path) -> bool:
    return all(entry.name.startswith((PARTIAL, LOCK, ".DS_Store")) for entry in path.iterdir())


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


def _keep_mode(new: Path, old: Path) -> None:
    if old.exists() and old.is_dir() == new.is_dir():
        _set_mode(new, old.stat().st_mode | (0o700 if new.is_dir() else 0))


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # some file systems have no permissions
        path.chmod(mode & 0o7777)


def _stage_in(parent: Path) -> Path:
    """A name that is this process's own. Those of killed processes are cleared away."""
    parent.mkdir(parents=True, exist_ok=True)
    for earlier in parent.glob(f"{PARTIAL}-*-*"):
        owner = earlier.name.split("-")[-2]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(earlier, ignore_errors=True)
    return parent / f"{PARTIAL}-{os.getpid()}-{secrets.token_hex(4)}"


@contextmanager
def _named(destination: Path) -> Iterator[None]:
    """The error of a full disk does not say what was being written."""
    try:
        yield
    except OSError as error:
        if error.strerror and not error.filename:
            error.filename = str(destination)
        raise


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
