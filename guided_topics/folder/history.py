"""A folder's steps, and its earlier states for `undo`. A file that states share is kept once."""

import gzip
import re
import shutil
import stat
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from guided_topics.storage.arrays import naming_damage
from guided_topics.storage.staging import staged_file

from . import storage
from .storage import COUNTS, HISTORY, INPUTS, MANIFEST, MODEL, PIPELINE, STEPS, VECTORS, WORDS

_KEPT = re.compile(r"[0-9a-f]{64}\.gz")
_IN_FOLDER = re.compile(rf"(({MODEL}|{PIPELINE})(/\w[\w.-]*)*/)?\w[\w.-]*")


class Flow(NamedTuple):
    """Documents that went from one topic to another. None stands for no topic."""

    source: int | None
    source_name: str
    target: int | None
    target_name: str
    documents: int


class Step(NamedTuple):
    kind: str
    """The method that took it, or "sheets" for what was typed into the tables."""
    summary: str
    flows: Sequence[Flow] = ()
    """The largest first."""
    new_topics: Sequence[int] = ()
    kept_files: Mapping[str, str] = MappingProxyType({})
    """The SHA-256 of each file that `undo` needs. A step without any cannot be undone."""
    stamps: Sequence[str] = ()
    """Of the typed cells that it took up, so that reading their table again changes nothing."""

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"kept_files": dict(self.kept_files)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Step":
        return cls(**saved)._replace(flows=[Flow(*flow) for flow in saved["flows"]])


def files_of(folder: Path, are_tables_edited: bool) -> dict[str, str]:
    """The SHA-256 of each file that it takes to restore the state that is on the disk."""
    with storage.opened(folder / MANIFEST) as manifest:
        files = {name: digest for name, digest in manifest["sha256"].items() if name != STEPS}
        # Writing the tables again gives the same bytes, unless an earlier release wrote them.
        is_early = manifest["format"] < storage.FORMAT_VERSION and not are_tables_edited
    for name in [MANIFEST, *storage.TABLES] if is_early else [MANIFEST]:
        if (folder / name).is_file():
            files[name] = storage.digest_of(folder / name)
    return files


def keep(folder: Path, files: Mapping[str, str], inputs: Mapping[str, str]) -> None:
    """Pack these files, but for those that the next state's `inputs` have too, by their SHA-256."""
    staying = _shared(storage.recorded_digests(folder), inputs)
    for name, digest in files.items():
        if name not in staying and not (folder / HISTORY / f"{digest}.gz").exists():
            # Counts and vectors are slow to pack, and seldom change.
            level = 0 if name in (COUNTS, VECTORS) else 1
            write_packed(folder, f"{digest}.gz", (folder / name).read_bytes(), level)


def _shared(earlier: Mapping[str, str], later: Mapping[str, str]) -> set[str]:
    """Name the inputs that have the same SHA-256 in two states.

    The counts' file does not say how many words there are, so it is shared only with them.
    """
    names = {name for name in INPUTS if name in earlier and earlier[name] == later.get(name)}
    return names if WORDS in names else names - {COUNTS}


def write_packed(folder: Path, name: str, content: bytes, level: int = 1) -> None:
    """Write a file of the history, which is no more open to other users than the model is."""
    (folder / HISTORY).mkdir(0o700, exist_ok=True)
    _limit_mode(folder / HISTORY, folder / MODEL)
    with staged_file(folder / HISTORY / name) as stage:
        stage.write_bytes(gzip.compress(content, level, mtime=0))
        _limit_mode(stage, folder / storage.ROWS)


def _limit_mode(path: Path, like: Path) -> None:
    mode = stat.S_IMODE(like.stat().st_mode) | stat.S_IWUSR
    if mode != stat.S_IMODE(path.stat().st_mode):  # only its owner may set it, even to the same
        path.chmod(mode)


def restore(folder: Path, files: Mapping[str, str], into: Path) -> set[str]:
    """Make `into` the folder that was kept, though without its steps.

    The inputs that `folder` still has are left out too. Return the names of their files.
    """
    _unpack(folder, {name: own for name, own in files.items() if name == MANIFEST}, into)
    same = _shared(storage.recorded_digests(into), storage.recorded_digests(folder))
    rest = {name: own for name, own in files.items() if name not in (*same, MANIFEST)}
    _unpack(folder, rest, into)
    storage.write_json(into / STEPS, [])
    with storage.opened(into / MANIFEST) as manifest:
        for name in (*same, STEPS):
            manifest["sha256"].pop(name, None)
    storage.write_json(into / MANIFEST, manifest)
    return same


def _unpack(folder: Path, files: Mapping[str, str], into: Path) -> None:
    problem, advice = f"{folder / HISTORY} is missing or damaged", "So the step cannot be undone."
    with naming_damage(problem, advice, gzip.BadGzipFile, zlib.error):
        for name, digest in files.items():
            if not (_IN_FOLDER.fullmatch(name) and _KEPT.fullmatch(f"{digest}.gz")):
                raise ValueError("it names a file that is not the folder's")
            (path := into / name).parent.mkdir(parents=True, exist_ok=True)
            with gzip.open(folder / HISTORY / f"{digest}.gz") as kept, path.open("wb") as file:
                shutil.copyfileobj(kept, file)
            if storage.digest_of(path) != digest:
                raise ValueError(f"its {name} was altered")


def prune(folder: Path, steps: Iterable[Step]) -> None:
    """Remove the states that none of the `steps` needs."""
    needed = {digest for step in steps for digest in step.kept_files.values()}
    for path in (history := folder / HISTORY).glob("*.gz"):
        if _KEPT.fullmatch(path.name) and path.stem not in needed:
            path.unlink()
    if history.is_dir() and not any(history.iterdir()):
        history.rmdir()
