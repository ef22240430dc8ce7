"""A saved model's several files, replaced together and checked together.

A stamp lists each file's size and checksum, which shows up a truncated file, or a set mixed from
two saves.
"""

import errno
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gensim import utils

from guided_topics.storage.staging import COMPLETE, PARTIAL, finish_move, new_entries

MISSING = "A saved model is several files, and one that belongs beside {} is missing"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to save at. The files that start with its name then replace `path`'s."""
    with new_entries(_beside(path, PARTIAL), _beside(path, COMPLETE)) as stage:
        yield stage / path.name
        stamp = {_part_name(file.name, path): _checksum(file) for file in sorted(stage.iterdir())}
        _beside(stage / path.name, ".stamp").write_text(json.dumps(stamp), "utf-8")


def check_set(path: Path) -> None:
    """A set without a stamp passes, since people copy only the files that gensim taught them."""
    finish_move(_beside(path, COMPLETE))
    stamp = _beside(path, ".stamp")
    if not stamp.is_file() or _is_another_class(path):
        return
    try:
        parts = dict(json.loads(stamp.read_text("utf-8")))
    except (TypeError, ValueError):
        raise ValueError(f"{stamp} is damaged. Delete it to load the model unchecked.") from None
    for name, expected in parts.items():
        file = path.with_name(name.replace("*", _stem(path), 1))
        if not file.is_file():
            raise FileNotFoundError(errno.ENOENT, MISSING.format(path), str(file))
        if _checksum(file) != expected:
            raise ValueError(
                f"{file} does not match {stamp.name}: it is cut short, changed, or from another "
                "save. Copy all of the model's files again."
            )


def _is_another_class(path: Path) -> bool:
    """Whether gensim's own model was since saved under this name, and left our stamp behind."""
    with suppress(OSError, EOFError), utils.open(str(path), "rb") as file:
        return b"gensim.models." in file.read(48)
    return False


def _checksum(file: Path) -> list[int]:
    checksum = 0
    with file.open("rb") as data:
        while block := data.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return [file.stat().st_size, checksum]


def _part_name(name: str, path: Path) -> str:
    """With a star for the model's name, so that a set can be renamed."""
    return "*" + name.removeprefix(_stem(path))


def _stem(path: Path) -> str:
    """The name without .gz or .bz2, before which gensim puts some of its suffixes."""
    return utils.smart_extension(path.name, "\0").partition("\0")[0]


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)
