"""Earlier states of a folder, for `undo`. A file that several of them share is kept once."""

import gzip
import re
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path

from guided_topics.folder import storage
from guided_topics.folder.embeddings import FILE as VECTORS
from guided_topics.storage.arrays import naming_damage
from guided_topics.storage.staging import staged_file

from .record import STEPS, Step

HISTORY = "history"
_KEPT = re.compile(r"[0-9a-f]{64}\.gz")
_IN_FOLDER = re.compile(rf"({storage.MODEL}/)?\w[\w.-]*")
_STEPS = f"{storage.MODEL}/{STEPS}"


def keep(folder: Path, are_tables_edited: bool) -> dict[str, str]:
    """Keep the state that is on the disk, and return its files' digests."""
    with storage.opened(folder / storage.MANIFEST) as manifest:
        files = {name: digest for name, digest in manifest["sha256"].items() if name != _STEPS}
        # Writing the tables again gives the same bytes, unless an earlier release wrote them.
        is_early = manifest["format"] < storage.FORMAT_VERSION and not are_tables_edited
    for name in [storage.MANIFEST, *storage.TABLES * is_early]:
        if (folder / name).is_file():
            files[name] = storage.digest_of(folder / name)
    for name, digest in files.items():
        if not (path := folder / HISTORY / f"{digest}.gz").exists():
            level = 0 if name.endswith(VECTORS) else 1  # vectors are slow to pack, and stay large
            with staged_file(path) as stage:
                stage.write_bytes(gzip.compress((folder / name).read_bytes(), level, mtime=0))
    return files


def restore(folder: Path, files: dict[str, str], into: Path) -> None:
    """Make `into` the folder that was kept, though without its steps."""
    (into / storage.MODEL).mkdir()
    problem, advice = f"{folder / HISTORY} is missing or damaged", "So the step cannot be undone."
    with naming_damage(problem, advice, gzip.BadGzipFile, zlib.error):
        for name, digest in files.items():
            if not (_IN_FOLDER.fullmatch(name) and _KEPT.fullmatch(f"{digest}.gz")):
                raise ValueError("it names a file that is not the folder's")
            with (
                gzip.open(folder / HISTORY / f"{digest}.gz") as kept,
                (into / name).open("wb") as f,
            ):
                shutil.copyfileobj(kept, f)
            if storage.digest_of(into / name) != digest:
                raise ValueError(f"its {name} was altered")
    storage.write_json(into / _STEPS, [])
    with storage.opened(into / storage.MANIFEST) as manifest:
        manifest["sha256"].pop(_STEPS, None)
    storage.write_json(into / storage.MANIFEST, manifest)


def prune(folder: Path, steps: Iterable[Step]) -> None:
    """Remove what none of the `steps` needs."""
    needed = {digest for step in steps for digest in step.kept_files.values()}
    for path in (history := folder / HISTORY).glob("*.gz"):
        if _KEPT.fullmatch(path.name) and path.stem not in needed:
            path.unlink()
    if history.is_dir() and not any(history.iterdir()):
        history.rmdir()
