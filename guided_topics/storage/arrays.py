"""Arrays on disk: NumPy's .npz files, which are never unpickled, and checked when they are read."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from guided_topics.core.messages import InputError

_SIGNS_OF_DAMAGE = (
    AttributeError, EOFError, FileNotFoundError, LookupError, RuntimeError, TypeError, ValueError,
    zipfile.BadZipFile,
)  # fmt: skip


def write_arrays(file: Path | BinaryIO, arrays: Mapping[str, np.ndarray | bytes]) -> None:
    """Bytes, such as a header of JSON, are stored as they are under their name."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in arrays.items():
            # A bare ZipInfo has a fixed date, so equal arrays give equal bytes.
            if isinstance(content, bytes):
                archive.writestr(zipfile.ZipInfo(name), content)
                continue
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, np.asarray(content, order="C"), allow_pickle=False)


def read_arrays(file: Path | bytes) -> dict[str, Any]:
    size = file.stat().st_size if isinstance(file, Path) else len(file)
    with zipfile.ZipFile(file if isinstance(file, Path) else io.BytesIO(file)) as archive:
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("its parts claim to be larger than the whole")
        return {name.removesuffix(".npy"): _member(archive, name) for name in archive.namelist()}


def _member(archive: zipfile.ZipFile, name: str) -> np.ndarray | bytes:
    if not name.endswith(".npy"):
        return archive.read(name)
    array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return array


def require_array(
    arrays: Mapping[str, np.ndarray],
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    least: float = -np.inf,
    most: float = np.inf,
) -> np.ndarray:
    """An array that is safe for the kernels. In `shape`, None stands for any size."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        size in (None, found) for size, found in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, not {shape}")
    if not ((array >= least) & (array <= most)).all():
        raise ValueError(f"{name} holds numbers that no fit gives")
    return np.ascontiguousarray(array)


@contextmanager
def naming_damage(problem: str, advice: str, *also: type[Exception]) -> Iterator[None]:
    """Turn whatever a damaged file provokes into one error that says what to do."""
    signs: tuple[type[Exception], ...] = _SIGNS_OF_DAMAGE + also
    try:
        yield
    except InputError:
        raise
    except signs as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{problem} ({reason}). {advice}") from error
