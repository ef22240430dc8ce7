"""Values whose arrays lie in a scratch file, and are mapped only while they are in use.

The file has no name, so the system removes it however the process ends.
"""

import errno
import mmap
import pickle
import tempfile
import weakref
from collections import defaultdict
from dataclasses import dataclass
from typing import IO, Any

_ALIGNMENT = 64


def take_apart(value: Any) -> tuple[bytes, list[memoryview]]:
    """The outline of `value`, and its arrays' bytes, uncopied. The outline is never stored."""
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return outline, [buffer.raw() for buffer in buffers]


class Scratch:
    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._end = 0
        # Each round's states are the size of the last round's, so they can take their places.
        self._tenants: defaultdict[int, dict[int, weakref.ref[Spilled]]] = defaultdict(dict)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def write(self, outline: bytes, buffers: list[memoryview]) -> "Spilled":
        spans, size = [], 0
        for buffer in buffers:
            spans.append(slice(size, size + len(buffer)))
            size += _rounded_up(len(buffer), _ALIGNMENT)
        size = _rounded_up(size + 1, mmap.ALLOCATIONGRANULARITY)
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            offset = self._vacant_offset(self._file, size)
            for buffer, span in zip(buffers, spans, strict=True):
                # Through the map, a full disk would kill the process instead of raising an error.
                self._file.seek(offset + span.start)
                while buffer:
                    buffer = buffer[self._file.write(buffer) :]
        except OSError as error:
            raise OSError(
                error.errno or errno.EIO,
                f"The corpus does not fit in max_memory, and the scratch folder cannot take the "
                f"rest ({error.strerror}). Raise max_memory, or set TMPDIR to a larger disk",
                tempfile.gettempdir(),
            ) from None
        spilled = Spilled(self._file, offset, size, outline, spans)
        self._tenants[size][offset] = weakref.ref(spilled)
        return spilled

    def _vacant_offset(self, file: IO[bytes], size: int) -> int:
        for offset, tenant in self._tenants[size].items():
            if tenant() is None:
                return offset
        file.truncate(self._end + size)
        self._end += size
        return self._end - size


@dataclass(eq=False)
class Spilled:
    file: IO[bytes]
    offset: int
    size: int
    outline: bytes
    spans: list[slice]

    def read(self) -> Any:
        """The value, with read-only arrays."""
        mapped = _Map(self.file.fileno(), self.size, access=mmap.ACCESS_READ, offset=self.offset)
        mapped.source = self
        view = memoryview(mapped)
        return pickle.loads(self.outline, buffers=[view[span] for span in self.spans])


class _Map(mmap.mmap):
    source: Spilled
    """Keeps the place from being written again while any array still points into it."""


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
